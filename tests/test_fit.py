"""`koopmake.fit`, against systems whose answer is known."""

import numpy as np
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

import koopmake
from koopmake.data.splitting import split
from koopmake.koopman.dynamics import DenseDynamics

X, T = np.linspace(0, 2 * np.pi, 12, endpoint=False), 0.1 * np.arange(60)
RATE = -0.1 + 2j


def wave(times, x=X, rate=RATE):
    return np.exp(rate * np.asarray(times)[:, None] + 1j * x)


def fit(data, **options):
    return koopmake.fit(data, progress=False, **{"steps": 2} | options)


@pytest.fixture(scope="module")
def linear():
    return fit(xr.DataArray(wave(T).real.T, {"x": X, "t": T}, name="height", attrs={"units": "m"}))


def test_the_rank_and_spectrum_of_a_linear_system_are_found(linear):
    spectrum = linear.spectrum()
    assert (linear.rank, linear.dataset.kept) == (2, "DMD")
    np.testing.assert_allclose(spectrum.continuous_eigenvalue, [RATE, np.conj(RATE)], atol=1e-4)
    np.testing.assert_allclose(spectrum.eigenvalue, np.exp(0.1 * spectrum.continuous_eigenvalue))
    assert abs(np.vdot(spectrum.modes[0], np.exp(1j * X))) == pytest.approx(np.sqrt(len(X)), rel=1e-4)


@given(st.lists(st.floats(0, 5), min_size=1, max_size=1))
def test_times_between_steps_are_forecast_exactly_and_real(linear, times):
    forecast = linear.predict(wave([0]).real[0], times=times)
    assert forecast.dtype.kind == "f"
    np.testing.assert_allclose(forecast, wave(times).real, atol=1e-4)


def test_a_forecast_has_the_users_names_units_and_times_after_saving(linear, tmp_path):
    linear.save(tmp_path / "model.nc")
    start = xr.DataArray(wave([3.0]).real[0], {"x": X, "t": 3.0}, "x")
    forecast = koopmake.load(tmp_path / "model.nc").predict(start, 4)
    assert (forecast.name, forecast.dims, forecast.units) == ("height", ("t", "x"), "m")
    np.testing.assert_allclose(forecast, wave(forecast.t.values).real, atol=1e-4)
    np.testing.assert_allclose(forecast.t, 3 + T[:5])


@pytest.mark.parametrize(("scale", "offset"), [(1e6, 0), (1e-6, 0), (1e-200, 0), (1, 1e6)])
def test_any_scale_or_offset_gives_the_same_forecast(scale, offset):
    data = offset + scale * wave(T).real
    forecast = fit(data, dt=0.1).predict(data[0], 59)
    np.testing.assert_allclose((forecast - offset) / scale, wave(T).real, atol=1e-3)


def test_complex_two_dimensional_constant_and_unlike_variables_fit_together(tmp_path):
    plane = wave(T, np.add.outer(np.arange(20) / 3, np.arange(15) / 5).ravel()).reshape(-1, 20, 15)
    pressure = np.column_stack([1e5 * wave(T).real[:, 0], np.full(len(T), 7.25)])
    data = xr.Dataset({"psi": (("time", "y", "x"), plane), "p/q": (("term", "time"), pressure.T)}, {"time": T})
    fit(data).save(tmp_path / "model.nc")
    forecast = koopmake.load(tmp_path / "model.nc").predict(data.isel(time=0), 59)
    np.testing.assert_allclose(forecast.psi, plane, atol=1e-3)
    np.testing.assert_allclose(forecast["p/q"][:, 0], pressure[:, 0], atol=100)
    assert (forecast["p/q"][:, 1] == 7.25).all()


def test_stable_leaves_no_growing_mode():
    growing = wave(T, rate=0.2 + 2j).real
    assert abs(fit(growing).spectrum().eigenvalue).max() > 1.01
    assert abs(fit(growing, stable=True).spectrum().eigenvalue).max() <= 1


@given(st.integers(0, 10**6))
def test_capping_shrinks_only_the_growing_eigenvalues(seed):
    k = DenseDynamics.nearest(np.random.default_rng(seed).normal(0, 0.5, (5, 5)))
    before, after = (np.sort(abs(each.eigenpairs()[0])) for each in (k, k.capped(1.0)))
    np.testing.assert_allclose(after, np.minimum(before, 1), atol=1e-3)
    assert k.capped(1.0).spectral_radius() <= 1


@given(st.lists(st.integers(2, 70), min_size=1, max_size=9), st.integers(1, 60))
def test_the_splits_share_no_sample_even_if_a_trajectory_is_repeated(lengths, horizon):
    runs = [100 * index + np.arange(length)[:, None] for index, length in enumerate([25, *lengths])]
    parts = split([*runs, runs[0]], horizon, np.random.default_rng(0))
    samples = np.concatenate([*parts.train, *parts.validation, *parts.test])
    assert len(np.unique(samples)) == len(samples)
    assert all(len(run) > parts.horizon >= 1 for part in parts[:3] for run in part)


def slow_manifold(count):
    """The system of Lusch et al. (2018), which the change y - 1.1 x^2 makes linear."""
    x, y = np.random.default_rng(0).uniform(-1, 1, (2, count, 1))
    slow = x * np.exp(-0.05 * np.arange(11))
    return np.stack([slow, 1.1 * slow**2 + (y - 1.1 * x**2) * np.exp(-0.5 * np.arange(11))], axis=-1)


def test_a_quick_fit_takes_a_fair_sample_and_still_beats_dmd():
    data = slow_manifold(3000)
    model = koopmake.fit(data[np.argsort(data[:, 0, 0])], quick=True, progress=False)
    assert model.dataset.split == "700 trajectories to train, 150 to validate and 150 to test; 2000 more not used"
    errors = model.dataset.held_out_error.mean("horizon").to_series()
    assert errors["network"] < errors["DMD"] / 2
    assert np.mean((model.predict(data[:, 0], 10) - data) ** 2) < np.mean(data**2) * errors["DMD"] / 2


def test_a_network_beats_dmd_on_a_nonlinear_system_and_never_sees_the_test_data(capsys):
    data = slow_manifold(200)
    model = koopmake.fit(data, steps=600)
    errors = model.dataset.held_out_error.mean("horizon").to_series()
    assert errors["network"] < errors["DMD"] / 10
    assert "times less error than DMD" in capsys.readouterr().out

    tested = np.flatnonzero((data == model.dataset.example[0].values).all(axis=(1, 2)))
    data[tested] *= 3
    again = fit(data, steps=600)
    np.testing.assert_array_equal(again.predict(data[:3, 0], 5), model.predict(data[:3, 0], 5))
    assert not again.dataset.held_out_error.equals(model.dataset.held_out_error)


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (wave(T[:9]).real, {}, "too few samples: 9"),
        (np.ones((40, 3)), {}, "never changes"),
        (wave(T).real, {"rank": 13, "architecture": "dense"}, "at most 12"),
        (wave(T).real, {"rnak": 3}, "Did you mean 'rank'"),
        (wave(T), {"symmetries": ["reflect"]}, "one real variable"),
        (wave(T).real[:, :3], {"symmetries": ["shift"]}, "one whole periodic grid"),
        (wave(T).real, {"network": {"widht": 3}}, "Did you mean .width"),
        (np.array([["a"]]), {}, "should be numbers"),
    ],
)
def test_what_cannot_be_fitted_is_refused(data, options, message):
    with pytest.raises(koopmake.KoopmakeError, match=message):
        fit(data, **options)

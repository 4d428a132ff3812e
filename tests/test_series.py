"""Measured series: delays, the automatic forecaster, bands, `evaluate` and the spectrum."""

import numpy as np
import pytest
import scipy.integrate
import scipy.linalg
import scipy.signal
from hypothesis import given
from hypothesis import strategies as st

import koopmake
from koopmake.data.splitting import embedded
from koopmake.forecast.search import _blended
from koopmake.systems.odes import lorenz_system, orbit

STIFFNESS = 2 * np.eye(3) - np.eye(3, k=1) - np.eye(3, k=-1)
REGRESSIONS = {"candidates": ["linear", "kernel", "polynomial"]}
TIMES = np.arange(400)
TONES = 5 + 3 * np.cos(2 * np.pi * TIMES / 12) + np.sin(2 * np.pi * TIMES / 5)


def fit(data, **options):
    return koopmake.fit(data, progress=False, **options)


def positions(count):
    flow = np.block([[0 * STIFFNESS, np.eye(3)], [-STIFFNESS, 0 * STIFFNESS]])
    start = np.random.default_rng(0).normal(size=6)
    return np.array([(scipy.linalg.expm(0.1 * step * flow) @ start)[:3] for step in range(count)])


def relaxation(count, seed=0):
    return scipy.signal.lfilter([1], [1, -0.8], np.random.default_rng(seed).normal(size=count))[:, None]


@pytest.fixture(scope="module")
def tones():
    return fit(TONES[:, None], dt=0.5)


@pytest.mark.parametrize("masses", [3, 1])
def test_positions_alone_give_every_frequency_of_a_chain_of_masses(masses):
    data = positions(500)[:, :masses]
    model = fit(data[:400], dt=0.1)
    found = np.sort(model.spectrum().continuous_eigenvalue.imag.values)
    np.testing.assert_allclose(found[3:], np.sqrt(np.linalg.eigvalsh(STIFFNESS)), atol=1e-5)
    np.testing.assert_allclose(model.forecast(data[:400], 100), data[400:], atol=1e-3)
    np.testing.assert_allclose(model.predict(data[0], 5)[0], data[0], atol=1e-3)


def test_a_limit_cycle_has_its_harmonics_and_goes_on_from_one_state():
    times = 0.1 * np.arange(1101)
    data = scipy.integrate.odeint(
        lambda u, _: [u[1], (1 - u[0] ** 2) * u[1] - u[0]], [2, 0], times, rtol=1e-11, atol=1e-11
    )[100:]
    model = fit(data[:900], dt=0.1)
    rates = model.spectrum().continuous_eigenvalue.values
    assert max(abs(rates - 2j * np.pi / 6.66329 * harmonic).min() for harmonic in (1, 3, 5)) < 1e-3
    np.testing.assert_allclose(model.predict(data[950], 50), data[950:], atol=1e-3)


def test_a_short_record_of_a_standing_wave_takes_delays():
    wave = np.sin(np.arange(16)) * np.cos(0.3 * TIMES[:90, None])
    model = fit(wave)
    assert (model.rank, model.delays > 1, model.dataset.kept) == (2, True, "DMD")


def test_a_whole_state_takes_no_delays_and_no_network_once_only_noise_is_left():
    model = fit(relaxation(2000))
    assert (model.delays, model.rank, list(model.dataset.method.values)) == (1, 1, ["DMD", "mean", "persistence"])
    assert "fit-forecaster" in model.dataset.remarks


def test_the_spectrum_reads_as_periods_amplitudes_and_shares(tones):
    spectrum = tones.spectrum().sortby("frequency").isel(mode=[2, 3])
    np.testing.assert_allclose(spectrum.period, [6, 2.5], rtol=1e-5)
    np.testing.assert_allclose(spectrum.frequency * spectrum.period, 1)
    np.testing.assert_allclose(spectrum.growth_rate, 0, atol=1e-5)
    np.testing.assert_allclose(spectrum.amplitude, [3, 1], rtol=1e-3)
    np.testing.assert_allclose(spectrum.energy_share, [0.45, 0.05], rtol=1e-3)


@given(st.floats(0, 9))
def test_k_steps_the_latent_state(tones, value):
    latent = tones.encode([value])
    np.testing.assert_allclose(tones.K @ latent, tones.advance(latent, 1), atol=1e-5)


def test_a_state_is_the_sum_of_its_eigenfunctions_times_the_modes():
    data = np.exp((-0.01 + 0.3j) * np.arange(100))[:, None].view(float) @ np.array([[1, 2, 0], [0, 1, 3.0]])
    model = fit(data)
    values, spectrum = model.eigenfunctions(data), model.spectrum()
    np.testing.assert_allclose(values[1:], values[:-1] * spectrum.eigenvalue.values, atol=1e-5)
    np.testing.assert_allclose(values @ spectrum.modes.values, data, atol=1e-5)


def test_auto_forecasts_chaos_from_one_variable_and_from_any_length_of_history(tmp_path):
    x = orbit(lorenz_system(), 0.05, 1000)[:, :1]
    forecaster = koopmake.fit_forecaster(x[:900], **REGRESSIONS)
    forecast = forecaster.forecast(x[:900], 20)
    assert forecaster.method == "auto"
    assert abs(forecast - x[900:920]).max() < 0.02 * x.std()
    assert abs(forecaster.forecast(x[899:900], 20)).max() < 2 * abs(x).max()
    (low, high), (short_low, short_high) = (forecaster.interval(history, 3) for history in (x[:900], x[899:900]))
    assert ((high - low) < (short_high - short_low)).all()
    forecaster.save(tmp_path / "f.nc")
    np.testing.assert_array_equal(koopmake.load(tmp_path / "f.nc").forecast(x[:900], 20), forecast)


def test_auto_carries_a_trend_and_a_season_on():
    series = 0.1 * TIMES + TONES + 0.01 * np.random.default_rng(0).normal(size=400)
    forecast = koopmake.fit_forecaster(series[:300], **REGRESSIONS).forecast(series[:300], 100)
    np.testing.assert_allclose(forecast, series[300:], atol=0.15)


def test_the_reservoirs_options_alone_still_choose_the_reservoir():
    assert koopmake.fit_forecaster(TONES, size=10, spectral_radius=0.4, ridge=1e-6).method == "reservoir"


@pytest.mark.parametrize("kind", ["koopman", "auto", "polynomial"])
def test_a_band_holds_its_share_and_evaluate_gives_the_known_error(kind):
    options = {"candidates": ["linear"]} if kind == "auto" else {"method": kind, "degree": 1}
    model = fit(relaxation(3000)) if kind == "koopman" else koopmake.fit_forecaster(relaxation(3000), **options)
    runs = relaxation(60_000, seed=1).reshape(-1, 30, 1)
    for level in (0.5, 0.9):
        low, high = model.interval(runs[:, :20], 10, level=level)
        assert np.mean((low < runs[:, 20:]) & (runs[:, 20:] < high)) == pytest.approx(level, abs=0.07)
    errors = model.evaluate(runs, 5).error
    np.testing.assert_allclose(errors.sel({"method": "model"}), 1 - 0.64 ** np.arange(1, 6), atol=0.12)
    assert float(errors.sel({"method": "mean"}).mean()) == pytest.approx(1)
    low, high = model.interval(runs[0], 5000)
    assert 2 < (high - low)[-1, 0] / runs.std() < 5


@pytest.mark.parametrize("maker", [fit, koopmake.fit_forecaster])
def test_the_users_own_held_out_data_chooses_but_is_never_learned(maker):
    options = {"candidates": ["linear"]} if maker is not fit else {"architecture": "dmd"}
    decay, other = 0.97 ** np.arange(80)[:, None], 0.9 ** np.arange(60)[:, None]
    model = maker(decay, validation=other, **options)
    assert model.forecast(decay[:40], 1)[0, 0] == pytest.approx(0.97**40, rel=0.01)
    assert model.dataset.held_out_error[0, 0] > 1e-5


def test_the_papers_network_and_losses_come_through_the_presets_keys():
    data = np.tanh(np.random.default_rng(0).normal(size=(12, 1, 8)) * 0.8 ** np.arange(5)[:, None])
    keys = {"network": {"architecture": "convolutional", "width": 8}, "training": {"optimiser": "adam", "steps": 2}}
    model = fit(data, rank=3, time_axis=1, **keys)
    assert model.dataset.step.values.tolist() == [0, 2]
    assert '"term_weights": {"autoencoder": 1.0, "inner_autoencoder": 1.0, "linearity": 1.0' in model.dataset.settings


@given(st.lists(st.floats(-1e3, 1e3), min_size=5, max_size=9), st.sampled_from([np.inf, -np.inf, np.nan]))
def test_a_blend_lies_among_its_members_and_ignores_one_that_runs_away(values, runaway):
    members = np.array([*values, runaway])[:, None]
    blend = _blended(members, np.full(len(members), 1 / len(members)))
    assert min(values) - 1e-6 <= blend[0] <= max(values) + 1e-6


@given(st.integers(1, 9), st.integers(1, 3), st.integers(1, 5))
def test_a_delay_vector_holds_the_latest_samples_oldest_first(length, width, delays):
    run = np.arange(length * width).reshape(length, width)
    expected = [run[first : first + delays].ravel().tolist() for first in range(length - delays + 1)]
    assert embedded(run, delays).tolist() == expected


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda model: model.interval(TONES, 3, level=90), "between 0 and 1"),
        (lambda model: model.evaluate(TONES[:30], 40), "at most"),
        (lambda model: model.forecast(np.full(9, np.nan), 3), "only missing values"),
        (lambda model: fit(TONES[:40, None], delays=35), "Ask for fewer"),
    ],
)
def test_bad_requests_are_refused(tones, call, message):
    with pytest.raises(koopmake.KoopmakeError, match=message):
        call(tones)

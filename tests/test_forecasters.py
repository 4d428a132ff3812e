import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

import koopmake
from koopmake.forecast.filtered import estimate_noise
from koopmake.forecast.regression import Regression
from koopmake.forecast.stepper import Series
from koopmake.systems.odes import lorenz_system, orbit

ORBIT = orbit(lorenz_system(), 0.02, 2200)
PAST, FUTURE = ORBIT[:2000], ORBIT[2000:2050]
SMALL = {
    "reservoir": {"size": 80, "spectral_radius": 0.03},
    "hybrid": {"size": 40, "spectral_radius": 0.03, "vector_field": lorenz_system(rho=28.05).field},
    "multistep": {"width": 64, "steps": 20},
    "multistep-resnet": {"width": 64, "steps": 20},
    "polynomial": {"degree": [2, 8]},
    "filtered": {"model_error": 1e-7},
}
ROTATION = np.stack([np.cos(0.3 * np.arange(120)), np.sin(0.3 * np.arange(120))], axis=1)


def linear(series, dt=1.0):
    return koopmake.fit_forecaster(series, dt, "polynomial", degree=1, ridge=1e-24)


@pytest.mark.parametrize("method", SMALL)
def test_each_method_forecasts_in_float64_and_survives_its_file(method, tmp_path):
    forecaster = koopmake.fit_forecaster(PAST, dt=0.02, method=method, seed=0, **SMALL[method])
    forecast = forecaster.forecast(PAST, steps=50)
    assert forecast.dtype == np.float64
    np.testing.assert_allclose(forecast, FUTURE, atol=5e-3)
    assert jnp.ones(1).dtype == jnp.float32

    forecaster.save(tmp_path / "f.nc")
    np.testing.assert_array_equal(koopmake.load(tmp_path / "f.nc").forecast(PAST, steps=50), forecast)


def test_the_tail_chooses_more_regularisation_for_noisy_data():
    noisy = PAST + 0.01 * PAST.std(axis=0) * np.random.default_rng(0).normal(size=PAST.shape)
    clean_fit, noisy_fit = (koopmake.fit_forecaster(series, 0.02, size=80) for series in (PAST, noisy))
    assert noisy_fit.settings["ridge"][0] > clean_fit.settings["ridge"][0]
    assert np.abs(noisy_fit.forecast(noisy, 50) - FUTURE).mean() < 1


def test_the_filter_forecasts_more_accurately_than_its_noisy_samples():
    noise = 0.01 * PAST.std(axis=0) * np.random.default_rng(0).normal(size=PAST.shape)
    np.testing.assert_allclose(estimate_noise(Series.of([(PAST + noise) / PAST.std(axis=0)])), 0.01, rtol=0.1)
    forecast = koopmake.fit_forecaster(PAST + noise, 0.02, "filtered", model_error=1e-7).forecast(PAST + noise, 10)
    assert np.abs(forecast - FUTURE[:10]).mean() < np.abs(noise).mean() / 2


@pytest.mark.parametrize("method", ["reservoir", "multistep", "polynomial", "filtered"])
def test_runs_of_unequal_length_and_gaps_are_never_joined(method):
    runs = [PAST[1200:], np.ma.masked_where(np.arange(700)[:, None] * np.ones(3) == 300, PAST[:700]), PAST[720:1190]]
    forecaster = koopmake.fit_forecaster(runs, dt=0.02, method=method, **SMALL[method])
    np.testing.assert_allclose(forecaster.forecast(PAST, steps=50), FUTURE, atol=1e-2)


def test_a_table_goes_on_by_its_names_and_its_calendar():
    table = pd.DataFrame(ROTATION, pd.date_range("2001-01-01", periods=120, freq="MS", name="month"), ["c", "s"])
    forecaster = linear(table[:100])
    pd.testing.assert_frame_equal(
        forecaster.forecast(table[:100][["s", "c"]], 20), table[100:], check_freq=False, atol=1e-8
    )
    with pytest.raises(koopmake.KoopmakeError, match="1 days, and the model 1 months"):
        forecaster.forecast(table.set_index(pd.date_range("2001-01-01", periods=120)), 1)


def test_a_seed_fixes_the_fit():
    first, again, other = (
        koopmake.fit_forecaster(ROTATION, 1, seed=seed, size=10, spectral_radius=0.4, ridge=1e-6).forecast(ROTATION, 5)
        for seed in (1, 1, 2)
    )
    np.testing.assert_array_equal(first, again)
    assert not np.array_equal(first, other)


@given(st.floats(-6, 6), st.floats(-100, 100))
def test_a_linear_system_is_continued_exactly_in_any_units_beside_a_constant(log_scale, offset):
    series = 10**log_scale * (offset + np.column_stack([ROTATION, np.ones(120)]))
    np.testing.assert_allclose(linear(series[:100]).forecast(series[:100], 20), series[100:], atol=1e-8 * 10**log_scale)


def test_batches_and_single_variables_keep_their_shapes():
    assert linear(ROTATION).forecast(np.stack([ROTATION] * 3), 4).shape == (3, 4, 2)
    decay = 0.97 ** np.arange(70)
    np.testing.assert_allclose(linear(decay[:60]).forecast(decay[:60], 10), decay[60:])


@pytest.mark.parametrize("times", [0.5 * np.arange(120), pd.date_range("2020-01-01", periods=120, freq="6h")])
def test_xarray_keeps_its_labels_whatever_the_order_of_variables(times):
    series = xr.DataArray(ROTATION, {"time": times, "name": ["c", "s"]}, attrs={"units": "m"})
    forecast = linear(series[:100], 0.5).forecast(series[:100, ::-1].T, 20)
    xr.testing.assert_allclose(forecast, series[100:, ::-1], atol=1e-9)
    assert forecast.units == "m"


def test_an_overflow_is_reported():
    growth = 1.5 ** np.arange(60)
    with pytest.warns(RuntimeWarning, match="overflowed"):
        linear(growth).forecast(growth, 3000)


@pytest.mark.parametrize(
    ("series", "options", "message"),
    [
        (PAST.T, {}, "transpose"),
        (np.where(np.arange(2000)[:, None] == 7, np.inf, PAST), {}, "inf at sample 7"),
        (PAST.astype(str), {}, "should be numbers"),
        (PAST, {"dt": 0}, "dt: should be greater than 0"),
        (PAST, {"method": "esn"}, "Choose from: reservoir"),
        (PAST, {"method": "hybrid"}, "needs vector_field"),
        (PAST, {"sise": 3}, "Did you mean 'size'"),
        (PAST, {"size": 10**6}, "exhaust memory"),
        (np.ones((500, 40)), {"method": "polynomial", "degree": 12}, "exhaust memory"),
        (np.ones((500, 40)), {"method": "filtered"}, "at most 700"),
        (
            xr.DataArray(PAST[:99, 0], {"time": np.arange(99) + 0.4 * (np.arange(99) > 29) + 0.01}),
            {},
            "uneven .* after sample 29",
        ),
        (xr.DataArray(PAST[:99, 0], {"time": 2 * np.arange(99)}), {}, "time step 2"),
    ],
)
def test_bad_input_is_refused(series, options, message):
    with pytest.raises(koopmake.KoopmakeError, match=message):
        koopmake.fit_forecaster(series, **{"dt": 0.02} | options)


def test_a_history_of_the_wrong_shape_is_refused():
    with pytest.raises(koopmake.KoopmakeError, match=r"\(time, 2\)"):
        linear(ROTATION).forecast(PAST, 3)


def test_regression_is_accurate_where_the_normal_equations_fail():
    features = np.vander(np.linspace(0, 1, 200), 14)
    weights = np.random.default_rng(0).normal(size=(14, 2))
    assert np.linalg.cond(features) > 1e9
    np.testing.assert_allclose(Regression(features, features @ weights).solve(0), weights, atol=1e-5)
    ridged = np.linalg.solve(features.T @ features + 0.1 * np.eye(14), features.T @ features @ weights)
    np.testing.assert_allclose(Regression(features, features @ weights).solve(0.1), ridged, atol=1e-10)

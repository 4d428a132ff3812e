"""Ordinary data whose right answer is known: offsets, noise, transients, trends, masks and gaps."""

import hypothesis.strategies as st
import numpy as np
import pandas as pd
import pytest
import scipy.signal
import xarray as xr
from hypothesis import given

import koopmake
from koopmake.koopman.training.descent import descend

N = np.arange(300)


def fit(data, **options):
    return koopmake.fit(data, progress=False, steps=2, quick=True, **options)


def miss(model, *rates):
    found = model.spectrum().continuous_eigenvalue.values
    return max(abs(found - rate).min() for rate in rates)


def spiral(rate, count=300):
    return np.exp(rate * np.arange(count))[:, None].view(float)


def relaxation(seed, count=4000):
    return scipy.signal.lfilter([1], [1, -0.9], np.random.default_rng(seed).normal(size=count))[:, None]


@given(st.lists(st.floats(-6, 6), min_size=4, max_size=4), st.floats(-1e3, 1e3), st.permutations(range(4)))
def test_units_offsets_and_the_order_of_columns_change_no_forecast(log_scales, offset, order):
    clean, scales = np.hstack([spiral(-0.01 + 0.3j, 120), spiral(0.7j, 120)]), 10.0 ** np.array(log_scales)
    data = ((clean + offset * np.arange(4)) * scales)[:, order]
    model = fit(data)
    assert model.rank == 4
    assert miss(model, -0.01 + 0.3j, 0.7j) < 1e-5
    assert (abs(model.predict(data[0], 100) - data[:101]) / scales[order]).max() < 1e-3


def test_many_numbered_columns_each_keep_their_own_scale():
    data = np.hstack([size * spiral(0.2j * turn) for turn, size in enumerate([1e6, 1, 1e6, 1e-4, 1], 1)])
    model = fit(pd.DataFrame(data).add_prefix("ch"))
    assert (abs(model.predict(data[0], 50) - data[:51]) / data.std(axis=0)).max() < 1e-3


@pytest.mark.parametrize("seed", range(3))
def test_noise_that_drives_or_only_blurs_leaves_the_rates_as_they_are(seed):
    assert miss(fit(5 + relaxation(seed)), np.log(0.9)) < 0.025
    random = np.random.default_rng(seed)
    field = spiral(-0.005 + 0.4j) @ random.normal(size=(2, 30))
    model = fit(3 + field + 0.3 * random.normal(size=field.shape))
    assert model.rank == 2
    assert miss(model, -0.005 + 0.4j) < 5e-4


def test_the_mean_scores_one_and_white_noise_is_no_better(capsys):
    model = koopmake.fit(100 + np.random.default_rng(0).normal(size=(600, 3)) * [1, 1e3, 1e-3], steps=2, quick=True)
    assert "no better than the mean" in capsys.readouterr().out
    assert float(model.dataset.held_out_error.sel({"method": "mean"}).mean()) == pytest.approx(1)
    assert float(model.dataset.validation_error.sel({"method": "mean"})) == pytest.approx(1)


def test_a_rank_that_costs_accuracy_is_said_to():
    model = fit(np.hstack([spiral(0.3j), spiral(0.7j)]), rank=2)
    assert (model.rank, "Try --rank 4" in model.dataset.remarks) == (2, True)


def test_an_early_transient_is_left_out():
    settling = 1 / (1 + np.exp(-(np.arange(1500) - 300) / 30))
    cycle = (settling * np.exp(0.1j * np.cumsum(0.5 + settling)))[:, None].view(float)
    model = fit(cycle)
    assert miss(model, 0.15j) < 1e-4
    assert "transient" in model.dataset.remarks


def test_a_complex_mode_has_no_conjugate():
    assert fit(np.outer(np.exp(0.4j * N), np.arange(1, 13))).spectrum().continuous_eigenvalue.values == pytest.approx(
        [0.4j], abs=1e-5
    )


@pytest.mark.parametrize("rising", [0.05 * np.arange(900.0), np.exp(0.01 * np.arange(900))], ids=["trend", "growth"])
def test_a_real_trend_or_real_growth_goes_on(rising, tmp_path):
    data = np.column_stack([rising, spiral(0.3j, 900)])
    fit(data[:300]).save(tmp_path / "model.nc")
    np.testing.assert_allclose(
        koopmake.load(tmp_path / "model.nc").predict(data[299], 600), data[299:], rtol=5e-3, atol=5e-3
    )
    forecast = koopmake.fit_forecaster(data[:300], method="polynomial", degree=1).forecast(data[:300], 600)
    np.testing.assert_allclose(forecast, data[300:], rtol=1e-4, atol=1e-4)


def test_a_forecast_of_bounded_data_does_not_run_away():
    data = 7 + spiral(0.3j)
    koopman, forecaster = fit(data).dataset, koopmake.fit_forecaster(data, method="polynomial", degree=1).dataset
    bounds = forecaster[[name for name in forecaster if name.startswith("bounds")]]
    koopman = koopman.assign(bounds).assign({"weights.dynamics.matrix": 1.05 * koopman["weights.dynamics.matrix"]})
    forecaster["weights.change.coefficients"] *= 3
    for forecast in (
        lambda: koopmake.KoopmanModel(koopman).predict(data[0], 5000),
        lambda: koopmake.Forecaster(forecaster).forecast(data, 5000),
    ):
        with pytest.warns(RuntimeWarning, match="runs away"):
            states = forecast()
        assert abs(states - 7).max() <= 2.01
        np.testing.assert_allclose(states[-1], 7, atol=0.05)


def test_masked_cells_come_back_and_gaps_are_left_out():
    field = xr.DataArray(
        5 + np.sin(0.3 * N[:, None, None] + np.arange(12.0).reshape(3, 4)), {"time": N}, ("time", "y", "x")
    )
    field[:, 1, 2] = np.nan
    model = fit(field.where((field.time != 40) | (field.x != 0)).drop_sel(time=120), horizon=10)
    assert "22 of 200 training windows cross a gap" in model.dataset.split
    np.testing.assert_allclose(model.predict(field[0], 20), field[:21], atol=1e-4)
    assert np.isnan(model.spectrum().modes[:, 1, 2]).all()


def test_an_entry_that_was_constant_keeps_the_value_of_the_start():
    data = np.column_stack([spiral(0.3j), np.full(300, 2.0)])
    assert fit(data).predict([1, 0, 5], 3)[:, 2].tolist() == [5] * 4


def test_a_late_divergence_keeps_the_best_validated_weights(monkeypatch):
    from koopmake.koopman.training import trainer

    def diverging(candidates, data, plan, *arguments, **options):
        candidates, terms = descend(candidates, data, plan, *arguments, **options)
        return candidates, terms * (np.nan if plan.steps_before else 1)

    monkeypatch.setattr(trainer, "descend", diverging)
    history = koopmake.fit(np.tanh(3 * spiral(0.3j)), quick=True, steps=400, progress=False).dataset.validation_loss
    assert history.step.values.tolist() == [0, 200]

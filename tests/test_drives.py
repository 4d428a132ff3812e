"""Controls, parameters, `estimate`, and JAX through a model."""

import runpy
import warnings

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.linalg
import xarray as xr

import koopmake
from project import ROOT

A, B = np.array([[0.9, 0.2], [-0.2, 0.9]]), np.array([0.0, 1.0])
FORCES = np.random.default_rng(0).normal(size=(200, 1))
OTHER_FORCES = 5 + np.sin(np.arange(60.0))[:, None]
RATES = np.array([0.1, 0.2, 0.4, 0.8])
LINEAR = {"candidates": ["linear"]}


def fit(data, **options):
    return koopmake.fit(data, progress=False, **options)


def plant(forces, lag=1):
    states = [np.ones(2)]
    for row in range(1, len(forces)):
        states.append(A @ states[-1] + B * forces[row - lag])
    return np.array(states)


def spiral(damping, start=(1.0, 0.0), count=30):
    step = A - 0.1 * damping * np.eye(2)
    return np.array([np.linalg.matrix_power(step, power) @ start for power in range(count)])


SWEEP = np.array([[spiral(rate, start) for start in np.random.default_rng(0).normal(size=(4, 2))] for rate in RATES])


@pytest.fixture(scope="module")
def table():
    return pd.DataFrame(
        {"time": 0.5 * np.arange(200), "Force": FORCES[:, 0]} | dict(zip("ab", plant(FORCES).T, strict=True))
    )


@pytest.fixture(scope="module")
def controlled(table):
    return fit(table, controls=["force"])


@pytest.fixture(scope="module")
def swept():
    return fit(xr.DataArray(SWEEP, {"nu": RATES}, ("nu", "run", "time", "x")), parameters="nu")


@pytest.mark.parametrize("lag", [0, 1])
@pytest.mark.parametrize("measured", [1, 2])
def test_a_linear_plant_is_exact_whichever_row_logs_its_input(lag, measured):
    data, truth = (plant(forces, lag)[:, :measured] for forces in (FORCES, OTHER_FORCES))
    model, forecaster = fit(data, controls=FORCES), koopmake.fit_forecaster(data, controls=FORCES, **LINEAR)
    np.testing.assert_allclose(model.spectrum().eigenvalue[:2], [0.9 + 0.2j, 0.9 - 0.2j], atol=1e-6)
    for each in (model, forecaster):
        np.testing.assert_allclose(each.forecast(truth[:10], 50, controls=OTHER_FORCES), truth[10:], atol=1e-3)
    if measured == 2:
        np.testing.assert_allclose(model.predict(truth[0], 59, controls=OTHER_FORCES), truth, atol=1e-3)
        latent = model.encode(truth)
        np.testing.assert_allclose(model.K @ latent[3] + model.B @ OTHER_FORCES[4 - lag], latent[4], atol=1e-4)


def test_a_bilinear_term_is_taken_where_it_is_wanted(controlled):
    states = [np.ones(2)]
    for force in FORCES[:-1]:
        states.append(A @ states[-1] + force * (B + 0.1 * states[-1][::-1]))
    model = fit(np.array(states), controls=FORCES)
    np.testing.assert_allclose(model.predict(states[0], 50, controls=FORCES), states[:51], atol=1e-4)
    assert controlled.weights.forcing.bilinear is None


def test_named_controls_come_from_any_kind_of_data_and_survive_the_file(table, controlled, tmp_path):
    dataset = xr.Dataset(
        {"u": (("time", "x"), plant(FORCES)), "force": ("time", FORCES[:, 0])}, {"time": table.time.values}
    )
    dataset.to_netcdf(tmp_path / "data.nc")
    scipy.io.savemat(tmp_path / "data.mat", {"u": plant(FORCES).T, "force": FORCES.T, "t": table.time.values})
    for data in (table[::-1], dataset, dataset.set_coords("force").u, tmp_path / "data.nc", tmp_path / "data.mat"):
        fit(data, controls="force").save(tmp_path / "model.nc")
        model = koopmake.load(tmp_path / "model.nc")
        np.testing.assert_allclose(model.predict([1, 1], 59, controls=OTHER_FORCES), plant(OTHER_FORCES), atol=1e-3)
        assert model.evaluate(data, 5).error[0].max() < 1e-9
    for controls in (table, dataset, dataset.force, {"force": FORCES[:, 0]}, table.Force, tmp_path / "data.mat"):
        np.testing.assert_allclose(
            controlled.forecast(table[:9], 3, controls=controls), table[["time", "a", "b"]][9:12], atol=1e-4
        )


def test_the_spectrum_and_the_forecast_follow_a_parameter(swept, tmp_path):
    swept.save(tmp_path / "model.nc")
    model = koopmake.load(tmp_path / "model.nc")
    np.testing.assert_allclose(model.spectrum(0.3).eigenvalue, [0.87 + 0.2j, 0.87 - 0.2j], atol=1e-5)
    truth = np.array([spiral(0.3), spiral(0.5)])
    np.testing.assert_allclose(model.predict(truth[:, 0], 29, parameters=[[0.3], [0.5]]), truth, atol=1e-4)
    np.testing.assert_allclose(model.predict(xr.DataArray(truth[0, 0], {"nu": 0.3}, "x"), 29), truth[0], atol=1e-4)
    np.testing.assert_allclose(model.at({"nu": 0.5}).predict(truth[1, 0], 29), truth[1], atol=1e-4)
    forecaster = koopmake.fit_forecaster(SWEEP.reshape(16, 30, 2), parameters=RATES.repeat(4), **LINEAR)
    np.testing.assert_allclose(forecaster.forecast(truth[:, :1], 29, parameters=[0.3, 0.5]), truth[:, 1:], atol=1e-6)
    for call in (
        lambda: model.predict([1, 0], 2, parameters=1.5),
        lambda: forecaster.forecast(truth[0], 2, parameters=1.5),
    ):
        with pytest.warns(RuntimeWarning, match="1.5 is outside its trained range, 0.1 to 0.8"):
            call()


def test_a_lifted_model_learns_how_diffusion_depends_on_a_parameter():
    def diffusing(rate, count):
        spectra = np.fft.rfft(np.random.default_rng(count).normal(size=(count, 1, 10)))
        return np.fft.irfft(spectra * np.exp(-0.05 * rate * np.arange(6) ** 2 * np.arange(4)[:, None]))

    data = np.concatenate([diffusing(rate, 8 + number) for number, rate in enumerate(RATES)])
    keys = {
        "network": {"width": 4, "filters": 1, "extra_channels": 1, "extra_blocks": 0},
        "training": {"optimiser": "adam"},
    }
    model = fit(data, parameters=RATES.repeat([8, 9, 10, 11]), architecture="lifted", steps=2, time_axis=1, **keys)
    np.testing.assert_allclose(model.predict(diffusing(0.3, 2)[:, 0], 3, parameters=0.3), diffusing(0.3, 2), atol=0.03)
    assert np.isfinite(model.dataset.validation_loss).all()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (
            lambda table, model, _: model.predict([1, 1], 5),
            "needs the control 'force'. Give controls, with a row for every",
        ),
        (lambda table, model, _: model.predict([1, 1], 5, controls=FORCES[:5]), r"in 6 rows.*\(5, 1\)"),
        (lambda table, model, _: model.forecast(table[:9], 5, controls=table[:9]), "in 14 rows"),
        (lambda table, model, _: model.predict([1, 1], 5, controls=table[["a"]]), "no column 'force'. It has: 'a'"),
        (lambda table, model, _: model.predict([1, 1], 5, controls=FORCES, parameters=1), "without parameters"),
        (lambda table, model, _: model.predict([1, 1], times=[0.2], controls=FORCES), "whole multiples"),
        (lambda table, _, model: model.predict([1, 1], 5), "needs the parameter 'nu'"),
        (lambda table, _, model: model.predict([1, 1], 5, parameters={"mu": 1}), "no entry 'nu'. It has: 'mu'"),
        (lambda table, *_: fit(table, controls="push"), "no column 'push'"),
        (lambda table, *_: fit(table, parameters="Force"), "changes within run 0"),
        (lambda table, *_: fit(table.assign(Force=1), controls="Force"), "always 1"),
        (lambda table, *_: fit(table, controls="a", var="a"), "only one of"),
        (lambda table, *_: fit(plant(FORCES), controls=FORCES[:-1]), r"shape \(200, columns\)"),
        (lambda table, *_: fit(plant(FORCES), controls="force"), "as arrays"),
        (lambda table, *_: koopmake.fit_forecaster(table, controls="Force", method="reservoir"), "takes no controls"),
    ],
)
def test_missing_misnamed_or_short_drives_say_what_was_expected(table, controlled, swept, call, message):
    with pytest.raises(koopmake.KoopmakeError, match=message):
        call(table, controlled, swept)


def test_gradients_pass_to_the_start_the_controls_and_the_parameters(controlled, swept):
    start, forces = jnp.ones(2), jnp.zeros((4, 1))
    by_start, by_force = jax.jit(
        jax.jacrev(lambda *given: controlled.predict(given[0], 3, controls=given[1])[-1], (0, 1))
    )(start, forces)
    np.testing.assert_allclose(by_start, A @ A @ A, atol=1e-5)
    np.testing.assert_allclose(by_force[..., 0].T, [A @ A @ B, A @ B, B, 0 * B], atol=1e-5)

    def stepped(rate):
        return swept.decode(swept.advance(swept.encode(start, parameters=rate), 1, parameters=rate), parameters=rate)

    np.testing.assert_allclose(jax.vmap(jax.jacfwd(stepped))(jnp.array([0.3, 0.5])), -0.1 * np.ones((2, 2)), atol=1e-4)


@pytest.mark.parametrize("name", ["dense-v1", "fitted-v2", "equivariant-v2", "delayed-v4"])
def test_a_stored_model_works_under_jit_vmap_and_grad(name):
    model, starts = koopmake.load(ROOT / f"tests/stored/koopman-{name}.nc"), np.sin(np.arange(32.0)).reshape(2, 16)
    forecast, slope = jax.jit(jax.vmap(lambda u: jax.jvp(lambda u: model.predict(u, 2), [u], [u])))(jnp.asarray(starts))
    with warnings.catch_warnings(action="ignore"):
        np.testing.assert_allclose(forecast, model.predict(starts, 2), rtol=1e-3, atol=1e-3)
        difference = (model.predict(1.002 * starts, 2) - model.predict(0.998 * starts, 2)) / 0.004
    np.testing.assert_allclose(slope, difference, atol=0.05 * abs(difference).max())


def test_differentiating_the_forecast_steers_the_true_duffing_oscillator():
    example = runpy.run_path(str(ROOT / "examples/steer_duffing.py"))
    assert example["main"](architecture="extended", steps=300, progress=False) < 0.03


def test_estimate_is_the_smoother_that_knows_the_true_model():
    random, count = np.random.default_rng(0), 120
    states = [np.zeros(2)]
    for _ in range(3000):
        states.append(A @ states[-1] + 0.3 * random.normal(size=2))
    model, truth = fit(np.array(states[:-count])), np.array(states[-count:])
    observed = np.where(
        (random.random(truth.shape) < 0.7) & [True, False], truth + 0.4 * random.normal(size=truth.shape), np.nan
    )
    # Conditioning the joint Gaussian of every sample is the exact smoother.
    steady = scipy.linalg.solve_discrete_lyapunov(A, 0.09 * np.eye(2))
    lagged = [np.linalg.matrix_power(A, lag) @ steady for lag in range(count)]
    joint = np.block([[lagged[i - j] if i >= j else lagged[j - i].T for j in range(count)] for i in range(count)])
    seen = np.isfinite(observed.ravel())
    gain = joint[:, seen] @ np.linalg.inv(joint[np.ix_(seen, seen)] + 0.16 * np.eye(seen.sum()))
    best, spread = (gain @ observed.ravel()[seen]).reshape(-1, 2), np.sqrt(np.diag(joint - gain @ joint[seen]))
    estimate, deviation = model.estimate(observed, uncertainty=True)
    assert np.linalg.norm(estimate - truth) < 1.05 * np.linalg.norm(best - truth)
    np.testing.assert_allclose(deviation.ravel(), spread, rtol=0.3)
    np.testing.assert_allclose(model.estimate(observed, noise=0.4), best, atol=0.2)
    np.testing.assert_allclose(model.forecast(observed, 1)[0], A @ best[-1], atol=0.2)


def test_estimate_fills_a_missing_column_and_missing_rows_of_a_controlled_table(table, controlled):
    sensors = table[:40].drop(index=[7, 8, 9]).drop(columns="b")
    estimate = controlled.estimate(sensors, controls=table)
    np.testing.assert_allclose(estimate, table[["time", "a", "b"]][:40], atol=2e-3)


def test_estimate_through_a_nonlinear_decoder_recovers_a_field_from_a_few_points():
    model = koopmake.load(ROOT / "tests/stored/koopman-extended-v4.nc")
    truth = model.predict(model.dataset.example[0, 0].values, 8)
    estimate = model.estimate(np.where(np.arange(16) % 4, np.nan, truth))
    assert np.linalg.norm(estimate - truth) < 0.1 * np.linalg.norm(truth)

import jax
import numpy as np
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

import koopmake
from koopmake.data.layout import Layout
from koopmake.data.states import read_states
from koopmake.koopman import rollout
from samples import DENSE, SIZE, diffusing, random_model, same_weights

X = np.linspace(0, 1, SIZE, endpoint=False)
model = koopmake.KoopmanModel(random_model().to_dataset(DENSE, 0.5).assign_coords(x=X))
states = diffusing(3)[:, 0]


def test_a_saved_model_loads_whole_with_nothing_beside_it(tmp_path):
    model.save(tmp_path / "mon modèle.nc")
    loaded = koopmake.load(tmp_path / "mon modèle.nc")
    assert same_weights(loaded.weights, model.weights)
    assert (loaded.dt, loaded.rank) == (0.5, 5)
    np.testing.assert_array_equal(loaded.predict(states, 4), model.predict(states, 4))


@given(st.sampled_from([(), (3,), (0,), (2, 150)]), st.sampled_from([0, 1, 6]))
def test_predict_is_encode_then_powers_of_k_then_decode(batch, steps):
    start = np.random.default_rng(0).normal(size=(*batch, SIZE))
    forecast = model.predict(start, steps=steps)
    assert forecast.shape == (*batch, steps + 1, SIZE)
    latent = model.encode(start)
    advanced = model.advance(latent, steps=steps)
    np.testing.assert_allclose(
        advanced, latent @ np.linalg.matrix_power(model.weights.dynamics.matrix, steps).T, atol=1e-4
    )
    np.testing.assert_allclose(forecast[..., 0, :], model.decode(latent), atol=1e-4)
    np.testing.assert_allclose(forecast[..., -1, :], model.decode(advanced), atol=1e-4)


def test_xarray_keeps_its_labels():
    coords = {"x": X, "run": list("abc"), "time": 2.0}
    start = xr.DataArray(states.T, coords, ("x", "run"), attrs={"units": "m/s"})
    forecast = model.predict(start, steps=2)
    assert forecast.dims == ("run", "time", "x")
    assert forecast.time.values.tolist() == [2, 2.5, 3]
    assert forecast.units == "m/s"
    np.testing.assert_array_equal(forecast.sel(run="b"), model.predict(states, 2)[1])
    assert model.decode(model.advance(model.encode(start), 2)).dims == ("run", "x")


@pytest.mark.parametrize(
    ("start", "steps", "message"),
    [
        (states.T, 1, "length 16"),
        (np.where(np.arange(SIZE) == 7, np.nan, 0), 1, r"nan at index \(7,\)"),
        (states + 1j, 1, "real numbers"),
        (states, -1, "whole number"),
        (states, 1.5, "whole number"),
        (states, 10**9, "8 GB"),
        (xr.DataArray(states[0], {"x": 2 * X}), 1, "grid"),
    ],
)
def test_bad_input_is_refused(start, steps, message):
    with pytest.raises(koopmake.KoopmakeError, match=message):
        model.predict(start, steps)


def test_bad_files_are_refused(tmp_path):
    path = tmp_path / "model.nc"
    with pytest.raises(koopmake.KoopmakeError, match="no file"):
        koopmake.load(path)
    for dataset, message in [
        (model.dataset.assign_attrs(format_version=99), "Upgrade"),
        (model.dataset.drop_attrs(), "not a koopmake model"),
        (model.dataset.drop_vars("weights.dynamics.matrix"), "lacks weights.dynamics.matrix"),
    ]:
        dataset.to_netcdf(path)
        with pytest.raises(koopmake.KoopmakeError, match=message):
            koopmake.load(path)
    path.write_bytes(path.read_bytes()[:3000])
    with pytest.raises(koopmake.KoopmakeError, match="cut short"):
        koopmake.load(path)


@given(st.integers(1, 7))
def test_reencoding_restarts_the_linear_forecast_from_its_own_output(every):
    forecast, expected = model.predict(states, 6, reencode_every=every), model.predict(states, every)
    while expected.shape[1] < 7:
        expected = np.concatenate([expected, model.predict(expected[:, -1], every)[:, 1:]], axis=1)
    np.testing.assert_allclose(forecast, expected[:, :7], rtol=1e-3, atol=1e-3)


def test_a_forecast_that_overflows_is_refused():
    growing = koopmake.KoopmanModel(
        model.dataset.assign({"weights.dynamics.matrix": 3 * model.dataset["weights.dynamics.matrix"]})
    )
    with pytest.raises(koopmake.KoopmakeError, match="overflows by step"):
        growing.predict(states, 200)


def test_products_keep_full_precision_whatever_the_callers_default():
    """On a GPU, JAX's default would round them to three digits."""
    with jax.default_matmul_precision("tensorfloat32"):
        programs = rollout._encode.lower(model.weights, states), rollout._decode.lower(model.weights, states[:, :5])
    products = [line for program in programs for line in program.as_text().splitlines() if "dot_general" in line]
    assert products
    assert all("[HIGHEST, HIGHEST]" in line for line in products)


def test_labels_that_differ_only_in_case_are_not_mixed_up():
    given = xr.DataArray([1.0, 2.0, 3.0], {"column": ["V", "v", "P"]})
    assert read_states(given, Layout.along("column", np.array(["v", "V", "p"]))).flat.tolist() == [2, 1, 3]

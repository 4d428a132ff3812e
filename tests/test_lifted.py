"""The lifted model: its symmetry, its linear dynamics, its spectrum, and when `fit` takes it."""

import math

import numpy as np
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st

import koopmake
from koopmake.koopman.autoencoder import Autoencoder
from koopmake.koopman.frame import Frame
from koopmake.koopman.rollout import Rollout
from koopmake.koopman.settings import Network
from samples import random_model

GRIDS = {(7,): 1, (4, 6): 2, (3, 4, 2): 1}
STEPS = np.array([0, 1, 3])


def lifted(grid):
    network = Network(
        architecture="lifted", grid=grid, width=4, hidden_layers=1, filters=2, extra_channels=1, extra_blocks=1
    )
    return Rollout(random_model(network, size=math.prod(grid) * GRIDS[grid]), Frame())


MODELS = {grid: lifted(grid) for grid in GRIDS}


@pytest.mark.parametrize("grid", GRIDS)
@settings(max_examples=10)
@given(seed=st.integers(0, 10**6))
def test_a_shifted_start_gives_the_shifted_forecast(grid, seed):
    random, model, axes = np.random.default_rng(seed), MODELS[grid], range(-len(grid) - 1, -1)
    start, shift = random.normal(size=(*grid, GRIDS[grid])), random.integers(9, size=len(grid))
    plain, shifted = (
        model.onward(model.encode(state.ravel()), STEPS).reshape(3, *start.shape)
        for state in (start, np.roll(start, shift, axes))
    )
    np.testing.assert_allclose(shifted, np.roll(plain, shift, axes), atol=1e-4)


@pytest.mark.parametrize("grid", GRIDS)
def test_k_by_mode_is_one_real_matrix_with_these_eigenpairs(grid):
    model = MODELS[grid]
    k, _, cube = model.advance(np.eye(model.weights.rank), np.array([1, 0, 3])).transpose(1, 2, 0)
    np.testing.assert_allclose(cube, k @ k @ k, atol=1e-5)
    dynamics = model.weights.dynamics
    system = dynamics.eigensystem()
    vectors = system.vectors(np.arange(len(k))).T
    np.testing.assert_allclose(k @ vectors, vectors * system.values, atol=1e-5)
    np.testing.assert_allclose(vectors @ system.coefficients(k[0]), k[0], atol=1e-5)
    np.testing.assert_allclose(
        system.response_sizes(lambda rows: rows @ k.T), np.linalg.norm(k @ vectors, axis=0), 1e-4
    )
    np.testing.assert_allclose(dynamics.advance_part(dynamics.advance_part(k[0], 0.5), 0.5), k @ k[0], atol=1e-5)
    np.testing.assert_allclose(dynamics.squared().as_array(), np.linalg.matrix_power(dynamics.as_array(), 2), atol=1e-5)
    capped = np.sort(abs(dynamics.capped(1.0).eigensystem().values))
    assert capped[-1] <= 1
    np.testing.assert_allclose(capped, np.minimum(np.sort(abs(system.values)), 1), atol=1e-4)


def test_nothing_grows_faster_than_the_grid():
    network = Network(architecture="lifted", grid=(256, 256), filters=2, extra_channels=1)
    stored = Autoencoder.create(network, 256**2, 1, np.random.default_rng(0)).to_dataset(network, 1)
    assert stored.nbytes < 32 * 256**2


def drifting(count, forcing=0.0, shape=(10, 12)):
    """Complex noise on a plane. Mode (p, q) is multiplied by exp(-(p^2 + q^2) / 80 + 0.3 i (q + 1/2)) at each step."""
    random = np.random.default_rng(0)
    p, q = np.meshgrid(*(np.fft.fftfreq(size, 1 / size) for size in shape), indexing="ij")
    states = [random.normal(size=(count, *shape, 2)).view(complex)[..., 0]]
    for _ in range(5):
        stepped = np.fft.ifft2(np.fft.fft2(states[-1]) * np.exp(-(p**2 + q**2) / 80 + 0.3j * (q + 0.5)))
        states.append(stepped + forcing * np.cos(2 * np.pi * np.arange(shape[1]) / shape[1]))
    return xr.DataArray(np.stack(states, axis=1), dims=("run", "time", "y", "x"), name="psi")


def test_fit_sees_that_a_complex_plane_is_invariant_and_gives_its_spectrum_by_wavenumber(tmp_path):
    data = drifting(12)
    koopmake.fit(data, architecture="dmd", progress=False).save(tmp_path / "model.nc")
    model = koopmake.load(tmp_path / "model.nc")
    assert "invariant to shifts" in model.dataset.remarks
    np.testing.assert_allclose(model.predict(data[0, 0].values, 5), data[0], atol=0.02)
    spectrum = model.spectrum()
    exact = -(spectrum.wavenumber**2) / 80 + 0.3j * (spectrum.wavenumber_x + 0.5)
    inner = abs(spectrum.wavenumber_x) < 6
    assert len(exact) == 120
    np.testing.assert_allclose(spectrum.continuous_eigenvalue[inner], exact[inner], atol=0.02)


def test_fit_keeps_to_the_dense_model_where_some_places_are_forced():
    model = koopmake.fit(drifting(12, forcing=0.5), architecture="dmd", progress=False)
    assert model.network.architecture != "lifted"


def test_the_real_recipe_linearises_a_reaction_far_better_than_dmd():
    x, random = np.linspace(0, 2 * np.pi, 16, endpoint=False), np.random.default_rng(0)
    states = [
        0.5
        * (random.normal(size=(80, 3, 1)) * np.cos(np.arange(3)[:, None] * x + random.uniform(0, 7, (80, 3, 1)))).sum(
            axis=1
        )
    ]
    for _ in range(10):
        reacted = states[-1] / np.sqrt(np.exp(-0.4) + (1 - np.exp(-0.4)) * states[-1] ** 2)
        states.append(np.fft.irfft(np.fft.rfft(reacted) * np.exp(-0.02 * np.arange(9) ** 2)))
    model = koopmake.fit(np.stack(states, axis=1), steps=600, progress=False)
    errors = model.dataset.held_out_error.mean("horizon").to_series()
    assert (model.network.architecture, model.rank) == ("lifted", 8 * 16)
    assert errors["network"] < errors["DMD"] / 30
    assert model.dataset.centred_linearity_loss < 0.05

"""The equivariant model's promises hold for any weights, and it finds a hidden transform."""

import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from koopmake.koopman.autoencoder import Autoencoder
from koopmake.koopman.coordinates.invertible import MonotoneMap
from koopmake.koopman.losses import evaluate
from koopmake.koopman.settings import EQUIVARIANT
from koopmake.koopman.training.schedule import starting_models
from koopmake.koopman.training.trainer import Trainer
from koopmake.koopman.windows import Windows
from samples import SIZE, diffusing

SEEDS, SIZES = st.integers(0, 10**6), st.sampled_from([15, SIZE])
TIMES = np.array([0, 1, 7])


def any_model(seed, size=SIZE):
    random = np.random.default_rng(seed)
    blank = Autoencoder.create(EQUIVARIANT.network, size, size, random)
    model = jax.tree.map(lambda leaf: leaf + np.float32(random.uniform(-0.4, 0.4, leaf.shape)), blank)
    return model.with_dynamics(jax.tree.map(lambda leaf: 8 * leaf, model.dynamics))


def any_states(seed, size=SIZE):
    random = np.random.default_rng(seed)
    return np.float32(random.uniform(-0.5, 0.5, (4, size)) + random.uniform(-0.5, 0.5, (4, 1)))


@jax.jit
def forecast(model, states):
    latent = model.encode(states)
    advanced = model.dynamics.advance(latent, TIMES, 7)
    return latent, advanced, model.decode(advanced), model.encode(model.decode(advanced))


@given(SEEDS, SIZES, st.integers(1, 14))
def test_a_shifted_state_gives_a_shifted_encoding_and_forecast(seed, size, shift):
    model, states = any_model(seed, size), any_states(seed, size)
    for shifted, plain in zip(forecast(model, np.roll(states, shift, -1)), forecast(model, states), strict=True):
        np.testing.assert_allclose(shifted, np.roll(plain, shift, -1), atol=2e-4)


@given(SEEDS, SIZES)
def test_the_encoder_and_decoder_undo_each_other_mean_and_all(seed, size):
    states = any_states(seed, size)
    _, advanced, decoded, encoded_again = forecast(any_model(seed, size), states)
    np.testing.assert_allclose(decoded[:, 0], states, atol=1e-4)
    np.testing.assert_allclose(encoded_again, advanced, atol=1e-4)


@given(SEEDS, SIZES)
def test_advancing_is_a_power_of_one_matrix(seed, size):
    model = any_model(seed, size)
    latent, advanced, *_ = forecast(model, any_states(seed, size))
    values, vectors = model.dynamics.eigenpairs()
    k = vectors * values @ np.linalg.inv(vectors)
    np.testing.assert_allclose(advanced[:, 2], latent @ np.linalg.matrix_power(k, 7).T, atol=1e-4)
    assert model.capped(1.0).dynamics.spectral_radius() <= 1


@given(SEEDS, st.sampled_from([10, 1e3, 1e6, -1e6]))
def test_a_state_far_outside_the_training_range_gives_finite_output(seed, size):
    assert all(np.isfinite(part).all() for part in forecast(any_model(seed), np.float32(size) * any_states(seed)))


@given(SEEDS)
def test_any_bumps_give_an_increasing_map_with_an_exact_inverse(seed):
    spline = jax.jit(MonotoneMap.spline)(MonotoneMap(np.float32(0.1), np.random.default_rng(seed).uniform(-9, 9, 65)))
    arguments = np.linspace(-3, 3, 601, dtype=np.float32)
    values = jax.jit(type(spline).forward)(spline, arguments)
    assert (np.diff(values) > 0).all()
    np.testing.assert_allclose(jax.jit(type(spline).inverse)(spline, values), arguments, atol=1e-4)


@pytest.mark.parametrize("observe", [lambda v: np.sinh(2 * v), lambda v: np.exp(v)], ids=["sinh", "exp"])
def test_it_finds_a_hidden_transform_that_dmd_cannot(observe):
    train, unseen = (Windows.of_trajectories(observe(diffusing(count, seed=count) / 3)) for count in (300, 20))
    settings = EQUIVARIANT.training.model_copy(update={"steps": 2500, "starts": ("linear",)})
    (dmd,) = starting_models(EQUIVARIANT.network, SIZE, settings, train, np.random.default_rng(0))
    trainer = Trainer("hidden", 0, settings, train, train)
    model, _ = trainer.run(trainer.begin([dmd]))
    ours, linear = (evaluate(each, unseen)["prediction"].mean() for each in (model, dmd))
    assert ours < linear / 100

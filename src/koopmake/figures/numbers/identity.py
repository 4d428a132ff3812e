"""Figs 2 and 3: a seven-parameter ReLU network trained on y = x over [-1, 1], from many random starts."""

import jax
import jax.numpy as jnp
import numpy as np
import optax
import xarray as xr
from jaxtyping import Array, Float

from koopmake.jobs.task import Task
from koopmake.seeds import random_stream

PARAMETERS = ["w1[0]", "w1[1]", "b1[0]", "b1[1]", "w2[0]", "w2[1]", "b2"]
EXACT = np.array([1, -1, 0, 0, 1, -1, 0], np.float32)
"""x = relu(x) - relu(-x)"""
FITS_BELOW = 0.05
"""The root mean square error under which a trial counts as following y = x."""


def network(weights: Float[Array, " 7"], x: Float[Array, " point"]) -> Float[Array, " point"]:
    return jax.nn.relu(x[:, None] * weights[None, :2] + weights[None, 2:4]) @ weights[4:6] + weights[6]


def _train(start: Array, samples: Array, steps: int, learning_rate: float) -> Array:
    optimiser = optax.adam(optax.cosine_decay_schedule(learning_rate, steps))

    def take_step(_: int, carried: tuple[Array, optax.OptState]) -> tuple[Array, optax.OptState]:
        weights, state = carried
        gradient = jax.grad(lambda weights: jnp.mean((network(weights, samples) - samples) ** 2))(weights)
        update, state = optimiser.update(gradient, state)
        return weights + update, state

    return jax.lax.fori_loop(0, steps, take_step, (start, optimiser.init(start)))[0]


def run(task: Task) -> xr.Dataset:
    settings, random = task.settings, random_stream(task.seed, "identity")  # both figures show the same trials
    samples = jnp.asarray(random.uniform(-1, 1, 256), jnp.float32)
    he_deviations = np.array([2**0.5, 2**0.5, 0, 0, 1, 1, 0])
    starts = jnp.asarray(he_deviations * random.standard_normal((settings["trials"], 7)), jnp.float32)
    weights = jax.vmap(lambda start: _train(start, samples, settings["steps"], settings["learning_rate"]))(starts)

    x = jnp.linspace(-4, 4, 161)
    numbers = xr.Dataset(
        {
            "weights": (("trial", "parameter"), np.asarray(weights)),
            "output": (("trial", "x"), np.asarray(jax.vmap(network, (0, None))(weights, x))),
            "exact_weights": ("parameter", EXACT),
            "exact_output": ("x", np.asarray(network(jnp.asarray(EXACT), x))),
        },
        coords={"trial": 1 + np.arange(len(starts)), "parameter": PARAMETERS, "x": np.asarray(x)},
    )
    squared, is_inside = (numbers.output - numbers.x) ** 2, abs(numbers.x) <= 1
    fits_inside, fits_outside = (squared.where(part).mean("x") < FITS_BELOW**2 for part in (is_inside, ~is_inside))
    return numbers.assign(
        fits=fits_inside,
        share_not_fitting=(~fits_inside).mean(),
        share_fitting_only_inside=(fits_inside & ~fits_outside).mean(),
    )

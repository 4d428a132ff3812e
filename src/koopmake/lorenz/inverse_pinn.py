"""Inferring sigma, rho and beta with a network that must fit both sparse samples and the equations."""

from functools import partial
from typing import Any, Literal

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array

from koopmake.forecast.integration import step_average, step_changes
from koopmake.koopman.soap import scale_by_soap
from koopmake.lorenz.systems import lorenz
from koopmake.lorenz.time_networks import Layers, feed_forward, minimise, random_layers, with_rate

Architecture = Literal["feed-forward", "lstm"]
COLLOCATION = 256
LSTM_UNITS = 24
LSTM_NODES = 6
GRID_STEPS = 300
"""The LSTM runs over about this many even steps, and the equations are imposed between them."""
TIME_UNIT = 0.1
"""Weighs the equations against the data: a residual counts as the error that it causes over this time."""


def _lstm(layers: Layers, places: Array) -> Array:
    *embedding, (recurrence, _), readout = layers

    def take_step(carried: tuple[Array, Array], drive: Array) -> tuple[tuple[Array, Array], Array]:
        hidden, cell = carried
        gates = jnp.tanh(drive + hidden @ recurrence).reshape(4, -1)
        enter, keep, show = (1 + gates[:3]) / 2  # sigmoids, from the same tanh
        cell = keep * cell + enter * gates[3]
        hidden = show * jnp.tanh(cell)
        return (hidden, cell), hidden

    rest = jnp.zeros(LSTM_UNITS)
    hidden = jax.lax.scan(take_step, (rest, rest), feed_forward(embedding, places))[1]
    return hidden @ readout[0] + readout[1][None]


def grid_steps(points: int) -> int:
    """A multiple of the gaps, so that every sample lies on the grid."""
    return -(-GRID_STEPS // (points - 1)) * (points - 1)


@partial(jax.jit, static_argnames=("architecture", "optimiser"))
def _fit(
    layers: Layers, samples: Array, horizon: float, draws: Array, *, architecture: Architecture, optimiser: str
) -> tuple[Array, Array]:
    mean, deviation = samples.mean(axis=0)[None], samples.std(axis=0)[None]
    grid, sampled = (jnp.linspace(-1, 1, count) for count in (grid_steps(len(samples)) + 1, len(samples)))
    network = _lstm if architecture == "lstm" else feed_forward

    def slopes(standardised: Array, log_parameters: Array) -> Array:
        return lorenz((mean + deviation * standardised).T, jnp.exp(log_parameters)).T / deviation

    def loss(unknowns: Any, draw: Array) -> Array:
        layers, log_parameters = unknowns
        if architecture == "lstm":
            # A recurrent network has no derivative in time, so a multistep formula takes its place.
            states = _lstm(layers, grid)
            fitted, step = states[:: len(grid) // (len(samples) - 1)], horizon / (len(grid) - 1)
            field = slopes(states, log_parameters)
            residual = jnp.concatenate(
                [
                    step_changes(states[part], nodes) / step - step_average(field[part], nodes)
                    for part, nodes in ((slice(None), LSTM_NODES), (slice(3), 2), (slice(-3, None), 2))
                ]
            )
        else:
            places = 2 * (jnp.arange(COLLOCATION) + draw) / COLLOCATION - 1
            states, rates = with_rate(partial(feed_forward, layers), places)
            fitted, residual = feed_forward(layers, sampled), 2 / horizon * rates - slopes(states, log_parameters)
        return jnp.mean((fitted - (samples - mean) / deviation) ** 2) + jnp.mean((TIME_UNIT * residual) ** 2)

    scale = scale_by_soap() if optimiser == "soap" else optax.scale_by_adam()
    layers, log_parameters = minimise(loss, (layers, jnp.zeros(3)), scale, 1e-2, draws)
    return jnp.exp(log_parameters), mean + deviation * network(layers, grid)


def infer_by_pinn(
    samples: np.ndarray,
    horizon: float,
    random: np.random.Generator,
    *,
    architecture: Architecture,
    optimiser: Literal["adam", "soap"],
    steps: int,
) -> tuple[np.ndarray, np.ndarray]:
    """The parameters, starting from (1, 1, 1), and the network's path on an even grid over [0, horizon]."""
    if architecture == "lstm":
        layers = random_layers((1, 64, 4 * LSTM_UNITS), random, sharpness=3 * horizon)
        layers += [random_layers((1, LSTM_UNITS, outputs), random)[1] for outputs in (4 * LSTM_UNITS, 3)]
    else:
        layers = random_layers((1, 64, 64, 64, 3), random, sharpness=3 * horizon)
    layers, data, draws = jax.tree.map(jnp.float32, (layers, samples, random.random(steps)))
    parameters, path = _fit(layers, data, horizon, draws, architecture=architecture, optimiser=optimiser)
    return np.asarray(parameters, float), np.asarray(path, float)

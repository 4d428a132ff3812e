"""Inferring sigma, rho and beta from sparse samples: by a PINN, and by multiple shooting, its classical rival."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, Literal

import jax
import jax.numpy as jnp
import numpy as np
import optax
import xarray as xr
from jaxtyping import Array
from scipy.linalg import block_diag
from scipy.optimize import OptimizeResult, least_squares

from koopmake.koopman.training.soap import scale_by_soap
from koopmake.pipeline.job import Task
from koopmake.storage.repeats import random_stream
from koopmake.studies.lorenz.forward_pinn import Layers, feed_forward, minimise, random_layers, with_rate
from koopmake.systems.integration import increment, step_average, step_changes
from koopmake.systems.odes import PARAMETER_NAMES, lorenz, lorenz_system, orbit

_Architecture = Literal["feed-forward", "lstm"]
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
    layers: Layers, samples: Array, horizon: float, draws: Array, *, architecture: _Architecture, optimiser: str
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
    architecture: _Architecture,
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


LONGEST_STEP = 0.025
CONTINUITY_WEIGHTS = (1.0, 30.0, 1000.0)
BOUNDS = (0.1, 100.0)
"""Of each parameter. Random starts are log-uniform from 1 to the upper bound."""


@partial(jax.jit, static_argnames="gap")
def _shoot(nodes: Array, log_parameters: Array, gap: float) -> tuple[Array, tuple[Array, Array]]:
    """Where each node is after `gap`, and the derivatives of that by the node and by the parameters."""

    def land(node: Array, log_parameters: Array) -> tuple[Array, Array]:
        end = node + increment(lambda at: lorenz(at, jnp.exp(log_parameters)), node, gap, math.ceil(gap / LONGEST_STEP))
        return end, end

    slopes, ends = jax.vmap(jax.jacfwd(land, (0, 1), has_aux=True), (0, None))(nodes, log_parameters)
    return jax.tree.map(lambda values: jnp.clip(jnp.nan_to_num(values, nan=1e6), -1e6, 1e6), (ends, slopes))


def _solve(samples: np.ndarray, gap: float, start: np.ndarray, continuity: float) -> OptimizeResult:
    """The unknowns are the log parameters and then, unless they are held at the samples, the nodes."""
    scale, gaps = np.resize(samples.std(axis=0), samples.size), samples.size - 3

    def linearise(unknowns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        nodes = unknowns[3:].reshape(-1, 3) if len(unknowns) > 3 else samples
        ends, (by_node, by_parameter) = jax.device_get(_shoot(nodes[:-1], unknowns[:3], gap))
        jumps = np.hstack([by_parameter.reshape(gaps, 3), block_diag(*by_node), np.zeros((gaps, 3))])
        jumps -= np.eye(gaps, 3 + samples.size, 6)
        weights = np.concatenate([continuity / scale[3:], 1 / scale])
        residual = np.concatenate([(ends - nodes[1:]).ravel(), (nodes - samples).ravel()])
        jacobian = np.vstack([jumps, np.eye(samples.size, 3 + samples.size, 3)])[:, : len(unknowns)]
        return weights * residual, weights[:, None] * jacobian

    bounds = [
        np.append([np.log(bound)] * 3, [side * np.inf] * (len(start) - 3))
        for bound, side in zip(BOUNDS, (-1, 1), strict=True)
    ]
    return least_squares(
        lambda at: linearise(at)[0], start, lambda at: linearise(at)[1], bounds, max_nfev=40, xtol=1e-12, gtol=None
    )


def infer_by_shooting(
    samples: np.ndarray, horizon: float, random: np.random.Generator, *, starts: int
) -> tuple[np.ndarray, np.ndarray]:
    """The parameters, and the fitted states at the samples' times, which are even over [0, horizon]."""
    gap = horizon / (len(samples) - 1)
    with jax.enable_x64():
        guesses = random.uniform(0, np.log(BOUNDS[1]), (starts, 3))
        best = min((_solve(samples, gap, guess, 1.0) for guess in guesses), key=lambda fit: fit.cost)
        unknowns = np.append(best.x, samples)
        for continuity in CONTINUITY_WEIGHTS:
            unknowns = _solve(samples, gap, unknowns, continuity).x
    return np.exp(unknowns[:3]), unknowns[3:].reshape(-1, 3)


def _inference(settings: dict[str, Any]) -> Callable[..., tuple[np.ndarray, np.ndarray]]:
    if settings["method"] == "shooting":
        return partial(infer_by_shooting, starts=settings["shooting_starts"])
    if settings["variant"] == "slides":
        return partial(infer_by_pinn, architecture=settings["method"], optimiser="adam", steps=settings["adam_steps"])
    return partial(infer_by_pinn, architecture=settings["method"], optimiser="soap", steps=settings["soap_steps"])


def run_inference(task: Task) -> xr.Dataset:
    settings, system = task.settings, lorenz_system()
    horizon, points, steps = settings["horizon"], settings["points"], grid_steps(settings["points"])
    truth = orbit(system, horizon / steps, steps)
    samples = [
        truth[:: steps // (points - 1)]
        + settings["noise"]
        * truth.std(axis=0)
        * random_stream(settings["data_seed"], "samples", repeat).normal(size=(points, 3))
        for repeat in range(settings["repeats"])
    ]
    fits = [
        _inference(settings)(observed, horizon, random_stream(task.seed, task.name, repeat))
        for repeat, observed in enumerate(samples)
    ]
    path = fits[0][1]
    return xr.Dataset(
        {
            "estimate": (("repeat", "parameter"), np.stack([estimate for estimate, _ in fits])),
            "true_parameters": ("parameter", np.array(system.parameters)),
            "truth": (("time", "variable"), truth),
            "first_samples": (("sample_time", "variable"), samples[0]),
            "first_path": (("path_time", "variable"), path),
        },
        coords={
            "parameter": list(PARAMETER_NAMES),
            "variable": list(system.variables),
            "time": np.linspace(0, horizon, len(truth)),
            "sample_time": np.linspace(0, horizon, points),
            "path_time": np.linspace(0, horizon, len(path)),
        }
        | {key: settings[key] for key in ("method", "variant", "noise")},
    )

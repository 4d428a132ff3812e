"""Solving the Lorenz equations with a network and no data. The inverse PINN shares its networks of time."""

from collections.abc import Callable
from functools import cache
from itertools import pairwise
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
import xarray as xr
from jax.flatten_util import ravel_pytree
from jaxtyping import Array, Float

from koopmake.pipeline.job import Task
from koopmake.storage.repeats import random_stream
from koopmake.studies.lorenz.valid_time import normalised_error
from koopmake.systems.odes import System, lorenz, lorenz_system, orbit

Layers = list[tuple[Any, Any]]


def random_layers(widths: tuple[int, ...], random: np.random.Generator, *, sharpness: float = 1.0) -> Layers:
    """Glorot weights. The first layer's units switch at random times in [-1, 1], at slopes up to `sharpness`."""
    layers = [
        (random.normal(scale=np.sqrt(2 / (inputs + outputs)), size=(inputs, outputs)), np.zeros(outputs))
        for inputs, outputs in pairwise(widths)
    ]
    slopes = sharpness * random.uniform(-1, 1, widths[1])
    return [(slopes[None], slopes * random.uniform(-1, 1, widths[1])), *layers[1:]]


def feed_forward(layers: Layers, times: Float[Array, " time"]) -> Float[Array, "time outputs"]:
    hidden = times[:, None]
    for weight, bias in layers[:-1]:
        hidden = jnp.tanh(hidden @ weight + bias[None])
    return hidden @ layers[-1][0] + layers[-1][1][None]


def with_rate(path: Callable[[Array], Array], times: Array) -> tuple[Array, Array]:
    """A pointwise function of time, and its derivative."""
    return jax.jvp(path, (times,), (jnp.ones_like(times),))


def minimise(
    loss: Callable[[Any, Array], Array], start: Any, scale: optax.GradientTransformation, rate: float, draws: Array
) -> Any:
    """One step of `loss(weights, draw)` for each of `draws`, at a rate that warms up and then decays."""
    optimiser = optax.chain(optax.clip_by_global_norm(1.0), scale)
    schedule = optax.warmup_cosine_decay_schedule(0, rate, len(draws) // 50, len(draws), rate / 1000)

    def take_step(step: Array, carried: Any) -> Any:
        weights, state = carried
        updates, state = optimiser.update(jax.grad(loss)(weights, draws[step]), state, step=step)
        return optax.tree.add_scale(weights, -schedule(step), updates), state

    return jax.lax.fori_loop(0, len(draws), take_step, (start, optimiser.init(start)))[0]


SPEED = 50.0
"""The typical size of du/dt, so that the network's output is near 1."""
WINDOW = 0.1
COLLOCATION = -np.cos(np.pi * np.arange(32) / 31)
DAMPINGS = np.array([1e-4, 1e-2, 0.1, 1.0, 10.0, 1e3])
"""Each Levenberg-Marquardt step tries these multiples of the last damping on one SVD."""


def _path(layers: Layers, start: Array, span: float, places: Array) -> Array:
    """u = u0 + speed (t - t0) N(s) at `places` s in [-1, 1], which meets the initial condition exactly."""
    return start[None] + SPEED * span * (places[:, None] + 1) / 2 * feed_forward(layers, places)


def _residual(layers: Layers, parameters: Array, start: Array, span: float, places: Array) -> Array:
    states, rates = with_rate(lambda at: _path(layers, start, span, at), places)
    return ((2 / span * rates - lorenz(states.T, parameters).T) / SPEED).ravel()


def _size(layers: Layers) -> int:
    return sum(np.size(leaf) for leaf in jax.tree.leaves(layers))


@jax.jit
def _train_whole(layers: Layers, parameters: Array, start: Array, span: float, draws: Array) -> Layers:
    def loss(layers: Layers, draw: Array) -> Array:
        return jnp.mean(_residual(layers, parameters, start, span, 2 * (jnp.arange(128) + draw) / 128 - 1) ** 2)

    return minimise(loss, layers, optax.scale_by_adam(), 5e-3, draws)


def solve_whole(system: System, times: np.ndarray, steps: int, random: np.random.Generator) -> tuple[np.ndarray, int]:
    """As in the slides: one network for all of `times`, trained by Adam. Also gives its number of weights."""
    span, start = float(times[-1]), jnp.array(system.start)
    layers = jax.tree.map(jnp.float32, random_layers((1, 64, 64, 64, 3), random, sharpness=3.0))
    layers = _train_whole(layers, jnp.array(system.parameters), start, span, jnp.asarray(random.random(steps)))
    return np.asarray(_path(layers, start, span, jnp.asarray(2 * times / span - 1))), _size(layers)


@cache
def _window_solver(span: float, iterations: int, is_frozen: bool) -> Callable[[Layers, Array, Array], Layers]:
    @jax.jit
    def solve(layers: Layers, parameters: Array, start: Array) -> Layers:
        fixed = layers[:-1] if is_frozen else []
        free, unflatten = ravel_pytree(layers[len(fixed) :])

        def residual(weights: Array) -> Array:
            return _residual(fixed + unflatten(weights), parameters, start, span, jnp.asarray(COLLOCATION))

        def improve(_: int, carried: tuple[Array, Array]) -> tuple[Array, Array]:
            weights, damping = carried
            left, values, right = jnp.linalg.svd(jax.jacrev(residual)(weights), full_matrices=False)
            dampings = damping * DAMPINGS

            def damped(miss: Array, damping: Array) -> Array:
                return (values * (miss @ left) / (values**2 + damping)) @ right

            def attempt(damping: Array) -> tuple[Array, Array]:
                # Further steps with the same SVD follow the curved valley at almost no cost.
                moved = jax.lax.fori_loop(0, 3, lambda _, at: at - damped(residual(at), damping), weights)
                return moved, jnp.nan_to_num(jnp.sum(residual(moved) ** 2), nan=jnp.inf)

            attempts, costs = jax.vmap(attempt)(dampings)
            best = costs.argmin()
            gains = costs[best] < jnp.sum(residual(weights) ** 2)
            return jnp.where(gains, attempts[best], weights), jnp.where(gains, dampings[best], 1e3 * damping)

        return fixed + unflatten(jax.lax.fori_loop(0, iterations, improve, (free, jnp.array(1e-2)))[0])

    return solve


def solve_by_windows(
    system: System, times: np.ndarray, iterations: int, random: np.random.Generator, *, is_frozen: bool
) -> tuple[np.ndarray, int]:
    """A small network for each short window, by Levenberg-Marquardt, each starting where the last one ended.

    With `is_frozen` only the output layer is trained: a random-feature model, close to spectral collocation.
    """
    span, layers = WINDOW, random_layers((1, 24, 3) if is_frozen else (1, 16, 16, 3), random)
    layers[-1] = jax.tree.map(np.zeros_like, layers[-1])
    windows = np.maximum(np.ceil(times / span - 1e-9).astype(int) - 1, 0)
    solve_all, solve_output = (_window_solver(span, iterations, only_output) for only_output in (False, True))
    trace = jax.jit(_path)
    solution = []
    with jax.enable_x64():
        start, parameters = jnp.array(system.start), jnp.array(system.parameters)
        for window in range(windows[-1] + 1):
            trained = layers if is_frozen else solve_all(layers, parameters, start)
            # Steps in all weights stall near an error of 1e-5. The output layer alone then gains five digits.
            trained = solve_output(trained, parameters, start)
            places = np.append(2 * (times[windows == window] / span - window) - 1, 1.0)
            *states, start = np.asarray(trace(trained, start, span, places))
            solution += states
    return np.array(solution), (windows[-1] + 1) * _size(layers[-1:] if is_frozen else layers)


def run_forward_pinn(task: Task) -> xr.Dataset:
    method, steps, dt, rho = (task.settings[key] for key in ("method", "steps", "dt", "rho"))
    system = lorenz_system(rho)
    count, training = (round(task.settings[key] / dt) for key in ("horizon", "train_until"))
    times, states = dt * np.arange(1, count + 1), orbit(system, dt, max(count, training))
    truth, deviation = states[1 : count + 1], states[: training + 1].std(axis=0)
    streams = [random_stream(task.seed, task.name, repeat) for repeat in range(task.settings["repeats"])]
    solved = [
        solve_whole(system, times, steps, random)
        if method == "pinn-whole"
        else solve_by_windows(system, times, steps, random, is_frozen=method == "pinn-frozen")
        for random in streams
    ]
    errors = np.stack([normalised_error(solution, truth, deviation) for solution, _ in solved])
    case = {"system": "lorenz", "rho": rho, "noise": 0.0, "variant": "slides" if method == "pinn-whole" else "tuned"}
    result = xr.Dataset(
        {
            "nrmse": (("repeat", "start", "lead"), errors[:, None]),
            "first_forecast": (("lead", "variable"), solved[0][0]),
            "parameters": solved[0][1],
        },
        coords={"start": [0.0], "lead": times, "variable": list(system.variables)} | case,
    )
    return result.expand_dims(method=[method]).assign_coords(first_truth=(("lead", "variable"), truth))

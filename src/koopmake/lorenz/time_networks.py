"""Networks from time to state, for the PINNs, and the loop that trains them."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Float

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

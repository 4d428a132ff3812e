"""Inferring sigma, rho and beta by multiple shooting: the classical rival of the inverse PINN."""

import math
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array
from scipy.linalg import block_diag
from scipy.optimize import OptimizeResult, least_squares

from koopmake.forecast.integration import increment
from koopmake.lorenz.systems import lorenz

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

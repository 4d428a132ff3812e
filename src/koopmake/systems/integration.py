"""Moving along a vector field, and the multistep formulas that relate one to samples."""

from collections.abc import Callable
from fractions import Fraction
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from diffrax import Dopri8, Tsit5
from jaxtyping import Array, Float

VectorField = Callable[[Float[Array, " variable"]], Float[Array, " variable"]]
Samples = TypeVar("Samples", np.ndarray, Array)
"""(time, column)"""

SOLVERS: dict[int, Any] = {5: Tsit5, 8: Dopri8}


def _tableau(order: int) -> tuple[np.ndarray, np.ndarray]:
    """The stages' coupling and weights. Each solver's last stage serves only its error estimate."""
    tableau = SOLVERS[order].tableau
    weights = tableau.b_sol[:-1]
    coupling = np.zeros((len(weights), len(weights)))
    coupling[np.tril_indices(len(weights), -1)] = np.concatenate(tableau.a_lower[:-1])
    return coupling, weights


def increment(field: VectorField, state: Array, dt: float, substeps: int = 1, *, order: int = 8) -> Array:
    """The change of `state` over `dt`, by fixed Runge-Kutta steps.

    diffeqsolve would round the state after each substep. Summing the small change apart keeps a digit more,
    and a digit is worth 2.5 time units of a Lorenz forecast.
    """
    step, (coupling, weights) = dt / substeps, _tableau(order)

    def substep(_: int, change: Array) -> Array:
        def add_stage(stage: int, slopes: Array) -> Array:
            offset = (jnp.asarray(coupling)[stage][:, None] * slopes).sum(axis=0)
            return slopes.at[stage].set(field(state + (change + step * offset)))

        slopes = jax.lax.fori_loop(0, len(weights), add_stage, jnp.zeros((len(weights), len(state)), state.dtype))
        return change + step * (weights[:, None] * slopes).sum(axis=0)

    return jax.lax.fori_loop(0, substeps, substep, jnp.zeros_like(state))


def step_average(samples: Samples, nodes: int) -> Samples:
    """Each column's mean over each step that has `nodes` samples centred on it. Two nodes is Adams-Moulton, M = 1."""
    offsets = range(1 - nodes // 2, 1 + nodes // 2)
    count = len(samples) - nodes + 1
    total: Any = 0.0
    for first, node in enumerate(offsets):
        # The integral of a Lagrange polynomial, in exact arithmetic: a Vandermonde solve would lose six digits.
        lagrange = np.array([Fraction(1)])
        for other in set(offsets) - {node}:
            lagrange = np.convolve(lagrange, [Fraction(-other, node - other), Fraction(1, node - other)])
        weight = float(sum(coefficient / (power + 1) for power, coefficient in enumerate(lagrange)))
        total += weight * samples[first : first + count]
    return total


def step_changes(samples: Samples, nodes: int) -> Samples:
    """The change over each of the steps that `step_average` covers."""
    inner = samples[nodes // 2 - 1 : len(samples) - nodes // 2 + 1]
    return inner[1:] - inner[:-1]

"""Batched ETDRK4 time stepping on a periodic grid."""

import math
from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from exponax.etdrk import ETDRK4
from jaxtyping import Array, ArrayLike, Float

from koopmake.pde.equations import Equation
from koopmake.pde.settings import POINTS

Solver = Callable[[Float[ArrayLike, "batch x"]], Float[Array, "batch time x"]]


def make_solver(equation: Equation, *, dt: float, snapshots: int, solver_step: float, points: int = POINTS) -> Solver:
    """A compiled map from initial conditions to trajectories. Like the paper's solver, it does not dealias."""
    spacing = equation.length / points
    wavenumbers = 2 * np.pi * np.fft.rfftfreq(points, spacing)
    flux = equation.flux(wavenumbers, spacing) if equation.flux else np.zeros_like(wavenumbers)
    flux[-1] = 0  # a real field's highest mode has no first derivative
    substeps = math.ceil(dt / solver_step - 1e-9)

    def nonlinear(spectrum: Array) -> Array:
        return jnp.fft.rfft(jnp.fft.irfft(spectrum, points) ** 2) * flux[None]

    @jax.jit
    def solve(initial: Float[ArrayLike, "batch x"]) -> Float[Array, "batch time x"]:
        stepper = ETDRK4(dt / substeps, jnp.asarray(equation.linear(wavenumbers, spacing))[None], nonlinear)

        def advance(spectrum: Array, _: None) -> tuple[Array, Array]:
            later = jax.lax.fori_loop(0, substeps, lambda _, state: stepper.step_fourier(state), spectrum)
            return later, jnp.fft.irfft(later, points)

        _, later = jax.lax.scan(advance, jnp.fft.rfft(initial), length=snapshots - 1)
        return jnp.concatenate([jnp.asarray(initial)[:, None], later.swapaxes(0, 1)], axis=1)

    return solve

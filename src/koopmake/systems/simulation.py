"""A data set of one equation, by batched ETDRK4 time stepping, block by block."""

import math
from collections.abc import Callable, Iterator

import jax
import jax.numpy as jnp
import numpy as np
import xarray as xr
from exponax.etdrk import ETDRK4
from jaxtyping import Array, ArrayLike, Float

from koopmake.errors import KoopmakeError
from koopmake.storage.netcdf import Streamed
from koopmake.systems.equations import EQUATIONS, POINTS, Equation, Simulation
from koopmake.systems.initial_conditions import initial_conditions

BLOCK = 120
"""Trajectories solved at once: few enough for the solver's state to stay in cache."""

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


def simulate(settings: Simulation, random: np.random.Generator) -> Streamed:
    equation = EQUATIONS[settings.equation]
    solve = make_solver(equation, dt=settings.dt, snapshots=settings.snapshots, solver_step=settings.solver_step)

    def blocks() -> Iterator[np.ndarray]:
        per_block = BLOCK // len(settings.families)
        for fields in initial_conditions(
            equation, settings.families, settings.trajectories, random, per_block=per_block
        ):
            if equation.observed:
                # No data shows the function beyond the training families' range, so narrow Gaussians are cut down.
                fields = fields / np.maximum(1, np.abs(fields).max(axis=1, keepdims=True))
            # Padding the last block saves compiling the solver for a second shape.
            padded = np.resize(fields, (BLOCK, fields.shape[1])).astype(np.float32)
            trajectories = np.asarray(solve(padded))[: len(fields)]
            if not np.isfinite(trajectories).all():
                raise KoopmakeError(
                    f"The {settings.equation} solver blew up with solver_step = {settings.solver_step}. Lower it."
                )
            yield equation.observed(trajectories) if equation.observed else trajectories

    skeleton = xr.Dataset(
        coords={
            "family": ("trajectory", np.resize(settings.families, settings.trajectories)),
            "time": settings.dt * np.arange(settings.snapshots),
            "x": equation.grid(),
        }
    )
    return Streamed(skeleton, "u", ("trajectory", "time", "x"), blocks())

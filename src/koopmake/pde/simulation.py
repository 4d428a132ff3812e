"""A whole data set, simulated block by block."""

from collections.abc import Iterator

import numpy as np
import xarray as xr

from koopmake.errors import KoopmakeError
from koopmake.netcdf import Streamed
from koopmake.pde.equations import EQUATIONS
from koopmake.pde.initial_conditions import initial_conditions
from koopmake.pde.settings import Simulation
from koopmake.pde.solver import make_solver

BLOCK = 120
"""Trajectories solved at once: few enough for the solver's state to stay in cache."""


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

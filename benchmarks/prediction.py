"""`predict` against our own solver, over the same 50 steps."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

import koopmake
from koopmake.systems.equations import EQUATIONS
from koopmake.systems.simulation import BLOCK, Solver, make_solver
from measuring import built, trajectories, warm_seconds

CASES = {"burgers-equivariant": ("burgers", 0.001), "ks-dt0.125-best": ("ks", 0.0625), "ks-dt1-best": ("ks", 0.0625)}


def _solved(solve: Solver, starts: np.ndarray) -> list[np.ndarray]:
    return [np.asarray(solve(starts[first : first + BLOCK])) for first in range(0, len(starts), BLOCK)]


def rows() -> Iterator[dict[str, Any]]:
    states = trajectories("burgers-data3-train")[:, 0]
    for name, (equation, solver_step) in CASES.items():
        model = koopmake.load(built(f"models/{name}.nc"))
        solve = make_solver(EQUATIONS[equation], dt=model.dt, snapshots=51, solver_step=solver_step)
        for count, repeats in ((1, 20), (1000, 1)):
            ours = warm_seconds(partial(model.predict, states[:count], 50), repeats)
            solver = warm_seconds(partial(_solved, solve, states[:count]), repeats)
            yield {"model": name, "states": count, "predict s": ours, "solver s": solver, "speed-up": solver / ours}

"""Learning nonlinear systems from many runs: `koopmake.fit` with no option, against kooplearn's kernel EDMD."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.integrate import odeint

import koopmake
from measuring import PROBLEMS, beside, cold, miss, run_peer, trajectories

STEPS = 50
ODES = {
    "Van der Pol": (lambda u, _: [u[1], (1 - u[0] ** 2) * u[1] - u[0]], 3.0),
    "Duffing, two wells": (lambda u, _: [u[1], -0.5 * u[1] + u[0] - u[0] ** 3], 1.5),
}
"""Each with the size of its starts."""


def _problems() -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    for name, (field, size) in ODES.items():
        starts = np.random.default_rng(1).uniform(-size, size, (300, 2))
        runs = np.array([odeint(field, start, 0.1 * np.arange(101)) for start in starts])
        yield name, runs[:200], runs[200:, : STEPS + 1]
    for name, (stem, held_out) in PROBLEMS.items():
        yield name, trajectories(f"{stem}-train")[:3000], trajectories(f"{held_out}-test")[:200]


def rows() -> Iterator[dict[str, Any]]:
    for name, train, test in _problems():
        model, seconds = cold(koopmake.fit, train, time_axis=1, trajectory_axis=0, progress=False)
        forecast, peer = run_peer("with_kooplearn.py", train=train, starts=test[:, 0], steps=STEPS)
        ours = miss(model.predict(test[:, 0], STEPS), test), seconds
        yield {"problem": name, "rank": model.rank} | beside(ours, (miss(forecast, test), peer["seconds"]))

"""Learning Burgers and KS at rank 21: `koopmake.fit` against dlkoopman and PyDMD. Nobody is told the symmetries."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import jax
import numpy as np

import koopmake
from measuring import PROBLEMS, losses, run_peer, timed, trajectories

RANK = 21


def _ours(train: np.ndarray, test: np.ndarray, *, quick: bool) -> tuple[np.ndarray, float]:
    """The test losses, and the CPU seconds with compilation."""
    jax.clear_caches()
    model, seconds = timed(partial(koopmake.fit, train, rank=RANK, quick=quick, progress=False))
    return losses(model.predict(test[:, 0], test.shape[1] - 1), test), seconds


def rows() -> Iterator[dict[str, Any]]:
    for problem, (stem, held_out) in PROBLEMS.items():
        train, test = trajectories(f"{stem}-train"), trajectories(f"{held_out}-test")
        ours = {"koopmake, quick": _ours(train, test, quick=True), "koopmake": _ours(train, test, quick=False)}
        for tool, ((pooled, plain), spent) in ours.items():
            yield {"problem": problem, "tool": tool, "pooled": pooled, "plain": plain, "CPU s": spent}
        loss, seconds = ours["koopmake"]
        for peer in ("dlkoopman", "PyDMD"):
            inputs = {"train": train, "starts": test[:, 0], "rank": RANK, "seconds": seconds}
            forecast, report = run_peer(f"with_{peer.lower()}.py", **inputs)
            theirs = losses(forecast, test)
            to_match = next((spent for reached, spent in ours.values() if (reached <= theirs).all()), np.inf)
            yield {
                "problem": problem,
                "tool": peer,
                "pooled": theirs[0],
                "plain": theirs[1],
                "CPU s": report["seconds"],
                "pooled / ours": theirs[0] / loss[0],
                "plain / ours": theirs[1] / loss[1],
                "our CPU s to match it": to_match,
                "its time / that": report["seconds"] / to_match,
            }

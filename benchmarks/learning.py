"""Learning Burgers and KS at rank 21: `koopmake.fit` against dlkoopman and PyDMD. Nobody is told the symmetries."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import jax
import numpy as np

import koopmake
from koopmake.koopman.autoencoder import Autoencoder
from koopmake.koopman.baseline import stabilised
from koopmake.koopman.frame import Frame
from koopmake.koopman.linear_start import linear_start
from koopmake.koopman.rollout import Rollout
from koopmake.koopman.settings import Network
from koopmake.koopman.windows import Windows
from measuring import PROBLEMS, pooled_loss, run_peer, timed, trajectories

RANK = 21


def _linear_stage(train: np.ndarray) -> Rollout:
    """What `fit` has before its first step."""
    blank = Autoencoder.create(Network(architecture="linear"), train.shape[2], RANK, np.random.default_rng(0))
    start = linear_start(blank, Windows.of_trajectories(train[:3000]), ())
    return Rollout(stabilised(start, Windows.of_trajectories(train[-96:])), Frame())


def _ours(train: np.ndarray, test: np.ndarray, steps: int | None) -> tuple[float, float]:
    """The test loss, and the CPU seconds with compilation. No steps means the default."""
    jax.clear_caches()
    if steps == 0:
        rollout, seconds = timed(partial(_linear_stage, train))
    else:
        model, seconds = timed(partial(koopmake.fit, train, rank=RANK, steps=steps, progress=False))
        rollout = model.rollout
    return pooled_loss(rollout.predict(test[:, 0], np.arange(test.shape[1])), test), seconds


def rows(peers: Path) -> Iterator[dict[str, Any]]:
    for problem, (stem, held_out) in PROBLEMS.items():
        train, test = trajectories(f"{stem}-train"), trajectories(f"{held_out}-test")
        loss, seconds = _ours(train, test, None)
        ladder = [_ours(train, test, 0), _ours(train, test, 200), (loss, seconds)]
        yield {"problem": problem, "tool": "koopmake", "test loss": loss, "CPU s": seconds}
        for peer in ("dlkoopman", "PyDMD"):
            inputs = {"train": train, "starts": test[:, 0], "rank": RANK, "seconds": seconds}
            forecast, report = run_peer(peers, f"with_{peer.lower()}.py", **inputs)
            theirs = pooled_loss(forecast, test)
            to_match = next((spent for reached, spent in ladder if reached <= theirs), np.inf)
            yield {
                "problem": problem,
                "tool": peer,
                "test loss": theirs,
                "CPU s": report["seconds"],
                "its loss / ours": theirs / loss,
                "our CPU s to match it": to_match,
                "its time / that": report["seconds"] / to_match,
            }

"""Learning Burgers and KS at rank 21: `koopmake.fit` against dlkoopman and PyDMD. Nobody is told the symmetries."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import jax
import numpy as np

import koopmake
from koopmake.koopman.frame import Frame
from koopmake.koopman.protocol import starting_models
from koopmake.koopman.recipes import DENSE
from koopmake.koopman.rollout import Rollout
from koopmake.koopman.settings import Network
from koopmake.koopman.training import Trainer
from koopmake.koopman.windows import Windows
from measuring import PROBLEMS, losses, run_peer, timed, trajectories

RANK = 21


def _linear_stage(train: np.ndarray) -> Rollout:
    """Our trainer on a model with no outer networks, which compiles and learns sooner than `fit`'s."""
    settings = DENSE.training.model_copy(update={"steps": 250, "warmup_steps": 10, "learning_rate": 1e-2})
    data, validation = Windows.of_trajectories(train[:3000]), Windows.of_trajectories(train[-96:])
    trainer = Trainer("linear", 0, settings, data, validation)
    starts = starting_models(Network(architecture="linear"), RANK, settings, data, np.random.default_rng(0))
    return Rollout(trainer.run(trainer.begin(starts))[0], Frame())


def _ours(train: np.ndarray, test: np.ndarray, steps: int | None) -> tuple[np.ndarray, float]:
    """The test losses, and the CPU seconds with compilation. 0 steps is the linear stage, and None the default."""
    jax.clear_caches()
    if steps == 0:
        rollout, seconds = timed(partial(_linear_stage, train))
    else:
        model, seconds = timed(partial(koopmake.fit, train, rank=RANK, steps=steps, progress=False))
        rollout = model.rollout
    return losses(rollout.predict(test[:, 0], np.arange(test.shape[1])), test), seconds


def rows(peers: Path) -> Iterator[dict[str, Any]]:
    for problem, (stem, held_out) in PROBLEMS.items():
        train, test = trajectories(f"{stem}-train"), trajectories(f"{held_out}-test")
        loss, seconds = _ours(train, test, None)
        ladder = [_ours(train, test, 0), _ours(train, test, 200), (loss, seconds)]
        yield {"problem": problem, "tool": "koopmake", "pooled": loss[0], "plain": loss[1], "CPU s": seconds}
        for peer in ("dlkoopman", "PyDMD"):
            inputs = {"train": train, "starts": test[:, 0], "rank": RANK, "seconds": seconds}
            forecast, report = run_peer(peers, f"with_{peer.lower()}.py", **inputs)
            theirs = losses(forecast, test)
            to_match = next((spent for reached, spent in ladder if (reached <= theirs).all()), np.inf)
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

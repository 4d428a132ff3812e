"""The fast recipe against the paper preset's protocol: the time to equal total validation loss.

The protocol takes days, so it gets one trial at its highest rate, for a minute. That flatters it: it runs twenty.
"""

import contextlib
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import jax
import numpy as np

from koopmake.koopman.settings import Recipe
from koopmake.koopman.training.schedule import starting_models
from koopmake.koopman.training.trainer import Trainer, TrainingState
from koopmake.koopman.windows import Windows
from koopmake.studies.plan import Plan
from measuring import PROBLEMS, trajectories

BUDGET = 60.0


def recipe_of(model: str, preset: str = "default") -> Recipe:
    settings = Plan(Path("config"), {"preset": preset}).job(f"models/{model}.nc").settings
    return Recipe(network=settings["network"], training=settings["training"])


def _race(
    recipe: Recipe, changes: dict[str, Any], train: Windows, validation: Windows, goal: float
) -> tuple[float, float]:
    """The best loss and the CPU seconds, on reaching `goal` or the budget."""
    jax.clear_caches()
    began, settings = time.process_time(), recipe.training.model_copy(update=changes)
    trainer = Trainer("race", 0, settings, train, validation)
    state = trainer.begin(starting_models(recipe.network, 21, settings, train, np.random.default_rng(0)))

    def stop_when_done(state: TrainingState, _: int) -> None:
        if state.best_loss.min() <= goal or time.process_time() - began > BUDGET:
            raise TimeoutError

    with contextlib.suppress(TimeoutError):
        trainer.run(state, stop_when_done)
    return float(state.best_loss.min()), time.process_time() - began


def rows() -> Iterator[dict[str, Any]]:
    for problem, (stem, _) in PROBLEMS.items():
        train = Windows.of_trajectories(trajectories(f"{stem}-train"))
        validation = Windows.of_trajectories(trajectories(f"{stem}-validation")[:48])
        paper = recipe_of(f"{stem}-r21", "paper")
        search = paper.training.search
        one_trial = {"search": None, "epochs": None, "patience": None, "learning_rate": search.highest_rate}
        loss, theirs = _race(paper, one_trial | {"steps": 10**6, "validate_every": 20}, train, validation, 0)
        reached, ours = _race(recipe_of(f"{stem}-r21"), {"validate_every": 50}, train, validation, loss)
        yield {
            "problem": problem,
            "its loss": loss,
            "its CPU s": theirs,
            "our loss": reached,
            "our CPU s": ours,
            "speed-up": theirs / ours,
        }

"""Everything that a training run needs to continue. Random choices follow from the stage and the step."""

from dataclasses import dataclass, field
from typing import Any, Self, TypeVar

import jax
import numpy as np
import xarray as xr

from koopmake.koopman.autoencoder import Autoencoder
from koopmake.koopman.descent import Candidates, make_optimiser
from koopmake.koopman.settings import TERMS, Training
from koopmake.trees import restore_tree, tree_variables

Tree = TypeVar("Tree")


def stacked(trees: list[Tree]) -> Tree:
    return jax.tree.map(lambda *leaves: np.stack(leaves), *trees)


def pick(trees: Tree, index: Any) -> Tree:
    """A copy, on the host, of some candidates' entries."""
    return jax.tree.map(lambda leaf: np.array(np.asarray(leaf)[index]), trees)


def _fresh_candidates(models: Autoencoder, rates: Any, settings: Training) -> Candidates:
    optimiser = jax.jit(jax.vmap(make_optimiser(settings).init))(models)
    return Candidates(pick(models, ...), optimiser, jax.device_put(np.array(rates, np.float32)))


@dataclass
class TrainingState:
    candidates: Candidates
    best: Autoencoder
    """Each candidate's weights at its lowest validation loss so far."""
    best_loss: np.ndarray
    stage: int = 0
    step: int = 0
    steps_taken: int = 0
    validations_without_gain: int = 0
    history: list[list[float]] = field(default_factory=list)
    """For each validation: the steps taken, then the leading candidate's five losses."""

    @classmethod
    def begin(cls, models: list[Autoencoder], rates: np.ndarray, settings: Training) -> Self:
        return cls(_fresh_candidates(stacked(models), rates, settings), stacked(models), np.full(len(models), np.inf))

    def record_validation(self, losses: np.ndarray, weights: np.ndarray) -> None:
        """Keep the weights of each candidate whose `losses` (candidate, term) are its best yet."""
        totals = np.nan_to_num(losses @ weights, nan=np.inf, posinf=np.inf)
        gained = totals < self.best_loss
        for best, current in zip(*map(jax.tree.leaves, (self.best, self.candidates.model)), strict=True):
            best[gained] = np.asarray(current)[gained]
        self.best_loss = np.minimum(totals, self.best_loss)
        self.validations_without_gain = 0 if gained.any() else self.validations_without_gain + 1
        self.history.append([self.steps_taken, *losses[totals.argmin()]])

    def keep_winner(self, settings: Training) -> None:
        """Go on from the best weights of the best candidate alone, at its rate."""
        winner = [int(self.best_loss.argmin())]
        self.best, self.best_loss = pick(self.best, winner), self.best_loss[winner]
        self.candidates = _fresh_candidates(self.best, pick(self.candidates.rate, winner), settings)
        self.validations_without_gain = 0

    def history_dataset(self) -> xr.Dataset:
        rows = np.array(self.history).reshape(-1, 1 + len(TERMS))
        return xr.Dataset(
            {"validation_loss": (("step", "term"), rows[:, 1:])},
            coords={"step": rows[:, 0].astype(int), "term": list(TERMS)},
        )

    def to_dataset(self) -> xr.Dataset:
        counters = [self.stage, self.step, self.steps_taken, self.validations_without_gain]
        return self.history_dataset().assign(
            tree_variables({"candidates": self.candidates, "best": self.best}, "state")
            | {"best_loss": ("candidate", self.best_loss), "counters": ("counter", counters)}
        )

    def resumed(self, checkpoint: xr.Dataset) -> Self:
        """The state in `checkpoint`, which a run that began as this one wrote."""
        template = pick({"candidates": self.candidates, "best": self.best}, slice(checkpoint.sizes["candidate"]))
        trees: dict[str, Any] = restore_tree(template, checkpoint, "state")
        stage, step, steps_taken, without_gain = checkpoint.counters.values.tolist()
        history = np.column_stack([checkpoint.step, checkpoint.validation_loss]).tolist()
        best_loss = checkpoint.best_loss.values
        return type(self)(
            trees["candidates"], trees["best"], best_loss, stage, step, steps_taken, without_gain, history
        )

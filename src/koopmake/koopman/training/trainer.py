"""Stages of descent, with validation choosing the weights that are kept, from a state that can be resumed."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Self, TypeVar

import jax
import numpy as np
import xarray as xr

from koopmake.errors import KoopmakeError
from koopmake.koopman.autoencoder import Autoencoder
from koopmake.koopman.losses import evaluate
from koopmake.koopman.settings import TERMS, Training
from koopmake.koopman.training.descent import Candidates, Round, descend, draw_batches, make_optimiser
from koopmake.koopman.training.schedule import Stage, learning_rates, plan_stages, rate_shares
from koopmake.koopman.windows import Windows
from koopmake.storage.repeats import random_stream
from koopmake.storage.weights import restore_tree, tree_variables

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
    """Everything that a run needs to continue. Random choices follow from the stage and the step."""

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

    @property
    def leading_rate(self) -> float:
        return float(self.candidates.rate[self.best_loss.argmin()])

    def outcome(self) -> tuple[Autoencoder, xr.Dataset]:
        """The weights with the lowest validation loss so far, and the history."""
        return pick(self.best, int(self.best_loss.argmin())), self.history_dataset()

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


PAUSE_SECONDS = 1.0
"""About how long the compiled loop runs before Python gets a turn. It has no effect on the result."""

OnPause = Callable[[TrainingState, int], None]
"""Called with the state, which can be resumed from, and the number of steps planned."""


class Diverged(KoopmakeError):
    """No candidate has a finite loss."""


class Trainer:
    def __init__(self, name: str, seed: int, settings: Training, train: Windows, validation: Windows) -> None:
        self.name, self.seed, self.settings = name, seed, settings
        self.train, self.validation = train, validation
        self.stages = plan_stages(settings, len(train))
        self._steps_per_call = 1

    def begin(self, models: list[Autoencoder]) -> TrainingState:
        rates = learning_rates(self.settings, len(models), random_stream(self.seed, self.name, "rates"))
        return TrainingState.begin(models, rates, self.settings)

    def run(self, state: TrainingState, on_pause: OnPause = lambda *_: None) -> tuple[Autoencoder, xr.Dataset]:
        """Train to the end, changing `state` on the way."""
        if not state.history:
            self._validate(state)
        for stage in self.stages[state.stage :]:
            if self.settings.search and not stage.is_trial and state.step == 0:
                state.keep_winner(self.settings)
            while state.step < stage.steps and not self._has_stalled(state, stage):
                self._run_round(state, stage, on_pause)
            state.stage, state.step = state.stage + 1, 0
        return state.outcome()

    def _has_stalled(self, state: TrainingState, stage: Stage) -> bool:
        patience = self.settings.patience
        return patience is not None and not stage.is_trial and state.validations_without_gain >= patience

    def _run_round(self, state: TrainingState, stage: Stage, on_pause: OnPause) -> None:
        first = state.step - state.step % stage.validate_every
        last = min(first + stage.validate_every, stage.steps)
        random = random_stream(self.seed, self.name, "batches", state.stage, first)
        plan = Round(
            draw_batches(self.settings, self.train, stage.validate_every, random),
            jax.device_put(rate_shares(self.settings, stage, first + np.arange(stage.validate_every))),
            jax.device_put(np.array(stage.active_terms, np.float32)),
            first + (state.steps_taken - state.step if stage.is_trial else 0),
        )
        plan = jax.device_put(plan)
        while state.step < last:
            steps = min(self._steps_per_call, last - state.step)
            began, offset = time.perf_counter(), state.step - first
            state.candidates, terms = descend(
                state.candidates, self.train, plan, offset, offset + steps, settings=self.settings
            )
            state.step, state.steps_taken = state.step + steps, state.steps_taken + steps
            self._require_finite(np.asarray(terms), state)
            self._steps_per_call = 1 + int(PAUSE_SECONDS * steps / (time.perf_counter() - began))
            if state.step == last:
                self._validate(state)
            on_pause(state, sum(stage.steps for stage in self.stages))

    def _validate(self, state: TrainingState) -> None:
        models = [pick(state.candidates.model, candidate) for candidate in range(len(state.best_loss))]
        if self.settings.stable:
            # Only validated weights are ever kept, so this is all that the guarantee needs.
            models = [model.capped(1.0) for model in models]
            state.candidates = state.candidates._replace(model=stacked(models))
        losses = [evaluate(model, self.validation) for model in models]
        means = np.array([[terms[term].mean() for term in TERMS] for terms in losses])
        self._require_finite(means, state)
        # The weights are those of the errors' powers, and these are the errors themselves.
        weights = np.array([weight for _, weight in self.settings.term_weights]) ** (1 / self.settings.error_power)
        state.record_validation(means, weights)

    def _require_finite(self, terms: np.ndarray, state: TrainingState) -> None:
        """A trial that diverges merely loses. The run stops when no candidate is left."""
        if np.isfinite(terms).all(axis=1).any():
            return
        names = np.array(TERMS)[~np.isfinite(terms[0])]
        raise Diverged(
            f"Training of {self.name} stopped by step {state.steps_taken}: the {' and '.join(names)} loss is not "
            "finite. Lower its learning_rate, or set a gradient_clip."
        )

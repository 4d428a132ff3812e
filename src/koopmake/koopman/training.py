"""The one trainer: stages of descent, with validation choosing the weights that are kept."""

import time
from collections.abc import Callable

import jax
import numpy as np
import xarray as xr

from koopmake.errors import KoopmakeError
from koopmake.koopman.autoencoder import Autoencoder
from koopmake.koopman.batches import draw_batches
from koopmake.koopman.descent import Round, descend
from koopmake.koopman.dynamics import capped
from koopmake.koopman.evaluation import evaluate
from koopmake.koopman.protocol import Stage, learning_rates, plan_stages, rate_shares
from koopmake.koopman.settings import TERMS, Training
from koopmake.koopman.training_state import TrainingState, pick, stacked
from koopmake.koopman.windows import Windows
from koopmake.seeds import random_stream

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
        """Train to the end. Gives the weights with the lowest validation loss, and the history."""
        if not state.history:
            self._validate(state)
        for stage in self.stages[state.stage :]:
            if self.settings.search and not stage.is_trial and state.step == 0:
                state.keep_winner(self.settings)
            while state.step < stage.steps and not self._has_stalled(state, stage):
                self._run_round(state, stage, on_pause)
            state.stage, state.step = state.stage + 1, 0
        return pick(state.best, int(state.best_loss.argmin())), state.history_dataset()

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
            models = [capped(model, 1.0) for model in models]
            state.candidates = state.candidates._replace(model=stacked(models))
        losses = [evaluate(model, self.validation) for model in models]
        means = np.array([[terms[term].mean() for term in TERMS] for terms in losses])
        self._require_finite(means, state)
        state.record_validation(means, np.array([weight for _, weight in self.settings.term_weights]))

    def _require_finite(self, terms: np.ndarray, state: TrainingState) -> None:
        """A trial that diverges merely loses. The run stops when no candidate is left."""
        if np.isfinite(terms).all(axis=1).any():
            return
        names = [term for term, value in zip(TERMS, terms[0], strict=True) if not np.isfinite(value)]
        raise Diverged(
            f"Training of {self.name} stopped by step {state.steps_taken}: the {' and '.join(names)} loss is not "
            "finite. Lower its learning_rate, or set a gradient_clip."
        )

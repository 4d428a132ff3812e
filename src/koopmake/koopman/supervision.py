"""What surrounds a training run: its checkpoints, and a clean stop on a signal."""

import logging
import signal
import threading
import time
from functools import partial
from pathlib import Path

import xarray as xr

from koopmake.errors import KoopmakeError
from koopmake.koopman.autoencoder import Autoencoder
from koopmake.koopman.progress import Report
from koopmake.koopman.training import Trainer
from koopmake.koopman.training_state import TrainingState
from koopmake.netcdf import read_dataset, write_dataset

CHECKPOINT_SECONDS = 30.0
STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT)

log = logging.getLogger(__name__)


def _report_state(report: Report, state: TrainingState, steps: int) -> None:
    report(state.steps_taken, steps, state.best_loss.min())


class _Supervisor:
    def __init__(self, name: str, checkpoint: Path, report: Report) -> None:
        self.name, self.checkpoint, self.report = name, checkpoint, report
        self.saved = time.monotonic()
        self.must_stop = False

    def request_stop(self, *_: object) -> None:
        self.must_stop = True

    def __call__(self, state: TrainingState, steps: int) -> None:
        now = time.monotonic()
        if self.must_stop or now - self.saved > CHECKPOINT_SECONDS:
            write_dataset(state.to_dataset(), self.checkpoint)
            self.saved = now
        if self.must_stop:
            raise KoopmakeError(
                f"Training of {self.name} was stopped at step {state.steps_taken}. "
                "Run the same command again to continue from there."
            )
        _report_state(self.report, state, steps)


def train_supervised(
    trainer: Trainer, models: list[Autoencoder], checkpoint: Path | None, report: Report
) -> tuple[Autoencoder, xr.Dataset]:
    """Train from `models`, or from `checkpoint` if an earlier run of this same training left one."""
    state = trainer.begin(models)
    if checkpoint is None:
        return trainer.run(state, partial(_report_state, report))
    if checkpoint.exists():
        state = state.resumed(read_dataset(checkpoint))
        log.info("%s: resuming from step %d", trainer.name, state.steps_taken)
    supervisor = _Supervisor(trainer.name, checkpoint, report)
    caught = STOP_SIGNALS if threading.current_thread() is threading.main_thread() else ()
    earlier = {number: signal.signal(number, supervisor.request_stop) for number in caught}
    try:
        return trainer.run(state, supervisor)
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)

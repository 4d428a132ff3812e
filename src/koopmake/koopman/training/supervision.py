"""What surrounds a training run: its progress, its checkpoints, and a clean stop on a signal."""

import logging
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import xarray as xr
from tqdm import tqdm

from koopmake.errors import KoopmakeError
from koopmake.koopman.autoencoder import Autoencoder
from koopmake.koopman.training.trainer import Trainer, TrainingState
from koopmake.settings import inert
from koopmake.storage.files import is_intact
from koopmake.storage.netcdf import read_dataset, write_dataset

CHECKPOINT_SECONDS = 30.0
STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT)

PROGRESS_SECONDS = 15.0

Report = Callable[[int, int, float], None]
"""Called with the steps taken, the steps planned, and the best validation loss."""

log = logging.getLogger(__name__)


@inert
class ProgressLines:
    def __init__(self, name: str) -> None:
        self.name, self.reported = name, -PROGRESS_SECONDS
        self.first: tuple[float, int] | None = None

    def __call__(self, taken: int, planned: int, loss: float) -> None:
        now = time.monotonic()
        # The time before the first call is mostly compilation, which says nothing of the time left.
        began, initial = self.first = self.first or (now, taken)
        if now - self.reported > PROGRESS_SECONDS or taken == planned:
            self.reported = now
            line = "{desc}: {percentage:3.0f}%, step {n} of {total}, {remaining} left"
            progress = tqdm.format_meter(
                taken, planned, now - began, prefix=self.name, bar_format=line, initial=initial
            )
            log.info("%s, best validation loss %.4g", progress, loss)


@inert
@contextmanager
def progress_bar(steps: int) -> Iterator[Report]:
    with tqdm(total=steps, desc="Training", unit="step") as bar:

        def report(taken: int, planned: int, loss: float) -> None:
            bar.set_postfix_str(f"best validation loss {loss:.3g}", refresh=False)
            bar.update(taken - bar.n)

        yield report


@inert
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
            write_dataset(state.to_dataset(), self.checkpoint, is_sealed=True)
            self.saved = now
        if self.must_stop:
            raise KoopmakeError(
                f"Training of {self.name} was stopped at step {state.steps_taken}. "
                "Run the same command again to continue from there."
            )
        _report_state(self.report, state, steps)


def begun_or_resumed(trainer: Trainer, models: list[Autoencoder], checkpoint: Path | None) -> TrainingState:
    """From `models`, or from `checkpoint` if an earlier run of this same training left one."""
    state = trainer.begin(models)
    if checkpoint and is_intact(checkpoint):
        state = state.resumed(read_dataset(checkpoint))
        log.info("%s: resuming from step %d", trainer.name, state.steps_taken)
    return state


def train_supervised(
    trainer: Trainer, state: TrainingState, checkpoint: Path | None, report: Report
) -> tuple[Autoencoder, xr.Dataset]:
    if checkpoint is None:
        return trainer.run(state, partial(_report_state, report))
    supervisor = _Supervisor(trainer.name, checkpoint, report)
    caught = STOP_SIGNALS if threading.current_thread() is threading.main_thread() else ()
    earlier = {number: signal.signal(number, supervisor.request_stop) for number in caught}
    try:
        return trainer.run(state, supervisor)
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)

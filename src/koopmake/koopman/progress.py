"""Two ways to show how far training is: lines for a log, and a bar for a terminal."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tqdm import tqdm

PROGRESS_SECONDS = 15.0

Report = Callable[[int, int, float], None]
"""Called with the steps taken, the steps planned, and the best validation loss."""

log = logging.getLogger(__name__)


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


@contextmanager
def progress_bar(steps: int) -> Iterator[Report]:
    with tqdm(total=steps, desc="Training", unit="step") as bar:

        def report(taken: int, planned: int, loss: float) -> None:
            bar.set_postfix_str(f"best validation loss {loss:.3g}", refresh=False)
            bar.update(taken - bar.n)

        yield report

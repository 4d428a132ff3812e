"""Times of samples: their even step, and the times that a forecast reaches."""

from datetime import timedelta
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from koopmake.errors import KoopmakeError

SECONDS = {"months": 86400 * 365.25 / 12, "days": 86400, "hours": 3600, "minutes": 60, "seconds": 1}


STEP_TOLERANCE = 0.01
"""Times are often saved with few digits."""


def same_step(steps: Any, step: Any) -> Any:
    return abs(steps - step) <= STEP_TOLERANCE * abs(step)


def even_step(times: np.ndarray, name: str) -> Any:
    """The spacing of two or more times, in their own type."""
    steps = np.diff(times)
    typical = np.sort(steps)[len(steps) // 2]
    is_even = (steps > steps * 0) & same_step(steps, typical)
    if not is_even.all():
        at = int(is_even.argmin())
        raise KoopmakeError(
            f"{name} has an uneven or backward time step after sample {at}, from {times[at]} to {times[at + 1]}. "
            "Sort or resample it evenly, or split it there into trajectories."
        )
    return (times[-1] - times[0]) / len(steps)


def _month_numbers(times: np.ndarray) -> np.ndarray:
    if times.dtype.kind == "M":
        return times.astype("datetime64[M]").astype(int)
    return np.array([12 * time.year + time.month for time in times])


class Clock(NamedTuple):
    dt: float
    unit: str = ""
    """A key of SECONDS if the data came with dates. Otherwise whatever the data's own `units` said."""

    @classmethod
    def of(cls, times: np.ndarray, unit: str, name: str) -> Self:
        if times.dtype.kind in "fiu":
            return cls(float(even_step(times.astype(float), name)), unit)
        if times.dtype.kind not in "Mm" and not hasattr(times[0], "month"):
            raise KoopmakeError(f"{name} has times such as {times[0]!r}. They should be numbers or dates.")
        seconds = pd.to_timedelta(times - times[0]).total_seconds().to_numpy()
        if times.dtype.kind != "m" and len(months := np.unique(np.diff(_month_numbers(times)))) == 1 and months[0] > 0:
            steps = np.diff(seconds)
            if np.ptp(steps) > 0 and np.allclose(steps, months[0] * SECONDS["months"], rtol=0.1):
                return cls(float(months[0]), "months")
        step = pd.Timedelta(even_step(times, name)).total_seconds()
        unit = next((unit for unit in ("days", "hours", "minutes") if step >= SECONDS[unit]), "seconds")
        return cls(step / SECONDS[unit], unit)

    def after(self, start: np.ndarray, elapsed: np.ndarray) -> np.ndarray:
        """The times `elapsed` after `start`, in its type."""
        if start.dtype.kind in "fiu":
            return start + elapsed
        if self.unit not in SECONDS:
            raise KoopmakeError("This model's time is a plain number. Drop the input's time coordinate.")
        if start.dtype.kind == "O":
            return np.array([start.item() + timedelta(seconds=SECONDS[self.unit] * time) for time in elapsed.tolist()])
        if self.unit == "months" and start.dtype.kind == "M":
            first = pd.Timestamp(start[()])
            whole = (
                first + pd.DateOffset(months=int(time), day=31 if first.is_month_end else first.day) for time in elapsed
            )
            start, elapsed = pd.DatetimeIndex(list(whole)).to_numpy(), elapsed % 1
        return start + pd.to_timedelta(SECONDS[self.unit] * elapsed, unit="s").round("us").to_numpy()

"""Times: from text to dates, from times to an even step with gaps, and from a start to the times of a forecast."""

import itertools
import re
import warnings
from datetime import datetime, timedelta
from typing import Any, NamedTuple, Self

import cftime
import numpy as np
import pandas as pd
import xarray as xr

from koopmake.data import names
from koopmake.errors import KoopmakeError

SECONDS = {"months": 86400 * 365.25 / 12, "days": 86400, "hours": 3600, "minutes": 60, "seconds": 1}
BUSINESS_DAYS = "business days"
COUNTED = "steps"
"""The unit of data that has no times."""
STEP_TOLERANCE = 0.01
DATE = re.compile(
    r"\d{1,4}([-/. ])\w{1,9}\1 ?\d{2}.*|\d{4}[-/.]\d\d?[-/.]\d.*|\d{4}-\d\d|\d\d?/\d{4}|\d\d?:\d\d.*|\d{8}T\d+.*"
    r"|\d{4}-?Q[1-4]"
    r"|(\w+,? )?(\d\d?\w*\.? )?(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[-. ]+\d.*"
)
DATE_PARTS = ("year", "month", "day", "hour", "minute", "second")
_PACKED_DATE = r"(\d{4})(0\d|1[012])([0-3]\d)?"
_OFFSET = r"(?<=:\d\d)(\.\d+)? ?(Z|UTC|[-+]\d\d:?\d\d)$"


def same_step(steps: Any, step: Any) -> Any:
    return abs(steps - step) <= STEP_TOLERANCE * abs(step)


def _parsed(text: pd.Series, **options: Any) -> pd.DatetimeIndex:
    with warnings.catch_warnings(action="ignore"):
        dates = pd.to_datetime(text, errors="coerce", utc=True, **options)  # one format, which is quick
        if (dates.isna() & text.notna()).any():
            dates = pd.to_datetime(text, errors="coerce", utc=True, format="mixed", **options)
    return pd.DatetimeIndex(dates).tz_localize(None)


def _irregularity(dates: pd.DatetimeIndex) -> int:
    steps = np.diff(dates.dropna().values).astype(float)
    return int((np.abs(steps - np.median(steps)) > 0.2 * np.abs(np.median(steps))).sum()) if len(steps) else 0


def is_regular(column: pd.Series) -> bool:
    """Whether it holds numbers, most of whose steps are alike."""
    steps = np.diff(column.drop_duplicates().to_numpy(float)) if column.dtype.kind in "fiu" else np.zeros(0)
    return len(steps) > 1 and bool(np.mean(np.abs(steps - np.median(steps)) < 0.55 * abs(np.median(steps))) > 0.75)


def holds_dates(column: pd.Series) -> bool:
    if column.dtype.kind in "iu" and names.is_date(column.name):
        return bool(column.astype("str").str.fullmatch(_PACKED_DATE).all())
    first = column.loc[column.first_valid_index()]
    return isinstance(first, datetime | timedelta) or (isinstance(first, str) and bool(DATE.fullmatch(first)))


def with_dates_joined(table: pd.DataFrame) -> pd.DataFrame:
    """With a date and a time of day, or a year, a month and so on, in one column."""
    dated = [column for column in table if holds_dates(table[column])]
    if len(dated) == 2 and re.match(r"\d+:", str(table[dated[1]].iloc[0])):
        day, hour = (table[column].astype("str") for column in dated)
        return table.drop(columns=dated[1]).assign(**{dated[0]: day + " " + hour})
    counts = {column.casefold(): table[column] for column in table if table[column].dtype.kind in "iu"}
    parts = {part: counts[part] for part in itertools.takewhile(counts.__contains__, DATE_PARTS)}
    if dated or len(parts) < 2:
        return table
    dates = pd.to_datetime(pd.DataFrame({"day": 1} | parts), errors="coerce")
    return table.drop(columns=[column.name for column in parts.values()]).assign(date=dates)


def as_dates(column: pd.Series, name: str) -> pd.Index:
    """From a column that is indexed by line. Where day and month could be swapped, the more regular reading counts."""
    if column.dtype.kind in "Mm":
        return pd.Index(column)
    text = column.astype("str")
    if column.dtype.kind in "iu":
        text = text.str.replace(_PACKED_DATE, r"\1-\2-\3", regex=True).str.rstrip("-")
    first, last = text.dropna().iloc[[0, -1]]
    if re.fullmatch(r"\d+:\d\d(:[\d.,]+)?", first):  # times of day, which may pass midnight
        times = pd.to_timedelta(text.str.replace(",", ".") + ":00" * (first.count(":") == 1), errors="coerce")
        readings = [pd.Index(times + pd.Timedelta(days=1) * (times.diff() < -pd.Timedelta(hours=12)).cumsum())]
    else:
        readings = [_parsed(text, dayfirst=is_first) for is_first in (False, True)[: 1 if first[:4].isdigit() else 2]]
    if (is_bad := readings[0].isna() & text.notna()).any():
        raise KoopmakeError(
            f"{name}, line {is_bad.idxmax()}: {text[is_bad.idxmax()]!r} is not a date. Write it as 2024-01-31."
        )
    dates = min(readings, key=_irregularity)
    if not readings[0].equals(readings[-1]) and len(set(map(_irregularity, readings))) == 1:
        line = text.index[(readings[0] != readings[-1]).argmax()]
        raise KoopmakeError(
            f"{name}, line {line}: {text[line]!r} may put the day or the month first. Write dates as 2024-01-31."
        )
    if not re.search(_OFFSET, last):
        return dates
    # A file holds offsets, not a zone. Whole days follow the wall clock across summer time, and hours do not.
    zone, wall = pd.Timestamp(last).tz, _parsed(text.str.replace(_OFFSET, r"\1", regex=True))
    return wall.tz_localize(zone) if _by_days(wall.dropna()) else dates.tz_localize("UTC").tz_convert(zone)


def _by_days(wall: pd.Index) -> bool:
    return not (_seconds(wall) % SECONDS["days"]).any()


def _seconds(times: pd.Index) -> np.ndarray:
    """Since the first."""
    if isinstance(times, xr.CFTimeIndex):
        return np.array([(time - times[0]).total_seconds() for time in times])
    return (times - times[0]).total_seconds().to_numpy()


def as_numbers(times: pd.Index, unit: str, name: str) -> tuple[np.ndarray, str]:
    """Times counted in the unit in which they can be even: the data's own, months, business days or seconds."""
    if times.dtype.kind in "fiu":
        # By their printed digits, which single precision would bury in its rounding.
        return (times.to_numpy().astype(str) if times.dtype == np.float32 else times.to_numpy()).astype(float), unit
    if isinstance(times, pd.TimedeltaIndex):
        return _seconds(times), "seconds"
    if not isinstance(times, pd.DatetimeIndex | xr.CFTimeIndex):
        raise KoopmakeError(f"{name} has times such as {times[0]!r}. They should be numbers or dates.")
    wall = times.tz_localize(None) if isinstance(times, pd.DatetimeIndex) else times
    months, day = np.asarray(12 * wall.year + wall.month), np.asarray(wall.day)
    keeps_day = np.ptp(day) <= 2 or np.ptp(np.asarray(wall.days_in_month) - day) <= 3
    is_other_step = np.ptp(day) > 0 and np.ptp(np.diff(_seconds(wall))) == 0 and (day != wall.days_in_month).any()
    if keeps_day and not is_other_step and len(set(months)) == wall.nunique() > 1:
        return months.astype(float), "months"
    if not _by_days(wall):
        return _seconds(times), "seconds"
    if isinstance(wall, pd.DatetimeIndex) and set(wall.day_of_week.unique()) == set(range(5)) and wall.nunique() > 5:
        days = wall.values.astype("datetime64[D]")
        if np.median(np.abs(np.diff(counted := np.busday_count(days[0], days)))) == 1:
            return counted.astype(float), BUSINESS_DAYS
    return _seconds(wall), "seconds"


def _last_digit(numbers: np.ndarray) -> float:
    """The place of the last digit that the largest of them were printed with."""
    largest = np.sort(np.abs(numbers))[-20:]
    places = (10.0**-digits for digits in range(-6, 12))
    return next(
        (place for place in places if np.allclose(largest / place, np.round(largest / place), 1e-14, 1e-6)), 0.0
    )


def even_step(numbers: np.ndarray, is_step: np.ndarray, times: pd.Index, name: str) -> tuple[float, np.ndarray]:
    """The step of rising times, and how many samples each leaves out. `is_step` is false between two runs."""
    steps = np.diff(numbers)[is_step]
    typical = np.sort(steps)[(len(steps) - 1) // 2]
    digit = min(_last_digit(numbers), typical)
    counts = np.maximum(np.round(steps / steps[steps <= 1.5 * typical].mean()), 1)
    # Rounding lengthens a step at regular intervals, which gaps do not.
    if digit == typical < 1 and len(long := np.flatnonzero(counts > 1)) > 3 and counts.max() == 2:
        counts = np.ones_like(counts) if np.ptp(np.diff(long)) <= 1 else counts
    dt = steps.sum() / counts.sum()
    drift = np.cumsum(steps - counts * dt)
    runs = np.cumsum(~is_step)[is_step]
    drift -= np.append(0, drift)[np.searchsorted(runs, runs)]
    if not (same_step(steps / counts, dt).all() or np.abs(drift).max() <= digit + STEP_TOLERANCE * dt):
        at = np.flatnonzero(is_step)[np.abs(steps - counts * typical).argmax()]
        raise KoopmakeError(
            f"{name} has an uneven time step after sample {at}, from {times[at]} to {times[at + 1]}. "
            "Resample it evenly, or split it there into trajectories."
        )
    skips = np.zeros(len(is_step), int)
    skips[is_step] = counts - 1
    return float(f"{dt:.13g}"), skips


class Clock(NamedTuple):
    dt: float
    unit: str = ""
    """A key of SECONDS, or BUSINESS_DAYS, if the data came with dates. Otherwise whatever its own `units` said."""

    @classmethod
    def of_seconds(cls, step: float) -> Self:
        unit = next((unit for unit in ("days", "hours", "minutes") if step >= SECONDS[unit]), "seconds")
        return cls(step / SECONDS[unit], unit)

    def __str__(self) -> str:
        return f"{self.dt:g} {self.unit}".strip()

    def with_step(self, dt: float | None, name: str) -> Self:
        """With the step that the user gave, unless the data contradicts it."""
        if dt is None or same_step(dt, self.dt):
            return self._replace(dt=dt or self.dt, unit="" if dt and self.unit == COUNTED else self.unit)
        if self.dt == 1 and self.unit in ("", COUNTED):  # times that merely count the samples
            return type(self)(dt)
        raise KoopmakeError(f"{name} has the time step {self}, but --dt says {dt:g}. Leave --dt out.")

    def agrees_with(self, other: "Clock") -> bool:
        # A unit such as "months since 1990" differs in its start alone.
        units = [clock.unit.split(" since ")[0] for clock in (self, other)]
        if set(units) <= set(SECONDS):
            return same_step(self.dt * SECONDS[units[0]], other.dt * SECONDS[units[1]])
        return same_step(self.dt, other.dt) and len(set(units) - {"", COUNTED}) < 2

    def after(self, start: Any, elapsed: np.ndarray) -> pd.Index:
        """The times `elapsed` after `start`, in its type, calendar and zone."""
        start = np.asarray(start)[()]
        if isinstance(start, np.integer) and not (elapsed % 1).any():
            return pd.Index(start + elapsed.astype(int))
        if np.asarray(start).dtype.kind in "fiu":
            return pd.Index(float(start) + elapsed)
        if self.unit not in (*SECONDS, BUSINESS_DAYS):
            raise KoopmakeError("This model's time is a plain number. Drop the input's time coordinate.")
        spans = np.round(1e6 * SECONDS.get(self.unit, SECONDS["days"]) * elapsed).astype("timedelta64[us]")
        if isinstance(start, np.timedelta64 | timedelta):
            return pd.Index(spans) + start
        if isinstance(start, cftime.datetime):
            return xr.CFTimeIndex(self._by_calendar(start, elapsed, spans))
        start = pd.Timestamp(start)
        if self.unit in ("hours", "minutes", "seconds") or (self.unit == "days" and self.dt % 1):
            return start + pd.Index(spans)
        wall = pd.DatetimeIndex(self._by_calendar(start.tz_localize(None).as_unit("us"), elapsed, spans))
        return wall.tz_localize(start.tz, ambiguous=np.zeros(len(wall), bool), nonexistent="shift_forward")

    def _by_calendar(self, start: Any, elapsed: np.ndarray, spans: np.ndarray) -> list[Any]:
        if self.unit == BUSINESS_DAYS:
            return [start + pd.offsets.BDay(int(time)) + timedelta(days=time % 1) for time in elapsed.tolist()]
        if self.unit != "months":
            return [start + span for span in spans.tolist()]

        def month(later: int) -> tuple[Any, int]:
            """Its first day, and its length."""
            counts = (divmod(12 * start.year + start.month - 1 + months, 12) for months in (later, later + 1))
            first, following = (start.replace(year=year, month=number + 1, day=1) for year, number in counts)
            return first, (following - first).days

        def months_later(time: float) -> Any:
            first, length = month(int(time))
            day = length if start.day == month(0)[1] else min(start.day, length)
            return first + timedelta(days=day - 1 + time % 1 * length)

        return list(map(months_later, elapsed.tolist()))

"""A CSV with a row per time, as one dataset for each trajectory."""

from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from koopmake.data import names
from koopmake.data.cells import as_dates, as_numbers, holds_dates, holds_remarks, read_cells
from koopmake.data.clock import same_step
from koopmake.data.settings import Reading
from koopmake.errors import KoopmakeError

VARIABLE, COLUMN = "value", "column"


def _time_column(table: pd.DataFrame, reading: Reading, path: Path) -> str | None:
    if reading.time_axis not in (None, "0"):
        return names.find(reading.time_axis, table.columns, f"{path} has no column")
    named = [name for name in table.columns if names.is_time(name) or holds_dates(table[name])]
    # T is as often a temperature.
    found = [name for name in named if name[:1] != "T" or name[1:2].isalpha()] or ([] if reading.time_axis else named)
    if len(found) == 2 and all(holds_dates(table[name]) for name in found):  # a date, and a time of day
        table[found[0]] += " " + table.pop(found.pop())
    if len(found) > 1:
        raise KoopmakeError(f"{path}: time could be any of {names.listed(found)}. Choose with --time-axis.")
    first = table.columns[0]
    if found or not first:
        return found[0] if found else first
    if reading.time_axis is None and len(table) > 2 and first not in reading.var and not names.is_trajectory(first):
        steps = np.diff(as_numbers(table[[first]], path)[:, 0])
        if steps[0] > 0 and same_step(steps, steps[0]).all() and not reading.var:
            raise KoopmakeError(
                f"{path}: the column {first!r} rises evenly. If it is the time, give --time-axis {first!r}. "
                "If it is data, give --time-axis 0."
            )
    return None


def _trajectory_column(table: pd.DataFrame, time: str | None, reading: Reading, path: Path) -> str | None:
    if reading.trajectory_axis is None:
        # Where neither it nor the time ever repeats, such a column only numbers the rows.
        restarts = time is not None and table[time].duplicated().any()
        named = filter(names.is_trajectory, table.columns)
        return next((name for name in named if restarts or table[name].duplicated().any()), None)
    if reading.trajectory_axis == "none":
        return None
    return names.find(reading.trajectory_axis, table.columns, f"{path} has no column")


def _is_measured(name: str, column: pd.Series) -> bool:
    """As opposed to a row index, which has no name, a counter, or remarks."""
    return bool(name) and not (names.is_time_word(name) or names.is_trajectory(name) or holds_remarks(column))


def _labels(columns: list[str], path: Path) -> np.ndarray:
    """A header of numbers holds positions."""
    try:
        return as_numbers(pd.DataFrame([columns]), path)[0]
    except KoopmakeError:
        return np.array(columns)


def read_csv(path: Path, reading: Reading) -> list[xr.Dataset]:
    header, table = read_cells(path)
    table.columns = header or [f"column{number + 1}" for number in range(table.shape[1])]
    for name, count in Counter(table.columns).most_common(1):
        if count > 1:
            raise KoopmakeError(f"{path} has {count} columns called {name!r}. Give each its own name.")
    time = _time_column(table, reading, path)
    trajectory = _trajectory_column(table, time, reading, path)
    columns = [name for name in table.columns if name not in (time, trajectory) and _is_measured(name, table[name])]
    columns = [names.find(name, table.columns, f"{path} has no column") for name in reading.var] or columns
    if table.empty or not columns:
        raise KoopmakeError(f"{path} holds no data. It needs a row for each time, and a column for each quantity.")
    values = xr.DataArray(as_numbers(table[columns], path), {COLUMN: _labels(columns, path)}, ("time", COLUMN))
    if time is not None:
        times = as_dates(table[time], path) if holds_dates(table[time]) else as_numbers(table[[time]], path)[:, 0]
        values = values.assign_coords(time=("time", times, {"long_name": time or "time"}))
    groups = table.groupby(trajectory, sort=False).indices.values() if trajectory else [slice(None)]
    return [values.isel(time=rows).to_dataset(name=VARIABLE) for rows in groups]

"""Which columns of a table are its time, label its runs, and hold its data, judged by what they hold."""

import logging
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from koopmake.data import names
from koopmake.data.clock import as_dates, holds_dates, is_regular, with_dates_joined
from koopmake.data.settings import Reading
from koopmake.errors import KoopmakeError

log = logging.getLogger(__name__)


def _are_one_clock(*columns: pd.Series) -> bool:
    are_numbers = all(column.dtype.kind in "fiu" and column.nunique() > 2 for column in columns)
    return are_numbers and all(column.corr(columns[0]) > 1 - 1e-6 for column in columns)


def _numbers(column: pd.Series, name: str) -> pd.Series:
    numbers = pd.to_numeric(column, errors="coerce")
    if (is_bad := numbers.isna() & column.notna()).any():
        raise KoopmakeError(
            f"{name}, line {is_bad.idxmax()}, column {column.name!r}: {column[is_bad.idxmax()]!r} is not a number. "
            "Correct the cell, delete the line if it is no data, or choose other columns with --var."
        )
    return numbers


def _time_column(table: pd.DataFrame, reading: Reading, name: str) -> str | None:
    if reading.time_axis not in (None, "0"):
        return names.find(reading.time_axis, table, name, "column")
    free = [column for column in table if column.casefold() not in map(str.casefold, reading.var)]
    found = [column for column in free if holds_dates(table[column])] or list(filter(names.is_plain_time, free))
    # T is as often a temperature, and `reaction time` or `year` a measurement.
    found = found or [column for column in free if names.may_be_time(column) and is_regular(table[column])]
    if len(found) > 1 and not _are_one_clock(*(table[column] for column in found)):
        raise KoopmakeError(f"{name}: time could be any of {names.listed(found)}. Choose with --time-axis.")
    if found or "" in table or reading.time_axis or reading.var:
        return found[0] if found else "" if "" in table else None
    for column in filter(lambda column: _are_one_clock(table[column], pd.Series(range(len(table)), table.index)), free):
        raise KoopmakeError(
            f"{name}: the column {column!r} rises evenly. If it is the time, give --time-axis {column!r}. If it is "
            "data and each row is the next time, give --time-axis 0. If each file is one snapshot, stack them first."
        )
    return None


def _run_column(table: pd.DataFrame, time: str | None, reading: Reading, name: str) -> str | None:
    """A run's label comes in one block, or else tells apart the rows of one time."""
    if reading.trajectory_axis:
        return None if reading.trajectory_axis == "none" else names.find(reading.trajectory_axis, table, name, "column")
    repeats, free = (
        time is not None and table[time].duplicated().any(),
        table.columns.difference([time or "", *reading.var]),
    )
    unnamed = [column for column in free if repeats and table[column].dtype.kind != "f"]
    for column in [*filter(names.is_trajectory, free), *unnamed]:
        labels, count = table[column], table[column].nunique()
        is_apt = not table.duplicated([column, time]).any() if repeats else labels.ne(labels.shift()).sum() == count
        if (
            is_apt
            and (repeats or count <= len(table) / 2)
            and (names.is_trajectory(column) or labels.dtype.kind not in "iu")
        ):
            return column
        if is_apt and count <= len(table) / 2:
            raise KoopmakeError(f"{name}: {column!r} may label the runs. Give --trajectory-axis {column!r}, or none.")
    return None


def _is_measured(column: pd.Series, times: pd.Series | None) -> bool:
    """As opposed to remarks, a count of the rows, or the time once more."""
    if times is not None and column.dtype.kind in "iuf" and len(column) > 2:
        is_count = column.dtype.kind != "f" and column.iloc[0] in (0, 1) and (column.diff()[1:] == 1).all()
        return not (is_count or (names.may_be_time(column.name) and _are_one_clock(column, times.rank(method="dense"))))
    return column.dtype.kind != "M" and column.count() < 10 * pd.to_numeric(column, errors="coerce").count()


def table_dataset(table: pd.DataFrame, reading: Reading, name: str) -> tuple[xr.Dataset, dict[str, xr.Variable]]:
    """`value(time, column)`, with the user's name for time and the runs' labels along it; and the drives by name."""
    table = table.rename(columns=str).dropna(axis=1, how="all")
    for repeated in table.columns[table.columns.duplicated()]:
        raise KoopmakeError(f"{name} has two columns called {repeated!r}. Rename one.")
    driving = {wanted: names.find(wanted, table, name, "column") for wanted in reading.drives}
    drives = {wanted: _numbers(table[own], name).to_numpy(float, na_value=np.nan) for wanted, own in driving.items()}
    table = table.drop(columns=list(driving.values()))
    table = table if reading.time_axis in table else with_dates_joined(table)
    run = _run_column(table, time := _time_column(table, reading, name), reading, name)
    times, dim, others = table.get(time), time or "time", table.columns.drop([time, run, ""], errors="ignore")
    columns = [names.find(column, table, name, "column") for column in reading.var]
    if not (columns := columns or [column for column in others if _is_measured(table[column], times)]):
        raise KoopmakeError(f"{name} holds no data. It needs a row for each time, and a column for each quantity.")
    if not reading.var and len(columns) < len(others):
        log.info("%s: left out as text or as a count of the rows: %s.", name, names.listed(others.drop(columns)))
    positions = pd.to_numeric(pd.Series(columns), errors="coerce").to_numpy(float)
    coords: dict[str, Any] = {"column": positions if np.isfinite(positions).all() else np.array(columns)}
    if times is not None:
        coords[dim] = (as_dates(times, name) if holds_dates(times) else pd.Index(_numbers(times, name))).rename(None)
    coords |= {run: (dim, table[run].to_numpy())} if run else {}
    values = np.column_stack([_numbers(table[column], name).to_numpy(float, na_value=np.nan) for column in columns])
    dataset = xr.Dataset({"value": ((dim, "column"), values)}, coords, {"run_name": run or "", "is_nameless": True})
    return dataset, {wanted: xr.Variable(dim, column) for wanted, column in drives.items()}

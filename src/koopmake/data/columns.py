"""Which columns of a table are its time, label its runs, and hold its data, judged by what they hold."""

import itertools
import logging
import re
from datetime import datetime, timedelta
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from koopmake.data import names
from koopmake.data.clock import DATE, as_dates
from koopmake.data.settings import Reading
from koopmake.errors import KoopmakeError

VARIABLE, COLUMN = "value", "column"
DATE_PARTS = ("year", "month", "day", "hour", "minute", "second")

log = logging.getLogger(__name__)


def _holds_dates(column: pd.Series) -> bool:
    first = column.loc[column.first_valid_index()]
    return isinstance(first, datetime | timedelta) or (isinstance(first, str) and bool(DATE.fullmatch(first)))


def _is_regular(column: pd.Series) -> bool:
    """Whether most of its steps are alike, and not zero."""
    steps = np.diff(column.drop_duplicates().to_numpy(float)) if column.dtype.kind in "fiu" else np.zeros(0)
    return len(steps) > 1 and bool(np.mean(np.abs(steps - np.median(steps)) < 0.55 * abs(np.median(steps))) > 0.75)


def _numbers(column: pd.Series, name: str) -> pd.Series:
    numbers = pd.to_numeric(column, errors="coerce")
    if (is_bad := numbers.isna() & column.notna()).any():
        raise KoopmakeError(
            f"{name}, line {is_bad.idxmax()}, column {column.name!r}: {column[is_bad.idxmax()]!r} is not a number. "
            "Correct the cell, delete the line if it is no data, or choose other columns with --var."
        )
    return numbers


def _joined_dates(table: pd.DataFrame) -> pd.DataFrame:
    """With a date that is spread over several columns in one."""
    by_part = {str(column).casefold(): column for column in table if table[column].dtype.kind in "iu"}
    dated = [column for column in table if _holds_dates(table[column])]
    if len(parts := list(itertools.takewhile(by_part.__contains__, DATE_PARTS))) > 1 and not dated:
        dates = pd.to_datetime(
            pd.DataFrame({"day": 1} | {part: table[by_part[part]] for part in parts}), errors="coerce"
        )
        return table.drop(columns=[by_part[part] for part in parts]).assign(date=dates)
    if len(dated) == 2 and re.match(r"\d+:", str(table[dated[1]].iloc[0])):
        return table.drop(columns=dated[1]).assign(
            **{dated[0]: table[dated[0]].astype("str") + " " + table[dated[1]].astype("str")}
        )
    return table


def _time_column(table: pd.DataFrame, reading: Reading, name: str) -> str | None:
    if reading.time_axis not in (None, "0"):
        return names.find(reading.time_axis, table, name, "column")
    free = [column for column in table if column.casefold() not in map(str.casefold, reading.var)]
    # T is as often a temperature, and `reaction time` or `year` a measurement.
    likely = [column for column in free if names.may_be_time(column) and _is_regular(table[column])]
    certain = [column for column in free if _holds_dates(table[column])] or list(filter(names.is_plain_time, free))
    if len(found := certain or likely) > 1 and not _are_one_clock(table[found]):
        raise KoopmakeError(f"{name}: time could be any of {names.listed(found)}. Choose with --time-axis.")
    if found or "" in table:
        return found[0] if found else ""
    for column in free if reading.time_axis is None and not reading.var else ():
        if (
            _is_regular(table[column])
            and table[column].is_monotonic_increasing
            and _are_one_clock(table[[column]].assign(_=range(len(table))))
        ):
            raise KoopmakeError(
                f"{name}: the column {column!r} rises evenly. If it is the time, give --time-axis {column!r}. If it "
                "is data, and each row is the next time, give --time-axis 0. Snapshots in a file each need "
                "stacking first."
            )
    return None


def _are_one_clock(columns: pd.DataFrame) -> bool:
    return all(kind.kind in "fiu" for kind in columns.dtypes) and bool((columns.corr() > 1 - 1e-6).all(axis=None))


def _run_column(table: pd.DataFrame, time: str | None, reading: Reading, name: str) -> str | None:
    if reading.trajectory_axis:
        return None if reading.trajectory_axis == "none" else names.find(reading.trajectory_axis, table, name, "column")
    repeats = time is not None and table[time].duplicated().any()
    for column in sorted(
        table.columns.drop([time, *reading.var], errors="ignore"), key=lambda c: not names.is_trajectory(c)
    ):
        labels, is_named = table[column], names.is_trajectory(column)
        if (is_named or (repeats and labels.dtype.kind != "f")) and labels.nunique() <= len(table) / 2:
            is_in_blocks = (labels != labels.shift()).sum() == labels.nunique()
            if not (table.duplicated([column, time]).any() if repeats else not is_in_blocks):
                if is_named or labels.dtype.kind not in "iu":
                    return column
                raise KoopmakeError(
                    f"{name}: {column!r} may label the runs. Give --trajectory-axis {column!r}, or none."
                )
    return None


def _times(column: pd.Series, name: str) -> pd.Index:
    if (
        names.is_date(column.name)
        and column.dtype.kind in "iu"
        and column.astype(str).str.fullmatch(r"\d{4}(0\d|1[012])([0-3]\d)?").all()
    ):
        column = column.astype(str).str.replace(r"(\d{4})(\d\d)(\d\d)?", r"\1-\2-\3", regex=True).str.rstrip("-")
    if not _holds_dates(column):
        return pd.Index(_numbers(column, name))
    return pd.Index(column) if column.dtype.kind in "Mm" else as_dates(column.astype("str"), name)


def table_dataset(table: pd.DataFrame, reading: Reading, name: str) -> xr.Dataset:
    """`value(time, column)`, with the user's name for time, and the runs' labels as a coordinate along it."""
    table = table.rename(columns=str).dropna(axis=1, how="all")
    if table.columns.has_duplicates:
        raise KoopmakeError(
            f"{name} has two columns called {table.columns[table.columns.duplicated()][0]!r}. Rename one."
        )
    table = _joined_dates(table) if reading.time_axis not in table else table
    time = _time_column(table, reading, name)
    run = _run_column(table, time, reading, name)
    others = table.drop(columns=[time, run, ""], errors="ignore")
    counters = [c for c in others if others[c].dtype.kind in "iu" and len(table) > 2 and time is not None
                and ((others[c].diff()[1:] == 1).all() or (names.may_be_time(c) and _are_one_clock(table[[time, c]])))]  # fmt: skip
    measured = [
        c
        for c in others
        if c not in counters
        and others[c].dtype.kind != "M"
        and 2 * pd.to_numeric(others[c], errors="coerce").count() > others[c].count()
    ]
    if not (columns := [names.find(column, table, name, "column") for column in reading.var] or measured):
        raise KoopmakeError(f"{name} holds no data. It needs a row for each time, and a column for each quantity.")
    if not reading.var and len(measured) < others.shape[1]:
        log.info(
            "%s: left out as text or as a count of the rows: %s.", name, names.listed(others.columns.drop(measured))
        )
    positions = pd.to_numeric(pd.Series(columns), errors="coerce").to_numpy(float)
    coords: dict[str, Any] = {COLUMN: positions if np.isfinite(positions).all() else np.array(columns)}
    coords |= {} if time is None else {time or "time": _times(table[time], name).rename(None)}
    coords |= {} if run is None else {run: (time or "time", table[run].to_numpy())}
    values = np.column_stack([_numbers(table[column], name).to_numpy(float, na_value=np.nan) for column in columns])
    return xr.Dataset(
        {VARIABLE: ((time or "time", COLUMN), values)}, coords, {"run_name": run or "", "is_nameless": True}
    )

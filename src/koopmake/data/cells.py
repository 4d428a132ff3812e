"""The text of a CSV as a table of cells, and a column of cells as numbers or dates."""

import csv
import re
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

from koopmake.errors import KoopmakeError

_NUMBER = re.compile(r"[-+\u2212]?([\d.,' \u00a0\u202f]*\d[.,]?([eE][-+]?\d+)?|nan|inf)", re.IGNORECASE)
_DATE = re.compile(r"\d{1,4}[-/.: ]\w{1,9}[-/.:, ]+\d.*|\d{4}-\d\d|\d\d?:\d\d|[A-Za-z]{3,9}\.? \d\d?,? \d{4}.*")
_DATELIKE_NUMBER = re.compile(r"[\d,' ]*\.?[\d,]*([eE]-\d+)?")
"""Such as 1.5e-05 and 1.234,5."""


def _is_value(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell) or _DATE.fullmatch(cell))


def _rows(path: Path) -> dict[int, list[str]]:
    """By line number, without the empty ones."""
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    except UnicodeDecodeError:
        raise KoopmakeError(f"{path} is not UTF-8 text. Save it again as CSV UTF-8.") from None
    numbered = {number: line.lstrip("# ") for number, line in enumerate(lines, 1) if line.strip(' \t,;|"\x1a')}
    if not numbered:
        raise KoopmakeError(f"{path} is empty.")
    # The middle of a file is data, whatever titles and notes surround it.
    typical = re.sub(r'"[^"]*"', "", list(numbered.values())[len(numbered) // 2])
    separator = next((mark for mark in "\t;|," if mark in typical), " ")
    try:
        return {
            number: [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]
            for number, line in numbered.items()
        }
    except csv.Error as error:
        raise KoopmakeError(f"{path} is not a CSV table ({error}). Save it again as CSV UTF-8.") from None


def read_cells(path: Path) -> tuple[list[str] | None, pd.DataFrame]:
    """The header, if there is one, and the rows of data, indexed by line number."""
    cells = pd.DataFrame.from_dict(_rows(path), orient="index", dtype=object).fillna("")
    filled = (cells != "").to_numpy()
    is_wide = filled.sum(axis=1) >= min(2, np.median(filled.sum(axis=1)))
    used = filled.sum(axis=0) > len(cells) / 2
    # A title is a row above the header that does not reach across the table.
    top = int((filled[:, used][:, 1:].all(axis=1) & is_wide).argmax())
    cells = cells.loc[:, used | filled[top + 1 :].any(axis=0)]
    first = cells.iloc[top].tolist()
    if (
        all(map(_is_value, filter(None, first)))
        and first[0]
        and first != [str(number) for number in range(max(3, len(first)))]
    ):
        starts_with_value = [_is_value(next(filter(None, row), "")) for row in cells.to_numpy()[: top + 1]]
        return None, cells.iloc[starts_with_value.index(True) :]
    rows = cells.iloc[top + 1 :]
    has_units = len(rows) > 0 and not any(map(_is_value, rows.iloc[0]))
    return first, rows.iloc[has_units * 1 :]


def _decimal_mark(cells: pd.DataFrame) -> str | None:
    """None if nothing in the table tells 1,234 from 1234."""
    text = "\n".join(cell for cell in cells.to_numpy().ravel()[:100_000] if "," in cell and _NUMBER.fullmatch(cell))
    if not text or re.search(r",\d{3}[.,]", text):
        return "."
    if re.search(r",(?!\d{3}$)|^-?0,|\d{4},|\.\d{3},", text, re.MULTILINE):
        return ","
    return "." if any(re.fullmatch(r"-?\d*\.(?!\d{3}$)\d+", cell) for cell in cells.to_numpy().ravel()) else None


def as_numbers(cells: pd.DataFrame, path: Path) -> np.ndarray:
    try:
        numbers = cells.to_numpy().astype(float)
    except ValueError:
        numbers = _spelled_numbers(cells, path)
    if not np.isfinite(numbers).all():
        row, column = np.argwhere(~np.isfinite(numbers))[0]
        raise KoopmakeError(
            f"{path}, line {cells.index[row]}, column {cells.columns[column]!r}: {cells.iat[row, column]!r} is not a "
            "finite number. Correct the cell, delete the line if it is no data, or choose other columns with --var."
        )
    return numbers


def _spelled_numbers(cells: pd.DataFrame, path: Path) -> np.ndarray:
    if (mark := _decimal_mark(cells)) is None:
        row, column = np.argwhere(cells.map(lambda cell: "," in cell).to_numpy())[0]
        raise KoopmakeError(
            f"{path}, line {cells.index[row]}: the comma in {cells.iat[row, column]!r} may mark decimals or "
            "thousands. Save the file with decimal points and no grouping."
        )
    text = pd.Series(cells.to_numpy().ravel()).str.replace("\u2212", "-")
    grouping = "[' \u00a0\u202f" + (".]" if mark == "," else ",]")
    text = text.str.replace(rf"(?<=\d){grouping}(?=\d{{3}}(\D|$))", "", regex=True)
    if mark == ",":
        text = text.mask(text.str.contains(".", regex=False), "").str.replace(",", ".")
    return pd.to_numeric(text, errors="coerce").to_numpy(float).reshape(cells.shape)


def holds_remarks(column: pd.Series) -> bool:
    return not any(re.search(r"^\W*\d", cell) for cell in column)


def holds_dates(column: pd.Series) -> bool:
    return len(column) > 0 and bool(_DATE.fullmatch(column.iloc[0])) and not _DATELIKE_NUMBER.fullmatch(column.iloc[0])


def as_dates(column: pd.Series, path: Path) -> np.ndarray:
    """Where day and month could be swapped, only the reading with the more regular steps will do."""
    readings = []
    is_year_first = bool(re.match(r"\d{4}", column.iloc[0]))
    for day_first in (False,) if is_year_first else (False, True):
        with warnings.catch_warnings(action="ignore"):
            dates = pd.to_datetime(column, dayfirst=day_first, errors="coerce", utc=True, format="mixed")
        readings.append(dates.dt.tz_localize(None).to_numpy("datetime64[ns]"))
    if np.isnat(readings[0]).any():
        line = column.index[np.isnat(readings[0]).argmax()]
        raise KoopmakeError(f"{path}, line {line}: {column[line]!r} is not a date. Write it as 2024-01-31.")
    jumps = [_jumps(dates) for dates in readings]
    if jumps[0] == jumps[-1] and (differs := readings[0] != readings[-1]).any():
        line = column.index[differs.argmax()]
        raise KoopmakeError(
            f"{path}, line {line}: {column[line]!r} may put the day or the month first. Write dates as 2024-01-31."
        )
    return readings[int(np.argmin(jumps))]


def _jumps(dates: np.ndarray) -> int:
    steps = np.diff(dates).astype(float)
    return int((np.abs(steps - np.median(steps)) > 0.2 * np.abs(np.median(steps))).sum()) if len(steps) else 0

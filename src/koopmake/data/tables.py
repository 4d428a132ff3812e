"""Text with a row per line, as a DataFrame. pandas parses it, once the separator, header and decimal mark are found."""

import csv
import io
import itertools
import re

import numpy as np
import pandas as pd

from koopmake.data import names
from koopmake.data.clock import DATE
from koopmake.errors import KoopmakeError

LOOKED_AT = 300
"""Lines, at the top and in the middle."""
SPARE_COLUMNS = 8
ENCODINGS = ["utf_8", "utf_16", "cp1252"]
EMPTY = ["", "-", "--", "?", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NAN", "null", "NULL", "None"]
_NUMBER = re.compile(r"[-+\u2212]?((\d{1,3}([.,' \u00a0\u202f]\d{3})+|\d+)([.,]\d*)?|[.,]\d+)([eE][-+]?\d+)?|-?inf")
_UNIT = re.compile(r"[(\[].*|.*[/°%].*|m?s|sec|[kcm]?m|rad|K|V|Pa")


def _is_value(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell) or DATE.fullmatch(cell))


def _cells(line: str, separator: str) -> list[str]:
    line = line.lstrip("#% ")
    if separator == " ":  # a unit in brackets stays with its name
        return [cell.strip('"') for cell in re.findall(r'"[^"]*"|\S+(?: +[(\[][^\d\s()]\S*[)\]])?', line)]
    return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])]


def _separator(lines: list[str]) -> str:
    """Of those that most lines have, the one that makes the most cells numbers or dates."""
    marks = [mark for mark in "\t;|, " if 2 * sum(mark in line for line in lines) > len(lines)]
    shares = [
        np.mean([_is_value(cell.strip("()")) for line in lines for cell in _cells(line, mark) if cell])
        for mark in marks
    ]
    # Spaces also stand inside remarks and dates.
    return marks[np.argmax(np.subtract(shares, [0.3 * (mark == " ") for mark in marks]))] if marks else ";"


def _decimal_mark(rows: list[list[str]], name: str) -> str:
    text = "\n".join(cell for row in rows for cell in row if _NUMBER.fullmatch(cell))
    if re.search(r",(?!\d{3}(\D|$))|^\W?0,|\d{4},|\.\d{3},", text, re.MULTILINE):
        return ","
    if "," in text and not re.search(r",\d{3}[.,]|\.(?!\d{3}$)\d|^\W?0\.", text, re.MULTILINE):
        cell = next(cell for cell in text.split("\n") if "," in cell)
        raise KoopmakeError(
            f"{name}: the comma in {cell!r} may mark decimals or thousands. Save it with decimal points."
        )
    return "."


def _top(rows: list[list[str]], is_value: np.ndarray) -> tuple[list[str] | None, int]:
    """The header, if there is one, and the number of lines above the data. `is_value` is by column."""
    cells = [list(itertools.compress(row, is_value)) for row in rows]
    is_data = [
        2 * sum(map(_is_value, row)) > is_value.sum() and all(_is_value(c) or c in EMPTY for c in row) for row in cells
    ]
    first = is_data.index(True) if any(is_data) else len(rows)
    # A title does not reach across the table, and only a row index or a column of remarks may lack a name.
    wide = [
        row for row, kept in zip(rows[:first], cells, strict=False) if len(kept) >= is_value.sum() - 1 and all(kept[1:])
    ]
    wide = [row for row in wide if sum(map(bool, row)) > is_value.sum() / 2 or not row[0]]
    wide = [row for row in wide if any(row)][-2:]
    has_units = len(wide) == 2 and any(map(_UNIT.fullmatch, wide[1])) and not any(map(names.is_time, wide[1]))
    return wide[-1 - has_units] if wide else None, first


def _holds_positions(first: pd.Series, rest: pd.DataFrame) -> bool:
    """Whether a first row of numbers is a header: it rises, and the next rows do not follow on from it."""
    positions, later = first.to_numpy(float)[1:], rest.iloc[:20, 1:].to_numpy(float)
    jumps = np.abs(np.diff([positions, *later], axis=0)).max(axis=1, initial=0)
    is_rising = len(positions) > 1 and len(jumps) > 1 and (np.diff(positions) > 0).all()
    return is_rising and (
        pd.isna(first.iloc[0])
        or (first == range(len(first))).all()
        or (len(first) > 5 and jumps[0] > 4 * jumps[1:].max())
    )


def read_table(text: str, name: str) -> pd.DataFrame:
    """Indexed by line number. A column of text keeps its cells as they are."""
    text = re.sub(r"\r\n?", "\n", text).replace("\u2212", "-").strip("\ufeff\x1a")
    lines = [line for line in text[len(text) // 2 :].split("\n", LOOKED_AT)[1:LOOKED_AT] if re.match(r"[^#]*\d", line)]
    if not (lines := lines or re.findall(r"(?m)^[^#\n]*\d.*", text)[-1:]):
        raise KoopmakeError(f"{name} is empty, or holds no numbers. It needs a row for each time.")
    if (separator := _separator(lines)) == " ":  # flow solvers put vectors in brackets
        text, *lines = (re.sub(r"\((?=[-\d.])|(?<=\d)\)", " ", part) for part in (text, *lines))
    head = text.split("\n", LOOKED_AT)[:LOOKED_AT]
    if separator == "," and all(re.fullmatch(r'"?-?\d+(,\d+)?"?', line) for line in lines):
        if re.match(r"\W*\d", top := next(filter(None, head))) and not re.search(r",0\d", text):
            raise KoopmakeError(f"{name}: {top!r} may be one number or two. Add a header that names each column.")
        separator = "," if any(re.search(r"[^\W\d].*,", line) for line in head) else ";"
    rows = [_cells(line, separator) for line in lines]
    width = max(map(len, rows))
    is_value = np.array([any(_is_value(row[at]) for row in rows if at < len(row)) for at in range(width)])
    header, skipped = _top([[] if re.match(r"\s*#\W*\d", line) else _cells(line, separator) for line in head], is_value)
    body = (
        re.sub(r"(?m)^ *#(?!N/A).*", "", text.split("\n", skipped)[-1])
        if "#" in text
        else text.split("\n", skipped)[-1]
    )
    options = {"sep": r"\s+" if separator == " " else separator, "decimal": (mark := _decimal_mark(rows, name))}
    try:
        table = pd.read_csv(
            io.StringIO(body), names=range(width + SPARE_COLUMNS), na_values=EMPTY, skip_blank_lines=False,
            skipinitialspace=True, low_memory=False, index_col=False, **options,
        )  # fmt: skip
    except pd.errors.ParserError as error:
        raise KoopmakeError(
            f"{name} is no table after line {skipped} ({str(error).strip()}). Correct it there."
        ) from None
    table = table.set_axis(table.index + skipped + 1).dropna(how="all").apply(_with_numbers, mark=mark)
    if (stray := table.iloc[:, max(width, len(header or ())) :].select_dtypes("number").notna().any(axis=1)).any():
        raise KoopmakeError(f"{name}, line {stray.idxmax()}, has more numbers than the other lines. Correct it.")
    if (
        header is None
        and all(kind.kind in "fi" for kind in table.dtypes)
        and _holds_positions(table.iloc[0, :width], table.iloc[1:, :width])
    ):
        header, table = ["" if pd.isna(at) else f"{at:.15g}" for at in table.iloc[0, :width]], table.iloc[1:]
    if header is None or (separator == " " and len(header) not in (width, width - 1)):
        header = [f"column{number + 1}" for number in range(width)]
    header = [""] * (len(header) < width and is_value[-1]) + header  # R leaves its row names without a header
    table = table.iloc[:, : len(header)].set_axis(header[: table.shape[1]], axis=1)
    return table.loc[:, table.notna().any().to_numpy()]


def _with_numbers(column: pd.Series, mark: str) -> pd.Series:
    """A column that pandas left as text, with whatever cells are numbers in another spelling as numbers."""
    if column.dtype.kind in "biuf":
        return column
    text = column.astype("str").str.strip().replace(EMPTY, np.nan)
    plain = text.str.replace(rf"(?<=\d)[' \u00a0\u202f{'.' if mark == ',' else ','}](?=\d{{3}}(\D|$))", "", regex=True)
    numbers = pd.to_numeric(plain.str.replace(mark, ".") if mark == "," else plain, errors="coerce")
    return (
        numbers if numbers.count() == text.count() else numbers.astype(object).fillna(text) if numbers.count() else text
    )

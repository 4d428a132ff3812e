"""Text as a DataFrame. pandas parses it, once the separator, the header and the decimal mark are found."""

import csv
import io
import re
import statistics

import numpy as np
import pandas as pd

from koopmake.data import names
from koopmake.data.clock import DATE
from koopmake.errors import KoopmakeError

LOOKED_AT, SPARE_COLUMNS = 300, 8
EMPTY = ["", "-", "--", "?", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NAN", "null", "NULL", "None"]
_NUMBER = re.compile(r"[-+]?((\d{1,3}([.,' \u00a0\u202f]\d{3})+|\d+)([.,]\d*)?|[.,]\d+)([eEdD][-+]?\d+)?|-?inf")
_NO_DATA = re.compile(r'(?m)^(?: *#(?!N/A).*|[ \t,;|"]*|(?=[^\d"\n]*$)(?!.*(?i:\bn/?an?\b|null|none|inf\b)).*)\n')
"""A comment, an empty row, or words alone, such as a footnote. A row of NaN is a gap, and stays."""


def _is_value(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell) or DATE.fullmatch(cell))


def _cells(line: str, separator: str) -> list[str]:
    if separator == " ":  # a unit in brackets stays with its name
        return [cell.strip('"') for cell in re.findall(r'"[^"]*"|\S+(?: +[(\[][^\d\s()]\S*[)\]])?', line.lstrip("#%"))]
    return [cell.strip() for cell in next(csv.reader([line.lstrip("#% ")], delimiter=separator), [])]


def _separator(lines: list[str], head: list[str], name: str) -> str:
    """Of those that most lines have, the one that makes the most cells values. Spaces also stand inside cells."""
    marks = [mark for mark in "\t;|, " if 2 * sum(mark in line for line in lines) > len(lines)]
    if marks == [","] and all(re.fullmatch(r'"?-?\d+(,\d+)?"?', line) for line in lines):
        if lines[0] in head and not re.search(r"[^\W\d]|,0\d", "\n".join(head)):
            raise KoopmakeError(f"{name}: {lines[0]!r} may be one number or two. Add a header that names each column.")
        return "," if any(re.search(r"[^\W\d].*,", line) for line in head) else ";"
    shares = [np.mean([_is_value(c.strip("()")) for line in lines for c in _cells(line, mark) if c]) for mark in marks]
    return marks[np.argmax(np.subtract(shares, [0.3 * (mark == " ") for mark in marks]))] if marks else ";"


def _decimal_mark(rows: list[list[str]], name: str) -> str:
    text = "\n".join(cell for row in rows for cell in row if _NUMBER.fullmatch(cell))
    if re.search(r"(?m),(?!\d{3}(\D|$))|^\W?0,|\d{4},|\.\d{3},", text):
        return ","
    if (cell := re.search(".*,.*", text)) and not re.search(r"(?m),\d{3}[.,]|\.(?!\d{3}$)\d|^\W?0\.", text):
        raise KoopmakeError(f"{name}: the comma in {cell[0]!r} may mark decimals or thousands. Use decimal points.")
    return "."


def _holds_positions(rows: list[list[str]]) -> bool:
    """Whether a first row of rising numbers is a header: it names a column, or the next do not follow on from it."""
    values = pd.DataFrame(rows).apply(pd.to_numeric, errors="coerce").to_numpy(float)
    jumps, is_count = np.abs(np.diff(values, axis=0)), np.array_equal(values[0], range(max(3, values.shape[1])))
    is_apart = values.shape[1] > 5 and len(jumps) > 1 and jumps[0].max() > 4 * jumps[1:].max()
    is_named = any(_is_value(later) and not _is_value(cell) for cell, later in zip(rows[0], rows[-1], strict=True))
    return (np.diff(values[0][np.isfinite(values[0])]) > 0).all() and (is_named or is_count or is_apart)


def _header(head: list[list[str]], rows: list[list[str]], separator: str) -> tuple[list[str], int]:
    """The columns' names, and the number of lines above the data."""
    width, values = (statistics.mode(counts) for counts in (map(len, rows), (sum(map(_is_value, row)) for row in rows)))
    first = next((at for at, row in enumerate(head) if 2 * sum(map(_is_value, row)) > values), len(head))
    # A title does not reach across the table. Below the header may stand a row of units.
    wide = [row for row in head[:first] if sum(map(bool, row)) >= max(values - 1, min(values, 2))]
    wide = [row for row in wide if separator != " " or len(row) == width]
    wide = [row for row in wide if any(map(names.is_time, row))][-1:] or wide
    wide = wide[:1] + [row for row in wide[1:] if not any(re.fullmatch(r"[(\[].*|\w+/\w+|\w?[sm]", c) for c in row)]
    if (
        not wide
        and (top := [row for row in head[first:][:20] if len(row) == width])
        and width > 2
        and _holds_positions(top)
    ):
        return head[first], first + 1
    header = wide[-1] if wide else [f"column{number + 1}" for number in range(width)]
    return [""] * (len(header) < values) + header, first  # R gives its row names no header


def _with_numbers(column: pd.Series, mark: str) -> pd.Series:
    """With the cells that are numbers in another spelling than pandas knows as numbers."""
    if column.dtype.kind in "biuf":
        return column
    text = column.astype("str").str.strip().replace(EMPTY, np.nan)
    grouping = rf"(?<=\d)[' {'.' if mark == ',' else ','}](?=\d{{3}}(\D|$))"
    plain = text.str.normalize("NFKC").str.replace(grouping, "", regex=True).str.replace(mark, ".")
    numbers = pd.to_numeric(plain.str.replace(r"(?<=\d)[dD](?=[-+]\d)", "e", regex=True), errors="coerce")
    return numbers if numbers.count() == text.count() else numbers.astype(object).fillna(text)


def read_table(text: str, name: str) -> pd.DataFrame:
    """Indexed by line number."""
    text = re.sub(r"\r\n?", "\n", text).replace("\u2212", "-").strip("\ufeff\x1a") + "\n"
    middle = text[len(text) // 2 :][: 10**6].split("\n")[1:-1][:LOOKED_AT] or text.split("\n")[-2:]
    if not (lines := [line for line in middle if re.match(r"[^#]*\d", line)] or re.findall(r"(?m)^.*\d.*", text)[-1:]):
        raise KoopmakeError(f"{name} is empty, or holds no numbers. It needs a row for each time.")
    if (separator := _separator(lines, text.split("\n", LOOKED_AT)[:-1], name)) == " ":
        text, *lines = (re.sub(r"\((?=[-\d.])|(?<=\d)\)", " ", part) for part in (text, *lines))  # vectors' brackets
    head = [[] if re.match(r"#\W*\d", line) else _cells(line, separator) for line in text.split("\n", LOOKED_AT)[:-1]]
    header, above = _header(head, rows := [_cells(line, separator) for line in lines], separator)
    parts, mark = _NO_DATA.split(text.split("\n", above)[-1]), _decimal_mark(rows, name)
    options = {"sep": separator.replace(" ", r"\s+"), "decimal": mark, "na_values": EMPTY, "skipinitialspace": True}
    body, columns = io.BytesIO("".join(parts).encode()), range(len(header) + SPARE_COLUMNS)
    try:
        chunks = pd.read_csv(body, names=columns, chunksize=5_000_000 // len(columns), low_memory=False, **options)
        table = pd.concat(chunk.dropna(axis=1, how="all").apply(_with_numbers, mark=mark) for chunk in chunks)
    except ValueError as error:
        raise KoopmakeError(f"{name} is no table below its header ({str(error).strip()}). Correct it.") from None
    counts = [part.count("\n") for part in parts]
    table.index = (above + 1 + np.arange(sum(counts)) + np.repeat(range(len(parts)), counts))[: len(table)]
    if (stray := table.loc[:, table.columns >= len(header)].select_dtypes("number").notna().any(axis=1)).any():
        raise KoopmakeError(f"{name}, line {stray.idxmax()}, has more numbers than the header. Correct it.")
    return table.reindex(columns=range(len(header))).set_axis(header, axis=1)

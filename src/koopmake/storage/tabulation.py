"""A table of results: a dataset with one variable per column along `row`, and the same as text."""

from collections.abc import Sequence
from typing import Any

import pandas as pd
import xarray as xr


def table_of(rows: Sequence[dict[str, Any]], keys: Sequence[str]) -> xr.Dataset:
    """`keys` are the columns that identify a row."""
    labels = [", ".join(str(row[key]) for key in keys) for row in rows]
    return xr.Dataset({column: ("row", [row[column] for row in rows]) for column in rows[0]}, {"row": labels})


def as_csv(numbers: xr.Dataset) -> str:
    return numbers.to_dataframe().to_csv(index=False, lineterminator="\n")


def _markdown_cell(value: object) -> str:
    if pd.isna(value):
        return ""
    return f"{value:.4g}" if isinstance(value, float) else str(value).replace("|", r"\|")


def as_markdown(numbers: xr.Dataset) -> str:
    return numbers.to_dataframe().map(_markdown_cell).to_markdown(index=False, disable_numparse=True)


def as_files(numbers: xr.Dataset, preset: str) -> dict[str, bytes]:
    return {".csv": as_csv(numbers).encode(), ".md": f"Preset: {preset}\n\n{as_markdown(numbers)}\n".encode()}

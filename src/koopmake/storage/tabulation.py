"""A table of results: a dataset with one variable per column along `row`, and the same as text."""

from collections.abc import Sequence
from typing import Any

import pandas as pd
import xarray as xr

from koopmake.storage.repeats import medians, range_of


def table_of(rows: Sequence[dict[str, Any]], keys: Sequence[str]) -> xr.Dataset:
    """`keys` are the columns that identify a row."""
    labels = [", ".join(str(row[key]) for key in keys) for row in rows]
    return xr.Dataset({column: ("row", [row[column] for row in rows]) for column in rows[0]}, {"row": labels})


def as_csv(numbers: xr.Dataset) -> str:
    """A column that depends on the seed is followed by its least and greatest value."""
    columns = {}
    for name, values in medians(numbers).items():
        columns[name] = values
        columns |= dict(zip((f"{name}_min", f"{name}_max"), range_of(numbers, str(name)) or (), strict=False))
    return xr.Dataset(columns).to_dataframe().to_csv(index=False, lineterminator="\n")


def as_cell(value: object) -> str:
    if pd.isna(value):
        return ""
    return f"{value:.4g}" if isinstance(value, float) else str(value)


def as_markdown(numbers: xr.Dataset) -> str:
    cells = medians(numbers).to_dataframe().map(as_cell)
    for name in cells:
        if extremes := range_of(numbers, name):
            spans = zip(cells[name], *(map(as_cell, extreme.values.tolist()) for extreme in extremes), strict=True)
            cells[name] = [cell if low == high else f"{cell} ({low} to {high})" for cell, low, high in spans]
    return cells.map(lambda cell: cell.replace("|", r"\|")).to_markdown(index=False, disable_numparse=True)


def as_files(numbers: xr.Dataset, preset: str) -> dict[str, bytes]:
    seeds = f". Medians of {numbers.sizes['seed']} seeds, with their range." if "seed" in numbers.dims else ""
    return {".csv": as_csv(numbers).encode(), ".md": f"Preset: {preset}{seeds}\n\n{as_markdown(numbers)}\n".encode()}

"""A table as a dataset: one variable per column, along the dimension `row`."""

from collections.abc import Sequence
from typing import Any

import xarray as xr


def table_of(rows: Sequence[dict[str, Any]], keys: Sequence[str]) -> xr.Dataset:
    """`keys` are the columns that identify a row."""
    labels = [", ".join(str(row[key]) for key in keys) for row in rows]
    return xr.Dataset({column: ("row", [row[column] for row in rows]) for column in rows[0]}, {"row": labels})

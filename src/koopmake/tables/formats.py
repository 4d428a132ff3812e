"""A table's numbers as text."""

import pandas as pd
import xarray as xr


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

"""What a job is handed."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import xarray as xr

from koopmake.netcdf import read_dataset


@dataclass(frozen=True)
class Task:
    name: str
    preset: str
    settings: dict[str, Any]
    seed: int
    inputs: dict[str, Path]
    plugin: Any
    checkpoint: Path
    """Where unfinished work may be kept. Only a job with the same digest is given the same path."""

    def read(self, role: str) -> xr.Dataset:
        return read_dataset(self.inputs[role])

"""Reading and writing the netCDF files that hold every stored result."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import netCDF4
import numpy as np
import xarray as xr

from koopmake.errors import KoopmakeError
from koopmake.storage.files import replacing


class Streamed(NamedTuple):
    """A dataset with one variable too large for memory, which arrives in blocks along its first dimension."""

    skeleton: xr.Dataset
    variable: str
    dims: tuple[str, ...]
    blocks: Iterable[np.ndarray]


def write_dataset(dataset: xr.Dataset, path: Path, *, is_sealed: bool = False) -> None:
    with replacing(path, is_sealed=is_sealed) as partial:
        dataset.to_netcdf(partial, engine="netcdf4", auto_complex=True)


def write_streamed(streamed: Streamed, path: Path) -> None:
    with replacing(path) as partial:
        streamed.skeleton.to_netcdf(partial, engine="netcdf4")
        # xarray cannot write part of a variable without dask.
        with netCDF4.Dataset(partial, "a") as file:
            variable = file.createVariable(streamed.variable, "f4", streamed.dims, fill_value=False)
            written = 0
            for block in streamed.blocks:
                variable[written : written + len(block)] = block
                written += len(block)


def open_dataset(path: Path, **decoding: Any) -> xr.Dataset:
    """Open `path` without reading its variables yet."""
    if not path.is_file():
        raise KoopmakeError(f"There is no file {path}. Check the path.")
    try:
        return xr.open_dataset(path, engine="netcdf4", cache=False, **decoding)
    except OSError as error:
        raise KoopmakeError(
            f"{path} is not a whole netCDF file ({error.strerror}). If it was cut short, copy or build it again."
        ) from None
    except ValueError as error:
        raise KoopmakeError(f"{path} has metadata that cannot be decoded. Correct it there: {error}") from None


def read_dataset(path: Path) -> xr.Dataset:
    with open_dataset(path) as dataset:
        return dataset.load()

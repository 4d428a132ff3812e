"""A forecast as a file, in the shape that the model's data had."""

from pathlib import Path

import numpy as np
import scipy.io
import xarray as xr

from koopmake.data.layout import Layout
from koopmake.errors import KoopmakeError
from koopmake.storage.files import replacing
from koopmake.storage.netcdf import write_dataset

SUFFIXES = (".nc", ".npy", ".npz", ".mat", ".csv")


def require_writable_kind(path: Path) -> None:
    if path.suffix.lower() not in SUFFIXES:
        raise KoopmakeError(f"The output {path} should end in one of {', '.join(SUFFIXES)}.")


def _as_text(label: object) -> object:
    """A spreadsheet would run a label that starts like a formula."""
    return f"'{label}" if isinstance(label, str) and label.startswith(("=", "+", "-", "@")) else label


def _as_csv(forecast: xr.Dataset, layout: Layout) -> str:
    field = next(iter(forecast.values()))
    if len(forecast) > 1 or len(layout.state.dims) != 1 or field.dtype.kind == "c":
        raise KoopmakeError(f"A state of {layout.describe()} does not fit in a row of a CSV. Write .nc instead.")
    table = field.to_series().unstack(list(layout.state.dims), sort=False)
    return table.rename(columns=_as_text).to_csv(lineterminator="\n")


def write_forecast(forecast: xr.Dataset, layout: Layout, path: Path) -> None:
    suffix = path.suffix.lower()
    if suffix == ".csv":
        with replacing(path) as partial:
            partial.write_text(_as_csv(forecast, layout), encoding="utf-8")
        return
    forecast = forecast.transpose(..., layout.time_name) if layout.time_is_last else forecast
    if suffix == ".nc":
        write_dataset(forecast, path)
        return
    if suffix == ".npy" and len(forecast) > 1:
        raise KoopmakeError("A .npy file holds one variable, and this forecast has several. Write .npz or .nc instead.")
    arrays = {
        str(name): one.values.astype(str)
        if one.dtype.kind in "OM" and (suffix, one.dtype.kind) != (".npz", "M")
        else one.values
        for name, one in forecast.variables.items()
    }
    with replacing(path) as partial, partial.open("wb") as file:
        if suffix == ".npy":
            np.save(file, next(iter(forecast.values())).values)
        elif suffix == ".npz":
            np.savez(file, allow_pickle=False, **arrays)
        else:
            scipy.io.savemat(file, arrays)

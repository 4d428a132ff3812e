"""Checking a user's series, once, at the boundary."""

from typing import Any

import numpy as np
import xarray as xr

from koopmake.arguments import require_finite, unmasked
from koopmake.errors import KoopmakeError
from koopmake.sampling import even_step


def time_first(series: xr.DataArray, name: str) -> xr.DataArray:
    if "time" not in series.dims or series.ndim > 2:
        raise KoopmakeError(f"{name} should have the dimension 'time' and at most one more, but has {series.dims}.")
    return series.transpose("time", ...)


def time_step(series: xr.DataArray, name: str) -> Any:
    """The spacing of the time coordinate, in its own type, or None if there is none to take."""
    if "time" not in series.coords or series.sizes["time"] < 2:
        return None
    return even_step(series.time.values, name)


def variable_names(series: Any) -> list[str] | None:
    """The labels of a DataArray's variables, if it has any."""
    dims = [dim for dim in series.dims if dim != "time"] if isinstance(series, xr.DataArray) else []
    return [str(name) for name in series[dims[0]].values] if dims and dims[0] in series.coords else None


def checked_samples(series: Any, name: str) -> np.ndarray:
    """A float64 array (..., time, variable). A one-dimensional series has one variable."""
    array = unmasked(time_first(series, name) if isinstance(series, xr.DataArray) else series)
    if array.dtype.kind not in "fiu" or array.ndim == 0 or array.size == 0:
        raise KoopmakeError(f"{name} should be real numbers shaped (time, variable), not {array.dtype} {array.shape}.")
    require_finite(array, name)
    return np.array(array[:, None] if array.ndim == 1 else array, float)

"""Checking a user's series, once, at the boundary."""

from typing import Any

import numpy as np
import xarray as xr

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


def checked_samples(series: Any, name: str) -> np.ndarray:
    """A float64 array (..., time, variable). A one-dimensional series has one variable."""
    array = np.asarray(time_first(series, name) if isinstance(series, xr.DataArray) else series)
    if array.dtype.kind not in "fiu" or array.ndim == 0 or array.size == 0:
        raise KoopmakeError(f"{name} should be real numbers shaped (time, variable), not {array.dtype} {array.shape}.")
    if np.ma.is_masked(series):
        array = np.ma.filled(series.astype(float), np.nan)
    if not np.isfinite(array).all():
        where = tuple(np.argwhere(~np.isfinite(array))[0].tolist())
        raise KoopmakeError(f"{name} holds {array[where]} at index {where}. Fill the gap, or use a part without one.")
    return np.array(array[:, None] if array.ndim == 1 else array, float)

"""A fitted forecaster as users meet it: checked input, arrays or xarray, and its file."""

import json
import warnings
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import jax
import numpy as np
import xarray as xr

from koopmake.data.clock import even_step, same_step
from koopmake.data.limits import checked_steps, require_finite, unmasked
from koopmake.errors import KoopmakeError
from koopmake.forecast.settings import HISTORY, METHODS
from koopmake.forecast.stepper import Stepper, roll_out
from koopmake.storage.formats import FORECASTER, upgraded
from koopmake.storage.netcdf import write_dataset
from koopmake.storage.weights import restore_tree, template_of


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


class Forecaster:
    """Continues a series. It computes in float64 and leaves the precision of other JAX code as it is.

    >>> forecaster = koopmake.fit_forecaster(series, dt=0.02)
    >>> forecaster.forecast(series, steps=2500).shape
    (2500, 3)
    """

    def __init__(self, dataset: xr.Dataset) -> None:
        self.dataset = dataset = upgraded(dataset, FORECASTER)
        kind = resolve_name(METHODS[dataset.attrs["method"]].fitter).model
        self.model: Stepper = restore_tree(template_of(kind, dataset, "weights"), dataset, "weights")
        self.method: str = dataset.attrs["method"]
        self.dt = float(dataset.attrs["dt"])
        self.settings: dict[str, Any] = json.loads(dataset.attrs["settings"])
        """The options that it was fitted with, after the held-out tail chose among them."""
        self._names: list[str] | None = json.loads(dataset.attrs["variables"])

    def __repr__(self) -> str:
        return f"Forecaster(method={self.method!r}, dt={self.dt}, settings={self.settings})"

    def save(self, path: str | Path) -> None:
        write_dataset(self.dataset, Path(path))

    def forecast(self, history: Any, steps: int) -> Any:
        """The `steps` samples that follow `history` (time, variable). An array may have leading batch axes."""
        if isinstance(history, xr.DataArray):
            return self._forecast_labelled(time_first(history, "history"), steps)
        samples = checked_samples(history, "history")
        *batch, length, variables = samples.shape
        if variables != len(self.model.scaling.mean) or length < self.model.least_history:
            raise KoopmakeError(
                f"history should be shaped (time, {len(self.model.scaling.mean)}), with at least "
                f"{self.model.least_history} times, but its shape is {np.shape(history)}."
            )
        steps = checked_steps(steps, bytes_per_step=samples.nbytes // length)
        with jax.enable_x64():
            recent = samples.reshape(-1, length, variables)[:, -HISTORY:]
            forecast = np.array(roll_out(self.model, recent, steps))
        if not (is_finite := np.isfinite(forecast).all(axis=(0, 2))).all():
            message = (
                f"The forecast overflowed at step {is_finite.argmin() + 1}: it left the region of the training data."
            )
            warnings.warn(message, RuntimeWarning, stacklevel=2)
        return forecast.reshape(*batch, steps, *np.shape(history)[len(batch) + 1 :])

    def _forecast_labelled(self, history: xr.DataArray, steps: int) -> xr.DataArray:
        if self._names and (names := variable_names(history)) and names != self._names:
            if sorted(names) != sorted(self._names):
                raise KoopmakeError(f"history has the variables {names}, but the forecaster knows {self._names}.")
            order = [names.index(name) for name in self._names]
            return self._forecast_labelled(history[:, order], steps)[:, np.argsort(order)]
        others = history.isel(time=-1, drop=True)
        forecast = xr.DataArray(
            self.forecast(history.values, steps), others.coords, history.dims, history.name, history.attrs
        )
        if "time" not in history.coords:
            return forecast
        step, is_numeric = time_step(history, "history"), history.time.dtype.kind in "fiu"
        if step is None and not is_numeric:
            raise KoopmakeError("history needs at least two dates, to give the forecast's.")
        if is_numeric and step is not None and not same_step(step, self.dt):
            raise KoopmakeError(f"history has the time step {step:g}, and the forecaster {self.dt:g}. Resample it.")
        times = history.time.values[-1] + (self.dt if is_numeric else step) * np.arange(1, steps + 1)
        return forecast.assign_coords(time=("time", times, history.time.attrs))

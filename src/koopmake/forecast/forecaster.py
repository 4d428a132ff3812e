"""A fitted forecaster as users meet it: checked input in any form, and its file."""

import json
import math
import warnings
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import jax
import numpy as np
import xarray as xr

from koopmake.data.clock import Clock
from koopmake.data.layout import Layout
from koopmake.data.limits import checked_steps
from koopmake.data.quantities import Bounds
from koopmake.data.settings import Reading
from koopmake.data.states import read_history
from koopmake.errors import KoopmakeError
from koopmake.forecast.settings import HISTORY, METHODS
from koopmake.forecast.stepper import Stepper, roll_out
from koopmake.storage.formats import FORECASTER, upgraded
from koopmake.storage.netcdf import write_dataset
from koopmake.storage.weights import restore_tree, template_of


class Forecaster:
    """Continues a series. It computes in float64 and leaves the precision of other JAX code as it is.

    >>> forecaster = koopmake.fit_forecaster(series, dt=0.02)
    >>> forecaster.forecast(series, steps=2500).shape
    (2500, 3)
    """

    def __init__(self, dataset: xr.Dataset) -> None:
        self.dataset = dataset = upgraded(dataset, FORECASTER)
        self.method: str = dataset.attrs["method"]
        kind = resolve_name(METHODS[self.method].fitter).model
        self.model: Stepper = restore_tree(template_of(kind, dataset, "weights"), dataset, "weights")
        self.dt = float(dataset.attrs["dt"])
        self.settings: dict[str, Any] = json.loads(dataset.attrs["settings"])
        """The options that it was fitted with, after the held-out tail chose among them."""
        self.layout, self._bounds = Layout.from_dataset(dataset), Bounds.from_dataset(dataset)
        self._reading = Reading(**json.loads(dataset.attrs.get("reading", "{}")))
        self._clock = Clock(float(dataset.attrs.get("time_step", self.dt)), dataset.attrs.get("time_unit", ""))

    def __repr__(self) -> str:
        return f"Forecaster(method={self.method!r}, dt={self.dt}, settings={self.settings})"

    def save(self, path: str | Path) -> None:
        write_dataset(self.dataset, Path(path))

    def forecast(self, history: Any, steps: int) -> Any:
        """The `steps` samples that follow `history`, in its form. An array may have leading batch axes."""
        given = read_history(history, self._reading, self.layout, self._clock, HISTORY)
        *batch, length, size = given.flat.shape
        if length < self.model.least_history:
            raise KoopmakeError(
                f"history needs {self.model.least_history} samples with no gap at its end, but has {length}."
            )
        steps = checked_steps(steps, bytes_per_step=8 * math.prod(batch) * size)
        recent, leads = given.flat.reshape(-1, length, size)[:, -HISTORY:].astype(float), np.arange(1, steps + 1)
        with jax.enable_x64():
            forecast = np.array(roll_out(self.model, recent, steps))
        if self._bounds:
            self._bounds.rein_in(
                forecast, recent[:, -1], leads, self._bounds.first_escape(forecast, recent[:, -1], leads)
            )
        if not (is_finite := np.isfinite(forecast).all(axis=(0, 2))).all():
            warnings.warn(
                f"The forecast overflowed at step {is_finite.argmin() + 1}: it left the region of the training data.",
                RuntimeWarning,
                stacklevel=2,
            )
        return given.restore(forecast.reshape(*batch, steps, size))

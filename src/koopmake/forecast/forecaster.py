"""A fitted forecaster as users meet it."""

import json
import warnings
from pkgutil import resolve_name
from typing import Any

import numpy as np
import xarray as xr

from koopmake.data.clock import Clock
from koopmake.data.continuing import FittedModel, whole_tail
from koopmake.data.settings import Reading
from koopmake.errors import KoopmakeError
from koopmake.forecast.delays import FAMILY_RIDGES, DelayMap
from koopmake.forecast.search import Blend
from koopmake.forecast.settings import AUTO, METHODS
from koopmake.forecast.stepper import Predictor
from koopmake.storage.formats import FORECASTER, upgraded
from koopmake.storage.weights import restore_tree, template_of


def _restored(kind: type, dataset: xr.Dataset, prefix: str) -> Any:
    return restore_tree(template_of(kind, dataset, prefix), dataset, prefix)


def _kind_of(method: str) -> type:
    return resolve_name(METHODS[method].fitter).model


class Forecaster(FittedModel):
    """Continues a series. It computes in float64 and leaves the precision of other JAX code as it is.

    >>> forecaster = koopmake.fit_forecaster(series, dt=0.02)
    >>> forecaster.forecast(series, steps=2500).shape
    (2500, 3)
    """

    def __init__(self, dataset: xr.Dataset) -> None:
        dataset = upgraded(dataset, FORECASTER)
        clock = Clock(float(dataset.attrs.get("time_step", dataset.attrs["dt"])), dataset.attrs.get("time_unit", ""))
        super().__init__(dataset, clock, Reading(**json.loads(dataset.attrs.get("reading", "{}"))))
        self.method: str = dataset.attrs["method"]
        self.settings: dict[str, Any] = json.loads(dataset.attrs["settings"])
        """The options that held-out data chose. For `auto`, those of each of its `members`, the best first."""
        self.model: Predictor | Blend
        if self.method == AUTO:
            members = self.settings["members"]
            kinds = [DelayMap if each["family"] in FAMILY_RIDGES else _kind_of(each["family"]) for each in members]
            models = [_restored(kind, dataset, f"weights.member{number}") for number, kind in enumerate(kinds)]
            self.model = Blend(models, np.array([each["cost"] for each in members]))
        else:
            self.model = _restored(_kind_of(self.method), dataset, "weights")
        self.history = self.model.history

    def __repr__(self) -> str:
        shown = f"{len(self.settings['members'])} members" if self.method == AUTO else f"settings={self.settings}"
        return f"Forecaster(method={self.method!r}, dt={self.dt}, {shown})"

    @property
    def least_history(self) -> int:
        return self.model.least_history

    def continued(self, histories: np.ndarray, ahead: np.ndarray) -> np.ndarray:
        """Each from its samples since the last gap."""
        lengths, size = np.array([whole_tail(each) for each in histories]), self.layout.size
        if lengths.min(initial=self.history) < self.least_history:
            raise KoopmakeError(
                f"history needs {self.least_history} sample(s) with no gap at its end, but has {lengths.min()}."
            )
        forecast, leads = np.empty((*ahead.shape[:2], size)), np.arange(1, ahead.shape[1] + 1)
        for length in np.unique(lengths):
            alike = lengths == length
            forecast[alike] = self.model.roll(histories[alike, -length:].astype(float), ahead[alike])
        if self.bounds:
            starts = histories[:, -1, :size]
            self.bounds.rein_in(forecast, starts, leads, self.bounds.first_escape(forecast, starts, leads))
        if not (is_finite := np.isfinite(forecast).all(axis=(0, 2))).all():
            warnings.warn(
                f"The forecast overflowed at step {is_finite.argmin() + 1}: it left the region of the training data.",
                RuntimeWarning,
                stacklevel=4,
            )
        return forecast

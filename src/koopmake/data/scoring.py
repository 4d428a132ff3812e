"""The error of forecasts on held-out windows, for any kind of model and for the baselines beside it."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

FLOOR = 1e-5
"""Added to each denominator, as in the authors' code, so that a state decayed to nothing cannot dominate."""

EXAMPLE_VALUES = 1_000_000
BLOCK_VALUES = 500_000

Forecast = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""From histories (window, time, column) and the drives ahead (window, step, drive) to (window, step, feature).

Where nothing drives the system, the second array has no columns, and only counts the steps.
"""
Error = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""Of a forecast against the truth, over the last axis."""


def relative_error(estimate: Any, target: Any, size: Any = None) -> Any:
    """The paper's measure, over the last axis of JAX or NumPy arrays: relative to the target, or to `size`."""
    return ((estimate - target) ** 2).mean(axis=-1) / (((target if size is None else size) ** 2).mean(axis=-1) + FLOOR)


def states_in(rows: np.ndarray, drives: int) -> np.ndarray:
    return rows[..., : rows.shape[-1] - drives]


def persistence(histories: np.ndarray, ahead: np.ndarray) -> np.ndarray:
    return np.repeat(states_in(histories[:, -1:], ahead.shape[-1]), ahead.shape[1], axis=1)


class Trial(NamedTuple):
    """Held-out forecasts to be made: each window holds a history, and then the truth."""

    windows: Sequence[np.ndarray]
    error: Error = relative_error
    history: int = 1
    drives: int = 0

    @property
    def horizon(self) -> int:
        return len(self.windows[0]) - self.history

    def _tried(self, forecast: Forecast, windows: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        histories, later = np.split(np.array(windows), [self.history], axis=1)
        truth = states_in(later, self.drives)
        return forecast(histories, later[..., truth.shape[-1] :]), truth

    def errors(self, forecast: Forecast) -> np.ndarray:
        """(window, lead). A forecast that overflowed is infinitely wrong, not missing."""
        block, errors = max(1, BLOCK_VALUES // self.windows[0].size), []
        with np.errstate(all="ignore"):
            for at in range(0, len(self.windows), block):
                errors.append(self.error(*self._tried(forecast, self.windows[at : at + block])))
        return np.nan_to_num(np.concatenate(errors, dtype=float), nan=np.inf, posinf=np.inf)

    def misses(self, forecast: Forecast, features: np.ndarray) -> np.ndarray:
        """(window, lead, feature): the forecast less the truth, in those features."""
        return self._replace(error=lambda guess, truth: guess[..., features] - truth[..., features]).errors(forecast)

    def mean_error(self, forecast: Forecast) -> float:
        with np.errstate(over="ignore"):
            return float(self.errors(forecast).mean())

    def assess(self, forecasts: dict[str, Forecast], split: str) -> xr.Dataset:
        """What a model file keeps: each method's error against the horizon, and the first method's first forecast."""
        start = states_in(self.windows[0][self.history - 1 : self.history], self.drives)
        with np.errstate(all="ignore"):
            (example,), (truth,) = self._tried(next(iter(forecasts.values())), self.windows[:1])
            by_horizon = [self.errors(forecast).mean(axis=0) for forecast in forecasts.values()]
        examples = np.array([np.concatenate([start, later]) for later in (truth, example)])
        count = np.clip(EXAMPLE_VALUES // truth.shape[1], 2, self.horizon + 1)
        shown = np.linspace(0, self.horizon, count).round().astype(int)
        return xr.Dataset(
            {
                "held_out_error": (("method", "horizon"), by_horizon, {"split": split, "forecasts": len(self.windows)}),
                "example": (("example_source", "example_step", "feature"), examples[:, shown]),
            },
            {
                "method": list(forecasts),
                "horizon": np.arange(1, self.horizon + 1),
                "example_source": ["truth", "forecast"],
                "example_step": shown,
            },
        )

"""The error of forecasts on held-out windows, for any kind of model and for the baselines beside it."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

FLOOR = 1e-5
"""Added to each denominator, as in the authors' code, so that a state decayed to nothing cannot dominate."""

EXAMPLE_VALUES = 1_000_000
BLOCK_VALUES = 500_000

Forecast = Callable[[np.ndarray, int], np.ndarray]
"""From histories (window, time, feature) and a number of steps to the (window, step, feature) that follow."""
Error = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""Of a forecast against the truth, over the last axis."""


def relative_error(estimate: Any, target: Any, size: Any = None) -> Any:
    """The paper's measure, over the last axis of JAX or NumPy arrays: relative to the target, or to `size`."""
    return ((estimate - target) ** 2).mean(axis=-1) / (((target if size is None else size) ** 2).mean(axis=-1) + FLOOR)


def persistence(histories: np.ndarray, steps: int) -> np.ndarray:
    return np.repeat(histories[:, -1:], steps, axis=1)


class Trial(NamedTuple):
    """Held-out forecasts to be made: each window holds a history, and then the truth."""

    windows: Sequence[np.ndarray]
    error: Error = relative_error
    history: int = 1

    @property
    def horizon(self) -> int:
        return len(self.windows[0]) - self.history

    def errors(self, forecast: Forecast) -> np.ndarray:
        """(window, lead). A forecast that overflowed is infinitely wrong, not missing."""
        block, errors = max(1, BLOCK_VALUES // self.windows[0].size), []
        with np.errstate(all="ignore"):
            for at in range(0, len(self.windows), block):
                histories, truth = np.split(np.array(self.windows[at : at + block]), [self.history], axis=1)
                errors.append(self.error(forecast(histories, self.horizon), truth))
        return np.nan_to_num(np.concatenate(errors, dtype=float), nan=np.inf, posinf=np.inf)

    def mean_error(self, forecast: Forecast) -> float:
        with np.errstate(over="ignore"):
            return float(self.errors(forecast).mean())

    def assess(self, forecasts: dict[str, Forecast], split: str) -> xr.Dataset:
        """What a model file keeps: each method's error against the horizon, and the first method's first forecast."""
        history, truth = np.split(self.windows[0], [self.history])
        with np.errstate(all="ignore"):
            example = next(iter(forecasts.values()))(history[None], self.horizon)[0]
            by_horizon = [self.errors(forecast).mean(axis=0) for forecast in forecasts.values()]
        examples = np.array([np.concatenate([history[-1:], later]) for later in (truth, example)])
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

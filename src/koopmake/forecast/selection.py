"""Choosing among fitted models by how they forecast the held-out tail of the series."""

import numpy as np

from koopmake.forecast.base import Stepper, roll_out
from koopmake.forecast.settings import HISTORY

TAIL_SHARE = 0.2
STARTS = 12
LONGEST_HORIZON = 250


def head_length(samples: int) -> int:
    return samples - min(round(TAIL_SHARE * samples), 5000)


def normalised_error(forecast: np.ndarray, truth: np.ndarray, deviation: np.ndarray) -> np.ndarray:
    """NRMSE over the last axis. A forecast that has overflowed has infinite error."""
    with np.errstate(over="ignore", invalid="ignore"):
        error = np.sqrt(np.mean(((forecast - truth) / deviation) ** 2, axis=-1))
    return np.where(np.isnan(error), np.inf, error)


def tail_score(model: Stepper, series: np.ndarray) -> float:
    """The mean log error of forecasts in the tail; lower is better.

    Errors grow exponentially, so this ranks models as their valid times would, even those that outlast the tail.
    """
    head = head_length(len(series))
    horizon = min(LONGEST_HORIZON, (len(series) - head) // 2)
    starts = np.linspace(head, len(series) - horizon, STARTS).astype(int)[:, None]
    forecast = np.asarray(roll_out(model, series[starts + np.arange(-min(HISTORY, head), 0)], horizon))
    error = normalised_error(forecast, series[starts + np.arange(horizon)], model.scaling.deviation)
    return float(np.log(np.clip(error, 1e-16, 10)).mean())

"""From a series to a forecaster: each setting is fitted on the head of the series, and its tail chooses."""

import json
from pkgutil import resolve_name
from typing import Any

import jax
import numpy as np
import xarray as xr

from koopmake.data.clock import same_step
from koopmake.errors import KoopmakeError
from koopmake.forecast.forecaster import Forecaster, checked_samples, time_first, time_step, variable_names
from koopmake.forecast.settings import HISTORY, METHODS
from koopmake.forecast.stepper import Stepper, roll_out
from koopmake.seeds import random_stream
from koopmake.settings import Positive, Settings, Whole
from koopmake.storage.fingerprint import code_fingerprint
from koopmake.storage.formats import FORECASTER
from koopmake.storage.provenance import as_attrs, made_with
from koopmake.storage.weights import tree_variables
from koopmake.systems.integration import VectorField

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


LEAST_SAMPLES = 50


class _Arguments(Settings):
    dt: Positive
    seed: Whole


def _settled_dt(series: Any, dt: float | None) -> float | None:
    step = time_step(time_first(series, "series"), "series") if isinstance(series, xr.DataArray) else None
    if step is None or series.time.dtype.kind not in "fiu":
        return dt
    if dt is not None and not same_step(dt, step):
        raise KoopmakeError(f"dt is {dt}, but the series' time step is {step:g}. Leave dt out, or correct it.")
    return dt or float(step)


def fit_forecaster(
    series: Any,
    dt: float | None = None,
    method: str = "reservoir",
    seed: int = 0,
    *,
    vector_field: VectorField | None = None,
    **options: Any,
) -> Forecaster:
    """Fit a forecaster to an evenly sampled `series` (time, variable).

    The hybrid needs `vector_field`, an imperfect du/dt = f(u). Each method's `options` are in docs/forecasters.md:
    where one holds several values, as the ridge does by default, the last fifth of the series chooses.
    """
    if method not in METHODS:
        raise KoopmakeError(f"There is no method {method!r}. Choose from: {', '.join(METHODS)}.")
    if (method == "hybrid") != callable(vector_field):
        raise KoopmakeError("The hybrid, and no other method, needs vector_field: a function from u to du/dt.")
    samples = checked_samples(series, "series")
    if samples.ndim != 2 or len(samples) < LEAST_SAMPLES:
        raise KoopmakeError(
            f"series should be shaped (time, variable), with at least {LEAST_SAMPLES} times, but its shape is "
            f"{np.shape(series)}. If time is its last axis, transpose it."
        )
    arguments = _Arguments.checked({"dt": _settled_dt(series, dt), "seed": seed})
    kind = resolve_name(METHODS[method].fitter)
    settings = kind.complete(METHODS[method].settings.checked(options, method), *samples.shape)
    combinations = list(settings.combinations())
    head = samples[: head_length(len(samples))] if len(combinations) > 1 else samples

    with jax.enable_x64():
        fitter = kind(head, arguments.dt, settings, random_stream(arguments.seed, method), vector_field)
        if len(combinations) > 1:
            settings = combinations[np.argmin([tail_score(model, samples) for model in fitter.fit(head, settings)])]
        (model,) = fitter.fit(samples, settings)

    attrs = arguments.model_dump() | {
        "method": method,
        "settings": settings.model_dump_json(),
        "variables": json.dumps(variable_names(series)),
    }
    attrs |= as_attrs(made_with(code_fingerprint((fit_forecaster,), frozenset([method]))))
    return Forecaster(xr.Dataset(tree_variables(model, "weights"), attrs=FORECASTER._asdict() | attrs))

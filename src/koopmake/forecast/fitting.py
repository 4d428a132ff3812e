"""From a series to a forecaster."""

import json
from typing import Any

import jax
import numpy as np
import xarray as xr

from koopmake.errors import KoopmakeError
from koopmake.fingerprint import code_fingerprint
from koopmake.forecast import forecaster_file
from koopmake.forecast.forecaster import Forecaster
from koopmake.forecast.integration import VectorField
from koopmake.forecast.methods import METHODS
from koopmake.forecast.selection import head_length, tail_score
from koopmake.forecast.series import checked_samples, time_first, time_step, variable_names
from koopmake.forecast.settings import METHOD_SETTINGS
from koopmake.provenance import as_attrs, made_with
from koopmake.sampling import same_step
from koopmake.seeds import random_stream
from koopmake.settings import Positive, Settings, Whole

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
    chosen = METHODS[method]
    settings = chosen.fitter.complete(METHOD_SETTINGS[method].checked(options, method), *samples.shape)
    combinations = list(settings.combinations())
    head = samples[: head_length(len(samples))] if len(combinations) > 1 else samples

    with jax.enable_x64():
        fitter = chosen.fitter(head, arguments.dt, settings, random_stream(arguments.seed, method), vector_field)
        if len(combinations) > 1:
            settings = combinations[np.argmin([tail_score(model, samples) for model in fitter.fit(head, settings)])]
        (model,) = fitter.fit(samples, settings)

    attrs = arguments.model_dump() | {
        "method": method,
        "settings": settings.model_dump_json(),
        "variables": json.dumps(variable_names(series)),
    }
    attrs |= as_attrs(made_with(code_fingerprint(__name__)))
    return Forecaster(forecaster_file.to_dataset(model, attrs))

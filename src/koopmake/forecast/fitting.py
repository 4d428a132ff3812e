"""From data to a forecaster: each setting is fitted on the head of the series, and its tail chooses."""

from pkgutil import resolve_name
from typing import Any

import jax
import numpy as np
import xarray as xr

from koopmake.data.quantities import Bounds, Spread
from koopmake.data.runs import trajectories_of
from koopmake.data.scoring import Trial
from koopmake.data.settings import Reading
from koopmake.data.splitting import Runs, whole_pieces
from koopmake.errors import KoopmakeError
from koopmake.forecast.forecaster import Forecaster
from koopmake.forecast.settings import HISTORY, METHODS
from koopmake.forecast.stepper import Series, Stepper, roll_out
from koopmake.seeds import random_stream
from koopmake.settings import Whole
from koopmake.storage.fingerprint import code_fingerprint
from koopmake.storage.formats import FORECASTER
from koopmake.storage.provenance import as_attrs, made_with
from koopmake.storage.weights import tree_variables
from koopmake.systems.integration import VectorField

TAIL_SHARE = 0.2
STARTS = 12
LONGEST_HORIZON = 250

LEAST_SAMPLES = 50


class _Arguments(Reading):
    seed: Whole = 0


def _tail_windows(series: Series, head: int) -> tuple[Runs, int]:
    """Forecasts that start in the tail, and the length of their histories, which may reach back before it."""
    longest = int(series.ages[head:].max()) + 1
    history = min(HISTORY, head, max(longest - (len(series.ages) - head), longest // 2))
    horizon = min(LONGEST_HORIZON, (len(series.ages) - head) // 2, longest - history)
    firsts = np.flatnonzero(series.spans(history + horizon - 1))
    firsts = firsts[firsts >= head - history] if (firsts >= head - history).any() else firsts[-1:]
    chosen = firsts[np.linspace(0, len(firsts) - 1, STARTS).astype(int)]
    return [series.values[first : first + history + horizon] for first in chosen], history


def _tail_score(model: Stepper, trial: Trial, bounds: Bounds) -> tuple[int, float]:
    """How many forecasts run away, and then the mean log error; lower is better.

    Errors grow exponentially, so the log ranks models as their valid times would, even those that outlast the tail.
    """
    escapes: list[float] = []

    def forecast(histories: np.ndarray, steps: int) -> np.ndarray:
        states = np.asarray(roll_out(model, histories, steps))
        escapes.extend(bounds.first_escape(states, histories[:, -1], np.arange(1, steps + 1)))
        return states

    errors = trial.errors(forecast)
    return int(np.isfinite(escapes).sum()), float(np.log(np.clip(errors, 1e-32, 100)).mean())


def fit_forecaster(
    series: Any,
    dt: float | None = None,
    method: str = "reservoir",
    seed: int = 0,
    *,
    vector_field: VectorField | None = None,
    **options: Any,
) -> Forecaster:
    """Fit a forecaster to `series`: an array (time, variable), or any data that `fit` takes, with its reading options.

    The hybrid needs `vector_field`, an imperfect du/dt = f(u). Each method's `options` are in docs/forecasters.md:
    where one holds several values, as the ridge does by default, the last fifth of the series chooses.
    """
    if method not in METHODS:
        raise KoopmakeError(f"There is no method {method!r}. Choose from: {', '.join(METHODS)}.")
    if (method == "hybrid") != callable(vector_field):
        raise KoopmakeError("The hybrid, and no other method, needs vector_field: a function from u to du/dt.")
    given = {key: options.pop(key) for key in Reading.model_fields if key in options}
    _Arguments.checked(given | {"dt": dt, "seed": seed})
    data = trajectories_of(series, reading := Reading(**given))
    # With dates, dt is the time per sample in the unit of the vector field.
    clock = data.clock if data.is_dated else data.clock.with_step(dt, "The series")
    pieces, dt = whole_pieces(data.runs), dt or clock.dt
    if sum(map(len, pieces)) < LEAST_SAMPLES:
        raise KoopmakeError(
            f"A forecaster needs {LEAST_SAMPLES} samples without a gap, and the series is {data.describe()}. If "
            f"time is its last axis, transpose it."
        )
    whole, kind = Series.of(pieces), resolve_name(METHODS[method].fitter)
    count = len(whole.ages)
    settings = kind.complete(METHODS[method].settings.checked(options, method), *whole.values.shape)
    combinations = list(settings.combinations())
    head = whole.head(count - min(round(TAIL_SHARE * count), 5000) if len(combinations) > 1 else count)
    spread = Spread.of([whole.values], pieces, data.layout)
    bounds = Bounds.of(data.runs, spread)

    with jax.enable_x64():
        fitter = kind(head, dt, settings, random_stream(seed, method), vector_field)
        if len(combinations) > 1:
            trial = spread.trial(*_tail_windows(whole, len(head.ages)))
            scores = [_tail_score(model, trial, bounds) for model in fitter.fit(head, settings)]
            settings = combinations[scores.index(min(scores))]
        (model,) = fitter.fit(whole, settings)

    attrs = FORECASTER._asdict() | {"method": method, "dt": dt, "seed": seed, "settings": settings.model_dump_json()}
    attrs |= {"time_step": clock.dt, "time_unit": clock.unit, "reading": reading.stated()}
    attrs |= made_with(code_fingerprint((fit_forecaster,), frozenset([method])))
    parts = (
        xr.Dataset(tree_variables(model, "weights")),
        data.layout.to_dataset(),
        bounds.to_dataset(),
    )
    return Forecaster(xr.merge(parts, combine_attrs="no_conflicts").assign_attrs(as_attrs(attrs)))

"""From data to a forecaster: the blend that `auto` finds, or a named method with the settings that a tail chooses."""

import json
from pkgutil import resolve_name
from typing import Any, NamedTuple

import jax
import numpy as np
import xarray as xr

from koopmake.data.bands import Bands, watched_features
from koopmake.data.continuing import names_and_arrays, with_held_out
from koopmake.data.quantities import Bounds, Spread
from koopmake.data.runs import Trajectories
from koopmake.data.scoring import Trial
from koopmake.data.settings import Reading
from koopmake.data.splitting import Runs, whole_pieces
from koopmake.errors import KoopmakeError
from koopmake.forecast.forecaster import Forecaster
from koopmake.forecast.search import Contest
from koopmake.forecast.settings import AUTO, HISTORY, METHODS, Forecasting, settled
from koopmake.forecast.stepper import Series, Stepper
from koopmake.storage.fingerprint import code_fingerprint
from koopmake.storage.formats import FORECASTER, as_attrs, made_with
from koopmake.storage.repeats import random_stream
from koopmake.storage.weights import tree_variables
from koopmake.systems.integration import VectorField

TAIL_SHARE = 0.2
STARTS, BAND_STARTS = 12, 64
LONGEST_HORIZON = 250

LEAST_SAMPLES = 50


class Fitted(NamedTuple):
    variables: dict[str, xr.Variable]
    settings: dict[str, Any]
    misses: dict[int, np.ndarray]
    """Held out, by the length of the history."""
    assessment: xr.Dataset
    """Of the first windows, which are the latest."""
    held_out: int
    """Samples."""


def _tail_windows(series: Series, head: int, count: int) -> tuple[Runs, int]:
    """Forecasts that start in the tail, and the length of their histories, which may reach back before it."""
    longest = int(series.ages[head:].max()) + 1
    history = min(HISTORY, head, max(longest - (len(series.ages) - head), longest // 2))
    horizon = min(LONGEST_HORIZON, (len(series.ages) - head) // 2, longest - history)
    firsts = np.flatnonzero(series.spans(history + horizon - 1))
    firsts = firsts[firsts >= head - history] if (firsts >= head - history).any() else firsts[-1:]
    chosen = firsts[np.linspace(0, len(firsts) - 1, count).astype(int)]
    return [series.values[first : first + history + horizon] for first in chosen], history


def _tail_score(model: Stepper, trial: Trial, bounds: Bounds) -> tuple[int, float]:
    """How many forecasts run away, and then the mean log error; lower is better.

    Errors grow exponentially, so the log ranks models as their valid times would, even those that outlast the tail.
    """
    escapes: list[float] = []

    def forecast(histories: np.ndarray, ahead: np.ndarray) -> np.ndarray:
        states = model.roll(histories, ahead)
        escapes.extend(bounds.first_escape(states, histories[:, -1], np.arange(1, ahead.shape[1] + 1)))
        return states

    errors = trial.errors(forecast)
    return int(np.isfinite(escapes).sum()), float(np.log(np.clip(errors, 1e-32, 100)).mean())


class NamedFit(NamedTuple):
    """One method on one series."""

    method: str
    options: dict[str, Any]
    dt: float
    seed: int
    field: VectorField | None

    def run(self, series: Series, own_from: int | None, spread: Spread, bounds: Bounds, *, is_assessed: bool) -> Fitted:
        """`own_from` is the first sample of the user's own held-out data, which then stands for the tail."""
        whole, kind = series.head(own_from or len(series.ages)), resolve_name(METHODS[self.method].fitter)
        settings = kind.complete(METHODS[self.method].settings.checked(self.options, self.method), *whole.values.shape)
        combinations, count = list(settings.combinations()), len(whole.ages)
        head = whole if own_from else whole.head(count - min(round(TAIL_SHARE * count), 5000))

        def fitter_of(part: Series) -> Any:
            return kind(part, self.dt, settings, random_stream(self.seed, self.method), self.field)

        with jax.enable_x64():
            if len(combinations) > 1:
                fitter, trial = fitter_of(head), spread.trial(*_tail_windows(series, len(head.ages), STARTS))
                tried = fitter.fit(head, settings)
                scores = [_tail_score(model, trial, bounds) for model in tried]
                settings, unseen = combinations[best := scores.index(min(scores))], tried[best]
            else:
                fitter, unseen = fitter_of(whole), is_assessed and fitter_of(head).fit(head, settings)[0]
            (model,) = fitter.fit(whole, settings)
        fitted = Fitted(
            tree_variables(model, "weights"), settings.model_dump(), {}, xr.Dataset(), len(series.ages) - len(head.ages)
        )
        if not is_assessed:
            return fitted
        trial = spread.trial(*_tail_windows(series, len(head.ages), BAND_STARTS))
        return fitted._replace(
            misses={1: trial.misses(unseen.roll, watched_features(spread))},
            assessment=trial.assess({"model": unseen.roll} | spread.baselines(), "validation"),
        )


def _automatic(search: Contest, settings: Forecasting, dt: float) -> Fitted:
    groups = list(search.regressions(lambda design: design.family in settings.candidates))
    for method in [each for each in settings.candidates if each in ("reservoir", "filtered")]:
        groups += search.steppers(method, dt, settings.seed)
    if not (finalists := search.finalists(groups)):
        raise KoopmakeError(
            f"No candidate of {', '.join(settings.candidates)} suits this data. Allow more of them, or use `fit` for a "
            "large state."
        )
    members = search.chosen(finalists)
    blend, variables = search.blend(members), dict[str, xr.Variable]()
    for number, model in enumerate(blend.members):
        variables |= tree_variables(model, f"weights.member{number}")
    described = [{"family": each.group.family, **each.group.labels[each.place], "cost": each.cost} for each in members]
    return Fitted(
        variables, {"members": described}, search.held_out_misses(members), search.assessment(members), search.held_out
    )


def forecaster_dataset(
    data: Trajectories,
    held_out: Runs | None,
    settings: Forecasting,
    options: dict[str, Any],
    field: VectorField | None = None,
    *,
    is_assessed: bool = True,
) -> xr.Dataset:
    """The content of its file. `options` are those of a named method."""
    # With dates, dt is the time per sample in the unit of the vector field.
    clock = data.clock if data.is_dated else data.clock.with_step(settings.dt, "The series")
    pieces, dt, method = whole_pieces(data.runs), settings.dt or clock.dt, settings.method
    if (count := sum(map(len, pieces))) < LEAST_SAMPLES:
        raise KoopmakeError(
            f"A forecaster needs {LEAST_SAMPLES} samples without a gap, and the series is {data.describe()}. If "
            f"time is its last axis, transpose it."
        )
    if held_out is not None and not whole_pieces(held_out):
        raise KoopmakeError("The validation data has no two samples in a row. Fill some of its gaps.")
    series, own_from = Series.of(pieces + whole_pieces(held_out or [])), count if held_out else None
    if method != AUTO:
        resolve_name(METHODS[method].fitter).complete(
            METHODS[method].settings.checked(options, method), count, data.layout.size
        )
    spread = Spread.of([series.values[:count]], pieces, data.layout)
    bounds = Bounds.of(data.runs, spread)
    if method == AUTO:
        fitted = _automatic(Contest(series, spread, data.drives, settings.horizon, own_from), settings, dt)
    else:
        fitted = NamedFit(method, options, dt, settings.seed, field).run(
            series, own_from, spread, bounds, is_assessed=is_assessed
        )

    reading = Reading(**{key: getattr(settings, key) for key in Reading.model_fields if key != "dt"})
    attrs = FORECASTER._asdict() | {
        "method": method,
        "dt": dt,
        "seed": settings.seed,
        "settings": json.dumps(fitted.settings),
    }
    attrs |= {"time_step": clock.dt, "time_unit": clock.unit, "reading": reading.stated()} | data.drives.to_attrs()
    attrs |= made_with(
        code_fingerprint((forecaster_dataset,), frozenset([method, *(settings.candidates if method == AUTO else ())]))
    )
    parts = [xr.Dataset(fitted.variables), data.layout.to_dataset(), bounds.to_dataset(), fitted.assessment]
    if fitted.misses:
        latest = slice(fitted.assessment.held_out_error.forecasts)
        parts.append(Bands.of(fitted.misses, spread, bounds.growth > 0, fitted.held_out, latest).to_dataset())
    return xr.merge(parts, combine_attrs="no_conflicts").assign_attrs(as_attrs(attrs))


def fit_forecaster(
    series: Any,
    dt: float | None = None,
    method: str = AUTO,
    seed: int = 0,
    *,
    controls: Any = None,
    parameters: Any = None,
    validation: Any = None,
    vector_field: VectorField | None = None,
    **options: Any,
) -> Forecaster:
    """Fit a forecaster to `series`: an array (time, variable), or any data that `fit` takes, with its reading options.

    By default it tries linear, kernel, polynomial, reservoir and filtered candidates, and blends those that forecast
    held-out parts of the series best. `validation` is held-out data of your own. `controls` and `parameters` are names
    in the data, or arrays beside it. The hybrid needs `vector_field`, an imperfect du/dt = f(u). Each method's
    `options` are in docs/forecasters.md.
    """
    named, arrays = names_and_arrays(controls=controls, parameters=parameters)
    settings, options = settled(options | named | {"dt": dt, "method": method, "seed": seed}, vector_field)
    data, held_out = with_held_out(series, settings.model_copy(update={"dt": None}), validation, arrays)
    return Forecaster(forecaster_dataset(data, held_out, settings, options, vector_field))

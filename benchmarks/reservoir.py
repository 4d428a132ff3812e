"""Fitting a reservoir of 300 units to Lorenz-63 and forecasting from 100 starts, against reservoirpy."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import xarray as xr

import koopmake
from koopmake.studies.lorenz.valid_time import normalised_error, valid_time
from koopmake.systems.odes import lorenz_system, orbit
from measuring import run_peer, timed, warm_seconds

DT, TRAINING, HISTORY, STEPS, THRESHOLD = 0.02, 5001, 200, 2500, 0.5
TUNING_STARTS, STARTS = 5300 + 300 * np.arange(12)[:, None], 10_000 + 300 * np.arange(100)[:, None]


def rows() -> Iterator[dict[str, Any]]:
    states = orbit(lorenz_system(), DT, int(STARTS.max()) + STEPS)
    series, histories = states[:TRAINING], states[STARTS + np.arange(-HISTORY, 0)]

    def mean_valid_time(forecast: np.ndarray) -> float:
        error = normalised_error(forecast, states[STARTS + np.arange(STEPS)], series.std(axis=0))
        labelled = xr.DataArray(error, {"lead": DT * np.arange(1, STEPS + 1)}, ("start", "lead"))
        return float(valid_time(labelled, THRESHOLD).mean())

    def ours(**options: Any) -> np.ndarray:
        return koopmake.fit_forecaster(series, DT, "reservoir", **options).forecast(histories, STEPS)

    tuning = states[TUNING_STARTS + np.arange(-HISTORY, 250)]
    forecast, peer = run_peer("with_reservoirpy.py", series=series, histories=histories, tuning=tuning, steps=STEPS)
    yield {"tool": "reservoirpy, settings given", "VPT": mean_valid_time(forecast), "CPU s": peer["seconds"]}
    chosen = koopmake.fit_forecaster(series, DT, "reservoir").settings
    for tool, options in {"koopmake, settings given": chosen, "koopmake, with its search": {}}.items():
        seconds = warm_seconds(partial(ours, **options), repeats=1)
        yield {
            "tool": tool,
            "VPT": mean_valid_time(ours(**options)),
            "CPU s": seconds,
            "speed-up": peer["seconds"] / seconds,
        }
    for noise in (0, 0.01):
        seen = states + noise * states.std(axis=0) * np.random.default_rng(0).normal(size=states.shape)
        model, seconds = timed(partial(koopmake.fit_forecaster, seen[:TRAINING], DT))
        forecast = model.forecast(seen[STARTS + np.arange(-HISTORY, 0)], STEPS)
        yield {"tool": f"koopmake, auto, {noise:.0%} noise", "VPT": mean_valid_time(forecast), "CPU s": seconds}

"""The forecasting protocol: fit on the first part of one orbit, then forecast from later starts."""

import logging
import warnings
from typing import Any

import numpy as np
import xarray as xr

from koopmake.data.runs import trajectories_of
from koopmake.forecast.fitting import forecaster_dataset
from koopmake.forecast.forecaster import Forecaster
from koopmake.forecast.settings import HISTORY, Forecasting
from koopmake.pipeline.job import Task
from koopmake.storage.repeats import random_stream
from koopmake.studies.lorenz.settings import Protocol
from koopmake.studies.lorenz.valid_time import normalised_error
from koopmake.systems.odes import System, lorenz_system, lyapunov_exponent, orbit, orbits, system_named

LARGEST_ERROR = 1e6
"""Stands in for an overflow, so that stored errors are finite."""


class Experiment:
    def __init__(self, system: System, protocol: Protocol, noise: float, data_seed: int) -> None:
        self.system, self.noise, self.data_seed = system, noise, data_seed
        self.dt = protocol.dt * system.time_scale
        self.training = protocol.samples(protocol.train_until) + 1
        self.starts = np.array([protocol.samples(start) for start in protocol.starts])
        self.leads = np.arange(1, protocol.samples(protocol.window) + 1)
        self.orbit = orbit(system, self.dt, int(self.starts.max() + self.leads[-1]))
        self.deviation = self.orbit[: self.training].std(axis=0)

    def observed(self, repeat: int) -> np.ndarray:
        """The orbit with noise, which differs between repeats but not between methods."""
        noise = random_stream(self.data_seed, "noise", repeat).standard_normal(self.orbit.shape)
        return self.orbit + self.noise * self.deviation * noise

    def run(self, method: str, options: dict[str, Any], repeat: int, seed: int, imperfect: System | None) -> xr.Dataset:
        """One fit and its forecasts. The method "model" integrates the `imperfect` system alone."""
        observed = self.observed(repeat)
        if imperfect and method == "model":
            return self._scored(orbits(imperfect, observed[self.starts], self.dt, len(self.leads))[:, 1:], 3)
        field = imperfect.field if imperfect and method == "hybrid" else None
        settings = Forecasting(dt=self.dt, method=method, seed=seed)
        data = trajectories_of(observed[: self.training], settings)
        # The protocol has its own test, and needs no band.
        forecaster = Forecaster(forecaster_dataset(data, None, settings, options, field, is_assessed=False))
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # a runaway is scored as a failure
            forecast = forecaster.forecast(observed[self.starts[:, None] + np.arange(1 - HISTORY, 1)], len(self.leads))
        return self._scored(forecast, forecaster.model.parameter_count)

    def _scored(self, forecast: np.ndarray, parameters: int) -> xr.Dataset:
        truth = self.orbit[self.starts[:, None] + self.leads]
        error = np.minimum(normalised_error(forecast, truth, self.deviation), LARGEST_ERROR)
        return xr.Dataset(
            {
                "nrmse": (("start", "lead"), error.astype(np.float32)),
                "first_forecast": (
                    ("lead", "variable"),
                    np.clip(forecast[0], -LARGEST_ERROR, LARGEST_ERROR).astype(np.float32),
                ),
                "parameters": parameters,
            },
            coords={
                "start": self.dt * self.starts,
                "lead": self.dt * self.leads,
                "variable": list(self.system.variables),
            },
        ).assign_coords(first_truth=(("lead", "variable"), truth[0].astype(np.float32)))


log = logging.getLogger(__name__)


def run_forecasts(task: Task) -> xr.Dataset:
    settings, repeats = task.settings, range(task.settings["repeats"])
    system = system_named(settings["system"], settings["rho"])
    experiment = Experiment(system, Protocol(**settings["protocol"]), settings["noise"], settings["data_seed"])
    imperfect = [lorenz_system(settings["rho"] + settings["rho_error"]) for _ in repeats]
    suffix = ""
    if "inferred" in task.inputs:
        inferred = task.read("inferred")
        imperfect = [system._replace(parameters=tuple(row)) for row in inferred.estimate.values.tolist()]
        suffix = f"-inferred-by-{inferred.method.item()}"

    results = []
    for method, options in settings["methods"]:
        fits = []
        for repeat in repeats:
            log.info("%s: %s, fit %d of %d", task.name, method, repeat + 1, len(repeats))
            seed = int(random_stream(task.seed, task.name, repeat).integers(2**31))
            fits.append(experiment.run(method, options, repeat, seed, imperfect[repeat]))
        results.append(fits[0].assign(nrmse=xr.concat([fit.nrmse for fit in fits], "repeat")))
    case = {key: settings[key] for key in ("system", "rho", "noise", "variant")}
    return xr.concat(results, "method").assign_coords(
        case | {"method": [name + suffix for name, _ in settings["methods"]]}
    )


DT = 0.02


def run_lyapunov(task: Task) -> xr.Dataset:
    names, rhos = zip(*task.settings["cases"], strict=True)
    steps = round(task.settings["time"] / DT)
    # Each seed follows another orbit, as another processor's rounding would.
    systems = [
        each._replace(start=tuple(np.add(each.start, 1e-9 * task.seed))) for each in map(system_named, names, rhos)
    ]
    exponents = [lyapunov_exponent(system, DT * system.time_scale, steps) for system in systems]
    return xr.Dataset({"exponent": ("case", exponents)}, {"system": ("case", list(names)), "rho": ("case", list(rhos))})

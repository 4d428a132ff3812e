"""Infer the Lorenz parameters from sparse samples by one method, several times."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import xarray as xr

from koopmake.jobs.task import Task
from koopmake.lorenz.inverse_pinn import grid_steps, infer_by_pinn
from koopmake.lorenz.shooting import infer_by_shooting
from koopmake.lorenz.systems import PARAMETER_NAMES, lorenz_system, orbit
from koopmake.seeds import random_stream


def _inference(settings: dict[str, Any]) -> Callable[..., tuple[np.ndarray, np.ndarray]]:
    if settings["method"] == "shooting":
        return partial(infer_by_shooting, starts=settings["shooting_starts"])
    if settings["variant"] == "slides":
        return partial(infer_by_pinn, architecture=settings["method"], optimiser="adam", steps=settings["adam_steps"])
    return partial(infer_by_pinn, architecture=settings["method"], optimiser="soap", steps=settings["soap_steps"])


def run(task: Task) -> xr.Dataset:
    settings, system = task.settings, lorenz_system()
    horizon, points, steps = settings["horizon"], settings["points"], grid_steps(settings["points"])
    truth = orbit(system, horizon / steps, steps)
    samples = [
        truth[:: steps // (points - 1)]
        + settings["noise"]
        * truth.std(axis=0)
        * random_stream(settings["data_seed"], "samples", repeat).normal(size=(points, 3))
        for repeat in range(settings["repeats"])
    ]
    fits = [
        _inference(settings)(observed, horizon, random_stream(task.seed, task.name, repeat))
        for repeat, observed in enumerate(samples)
    ]
    path = fits[0][1]
    return xr.Dataset(
        {
            "estimate": (("repeat", "parameter"), np.stack([estimate for estimate, _ in fits])),
            "true_parameters": ("parameter", np.array(system.parameters)),
            "truth": (("time", "variable"), truth),
            "first_samples": (("sample_time", "variable"), samples[0]),
            "first_path": (("path_time", "variable"), path),
        },
        coords={
            "parameter": list(PARAMETER_NAMES),
            "variable": list(system.variables),
            "time": np.linspace(0, horizon, len(truth)),
            "sample_time": np.linspace(0, horizon, points),
            "path_time": np.linspace(0, horizon, len(path)),
        }
        | {key: settings[key] for key in ("method", "variant", "noise")},
    )

"""Measure each system's largest Lyapunov exponent."""

import xarray as xr

from koopmake.jobs.task import Task
from koopmake.lorenz.systems import lyapunov_exponent, system_named

DT = 0.02


def run(task: Task) -> xr.Dataset:
    names, rhos = zip(*task.settings["cases"], strict=True)
    steps = round(task.settings["time"] / DT)
    exponents = [lyapunov_exponent(system, DT * system.time_scale, steps) for system in map(system_named, names, rhos)]
    return xr.Dataset({"exponent": ("case", exponents)}, {"system": ("case", list(names)), "rho": ("case", list(rhos))})

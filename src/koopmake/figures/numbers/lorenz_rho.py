"""Valid time against rho, in model time and in Lyapunov times."""

import xarray as xr

from koopmake.jobs.task import Task
from koopmake.lorenz.runs import exponent_for, on_grid, read_runs, summary


def run(task: Task) -> xr.Dataset:
    runs, exponents = read_runs(task), task.read("exponents")
    points = [
        summary(run, task.settings)
        .expand_dims(method=[run.method.item()], rho=[run.rho.item()])
        .assign(exponent=("rho", [exponent_for(run, exponents)]))
        for run in runs
    ]
    numbers = on_grid(points)
    return numbers.assign(vpt_lyapunov=numbers.vpt_mean * numbers.exponent)

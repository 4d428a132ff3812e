"""The forward PINNs at each rho: the first seed's solution, the median error, and the valid time."""

import numpy as np
import xarray as xr

from koopmake.jobs.task import Task
from koopmake.lorenz.runs import on_grid, read_runs, summary

NAMES = {
    "pinn-whole": "One network",
    "pinn": "Windows, all weights trained",
    "pinn-frozen": "Windows, frozen hidden units",
}


def _name(run: xr.Dataset) -> str:
    name = NAMES[run.method.item()]
    return f"{name}, to t = {run.lead[-1].item():g}" if run.method == "pinn-whole" else name


def run(task: Task) -> xr.Dataset:
    runs = read_runs(task)
    points = [
        summary(run, task.settings)
        .assign(
            solution=run.first_forecast.sel(variable="x").reset_coords(drop=True).astype(np.float32),
            median_error=run.nrmse.median(["repeat", "start"]).reset_coords(drop=True).astype(np.float32),
        )
        .expand_dims(rho=[run.rho.item()], run=[_name(run)])
        .assign(truth=run.first_truth.sel(variable="x").reset_coords(drop=True).expand_dims(rho=[run.rho.item()]))
        for run in runs
    ]
    numbers = on_grid(points)
    return numbers.sel(run=list(dict.fromkeys(map(_name, runs)))).assign(threshold=task.settings["threshold"])

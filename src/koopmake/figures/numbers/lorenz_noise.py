"""Valid time against the noise on the training data and the history."""

import xarray as xr

from koopmake.jobs.task import Task
from koopmake.lorenz.runs import on_grid, read_runs, summary


def run(task: Task) -> xr.Dataset:
    points = [
        summary(run, task.settings).expand_dims(method=[run.method.item()], noise=[run.noise.item()])
        for run in read_runs(task)
    ]
    return on_grid(points)

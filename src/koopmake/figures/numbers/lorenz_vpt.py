"""How each method's error grows, and how its valid times spread."""

import xarray as xr

from koopmake.jobs.task import Task
from koopmake.lorenz.runs import label, read_runs, summary
from koopmake.lorenz.vpt import valid_time

QUANTILES = [0.05, 0.25, 0.5, 0.75, 0.95]


def run(task: Task) -> xr.Dataset:
    runs, threshold = read_runs(task), task.settings["threshold"]
    rows = [
        summary(run, task.settings).assign(
            median_error=run.nrmse[..., ::5].median(["repeat", "start"]).reset_coords(drop=True),
            vpt_quantiles=valid_time(run.nrmse, threshold).quantile(QUANTILES).reset_coords(drop=True),
        )
        for run in runs
    ]
    return xr.concat(rows, "run").assign(threshold=threshold).assign_coords(run=[label(run) for run in runs])

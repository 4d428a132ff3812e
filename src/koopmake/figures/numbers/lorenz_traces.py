"""Each run's forecast from the first start with the first seed, and its valid time over all of them."""

import xarray as xr

from koopmake.jobs.task import Task
from koopmake.lorenz.runs import label, read_runs, summary
from koopmake.lorenz.vpt import is_cut_off, valid_time

THINNING = 2
"""Every second sample is finer than a page can show."""


def run(task: Task) -> xr.Dataset:
    runs = read_runs(task)
    threshold, shown = task.settings["threshold"], {"lead": slice(None, None, THINNING)}
    rows = [
        summary(run, task.settings).assign(
            forecast=run.first_forecast.isel(shown).reset_coords(drop=True),
            example_vpt=float(valid_time(run.nrmse[0, 0], threshold)),
            example_is_cut_off=bool(is_cut_off(run.nrmse[0, 0], threshold)),
        )
        for run in runs
    ]
    truth = runs[0].first_truth.isel(shown).reset_coords(drop=True)
    numbers = xr.concat(rows, "run").assign(truth=truth, start=float(runs[0].start[0]))
    return numbers.assign_coords(run=[label(run) for run in runs])

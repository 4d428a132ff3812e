"""The pooled test loss of each kind of model on each problem, at its better rank."""

import xarray as xr

from koopmake.jobs.task import Task


def run(task: Task) -> xr.Dataset:
    rows = task.read("table").to_dataframe()
    best = rows.pivot_table("prediction_loss", "model", "problem", "min", sort=False)
    return xr.Dataset(
        {"prediction_loss": (("model", "problem"), best.to_numpy())}, {"model": list(best.index), "problem": list(best)}
    )

"""The error of a user's models against their rank."""

import xarray as xr

from koopmake.jobs.task import Task


def run(task: Task) -> xr.Dataset:
    ranks = sorted(map(int, task.inputs))
    models = [task.read(str(rank)).sel({"method": ["network", "DMD"]}) for rank in ranks]
    return xr.Dataset(
        {
            "validation_error": xr.concat([model.validation_error for model in models], "rank"),
            "held_out_error": xr.concat([model.held_out_error.mean("horizon") for model in models], "rank"),
        },
        {"rank": ranks},
    )

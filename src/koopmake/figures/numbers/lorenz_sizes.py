"""The sizes of the slides' networks, for their diagrams."""

import xarray as xr

from koopmake.forecast.settings import METHOD_SETTINGS
from koopmake.jobs.task import Task


def run(task: Task) -> xr.Dataset:
    settings = {method: METHOD_SETTINGS[method](**options).model_dump() for method, options in task.settings.items()}
    return xr.Dataset(
        {
            "width": settings["multistep-resnet"]["width"],
            "reservoir_size": settings["reservoir"]["size"],
            "hybrid_size": settings["hybrid"]["size"],
        }
    )

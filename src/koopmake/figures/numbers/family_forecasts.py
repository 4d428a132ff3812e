"""Figs 12 and 17: one model's forecast of a typical test trajectory of each family."""

import xarray as xr

from koopmake.figures.examples import forecasts_of, typical_examples
from koopmake.jobs.task import Task


def run(task: Task) -> xr.Dataset:
    return forecasts_of(typical_examples(task.inputs["data"]), {"Network": task.inputs["model"]})

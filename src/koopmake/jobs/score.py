"""Score one trained model on one data set."""

import xarray as xr

from koopmake.jobs.task import Task
from koopmake.koopman import model_file
from koopmake.koopman.scores import score
from koopmake.netcdf import open_dataset


def run(task: Task) -> xr.Dataset:
    with open_dataset(task.inputs["data"]) as data:
        return score(model_file.from_dataset(task.read("model")), data, every_term=task.settings["every_term"])

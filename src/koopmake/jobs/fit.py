"""Fit one model to a user's file, or to the simulation that they asked for."""

from pathlib import Path

import xarray as xr

from koopmake.data.trajectories import trajectories_of
from koopmake.errors import KoopmakeError
from koopmake.files import content_hash
from koopmake.fitting.fit import fit_dataset
from koopmake.fitting.settings import Fitting
from koopmake.jobs.task import Task


def run(task: Task) -> xr.Dataset:
    settings = Fitting(**task.settings["fit"], seed=task.seed)
    path = task.inputs.get("data") or Path(task.settings["file"])
    data = trajectories_of(path, settings)
    if "sha256" in task.settings and content_hash(path) != task.settings["sha256"]:
        raise KoopmakeError(f"{path} changed after this run began. Run the same command again.")
    return fit_dataset(data, settings, name=task.name, checkpoint=task.checkpoint, is_watched=False)

"""Fit the linear baseline at each rank, and score it on the test set."""

import time

import numpy as np
import xarray as xr

from koopmake.jobs.task import Task
from koopmake.koopman.autoencoder import Autoencoder
from koopmake.koopman.baseline import stabilised
from koopmake.koopman.frame import Frame
from koopmake.koopman.linear_start import MOST_PAIRS, linear_start
from koopmake.koopman.recipes import LINEAR
from koopmake.koopman.rollout import Rollout
from koopmake.koopman.scores import score
from koopmake.koopman.windows import Windows
from koopmake.netcdf import open_dataset

VALIDATION_TRAJECTORIES = 300


def run(task: Task) -> xr.Dataset:
    with open_dataset(task.inputs["train"]) as data:
        train = Windows.of_trajectories(data.u[: MOST_PAIRS // (data.sizes["time"] - 1)])
    with open_dataset(task.inputs["validation"]) as data:
        validation = list(data.u[:VALIDATION_TRAJECTORIES].values)
    scores = []
    with open_dataset(task.inputs["test"]) as test:
        for rank in task.settings["ranks"]:
            blank = Autoencoder.create(LINEAR, test.sizes["x"], rank, np.random.default_rng(0))
            began = time.process_time()
            fitted = linear_start(blank, train, tuple(task.settings["symmetries"]))
            model = stabilised(Rollout(fitted, Frame()), validation).weights
            cost = {"cpu_seconds": time.process_time() - began}
            scores.append(score(model, test).assign(cost).expand_dims(rank=[rank]))
    return xr.concat(scores, "rank")

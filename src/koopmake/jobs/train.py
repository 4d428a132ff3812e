"""Train one Koopman model, from scratch or from the previous link of its homotopy chain."""

import jax
import xarray as xr

from koopmake.jobs.task import Task
from koopmake.koopman import model_file
from koopmake.koopman.assessment import assess
from koopmake.koopman.frame import Frame
from koopmake.koopman.progress import ProgressLines
from koopmake.koopman.protocol import inherited_models, starting_models
from koopmake.koopman.rollout import Rollout
from koopmake.koopman.settings import Network, Training
from koopmake.koopman.supervision import train_supervised
from koopmake.koopman.training import Trainer
from koopmake.koopman.windows import Windows
from koopmake.netcdf import open_dataset
from koopmake.seeds import random_stream

ASSESSED = 90


def run(task: Task) -> xr.Dataset:
    network, settings = Network(**task.settings["network"]), Training(**task.settings["training"])
    with open_dataset(task.inputs["train"]) as data:
        train, dt, x = Windows.of_trajectories(data.u), float(data.time[1]), data.x.values
    with open_dataset(task.inputs["validation"]) as data:
        validation = Windows.of_trajectories(data.u[: settings.validation_trajectories])
        assessed = data.u[:ASSESSED].values

    if "previous" in task.inputs:
        models = inherited_models(model_file.from_dataset(task.read("previous")), settings)
    else:
        random = random_stream(task.seed, task.name, "weights")
        models = starting_models(network, task.settings["rank"], settings, train, random)

    trainer = Trainer(task.name, task.seed, settings, train, validation)
    model, history = train_supervised(trainer, models, task.checkpoint, ProgressLines(task.name))
    assessment = assess({"network": Rollout(jax.device_put(model), Frame())}, list(assessed), "validation")
    return model_file.to_dataset(model, network, dt).assign(history).assign(assessment).assign_coords(x=x)

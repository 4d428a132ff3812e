"""Fit the linear baseline at each rank, and score it on the test set."""

import dataclasses

import jax.numpy as jnp
import numpy as np
import xarray as xr

from koopmake.jobs.task import Task
from koopmake.koopman.autoencoder import Autoencoder
from koopmake.koopman.evaluation import evaluate
from koopmake.koopman.linear_start import MOST_PAIRS, linear_start
from koopmake.koopman.scores import score
from koopmake.koopman.settings import Network
from koopmake.koopman.windows import Windows
from koopmake.netcdf import open_dataset

GROWTH_CAPS = (np.inf, 1.03, 1.02, 1.01, 1.0, 0.99, 0.98, 0.96, 0.93, 0.9, 0.8, 0.7, 0.5, 0.3, 0.1)
VALIDATION_TRAJECTORIES = 300


def _capped(model: Autoencoder, cap: float) -> Autoencoder:
    """With no eigenvalue larger than `cap`."""
    values, vectors = np.linalg.eig(np.asarray(model.dynamics, float))
    values = np.minimum(np.abs(values), cap) * np.exp(1j * np.angle(values))
    return dataclasses.replace(
        model, dynamics=jnp.asarray((vectors * values @ np.linalg.inv(vectors)).real, jnp.float32)
    )


def _stabilised(model: Autoencoder, validation: Windows) -> Autoencoder:
    """A one-step fit learns growth that never saturates, and blows up over 50 steps. That is no fair baseline."""
    candidates = [_capped(model, cap) for cap in GROWTH_CAPS]
    losses = [evaluate(candidate, validation, ("prediction",))["prediction"].mean() for candidate in candidates]
    return candidates[int(np.nanargmin(losses))]


def run(task: Task) -> xr.Dataset:
    with open_dataset(task.inputs["train"]) as data:
        train = Windows.of_trajectories(data.u[: MOST_PAIRS // (data.sizes["time"] - 1)])
    with open_dataset(task.inputs["validation"]) as data:
        validation = Windows.of_trajectories(data.u[:VALIDATION_TRAJECTORIES])
    scores = []
    with open_dataset(task.inputs["test"]) as test:
        for rank in task.settings["ranks"]:
            blank = Autoencoder.create(Network(architecture="linear"), test.sizes["x"], rank, np.random.default_rng(0))
            model = _stabilised(linear_start(blank, train, tuple(task.settings["symmetries"])), validation)
            scores.append(score(model, test).expand_dims(rank=[rank]))
    return xr.concat(scores, "rank")

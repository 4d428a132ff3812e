"""Fig 9: the linear and the nonlinear network, on a typical training trajectory and on sin(4x)."""

import numpy as np
import xarray as xr

from koopmake.figures.examples import forecasts_of, typical_examples
from koopmake.jobs.task import Task


def run(task: Task) -> xr.Dataset:
    noise = typical_examples(task.inputs["data"])
    wave = (np.exp(-16 * noise.time) * np.sin(4 * noise.x)).expand_dims(case=["sin(4x)"])
    models = {role: path for role, path in task.inputs.items() if role != "data"}
    return forecasts_of(xr.concat([noise, wave], "case").astype(np.float32), models)

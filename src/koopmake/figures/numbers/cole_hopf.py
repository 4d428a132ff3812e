"""Fig 13: the outer encoder beside the Cole-Hopf transform, on a typical sine and square wave."""

import jax.numpy as jnp
import numpy as np
import xarray as xr

from koopmake.figures.examples import typical_examples
from koopmake.jobs.task import Task
from koopmake.koopman.model import KoopmanModel
from koopmake.pde.cole_hopf import cole_hopf


def run(task: Task) -> xr.Dataset:
    states = typical_examples(task.inputs["data"]).sel(case=["sine", "square"]).isel(time=0, drop=True)
    encoded = KoopmanModel(task.read("model")).weights.encode_outer(jnp.asarray(states.values))
    return xr.Dataset(
        {
            "state": states,
            "cole_hopf": states.copy(data=cole_hopf(states.values, states.x.values)),
            "encoded": states.copy(data=np.asarray(encoded)),
        }
    )

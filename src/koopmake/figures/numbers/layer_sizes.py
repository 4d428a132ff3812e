"""The layers of a trained model, for the diagrams."""

import numpy as np
import xarray as xr

from koopmake.errors import KoopmakeError
from koopmake.jobs.task import Task
from koopmake.koopman import model_file
from koopmake.koopman.networks import KERNEL, POOL, OuterNetwork


def run(task: Task) -> xr.Dataset:
    model = model_file.from_dataset(task.read("model"))
    outer, points = model.outer_encoder, model.size
    if not isinstance(outer, OuterNetwork):
        raise KoopmakeError(
            "The paper's diagrams show layers, which the equivariant architecture lacks. Choose another."
        )
    activation = {"relu": "ReLU", "gelu": "GELU"}[outer.activation]
    layers = [("Input", "", points, 1)]
    for depth, convolution in enumerate(outer.convolutions, 1):
        layers.append((f"Conv {KERNEL}", activation, points, len(convolution.bias)))
        if depth < len(outer.convolutions):
            points //= POOL
            layers.append((f"Pool {POOL}", "", points, len(convolution.bias)))
    for depth, layer in enumerate(outer.layers, 1):
        layers.append(("Dense", activation if depth < len(outer.layers) else "linear", len(layer.bias), 1))
    columns = ("kind", "activation", "points", "channels")
    return xr.Dataset(
        {column: ("layer", np.array(values)) for column, values in zip(columns, zip(*layers, strict=True), strict=True)}
        | {"state_size": model.size, "rank": model.rank, "skip": outer.skip}
        | {"dynamics": "dense" if np.ndim(np.asarray(model.dynamics)) == 2 else "diagonal"}
    )

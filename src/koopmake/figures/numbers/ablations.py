"""Fig 15: poor data and missing skip connections, each beside its control."""

import xarray as xr

from koopmake.figures.examples import forecasts_of, typical_examples
from koopmake.figures.losses import by_family, pooled
from koopmake.jobs.task import Task


def run(task: Task) -> xr.Dataset:
    labels = task.settings["labels"]
    square = typical_examples(task.inputs["data"]).sel(case=["square"])
    numbers = forecasts_of(square, {label: task.inputs[f"model/{label}"] for label in labels})
    losses = xr.concat([by_family(task.read(f"score/{label}")) for label in labels], "model")
    return numbers.assign(prediction_loss=pooled(losses))

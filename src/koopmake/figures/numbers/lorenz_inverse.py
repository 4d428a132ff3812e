"""The inverse problem: the slides' two networks' fits to the samples, and every method's parameter error."""

import numpy as np
import xarray as xr

from koopmake.jobs.task import Task
from koopmake.lorenz.runs import label, numbered_inputs, parameter_errors


def run(task: Task) -> xr.Dataset:
    inferences = numbered_inputs(task)
    shown = [inference for inference in inferences if inference.variant == "slides"]
    errors = [parameter_errors(inference) for inference in inferences]
    published = [task.settings[each.method.item()] if each.variant == "slides" else np.nan for each in inferences]
    return xr.Dataset(
        {
            "truth": shown[0].truth.reset_coords(drop=True),
            "samples": shown[0].first_samples.reset_coords(drop=True),
            "path": xr.concat([inference.first_path.reset_coords(drop=True) for inference in shown], "network"),
            "error_percent": ("run", [float(error.mean(skipna=False)) for error in errors]),
            "least_error_percent": ("run", [float(error.min()) for error in errors]),
            "worst_error_percent": ("run", [float(error.max()) for error in errors]),
            "published": ("run", published),
        },
        coords={
            "network": [label(inference) for inference in shown],
            "run": [
                label(each) + (f", {100 * each.noise.item():g}% noise" if each.noise else "") for each in inferences
            ],
        },
    )

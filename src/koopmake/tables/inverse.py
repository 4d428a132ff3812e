"""The parameters that each method infers from sparse samples."""

import numpy as np
import xarray as xr

from koopmake.jobs.task import Task
from koopmake.lorenz.runs import numbered_inputs, parameter_errors
from koopmake.tables.rows import table_of

KEYS = ("method", "variant", "noise")


def run(task: Task) -> xr.Dataset:
    rows = []
    for inference in numbered_inputs(task):
        errors, is_slides = parameter_errors(inference), inference.variant == "slides"
        rows.append(
            {key: inference[key].item() for key in KEYS}
            | {"points": inference.sizes["sample_time"], "repeats": inference.sizes["repeat"]}
            | inference.estimate.mean("repeat", skipna=False).to_series().to_dict()
            | {
                "error_percent": float(errors.mean(skipna=False)),
                "worst_error_percent": float(errors.max(skipna=False)),
                "published_error_percent": task.settings[inference.method.item()] if is_slides else np.nan,
            }
        )
    return table_of(rows, KEYS)

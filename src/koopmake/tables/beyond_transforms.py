"""The equivariant model, with the settings that it has for Burgers, on equations that hide other transforms."""

import xarray as xr

from koopmake.jobs.task import Task
from koopmake.tables.model_rows import dmd_columns, trained_columns
from koopmake.tables.rows import table_of


def run(task: Task) -> xr.Dataset:
    rows = []
    for problem in task.settings["problems"]:
        ours, dmd = trained_columns(task, f"{problem}-equivariant"), dmd_columns(task, problem)["prediction_loss"]
        rows.append({"problem": problem} | ours | {"dmd_prediction_loss": dmd, "gain": dmd / ours["prediction_loss"]})
    return table_of(rows, ["problem"])

"""Homotopy against training from scratch, with the same settings and number of steps."""

from typing import Any

import numpy as np
import xarray as xr

from koopmake.figures.losses import total
from koopmake.jobs.task import Task
from koopmake.tables.rows import table_of


def _row(task: Task, published: dict[str, Any]) -> dict[str, Any]:
    case = f"{published['dt']}/{published['rank']}"
    homotopy, scratch = (float(total(task.read(f"score/{route}/{case}").loss)) for route in ("homotopy", "scratch"))
    history, rival = (
        task.read(f"model/{route}/{case}").validation_loss.sum("term", skipna=False)
        for route in ("homotopy", "scratch")
    )
    return {
        "dt": published["dt"],
        "rank": published["rank"],
        "steps": int(history.step[-1]),
        "homotopy_total": homotopy,
        "scratch_total": scratch,
        "increase_percent": 100 * (scratch / homotopy - 1),
        "homotopy_steps_to_match_scratch": float(history.step.where(history <= rival.min()).min()),
        "published_homotopy_total": published.get("homotopy_total", np.nan),
        "published_scratch_total": published.get("scratch_total", np.nan),
        "published_increase_percent": published["increase_percent"],
    }


def run(task: Task) -> xr.Dataset:
    return table_of([_row(task, published) for published in task.settings["published"]], ["dt", "rank"])

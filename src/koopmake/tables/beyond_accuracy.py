"""The paper, our reproduction of it, our better models, and DMD."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import xarray as xr

from koopmake.jobs.task import Task
from koopmake.koopman.assessment import assess
from koopmake.koopman.model import KoopmanModel
from koopmake.tables.model_rows import BLANK, dmd_columns, trained_columns
from koopmake.tables.rows import table_of


def _published_losses(published: dict[str, Any], problem: str) -> dict[int, float]:
    """By rank."""
    if problem.startswith("burgers"):
        figure = published["fig11"]
        return {rank: np.mean(sets[-1]) for rank, sets in zip(figure["rank"], figure["prediction_loss"], strict=True)}
    figure = published["fig18"]
    column = figure["dt"].index(float(problem.removeprefix("ks-dt")))
    return {rank: losses[column] for rank, losses in zip(figure["rank"], figure["prediction_loss"], strict=True)}


def _reencoded_loss(task: Task, problem: str, name: str) -> float:
    rollout, windows = KoopmanModel(task.read(f"model/{name}")).rollout, list(task.read(f"data/{problem}").u.values)
    errors = assess({name: rollout}, windows, "test", task.settings["reencode_every"]).held_out_error
    return float(errors[0].mean())


def _rows(task: Task, problem: str, ours: str) -> Iterator[dict[str, Any]]:
    published = task.settings["published"]
    hours = published["estimated_cpu_hours"][problem.split("-")[0]]
    for rank, loss in sorted(_published_losses(published, problem).items()):
        reproduced = trained_columns(task, f"{problem}-r{rank}")
        yield {"model": "published"} | reproduced | BLANK | {"cpu_seconds": 3600.0 * hours, "prediction_loss": loss}
        yield {"model": "reproduced"} | reproduced
    yield {"model": "beyond"} | trained_columns(task, ours) | {"reencoded_loss": _reencoded_loss(task, problem, ours)}
    yield {"model": "DMD"} | dmd_columns(task, problem)


def run(task: Task) -> xr.Dataset:
    rows = [
        {"problem": problem} | row | {"reencoded_loss": row.get("reencoded_loss", np.nan)}
        for problem, ours in task.settings["models"]
        for row in _rows(task, problem, ours)
    ]
    return table_of(rows, ["problem", "model", "rank"])

"""What the tables say of one trained model, or of the DMD baseline."""

from typing import Any

import numpy as np

from koopmake.figures.losses import by_family, pooled
from koopmake.jobs.task import Task
from koopmake.store import Entry

BLANK = dict.fromkeys(("cpu_seconds", "prediction_loss", "round_trip_loss", "centred_linearity_loss"), np.nan)


def trained_columns(task: Task, name: str) -> dict[str, Any]:
    """The prediction loss is pooled over the test families. The other two are on validation data."""
    model, validation = task.read(f"model/{name}"), task.read(f"validation/{name}")
    cost = Entry(task.inputs[f"model/{name}"].parents[1], name, model.attrs["digest"]).read_cost()
    return {
        "rank": int(model.attrs["rank"]),
        "parameters": sum(values.size for key, values in model.items() if str(key).startswith("weights.")),
        "cpu_seconds": cost.get("cpu_seconds", np.nan),
        "prediction_loss": float(pooled(by_family(task.read(f"test/{name}")))),
        "round_trip_loss": float(pooled(validation.loss.sel(term="autoencoder"))),
        "centred_linearity_loss": float(pooled(validation.centred_loss.sel(term="linearity"))),
    }


def dmd_columns(task: Task, problem: str) -> dict[str, Any]:
    """At full rank."""
    scores = task.read(f"dmd/{problem}")
    rank = int(scores["rank"].max())
    full = scores.sel(rank=rank)
    measured = {"cpu_seconds": float(full.cpu_seconds), "prediction_loss": float(pooled(by_family(full)))}
    return {"rank": rank, "parameters": rank**2} | BLANK | measured

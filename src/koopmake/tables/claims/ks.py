"""The paper's claims on the Kuramoto-Sivashinsky equation (its section 5)."""

from collections.abc import Iterator
from itertools import product

import numpy as np
import xarray as xr

from koopmake.figures.losses import pooled
from koopmake.jobs.task import Task
from koopmake.tables.claims.verdicts import Claim, examples_agree, number, statement


def _homotopy_claims(table: xr.Dataset) -> Iterator[Claim]:
    for row in table.to_dataframe().to_dict("records"):
        case = f"rank {row['rank']}, dt {row['dt']:g}"
        for route in ("homotopy", "scratch"):
            if not np.isnan(published := row[f"published_{route}_total"]):
                yield number("Section 5", f"Total validation loss, {case}, {route}", published, row[f"{route}_total"])
        published, ours = (1 + row[key] / 100 for key in ("published_increase_percent", "increase_percent"))
        yield number(
            "Section 5", f"Loss from scratch over loss by homotopy, {case}", published, ours, ("smaller", "larger")
        )
    gain = (table.scratch_total / table.homotopy_total).min(skipna=False)
    yield statement("Section 5", "Homotopy is more accurate", "the least ratio of scratch to homotopy", gain, above=1)
    share = (table.homotopy_steps_to_match_scratch / table.steps).max(skipna=False)
    yield statement(
        "Section 5",
        "Homotopy trains faster",
        "the largest share of the steps needed to match training from scratch",
        share,
        below=1,
    )


def claims(task: Task) -> Iterator[Claim]:
    round_trip = pooled(task.read("ks").loss).sel(term="autoencoder")
    yield statement(
        "Section 5",
        "The transformation is invertible",
        "the autoencoder loss at rank 21, dt 0.125",
        round_trip,
        below=0.01,
    )
    yield examples_agree("Fig 17", "Forecasts agree well in all five families", task.read("fig17"))
    numbers = task.read("fig18")
    for rank, dt in product(numbers["rank"].values, numbers["dt"].values):
        point = numbers.sel(rank=rank, dt=dt)
        yield number(
            "Fig 18", f"Prediction loss, rank {rank}, dt {dt:g}", point.published_prediction_loss, point.prediction_loss
        )
    growth = np.exp(np.log(numbers.prediction_loss).diff("dt")).min()
    yield statement(
        "Fig 18", "Smaller time steps give much lower losses", "the least growth when dt doubles", growth, above=2
    )
    yield from _homotopy_claims(task.read("homotopy"))

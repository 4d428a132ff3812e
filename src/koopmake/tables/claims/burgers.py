"""The paper's claims on Burgers' equation (its section 4)."""

from collections.abc import Iterator
from itertools import product

import numpy as np
import xarray as xr

from koopmake.jobs.task import Task
from koopmake.tables.claims.verdicts import Claim, examples_agree, number, statement


def _data_set_claims(numbers: xr.Dataset) -> Iterator[Claim]:
    for rank in numbers["rank"].values:
        at = numbers.sel(rank=rank)
        losses = at.family_prediction_loss
        for data_set, family in product(at.data_set.values, at.family.values):
            point = at.sel(data_set=data_set, family=family)
            claim = f"Prediction loss, rank {rank}, data set {data_set}, {family}"
            yield number("Fig 11", claim, point.published_family_prediction_loss, point.family_prediction_loss)
        against_best = losses / losses.sel(data_set=3)
        measure = "the least ratio of its loss to that of data set 3"
        for claim, data_sets, families, bound in (
            ("noise alone does poorly on the other families", [1], ["sine", "square", "Gaussian", "triangle"], 2),
            ("noise and sines do poorly on squares", [2], ["square"], 2),
            ("less varied data generalises worse", [1, 2], ["Gaussian", "triangle"], 1),
        ):
            ratio = against_best.sel(data_set=data_sets, family=families).min(skipna=False)
            yield statement("Fig 11", f"At rank {rank}, {claim}", measure, ratio, above=bound)
        own = max(
            losses.sel(data_set=1, family="white noise"), losses.sel(data_set=2, family=["white noise", "sine"]).max()
        )
        yield statement(
            "Fig 11",
            f"At rank {rank}, data sets 1 and 2 do well on their own families",
            "the largest loss",
            own,
            below=0.025,
        )


def _rank_claims(numbers: xr.Dataset) -> Iterator[Claim]:
    for rank in np.intersect1d(numbers["rank"], numbers.published_rank):
        published = numbers.published_total_loss.sel(published_rank=rank)
        yield number("Fig 14", f"Total validation loss, rank {rank}", published, numbers.total_loss.sel(rank=rank))
    for losses, variant in ((numbers.total_loss, ""), (numbers.centred_total_loss, ", with the latent mean removed")):
        if len(losses) > 1:
            ratio = np.max(losses.values[1:] / losses.values[:-1])
            yield statement(
                "Fig 14",
                f"The loss falls as the rank grows{variant}",
                "the largest ratio to the rank before",
                ratio,
                below=1,
            )


def claims(task: Task) -> Iterator[Claim]:
    yield from _data_set_claims(task.read("fig11"))
    yield examples_agree("Fig 12", "Forecasts agree very well in all five families", task.read("fig12"))
    transforms = task.read("fig13")
    correlation = abs(xr.corr(transforms.cole_hopf, transforms.encoded, "x")).min()
    yield statement(
        "Fig 13",
        "The outer encoder is not Cole-Hopf, even rescaled",
        "the smaller of the two correlations",
        correlation,
        below=0.9,
    )
    square = abs(transforms.sel(case="square")).max("x")
    yield statement(
        "Fig 13",
        "On a square wave it is much smaller than Cole-Hopf",
        "the ratio of their peaks",
        square.encoded / square.cole_hopf,
        below=0.5,
    )
    yield from _rank_claims(task.read("fig14"))
    losses = task.read("fig15").prediction_loss
    for claim, ablation, control in (
        ("Poor data gives worse forecasts", "Data set 1", "Data set 3"),
        ("Leaving out the skip connections gives worse forecasts", "No skips", "Skips"),
    ):
        ratio = losses.sel(model=ablation) / losses.sel(model=control)
        yield statement("Fig 15", claim, "the pooled test loss over its control's", ratio, above=1.25)

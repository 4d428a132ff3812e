"""Figs 16 to 18, the homotopy table, and the paper's claims on the Kuramoto-Sivashinsky equation (its section 5)."""

from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from koopmake.pipeline.job import Files, Inputs, Task
from koopmake.storage.tabulation import table_of
from koopmake.studies.config import Config
from koopmake.studies.paper.catalogue import KS_STEPS, PAPER_RANKS
from koopmake.studies.paper.diagrams import draw_outer_network, layer_sizes
from koopmake.studies.paper.examples import draw_forecasts, family_forecasts
from koopmake.studies.paper.jobs import by_family, pooled, total
from koopmake.studies.result import Result
from koopmake.studies.style import COLOURS, HALF_WIDTH, MARKERS, PUBLISHED, show_range
from koopmake.studies.verdicts import Claim, examples_agree, number, statement


def _time_steps(task: Task) -> xr.Dataset:
    losses = by_family(task.read("chain")).transpose("rank", "dt", "family")
    published = xr.DataArray(task.settings["prediction_loss"], {key: task.settings[key] for key in ("rank", "dt")})
    return xr.Dataset(
        {
            "prediction_loss": pooled(losses),
            "family_prediction_loss": losses,
            "dmd_prediction_loss": pooled(by_family(task.read("dmd"))).transpose("rank", "dt"),
            "published_prediction_loss": published,
        }
    )


def _draw_time_steps(numbers: xr.Dataset) -> Figure:
    figure = Figure((HALF_WIDTH, 3.6))
    axes = figure.subplots()
    for rank, colour, marker in zip(numbers["rank"].values, COLOURS, MARKERS, strict=False):
        at = numbers.sel(rank=rank)
        look: dict[str, Any] = {"color": colour, "marker": marker}
        axes.plot(at["dt"], at.prediction_loss, label=f"Ours, rank {rank}", **look)
        show_range(axes, at["dt"], at, "prediction_loss", colour)
        axes.plot(at["dt"], at.published_prediction_loss, label=f"Published, rank {rank}", **look, **PUBLISHED)
        axes.plot(at["dt"], at.dmd_prediction_loss, ":", label=f"Linear DMD, rank {rank}", markersize=2.5, **look)
    axes.set(xscale="log", yscale="log", xlabel=r"Time step $\Delta t$", ylabel="Test prediction loss")
    axes.set_xticks(numbers["dt"].values, [f"{dt:g}" for dt in numbers["dt"].values])
    axes.set_xticks([], minor=True)
    figure.legend(loc="outside upper center", ncols=2)
    return figure


def _homotopy(task: Task) -> xr.Dataset:
    """Against training from scratch, with the same settings and number of steps."""
    totals, models, rows = total(task.read("scores").loss), task.read("models", "validation_loss").validation_loss, []
    for published in task.settings["published"]:
        case = {key: published[key] for key in ("dt", "rank")}
        homotopy, scratch = totals.sel(case).values.tolist()
        history, rival = (each.dropna("step") for each in models.sel(case).sum("term", skipna=False))
        ours = {
            "steps": int(history.step[-1]),
            "homotopy_total": homotopy,
            "scratch_total": scratch,
            "increase_percent": 100 * (scratch / homotopy - 1),
            "homotopy_steps_to_match_scratch": float(history.step.where(history <= rival.min()).min()),
        }
        theirs = ("homotopy_total", "scratch_total", "increase_percent")
        rows.append(case | ours | {f"published_{key}": published.get(key, np.nan) for key in theirs})
    return table_of(rows, ["dt", "rank"])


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
    round_trip = pooled(task.read("ks-dt0.125-r21").loss).sel(term="autoencoder")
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


def results(config: Config, published: dict[str, Any]) -> list[Result]:
    first_link = {"model": "models/ks-dt0.125-r21.nc"}
    chain: Inputs = {"chain": "scores/homotopy_chain.nc", "dmd": Files("scores/dmd/ks-dt{dt:g}.nc", dt=KS_STEPS)}
    compared = {"dt": (0.25, 0.5), "rank": PAPER_RANKS, "route": ("", "-scratch")}
    routes = {
        "models": Files("models/ks-dt{dt:g}-r{rank}{route}.nc", **compared),
        "scores": Files("scores/validation/ks-dt{dt:g}-r{rank}{route}.nc", **compared),
    }
    return [
        Result(
            "fig16",
            layer_sizes,
            first_link,
            draw_outer_network,
            title="Fig 16, the outer network",
            caption="The layers of the outer encoder of ks-dt0.125-r21, as points by channels. The outer decoder has "
            "the same ones.",
        ),
        Result(
            "fig17",
            family_forecasts,
            first_link | {"data": "data/ks-dt0.125-test.nc"},
            draw_forecasts,
            title="Fig 17, forecasts",
            caption="Forecasts by ks-dt0.125-r21 of each family's test trajectory whose first state has the median "
            "size.",
            examples="forecast",
        ),
        Result(
            "fig18",
            _time_steps,
            chain,
            _draw_time_steps,
            published["koopman"]["fig18"],
            title="Fig 18, the time step",
            caption="Test prediction loss, pooled over five families, along the homotopy chain, with the published "
            "values and linear DMD, whose growth is capped on validation data.",
            unjudged="family_prediction_loss",
        ),
        Result(
            "homotopy",
            _homotopy,
            routes,
            settings={"published": published["koopman"]["homotopy"]},
            unjudged="increase_percent homotopy_steps_*",
        ),
    ]

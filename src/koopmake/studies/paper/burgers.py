"""Figs 10 to 15, and the paper's claims on Burgers' equation (its section 4)."""

from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from koopmake.pipeline.job import Files, Inputs, Task
from koopmake.studies.config import Config
from koopmake.studies.paper.diagrams import draw_outer_network, layer_sizes
from koopmake.studies.paper.examples import (
    colour_limit,
    draw_forecasts,
    family_forecasts,
    forecasts_of,
    read_model,
    show_field,
    typical_examples,
)
from koopmake.studies.paper.jobs import by_family, pooled, total
from koopmake.studies.result import Result
from koopmake.studies.style import (
    BLACK,
    BLUE,
    COLOURS,
    FULL_WIDTH,
    GREY,
    HALF_WIDTH,
    MARKERS,
    PUBLISHED,
    VERMILION,
    show_range,
    with_range,
)
from koopmake.studies.verdicts import Claim, examples_agree, number, statement
from koopmake.systems.equations import cole_hopf

CONTENTS = {1: "noise", 2: "noise, sines", 3: "noise, sines, squares"}
ABLATIONS = {
    "Data set 3": "data3-r21",
    "Data set 1": "data1-r21",
    "Skips": "data3-r21-skip",
    "No skips": "data3-r21-noskip",
}


def _data_sets(task: Task) -> xr.Dataset:
    losses = by_family(task.read("scores")).transpose("rank", "data_set", "family")
    return xr.Dataset(
        {
            "prediction_loss": pooled(losses),
            "family_prediction_loss": losses,
            "published_family_prediction_loss": (losses.dims, task.settings["prediction_loss"]),
        }
    )


def _draw_data_sets(numbers: xr.Dataset) -> Figure:
    figure = Figure((FULL_WIDTH, 3.5))
    panels = figure.subplots(1, numbers.sizes["rank"], sharey=True)
    places = np.arange(numbers.sizes["family"])
    for axes, rank in zip(panels, numbers["rank"].values, strict=True):
        for data_set, colour, marker in zip(numbers.data_set.values, COLOURS[2::-1], MARKERS[2::-1], strict=True):
            at, x = numbers.sel(rank=rank, data_set=data_set), places + 0.24 * (data_set - 2)
            look: dict[str, Any] = {"color": colour, "marker": marker}
            axes.plot(
                x,
                at.family_prediction_loss,
                linestyle="none",
                label=f"Ours, set {data_set}: {CONTENTS[data_set]}",
                **look,
            )
            show_range(axes, x, at, "family_prediction_loss", colour)
            axes.plot(x, at.published_family_prediction_loss, label=f"Published, set {data_set}", **look, **PUBLISHED)
        for boundary in places[1:]:
            axes.axvline(boundary - 0.5, color=GREY, linewidth=0.3)
        axes.set_xticks(places, [name.replace(" ", "\n") for name in numbers.family.values])
        axes.set(title=f"Rank {rank}", yscale="log", xlabel="Initial condition")
    panels[0].set_ylabel("Test prediction loss")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=3)
    return figure


def _transforms(task: Task) -> xr.Dataset:
    states = typical_examples(task.path("data")).sel(case=["sine", "square"]).isel(time=0, drop=True)
    encoded = read_model(task.path("model")).weights.coordinates.encode_outer(states.data)
    return xr.Dataset(
        {
            "state": states,
            "cole_hopf": states.copy(data=cole_hopf(states.values, states.x.values)),
            "encoded": states.copy(data=np.asarray(encoded)),
        }
    )


def _draw_transforms(numbers: xr.Dataset) -> Figure:
    figure = Figure((FULL_WIDTH, 4))
    rows = figure.subplots(numbers.sizes["case"], 2, sharex=True)
    for (state, transformed), name in zip(rows, numbers.case.values, strict=True):
        case = numbers.sel(case=name)
        state.plot(case.x, case.state, color=BLACK)
        state.set(title=name.capitalize(), ylabel="$u$")
        transformed.plot(case.x, case.cole_hopf, label="Cole-Hopf transform")
        transformed.plot(case.x, case.encoded, "--", label=r"Outer encoder $\chi + \mathbf{I}$")
        transformed.set(title=f"{name.capitalize()}, transformed", ylabel="$v$")
    for axes in rows[-1]:
        axes.set_xlabel("$x$")
    figure.legend(*rows[0, 1].get_legend_handles_labels(), loc="outside upper right", ncols=2)
    return figure


def _ranks(task: Task) -> xr.Dataset:
    scores = task.read("sweep")
    return xr.Dataset(
        {
            "total_loss": total(scores.loss),
            "centred_total_loss": total(scores.centred_loss),
            "published_total_loss": ("published_rank", task.settings["total_loss"]),
        },
        coords={"published_rank": task.settings["rank"]},
    )


def _draw_ranks(numbers: xr.Dataset) -> Figure:
    figure = Figure((HALF_WIDTH, 3.3))
    axes = figure.subplots()
    look: dict[str, Any] = {"markersize": 4.5 if numbers.sizes["rank"] < 30 else 1.5}
    axes.plot(numbers["rank"], numbers.total_loss, "o-", color=BLUE, label="Ours", **look)
    axes.plot(
        numbers["rank"], numbers.centred_total_loss, "s:", color=VERMILION, label="Ours, latent mean removed", **look
    )
    axes.plot(
        numbers.published_rank, numbers.published_total_loss, marker="o", color=BLACK, label="Published", **PUBLISHED
    )
    for name, colour in (("total_loss", BLUE), ("centred_total_loss", VERMILION)):
        show_range(axes, numbers["rank"], numbers, name, colour)
    axes.set(xscale="log", yscale="log", xlabel="Rank $r$", ylabel="Total validation loss")
    axes.set_xticks(numbers.published_rank.values, numbers.published_rank.values)
    axes.set_xticks([], minor=True)
    axes.legend(loc="lower left")
    return figure


def _ablations(task: Task) -> xr.Dataset:
    square = typical_examples(task.path("data")).sel(case=["square"])
    numbers = forecasts_of(square, dict(zip(ABLATIONS, task.inputs["models"], strict=True)))
    return numbers.assign(prediction_loss=pooled(by_family(task.read("scores"))).drop_vars("model"))


def _draw_ablations(numbers: xr.Dataset) -> Figure:
    case = numbers.isel(case=0)
    labels = list(numbers.model.values)
    figure = Figure((FULL_WIDTH, 4.4))
    panels = figure.subplot_mosaic([["Exact", *labels[:2]], ["losses", *labels[2:]]])
    limit = colour_limit(case.exact)
    image = show_field(panels["Exact"], case.exact, limit)
    panels["Exact"].set(title="Exact", xlabel="$x$", ylabel="$t$")
    for label in labels:
        forecast = case.sel(model=label)
        show_field(panels[label], forecast.forecast, limit)
        panels[label].set(
            title=f"{label}\nloss {with_range(forecast, 'example_loss', is_narrow=True)}", xlabel="$x$", ylabel="$t$"
        )
    figure.colorbar(image, ax=[panels[label] for label in labels[1::2]], label="$u$", aspect=30, extend="both")
    losses = panels["losses"]
    losses.plot(numbers.prediction_loss, labels, "o", color=BLUE)
    show_range(losses, labels, numbers, "prediction_loss", BLUE, across=True)
    losses.set(
        title="Whole test set",
        xlim=(0, None),
        xlabel="Prediction loss",
        ylim=(len(labels) - 0.5, -0.5),
    )
    losses.grid(axis="y", linewidth=0.3)
    return figure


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


def results(config: Config, published: dict[str, Any]) -> list[Result]:
    fig11, fig14 = published["koopman"]["fig11"], published["koopman"]["fig14"]
    by_data_set = Files("scores/test/burgers-data{data_set}-r{rank}.nc", rank=fig11["rank"], data_set=fig11["data_set"])
    full_rank = {"model": "models/burgers-data3-r128.nc", "data": "data/burgers-test.nc"}
    ablations: Inputs = {
        "models": Files("models/burgers-{model}.nc", model=ABLATIONS.values()),
        "scores": Files("scores/test/burgers-{model}.nc", model=ABLATIONS.values()),
        "data": "data/burgers-test.nc",
    }
    return [
        Result(
            "fig10",
            layer_sizes,
            {"model": "models/burgers-data3-r21.nc"},
            draw_outer_network,
            title="Fig 10, the outer network",
            caption="The layers of the outer encoder of burgers-data3-r21. The outer decoder has the same ones.",
        ),
        Result(
            "fig11",
            _data_sets,
            {"scores": by_data_set},
            _draw_data_sets,
            fig11,
            title="Fig 11, three training sets",
            caption="Test prediction loss by family. No training set holds Gaussians or triangles. Open markers are "
            "published values.",
        ),
        Result(
            "fig12",
            family_forecasts,
            full_rank,
            draw_forecasts,
            title="Fig 12, forecasts",
            caption="Forecasts by burgers-data3-r128 of each family's test trajectory whose first state has the "
            "median size.",
            examples="forecast",
        ),
        Result(
            "fig13",
            _transforms,
            full_rank,
            _draw_transforms,
            title="Fig 13, Cole-Hopf",
            caption="The outer encoder of burgers-data3-r128 and the Cole-Hopf transform, on the sine and the square "
            "wave of Fig 12.",
            examples="encoded",
        ),
        Result(
            "fig14",
            _ranks,
            {"sweep": "scores/rank_sweep.nc"},
            _draw_ranks,
            fig14,
            title="Fig 14, the rank sweep",
            caption="Total validation loss on data set 3, also with the latent mean removed from the denominators of "
            "L3 and L5.",
        ),
        Result(
            "fig15",
            _ablations,
            ablations,
            _draw_ablations,
            title="Fig 15, poor data and no skips",
            caption="Rank 21, on the square wave of Fig 12. The top two networks differ only in their data. The "
            "bottom two use data set 3 and the paper's start, and differ only in their skip connections.",
            examples="forecast",
        ),
    ]

"""Fig 18."""

from typing import Any

import xarray as xr
from matplotlib.figure import Figure

from koopmake.figures.style import COLOURS, HALF_WIDTH, MARKERS, PUBLISHED


def draw(numbers: xr.Dataset) -> Figure:
    figure = Figure((HALF_WIDTH, 3.6))
    axes = figure.subplots()
    for rank, colour, marker in zip(numbers["rank"].values, COLOURS, MARKERS, strict=False):
        at = numbers.sel(rank=rank)
        look: dict[str, Any] = {"color": colour, "marker": marker}
        axes.plot(at["dt"], at.prediction_loss, label=f"Ours, rank {rank}", **look)
        axes.plot(at["dt"], at.published_prediction_loss, label=f"Published, rank {rank}", **look, **PUBLISHED)
        axes.plot(at["dt"], at.dmd_prediction_loss, ":", label=f"Linear DMD, rank {rank}", markersize=2.5, **look)
    axes.set(xscale="log", yscale="log", xlabel=r"Time step $\Delta t$", ylabel="Test prediction loss")
    axes.set_xticks(numbers["dt"].values, [f"{dt:g}" for dt in numbers["dt"].values])
    axes.set_xticks([], minor=True)
    figure.legend(loc="outside upper center", ncols=2)
    return figure

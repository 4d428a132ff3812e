"""The error of a user's models against their rank."""

import xarray as xr
from matplotlib.figure import Figure

from koopmake.figures.style import COLOURS, HALF_WIDTH, MARKERS


def draw(numbers: xr.Dataset) -> Figure:
    figure = Figure((HALF_WIDTH, 3.3))
    axes = figure.subplots()
    for method, colour, marker in zip(numbers.method.values, COLOURS, MARKERS, strict=False):
        at = numbers.sel({"method": method})
        axes.plot(at["rank"], at.validation_error, color=colour, marker=marker, label=f"{method}, validation")
        axes.plot(at["rank"], at.held_out_error, ":", color=colour, label=f"{method}, test")
    axes.set(xscale="log", yscale="log", xlabel="Rank", ylabel="Relative mean square error")
    axes.set_xticks(numbers["rank"].values, numbers["rank"].values)
    axes.set_xticks([], minor=True)
    figure.legend(loc="outside upper center", ncols=2)
    return figure

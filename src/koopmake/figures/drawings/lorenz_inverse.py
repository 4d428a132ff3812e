"""The inverse problem."""

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from koopmake.figures.style import BLACK, FULL_WIDTH, GREEN, GREY, PUBLISHED


def draw(numbers: xr.Dataset) -> Figure:
    figure = Figure((FULL_WIDTH, 4.2))
    variables = numbers["variable"].values
    panels = figure.subplot_mosaic([[variable, "errors"] for variable in variables], width_ratios=(3, 2))
    for variable in variables:
        axes, at = panels[variable], numbers.sel(variable=variable)
        axes.plot(at.time, at.truth, color=GREY, alpha=0.5, linewidth=2.5, label="Truth")
        for network, style in zip(at.network.values, ("-", "--"), strict=True):
            axes.plot(at.path_time, at.path.sel(network=network), style, linewidth=0.9, label=network)
        axes.plot(at.sample_time, at.samples, "o", color=BLACK, markersize=3, label="Samples")
        axes.set(ylabel=f"${variable}$", xlabel="$t$" if variable == variables[-1] else "")
    errors, places = panels["errors"], np.arange(numbers.sizes["run"])
    errors.hlines(places, numbers.least_error_percent, numbers.worst_error_percent, GREEN)
    errors.plot(numbers.error_percent, places, "s", color=GREEN, label="Ours: mean and range")
    errors.plot(numbers.published, places, marker="o", color=BLACK, label="Published", **PUBLISHED)
    errors.set_yticks(places, [name.replace(", ", "\n", 1) for name in numbers.run.values])
    errors.set(xscale="log", xlabel="Parameter error (%)", ylim=(len(places) - 0.5, -0.5))
    figure.legend(handles=[*axes.get_lines(), *errors.get_lines()], loc="outside upper center", ncols=3)
    return figure

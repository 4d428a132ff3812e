"""Valid time against noise."""

import xarray as xr
from matplotlib.figure import Figure

from koopmake.figures.panels import show_sweep
from koopmake.figures.style import HALF_WIDTH


def draw(numbers: xr.Dataset) -> Figure:
    figure = Figure((HALF_WIDTH, 3.3))
    axes = figure.subplots()
    show_sweep(axes, numbers.vpt_mean, numbers.vpt_std, numbers.cut_off)
    axes.set(
        xscale="log", xlabel="Noise, as a share of each variable's standard deviation", ylabel="Valid prediction time"
    )
    figure.legend(loc="outside upper center", ncols=4)
    return figure

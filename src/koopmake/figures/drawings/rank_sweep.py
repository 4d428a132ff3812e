"""Fig 14."""

import xarray as xr
from matplotlib.figure import Figure

from koopmake.figures.style import BLACK, BLUE, HALF_WIDTH, PUBLISHED, VERMILION


def draw(numbers: xr.Dataset) -> Figure:
    figure = Figure((HALF_WIDTH, 3.3))
    axes = figure.subplots()
    axes.plot(numbers["rank"], numbers.total_loss, "o-", color=BLUE, label="Ours")
    axes.plot(numbers["rank"], numbers.centred_total_loss, "s:", color=VERMILION, label="Ours, latent mean removed")
    axes.plot(
        numbers.published_rank, numbers.published_total_loss, marker="o", color=BLACK, label="Published", **PUBLISHED
    )
    axes.set(xscale="log", yscale="log", xlabel="Rank $r$", ylabel="Total validation loss")
    axes.set_xticks(numbers.published_rank.values, numbers.published_rank.values)
    axes.set_xticks([], minor=True)
    axes.legend(loc="lower left")
    return figure

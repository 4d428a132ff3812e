"""Fig 15: the top row varies the data. The bottom row, from the paper's start, varies the skip connections."""

import xarray as xr
from matplotlib.figure import Figure

from koopmake.figures.panels import colour_limit, show_field
from koopmake.figures.style import BLUE, FULL_WIDTH


def draw(numbers: xr.Dataset) -> Figure:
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
        panels[label].set(title=f"{label}, loss {float(forecast.example_loss):.2g}", xlabel="$x$", ylabel="$t$")
    figure.colorbar(image, ax=[panels[label] for label in labels[1::2]], label="$u$", aspect=30, extend="both")
    losses = panels["losses"]
    losses.plot(numbers.prediction_loss, labels, "o", color=BLUE)
    losses.set(
        title="Whole test set",
        xlim=(0, 1.15 * float(numbers.prediction_loss.max())),
        xlabel="Prediction loss",
        ylim=(len(labels) - 0.5, -0.5),
    )
    losses.grid(axis="y", linewidth=0.3)
    return figure

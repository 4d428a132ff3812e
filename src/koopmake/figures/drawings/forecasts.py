"""Figs 9, 12 and 17: a row per case, with the first state's round trip, the solution, and each forecast."""

import xarray as xr
from matplotlib.figure import Figure

from koopmake.figures.panels import colour_limit, show_field
from koopmake.figures.style import COLOURS, FULL_WIDTH, GREY


def draw(numbers: xr.Dataset) -> Figure:
    models = numbers.model.values
    separator = ", " if len(models) == 1 else "\n"
    figure = Figure((FULL_WIDTH, 0.6 + 1.4 * numbers.sizes["case"]))
    rows = figure.subplots(numbers.sizes["case"], 2 + len(models), sharex=True, squeeze=False)
    for (start, *fields), name in zip(rows, numbers.case.values, strict=True):
        case = numbers.sel(case=name)
        limit = colour_limit(case.exact)
        start.plot(case.x, case.exact[0], color=GREY, label="Exact")
        start.set(title=f"{name}, $t = 0$", ylabel="$u$")
        image = show_field(fields[0], case.exact, limit)
        fields[0].set(title="Exact", ylabel="$t$")
        for axes, model, colour in zip(fields[1:], models, COLOURS, strict=False):
            forecast = case.sel(model=model)
            start.plot(case.x, forecast.forecast[0], "--", color=colour, label=f"{model}: encoded, then decoded")
            show_field(axes, forecast.forecast, limit)
            axes.set_title(f"{model}{separator}loss {float(forecast.example_loss):.2g}")
            axes.tick_params(labelleft=False)
        figure.colorbar(image, ax=fields[-1], label="$u$", aspect=12, extend="both")
    for axes in rows[-1]:
        axes.set_xlabel("$x$")
    figure.legend(*rows[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=3)
    return figure

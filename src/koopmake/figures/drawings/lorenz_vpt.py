"""Error growth and the spread of valid times."""

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from koopmake.figures.style import BLACK, FULL_WIDTH, METHOD_COLOURS, PUBLISHED


def draw(numbers: xr.Dataset) -> Figure:
    figure = Figure((FULL_WIDTH, 4.3))
    growth, spread = figure.subplots(1, 2)
    names = []
    for place, name in enumerate(numbers.run.values):
        run, (method, variant) = numbers.sel(run=name), name.split(", ")
        colour = METHOD_COLOURS[method]
        growth.plot(
            run.lead, run.median_error, "--" if variant == "slides" else "-", color=colour, linewidth=1, label=name
        )
        low, lower, _, upper, high = run.vpt_quantiles.values
        spread.hlines([place, place], [low, lower], [high, upper], colour, linewidths=[1, 5])
        names.append(f"{name} (cut off)" if run.cut_off else name)
    places = np.arange(len(names))
    (mean,) = spread.plot(numbers.vpt_mean, places, "|", color=BLACK, markersize=10, label="Mean")
    (published,) = spread.plot(numbers.published, places, marker="o", color=BLACK, label="Published", **PUBLISHED)
    spread.set_yticks(places, names)
    spread.set(xlabel="Valid prediction time", title="5% to 95%, and quartiles", ylim=(len(names) - 0.5, -0.5))
    threshold = growth.axhline(float(numbers.threshold), color=BLACK, linestyle=":", linewidth=0.8, label="Threshold")
    growth.set(xlabel="Lead time", ylabel="Median NRMSE", yscale="log", ylim=(None, 10), title="Error growth")
    figure.legend(handles=[*growth.get_lines()[:-1], threshold, mean, published], loc="outside lower center", ncols=4)
    return figure

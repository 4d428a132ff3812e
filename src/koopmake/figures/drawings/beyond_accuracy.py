"""The paper, our reproduction, our better models and DMD, side by side."""

from typing import Any

import xarray as xr
from matplotlib.figure import Figure

from koopmake.figures.style import BLACK, BLUE, GREY, HALF_WIDTH, PUBLISHED, VERMILION

LOOKS: dict[str, dict[str, Any]] = {
    "DMD": {"label": "Linear DMD", "color": GREY, "marker": "v", "linestyle": "none"},
    "published": {"label": "Published, better rank", "color": BLACK, "marker": "o", **PUBLISHED},
    "reproduced": {"label": "Reproduced, better rank", "color": BLUE, "marker": "o", "linestyle": "none"},
    "beyond": {"label": "Equivariant (Burgers), best (KS)", "color": VERMILION, "marker": "D", "linestyle": "none"},
}


def draw(numbers: xr.Dataset) -> Figure:
    figure = Figure((HALF_WIDTH, 3.8))
    axes = figure.subplots()
    labels = [
        "Burgers" if "burgers" in name else name.replace("ks-dt", "KS\n$\\Delta t$ = ")
        for name in numbers.problem.values
    ]
    for model, look in LOOKS.items():
        axes.plot(labels, numbers.prediction_loss.sel(model=model), **look)
    axes.set(yscale="log", ylabel="Pooled test prediction loss", xmargin=0.1)
    axes.grid(axis="y", linewidth=0.3)
    figure.legend(loc="outside upper center", ncols=2)
    return figure

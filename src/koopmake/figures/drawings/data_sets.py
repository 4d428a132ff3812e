"""Fig 11."""

from typing import Any

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from koopmake.figures.style import COLOURS, FULL_WIDTH, GREY, MARKERS, PUBLISHED

CONTENTS = {1: "noise", 2: "noise, sines", 3: "noise, sines, squares"}


def draw(numbers: xr.Dataset) -> Figure:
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
            axes.plot(x, at.published_family_prediction_loss, label=f"Published, set {data_set}", **look, **PUBLISHED)
        for boundary in places[1:]:
            axes.axvline(boundary - 0.5, color=GREY, linewidth=0.3)
        axes.set_xticks(places, [name.replace(" ", "\n") for name in numbers.family.values])
        axes.set(title=f"Rank {rank}", yscale="log", xlabel="Initial condition")
    panels[0].set_ylabel("Test prediction loss")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=3)
    return figure

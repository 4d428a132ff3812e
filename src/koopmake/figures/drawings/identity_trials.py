"""Fig 3: the first six trials."""

import xarray as xr
from matplotlib.figure import Figure

from koopmake.figures.panels import show_identity_fit
from koopmake.figures.style import FULL_WIDTH


def draw(numbers: xr.Dataset) -> Figure:
    figure = Figure((FULL_WIDTH, 4.4))
    for axes, trial in zip(figure.subplots(2, 3).flat, numbers.trial.values, strict=False):
        entries = show_identity_fit(axes, numbers.output.sel(trial=trial))
        axes.set_title(f"Trial {trial}")
        axes.label_outer()
    figure.legend(handles=entries, loc="outside upper center", ncols=3)
    return figure

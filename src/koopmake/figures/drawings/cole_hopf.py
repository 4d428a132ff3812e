"""Fig 13."""

import xarray as xr
from matplotlib.figure import Figure

from koopmake.figures.style import BLACK, FULL_WIDTH


def draw(numbers: xr.Dataset) -> Figure:
    figure = Figure((FULL_WIDTH, 4))
    rows = figure.subplots(numbers.sizes["case"], 2, sharex=True)
    for (state, transformed), name in zip(rows, numbers.case.values, strict=True):
        case = numbers.sel(case=name)
        state.plot(case.x, case.state, color=BLACK)
        state.set(title=name.capitalize(), ylabel="$u$")
        transformed.plot(case.x, case.cole_hopf, label="Cole-Hopf transform")
        transformed.plot(case.x, case.encoded, "--", label=r"Outer encoder $\chi + \mathbf{I}$")
        transformed.set(title=f"{name.capitalize()}, transformed", ylabel="$v$")
    for axes in rows[-1]:
        axes.set_xlabel("$x$")
    figure.legend(*rows[0, 1].get_legend_handles_labels(), loc="outside upper right", ncols=2)
    return figure

"""The forward PINNs."""

from itertools import cycle

import xarray as xr
from matplotlib.figure import Figure

from koopmake.figures.style import BLACK, COLOURS, FULL_WIDTH, GREY


def draw(numbers: xr.Dataset) -> Figure:
    figure = Figure((FULL_WIDTH, 4.8))
    columns = figure.subplots(2, numbers.sizes["rho"], sharex=True, sharey="row").T
    for (solutions, errors), rho in zip(columns, numbers.rho.values, strict=True):
        at = numbers.sel(rho=rho)
        solutions.plot(at.lead, at.truth, color=GREY, alpha=0.5, linewidth=2.2, label="Truth")
        # The longest solutions go underneath.
        for depth, (name, colour) in enumerate(zip(at.run.values, cycle(COLOURS), strict=False)):
            run = at.sel(run=name)
            solutions.plot(run.lead, run.solution, color=colour, linewidth=0.7, zorder=50 - depth, label=name)
            errors.plot(run.lead, run.median_error, color=colour, linewidth=0.9)
        errors.axhline(float(numbers.threshold), color=BLACK, linestyle=":", linewidth=0.8, label="Threshold")
        solutions.set(title=rf"$\rho = {rho:g}$", ylabel="$x$")
        errors.set(xlabel="$t$", ylabel="Median NRMSE", yscale="log")
        solutions.label_outer()
        errors.label_outer()
    entries = [*solutions.get_lines(), errors.get_lines()[-1]]
    figure.legend(handles=entries, loc="outside upper center", ncols=3)
    return figure

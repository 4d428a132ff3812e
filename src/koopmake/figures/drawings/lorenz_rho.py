"""Valid time against rho."""

import xarray as xr
from matplotlib.figure import Figure

from koopmake.figures.panels import show_sweep
from koopmake.figures.style import BLACK, FULL_WIDTH


def draw(numbers: xr.Dataset) -> Figure:
    figure = Figure((FULL_WIDTH, 2.8))
    exponents, times, scaled = figure.subplots(1, 3)
    exponents.plot(numbers.rho, numbers.exponent, "o-", color=BLACK)
    exponents.set(xlabel=r"$\rho$", ylabel="Largest Lyapunov exponent", ylim=(0, None))
    show_sweep(times, numbers.vpt_mean, numbers.vpt_std, numbers.cut_off)
    times.set(xlabel=r"$\rho$", ylabel="Valid prediction time")
    show_sweep(scaled, numbers.vpt_lyapunov, numbers.vpt_std * numbers.exponent, numbers.cut_off)
    scaled.set(xlabel=r"$\rho$", ylabel="The same, in Lyapunov times")
    figure.legend(*times.get_legend_handles_labels(), loc="outside upper center", ncols=4)
    return figure

"""Fig 7."""

import xarray as xr
from matplotlib.figure import Figure

from koopmake.figures.style import BLACK, BLUE, FULL_WIDTH

SHOWN_WAVENUMBERS = (8, 3, 1)


def draw(numbers: xr.Dataset) -> Figure:
    figure = Figure((FULL_WIDTH, 3.6))
    panels = figure.subplot_mosaic([["rates", str(wavenumber)] for wavenumber in SHOWN_WAVENUMBERS])
    rates = panels["rates"]
    rates.plot(
        numbers["mode"] + 1,
        numbers.exact_rate,
        "o",
        color=BLACK,
        markerfacecolor="none",
        markersize=8,
        label=r"Exact, $\omega^2$",
    )
    rates.plot(numbers["mode"] + 1, numbers.rate, "o", color=BLUE, markersize=3.5, label="Learned")
    rates.set(xlabel="Mode, slowest first", ylabel=r"Decay rate $-\log(\lambda) / \Delta t$", xticks=[1, 6, 11, 16, 21])
    rates.legend()
    for wavenumber in SHOWN_WAVENUMBERS:
        axes = panels[str(wavenumber)]
        for shape, style in zip(numbers.eigenfunction[numbers.wavenumber == wavenumber], ("-", "--"), strict=True):
            axes.plot(shape.x, shape, style)
        axes.set(title=rf"Eigenfunctions for $\omega = \pm{wavenumber}$", xlabel="$x$", ylabel="$u$")
        if wavenumber != SHOWN_WAVENUMBERS[-1]:
            axes.set(xlabel="", xticklabels=[])
    return figure

"""Fig 8."""

import xarray as xr
from matplotlib.figure import Figure

from koopmake.figures.style import BLACK, FULL_WIDTH, GREY


def draw(numbers: xr.Dataset) -> Figure:
    figure = Figure((FULL_WIDTH, 2.7))
    state, coefficients = figure.subplots(1, 2, width_ratios=(2, 3))
    state.plot(numbers.x, numbers.state, color=BLACK)
    state.set(xlabel="$x$", ylabel="$u(x)$")
    coefficients.axhline(0, color=GREY, linewidth=0.5)
    coefficients.plot(numbers["mode"] + 1, numbers.dft, "o-", label="DFT (cosine, then sine)")
    coefficients.plot(numbers["mode"] + 1, numbers.encoded, "s--", label="Encoder")
    coefficients.set(xlabel="Mode, slowest first", ylabel="Coefficient", xticks=[1, 6, 11, 16, 21])
    figure.legend(loc="outside upper right", ncols=2)
    return figure

"""What the equivariant model learned, against Cole-Hopf."""

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from koopmake.figures.style import BLACK, BLUE, FULL_WIDTH, VERMILION


def draw(numbers: xr.Dataset) -> Figure:
    figure = Figure((FULL_WIDTH, 4.8))
    gain, phase, pointwise, rate = figure.subplots(2, 2).ravel()
    pairs = {
        gain: (numbers.gain, numbers.exact_gain),
        phase: (numbers.phase, xr.full_like(numbers.phase, np.pi / 2)),
        pointwise: (numbers.pointwise, numbers.exact_pointwise),
        rate: (numbers.rate, numbers.exact_rate),
    }
    for axes, (learned, exact) in pairs.items():
        axes.plot(exact[exact.dims[0]], exact, color=BLACK, linewidth=0.8, label="Cole-Hopf")
        axes.plot(exact[exact.dims[0]], learned, "o", color=BLUE, markersize=2.5, label="Learned from trajectories")
    for axes, summed in ((gain, numbers.grid_gain), (phase, numbers.grid_phase)):
        axes.plot(
            summed.wavenumber, summed, "--", color=VERMILION, linewidth=0.8, label="With a running sum for the integral"
        )
    modes = {"xscale": "log", "xlabel": "Wavenumber $k$"}
    gain.set(title="Filter: gain, against $5 / k$", ylabel="Gain", yscale="log", **modes)
    phase.set(title="Filter: phase, against a quarter turn", ylabel="Phase", **modes)
    phase.set_yticks([0, np.pi / 4, np.pi / 2], ["0", r"$\pi / 4$", r"$\pi / 2$"])
    pointwise.set(title="Pointwise map, against $e^w$", xlabel="$w$", ylabel="$v$")
    rate.set(title="Decay rates, against the grid's Laplacian", ylabel="Rate", yscale="log", **modes)
    figure.legend(*gain.get_legend_handles_labels(), loc="outside upper center", ncols=3)
    return figure

"""Panels that several figures share."""

import xarray as xr
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.image import AxesImage

from koopmake.figures.style import BLUE, FIELD_COLOURS, GREEN, VERMILION


def show_field(axes: Axes, field: xr.DataArray, limit: float) -> AxesImage:
    """A (time, x) field, with colours from -limit to limit."""
    extent = (float(field.x[0]), float(field.x[-1]), float(field.time[0]), float(field.time[-1]))
    return axes.imshow(
        field.transpose("time", "x"),
        FIELD_COLOURS,
        vmin=-limit,
        vmax=limit,
        extent=extent,
        origin="lower",
        aspect="auto",
        interpolation="none",
    )


def show_identity_fit(axes: Axes, output: xr.DataArray) -> list[Artist]:
    """A network's output against y = x. Gives the legend's entries."""
    domain = axes.axvspan(-1, 1, color=GREEN, alpha=0.15, linewidth=0, label="Training domain")
    (trained,) = axes.plot(output.x, output, color=BLUE, linewidth=2, label="Trained network")
    (exact,) = axes.plot(output.x, output.x, "--", color=VERMILION, label="Identity")
    axes.set(xlabel="$x$", ylabel="$f(x)$", ylim=(-4.3, 4.3))
    return [trained, exact, domain]

"""Panels that several figures share."""

import xarray as xr
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.image import AxesImage

from koopmake.figures.style import BLACK, BLUE, FIELD_COLOURS, GREEN, MARKERS, METHOD_COLOURS, VERMILION


def colour_limit(field: xr.DataArray) -> float:
    """Lets the largest hundredth saturate, or a sharp first state would wash out all that follows."""
    return float(abs(field).quantile(0.99))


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
    domain = axes.axvspan(-1, 1, color=GREEN, alpha=0.15, linewidth=0, label="Training")
    (trained,) = axes.plot(output.x, output, color=BLUE, linewidth=2, label="Network")
    (exact,) = axes.plot(output.x, output.x, "--", color=VERMILION, label="Identity")
    axes.set(xlabel="$x$", ylabel="$f(x)$", ylim=(-4.3, 4.3))
    return [trained, exact, domain]


def show_sweep(axes: Axes, mean: xr.DataArray, spread: xr.DataArray, cut_off: xr.DataArray) -> None:
    """Each method's valid time along one other dimension. An arrow marks a mean that is only a lower bound."""
    for method, marker in zip(mean.method.values, MARKERS, strict=False):
        values = mean.sel({"method": method})
        x = values[values.dims[0]]
        axes.errorbar(
            x,
            values,
            spread.sel({"method": method}),
            marker=marker,
            color=METHOD_COLOURS[method],
            capsize=2,
            label=method,
        )
    bounded = mean.where(cut_off > 0).to_series().dropna()
    if len(bounded):
        x = bounded.index.get_level_values(str(values.dims[0]))
        axes.plot(
            x,
            bounded,
            linestyle="none",
            marker=r"$\uparrow$",
            markersize=11,
            color=BLACK,
            label="some cut off by the window",
        )
    axes.set_ylim(bottom=0)

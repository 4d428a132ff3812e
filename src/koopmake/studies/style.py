"""The one look of every figure, and a drawing as the bytes of a file."""

from collections.abc import Callable
from io import BytesIO
from typing import Any

import matplotlib.style
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from koopmake.storage.repeats import range_of

# Okabe and Ito's palette, which is safe for every common kind of colour blindness.
BLUE, VERMILION, GREEN, ORANGE, PURPLE, SKY = "#0072B2", "#D55E00", "#009E73", "#E69F00", "#CC79A7", "#56B4E9"
BLACK, GREY = "#000000", "#777777"
COLOURS = (BLUE, VERMILION, GREEN, ORANGE, PURPLE, SKY, BLACK)
MARKERS = "osD^vPX"
FIELD_COLOURS = "RdBu_r"

FULL_WIDTH = 7.0
HALF_WIDTH = 4.6

PUBLISHED: dict[str, Any] = {"markerfacecolor": "none", "linestyle": "none", "markersize": 8}
"""Published values are always open markers with no line."""

RC: dict[Any, Any] = {
    "font.size": 8.5,
    "axes.titlesize": 9,
    "legend.fontsize": 8,
    "legend.frameon": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.prop_cycle": f"cycler(color={list(COLOURS)})",
    "lines.linewidth": 1.3,
    "lines.markersize": 4.5,
    "figure.constrained_layout.use": True,
    "savefig.dpi": 200,
    "svg.hashsalt": "koopmake",
    "pdf.fonttype": 42,  # embedded TrueType: journals refuse Type 3
}

METHOD_COLOURS = {
    "reservoir": BLUE,
    "hybrid": VERMILION,
    "polynomial": GREEN,
    "multistep": ORANGE,
    "multistep-resnet": PURPLE,
    "filtered": SKY,
    "model": GREY,
}


def as_text(label: object) -> str:
    """A user's label, which Matplotlib must not read as mathematics."""
    return str(label).replace("$", r"\$")


def show_range(axes: Axes, places: Any, numbers: xr.Dataset, name: str, colour: str, *, across: bool = False) -> None:
    """A bar through each point, from the least to the greatest seed, if there are several."""
    if extremes := range_of(numbers, name):
        (axes.hlines if across else axes.vlines)(places, *extremes, colour, linewidth=4, alpha=0.4)


def with_range(numbers: xr.Dataset, name: str, digits: str = ".2g", *, is_narrow: bool = False) -> str:
    """One number for a title, and the range of its seeds."""
    low, high = (format(float(each), digits) for each in range_of(numbers, name) or 2 * [numbers[name]])
    separator = "\n" if is_narrow else " "
    return format(float(numbers[name]), digits) + f"{separator}({low} to {high})" * (low != high)


def render(draw: Callable[[xr.Dataset], Figure], numbers: xr.Dataset, kind: str, preset: str | None = None) -> bytes:
    """`kind` is pdf, png or svg."""
    file = BytesIO()
    with matplotlib.style.context(["default", RC]):
        figure = draw(numbers)
        if "seed" in numbers.dims:
            note = f"Medians of {numbers.sizes['seed']} training seeds, with their range. Examples are from the first."
            figure.supxlabel(note, size=7, color=GREY)
        if preset == "smoke":
            mark = "SMOKE TEST, NOT A RESULT"
            figure.text(0.5, 0.5, mark, ha="center", va="center", size=18, color=VERMILION, alpha=0.5, rotation=15)
        # With no date and no version, equal numbers give equal bytes.
        metadata = dict.fromkeys(("CreationDate", "Creator", "Producer")) | {"Subject": preset and f"preset: {preset}"}
        figure.savefig(file, format=kind, metadata={"pdf": metadata, "svg": {"Date": None}}.get(kind))
    return file.getvalue()

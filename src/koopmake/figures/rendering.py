"""A drawing as the bytes of a file."""

from collections.abc import Callable
from io import BytesIO

import matplotlib.style
import xarray as xr
from matplotlib.figure import Figure

from koopmake.figures.style import RC, VERMILION


def render(draw: Callable[[xr.Dataset], Figure], numbers: xr.Dataset, kind: str, preset: str | None = None) -> bytes:
    """`kind` is pdf, png or svg."""
    file = BytesIO()
    with matplotlib.style.context(["default", RC]):
        figure = draw(numbers)
        if preset == "smoke":
            mark = "SMOKE TEST, NOT A RESULT"
            figure.text(0.5, 0.5, mark, ha="center", va="center", size=18, color=VERMILION, alpha=0.5, rotation=15)
        # With no date and no version, equal numbers give equal bytes.
        metadata = dict.fromkeys(("CreationDate", "Creator", "Producer")) | {"Subject": preset and f"preset: {preset}"}
        figure.savefig(file, format=kind, metadata=metadata if kind == "pdf" else None)
    return file.getvalue()

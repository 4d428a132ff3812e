"""Fig 2: weights that give the identity, beside those of the first trial that fits its training data."""

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from koopmake.figures.diagram import Diagram
from koopmake.figures.panels import show_identity_fit
from koopmake.figures.style import BLUE, FULL_WIDTH, VERMILION


def _network(diagram: Diagram, y: float, title: str, weights: np.ndarray, colour: str) -> None:
    first, hidden_biases, second, last_bias = weights[:2], weights[2:4], weights[4:6], weights[6]
    diagram.text((0.1, y + 0.55), title, colour, align="left")
    source = diagram.box((0.3, y), (0.34, 0.3), "$x$", colour)
    sink = diagram.box((3.3, y), (0.75, 0.42), f"$f(x)$\nbias ${last_bias:.2f}$", colour)
    for side, into, bias, out in zip((1, -1), first, hidden_biases, second, strict=True):
        unit = diagram.box((1.7, y + 0.33 * side), (0.8, 0.42), f"ReLU\nbias ${bias:.2f}$", colour)
        diagram.arrow(source.right, unit.left)
        diagram.arrow(unit.right, sink.left)
        diagram.text((0.8, y + 0.3 * side), f"${into:.2f}$")
        diagram.text((2.58, y + 0.3 * side), f"${out:.2f}$")


def draw(numbers: xr.Dataset) -> Figure:
    trial = numbers.isel(trial=int(numbers.fits.values.argmax()))
    diagram = Diagram(FULL_WIDTH, 3.0)
    _network(diagram, 2.2, "Exact", numbers.exact_weights.values, VERMILION)
    _network(diagram, 0.75, f"Trial {int(trial.trial)}", trial.weights.values, BLUE)
    axes = diagram.figure.add_axes((0.63, 0.15, 0.35, 0.8))
    axes.legend(handles=show_identity_fit(axes, trial.output), loc="upper left")
    return diagram.figure

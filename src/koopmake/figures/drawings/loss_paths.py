"""Fig 5: each loss compares the end of a path through the model with a target."""

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from koopmake.figures.diagram import ACCENT, DYNAMICS, INNER, OUTER, Diagram
from koopmake.figures.style import FULL_WIDTH

Step = tuple[str, str]
ENCODE: list[Step] = [(r"$\chi + \mathbf{I}$", OUTER), (r"$\psi_e$", INNER)]
DECODE: list[Step] = [(r"$\psi_d$", INNER), (r"$\zeta + \mathbf{I}$", OUTER)]
ADVANCE: Step = (r"$\mathbf{K}^p$", DYNAMICS)
STATE_K, FIRST = r"$\mathbf{u}_k$", r"$\mathbf{u}_0$"

# The name, the input, the five places along the model (None where one is skipped), and the target.
PATHS: list[tuple[str, str, list[Step | None], str]] = [
    ("$L_1$ Autoencoder", STATE_K, [*ENCODE, None, *DECODE], STATE_K),
    ("$L_2$ Outer\nautoencoder", STATE_K, [ENCODE[0], None, None, None, DECODE[1]], STATE_K),
    ("$L_3$ Inner\nautoencoder", STATE_K, [*ENCODE, None, DECODE[0], None], r"$(\chi + \mathbf{I})\mathbf{u}_k$"),
    ("$L_4$ Prediction", FIRST, [*ENCODE, ADVANCE, *DECODE], r"$\mathbf{u}_p$"),
    ("$L_5$ Linearity", FIRST, [*ENCODE, ADVANCE, None, None], r"$\varphi_e(\mathbf{u}_p)$"),
]


def draw(numbers: xr.Dataset) -> Figure:
    size, rank = int(numbers.state_size), int(numbers["rank"])
    diagram = Diagram(FULL_WIDTH, 3.2)
    columns = 2.25 + 0.8 * np.arange(5)
    for x, width in zip((1.45, *columns), (size, size, rank, rank, size, size), strict=True):
        diagram.text((x, 2.98), str(width))
    diagram.text((0.05, 2.98), "Output size", align="left")
    diagram.text((6.5, 2.98), "Compared with")
    for y, (name, start, steps, target) in zip(2.55 - 0.55 * np.arange(5), PATHS, strict=True):
        diagram.text((0.05, y), name, align="left")
        boxes = [diagram.box((1.45, y), (0.4, 0.34), start)]
        boxes += [diagram.box((x, y), (0.52, 0.34), *step) for x, step in zip(columns, steps, strict=True) if step]
        diagram.chain([*boxes, diagram.box((6.5, y), (0.8, 0.34), target, ACCENT)])
    return diagram.figure

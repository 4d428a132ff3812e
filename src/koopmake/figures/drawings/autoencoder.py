"""Fig 4: the Koopman autoencoder."""

import xarray as xr
from matplotlib.figure import Figure

from koopmake.figures.diagram import DYNAMICS, OUTER, STATE, Diagram
from koopmake.figures.style import FULL_WIDTH


def draw(numbers: xr.Dataset) -> Figure:
    size, rank = int(numbers.state_size), int(numbers["rank"])
    diagram = Diagram(FULL_WIDTH, 2.6)
    vectors = [
        (r"$\mathbf{u}_k$", size, STATE),
        ("", size, OUTER),
        (r"$\mathbf{v}_k$", rank, DYNAMICS),
        (r"$\mathbf{v}_{k+1}$", rank, DYNAMICS),
        ("", size, OUTER),
        (r"$\mathbf{u}_{k+1}$", size, STATE),
    ]
    boxes = []
    for x, (name, length, colour) in zip((0.3, 1.75, 2.95, 4.05, 5.25, 6.7), vectors, strict=True):
        boxes.append(diagram.box((x, 1.35), (0.4, 0.35 + 0.9 * length / size), name, colour))
        diagram.text((x, boxes[-1].top[1] + 0.1), str(length))
    diagram.chain(boxes, [r"$\chi + \mathbf{I}$", r"$\psi_e$", r"$\mathbf{K}$", r"$\psi_d$", r"$\zeta + \mathbf{I}$"])
    roles = ["Outer\nencoder", "Inner\nencoder", str(numbers.dynamics.item()), "Inner\ndecoder", "Outer\ndecoder"]
    for before, after, role in zip(boxes, boxes[1:], roles, strict=False):
        diagram.text(((before.x + after.x) / 2, 1.12), role, size=8)
    diagram.bypass(boxes[0], boxes[2], 0.4, r"Encoder $\varphi_e$")
    diagram.bypass(boxes[3], boxes[5], 0.4, r"Decoder $\varphi_d$")
    diagram.text(
        (FULL_WIDTH / 2, 2.4),
        r"$\chi$ and $\zeta$ are neural networks; $\psi_e$, $\mathbf{K}$ and $\psi_d$ are matrices",
    )
    return diagram.figure

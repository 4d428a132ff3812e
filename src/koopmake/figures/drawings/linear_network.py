"""Fig 6: the network for the heat equation, which has no outer layers and no activation."""

import xarray as xr
from matplotlib.figure import Figure

from koopmake.figures.diagram import DYNAMICS, STATE, Diagram
from koopmake.figures.style import HALF_WIDTH


def draw(numbers: xr.Dataset) -> Figure:
    size, rank = int(numbers.state_size), int(numbers["rank"])
    diagram = Diagram(HALF_WIDTH, 2.2)
    vectors = {r"\mathbf{u}_k": size, r"\mathbf{v}_k": rank, r"\mathbf{v}_{k+1}": rank, r"\mathbf{u}_{k+1}": size}
    boxes = []
    for place, (name, length) in enumerate(vectors.items()):
        colour = DYNAMICS if place in (1, 2) else STATE
        boxes.append(diagram.box((0.35 + 1.3 * place, 1), (0.42, 0.3 + 1.3 * length / size), f"${name}$", colour))
        diagram.text((boxes[-1].x, boxes[-1].top[1] + 0.12), str(length))
    diagram.chain(boxes, [r"$\psi_e$", r"$\mathbf{K}$", r"$\psi_d$"])
    for place, role in enumerate(("Encoder", str(numbers.dynamics.item()), "Decoder")):
        diagram.text((1 + 1.3 * place, 0.85), role, size=8)
    return diagram.figure

"""The residual block, the reservoir and the hybrid, with the sizes of the slides' networks."""

import xarray as xr
from matplotlib.figure import Figure

from koopmake.forecast.settings import METHODS
from koopmake.pipeline.job import Task
from koopmake.studies.canvas import ACCENT, INNER, LATENT, OUTER, STATE, Box, Diagram
from koopmake.studies.style import FULL_WIDTH


def network_sizes(task: Task) -> xr.Dataset:
    settings = {method: METHODS[method].settings(**options).model_dump() for method, options in task.settings.items()}
    return xr.Dataset(
        {
            "width": settings["multistep-resnet"]["width"],
            "reservoir_size": settings["reservoir"]["size"],
            "hybrid_size": settings["hybrid"]["size"],
        }
    )


def _residual_block(diagram: Diagram, y: float, width: int) -> None:
    diagram.text((0.1, y + 0.55), "Multistep ResNet", align="left")
    layer = f"Dense, tanh\n{width} units"
    steps = [("$u$", STATE, 0.4), (layer, INNER, 0.9), (layer, OUTER, 0.9), (layer, OUTER, 0.9), ("+", LATENT, 0.3)]
    steps += [("Dense", INNER, 0.6), ("$f(u)$", STATE, 0.5)]
    boxes = [
        diagram.box((x, y), (size, 0.42), text, colour)
        for x, (text, colour, size) in zip((0.4, 1.4, 2.65, 3.9, 4.85, 5.65, 6.55), steps, strict=True)
    ]
    diagram.chain(boxes)
    diagram.bypass(boxes[1], boxes[4], y + 0.38, "Residual block")


def _reservoir(diagram: Diagram, y: float, title: str, size: int, feedback_drop: float) -> list[Box]:
    diagram.text((0.1, y + 0.5), title, align="left")
    boxes = [
        diagram.box((0.5, y), (0.6, 0.42), "$u_n$"),
        diagram.box((3.1, y), (1.5, 0.42), f"Reservoir $r$, fixed\n{size} units", OUTER),
        diagram.box((5.0, y), (0.8, 0.42), "Readout,\ntrained", INNER),
        diagram.box((6.5, y), (0.6, 0.42), "$u_{n+1}$"),
    ]
    diagram.chain(boxes, ["$W_2$", "", ""])
    diagram.arrow((3.4, y + 0.21), (3.4, y + 0.4), (2.8, y + 0.4), (2.8, y + 0.21))
    diagram.text((3.1, y + 0.5), "$W_1$")
    diagram.bypass(boxes[-1], boxes[0], y - feedback_drop, "Fed back while forecasting")
    return boxes


def draw_networks(numbers: xr.Dataset) -> Figure:
    diagram = Diagram(FULL_WIDTH, 4.7)
    _residual_block(diagram, 4.0, int(numbers.width))
    _reservoir(diagram, 2.85, "Reservoir", int(numbers.reservoir_size), 0.42)
    state, reservoir, readout, _ = _reservoir(diagram, 1.4, "Hybrid", int(numbers.hybrid_size), 1.05)
    model = diagram.box((1.7, 0.75), (1.0, 0.42), "Imperfect\nmodel $K$", ACCENT)
    diagram.arrow((0.65, state.bottom[1]), (0.65, model.y), model.left)
    for target, label in ((reservoir, "$W_3$"), (readout, r"$\tilde{W}_{out}$")):
        diagram.arrow(model.right, (target.x, model.y), target.bottom)
        diagram.text((target.x + 0.07, 0.97), label, align="left")
    return diagram.figure

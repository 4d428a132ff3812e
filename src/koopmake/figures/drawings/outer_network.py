"""Figs 10 and 16: the layers of an outer encoder or decoder."""

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from koopmake.figures.diagram import ACCENT, DYNAMICS, INNER, OUTER, STATE, Diagram
from koopmake.figures.style import FULL_WIDTH


def draw(numbers: xr.Dataset) -> Figure:
    diagram = Diagram(FULL_WIDTH, 2.5)
    count = numbers.sizes["layer"]
    *columns, last = np.linspace(0.35, FULL_WIDTH - 0.35, count + 1)
    colours = {"Input": STATE, "Conv": OUTER, "Pool": ACCENT, "Dense": INNER}
    boxes = []
    for x, layer in zip(columns, numbers.to_dataframe().itertuples(), strict=True):
        size = 0.1 + 0.045 * np.log2(layer.channels), 1.2 * layer.points / int(numbers.points.max())
        boxes.append(diagram.box((x, 1.35), size, colour=colours[layer.kind.split()[0]]))
        shape = f"{layer.points}" + (rf"$\times${layer.channels}" if layer.channels > 1 else "")
        diagram.text((x, 0.4), f"{layer.kind}\n{shape}\n{layer.activation}", size=8)
    output = diagram.box((last, 1.35), (0.3, 0.3), "+" if numbers.skip else "", DYNAMICS)
    diagram.text((last, 0.4), f"Output\n{int(numbers.state_size)}\n", size=8)
    diagram.chain([*boxes, output])
    if numbers.skip:
        diagram.bypass(boxes[0], output, 2.2, r"Skip connection $\mathbf{I}$")
    return diagram.figure

"""Fig 1: a nonlinear step, replaced by a linear one in learned coordinates."""

import xarray as xr
from matplotlib.figure import Figure

from koopmake.figures.diagram import DYNAMICS, OUTER, STATE, Diagram
from koopmake.figures.style import FULL_WIDTH


def draw(numbers: xr.Dataset) -> Figure:
    size, rank = int(numbers.state_size), int(numbers["rank"])
    diagram = Diagram(FULL_WIDTH, 2.5)
    columns = {"0": 1.75, "1": 3.25, "2": 4.75, "p": 6.35}
    states = [
        diagram.box((x, 1.95), (0.85, 0.5), rf"$\mathbf{{u}}_{step} \in \mathbb{{R}}^{{{size}}}$", STATE)
        for step, x in columns.items()
    ]
    latents = [
        diagram.box((x, 0.5), (0.85, 0.4), rf"$\mathbf{{v}}_{step} \in \mathbb{{R}}^{{{rank}}}$", DYNAMICS)
        for step, x in columns.items()
    ]
    diagram.chain(states, [r"$\mathbf{F}$", r"$\mathbf{F}$", r"$\mathbf{F}^{p-2}$"])
    diagram.chain(latents, [r"$\mathbf{K}$", r"$\mathbf{K}$", r"$\mathbf{K}^{p-2}$"])
    diagram.arrow(states[0].bottom, latents[0].top, colour=OUTER)
    diagram.text((states[0].x - 0.07, 1.2), r"Encoder $\varphi_e$", OUTER, align="right")
    for latent, state in zip(latents[1:], states[1:], strict=True):
        diagram.arrow(latent.top, state.bottom, colour=OUTER)
        diagram.text((state.x - 0.07, 1.2), r"Decoder $\varphi_d$", OUTER, align="right")
    diagram.text((0.1, 1.95), "State space:\nnonlinear PDE", align="left")
    diagram.text((0.1, 0.5), "Learned space:\nlinear dynamics", align="left")
    return diagram.figure

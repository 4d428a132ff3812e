"""The paper's diagrams, with the sizes of our trained models."""

import json
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from koopmake.errors import KoopmakeError
from koopmake.pipeline.job import Task
from koopmake.studies.canvas import ACCENT, INNER, LATENT, OUTER, STATE, Diagram
from koopmake.studies.config import Config
from koopmake.studies.paper.examples import read_model
from koopmake.studies.result import Result
from koopmake.studies.style import FULL_WIDTH, HALF_WIDTH


def layer_sizes(task: Task) -> xr.Dataset:
    from koopmake.koopman.coordinates.networks import KERNEL, POOL, NetworkCoordinates

    trained = read_model(task.path("model"))
    model, network = trained.weights, json.loads(trained.dataset.attrs["network"])
    if not isinstance(model.coordinates, NetworkCoordinates):
        raise KoopmakeError(
            f"The paper's diagrams show layers, which {network['architecture']!r} lacks. Choose another."
        )
    outer, points = model.coordinates.outer_encoder, model.size
    activation = {"relu": "ReLU", "gelu": "GELU"}[outer.activation]
    layers = [("Input", "", points, 1)]
    for depth, convolution in enumerate(outer.convolutions, 1):
        layers.append((f"Conv {KERNEL}", activation, points, len(convolution.bias)))
        if depth < len(outer.convolutions):
            points //= POOL
            layers.append((f"Pool {POOL}", "", points, len(convolution.bias)))
    for depth, layer in enumerate(outer.layers, 1):
        layers.append(("Dense", activation if depth < len(outer.layers) else "linear", len(layer.bias), 1))
    columns = ("kind", "activation", "points", "channels")
    return xr.Dataset(
        {column: ("layer", np.array(values)) for column, values in zip(columns, zip(*layers, strict=True), strict=True)}
        | {"state_size": model.size, "rank": model.rank, "skip": outer.skip}
        | {"dynamics": network["dynamics"]}
    )


def _draw_overview(numbers: xr.Dataset) -> Figure:
    size, rank = int(numbers.state_size), int(numbers["rank"])
    diagram = Diagram(FULL_WIDTH, 2.5)
    columns = {"0": 1.75, "1": 3.25, "2": 4.75, "p": 6.35}
    states = [
        diagram.box((x, 1.95), (0.85, 0.5), rf"$\mathbf{{u}}_{step} \in \mathbb{{R}}^{{{size}}}$", STATE)
        for step, x in columns.items()
    ]
    latents = [
        diagram.box((x, 0.5), (0.85, 0.4), rf"$\mathbf{{v}}_{step} \in \mathbb{{R}}^{{{rank}}}$", LATENT)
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


def _draw_autoencoder(numbers: xr.Dataset) -> Figure:
    size, rank = int(numbers.state_size), int(numbers["rank"])
    diagram = Diagram(FULL_WIDTH, 2.6)
    vectors = [
        (r"$\mathbf{u}_k$", size, STATE),
        ("", size, OUTER),
        (r"$\mathbf{v}_k$", rank, LATENT),
        (r"$\mathbf{v}_{k+1}$", rank, LATENT),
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


Step = tuple[str, str]
ENCODE: list[Step] = [(r"$\chi + \mathbf{I}$", OUTER), (r"$\psi_e$", INNER)]
DECODE: list[Step] = [(r"$\psi_d$", INNER), (r"$\zeta + \mathbf{I}$", OUTER)]
ADVANCE: Step = (r"$\mathbf{K}^p$", LATENT)
STATE_K, FIRST = r"$\mathbf{u}_k$", r"$\mathbf{u}_0$"

# The name, the input, the five places along the model (None where one is skipped), and the target.
PATHS: list[tuple[str, str, list[Step | None], str]] = [
    ("$L_1$ Autoencoder", STATE_K, [*ENCODE, None, *DECODE], STATE_K),
    ("$L_2$ Outer\nautoencoder", STATE_K, [ENCODE[0], None, None, None, DECODE[1]], STATE_K),
    ("$L_3$ Inner\nautoencoder", STATE_K, [*ENCODE, None, DECODE[0], None], r"$(\chi + \mathbf{I})\mathbf{u}_k$"),
    ("$L_4$ Prediction", FIRST, [*ENCODE, ADVANCE, *DECODE], r"$\mathbf{u}_p$"),
    ("$L_5$ Linearity", FIRST, [*ENCODE, ADVANCE, None, None], r"$\varphi_e(\mathbf{u}_p)$"),
]


def _draw_loss_paths(numbers: xr.Dataset) -> Figure:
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


def draw_linear_network(numbers: xr.Dataset) -> Figure:
    size, rank = int(numbers.state_size), int(numbers["rank"])
    diagram = Diagram(HALF_WIDTH, 2.2)
    vectors = {r"\mathbf{u}_k": size, r"\mathbf{v}_k": rank, r"\mathbf{v}_{k+1}": rank, r"\mathbf{u}_{k+1}": size}
    boxes = []
    for place, (name, length) in enumerate(vectors.items()):
        colour = LATENT if place in (1, 2) else STATE
        boxes.append(diagram.box((0.35 + 1.3 * place, 1), (0.42, 0.3 + 1.3 * length / size), f"${name}$", colour))
        diagram.text((boxes[-1].x, boxes[-1].top[1] + 0.12), str(length))
    diagram.chain(boxes, [r"$\psi_e$", r"$\mathbf{K}$", r"$\psi_d$"])
    for place, role in enumerate(("Encoder", str(numbers.dynamics.item()), "Decoder")):
        diagram.text((1 + 1.3 * place, 0.85), role, size=8)
    return diagram.figure


def draw_outer_network(numbers: xr.Dataset) -> Figure:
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
    output = diagram.box((last, 1.35), (0.3, 0.3), "+" if numbers.skip else "", LATENT)
    diagram.text((last, 0.4), f"Output\n{int(numbers.state_size)}\n", size=8)
    diagram.chain([*boxes, output])
    if numbers.skip:
        diagram.bypass(boxes[0], output, 2.2, r"Skip connection $\mathbf{I}$")
    return diagram.figure


def results(config: Config, published: dict[str, Any]) -> list[Result]:
    burgers = {"model": "models/burgers-data3-r21.nc"}
    return [
        Result(
            "fig1",
            layer_sizes,
            {"model": "models/ks-dt0.125-r21.nc"},
            _draw_overview,
            title="Fig 01, the idea",
            caption="The encoder maps a state to coordinates in which a time step is a product with K. Sizes are "
            "those of ks-dt0.125-r21.",
        ),
        Result(
            "fig4",
            layer_sizes,
            burgers,
            _draw_autoencoder,
            title="Fig 04, the architecture",
            caption="Residual outer networks around linear inner layers and K. Sizes are those of burgers-data3-r21.",
        ),
        Result(
            "fig5",
            layer_sizes,
            burgers,
            _draw_loss_paths,
            title="Fig 05, the five losses",
            caption="Each loss is the squared distance between the end of a path and its target, relative to the "
            "target.",
        ),
    ]

"""Figs 2 and 3: a seven-parameter ReLU network trained on y = x over [-1, 1], from many random starts."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from koopmake.pipeline.job import Task
from koopmake.storage.repeats import random_stream
from koopmake.studies.canvas import Diagram
from koopmake.studies.config import Config
from koopmake.studies.result import Result
from koopmake.studies.style import BLUE, FULL_WIDTH, GREEN, VERMILION
from koopmake.studies.verdicts import Claim, number, statement

PARAMETERS = ["w1[0]", "w1[1]", "b1[0]", "b1[1]", "w2[0]", "w2[1]", "b2"]
EXACT = np.array([1, -1, 0, 0, 1, -1, 0], np.float32)
"""x = relu(x) - relu(-x)"""
FITS_BELOW = 0.05
"""The root mean square error under which a trial counts as following y = x."""


def _output(weights: Any, x: Any) -> Any:
    """Of the network, for JAX arrays."""
    hidden = x[:, None] * weights[None, :2] + weights[None, 2:4]
    return hidden * (hidden > 0) @ weights[4:6] + weights[6]


def _train(start: Any, samples: Any, steps: int, learning_rate: float) -> Any:
    import jax
    import optax

    optimiser = optax.adam(optax.cosine_decay_schedule(learning_rate, steps))

    def take_step(_: int, carried: tuple[Any, optax.OptState]) -> tuple[Any, optax.OptState]:
        weights, state = carried
        gradient = jax.grad(lambda weights: ((_output(weights, samples) - samples) ** 2).mean())(weights)
        update, state = optimiser.update(gradient, state)
        return weights + update, state

    return jax.lax.fori_loop(0, steps, take_step, (start, optimiser.init(start)))[0]


def _trials(task: Task) -> xr.Dataset:
    import jax
    import jax.numpy as jnp

    settings, random = task.settings, random_stream(task.seed, "identity")  # both figures show the same trials
    samples = jnp.asarray(random.uniform(-1, 1, 256), jnp.float32)
    he_deviations = np.array([2**0.5, 2**0.5, 0, 0, 1, 1, 0])
    starts = jnp.asarray(he_deviations * random.standard_normal((settings["trials"], 7)), jnp.float32)
    weights = jax.vmap(lambda start: _train(start, samples, settings["steps"], settings["learning_rate"]))(starts)

    x = jnp.linspace(-4, 4, 161)
    numbers = xr.Dataset(
        {
            "weights": (("trial", "parameter"), np.asarray(weights)),
            "output": (("trial", "x"), np.asarray(jax.vmap(_output, (0, None))(weights, x))),
            "exact_weights": ("parameter", EXACT),
            "exact_output": ("x", np.asarray(_output(jnp.asarray(EXACT), x))),
        },
        coords={"trial": 1 + np.arange(len(starts)), "parameter": PARAMETERS, "x": np.asarray(x)},
    )
    squared, is_inside = (numbers.output - numbers.x) ** 2, abs(numbers.x) <= 1
    fits_inside, fits_outside = (squared.where(part).mean("x") < FITS_BELOW**2 for part in (is_inside, ~is_inside))
    return numbers.assign(
        fits=fits_inside,
        share_not_fitting=(~fits_inside).mean(),
        share_fitting_only_inside=(fits_inside & ~fits_outside).mean(),
    )


def _show_fit(axes: Axes, output: xr.DataArray) -> list[Artist]:
    """A network's output against y = x. Gives the legend's entries."""
    domain = axes.axvspan(-1, 1, color=GREEN, alpha=0.15, linewidth=0, label="Training")
    (trained,) = axes.plot(output.x, output, color=BLUE, linewidth=2, label="Network")
    (exact,) = axes.plot(output.x, output.x, "--", color=VERMILION, label="Identity")
    axes.set(xlabel="$x$", ylabel="$f(x)$", ylim=(-4.3, 4.3))
    return [trained, exact, domain]


def _show_network(diagram: Diagram, y: float, title: str, weights: np.ndarray, colour: str) -> None:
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


def _draw_weights(numbers: xr.Dataset) -> Figure:
    trial = numbers.isel(trial=int(numbers.fits.values.argmax()))
    diagram = Diagram(FULL_WIDTH, 3.0)
    _show_network(diagram, 2.2, "Exact", numbers.exact_weights.values, VERMILION)
    _show_network(diagram, 0.75, f"Trial {int(trial.trial)}", trial.weights.values, BLUE)
    axes = diagram.figure.add_axes((0.63, 0.15, 0.35, 0.8))
    axes.legend(handles=_show_fit(axes, trial.output), loc="upper left")
    return diagram.figure


def _draw_trials(numbers: xr.Dataset) -> Figure:
    figure = Figure((FULL_WIDTH, 4.4))
    for axes, trial in zip(figure.subplots(2, 3).flat, numbers.trial.values, strict=False):
        entries = _show_fit(axes, numbers.output.sel(trial=trial))
        axes.set_title(f"Trial {trial}")
        axes.label_outer()
    figure.legend(handles=entries, loc="outside upper center", ncols=3)
    return figure


def claims(task: Task) -> Iterator[Claim]:
    trials = task.read("fig3")
    yield statement(
        "Fig 2",
        "Seven parameters can give the identity exactly",
        "the largest error on [-4, 4]",
        abs(trials.exact_output - trials.x).max(),
        below=1e-6,
    )
    yield statement(
        "Fig 2",
        "Training can fit [-1, 1] yet fail outside it",
        "the share of such trials",
        trials.share_fitting_only_inside,
        above=0.1,
    )
    yield statement(
        "Fig 3",
        "Some trials do not even fit the training data",
        "the share of such trials",
        trials.share_not_fitting,
        above=0,
    )
    published = task.settings["koopman"]["fig3"]["share_not_fitting"]
    yield number(
        "Fig 3",
        "Share of trials that do not fit the training data",
        published,
        trials.share_not_fitting,
        ("rarer", "more common"),
    )


def results(config: Config, published: dict[str, Any]) -> list[Result]:
    settings, seed = config.identity.stated(), config.seeds.training
    return [
        Result(
            "fig2",
            _trials,
            {},
            _draw_weights,
            settings,
            seed,
            title="Fig 02, exact and trained weights",
            caption="Seven weights that give the identity everywhere, and those of the first trial that fits y = x on"
            " [-1, 1].",
            examples="weights output fits",
        ),
        Result(
            "fig3",
            _trials,
            {},
            _draw_trials,
            settings,
            seed,
            title="Fig 03, six trials",
            caption="The first six trials, which differ only in their random start.",
            examples="weights output fits",
        ),
    ]

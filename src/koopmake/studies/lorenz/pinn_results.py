"""The figures and the table of the forward and the inverse problem."""

from itertools import cycle
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from koopmake.pipeline.job import Task
from koopmake.storage.tabulation import table_of
from koopmake.studies.config import Config
from koopmake.studies.lorenz.jobs import CALM_RHO, forward_runs, inverse_runs
from koopmake.studies.lorenz.settings import RHO
from koopmake.studies.lorenz.valid_time import as_sweep, judging, label, read_runs, summary
from koopmake.studies.result import Result
from koopmake.studies.style import BLACK, COLOURS, FULL_WIDTH, GREEN, GREY, PUBLISHED

KEYS = ("method", "variant", "noise")

NAMES = {
    "pinn-whole": "One network",
    "pinn": "Windows, all weights trained",
    "pinn-frozen": "Windows, frozen hidden units",
}


def _name(run: xr.Dataset) -> str:
    name = NAMES[run.method.item()]
    return f"{name}, to t = {run.lead[-1].item():g}" if run.method == "pinn-whole" else name


def _solutions(task: Task) -> xr.Dataset:
    runs = read_runs(task)
    points = [
        summary(run, task.settings)
        .assign(
            solution=run.first_forecast.sel(variable="x").reset_coords(drop=True).astype(np.float32),
            median_error=run.nrmse.median(["repeat", "start"]).reset_coords(drop=True).astype(np.float32),
        )
        .expand_dims(rho=[run.rho.item()], run=[_name(run)])
        .assign(truth=run.first_truth.sel(variable="x").reset_coords(drop=True).expand_dims(rho=[run.rho.item()]))
        for run in runs
    ]
    numbers = as_sweep(points)
    return numbers.sel(run=list(dict.fromkeys(map(_name, runs)))).assign(threshold=task.settings["threshold"])


def _draw_solutions(numbers: xr.Dataset) -> Figure:
    figure = Figure((FULL_WIDTH, 4.8))
    columns = figure.subplots(2, numbers.sizes["rho"], sharex=True, sharey="row").T
    for (solutions, errors), rho in zip(columns, numbers.rho.values, strict=True):
        at = numbers.sel(rho=rho)
        solutions.plot(at.lead, at.truth, color=GREY, alpha=0.5, linewidth=2.2, label="Truth")
        # The longest solutions go underneath.
        for depth, (name, colour) in enumerate(zip(at.run.values, cycle(COLOURS), strict=False)):
            run = at.sel(run=name)
            solutions.plot(run.lead, run.solution, color=colour, linewidth=0.7, zorder=50 - depth, label=name)
            errors.plot(run.lead, run.median_error, color=colour, linewidth=0.9)
        errors.axhline(float(numbers.threshold), color=BLACK, linestyle=":", linewidth=0.8, label="Threshold")
        solutions.set(title=rf"$\rho = {rho:g}$", ylabel="$x$")
        errors.set(xlabel="$t$", ylabel="Median NRMSE", yscale="log")
        solutions.label_outer()
        errors.label_outer()
    entries = [*solutions.get_lines(), errors.get_lines()[-1]]
    figure.legend(handles=entries, loc="outside upper center", ncols=3)
    return figure


def _parameter_errors(inference: xr.Dataset) -> xr.DataArray:
    """Each repeat's mean relative error of sigma, rho and beta, in percent."""
    return 100 * abs(inference.estimate / inference.true_parameters - 1).mean("parameter", skipna=False)


def _inferences(task: Task) -> xr.Dataset:
    inferences = task.read_each("runs")
    shown = [inference for inference in inferences if inference.variant == "slides"]
    errors = [_parameter_errors(inference) for inference in inferences]
    published = [task.settings[each.method.item()] if each.variant == "slides" else np.nan for each in inferences]
    return xr.Dataset(
        {
            "truth": shown[0].truth.reset_coords(drop=True),
            "samples": shown[0].first_samples.reset_coords(drop=True),
            "path": xr.concat([inference.first_path.reset_coords(drop=True) for inference in shown], "network"),
            "error_percent": ("run", [float(error.mean(skipna=False)) for error in errors]),
            "least_error_percent": ("run", [float(error.min()) for error in errors]),
            "worst_error_percent": ("run", [float(error.max()) for error in errors]),
            "published": ("run", published),
        },
        coords={
            "network": [label(inference) for inference in shown],
            "run": [
                label(each) + (f", {100 * each.noise.item():g}% noise" if each.noise else "") for each in inferences
            ],
        },
    )


def _draw_inferences(numbers: xr.Dataset) -> Figure:
    figure = Figure((FULL_WIDTH, 4.2))
    variables = numbers["variable"].values
    panels = figure.subplot_mosaic([[variable, "errors"] for variable in variables], width_ratios=(3, 2))
    for variable in variables:
        axes, at = panels[variable], numbers.sel(variable=variable)
        axes.plot(at.time, at.truth, color=GREY, alpha=0.5, linewidth=2.5, label="Truth")
        for network, style in zip(at.network.values, ("-", "--"), strict=True):
            axes.plot(at.path_time, at.path.sel(network=network), style, linewidth=0.9, label=network)
        axes.plot(at.sample_time, at.samples, "o", color=BLACK, markersize=3, label="Samples")
        axes.set(ylabel=f"${variable}$", xlabel="$t$" if variable == variables[-1] else "")
    errors, places = panels["errors"], np.arange(numbers.sizes["run"])
    errors.hlines(places, numbers.least_error_percent, numbers.worst_error_percent, GREEN)
    errors.plot(numbers.error_percent, places, "s", color=GREEN, label="Ours: mean and range")
    errors.plot(numbers.published, places, marker="o", color=BLACK, label="Published", **PUBLISHED)
    errors.set_yticks(places, [name.replace(", ", "\n", 1) for name in numbers.run.values])
    errors.set(xscale="log", xlabel="Parameter error (%)", ylim=(len(places) - 0.5, -0.5))
    figure.legend(handles=[*axes.get_lines(), *errors.get_lines()], loc="outside upper center", ncols=3)
    return figure


def _inference_table(task: Task) -> xr.Dataset:
    rows = []
    for inference in task.read_each("runs"):
        errors, is_slides = _parameter_errors(inference), inference.variant == "slides"
        rows.append(
            {key: inference[key].item() for key in KEYS}
            | {"points": inference.sizes["sample_time"], "repeats": inference.sizes["repeat"]}
            | inference.estimate.mean("repeat", skipna=False).to_series().to_dict()
            | {
                "error_percent": float(errors.mean(skipna=False)),
                "worst_error_percent": float(errors.max(skipna=False)),
                "published_error_percent": task.settings[inference.method.item()] if is_slides else np.nan,
            }
        )
    return table_of(rows, KEYS)


def results(config: Config, published: dict[str, Any]) -> list[Result]:
    forward, inverse = {"runs": forward_runs(config.lorenz, CALM_RHO, RHO)}, {"runs": inverse_runs(config.lorenz)}
    errors = published["lorenz"]["inverse"]
    return [
        Result(
            "lorenz_forward_pinn",
            _solutions,
            forward,
            _draw_solutions,
            judging(config, published),
            title="Forward PINN",
            caption="Solutions found from the equations alone, with the first seed, and the median error over seeds.",
            examples="solution truth",
            unjudged="median_error vpt_std cut_off",
        ),
        Result(
            "lorenz_inverse_pinn",
            _inferences,
            inverse,
            _draw_inferences,
            errors,
            title="Inverse PINN",
            caption="Fits to sparse samples with the first seed, and the error of the inferred sigma, rho and beta "
            "over seeds.",
            examples="path truth",
            unjudged="*_error_percent",
        ),
        Result("lorenz_inverse", _inference_table, inverse, settings=errors, unjudged="worst_error_percent"),
    ]

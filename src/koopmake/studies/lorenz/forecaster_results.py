"""The figures and tables of the forecasters."""

from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from koopmake.pipeline.job import Files, Task
from koopmake.storage.tabulation import table_of
from koopmake.studies.config import Config
from koopmake.studies.lorenz.jobs import (
    COMPARED_SYSTEMS,
    EXPONENTS,
    INFERENCES,
    SLIDES_METHODS,
    clean_runs,
    forward_runs,
)
from koopmake.studies.lorenz.network_diagrams import draw_networks, network_sizes
from koopmake.studies.lorenz.settings import RHO
from koopmake.studies.lorenz.valid_time import (
    as_sweep,
    exponent_for,
    is_cut_off,
    judging,
    label,
    read_runs,
    summary,
    valid_time,
)
from koopmake.studies.result import Result
from koopmake.studies.style import (
    BLACK,
    FULL_WIDTH,
    HALF_WIDTH,
    MARKERS,
    METHOD_COLOURS,
    ORANGE,
    PUBLISHED,
    SKY,
    with_range,
)

THINNING = 2
"""Every second sample is finer than a page can show."""

QUANTILES = [0.05, 0.25, 0.5, 0.75, 0.95]


def _traces(task: Task) -> xr.Dataset:
    runs = read_runs(task)
    threshold, shown = task.settings["threshold"], {"lead": slice(None, None, THINNING)}
    rows = [
        summary(run, task.settings).assign(
            forecast=run.first_forecast.isel(shown).reset_coords(drop=True),
            example_vpt=float(valid_time(run.nrmse[0, 0], threshold)),
            example_is_cut_off=bool(is_cut_off(run.nrmse[0, 0], threshold)),
        )
        for run in runs
    ]
    truth = runs[0].first_truth.isel(shown).reset_coords(drop=True)
    numbers = xr.concat(rows, "run").assign(truth=truth, start=float(runs[0].start[0]))
    return numbers.assign_coords(run=[label(run) for run in runs])


def _title(run: xr.Dataset) -> str:
    def time(name: str, is_cut_off: xr.DataArray) -> str:
        return ("at least {} (cut off)" if is_cut_off else "{}").format(with_range(run, name, ".1f"))

    published = "" if run.published.isnull() else f", published {float(run.published):g}"
    example, mean = time("example_vpt", run.example_is_cut_off), time("vpt_mean", run.cut_off)
    return f"{run.run.item()}: valid for {example}; mean {mean}{published}"


def _draw_traces(numbers: xr.Dataset) -> Figure:
    figure = Figure((FULL_WIDTH, 0.4 + 1.55 * numbers.sizes["run"]))
    times = numbers.start + numbers.lead
    for row, name in zip(figure.subfigures(numbers.sizes["run"], squeeze=False).flat, numbers.run.values, strict=True):
        run = numbers.sel(run=name)
        row.suptitle(_title(run), size="medium")
        for axes, variable in zip(row.subplots(1, numbers.sizes["variable"]), numbers["variable"].values, strict=True):
            truth = run.truth.sel(variable=variable)
            axes.plot(times, truth, color=BLACK, linewidth=0.5, label="Truth")
            axes.plot(times, run.forecast.sel(variable=variable), color=ORANGE, linewidth=0.5, label="Forecast")
            axes.axvspan(
                float(run.start), float(run.start + run.example_vpt), color=SKY, alpha=0.2, linewidth=0, label="Valid"
            )
            margin = 0.15 * float(truth.max() - truth.min())
            axes.set(xlabel="$t$", ylabel=variable, ylim=(float(truth.min()) - margin, float(truth.max()) + margin))
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=3)
    return figure


def _error_growth(task: Task) -> xr.Dataset:
    runs, threshold = read_runs(task), task.settings["threshold"]
    rows = [
        summary(run, task.settings).assign(
            median_error=run.nrmse[..., ::5].median(["repeat", "start"]).reset_coords(drop=True),
            vpt_quantiles=valid_time(run.nrmse, threshold).quantile(QUANTILES).reset_coords(drop=True),
        )
        for run in runs
    ]
    return xr.concat(rows, "run").assign(threshold=threshold).assign_coords(run=[label(run) for run in runs])


def _draw_error_growth(numbers: xr.Dataset) -> Figure:
    figure = Figure((FULL_WIDTH, 4.3))
    growth, spread = figure.subplots(1, 2)
    names = []
    for place, name in enumerate(numbers.run.values):
        run, (method, variant) = numbers.sel(run=name), name.split(", ")
        colour = METHOD_COLOURS[method]
        growth.plot(
            run.lead, run.median_error, "--" if variant == "slides" else "-", color=colour, linewidth=1, label=name
        )
        low, lower, _, upper, high = run.vpt_quantiles.values
        spread.hlines([place, place], [low, lower], [high, upper], colour, linewidths=[1, 5])
        names.append(f"{name} (cut off)" if run.cut_off else name)
    places = np.arange(len(names))
    (mean,) = spread.plot(numbers.vpt_mean, places, "|", color=BLACK, markersize=10, label="Mean")
    (published,) = spread.plot(numbers.published, places, marker="o", color=BLACK, label="Published", **PUBLISHED)
    spread.set_yticks(places, names)
    spread.set(xlabel="Valid prediction time", title="5% to 95%, and quartiles", ylim=(len(names) - 0.5, -0.5))
    threshold = growth.axhline(float(numbers.threshold), color=BLACK, linestyle=":", linewidth=0.8, label="Threshold")
    growth.set(xlabel="Lead time", ylabel="Median NRMSE", yscale="log", ylim=(None, 10), title="Error growth")
    figure.legend(handles=[*growth.get_lines()[:-1], threshold, mean, published], loc="outside upper center", ncols=4)
    return figure


def _show_sweep(axes: Axes, mean: xr.DataArray, spread: xr.DataArray, cut_off: xr.DataArray) -> None:
    """Each method's valid time along one other dimension. An arrow marks a mean that is only a lower bound."""
    for method, marker in zip(mean.method.values, MARKERS, strict=False):
        values = mean.sel({"method": method})
        x = values[values.dims[0]]
        axes.errorbar(
            x,
            values,
            spread.sel({"method": method}),
            marker=marker,
            color=METHOD_COLOURS[method],
            capsize=2,
            label=method,
        )
    bounded = mean.where(cut_off > 0).to_series().dropna()
    if len(bounded):
        x = bounded.index.get_level_values(str(values.dims[0]))
        axes.plot(
            x,
            bounded,
            linestyle="none",
            marker=r"$\uparrow$",
            markersize=11,
            color=BLACK,
            label="some cut off by the window",
        )
    axes.set_ylim(bottom=0)


def _by_noise(task: Task) -> xr.Dataset:
    points = [
        summary(run, task.settings).expand_dims(method=[run.method.item()], noise=[run.noise.item()])
        for run in read_runs(task)
    ]
    return as_sweep(points)


def _draw_by_noise(numbers: xr.Dataset) -> Figure:
    figure = Figure((HALF_WIDTH, 3.3))
    axes = figure.subplots()
    _show_sweep(axes, numbers.vpt_mean, numbers.vpt_std, numbers.cut_off)
    axes.set(
        xscale="log", xlabel="Noise, as a share of each variable's standard deviation", ylabel="Valid prediction time"
    )
    figure.legend(loc="outside upper center", ncols=4)
    return figure


def _by_rho(task: Task) -> xr.Dataset:
    runs, exponents = read_runs(task), task.read("exponents")
    points = [
        summary(run, task.settings)
        .expand_dims(method=[run.method.item()], rho=[run.rho.item()])
        .assign(exponent=("rho", [exponent_for(run, exponents)]))
        for run in runs
    ]
    numbers = as_sweep(points)
    return numbers.assign(vpt_lyapunov=numbers.vpt_mean * numbers.exponent)


def _draw_by_rho(numbers: xr.Dataset) -> Figure:
    figure = Figure((FULL_WIDTH, 2.8))
    exponents, times, scaled = figure.subplots(1, 3)
    exponents.plot(numbers.rho, numbers.exponent, "o-", color=BLACK)
    exponents.set(xlabel=r"$\rho$", ylabel="Largest Lyapunov exponent", ylim=(0, None))
    _show_sweep(times, numbers.vpt_mean, numbers.vpt_std, numbers.cut_off)
    times.set(xlabel=r"$\rho$", ylabel="Valid prediction time")
    _show_sweep(scaled, numbers.vpt_lyapunov, numbers.vpt_std * numbers.exponent, numbers.cut_off)
    scaled.set(xlabel=r"$\rho$", ylabel="The same, in Lyapunov times")
    figure.legend(*times.get_legend_handles_labels(), loc="outside upper center", ncols=4)
    return figure


def _times_table(task: Task) -> xr.Dataset:
    runs, exponents = read_runs(task), task.read("exponents")
    keys = ["method", "variant", "noise"]
    if len({run.system.item() for run in runs}) > 1:
        keys.insert(0, "system")
    rows = []
    for run in runs:
        times = {name: value.item() for name, value in summary(run, task.settings).items()}
        rows.append(
            {key: run[key].item() for key in (*keys, "parameters")}
            | {name: times[name] for name in ("vpt_mean", "vpt_std")}
            | {"vpt_lyapunov": times["vpt_mean"] * exponent_for(run, exponents)}
            | {name: times[name] for name in ("published", "cut_off")}
        )
    return table_of(rows, keys)


def results(config: Config, published: dict[str, Any]) -> list[Result]:
    lorenz, judged, exponents = config.lorenz, judging(config, published), {"exponents": EXPONENTS}
    sizes = {method: lorenz.options.get("slides", {}).get(method, {}) for method in SLIDES_METHODS}
    hybrids = [*clean_runs("model"), *clean_runs("hybrid"), "lorenz/chain-feed-forward.nc"]
    noisy = Files("lorenz/{kind}noise{noise:g}.nc", noise=lorenz.noises, kind=("", "filtered-"))
    rhos = Files("lorenz/rho{rho:g}.nc", rho=lorenz.rhos)
    chains = Files("lorenz/chain-{inference}.nc", inference=INFERENCES)
    every = [*clean_runs(), *noisy.paths, *chains.paths, *forward_runs(lorenz, RHO)[-3:]]
    others = Files("lorenz/{system}-noise{noise:g}.nc", system=COMPARED_SYSTEMS, noise=(0, lorenz.inverse.noise))
    return [
        Result(
            "lorenz_diagrams",
            network_sizes,
            {},
            draw_networks,
            sizes,
            title="The models",
            caption="The multistep network with its residual block, the reservoir, and the hybrid of a reservoir and "
            "an imperfect model.",
        ),
        Result(
            "lorenz_multistep",
            _traces,
            {"runs": clean_runs("multistep", "multistep-resnet")},
            _draw_traces,
            judged,
            title="Multistep forecasts",
            caption="Forecasts of the multistep networks from the first start with the first seed. Means are over all"
            " seeds and starts.",
            examples="forecast truth example_*",
            unjudged="vpt_std cut_off",
        ),
        Result(
            "lorenz_reservoir",
            _traces,
            {"runs": clean_runs("reservoir")},
            _draw_traces,
            judged,
            title="Reservoir forecasts",
            caption="Forecasts of the reservoir from the first start with the first seed. Means are over all seeds "
            "and starts.",
            examples="forecast truth example_*",
            unjudged="vpt_std cut_off",
        ),
        Result(
            "lorenz_hybrid",
            _traces,
            {"runs": hybrids},
            _draw_traces,
            judged,
            title="Hybrid forecasts",
            caption="An imperfect model alone and inside the hybrid, first with rho set wrong, then with parameters "
            "that a PINN inferred from sparse, noisy samples.",
            examples="forecast truth example_*",
            unjudged="vpt_std cut_off",
        ),
        Result(
            "lorenz_vpt",
            _error_growth,
            {"runs": clean_runs()},
            _draw_error_growth,
            judged,
            title="Valid prediction time",
            caption="Error growth and valid times on clean data, over all seeds and starts. Dashed lines are the "
            "slides' variants.",
            unjudged="median_error vpt_quantiles vpt_std cut_off",
        ),
        Result(
            "lorenz_noise",
            _by_noise,
            {"runs": noisy},
            _draw_by_noise,
            judged,
            title="Noise",
            caption="Mean and standard deviation of the valid time, with noise on the training data and on the "
            "history.",
            unjudged="vpt_std cut_off",
        ),
        Result(
            "lorenz_rho",
            _by_rho,
            {"runs": rhos, **exponents},
            _draw_by_rho,
            judged,
            title="The rho sweep",
            caption="Measured Lyapunov exponents, and the mean and standard deviation of the valid time at each rho.",
            unjudged="vpt_std cut_off",
        ),
        Result(
            "lorenz_mathieu",
            _traces,
            {"runs": "lorenz/mathieu.nc"},
            _draw_traces,
            judged,
            title="Mathieu equation",
            caption="Forecasts of the Mathieu equation, with cos t and sin t as extra variables.",
            examples="forecast truth example_*",
            unjudged="vpt_std cut_off",
        ),
        Result("lorenz_vpt", _times_table, {"runs": every, **exponents}, settings=judged, unjudged="vpt_std cut_off"),
        Result(
            "other_systems", _times_table, {"runs": others, **exponents}, settings=judged, unjudged="vpt_std cut_off"
        ),
    ]

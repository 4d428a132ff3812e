"""Forecasts against the truth: a row per run, a column per variable."""

import xarray as xr
from matplotlib.figure import Figure

from koopmake.figures.style import BLACK, FULL_WIDTH, ORANGE, SKY


def _title(run: xr.Dataset) -> str:
    def time(value: xr.DataArray, is_cut_off: xr.DataArray) -> str:
        return f"at least {float(value):.1f} (cut off)" if is_cut_off else f"{float(value):.1f}"

    published = "" if run.published.isnull() else f", published {float(run.published):g}"
    example, mean = time(run.example_vpt, run.example_is_cut_off), time(run.vpt_mean, run.cut_off)
    return f"{run.run.item()}: valid for {example}; mean {mean}{published}"


def draw(numbers: xr.Dataset) -> Figure:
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
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=3)
    return figure

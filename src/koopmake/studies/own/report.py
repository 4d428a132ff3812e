"""One model's report: its spectrum if it has one, its error against the horizon, and an example forecast."""

from typing import TYPE_CHECKING, Any, cast

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure

from koopmake.data.axes import FEW
from koopmake.data.continuing import FittedModel
from koopmake.storage.formats import KOOPMAN
from koopmake.studies.own.description import leading_modes
from koopmake.studies.style import FIELD_COLOURS, FULL_WIDTH, GREY, as_text

if TYPE_CHECKING:
    from koopmake.koopman.model import KoopmanModel

SHOWN_MODES = 4
LEVEL = 0.9


def _drawable(field: xr.DataArray, leading: str) -> xr.DataArray:
    """The real part, with the space dimensions named `across` and perhaps `up`. A third is cut at its middle."""
    space = sorted((dim for dim in field.dims if dim != leading), key=lambda dim: -field.sizes[dim])
    is_plane = len(space) > 1 and field.sizes[space[1]] > FEW
    field = field.isel({dim: field.sizes[dim] // 2 if is_plane else 0 for dim in space[1 + is_plane :]}, drop=True)
    field = field.transpose(leading, ...)
    coords = {
        name: (
            name,
            field[dim].values if field[dim].dtype.kind in "fiu" else np.arange(field.sizes[dim]),
            {"label": str(dim)},
        )
        for name, dim in zip(("across", "up"), field.dims[:0:-1], strict=False)
    }
    drawable = xr.DataArray(field.values.real, coords, (leading, *reversed(coords)))
    return drawable.assign_coords(entry=("across", field[field.dims[-1]].values.astype(str)))


def _first_field(states: xr.Dataset, leading: str) -> xr.DataArray:
    """Or, if no variable has a grid, all of them side by side."""
    widest = max(states.values(), key=lambda values: values.size)
    return _drawable(widest if widest.ndim > 1 else states.to_dataarray("variable"), leading)


def _spectrum_numbers(model: "KoopmanModel") -> xr.Dataset:
    eigen = model.eigen()
    spectrum = eigen.to_dataset(model.dt, model.statistics)
    values, rates, shown = (
        spectrum.eigenvalue.values,
        spectrum.continuous_eigenvalue.values,
        leading_modes(spectrum, SHOWN_MODES),
    )
    numbers = xr.Dataset(
        {
            "eigenvalue": (("part", "mode"), [values.real, values.imag]),
            "continuous_eigenvalue": (("part", "mode"), [rates.real, rates.imag], {"unit": model.clock.unit}),
            "eigenvalue_amplitude": ("shown", np.nan_to_num(spectrum.amplitude.values[shown], nan=1)),
            "eigenfunction": _first_field(eigen.modes(shown).rename(mode="shown"), "shown"),
        },
        {"part": ["real", "imaginary"], "shown": shown},
    )
    return (
        numbers.assign(eigenvalue_wavenumber=("mode", spectrum.wavenumber.values))
        if "wavenumber" in spectrum
        else numbers
    )


def report_numbers(model: FittedModel) -> xr.Dataset:
    is_koopman = model.dataset.attrs["kind"] == KOOPMAN.kind
    numbers = _spectrum_numbers(cast("KoopmanModel", model)) if is_koopman else xr.Dataset()
    if "example" not in model.dataset:  # an early format
        return numbers
    steps = model.dataset.example_step.values
    examples = {source: model.dataset.example.sel(example_source=source).values for source in ("truth", "forecast")}
    if model.bands:
        examples["half_width"] = np.pad(model.bands.half_width(model.history, steps.max(), LEVEL), ((1, 0), (0, 0)))[
            steps
        ]
    for source, flat in examples.items():
        numbers[f"example_{source}"] = _first_field(model.layout.labelled(flat, ["elapsed"]), "elapsed")
    return numbers.assign(held_out_error=model.dataset.held_out_error).assign_coords(elapsed=model.clock.dt * steps)


def _show_plane(axes: Axes, field: xr.DataArray, low: float, high: float) -> Any:
    down, across = (field[dim] for dim in field.dims)
    limit = max(-low, high)
    look = {"cmap": FIELD_COLOURS, "vmin": -limit, "vmax": limit} if low < 0 < high else {"vmin": low, "vmax": high}
    axes.set(xlabel=as_text(across.label), ylabel=as_text(down.attrs.get("label", "Time after the start")))
    return axes.pcolormesh(across, down, field, rasterized=True, **look)


def _draw_eigenvalues(per_step: Axes, per_time: Axes, numbers: xr.Dataset) -> None:
    angles = np.linspace(0, 2 * np.pi, 200)
    per_step.plot(np.cos(angles), np.sin(angles), color=GREY, linewidth=0.6)
    is_many = numbers.sizes["mode"] > 300
    dots: dict[str, Any] = {"markersize": 1 if is_many else 3, "rasterized": is_many}
    per_step.plot(*numbers.eigenvalue.values, "o", **dots)
    per_step.set(title="Eigenvalues per step", xlabel="Real part", ylabel="Imaginary part")
    per_step.set_aspect("equal", "datalim")
    (growth, frequency), unit = numbers.continuous_eigenvalue.values, numbers.continuous_eigenvalue.unit
    per_time.set_title(as_text("Per unit time" + f" ({unit})" * bool(unit)))
    if "eigenvalue_wavenumber" in numbers:
        per_time.axhline(0, color=GREY, linewidth=0.6)
        per_time.plot(abs(numbers.eigenvalue_wavenumber), growth, "o", **dots)
        per_time.set(xlabel="Wavenumber", ylabel="Growth rate")
    else:
        per_time.axvline(0, color=GREY, linewidth=0.6)
        per_time.plot(growth, frequency, "o", **dots)
        per_time.set(xlabel="Growth rate", ylabel="Angular frequency")


def _draw_errors(axes: Axes, errors: xr.DataArray) -> None:
    for method, style in zip(errors.method.values, ("-", "--", ":", "-."), strict=False):
        axes.plot(
            errors.horizon,
            np.clip(errors.sel({"method": method}), 1e-16, 1e6),
            style,
            marker=".",
            markersize=2,
            label=method,
        )
    axes.set(title=f"Error on {errors.split} data", xlabel="Steps ahead", ylabel="Relative mean square", yscale="log")
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1), handlelength=1.5)


def _draw_modes(row: SubFigure, numbers: xr.Dataset) -> None:
    row.suptitle("Leading modes, real part")
    for axes, mode in zip(
        row.subplots(1, numbers.sizes["shown"], squeeze=False)[0], numbers.eigenfunction, strict=True
    ):
        value = complex(*numbers.eigenvalue.isel(mode=int(mode.shown)).values)
        if mode.size == 1:  # it has no shape but its course in time
            steps = np.linspace(0, numbers.sizes.get("horizon", 50), 400)
            axes.plot(steps, float(numbers.eigenvalue_amplitude.sel(shown=mode.shown)) * (value**steps).real)
            axes.set_xlabel("Steps")
        elif mode.size <= FEW:
            axes.bar([as_text(entry) for entry in mode.entry.values], mode)
        elif mode.ndim == 1:
            axes.plot(mode.across, mode)
            axes.set_xlabel(as_text(mode.across.label))
        else:
            limit = float(abs(mode).max()) or 1
            _show_plane(axes, mode, -limit, limit)
        axes.set_title(rf"$\lambda$ = {value:.3f}".replace("j", "i"))


def _draw_series(row: SubFigure, numbers: xr.Dataset) -> None:
    truth, forecast = numbers.example_truth, numbers.example_forecast
    row.suptitle("The first held-out forecast")
    for entry, axes in enumerate(row.subplots(1, truth.sizes["across"], squeeze=False)[0]):
        axes.plot(truth.elapsed, truth[:, entry], color=GREY, label="Truth")
        axes.plot(truth.elapsed, forecast[:, entry], "--", label="Forecast")
        if (width := numbers.get("example_half_width")) is not None:
            edges = (forecast[:, entry] + sign * width[:, entry] for sign in (-1, 1))
            axes.fill_between(truth.elapsed, *edges, alpha=0.2, linewidth=0, label=f"{LEVEL:.0%} band")
        axes.set(title=as_text(truth.entry.values[entry]), xlabel="Time after the start")
    row.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=3)


def _draw_example(row: SubFigure, numbers: xr.Dataset) -> None:
    truth, forecast = numbers.example_truth, numbers.example_forecast
    row.suptitle("The first held-out forecast" + (", at its last step" if truth.ndim > 2 else ""))
    if truth.ndim > 2:
        truth, forecast = truth[-1], forecast[-1]
    panels = row.subplots(1, 3, sharey=True)
    for axes, title, field in zip(panels, ("Truth", "Forecast"), (truth, forecast), strict=False):
        image = _show_plane(axes, field, float(truth.min()), float(truth.max()))
        axes.set_title(title)
    row.colorbar(image, ax=panels[:2])
    miss = (forecast - truth).assign_coords(truth.coords)
    limit = float(abs(miss).where(np.isfinite(miss), 0).max()) or 1
    row.colorbar(_show_plane(panels[2], miss, -limit, limit))
    panels[2].set_title("Forecast minus truth")
    for axes in panels[1:]:
        axes.set_ylabel("")


def draw_report(numbers: xr.Dataset) -> Figure:
    has_spectrum, is_assessed = "eigenvalue" in numbers, "held_out_error" in numbers
    count = 1 + has_spectrum + is_assessed
    figure = Figure((FULL_WIDTH, 2.3 * count))
    rows = figure.subfigures(count, squeeze=False)[:, 0]
    if not (has_spectrum or is_assessed):
        rows[0].text(0.5, 0.5, "This forecaster holds no held-out errors. Fit it again to draw them.", ha="center")
        return figure
    panels = rows[0].subplots(1, 2 * has_spectrum + is_assessed, squeeze=False)[0]
    if has_spectrum:
        _draw_eigenvalues(panels[0], panels[1], numbers)
        _draw_modes(rows[1], numbers)
    if is_assessed:
        _draw_errors(panels[-1], numbers.held_out_error)
        (_draw_series if numbers.example_truth[0].size <= FEW else _draw_example)(rows[-1], numbers)
    return figure

"""Example trajectories, picked without looking at any model, and models' forecasts of them."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.image import AxesImage

from koopmake.data.scoring import relative_error
from koopmake.pipeline.job import Task
from koopmake.storage.netcdf import open_dataset, read_dataset
from koopmake.studies.style import COLOURS, FIELD_COLOURS, FULL_WIDTH, GREY, with_range

if TYPE_CHECKING:
    from koopmake.koopman.model import KoopmanModel


def read_model(path: Path) -> "KoopmanModel":
    from koopmake.koopman.model import KoopmanModel

    return KoopmanModel(read_dataset(path))


def typical_examples(path: Path) -> xr.DataArray:
    """(case, time, x): for each family, the trajectory whose initial condition has the median size."""
    with open_dataset(path) as data:
        sizes, families = (data.u[:, 0] ** 2).mean("x").values, data.family.values
        names = list(dict.fromkeys(families))
        by_size = np.argsort(sizes, kind="stable")
        members = [by_size[families[by_size] == name] for name in names]
        examples = data.u[[indices[len(indices) // 2] for indices in members]].load()
    return examples.drop_vars("family").rename(trajectory="case").assign_coords(case=names)


def forecasts_of(exact: xr.DataArray, models: dict[str, Path]) -> xr.Dataset:
    start, steps = exact.isel(time=0).values, exact.sizes["time"] - 1
    forecast = np.stack([read_model(path).predict(start, steps) for path in models.values()])
    errors = relative_error(forecast, exact.values)
    return xr.Dataset(
        {
            "exact": exact,
            "forecast": (("model", *exact.dims), forecast),
            "example_loss": (("model", "case"), errors[..., 1:].mean(axis=-1)),
        },
        coords={"model": list(models)},
    )


def family_forecasts(task: Task) -> xr.Dataset:
    return forecasts_of(typical_examples(task.path("data")), {"Network": task.path("model")})


def colour_limit(field: xr.DataArray) -> float:
    """Lets the largest hundredth saturate, or a sharp first state would wash out all that follows."""
    return float(abs(field).quantile(0.99))


def show_field(axes: Axes, field: xr.DataArray, limit: float) -> AxesImage:
    """A (time, x) field, with colours from -limit to limit."""
    extent = (float(field.x[0]), float(field.x[-1]), float(field.time[0]), float(field.time[-1]))
    return axes.imshow(
        field.transpose("time", "x"),
        FIELD_COLOURS,
        vmin=-limit,
        vmax=limit,
        extent=extent,
        origin="lower",
        aspect="auto",
        interpolation="none",
    )


def draw_forecasts(numbers: xr.Dataset) -> Figure:
    """A row per case, with the first state's round trip, the solution, and each forecast."""
    models = numbers.model.values
    separator = ", " if len(models) == 1 and "seed" not in numbers.dims else "\n"
    figure = Figure((FULL_WIDTH, 0.6 + 1.4 * numbers.sizes["case"]))
    rows = figure.subplots(numbers.sizes["case"], 2 + len(models), sharex=True, squeeze=False)
    for (start, *fields), name in zip(rows, numbers.case.values, strict=True):
        case = numbers.sel(case=name)
        limit = colour_limit(case.exact)
        start.plot(case.x, case.exact[0], color=GREY, label="Exact")
        start.set(title=f"{name}, $t = 0$", ylabel="$u$")
        image = show_field(fields[0], case.exact, limit)
        fields[0].set(title="Exact", ylabel="$t$")
        for axes, model, colour in zip(fields[1:], models, COLOURS, strict=False):
            forecast = case.sel(model=model)
            start.plot(case.x, forecast.forecast[0], "--", color=colour, label=f"{model}: encoded, then decoded")
            show_field(axes, forecast.forecast, limit)
            axes.set_title(f"{model}{separator}loss {with_range(forecast, 'example_loss', is_narrow=True)}")
            axes.tick_params(labelleft=False)
        figure.colorbar(image, ax=fields[-1], label="$u$", aspect=12, extend="both")
    for axes in rows[-1]:
        axes.set_xlabel("$x$")
    figure.legend(*rows[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=3)
    return figure

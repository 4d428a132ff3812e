"""Example trajectories, picked without looking at any model, and models' forecasts of them."""

from pathlib import Path

import numpy as np
import xarray as xr

from koopmake.koopman.losses import relative_error
from koopmake.koopman.model import KoopmanModel
from koopmake.netcdf import open_dataset, read_dataset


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
    forecast = np.stack([KoopmanModel(read_dataset(path)).predict(start, steps) for path in models.values()])
    errors = relative_error(forecast, exact.values)
    return xr.Dataset(
        {
            "exact": exact,
            "forecast": (("model", *exact.dims), forecast),
            "example_loss": (("model", "case"), errors[..., 1:].mean(axis=-1)),
        },
        coords={"model": list(models)},
    )

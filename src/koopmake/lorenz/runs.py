"""Reading the experiments' files: a run is one method's results on one case."""

from typing import Any

import numpy as np
import xarray as xr

from koopmake.jobs.task import Task
from koopmake.lorenz.vpt import is_cut_off, valid_time


def numbered_inputs(task: Task) -> list[xr.Dataset]:
    return [task.read(role) for role in sorted(task.inputs) if role.isdigit()]


def read_runs(task: Task) -> list[xr.Dataset]:
    return [results.sel({"method": method}) for results in numbered_inputs(task) for method in results.method.values]


def label(run: xr.Dataset) -> str:
    return f"{run.method.item()}, {run.variant.item()}"


def exponent_for(run: xr.Dataset, exponents: xr.Dataset) -> float:
    return exponents.exponent[(exponents.system == run.system.item()) & (exponents.rho == run.rho.item())].item()


def summary(run: xr.Dataset, settings: dict[str, Any]) -> xr.Dataset:
    """Over all repeats and starts, at the threshold of `settings`, beside its published value for a slides run."""
    times = valid_time(run.nrmse, settings["threshold"])
    published = settings["published"].get(run.method.item()) if run.variant == "slides" else None
    return xr.Dataset(
        {
            "vpt_mean": float(times.mean()),
            "vpt_std": float(times.std()),
            "cut_off": int(is_cut_off(run.nrmse, settings["threshold"]).sum()),
            "published": published or np.nan,
        }
    )


def on_grid(summaries: list[xr.Dataset]) -> xr.Dataset:
    """Summaries that each carry their own coordinates, as one sweep. Nothing was published for any."""
    return xr.merge(summaries, join="outer", compat="no_conflicts").drop_vars("published")


def parameter_errors(inference: xr.Dataset) -> xr.DataArray:
    """Each repeat's mean relative error of sigma, rho and beta, in percent."""
    return 100 * abs(inference.estimate / inference.true_parameters - 1).mean("parameter", skipna=False)

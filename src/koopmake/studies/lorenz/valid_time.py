"""The valid prediction time of the experiments' runs. A run is one method's results on one case."""

from typing import Any

import numpy as np
import xarray as xr

from koopmake.pipeline.job import Task
from koopmake.studies.config import Config


def normalised_error(forecast: np.ndarray, truth: np.ndarray, deviation: np.ndarray) -> np.ndarray:
    """NRMSE over the last axis. A forecast that has overflowed has infinite error."""
    with np.errstate(over="ignore", invalid="ignore"):
        error = np.sqrt(np.mean(((forecast - truth) / deviation) ** 2, axis=-1))
    return np.where(np.isnan(error), np.inf, error)


def valid_time(nrmse: xr.DataArray, threshold: float) -> xr.DataArray:
    """The last `lead` up to which the error has stayed below `threshold`."""
    return nrmse.lead.where((nrmse < threshold).cumprod("lead") == 1, 0.0).max("lead")


def is_cut_off(nrmse: xr.DataArray, threshold: float) -> xr.DataArray:
    """Whether a forecast outlasted its window, so that its valid time is only a lower bound."""
    return (nrmse < threshold).all("lead")


def judging(config: Config, published: dict[str, Any]) -> dict[str, Any]:
    """The settings of a result that reports valid times."""
    return {"threshold": config.lorenz.threshold, "published": published["lorenz"]["vpt"]}


def read_runs(task: Task) -> list[xr.Dataset]:
    return [results.sel({"method": method}) for results in task.read_each("runs") for method in results.method.values]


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


def as_sweep(summaries: list[xr.Dataset]) -> xr.Dataset:
    """Summaries that each carry their own coordinates, as one sweep. Nothing was published for any."""
    return xr.merge(summaries, join="outer", compat="no_conflicts").drop_vars("published")

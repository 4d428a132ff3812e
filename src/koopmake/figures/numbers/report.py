"""One model's report: its eigenvalues, leading modes, error against the horizon, and an example forecast."""

import numpy as np
import xarray as xr

from koopmake.data.axes import FEW
from koopmake.jobs.task import Task
from koopmake.koopman.model import KoopmanModel

SHOWN_MODES = 4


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


def report_numbers(model: KoopmanModel) -> xr.Dataset:
    spectrum = model.spectrum()
    values, rates = spectrum.eigenvalue.values, spectrum.continuous_eigenvalue.values
    # A conjugate's mode is its partner's mirror image.
    shown = np.flatnonzero(values.imag >= 0)[:SHOWN_MODES]
    modes = spectrum.drop_vars(["eigenvalue", "continuous_eigenvalue"]).isel(mode=shown).rename(mode="shown")
    numbers = xr.Dataset(
        {
            "eigenvalue": (("part", "mode"), [values.real, values.imag]),
            "continuous_eigenvalue": (("part", "mode"), [rates.real, rates.imag], {"unit": model.clock.unit}),
            "eigenfunction": _first_field(modes, "shown"),
        },
        {"part": ["real", "imaginary"], "shown": shown},
    )
    if "example" not in model.dataset:  # format version 1
        return numbers
    for source in ("truth", "forecast"):
        states = model.layout.labelled(model.dataset.example.sel(example_source=source).values, ["elapsed"])
        numbers[f"example_{source}"] = _first_field(states, "elapsed")
    elapsed = model.dt * model.dataset.example_step.values
    return numbers.assign(held_out_error=model.dataset.held_out_error).assign_coords(elapsed=elapsed)


def run(task: Task) -> xr.Dataset:
    return report_numbers(KoopmanModel(task.read("model")))

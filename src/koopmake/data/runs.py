"""Data in any accepted form, checked once and brought to one: flat snapshots, trajectory after trajectory."""

import math
from collections.abc import Hashable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from koopmake.data import axes, names
from koopmake.data.clock import Clock, same_step
from koopmake.data.layout import Layout
from koopmake.data.limits import LARGEST_DATA, LARGEST_STATE, MOST_TRAJECTORIES, require_at_most, unmasked
from koopmake.data.readers import TEXT, UNNAMED, is_unnamed, read_file, unnamed_dim
from koopmake.data.settings import Reading
from koopmake.errors import KoopmakeError


@dataclass(frozen=True)
class Trajectories:
    runs: list[np.ndarray]
    """Each is (time, feature)."""
    layout: Layout
    clock: Clock

    def describe(self) -> str:
        lengths = sorted({len(run) for run in self.runs})
        count = "1 trajectory" if len(self.runs) == 1 else f"{len(self.runs)} trajectories"
        samples = f"{lengths[0]}" + (f" to {lengths[-1]}" if len(lengths) > 1 else "")
        step = f"{self.clock.dt:g} {self.clock.unit}".strip()
        # Named, so that the user sees which columns were taken for data.
        labels = [index for index in self.layout.state.indexes.values() if index.dtype.kind == "O"]
        entries = "".join(f", with {names.listed(index)}" for index in labels)
        return f"{count} of {samples} samples, dt = {step}; a state is {self.layout.describe()}{entries}"


def _from_array(array: Any, reading: Reading, *, is_one_run: bool) -> tuple[xr.Dataset, Reading]:
    """In Python, a bare array is (trajectory, time, space...) or (time, space) unless the caller says otherwise."""
    values = unmasked(array)
    if reading.time_axis is None:
        is_many = values.ndim > 2 and not is_one_run
        default = {
            "time_axis": str(int(is_many)),
            "trajectory_axis": reading.trajectory_axis or ("0" if is_many else "none"),
        }
        reading = reading.model_copy(update=default)
    return xr.Dataset({UNNAMED: ([unnamed_dim(axis) for axis in range(values.ndim)], values)}), reading


def _sources(data: Any, reading: Reading, *, is_one_run: bool = False) -> list[tuple[str, xr.Dataset, Reading]]:
    if isinstance(data, list | tuple):
        return [source for part in data for source in _sources(part, reading, is_one_run=True)]
    if isinstance(data, str | Path):
        settled = Reading(dt=reading.dt) if Path(data).suffix.lower() in TEXT else reading
        return [(str(data), dataset, settled) for dataset in read_file(Path(data), reading)]
    if isinstance(data, xr.DataArray):
        return [("The data", data.to_dataset(name=UNNAMED if data.name is None else data.name), reading)]
    if isinstance(data, xr.Dataset):
        chosen = [names.find(name, data.data_vars, "The data has no variable") for name in reading.var]
        return [("The data", data[chosen] if chosen else data, reading)]
    return [("The data", *_from_array(data, reading, is_one_run=is_one_run))]


def _clock(name: str, dataset: xr.Dataset, time: Hashable, dt: float | None) -> Clock:
    times = axes.clock_coordinate(dataset, time)
    if times is None or len(times) < 2:
        stated = dataset.attrs.get("dt")
        dt = dt or (float(stated) if isinstance(stated, float | np.floating) and stated > 0 else None)
        return Clock(dt) if dt else Clock(1.0, "steps")
    clock = Clock.of(times.values, str(times.attrs.get("units", "")), name)
    if dt is None or same_step(dt, clock.dt):
        return clock._replace(dt=dt or clock.dt)
    if clock == Clock(1.0):  # times that merely count the samples
        return Clock(dt)
    raise KoopmakeError(f"{name} has the time step {clock.dt:g} {clock.unit}, but --dt says {dt:g}. Leave --dt out.")


def _trimmed(run: np.ndarray, name: str, layout: Layout) -> np.ndarray:
    """Without the empty samples that pad it to the length of the longest trajectory."""
    if np.isfinite(run).all():
        return run
    present = np.flatnonzero(~np.isnan(run).all(axis=1))
    first, stop = (present[0], present[-1] + 1) if len(present) else (0, 0)
    if (bad := ~np.isfinite(run[first:stop])).any():
        sample, feature = np.unravel_index(bad.argmax(), bad.shape)
        raise KoopmakeError(
            f"{name} holds {run[first + sample, feature]} at sample {first + sample}, {layout.place(int(feature))}. "
            "Fill the gap, or leave that part out."
        )
    return run[first:stop]


def _read(name: str, dataset: xr.Dataset, reading: Reading) -> Trajectories:
    if not dataset.data_vars:
        raise KoopmakeError(f"{name} has no variables.")
    for variable, values in dataset.data_vars.items():
        if values.dtype.kind not in "biufc" or values.ndim == 0 or values.size == 0:
            raise KoopmakeError(f"{name}: {variable!r} should be numbers over time, not {values.dtype} {values.shape}.")
    widest = axes.widest_variable(dataset)
    time = axes.time_dim(widest, reading.time_axis)
    leading = [*axes.trajectory_dims(widest, time, reading.trajectory_axis), time]
    for variable, values in dataset.data_vars.items():
        if missing := set(leading) - set(values.dims):
            raise KoopmakeError(f"{name}: {variable!r} does not vary along {missing.pop()!r}. Leave it out with --var.")
    require_at_most(math.prod(dataset.sizes[dim] for dim in leading[:-1]), MOST_TRAJECTORIES, f"trajectories in {name}")
    state_size = sum(values.size for values in dataset.values()) // math.prod(dataset.sizes[dim] for dim in leading)
    require_at_most(state_size, LARGEST_STATE, f"values in one state of {name}")
    clock = _clock(name, dataset, time, reading.dt)
    free = (name for name in ("x", "y", "z") if name not in {*dataset.variables, *dataset.dims})
    unnamed = [dim for dim in widest.dims if is_unnamed(dim) and dim not in leading]
    dataset = dataset.rename(dict(zip(unnamed, free, strict=False))).compute()
    times = axes.clock_coordinate(dataset, time)
    time_name = str(time if times is None else times.name)
    layout = Layout.of(dataset, leading, time_name="time" if is_unnamed(time_name) else time_name)
    flat = layout.flatten({key: values.transpose(*leading, ...).values for key, values in dataset.items()})
    flat = flat.reshape(-1, *flat.shape[-2:])
    where = [f"{name}, trajectory {index}," if len(flat) > 1 else name for index in range(len(flat))]
    return Trajectories([_trimmed(run, place, layout) for run, place in zip(flat, where, strict=True)], layout, clock)


def trajectories_of(data: Any, reading: Reading) -> Trajectories:
    """`data` is an array, a DataArray, a Dataset, a path, or a list of those."""
    sources = _sources(data, reading)
    if not sources:
        raise KoopmakeError("The data is an empty list. Give at least one trajectory.")
    require_at_most(
        sum(v.size for _, dataset, _ in sources for v in dataset.values()), LARGEST_DATA, "values in the data"
    )
    parts = [_read(*source) for source in sources]
    first = parts[0]
    for number, (part, (name, *_)) in enumerate(zip(parts, sources, strict=True)):
        if not part.layout.matches(first.layout) or not same_step(part.clock.dt, first.clock.dt):
            raise KoopmakeError(
                f"Part {number} ({name}) has {part.describe()}, but the first has {first.describe()}. "
                "All need the same time step, variables and grid, in the same order."
            )
    return Trajectories([run for part in parts for run in part.runs], first.layout, first.clock)

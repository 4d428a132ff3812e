"""Data from any source, checked once and brought to one form: runs of flat states, with NaN in their gaps."""

import dataclasses
import math
import re
from collections.abc import Collection, Hashable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from koopmake.data import axes, names
from koopmake.data.clock import COUNTED, Clock, as_numbers, even_step, same_step
from koopmake.data.drives import Drives, along_samples, require_usable, with_arrays
from koopmake.data.layout import Layout
from koopmake.data.limits import LARGEST_DATA, LARGEST_STATE, MOST_TRAJECTORIES, require_at_most
from koopmake.data.readers import Source, is_unnamed, sources_of
from koopmake.data.settings import Reading
from koopmake.errors import KoopmakeError
from koopmake.settings import inert

SENTINEL = re.compile(r"-?9{2,}(\.9+)?|-999\.25|-3276[78]|32767|65535|-?[\d.]{1,9}e\+(19|[23]\d)")


class Record(NamedTuple):
    """One source's runs, which may be stacked along axes, or follow each other in time as a table's do."""

    name: str
    values: np.ndarray
    """(stacked, sample, feature), with each run's oldest sample first."""
    bounds: np.ndarray
    """The samples at which one run ends and the next begins, with 0 and their number."""
    skips: np.ndarray
    """For each sample, how many the clock skips before it."""
    times: pd.Index | None
    clock: Clock
    layout: Layout
    labels: xr.DataArray
    """It has the runs' own dimensions and coordinates."""
    driven: np.ndarray
    """(stacked, sample, drive)"""
    drives: Drives

    def spans(self, *, is_trimmed: bool = True) -> Iterator[tuple[np.ndarray, int, int]]:
        """Each run as rows of a block, without the empty ones that pad it to the length of the longest."""
        blocks = np.concatenate([self.values, self.driven], axis=2) if self.drives.width else self.values
        for block, is_empty in zip(blocks, np.isnan(self.values).all(axis=2) & is_trimmed, strict=True):
            for first, stop in pairwise(self.bounds):
                if is_empty[first] or is_empty[stop - 1]:
                    present = first + np.flatnonzero(~is_empty[first:stop])
                    first, stop = (present[0], present[-1] + 1) if len(present) else (first, first)
                yield block, first, stop

    def runs(self, longest_gap: int = 1, *, is_trimmed: bool = True) -> list[np.ndarray]:
        """A gap in the clock becomes rows of NaN."""
        runs, has_skips = [], self.skips.any()
        for block, first, stop in self.spans(is_trimmed=is_trimmed):
            skips = np.minimum(self.skips[first + 1 : stop], longest_gap) if has_skips else ()
            gaps = np.repeat(np.arange(1, stop - first), skips) if len(skips) else ()
            runs.append(np.insert(block[first:stop], gaps, np.nan, axis=0) if len(gaps) else block[first:stop])
        return runs


def _in_order(numbers: np.ndarray, runs: np.ndarray, times: pd.Index, name: str) -> tuple[np.ndarray, np.ndarray]:
    """The samples by run and time, and whether each step stays in one run. Time that starts again begins a run."""
    order = np.lexsort((numbers, runs))
    if ((np.diff(numbers[order]) == 0) & (np.diff(runs[order]) == 0)).any():
        order = np.argsort(runs, kind="stable")
        steps, is_same = np.diff(numbers[order]), np.diff(runs[order]) == 0
        if ((steps == 0) & is_same).any() or np.mean(steps[is_same] > 0) < 0.5:
            raise KoopmakeError(
                f"{name} has the time {times[times.duplicated()][0]} more than once. Delete the repeated rows, or if "
                "they belong to separate runs, name the column that tells them apart with --trajectory-axis."
            )
        return order, is_same & (steps > 0)
    return order, np.diff(runs[order]) == 0


def _timed(source: Source, time: Hashable) -> tuple[xr.Dataset, np.ndarray, np.ndarray, Clock]:
    """The dataset in order, whether each step stays in one run, how many samples it skips, and the clock."""
    name, dataset, reading, _ = source
    coordinate, label = axes.clock_coordinate(dataset, time), dataset.attrs.get("run_name")
    if coordinate is not None and coordinate.isnull().any():  # never written, or a line of notes
        dataset = dataset.isel({time: coordinate.notnull().values})
        coordinate = dataset[coordinate.name]
    runs = pd.factorize(dataset[label].values)[0] if label else np.zeros(dataset.sizes[time], int)
    times = pd.RangeIndex(len(runs)) if coordinate is None else coordinate.variable.to_index()
    if not len(times):
        raise KoopmakeError(f"{name} has no sample with a time.")
    numbers, unit = as_numbers(times, "" if coordinate is None else str(coordinate.attrs.get("units", "")), name)
    if np.isinf(numbers).any():
        raise KoopmakeError(
            f"{name} has an infinite time at sample {np.isinf(numbers).argmax()}. Correct or delete it."
        )
    order, is_step = _in_order(numbers, runs, times, name)
    if (np.diff(order) != 1).any():
        dataset = dataset.isel({time: order})
    skips, stated = np.zeros(len(is_step), int), dataset.attrs.get("dt")
    clock = Clock(1.0, COUNTED)
    if coordinate is not None and is_step.any():
        step, skips = even_step(numbers[order], is_step, times[order], name)
        clock = Clock.of_seconds(step) if times.dtype.kind not in "fiu" and unit == "seconds" else Clock(step, unit)
    elif isinstance(stated, int | float | np.number) and stated > 0:
        clock = Clock(float(stated))
        if reading.dt and not same_step(reading.dt, clock.dt):
            raise KoopmakeError(f"{name} has dt = {clock}, but --dt says {reading.dt:g}. Leave --dt out.")
    return dataset, is_step, skips, clock.with_step(reading.dt, name)


def read_record(source: Source, like: Layout | None = None, missing: Collection[Any] = ()) -> Record:
    """With `like`, its states have that layout, whatever the order of its variables, axes and columns."""
    name, dataset, reading, given = source
    if not dataset.data_vars:
        raise KoopmakeError(f"{name} has no variables.")
    for variable, values in dataset.data_vars.items():
        if values.dtype.kind not in "biufc" or values.ndim == 0 or values.size == 0:
            raise KoopmakeError(f"{name}: {variable!r} should be numbers over time, not {values.dtype} {values.shape}.")
    widest = axes.widest_variable(dataset)
    time = axes.time_dim(widest, reading.time_axis)
    swept = {dim for wanted in reading.parameters for dim in getattr(given[wanted], "dims", ())}
    stacked = axes.trajectory_dims(widest, time, reading.trajectory_axis, swept)
    leading = [*stacked, time]
    for variable, values in dataset.data_vars.items():
        if absent := set(leading) - set(values.dims):
            raise KoopmakeError(f"{name}: {variable!r} does not vary along {absent.pop()!r}. Leave it out with --var.")
    state_size = sum(values.size for values in dataset.values()) // math.prod(dataset.sizes[dim] for dim in leading)
    require_at_most(state_size, LARGEST_STATE, f"values in one state of {name}")
    # As coordinates, under keys that no name can equal, the drives are sorted along with the samples.
    sizes = {dim: dataset.sizes[dim] for dim in leading}
    driving = {(wanted,): along_samples(source, wanted, sizes) for wanted in reading.drives}
    dataset, is_step, skips, clock = _timed(source._replace(dataset=dataset.assign_coords(driving)), time)
    columns, dataset = {key[0]: dataset.variables[key].values for key in driving}, dataset.drop_vars(list(driving))
    widths = (tuple((key, columns[key].shape[-1]) for key in role) for role in (reading.controls, reading.parameters))
    bounds = np.flatnonzero(np.r_[True, ~is_step, True])
    shape = {dim: dataset.sizes[dim] for dim in stacked}
    require_at_most(math.prod(shape.values()) * (len(bounds) - 1), MOST_TRAJECTORIES, f"trajectories in {name}")

    coordinate, label = axes.clock_coordinate(dataset, time), dataset.attrs.get("run_name", "")
    labels = {
        key: values.variable for key, values in dataset.coords.items() if values.dims and set(values.dims) <= set(shape)
    }
    if label or len(bounds) > 2:
        shape[label or "run"] = len(bounds) - 1
        labels |= {label: xr.Variable(label, dataset[label].values[bounds[:-1]])} if label else {}
    if like is None:
        free = (name for name in ("x", "y", "z") if name not in {*dataset.variables, *dataset.dims})
        dataset = dataset.rename(
            dict(zip(filter(lambda d: is_unnamed(d) and d not in leading, widest.dims), free, strict=False))
        )
        time_name = str(time if coordinate is None else coordinate.name)
        like = Layout.of(dataset, leading, "time" if is_unnamed(time_name) else time_name, label)
    arrays = like.matched(dataset, leading, name)
    flat = like.flatten({key: values.transpose(*leading, ...).values for key, values in arrays.items()})
    driven = np.concatenate([flat[..., :0], *columns.values()], axis=-1)
    for marker in (number for number in missing if number != "none"):
        flat, driven = (np.where(each == each.dtype.type(marker), np.nan, each) for each in (flat, driven))
    flat = flat.reshape(-1, *flat.shape[-2:])
    return Record(
        name,
        flat,
        bounds,
        np.r_[0, skips],
        None if coordinate is None else coordinate.variable.to_index(),
        clock,
        like,
        xr.DataArray(np.zeros(list(shape.values()), bool), labels, list(shape)),
        driven.reshape(*flat.shape[:2], driven.shape[-1]),
        Drives(next(widths), next(widths)),
    )


@inert
def _require_no_sentinel(record: Record, values: np.ndarray) -> None:
    """A number such as -999 that lies far outside the rest is more likely a mark for a gap than a measurement."""
    flat = values.reshape(math.prod(values.shape[:2]), values.shape[-1])
    extremes = np.array([np.fmin.reduce(flat), np.fmax.reduce(flat)])
    large = np.unique(extremes[np.abs(extremes) >= 99])
    for value in np.unique([*large[:5], *large[-5:]]).astype(flat.dtype):
        if SENTINEL.fullmatch(f"{value:.6g}") and np.isclose(value, float(f"{value:.6g}"), rtol=1e-6):
            others = flat[:, (extremes == value).any(axis=0)]
            others = others if (np.isfinite(others) & (others != value)).any() else flat
            others = others[np.isfinite(others) & (others != value)].astype(float)
            if len(others) and np.abs(others - value).min() > np.ptp(others):
                raise KoopmakeError(
                    f"{record.name} holds {value:g}, far from its other values. If that marks a missing value, give "
                    f"--missing {value!s}. If it is data, give --missing none."
                )


@dataclass(frozen=True)
class Trajectories:
    runs: list[np.ndarray]
    """Each is (time, column): a state's features, then its drives. A sample with a NaN is a gap."""
    layout: Layout
    clock: Clock
    is_dated: bool
    drives: Drives

    @inert
    def describe(self) -> str:
        lengths = sorted({len(run) for run in self.runs})
        count = "1 trajectory" if len(self.runs) == 1 else f"{len(self.runs)} trajectories"
        samples = f"{lengths[0]}" + (f" to {lengths[-1]}" if len(lengths) > 1 else "")
        # Named, so that the user sees which columns were taken for data.
        labels = [index for index in self.layout.state.indexes.values() if index.dtype.kind == "O"]
        entries = "".join(f", with {names.listed(index)}" for index in labels)
        if self.layout.present is not None:
            entries += f"; {(~self.layout.present).sum()} values that are always missing are set aside"
        entries += f"; given are {self.drives.describe()}" * bool(self.drives.width)
        return f"{count} of {samples} samples, dt = {self.clock}; a state is {self.layout.describe()}{entries}"


def trajectories_of(data: Any, reading: Reading, **arrays: Any) -> Trajectories:
    """`data` is an array, a pandas or xarray object, a path, or a list of those. `arrays` are drives with no names."""
    if not (sources := sources_of(data, reading)):
        raise KoopmakeError("The data is an empty list. Give at least one trajectory.")
    sources = with_arrays(sources, arrays)
    require_at_most(
        sum(values.size for source in sources for values in source.dataset.values()), LARGEST_DATA, "values in the data"
    )
    first = read_record(sources[0], None, reading.missing)
    records = [first, *(read_record(source, first.layout, reading.missing) for source in sources[1:])]
    layout, gaps, samples = first.layout, np.zeros(first.layout.size, int), 0
    for record in records:
        if not record.clock.agrees_with(first.clock):
            raise KoopmakeError(
                f"{record.name} has the time step {record.clock}, but {first.name} has {first.clock}. Resample "
                f"them alike."
            )
        if record.drives != first.drives:
            raise KoopmakeError(f"One run has {record.drives.describe()}, and the first {first.drives.describe()}.")
        if (is_infinite := np.isinf(record.values)).any():
            _, sample, feature = np.unravel_index(is_infinite.argmax(), is_infinite.shape)
            raise KoopmakeError(
                f"{record.name} holds inf at sample {sample}, {layout.place(int(feature))}. Correct or blank it."
            )
        if not reading.missing:
            _require_no_sentinel(record, record.values)
            _require_no_sentinel(record, record.driven[..., : record.drives.control_count])
        is_gap = np.isnan(record.values).reshape(-1, layout.size)
        is_gap = is_gap[~is_gap.all(axis=1)]
        gaps, samples = gaps + is_gap.sum(axis=0), samples + len(is_gap)
    if not (present := gaps < samples).any():
        raise KoopmakeError(f"{first.name} holds only missing values. Check --var and --missing.")
    if not present.all():
        records = [record._replace(values=record.values[..., present]) for record in records]
        layout = dataclasses.replace(layout, present=present)
    runs = [run for record in records for run in record.runs() if len(run)]
    if gaps[present].any() and 10 * sum(np.isfinite(run).all(axis=1).sum() for run in runs) < samples:
        raise KoopmakeError(
            f"Nine samples in ten lack a value, most often {layout.place(int(gaps[present].argmax()))}. Fill the gaps, "
            "leave that quantity out with --var, or blank those cells at every time."
        )
    require_usable(runs, first.drives)
    is_dated = first.times is not None and first.times.dtype.kind not in "fiu"
    return Trajectories(runs, layout, first.clock, is_dated, first.drives.with_ranges(runs))

"""What users hand to a fitted model, checked against its layout: states, starts in a file, and histories."""

import logging
from collections.abc import Callable, Hashable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from koopmake.data import axes
from koopmake.data.clock import COUNTED, Clock
from koopmake.data.layout import Layout, is_complex, on_grid
from koopmake.data.limits import require_finite, unmasked
from koopmake.data.readers import Expected, Source, is_unnamed, sources_of
from koopmake.data.runs import Record, read_record
from koopmake.data.settings import Reading
from koopmake.data.writers import as_table
from koopmake.errors import KoopmakeError

log = logging.getLogger(__name__)


class States(NamedTuple):
    flat: np.ndarray
    """(..., feature)"""
    given: xr.DataArray | xr.Dataset | None
    """The input, if it was labelled."""
    dims: tuple[Hashable, ...] = ()
    """The names of the axes before the last."""

    def result(self, flat: np.ndarray, layout: Layout, **new_coords: Any) -> Any:
        """`flat` in the input's form. It has one more axis for each of `new_coords`, before the last."""
        if self.given is None:
            arrays = layout.unflatten(flat)
            return next(iter(arrays.values())) if len(arrays) == 1 else arrays
        if clash := set(self.dims) & {*new_coords, *layout.state.dims}:
            raise KoopmakeError(f"The input already has the dimension {clash.pop()!r}. Select along it or rename it.")
        kept = {name: coord for name, coord in self.given.coords.items() if set(coord.dims) <= set(self.dims)}
        result = layout.labelled(flat, (*self.dims, *new_coords)).assign_coords(kept | new_coords)
        if len(result) > 1 or (isinstance(self.given, xr.Dataset) and set(self.given) >= set(result)):
            return result
        (array,) = result.values()
        is_same_kind = isinstance(self.given, xr.DataArray) and set(layout.state.dims) <= set(self.given.dims)
        return array.assign_attrs(self.given.attrs) if is_same_kind else array

    def timed(self, flat: np.ndarray, layout: Layout, clock: Clock, elapsed: np.ndarray) -> Any:
        """As `result`, for a forecast. Its times go on from the input's, if all its states share one."""
        name, start, states = layout.time_name, np.array(0.0), self
        if self.given is not None and name in self.given.coords and name not in self.dims:
            if self.given[name].ndim == 0:
                start = self.given[name].values
            else:  # each state has its own time, so the forecast's is the time since then
                states = self._replace(given=self.given.rename({name: f"start_{name}"}))
        if self.given is None:
            return self.result(flat, layout)
        units = {"units": clock.unit} if clock.unit and start.dtype.kind in "fiu" else {}
        return states.result(flat, layout, **{name: xr.Variable(name, clock.after(start, elapsed), units)})


def _checked(values: Any, name: Hashable, like: xr.DataArray) -> np.ndarray:
    array = unmasked(values)
    if array.dtype.kind not in "fiuc" or (like.dtype.kind != "c" and is_complex(array)):
        raise KoopmakeError(f"The input should hold real numbers, but its type is {array.dtype}.")
    if array.shape[array.ndim - like.ndim :] != like.shape:
        wanted = " and ".join(f"{dim}, of length {size}" for dim, size in like.sizes.items())
        raise KoopmakeError(f"The last axes of {name} should be {wanted}, but the input's shape is {array.shape}.")
    return array


def read_states(values: Any, layout: Layout) -> States:
    variables = layout.state.data_vars
    if isinstance(values, pd.Series | pd.DataFrame) and len(layout.state.dims) == 1:  # columns count by name
        labels = values.index if isinstance(values, pd.Series) else values.columns
        axis_names = ["row"] * (values.ndim - 1) + list(layout.state.dims)
        table = xr.DataArray(values.to_numpy(object), {axis_names[-1]: np.array(labels, str)}, axis_names)
        values = on_grid(table, axes.widest_variable(layout.state), "The input").values.astype(float)
    if isinstance(values, xr.Dataset | dict):
        if missing := [name for name in variables if name not in values]:
            raise KoopmakeError(f"The input lacks the variable {missing[0]!r}, which the model needs. Add it.")
        parts = {name: values[name] for name in variables}
    elif len(variables) > 1:
        raise KoopmakeError(f"This model has the variables {', '.join(map(str, variables))}. Give a Dataset of them.")
    else:
        parts = dict.fromkeys(variables, values)
    dims: dict[Hashable, int] = {}
    is_labelled = isinstance(values, xr.Dataset | xr.DataArray)
    if is_labelled:
        parts = {name: on_grid(part, variables[name], "The input") for name, part in parts.items()}
        dims = {
            dim: size for part in parts.values() for dim, size in part.sizes.items() if dim not in layout.state.dims
        }
        parts = {
            name: part.variable.set_dims(dims | dict(part.sizes)).transpose(*dims, ...) for name, part in parts.items()
        }
    flat = layout.flatten({name: _checked(part, name, variables[name]) for name, part in parts.items()})
    require_finite(flat, "The input")
    return States(flat, values if is_labelled else None, tuple(dims))


def _sources_for(data: Any, reading: Reading, layout: Layout) -> list[Source]:
    labels = [index for index in layout.state.indexes.values() if index.dtype.kind == "O"]
    columns = list(map(str, labels[0])) if len(labels) == len(layout.state.dims) == 1 else []
    sources = sources_of(
        data, reading, Expected(list(map(str, layout.state)), columns, layout.time_name, layout.run_name)
    )
    return (
        [each._replace(dataset=each.dataset.assign_attrs(is_nameless=True)) for each in sources]
        if reading.var
        else sources
    )


def _as_series(source: Source, layout: Layout) -> Source:
    """With its axes settled as far as the model knows them: what is neither time nor state counts runs."""
    widest, reading = axes.widest_variable(source.dataset), source.reading
    time_axis = reading.time_axis or (layout.time_name if layout.time_name in widest.dims else None)
    time, state = axes.time_dim(widest, time_axis), axes.widest_variable(layout.state)
    others = [dim for dim in widest.dims if dim != time and widest.sizes[dim] > 1]
    spare = [dim for dim in others if dim not in state.dims][: max(len(others) - state.squeeze().ndim, 0)]
    settled = {"time_axis": str(widest.dims.index(time)), "dt": None}
    if len(spare) < 2:
        settled["trajectory_axis"] = str(widest.dims.index(spare[0])) if spare else "none"
    return source._replace(reading=reading.model_copy(update=settled))


def _clock_for(record: Record, clock: Clock) -> Clock:
    """The model's, unless the history has dates and the model has known none."""
    if record.times is not None and record.times.dtype.kind not in "fiu" and clock.unit in ("", COUNTED):
        if record.clock.unit == COUNTED:
            raise KoopmakeError("history needs at least two dates, to give the forecast's.")
        return record.clock
    is_counted = record.clock.unit == COUNTED or record.clock == Clock(1.0)
    if not is_counted and not record.clock.agrees_with(clock):
        raise KoopmakeError(f"{record.name} has the time step {record.clock}, and the model {clock}. Resample it.")
    return Clock(1.0) if record.clock == Clock(1.0) else clock


def _without_time(source: Source, layout: Layout) -> xr.Dataset:
    """One state, or several along the first axes."""
    widest, state = axes.widest_variable(source.dataset), axes.widest_variable(layout.state)
    leading = [dim for dim in widest.dims if dim not in state.dims]
    if len(leading) + state.ndim != widest.ndim:
        leading = list(widest.dims[: max(widest.ndim - state.ndim, 0)])
    batch = {dim: f"start{axis or ''}" for axis, dim in enumerate(leading) if is_unnamed(dim)}
    clocks = [name for name, coordinate in widest.coords.items() if not coordinate.ndim and axes.is_clock(coordinate)]
    states = xr.Dataset(layout.matched(source.dataset, leading, source.name)).rename(batch)
    return states.drop_vars(clocks, errors="ignore").assign_coords(
        {layout.time_name: widest[clocks[0]].variable} if clocks else {}
    )


def _at_sample(record: Record, index: int) -> xr.Dataset:
    rows, states = [], []
    for block, first, stop in record.spans():
        if not first - stop <= index < stop - first:
            raise KoopmakeError(
                f"The start has {stop - first} samples, so --start-index should be from 0 to {stop - first - 1}."
            )
        rows.append(first + index % (stop - first))
        states.append(block[rows[-1]])

    dims, name = record.labels.dims, record.layout.time_name
    start = record.layout.labelled(np.reshape(states, (*record.labels.shape, -1)), dims).assign_coords(
        record.labels.coords
    )
    if record.times is not None:
        times = np.array(record.times[rows], None if record.times.dtype.kind in "fium" else object)
        start.coords[name] = (
            ((), np.array(times[0], times.dtype))
            if (times == times[0]).all()
            else (dims, times.reshape(record.labels.shape))
        )
    return start.rename({dim: f"start{axis or ''}" for axis, dim in enumerate(dims) if is_unnamed(dim)})


def read_start(path: Path, reading: Reading, fitted: Reading, layout: Layout, index: int | None) -> xr.Dataset:
    """A series gives its sample at `index`, or its latest. `fitted` is how `fit` was told to read its data."""
    starts, state = [], axes.widest_variable(layout.state)
    for source in _sources_for(path, reading, layout):
        widest, axis = axes.widest_variable(source.dataset), source.reading.time_axis
        spare = widest.ndim - state.ndim
        if axis is None and spare > 0 and all(map(is_unnamed, widest.dims)):
            axis = fitted.time_axis if axes.axis_number(fitted.time_axis, widest.ndim) is not None else None
            axis = axis or ("0" if index is not None and spare == 1 else None)
        has_time = layout.time_name in widest.dims or set(axes.time_candidates(widest)) - set(state.dims)
        if axis == "none" or not (axis or has_time or index is not None):
            starts.append(_without_time(source, layout))
            continue
        series = _as_series(source._replace(reading=source.reading.model_copy(update={"time_axis": axis})), layout)
        record = read_record(series, layout, reading.missing or fitted.missing)
        starts.append(_at_sample(record, -1 if index is None else index))
        if index is None and record.bounds[1] > 1:
            log.info("Starting from the latest sample. --start-index chooses another.")
    return starts[0] if len(starts) == 1 else xr.concat(starts, "trajectory", coords="different", compat="equals")


class History(NamedTuple):
    """The samples from which a forecaster goes on."""

    flat: np.ndarray
    """(..., time, feature)"""
    restore: Callable[[np.ndarray], Any]
    """From the flat samples that follow to the form that the history had."""


def _array_history(history: Any, layout: Layout) -> History:
    array, state = unmasked(history), axes.widest_variable(layout.state)
    # One variable may come with an axis of its own or without.
    tail = state.shape if layout.whole_size > 1 else (1,) * (array.ndim > 1)
    if array.ndim <= len(tail) or array.shape[array.ndim - len(tail) :] != tail:
        wanted = ", ".join(["time", *map(str, state.shape)])
        raise KoopmakeError(f"history should be shaped ({wanted}), but its shape is {array.shape}.")
    states = read_states(array.reshape(*array.shape[: array.ndim - len(tail)], *state.shape), layout)
    return History(states.flat, lambda flat: states.result(flat, layout).reshape(*flat.shape[:-1], *tail))


def read_history(history: Any, fitted: Reading, layout: Layout, clock: Clock, most: int) -> History:
    """The last `most` samples of each run, or as many as every run has since its last gap."""
    if not isinstance(history, str | Path | pd.Series | pd.DataFrame | xr.DataArray | xr.Dataset):
        return _array_history(history, layout)
    source, *others = _sources_for(history, Reading(), layout)
    if others:
        raise KoopmakeError(f"{source.name} holds runs of several shapes. Forecast them one at a time.")
    if isinstance(history, str | Path) and all(map(is_unnamed, source.dataset.dims)):
        source = source._replace(reading=Reading(time_axis=fitted.time_axis or "0"))
    record = read_record(_as_series(source, layout), layout, fitted.missing)
    own, runs = _clock_for(record, clock), record.runs()
    length = min(most, *(int(np.append(~np.isfinite(run[::-1]).all(axis=1), True).argmax()) for run in runs))
    flat = np.reshape([run[len(run) - length :] for run in runs], (*record.labels.shape, length, layout.size))
    start = _at_sample(record, -1) if length else xr.Dataset()

    def restore(flat: np.ndarray) -> Any:

        forecast = read_states(start, layout).timed(flat, layout, own, own.dt * np.arange(1, flat.shape[-2] + 1))
        return _shaped_like(
            forecast if record.times is not None else forecast.drop_vars(layout.time_name), history, layout, own
        )

    return History(flat, restore)


def _shaped_like(forecast: xr.Dataset, history: Any, layout: Layout, clock: Clock) -> Any:
    if isinstance(history, pd.Series | pd.DataFrame):
        table = as_table(forecast, layout, clock)
        if history.index.name is not None or history.index.dtype.kind not in "iu":
            table = table.set_index([name for name in table if name in (*history.index.names, layout.time_name)])
        elif layout.time_name not in pd.DataFrame(history):
            table = table.drop(columns=layout.time_name, errors="ignore")
        return table.iloc[:, -1] if isinstance(history, pd.Series) else table
    if not isinstance(history, xr.DataArray):
        return forecast
    (array,) = forecast.values()
    theirs = [dim for dim in history.dims if dim not in array.dims]
    ours = [dim for dim in array.dims if dim not in history.dims]
    array = (
        array.rename(dict(zip(ours, theirs, strict=True)))
        if len(ours) == len(theirs)
        else array.squeeze([dim for dim in ours if dim in layout.state.dims], drop=True)
    )
    for dim in set(array.dims[array.ndim - len(layout.state.dims) :]) & set(history.indexes) - {layout.time_name}:
        is_named = dim in array.indexes and set(array.indexes[dim]) == set(history.indexes[dim])
        array = (
            array.sel({dim: history[dim]})
            if is_named
            else array.assign_coords({dim: history[dim]})
            if array.sizes[dim] == history.sizes[dim] and array[dim].dtype.kind not in "UO"
            else array
        )
    return array.rename(history.name).assign_attrs(history.attrs)

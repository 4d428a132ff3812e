"""What users hand to a fitted model, checked against its layout: states, and starts in a file."""

import logging
from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from koopmake.data import axes
from koopmake.data.clock import Clock
from koopmake.data.layout import Layout, is_complex, on_grid
from koopmake.data.limits import is_jax, require_finite, unmasked
from koopmake.data.readers import Expected, Source, is_unnamed, sources_of
from koopmake.data.runs import Record
from koopmake.data.settings import Reading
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
    array = values if is_jax(values) else unmasked(values)
    if array.dtype.kind not in "fiuc" or (like.dtype.kind != "c" and not is_jax(array) and is_complex(array)):
        raise KoopmakeError(f"The input should hold real numbers, but its type is {array.dtype}.")
    if array.shape[array.ndim - like.ndim :] != like.shape:
        wanted = " and ".join(f"{dim}, of length {size}" for dim, size in like.sizes.items())
        raise KoopmakeError(f"The last axes of {name} should be {wanted}, but the input's shape is {array.shape}.")
    return array


def read_states(values: Any, layout: Layout, *, allows_gaps: bool = False) -> States:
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
    if isinstance(flat, np.ndarray):  # the values of a JAX array may not be known yet
        require_finite(np.where(np.isnan(flat), 0, flat) if allows_gaps else flat, "The input")
    return States(flat, values if is_labelled else None, tuple(dims))


def sources_for(data: Any, reading: Reading, layout: Layout) -> list[Source]:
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


def as_series(source: Source, layout: Layout) -> Source:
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


def without_time(source: Source, layout: Layout) -> xr.Dataset:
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


def at_sample(record: Record, index: int, *, is_trimmed: bool = True) -> xr.Dataset:
    rows, states = [], []
    for block, first, stop in record.spans(is_trimmed=is_trimmed):
        if not first - stop <= index < stop - first:
            raise KoopmakeError(
                f"The start has {stop - first} samples, so --start-index should be from 0 to {stop - first - 1}."
            )
        rows.append(first + index % (stop - first))
        states.append(block[rows[-1], : record.layout.size])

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


def settled_start(source: Source, fitted: Reading, layout: Layout, *, is_series: bool) -> Source | None:
    """As a series, or None if it holds separate states. `fitted` is how the model's own data was read."""
    widest, axis, state = (
        axes.widest_variable(source.dataset),
        source.reading.time_axis,
        axes.widest_variable(layout.state),
    )
    spare = widest.ndim - state.ndim
    if axis is None and spare > 0 and all(map(is_unnamed, widest.dims)):
        axis = fitted.time_axis if axes.axis_number(fitted.time_axis, widest.ndim) is not None else None
        axis = axis or (str(spare - 1) if is_series else None)
    has_time = layout.time_name in widest.dims or set(axes.time_candidates(widest)) - set(state.dims)
    if axis == "none" or not (axis or has_time or is_series):
        return None
    return as_series(source._replace(reading=source.reading.model_copy(update={"time_axis": axis})), layout)

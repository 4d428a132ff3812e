"""Series that users hand to a fitted model, with the controls and parameters that go with them."""

import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from koopmake.data import axes, names
from koopmake.data.clock import COUNTED, Clock
from koopmake.data.drives import Drives, Widths, as_floats, described, named, with_arrays
from koopmake.data.layout import Layout
from koopmake.data.limits import is_jax, namespace_of, require_finite, unmasked
from koopmake.data.readers import UNNAMED, Expected, is_one_series, is_unnamed, sources_of
from koopmake.data.runs import Record, read_record
from koopmake.data.settings import Reading
from koopmake.data.splitting import Runs
from koopmake.data.states import as_series, at_sample, read_states, settled_start, sources_for
from koopmake.data.writers import as_table
from koopmake.errors import KoopmakeError

LABELLED = str | Path | pd.Series | pd.DataFrame | xr.DataArray | xr.Dataset
LONGEST_GAP = 100_000


class History(NamedTuple):
    runs: Sequence[np.ndarray]
    """Each is (time, feature), with NaN where nothing was measured."""
    shape: tuple[int, ...]
    """Of the runs."""
    restore: Callable[[np.ndarray, np.ndarray], Any]
    """Gives samples (..., time, feature) the history's form. Their leads count steps from its last sample."""


def clock_for(record: Record, clock: Clock) -> Clock:
    """The model's, unless the history has dates and the model has known none."""
    if record.times is not None and record.times.dtype.kind not in "fiu" and clock.unit in ("", COUNTED):
        if record.clock.unit == COUNTED:
            raise KoopmakeError("history needs at least two dates, to give the forecast's.")
        return record.clock
    is_counted = record.clock.unit == COUNTED or record.clock == Clock(1.0)
    if not is_counted and not record.clock.agrees_with(clock):
        raise KoopmakeError(f"{record.name} has the time step {record.clock}, and the model {clock}. Resample it.")
    return Clock(1.0) if record.clock == Clock(1.0) else clock


def _array_history(history: Any, layout: Layout) -> History:
    state, tail = axes.widest_variable(layout.state), None
    if not isinstance(history, dict):
        array = unmasked(history)
        # One variable may come with an axis of its own or without.
        tail = state.shape if layout.whole_size > 1 else (1,) * (array.ndim > 1)
        if array.ndim <= len(tail) or array.shape[array.ndim - len(tail) :] != tail or not array.size:
            wanted = ", ".join(["time", *map(str, state.shape)])
            raise KoopmakeError(f"history should be shaped ({wanted}), but its shape is {array.shape}.")
        history = array.reshape(*array.shape[: array.ndim - len(tail)], *state.shape)
    states = read_states(history, layout, allows_gaps=True)

    def restore(flat: np.ndarray, _: np.ndarray) -> Any:
        result = states.result(flat, layout)
        return result if tail is None else result.reshape(*flat.shape[:-1], *tail)

    return History(list(states.flat.reshape(-1, *states.flat.shape[-2:])), states.flat.shape[:-2], restore)


def history_of(record: Record, clock: Clock, form: Any = None, *, last: int = -1, is_trimmed: bool = True) -> History:
    """Of each run up to its sample `last`. `form` is the object that it came from."""
    layout, own = record.layout, clock_for(record, clock)
    start = at_sample(record, last, is_trimmed=is_trimmed)
    runs = record.runs(LONGEST_GAP, is_trimmed=is_trimmed)
    spans = zip(record.spans(is_trimmed=is_trimmed), record.spans(is_trimmed=False), strict=True)
    for number, ((_, first, stop), (_, beginning, _)) in enumerate(spans):
        end = first + last % (stop - first)
        runs[number] = runs[number][
            : 1 + end - first + np.minimum(record.skips[first + 1 : end + 1], LONGEST_GAP).sum()
        ]
        # Empty samples in front still count as rows, to which controls belong.
        if first > beginning:
            runs[number] = np.pad(runs[number], ((first - beginning, 0), (0, 0)), constant_values=np.nan)

    def restore(flat: np.ndarray, leads: np.ndarray) -> Any:
        elapsed = own.dt * leads
        samples = read_states(start, layout, allows_gaps=True).timed(flat, layout, own, elapsed)
        is_timeless = record.times is None and not isinstance(form, str | Path | None)
        return _shaped_like(samples.drop_vars(layout.time_name) if is_timeless else samples, form, layout, own)

    return History(runs, record.labels.shape, restore)


def _with_unmeasured(dataset: xr.Dataset, layout: Layout, name: str) -> xr.Dataset:
    """With NaN for the columns, points and variables of a state that it lacks."""
    for dim, wanted in layout.state.indexes.items():
        if dim in dataset.indexes and (given := dataset.indexes[dim]).dtype.kind == wanted.dtype.kind == "O":
            spelling = {str(label).casefold(): label for label in wanted}
            labels = [label if label in wanted else spelling.get(str(label).casefold(), label) for label in given]
            if not set(labels) & set(wanted):
                raise KoopmakeError(
                    f"{name} has none of the model's {names.listed(wanted)}. It has: {names.listed(given)}."
                )
            dataset = dataset.assign_coords({dim: labels}).reindex({dim: wanted})
        elif dim in dataset.indexes and len(given) < len(wanted) and "O" not in (given.dtype.kind, wanted.dtype.kind):
            nearest = wanted[np.abs(np.subtract.outer(given.values, wanted.values)).argmin(axis=1)]
            if not np.allclose(nearest, given, rtol=1e-6, atol=1e-4 * np.ptp(wanted.values)):
                raise KoopmakeError(f"{name} has a sensor between the points along {dim}. Move it to the nearest one.")
            dataset = dataset.assign_coords({dim: nearest}).reindex({dim: wanted})
    if not dataset.keys() & layout.state.keys():
        return dataset
    blank = np.nan * axes.widest_variable(dataset).isel(
        dict.fromkeys(layout.state.dims, 0), drop=True, missing_dims="ignore"
    )
    return dataset.assign({key: blank + one for key, one in layout.state.items() if key not in dataset})


def _record_of(
    series: Any,
    reading: Reading,
    fitted: Reading,
    layout: Layout,
    arrays: Mapping[str, Any],
    *,
    is_partial: bool = False,
) -> Record:
    source, *others = sources_for(series, reading, layout)
    if others:
        raise KoopmakeError(f"{source.name} holds runs of several shapes. Give them one at a time.")
    if is_partial:
        source = source._replace(dataset=_with_unmeasured(source.dataset, layout, source.name))
    if isinstance(series, str | Path):
        source = settled_start(source, fitted, layout, is_series=True) or source
    (source,) = with_arrays([as_series(source, layout)], arrays)
    return read_record(source, layout, fitted.missing)


def read_history(history: Any, fitted: Reading, layout: Layout, clock: Clock, *, is_partial: bool = False) -> History:
    """A partial one may lack some of a state's entries, and its empty samples at either end are no padding."""
    if not isinstance(history, LABELLED):
        return _array_history(history, layout)
    record = _record_of(history, Reading(), fitted, layout, {}, is_partial=is_partial)
    return history_of(record, clock, history, is_trimmed=not is_partial)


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


def _require_given(given: Any, widths: Widths, role: str) -> None:
    if given is None and widths:
        shape = "a row for every state, given or forecast" if role == "control" else "a value for each"
        raise KoopmakeError(f"This model needs {described(widths, role)}. Give {role}s, with {shape}.")
    if given is not None and not widths:
        raise KoopmakeError(f"This model was fitted without {role}s. Leave them out, or fit it again with them.")


def _by_name(given: Any, widths: Widths, role: str, along: Callable[[Any], Any]) -> Any:
    """The columns of a mapping, side by side. `along` puts one entry's axes in order."""
    offered = given.variables if isinstance(given, xr.Dataset) else given.keys()
    keys = {str(key): key for key in offered}
    parts = []
    for name, width in widths:
        values = along(given[keys[names.find(name, keys, f"{role}s", "entry")]])
        values = values if is_jax(values) else as_floats(values, name)
        parts.append(values[..., None] if width == 1 else values)
    backend = namespace_of(*parts)
    shape = np.broadcast_shapes(*(part.shape[:-1] for part in parts))
    return backend.concatenate([backend.broadcast_to(part, (*shape, part.shape[-1])) for part in parts], axis=-1)


def _control_runs(given: Any, drives: Drives, layout: Layout) -> Any:
    """(..., row, control), from whatever holds them."""
    wanted, count = named(drives.controls), drives.control_count

    def time_last(values: Any) -> Any:
        if not isinstance(values, xr.DataArray):
            return values
        time = axes.time_dim(values, layout.time_name if layout.time_name in values.dims else None)
        columns = [dim for dim in values.dims if dim != time and values.sizes[dim] == count > 1][-1:]
        for dim in columns if len(wanted) == count and columns and values[columns[0]].dtype.kind in "UO" else ():
            values = values.sel({dim: [names.find(name, values[dim].values, "controls", "entry") for name in wanted]})
        return values.transpose(..., time, *columns).values

    if isinstance(given, str | Path | pd.DataFrame):
        expected = Expected(wanted or [UNNAMED], (), layout.time_name, layout.run_name)
        (source, *_) = sources_of(given, Reading(var=wanted), expected)
        if "column" in source.dataset.dims:
            runs = read_record(source).runs(LONGEST_GAP)
            return np.array(
                [np.pad(run, ((0, max(map(len, runs)) - len(run)), (0, 0)), constant_values=np.nan) for run in runs]
            )
        given = source.dataset if wanted else axes.widest_variable(source.dataset)
        if all(map(is_unnamed, source.dataset.dims)):
            given = {name: values.values for name, values in given.items()} if wanted else given.values
    if isinstance(given, Mapping) and wanted:
        return _by_name(given, drives.controls, "control", time_last)
    values = time_last(given)
    return values if is_jax(values) else as_floats(values, "controls")


def _for_each_run(values: Any, shape: tuple[int, ...], axes_kept: int, role: str) -> Any:
    batch, kept = values.shape[:-axes_kept], values.shape[-axes_kept:]
    if math.prod(batch) in (1, math.prod(shape)) and [n for n in batch if n > 1] in ([], [n for n in shape if n > 1]):
        values = values.reshape(*(shape if math.prod(batch) > 1 else ()), *kept)
    try:
        return namespace_of(values).broadcast_to(values, (*shape, *kept))
    except ValueError:
        raise KoopmakeError(f"There are {role}s for runs of the shape {batch}, but the states have {shape}.") from None


def read_controls(given: Any, drives: Drives, layout: Layout, shape: tuple[int, ...], rows: int) -> Any:
    """(..., row, control), with the leading axes `shape`. Rows past those that are needed are left out."""
    _require_given(given, drives.controls, "control")
    if given is None:
        return np.empty((*shape, rows, 0))
    values, count = _control_runs(given, drives, layout), drives.control_count
    if count == 1 and (values.ndim == 1 or values.shape[-1] != 1):
        values = values[..., None]
    if values.ndim < 2 or values.shape[-1] != count or values.shape[-2] < rows:
        raise KoopmakeError(
            f"controls should hold {described(drives.controls, 'control')} in {rows} rows, one for every state, "
            f"given or forecast. That is the shape (..., {rows}, {count}), but it has {values.shape}."
        )
    return _for_each_run(values[..., :rows, :], shape, 2, "control")


def _parameters_in(holder: Any, drives: Drives, fitted: Reading, layout: Layout) -> Any:
    """From the states or the history themselves, or None if they do not name them."""
    wanted = named(drives.parameters)
    with suppress(KoopmakeError):
        if wanted and isinstance(holder, xr.DataArray | xr.Dataset):
            held = holder.coords.to_dataset() if isinstance(holder, xr.DataArray) else holder
            state = (
                holder
                if isinstance(holder, xr.DataArray)
                else holder[next(iter(layout.state.keys() & holder.keys()), next(iter(holder)))]
            )
            runs = {dim: size for dim, size in state.sizes.items() if dim not in (*layout.state.dims, layout.time_name)}

            def by_run(values: xr.DataArray) -> np.ndarray:
                first = values.variable.isel({layout.time_name: 0}, missing_dims="ignore")
                return first.set_dims(runs | dict(first.sizes)).transpose(*runs, ...).values

            return _by_name(held, drives.parameters, "parameter", by_run)
        if wanted and isinstance(holder, str | Path | pd.DataFrame):
            record = _record_of(holder, Reading(parameters=wanted), fitted, layout, {})
            return np.reshape([run[0, layout.size :] for run in record.runs()], (*record.labels.shape, -1))
    return None


def read_parameters(
    given: Any, holder: Any, drives: Drives, fitted: Reading, layout: Layout, shape: tuple[int, ...]
) -> Any:
    """(..., parameter), with the leading axes `shape`. If none are given, `holder` may have them by name."""
    given = _parameters_in(holder, drives, fitted, layout) if given is None else given
    _require_given(given, drives.parameters, "parameter")
    if given is None:
        return np.empty((*shape, 0))
    count, is_series = drives.parameter_count, isinstance(given, pd.Series) and given.index.dtype.kind == "O"
    if named(drives.parameters) and (isinstance(given, Mapping | pd.DataFrame) or is_series):
        given = _by_name(given, drives.parameters, "parameter", lambda values: values)
    values = given if is_jax(given) else as_floats(given, "parameters")
    if count == 1 and (not values.ndim or values.shape[-1] != 1):
        values = values[..., None]
    if values.shape[-1:] != (count,):
        raise KoopmakeError(
            f"parameters should hold {described(drives.parameters, 'parameter')}, in the shape (..., {count}), but it "
            f"has {values.shape}."
        )
    if not is_jax(values):
        require_finite(values, "parameters")
        drives.warn_outside_range(values)
    return _for_each_run(values, shape, 1, "parameter")


def runs_like(data: Any, fitted: Reading, layout: Layout, clock: Clock, drives: Drives, **arrays: Any) -> Runs:
    """More data of the kind that a model was fitted to, with its drives. `arrays` holds those that it does not name."""
    arrays = {role: given for role, given in arrays.items() if given is not None}
    if isinstance(data, list | tuple) and not is_one_series(data):
        if any(len(given) != len(data) for given in arrays.values()):
            raise KoopmakeError(f"The data has {len(data)} runs, so controls and parameters need as many entries.")
        parts = [(part, {role: given[at] for role, given in arrays.items()}) for at, part in enumerate(data)]
        return [run for part, own in parts for run in runs_like(part, fitted, layout, clock, drives, **own)]
    roles = {"controls": drives.controls, "parameters": drives.parameters}
    for role, widths in roles.items():
        if role in arrays or not (named(widths) and isinstance(data, LABELLED)):
            _require_given(arrays.get(role), widths, role[:-1])
    if isinstance(data, LABELLED):
        reading = Reading.checked({role: named(widths) for role, widths in roles.items() if role not in arrays})
        record = _record_of(data, reading, fitted, layout, arrays)
        clock_for(record, clock)
        if record.drives.width != drives.width:
            raise KoopmakeError(f"The model needs {drives.describe()}, but the data has {record.drives.describe()}.")
        return [run for run in record.runs() if len(run)]
    given = _array_history(data, layout)
    if not drives.width:
        return list(given.runs)
    rows = len(given.runs[0])
    controls = read_controls(arrays.get("controls"), drives, layout, given.shape, rows)
    parameters = read_parameters(arrays.get("parameters"), None, drives, fitted, layout, given.shape)
    driven = joined_drives(controls, parameters).reshape(len(given.runs), rows, -1)
    return [np.hstack(parts) for parts in zip(given.runs, driven, strict=True)]


def joined_drives(controls: Any, parameters: Any) -> Any:
    """(..., row, drive)"""
    backend = namespace_of(controls, parameters)
    repeated = backend.broadcast_to(parameters[..., None, :], (*controls.shape[:-1], parameters.shape[-1]))
    return backend.concatenate([controls, repeated], axis=-1)

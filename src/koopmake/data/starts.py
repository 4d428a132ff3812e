"""The states in a file from which a forecast starts."""

import logging
from pathlib import Path

import xarray as xr

from koopmake.data import axes, names
from koopmake.data.layout import Layout
from koopmake.data.readers import TEXT, is_unnamed, read_file
from koopmake.data.settings import Reading
from koopmake.errors import KoopmakeError

log = logging.getLogger(__name__)


def _at_one_time(dataset: xr.Dataset, axis: str | None, layout: Layout, index: int) -> xr.Dataset:
    widest = axes.widest_variable(dataset)
    if axis is None and layout.time_name in widest.dims:
        axis = layout.time_name
    if axis is None and set(axes.time_candidates(widest)) <= set(layout.state.dims):
        clocks = [
            name for name, coordinate in dataset.coords.items() if coordinate.ndim == 0 and axes.is_clock(coordinate)
        ]
        return dataset.rename(dict.fromkeys(clocks[:1], layout.time_name))
    time = axes.time_dim(widest, axis)
    length, clock = dataset.sizes[time], axes.clock_coordinate(dataset, time)
    if not -length <= index < length:
        raise KoopmakeError(f"The start has {length} samples, so --start-index should be from 0 to {length - 1}.")
    if length > 1:
        log.info("Starting from sample %d of 0 to %d. --start-index chooses another.", index % length, length - 1)
    state = dataset.isel({time: index}, drop=True)
    return state if clock is None else state.assign_coords({layout.time_name: clock.values[index]})


def _named_as(array: xr.DataArray, like: xr.DataArray, path: Path) -> xr.DataArray:
    """Axes with other names than the model's are known by their place at the end."""
    array = array.squeeze(
        [dim for dim in array.dims if array.sizes[dim] == 1 and dim not in like.dims and 1 not in like.shape]
    )
    if set(like.dims) <= set(array.dims):
        return array
    leading = array.ndim - like.ndim
    if leading < 0 or array.shape[leading:] != like.shape:
        raise KoopmakeError(
            f"{path} has the shape {array.shape}, but its last axes should be one state, of shape {like.shape}. "
            "If it holds a series, say which axis is time with --time-axis."
        )
    batch = [f"start{axis or ''}" if is_unnamed(dim) else dim for axis, dim in enumerate(array.dims[:leading])]
    renamed = dict(zip(array.dims, (*batch, *like.dims), strict=True))
    # Column names mean nothing to a model that knows positions, and the other way round.
    unlike = [
        dim
        for dim in array.dims[leading:]
        if (array[dim].dtype.kind in "UO") != (like[renamed[dim]].dtype.kind in "UO")
    ]
    return array.drop_vars(unlike, errors="ignore").rename({old: new for old, new in renamed.items() if old != new})


def read_start(path: Path, reading: Reading, layout: Layout, index: int) -> xr.Dataset:
    """With the model's names. A file with a time axis gives its sample at `index`."""
    variables, is_text = list(map(str, layout.state)), path.suffix.lower() in TEXT
    if is_text:
        reading = reading.model_copy(update={"time_axis": reading.time_axis or "0"})
    datasets = [
        _at_one_time(one, None if is_text else reading.time_axis, layout, index)
        for one in read_file(path, reading, variables)
    ]
    given = (
        datasets[0] if len(datasets) == 1 else xr.concat(datasets, "trajectory", coords="different", compat="equals")
    )
    if len(given) != len(variables):
        raise KoopmakeError(f"The model needs {names.listed(variables)}, but {path} gives {names.listed(given)}.")
    sources = variables if set(variables) == set(given) else list(given)
    return xr.Dataset(
        {
            name: _named_as(given[source].load(), layout.state[name], path)
            for name, source in zip(variables, sources, strict=True)
        }
    )

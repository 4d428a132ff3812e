"""Which of a dataset's dimensions is time, which count trajectories, and which make up a state."""

import re
from collections.abc import Hashable

import numpy as np
import xarray as xr

from koopmake.data import names
from koopmake.errors import KoopmakeError

FEW = 8
"""An axis this short holds different quantities, not the points of a field."""


def widest_variable(dataset: xr.Dataset) -> xr.DataArray:
    return max(dataset.values(), key=lambda values: values.ndim)


def axis_number(axis: str | None, ndim: int) -> int | None:
    """From 0, if `axis` is the number of one, counted from either end."""
    return int(axis) % ndim if axis and re.fullmatch("-?[0-9]+", axis) and -ndim <= int(axis) < ndim else None


def _described(field: xr.DataArray) -> str:
    return ", ".join(f"{axis} ({dim}, length {size})" for axis, (dim, size) in enumerate(field.sizes.items()))


def _given_dim(field: xr.DataArray, axis: str, option: str) -> Hashable:
    if (number := axis_number(axis, field.ndim)) is not None:
        return field.dims[number]
    for name in (*field.dims, *field.coords):
        if str(name).casefold() == axis.casefold() and field[name].ndim == 1:
            return field[name].dims[0]
    raise KoopmakeError(f"{option} {axis!r} is not one of the axes: {_described(field)}.")


def is_clock(coordinate: xr.DataArray) -> bool:
    attrs = coordinate.attrs
    is_dated = coordinate.dtype.kind in "Mm" or "calendar" in coordinate.encoding
    return (
        is_dated or attrs.get("axis") == "T" or any(map(names.is_time, (coordinate.name, attrs.get("standard_name"))))
    )


def clock_coordinate(dataset: xr.Dataset, time: Hashable) -> xr.DataArray | None:
    along = [coordinate for coordinate in dataset.coords.values() if coordinate.dims == (time,)]
    return next(filter(is_clock, along), dataset[time] if time in dataset.coords else None)


def time_candidates(field: xr.DataArray) -> list[Hashable]:
    along = [
        coordinate.dims[0] for coordinate in field.coords.values() if coordinate.ndim == 1 and is_clock(coordinate)
    ]
    return [dim for dim in field.dims if dim in along or names.is_time(dim)]


def time_dim(field: xr.DataArray, axis: str | None) -> Hashable:
    if axis is not None:
        return _given_dim(field, axis, "--time-axis")
    found = time_candidates(field) or list(field.dims)
    found = [dim for dim in found if field.sizes[dim] > 1] or found
    if len(found) != 1:
        options = ", ".join(f"{field.dims.index(dim)} ({dim}, length {field.sizes[dim]})" for dim in found)
        raise KoopmakeError(f"Time could be any of the axes {options}. Choose with --time-axis.")
    return found[0]


def _is_rough(field: xr.DataArray, dim: Hashable) -> bool:
    """Whether neighbours along `dim` are as unlike as distant entries, as independent runs are."""
    others = {other: slice(None, None, -(-size // 32)) for other, size in field.sizes.items() if other != dim}
    sample = field.isel({**others, dim: slice(256)}).transpose(dim, ...).values * 1.0
    return bool(np.nansum(abs(np.diff(sample, axis=0)) ** 2) > np.nansum(abs(sample - sample.mean(axis=0)) ** 2))


def trajectory_dims(field: xr.DataArray, time: Hashable, axis: str | None) -> list[Hashable]:
    if axis is not None:
        given = [] if axis == "none" else [_given_dim(field, axis, "--trajectory-axis")]
        if time in given:
            raise KoopmakeError(f"--trajectory-axis {axis!r} is the time axis. Choose another.")
        return given
    others = [dim for dim in field.dims if dim != time]
    if named := [dim for dim in others if names.counts_trajectories(dim)]:
        return named
    unknown = [dim for dim in others if not names.is_state(dim) and field[dim].dtype.kind != "f"]
    if len(others) < 2 or not unknown:
        return []
    # With no name to go by, the order is (trajectory, time, space...), or (space..., time).
    first = field.dims[0]
    assumed = [first] if first in unknown and time not in (first, field.dims[-1]) else []
    long = [dim for dim in others if field.sizes[dim] > FEW]
    rough = [dim for dim in long if _is_rough(field, dim)]
    if len(rough) < len(long) and (doubtful := [dim for dim in rough if dim in unknown and dim not in assumed]):
        raise KoopmakeError(
            f"The axis {field.dims.index(doubtful[0])} ({doubtful[0]}) may count separate trajectories, or be part of "
            f"the state. Give --trajectory-axis {field.dims.index(doubtful[0])} or --trajectory-axis none."
        )
    return assumed

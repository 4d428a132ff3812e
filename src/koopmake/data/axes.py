"""Which of a dataset's dimensions is time, which count trajectories, and which make up a state."""

import re
from collections.abc import Collection, Hashable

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
    is_dated = coordinate.dtype.kind in "Mm" or (coordinate.size > 0 and hasattr(coordinate.values.flat[0], "month"))
    return (
        is_dated or attrs.get("axis") == "T" or any(map(names.is_time, (coordinate.name, attrs.get("standard_name"))))
    )


def clock_coordinate(dataset: xr.Dataset, time: Hashable) -> xr.DataArray | None:
    along = [coordinate for coordinate in dataset.coords.values() if coordinate.dims == (time,)]
    along.sort(key=lambda coordinate: coordinate.name != time)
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


def _is_ordered(field: xr.DataArray, dim: Hashable) -> bool:
    """Whether entries along `dim` follow from their neighbours, as times and places do and separate runs do not."""
    others = {other: slice(None, None, -(-size // 32)) for other, size in field.sizes.items() if other != dim}
    sample = field.isel({**others, dim: slice(256)}).transpose(dim, ...).values
    sample = sample.reshape(len(sample), -1).real.astype(float)
    sample = sample[:, np.isfinite(sample).all(axis=0)]
    sample = sample / (np.abs(sample).max(initial=0) or 1)
    if len(sample) <= FEW:
        return bool((np.diff(sample, axis=0) ** 2).sum() <= ((sample - sample.sum() / max(sample.size, 1)) ** 2).sum())
    sample = sample - sample.mean(axis=0)
    before, after = np.column_stack([sample[1:-1].ravel(), sample[:-2].ravel()]), sample[2:].ravel()
    unexplained = ((after - before @ np.linalg.lstsq(before, after)[0]) ** 2).sum()
    # Independent entries leave less than this share unexplained once in a thousand times.
    return bool(unexplained < min(0.6, 1e-3 ** (2 / (len(sample) - 4))) * (after**2).sum())


def require_time_in_the_middle(field: xr.DataArray) -> None:
    """A bare array is (trajectory, time, space...), unless its values suggest that the first or last axis is time."""
    first, second, *_, last = field.dims
    is_film = field.sizes[first] > FEW and _is_ordered(field, first)
    if is_film or (field.sizes[last] > FEW and _is_ordered(field, last) and not _is_ordered(field, second)):
        raise KoopmakeError(
            f"Time could be the {'first' if is_film else 'last'} axis of this array of shape {field.shape}, or the "
            "second. Give time_axis=1 for (trajectory, time, space...), time_axis=0 for one run of a field, or "
            "time_axis=-1 and trajectory_axis=0 for (trajectory, space..., time)."
        )


def _may_be_swept(field: xr.DataArray, dim: Hashable, time: Hashable) -> bool:
    """Whether its coordinate could be a parameter that differs between runs."""
    if dim not in field.coords or field[dim].dtype.kind != "f" or names.is_state(dim) or "axis" in field[dim].attrs:
        return False
    return names.is_parameter(dim) or field.dims.index(dim) < field.dims.index(time) < field.ndim - 1


def trajectory_dims(
    field: xr.DataArray, time: Hashable, axis: str | None, swept: Collection[Hashable]
) -> list[Hashable]:
    """`swept` are the dimensions of the parameters."""
    others = [dim for dim in field.dims if dim != time]
    if axis is not None:
        given = [] if axis == "none" else [_given_dim(field, axis, "--trajectory-axis")]
        if time in given:
            raise KoopmakeError(f"--trajectory-axis {axis!r} is the time axis. Choose another.")
        return [dim for dim in others if dim in given or dim in swept]
    if named := [dim for dim in others if names.counts_trajectories(dim) or dim in swept]:
        return named
    unknown = [dim for dim in others if not names.is_state(dim) and field[dim].dtype.kind != "f"]

    # With no name to go by, the order is (trajectory, time, space...), or (space..., time).
    first = field.dims[0]
    assumed = [first] if first in unknown and time not in (first, field.dims[-1]) else []
    long = [dim for dim in others if field.sizes[dim] > FEW]
    rough = [dim for dim in long if not _is_ordered(field, dim)] if len(others) > 1 and unknown else long
    doubtful = [dim for dim in rough if dim in unknown and dim not in assumed and len(rough) < len(long)]
    if doubtful := doubtful + [dim for dim in others if _may_be_swept(field, dim, time)]:
        raise KoopmakeError(
            f"The axis {field.dims.index(doubtful[0])} ({doubtful[0]}) may count separate trajectories, or be part of "
            f"the state. Give --trajectory-axis {field.dims.index(doubtful[0])} or --trajectory-axis none, or name it "
            "with --parameters."
        )
    return assumed

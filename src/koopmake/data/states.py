"""States as users hand them to a model, checked against its layout, and results in the same form."""

from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from koopmake.data.layout import Layout, is_complex, same_coordinate
from koopmake.data.limits import require_finite, unmasked
from koopmake.errors import KoopmakeError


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


def _checked(values: Any, name: Hashable, like: xr.DataArray) -> np.ndarray:
    array = unmasked(values)
    if array.dtype.kind not in "fiuc" or (like.dtype.kind != "c" and is_complex(array)):
        raise KoopmakeError(f"The input should hold real numbers, but its type is {array.dtype}.")
    if array.shape[array.ndim - like.ndim :] != like.shape:
        wanted = " and ".join(f"{dim}, of length {size}" for dim, size in like.sizes.items())
        raise KoopmakeError(f"The last axes of {name} should be {wanted}, but the input's shape is {array.shape}.")
    require_finite(array, "The input")
    return array


def _on_grid(array: xr.DataArray, like: xr.DataArray) -> xr.DataArray:
    """With the state's dimensions last, and labelled entries in the model's order."""
    for dim in like.dims:
        if dim not in array.dims:
            raise KoopmakeError(f"The input needs a dimension {dim!r}, but has {array.dims}. Rename one of them.")
        if dim in array.coords and dim in like.coords:
            given, wanted = array[dim].values, like[dim].values
            if wanted.dtype.kind in "UO":
                places = {str(label).casefold(): index for index, label in enumerate(given)}
                if missing := [label for label in map(str, wanted) if label.casefold() not in places]:
                    raise KoopmakeError(f"The input lacks the {dim} {missing[0]!r}, which the model needs. Add it.")
                # Where both v and V exist, only the exact spelling tells them apart.
                exact = {str(label): index for index, label in enumerate(given)}
                array = array.isel({dim: [exact.get(label, places[label.casefold()]) for label in map(str, wanted)]})
            elif len(given) == len(wanted) and not same_coordinate(given, wanted):
                raise KoopmakeError(f"The input's {dim} is not the model's grid. Interpolate it onto that.")
    return array.transpose(..., *like.dims)


def read_states(values: Any, layout: Layout) -> States:
    variables = layout.state.data_vars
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
        parts = {name: _on_grid(part, variables[name]) for name, part in parts.items()}
        dims = {
            dim: size for part in parts.values() for dim, size in part.sizes.items() if dim not in layout.state.dims
        }
        parts = {
            name: part.variable.set_dims(dims | dict(part.sizes)).transpose(*dims, ...) for name, part in parts.items()
        }
    flat = layout.flatten({name: _checked(part, name, variables[name]) for name, part in parts.items()})
    return States(flat, values if is_labelled else None, tuple(dims))

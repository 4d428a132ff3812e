"""How a user's state, with its variables, dimensions and coordinates, maps onto one flat real vector."""

import dataclasses
import json
from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import xarray as xr

from koopmake.data import names
from koopmake.data.limits import namespace_of
from koopmake.errors import KoopmakeError
from koopmake.settings import inert

PREFIX = "layout"
ROUNDING = 1e-4
"""Imaginary parts below this share of the largest value are left over from an FFT, and the data is real."""


def is_complex(values: np.ndarray) -> bool:
    return values.dtype.kind == "c" and np.nanmax(abs(values.imag), initial=0) > ROUNDING * np.nanmax(
        abs(values), initial=0
    )


def _blank(dims: Sequence[Any], shape: Sequence[int], complex_valued: bool, attrs: dict) -> xr.Variable:
    return xr.Variable(dims, np.broadcast_to(0j if complex_valued else 0.0, shape), attrs)


def _text_attrs(attrs: Mapping) -> dict[str, str]:
    """Units and names. Numeric attributes, such as a valid range, describe the data and not a forecast."""
    return {str(key): value for key, value in attrs.items() if isinstance(value, str)}


def _same_positions(first: np.ndarray, second: np.ndarray) -> bool:
    are_numbers = first.dtype.kind in "fiu" and second.dtype.kind in "fiu"
    return not are_numbers or np.allclose(first, second, rtol=1e-6, atol=1e-4 * np.ptp(second))


def _named_as(array: xr.DataArray, like: xr.DataArray, leading: Collection[Hashable], source: str) -> xr.DataArray:
    """Axes with other names than those of `like` are known by their order."""
    own = [dim for dim in array.dims if dim not in leading]
    if set(own) == set(like.dims):
        return array
    long, wanted = ([dim for dim in dims if one.sizes[dim] > 1] for dims, one in ((own, array), (like.dims, like)))
    if len(long) != len(wanted) or (set(long) & set(wanted) and long != wanted and set(long) != set(wanted)):
        raise KoopmakeError(
            f"{source} has states of shape {tuple(array.sizes[dim] for dim in own)}, but needs the shape {like.shape}."
        )
    renamed = {} if set(long) == set(wanted) else dict(zip(long, wanted, strict=True))
    array = array.squeeze([dim for dim in own if dim not in long], drop=True).reset_coords(drop=True)
    return array.rename(renamed).expand_dims([dim for dim in like.dims if dim not in wanted])


def on_grid(array: xr.DataArray, like: xr.DataArray, source: str) -> xr.DataArray:
    """With the state's dimensions last, and labelled entries in the order of `like`."""
    for dim in like.dims:
        if dim not in array.dims:
            raise KoopmakeError(f"{source} needs a dimension {dim!r}, but has {array.dims}. Rename one of them.")
        given, wanted = array[dim].values, like[dim].values
        # Column names mean nothing to a model that knows positions, and the other way round.
        if dim in array.coords and dim in like.coords and given.dtype.kind in "UO" and wanted.dtype.kind in "UO":
            # Where both v and V exist, only the exact spelling tells them apart.
            places = {spell(str(label)): index for spell in (str.casefold, str) for index, label in enumerate(given)}
            if absent := [label for label in map(str, wanted) if label.casefold() not in places]:
                raise KoopmakeError(f"{source} lacks the {dim} {absent[0]!r}. It has: {names.listed(given)}.")
            array = array.isel({dim: [places.get(label, places[label.casefold()]) for label in map(str, wanted)]})
        elif len(given) != len(wanted):
            raise KoopmakeError(f"{source} has {len(given)} entries along {dim}, but needs the shape {like.shape}.")
        elif dim in array.coords and dim in like.coords and not _same_positions(given, wanted):
            raise KoopmakeError(f"{source} has another grid along {dim}. Interpolate it onto the same one.")
    if len(units := {one.attrs["units"] for one in (array, like) if one.attrs.get("units")}) > 1:
        raise KoopmakeError(f"{source} has other units than it needs: {' and '.join(sorted(units))}. Convert it.")
    return array.transpose(..., *like.dims)


@dataclass(frozen=True, eq=False)
class Layout:
    state: xr.Dataset
    """A state of zeros. The vector holds each variable in turn, and a complex one's real part first."""
    time_name: str = "time"
    time_is_last: bool = False
    """Whether the data kept space before time."""
    run_name: str = ""
    """The column that labelled a table's runs."""
    present: np.ndarray | None = None
    """If some values of a state are always missing, which are not. The vector holds only those."""
    is_nameless: bool = True
    """Whether its variable is called what we call a bare array or a table."""

    @classmethod
    def along(cls, dim: str, coordinate: np.ndarray) -> Self:
        return cls(xr.Dataset({"u": _blank([dim], [len(coordinate)], False, {})}, {dim: coordinate}))

    @classmethod
    def of(cls, data: xr.Dataset, leading: Sequence[Hashable], time_name: str, run_name: str = "") -> Self:
        """`leading` are the dimensions that count states, with time last."""
        first = data.isel(dict.fromkeys(leading, 0), drop=True)
        variables = {
            name: _blank(one.dims, one.shape, is_complex(data[name].values), _text_attrs(one.attrs))
            for name, one in first.items()
        }
        coords = {name: (c.dims, c.values, _text_attrs(c.attrs)) for name, c in first.coords.items() if c.ndim}
        for name in {one.attrs.get("grid_mapping") for one in first.values()} & set(first.coords):
            coords[name] = (
                (),
                np.array(0),
                {key: np.asarray(value).tolist() for key, value in first[name].attrs.items()},
            )
        order = next(iter(data.values())).dims
        is_last = len(order) > len(leading) and order[-1] == leading[-1]
        return cls(
            xr.Dataset(variables, coords), time_name, is_last, run_name, None, bool(data.attrs.get("is_nameless"))
        )

    @cached_property
    def spans(self) -> dict[Hashable, slice]:
        stops = np.cumsum([0, *(one.size * (1 + (one.dtype.kind == "c")) for one in self.state.values())]).tolist()
        return {name: slice(*stops[index : index + 2]) for index, name in enumerate(self.state)}

    @property
    def whole_size(self) -> int:
        return list(self.spans.values())[-1].stop

    @property
    def size(self) -> int:
        return self.whole_size if self.present is None else int(self.present.sum())

    @inert
    def describe(self) -> str:
        return ", ".join(
            f"{'complex ' * (one.dtype.kind == 'c')}{name}({', '.join(f'{dim}: {n}' for dim, n in one.sizes.items())})"
            for name, one in self.state.items()
        )

    @inert
    def place(self, feature: int) -> str:
        feature = feature if self.present is None else int(np.flatnonzero(self.present)[feature])
        name, span = next(item for item in self.spans.items() if feature < item[1].stop)
        one = self.state[name]
        indices = np.unravel_index((feature - span.start) % one.size, one.shape)
        return f"{name}[{', '.join(f'{dim}={one[dim].values[at]}' for dim, at in zip(one.dims, indices, strict=True))}]"

    def matched(self, data: xr.Dataset, leading: Collection[Hashable], source: str) -> dict[Hashable, xr.DataArray]:
        """The variables of `data` under our names, with a state's axes last and its entries in our order."""
        ours, theirs = list(self.state), list(data)
        # The name that we gave a bare array or a table says nothing, and one that the user chose is meant.
        is_free = data.attrs.get("is_nameless") or self.is_nameless
        if not set(ours) <= set(theirs) and not (is_free and len(ours) == len(theirs)):
            raise KoopmakeError(
                f"{source} has {names.listed(theirs)}, where {names.listed(ours)} is needed. Choose it with --var."
            )
        given = zip(ours, ours if set(ours) <= set(theirs) else theirs, strict=True)
        return {
            name: on_grid(_named_as(data[own], self.state[name], leading, source), self.state[name], source)
            for name, own in given
        }

    def flatten(self, arrays: Mapping[Hashable, np.ndarray]) -> np.ndarray:
        """From each variable's (..., space...) to (..., feature)."""
        parts = []
        for name, one in self.state.items():
            values = arrays[name].reshape(*arrays[name].shape[: arrays[name].ndim - one.ndim], one.size)
            parts += [values.real, values.imag] if one.dtype.kind == "c" else [values.real]
        backend = namespace_of(*parts)
        flat = parts[0] if len(parts) == 1 else backend.concatenate(parts, axis=-1)
        flat = flat if self.present is None else flat[..., self.present]
        return flat.astype(backend.result_type(flat.dtype, np.float32), copy=False)

    def unflatten(self, flat: np.ndarray) -> dict[Hashable, np.ndarray]:
        arrays = {}
        if self.present is not None:
            backend = namespace_of(flat)
            gap = backend.full((*flat.shape[:-1], 1), np.nan, flat.dtype)
            flat = backend.concatenate([gap, flat], axis=-1)[..., np.cumsum(self.present) * self.present]
        for name, one in self.state.items():
            values = flat[..., self.spans[name]]
            if one.dtype.kind == "c":
                values = values[..., : one.size] + 1j * values[..., one.size :]
            arrays[name] = values.reshape((*flat.shape[:-1], *one.shape))
        return arrays

    def labelled(self, flat: np.ndarray, dims: Sequence[Hashable]) -> xr.Dataset:
        """`dims` names all axes of `flat` but the last."""
        variables = {
            name: ((*dims, *self.state[name].dims), values, self.state[name].attrs)
            for name, values in self.unflatten(flat).items()
        }
        return xr.Dataset(variables, self.state.coords)

    def to_dataset(self) -> xr.Dataset:
        """Users' names are kept as JSON, where they can neither clash with ours nor break netCDF's rules."""
        dims = {dim: f"{PREFIX}.dim{number}" for number, dim in enumerate(self.state.dims)}
        description = {
            "variables": [[str(n), v.dims, v.shape, v.dtype.kind == "c", v.attrs] for n, v in self.state.items()],
            "coords": [
                [str(name), coordinate.dims, coordinate.attrs] for name, coordinate in self.state.coords.items()
            ],
            "time_name": self.time_name,
            "time_is_last": self.time_is_last,
            "run_name": self.run_name,
            "is_nameless": self.is_nameless,
        }
        coords = {
            f"{PREFIX}.coord{number}": ([dims[dim] for dim in coordinate.dims], coordinate.values)
            for number, coordinate in enumerate(self.state.coords.values())
        }
        coords |= {} if self.present is None else {f"{PREFIX}.present": ([f"{PREFIX}.value"], self.present)}
        return xr.Dataset(coords, attrs={PREFIX: json.dumps(description)})

    @classmethod
    def from_dataset(cls, dataset: xr.Dataset) -> Self:
        """The workflow's own models have only their grid."""
        if PREFIX not in dataset.attrs:
            return dataclasses.replace(cls.along("x", dataset.x.values), is_nameless=False)
        description = json.loads(dataset.attrs[PREFIX])
        variables = {name: _blank(*details) for name, *details in description["variables"]}
        coords = {
            name: (dims, dataset[f"{PREFIX}.coord{number}"].values, attrs)
            for number, (name, dims, attrs) in enumerate(description["coords"])
        }
        present = dataset[f"{PREFIX}.present"].values if f"{PREFIX}.present" in dataset else None
        times = description["time_name"], description["time_is_last"]
        return cls(xr.Dataset(variables, coords), *times, description["run_name"], present, description["is_nameless"])

"""How a user's state, with its variables, dimensions and coordinates, maps onto one flat real vector."""

import json
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import xarray as xr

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


def same_coordinate(first: np.ndarray, second: np.ndarray) -> bool:
    if first.dtype.kind in "fiu" and second.dtype.kind in "fiu":
        return first.shape == second.shape and np.allclose(first, second, rtol=1e-6, atol=1e-4 * np.ptp(second))
    return np.array_equal(np.char.lower(first.astype(str)), np.char.lower(second.astype(str)))


@dataclass(frozen=True, eq=False)
class Layout:
    state: xr.Dataset
    """A state of zeros. The vector holds each variable in turn, and a complex one's real part first."""
    time_name: str = "time"
    time_is_last: bool = False
    """Whether the data kept space before time."""

    @classmethod
    def along(cls, dim: str, coordinate: np.ndarray) -> Self:
        return cls(xr.Dataset({"u": _blank([dim], [len(coordinate)], False, {})}, {dim: coordinate}))

    @classmethod
    def of(cls, data: xr.Dataset, leading: Sequence[Hashable], time_name: str) -> Self:
        """`leading` are the dimensions that count states, with time last."""
        first = data.isel(dict.fromkeys(leading, 0), drop=True)
        variables = {
            name: _blank(one.dims, one.shape, is_complex(data[name].values), _text_attrs(one.attrs))
            for name, one in first.items()
        }
        coords = {name: (c.dims, c.values, _text_attrs(c.attrs)) for name, c in first.coords.items() if c.ndim}
        order = next(iter(data.values())).dims
        return cls(xr.Dataset(variables, coords), time_name, len(order) > len(leading) and order[-1] == leading[-1])

    @cached_property
    def spans(self) -> dict[Hashable, slice]:
        stops = np.cumsum([0, *(one.size * (1 + (one.dtype.kind == "c")) for one in self.state.values())]).tolist()
        return {name: slice(*stops[index : index + 2]) for index, name in enumerate(self.state)}

    @property
    def size(self) -> int:
        return list(self.spans.values())[-1].stop

    def describe(self) -> str:
        return ", ".join(
            f"{'complex ' * (one.dtype.kind == 'c')}{name}({', '.join(f'{dim}: {n}' for dim, n in one.sizes.items())})"
            for name, one in self.state.items()
        )

    def place(self, feature: int) -> str:
        name, span = next(item for item in self.spans.items() if feature < item[1].stop)
        one = self.state[name]
        indices = np.unravel_index((feature - span.start) % one.size, one.shape)
        return f"{name}[{', '.join(f'{dim}={one[dim].values[at]}' for dim, at in zip(one.dims, indices, strict=True))}]"

    def matches(self, other: "Layout") -> bool:
        shapes = ([(name, one.shape) for name, one in layout.state.items()] for layout in (self, other))
        shared = set(self.state.indexes) & set(other.state.indexes)
        same_grid = all(same_coordinate(self.state[dim].values, other.state[dim].values) for dim in shared)
        return next(shapes) == next(shapes) and self.size == other.size and same_grid

    def flatten(self, arrays: Mapping[Hashable, np.ndarray]) -> np.ndarray:
        """From each variable's (..., space...) to (..., feature)."""
        parts = []
        for name, one in self.state.items():
            values = arrays[name].reshape(*arrays[name].shape[: arrays[name].ndim - one.ndim], one.size)
            parts += [values.real, values.imag] if one.dtype.kind == "c" else [values.real]
        flat = parts[0] if len(parts) == 1 else np.concatenate(parts, axis=-1)
        return flat.astype(np.result_type(flat, np.float32), copy=False)

    def unflatten(self, flat: np.ndarray) -> dict[Hashable, np.ndarray]:
        arrays = {}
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
        }
        coords = {
            f"{PREFIX}.coord{number}": ([dims[dim] for dim in coordinate.dims], coordinate.values)
            for number, coordinate in enumerate(self.state.coords.values())
        }
        return xr.Dataset(coords, attrs={PREFIX: json.dumps(description)})

    @classmethod
    def from_dataset(cls, dataset: xr.Dataset) -> Self:
        """The workflow's own models have only their grid."""
        if PREFIX not in dataset.attrs:
            return cls.along("x", dataset.x.values)
        description = json.loads(dataset.attrs[PREFIX])
        variables = {name: _blank(*details) for name, *details in description["variables"]}
        coords = {
            name: (dims, dataset[f"{PREFIX}.coord{number}"].values, attrs)
            for number, (name, dims, attrs) in enumerate(description["coords"])
        }
        return cls(xr.Dataset(variables, coords), description["time_name"], description["time_is_last"])

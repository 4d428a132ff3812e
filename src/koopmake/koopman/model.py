"""A trained Koopman autoencoder as users meet it: checked input, arrays or xarray, and its file."""

from functools import partial
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import xarray as xr
from jaxtyping import Array

from koopmake.errors import KoopmakeError
from koopmake.koopman import model_file
from koopmake.koopman.autoencoder import Autoencoder
from koopmake.limits import checked_steps
from koopmake.netcdf import write_dataset

_encode = jax.jit(Autoencoder.encode)
_decode = jax.jit(Autoencoder.decode)
_advance = jax.jit(Autoencoder.advance, static_argnames="most_steps")


def _in_blocks(function: Any, rows: np.ndarray) -> np.ndarray:
    """Map a row-wise function over the last axis, in blocks of few shapes, to bound memory and compilation."""
    flat = rows.reshape(-1, rows.shape[-1])
    block = min(256 if jax.default_backend() == "cpu" else 16_384, 1 << max(len(flat) - 1, 0).bit_length())
    parts = [
        function(np.resize(flat[first : first + block], (block, flat.shape[1])))
        for first in range(0, max(len(flat), 1), block)
    ]
    return np.concatenate(parts)[: len(flat)].reshape(*rows.shape[:-1], parts[0].shape[-1])


class KoopmanModel:
    """Forecasts by u(t + p dt) = decode(K^p encode(u(t))). Arrays in give arrays out, and xarray gives xarray.

    >>> model = koopmake.load("results/default/models/ks-dt0.125-r21.nc")
    >>> model.predict(np.sin(model.x / 2), steps=50).shape
    (51, 128)
    """

    def __init__(self, dataset: xr.Dataset) -> None:
        self.dataset = dataset
        """The content of the model's file: weights, `validation_loss(step, term)`, and provenance in `attrs`."""
        self.weights: Autoencoder = jax.device_put(model_file.from_dataset(dataset))
        self.dt = float(dataset.attrs["dt"])
        self.rank = self.weights.rank
        self.x: np.ndarray = dataset.x.values

    def __repr__(self) -> str:
        return f"KoopmanModel(rank={self.rank}, dt={self.dt}, size={self.weights.size})"

    def save(self, path: str | Path) -> None:
        write_dataset(self.dataset, Path(path))

    def encode(self, states: Any) -> Any:
        """(..., x) -> (..., rank)"""
        return self._apply(self._encoded, states, "x", {"latent": np.arange(self.rank)})

    def decode(self, latent: Any) -> Any:
        """(..., rank) -> (..., x)"""
        return self._apply(self._decoded, latent, "latent", {"x": self.x})

    def advance(self, latent: Any, steps: int) -> Any:
        """K^steps z, shaped like z."""
        times = np.array([checked_steps(steps)])
        coords = {"latent": np.arange(self.rank)}
        return self._apply(lambda z: np.asarray(self._advanced(z, times))[..., 0, :], latent, "latent", coords)

    def predict(self, states: Any, steps: int) -> Any:
        """(..., x) -> (..., steps + 1, x). Index 0 is decode(encode(states))."""
        times = np.arange(checked_steps(steps, bytes_per_step=4 * np.size(states)) + 1)
        start = 0.0
        if isinstance(states, xr.DataArray) and "time" in states.coords and "time" not in states.dims:
            if states.time.dtype.kind not in "fiu":
                raise KoopmakeError("This model's time is a plain number. Drop the input's `time` coordinate.")
            start, states = float(states.time), states.drop_vars("time")
        coords = {"time": start + self.dt * times, "x": self.x}
        return self._apply(lambda u: self._decoded(self._advanced(self._encoded(u), times)), states, "x", coords)

    def _encoded(self, states: np.ndarray) -> np.ndarray:
        return _in_blocks(partial(_encode, self.weights), states)

    def _decoded(self, latent: np.ndarray | Array) -> np.ndarray:
        return _in_blocks(partial(_decode, self.weights), np.asarray(latent))

    def _advanced(self, latent: np.ndarray, times: np.ndarray) -> Array:
        return _advance(self.weights, latent, jnp.asarray(times), most_steps=(1 << int(times[-1]).bit_length()) - 1)

    def _apply(self, function: Any, values: Any, dim: str, coords: dict[str, np.ndarray]) -> Any:
        """Call `function` with `dim` as the last axis. It replaces that axis by those of `coords`."""
        if not isinstance(values, xr.DataArray):
            return function(self._checked(values, dim))
        if dim not in values.dims:
            raise KoopmakeError(f"The input needs a dimension {dim!r}, but has {values.dims}. Rename one of them.")
        if clash := set(values.dims) & set(coords) - {dim}:
            raise KoopmakeError(f"The input already has the dimension {clash.pop()!r}. Select along it or rename it.")
        checked = self._checked(values.transpose(..., dim), dim)
        if dim == "x" and "x" in values.coords and not np.allclose(values.x, self.x, atol=1e-4 * np.ptp(self.x)):
            raise KoopmakeError("The input's x is not the model's grid. Interpolate it onto `model.x`.")
        others = values.isel({dim: 0}, drop=True)
        attrs = values.attrs if dim in coords else {}
        result = xr.DataArray(function(checked), others.coords, (*others.dims, *coords), attrs=attrs)
        return result.assign_coords(coords)

    def _checked(self, values: Any, dim: str) -> np.ndarray:
        array, size = np.asarray(values), self.weights.size if dim == "x" else self.rank
        if array.dtype.kind not in "fiu":
            raise KoopmakeError(f"The input should hold real numbers, but its type is {array.dtype}.")
        if array.shape[-1:] != (size,):
            raise KoopmakeError(
                f"The input's last axis should be {dim}, of length {size}, but its shape is {array.shape}."
            )
        if not np.isfinite(array).all():
            where = tuple(np.argwhere(~np.isfinite(array))[0].tolist())
            raise KoopmakeError(f"The input holds {array[where]} at index {where}. Fill or drop that state.")
        return array.astype(np.float32)

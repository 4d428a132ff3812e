"""A trained Koopman autoencoder as users meet it: checked input, arrays or xarray, its spectrum, and its file."""

import dataclasses
import json
from itertools import product
from pathlib import Path
from typing import Any

import jax
import numpy as np
import xarray as xr

from koopmake.data.clock import Clock
from koopmake.data.layout import Layout
from koopmake.data.limits import checked_steps
from koopmake.data.quantities import Bounds
from koopmake.data.settings import Reading
from koopmake.data.states import read_states
from koopmake.errors import KoopmakeError
from koopmake.koopman.autoencoder import Autoencoder, precise_jit
from koopmake.koopman.frame import Frame
from koopmake.koopman.rollout import Rollout
from koopmake.storage.formats import KOOPMAN, upgraded
from koopmake.storage.netcdf import write_dataset

PIECE_VALUES = 4_000_000


@precise_jit
def _decoder_slope(weights: Autoencoder) -> jax.Array:
    """(x, rank), at the encoding of the origin. For a linear model it is the decoder itself."""
    return jax.jacfwd(weights.decode)(weights.encode(jax.numpy.zeros(weights.size)))


def _spectrum(rollout: Rollout, layout: Layout, dt: float, faintest: float) -> xr.Dataset:
    values, vectors = rollout.weights.dynamics.eigenpairs()
    order = np.lexsort((-values.imag, -np.abs(values)))
    values, frame = values[order].astype(complex), rollout.frame
    modes = frame.expanded((np.asarray(_decoder_slope(rollout.weights)) @ vectors[:, order]).T)
    modes = modes if frame.scale is None else modes * frame.scale
    modes = modes / np.maximum(np.abs(modes).max(axis=1, keepdims=True), np.finfo(float).tiny)
    modes = modes / np.maximum(np.linalg.norm(modes, axis=1, keepdims=True), np.finfo(float).tiny)
    layout = dataclasses.replace(
        layout, state=layout.state.rename({"mode": "mode_"} if "mode" in layout.state.dims else {})
    )
    shapes = layout.labelled(modes.real, ["mode"]) + 1j * layout.labelled(modes.imag, ["mode"])
    # Complex data is modelled as its two real parts. That gives each eigenvalue a conjugate, whose mode cancels.
    energies = sum(np.nansum(np.abs(one.values.reshape(len(values), -1)) ** 2, axis=1) for one in shapes.values())
    is_real = np.flatnonzero((energies > faintest) | (values.imag == 0) | ~modes.any(axis=1))
    shapes, values = shapes.isel(mode=is_real), values[is_real]
    shapes = shapes / xr.DataArray(np.sqrt(np.where(energies > 0, energies, 1))[is_real], dims="mode")
    with np.errstate(divide="ignore"):
        rates = np.log(np.abs(values)) / dt + 1j * np.angle(values) / dt
    return (
        shapes.rename({name: "modes" if len(shapes) == 1 else f"modes_{name}" for name in shapes})
        .assign(eigenvalue=("mode", values), continuous_eigenvalue=("mode", rates))
        .assign_coords(mode=np.arange(len(values)))
    )


class KoopmanModel:
    """Forecasts by u(t + p dt) = decode(K^p encode(u(t))). Arrays in give arrays out, and xarray gives xarray.

    >>> model = koopmake.load("results/default/models/ks-dt0.125-r21.nc")
    >>> model.predict(np.sin(model.x / 2), steps=50).shape
    (51, 128)
    """

    def __init__(self, dataset: xr.Dataset) -> None:
        self.dataset = dataset = upgraded(dataset, KOOPMAN)
        """The content of the model's file: weights, errors, and provenance in `attrs`."""
        self.weights: Autoencoder = jax.device_put(Autoencoder.from_dataset(dataset))
        self.dt = float(dataset.attrs["dt"])
        self.clock = Clock(self.dt, dataset.attrs.get("time_unit", ""))
        self.rank = self.weights.rank
        self.layout = Layout.from_dataset(dataset)
        options = json.loads(dataset.attrs.get("settings", "{}")).get("fit", {})
        self.reading = Reading(**{key: value for key, value in options.items() if key in Reading.model_fields})
        """What the user settled about the data that it was fitted to."""
        self._bounds = Bounds.from_dataset(dataset)
        self._latent = Layout.along("latent", np.arange(self.rank))
        self.rollout = Rollout(self.weights, Frame.from_dataset(dataset, self.layout.size, self.weights.size))

    def __repr__(self) -> str:
        return f"KoopmanModel(rank={self.rank}, dt={self.dt}, state={self.layout.describe()})"

    @property
    def x(self) -> np.ndarray:
        """The coordinate of a state's last dimension."""
        return self.layout.state[list(self.layout.state.dims)[-1]].values

    def save(self, path: str | Path) -> None:
        write_dataset(self.dataset, Path(path))

    def encode(self, states: Any) -> Any:
        """(..., space...) -> (..., rank)"""
        given = read_states(states, self.layout)
        return given.result(self.rollout.encode(given.flat), self._latent)

    def decode(self, latent: Any) -> Any:
        """(..., rank) -> (..., space...)"""
        given = read_states(latent, self._latent)
        return given.result(self.rollout.decode(given.flat), self.layout)

    def advance(self, latent: Any, steps: int) -> Any:
        """K^steps z, shaped like z."""
        given = read_states(latent, self._latent)
        return given.result(self.rollout.advance(given.flat, np.array([checked_steps(steps)]))[..., 0, :], self._latent)

    def predict(
        self, states: Any, steps: int | None = None, *, times: Any = None, reencode_every: int | None = None
    ) -> Any:
        """(..., space...) -> (..., steps + 1, space...). Index 0 is decode(encode(states)).

        In place of `steps`, `times` gives any times after the start, in the unit of `dt`.
        `reencode_every` decodes and encodes again after that many steps, so the forecast is no longer linear.
        """
        given = read_states(states, self.layout)
        # Masks, complex values and a time axis that comes last each cost a second copy of the forecast.
        is_copied = self.layout.time_is_last or self.layout.size != sum(one.size for one in self.layout.state.values())
        starts = given.flat.reshape(-1, self.layout.size)
        size = len(starts) * self.layout.whole_size * (4 if self.rollout.frame.scale is None else 8) * (1 + is_copied)
        in_steps = self._in_steps(steps, times, bytes_per_step=size)
        if reencode_every is not None:
            checked_steps(reencode_every, name="reencode_every", least=1)
        forecast = self._forecast(starts, in_steps, reencode_every)
        forecast = forecast.reshape(*given.flat.shape[:-1], *forecast.shape[1:])
        return given.timed(forecast, self.layout, self.clock, self.dt * in_steps)

    def spectrum(self) -> xr.Dataset:
        """`eigenvalue` per step, `continuous_eigenvalue` per unit time, and `modes`, the largest eigenvalue first.

        A mode is the decoder's response to its eigenvector near the origin, scaled to length 1.
        """
        # A mode with less of its energy in the data than the model's own error cannot be told from none.
        error = float(self.dataset.validation_error[0]) if "validation_error" in self.dataset else 0.0
        return _spectrum(self.rollout, self.layout, self.dt, float(np.clip(error, 1e-8, 0.01)))

    def _forecast(self, starts: np.ndarray, steps: np.ndarray, reencode_every: int | None) -> np.ndarray:
        """(start, feature) -> (start, time, feature), piece by piece, so that only the result is ever large."""
        scale, width = self.rollout.frame.scale, max(self.layout.size, self.rank)
        forecast = np.empty((len(starts), len(steps), self.layout.size), np.float32 if scale is None else float)
        times = len(steps) if reencode_every else min(len(steps), max(1, PIECE_VALUES // width))
        rows, escapes, overflows = max(1, PIECE_VALUES // (times * width)), *np.full((2, len(starts)), np.inf)
        for row, first in product(range(0, len(starts), rows), range(0, len(steps), times)):
            some, at = slice(row, row + rows), slice(first, first + times)
            with np.errstate(all="ignore"):
                piece = self.rollout.predict(starts[some], steps[at], reencode_every)
            if scale is not None:  # what never changed in training stays as it starts
                piece[..., scale == 0] = starts[some, None][..., scale == 0]
            if self._bounds:
                escapes[some] = np.minimum(escapes[some], self._bounds.first_escape(piece, starts[some], steps[at]))
            lost = np.where(np.isfinite(piece).all(axis=-1), np.inf, steps[at]).min(axis=-1)
            forecast[some, at], overflows[some] = piece, np.minimum(overflows[some], lost)
        if (overflows < escapes).any():
            raise KoopmakeError(
                f"The forecast overflows by step {overflows.min():g}. Ask for fewer steps, re-encode on the "
                "way, or fit a model with no growing mode (stable)."
            )
        if self._bounds:
            self._bounds.rein_in(forecast, starts, steps, escapes)
        return forecast

    def _in_steps(self, steps: int | None, times: Any, *, bytes_per_step: int) -> np.ndarray:
        if (steps is None) == (times is None):
            raise KoopmakeError("Give either steps or times.")
        if times is None:
            return np.arange(checked_steps(steps, bytes_per_step=bytes_per_step) + 1)
        times = np.atleast_1d(times)
        if times.dtype.kind not in "fiu" or times.ndim > 1 or not times.size or not (times / self.dt >= 0).all():
            raise KoopmakeError(f"times should be a list of numbers from 0 up: times after the start, not {times}.")
        checked_steps(len(times), bytes_per_step=bytes_per_step)
        checked_steps(int(min(times.max() / self.dt, 2**31)))
        # 0.3 / 0.1 is a hair under 3.
        return np.round(times / self.dt, 9)

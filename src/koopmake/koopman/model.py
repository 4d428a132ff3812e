"""A trained Koopman autoencoder as users meet it: checked input, arrays or xarray, its spectrum, and its file."""

from pathlib import Path
from typing import Any

import jax
import numpy as np
import xarray as xr

from koopmake.data.clock import Clock
from koopmake.data.layout import Layout
from koopmake.data.limits import checked_steps
from koopmake.data.states import read_states
from koopmake.errors import KoopmakeError
from koopmake.koopman.autoencoder import Autoencoder, precise_jit
from koopmake.koopman.frame import Frame
from koopmake.koopman.rollout import Rollout
from koopmake.storage.formats import KOOPMAN, upgraded
from koopmake.storage.netcdf import write_dataset


@precise_jit
def _decoder_slope(weights: Autoencoder) -> jax.Array:
    """(x, rank), at the encoding of the origin. For a linear model it is the decoder itself."""
    return jax.jacfwd(weights.decode)(weights.encode(jax.numpy.zeros(weights.size)))


def _spectrum(rollout: Rollout, layout: Layout, dt: float) -> xr.Dataset:
    values, vectors = rollout.weights.dynamics.eigenpairs()
    order = np.lexsort((-values.imag, -np.abs(values)))
    values, frame = values[order].astype(complex), rollout.frame
    modes = frame.expanded((np.asarray(_decoder_slope(rollout.weights)) @ vectors[:, order]).T)
    modes = modes if frame.scale is None else modes * frame.scale
    modes = modes / np.maximum(np.linalg.norm(modes, axis=1, keepdims=True), np.finfo(float).tiny)
    shapes = layout.labelled(modes.real, ["mode"]) + 1j * layout.labelled(modes.imag, ["mode"])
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
        in_steps = self._in_steps(
            steps, times, bytes_per_step=given.flat.size * (4 if self.rollout.frame.scale is None else 8)
        )
        if reencode_every is not None:
            checked_steps(reencode_every, name="reencode_every", least=1)
        with np.errstate(all="ignore"):
            forecast = self.rollout.predict(given.flat, in_steps, reencode_every)
        is_finite = np.isfinite(forecast).all(axis=(*range(forecast.ndim - 2), -1))
        if not is_finite.all():
            raise KoopmakeError(
                f"The forecast overflows by step {in_steps[~is_finite].min():g}. Ask for fewer steps, re-encode on the "
                "way, or fit a model with no growing mode (stable)."
            )
        name, start = self.layout.time_name, np.array(0.0)
        if given.given is not None and name in given.given.coords and name not in given.dims:
            if given.given[name].ndim == 0:
                start = given.given[name].values
            else:  # each state has its own time, so the forecast's is the time since then
                given = given._replace(given=given.given.rename({name: f"start_{name}"}))
        units = {"units": self.clock.unit} if self.clock.unit and start.dtype.kind in "fiu" else {}
        return given.result(forecast, self.layout, **{name: (name, self.clock.after(start, self.dt * in_steps), units)})

    def spectrum(self) -> xr.Dataset:
        """`eigenvalue` per step, `continuous_eigenvalue` per unit time, and `modes`, the largest eigenvalue first.

        A mode is the decoder's response to its eigenvector near the origin, scaled to length 1.
        """
        return _spectrum(self.rollout, self.layout, self.dt)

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

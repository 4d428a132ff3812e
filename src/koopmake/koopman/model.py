"""A trained Koopman autoencoder as users meet it: checked input, arrays, xarray or JAX, and its spectrum."""

import json
import math
import warnings
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, wraps
from itertools import product
from typing import Any, TypeVar, cast

import jax
import numpy as np
import xarray as xr

from koopmake.data.clock import Clock
from koopmake.data.continuing import FittedModel
from koopmake.data.drives import Drives
from koopmake.data.histories import History, joined_drives, read_controls, read_history
from koopmake.data.layout import Layout
from koopmake.data.limits import checked_steps, is_jax, namespace_of, require_finite
from koopmake.data.settings import Reading
from koopmake.data.states import States, read_states
from koopmake.errors import KoopmakeError
from koopmake.koopman.autoencoder import Autoencoder
from koopmake.koopman.frame import TYPICAL_SIZE, Frame
from koopmake.koopman.rollout import Rollout
from koopmake.koopman.settings import Network
from koopmake.koopman.smoothing import MOST_NOISES, Smoother, Statistics
from koopmake.koopman.spectrum import Spectrum
from koopmake.storage.formats import KOOPMAN, upgraded

PIECE_VALUES = 4_000_000
FILTERED_HISTORY = 400
"""The most samples of a history with gaps from which its latest state is estimated."""

Method = TypeVar("Method", bound=Callable[..., Any])


def _broadcasting(method: Method) -> Method:
    """The frame's constants broadcast against a batch of JAX arrays, whatever the caller's own settings."""

    @wraps(method)
    def call(*arguments: Any, **options: Any) -> Any:
        with jax.numpy_rank_promotion("allow"), jax.default_matmul_precision("highest"):
            return method(*arguments, **options)

    return cast(Method, call)


class KoopmanModel(FittedModel):
    """Forecasts by u(t + p dt) = decode(K^p encode(u(t))).

    Given JAX arrays, `encode`, `advance`, `decode` and `predict` work under jit, vmap and grad.

    >>> model = koopmake.load("results/default/models/ks-dt0.125-r21.nc")
    >>> model.predict(np.sin(model.x / 2), steps=50).shape
    (51, 128)
    """

    def __init__(self, dataset: xr.Dataset) -> None:
        dataset = upgraded(dataset, KOOPMAN)
        options = json.loads(dataset.attrs.get("settings", "{}")).get("fit", {})
        reading = Reading(**{key: value for key, value in options.items() if key in Reading.model_fields})
        super().__init__(dataset, Clock(float(dataset.attrs["dt"]), dataset.attrs.get("time_unit", "")), reading)
        self.weights: Autoencoder = jax.device_put(Autoencoder.from_dataset(dataset))
        self.network = Network.model_validate_json(dataset.attrs["network"])
        self.rollout = Rollout(self.weights, Frame.from_dataset(dataset, self.layout.size, self.weights.size))
        self.rank, self.delays = self.weights.rank, self.rollout.frame.delays
        self.history, self.statistics = self.delays, Statistics.from_dataset(dataset)
        self._latent = Layout.along("latent", np.arange(self.rank))

    def __repr__(self) -> str:
        delays = f", delays={self.delays}" * (self.delays > 1)
        return f"KoopmanModel(rank={self.rank}{delays}, dt={self.dt}, state={self.layout.describe()})"

    @property
    def x(self) -> np.ndarray:
        """The coordinate of a state's last dimension."""
        return self.layout.state[list(self.layout.state.dims)[-1]].values

    @property
    def K(self) -> np.ndarray:
        """(rank, rank): z' = K z. A lifted model gives (wavenumber..., channel, channel), in the order of fftn."""
        return self._plain(None).weights.dynamics.as_array()

    @property
    def B(self) -> np.ndarray:
        """(rank, control): z' = K z + B u, for controls that are held over the step, without any bilinear term."""
        weights, frame = self._plain(None)
        if weights.forcing is None or frame.controls is None:
            return np.zeros((self.rank, 0))
        return np.add(*np.split(np.asarray(weights.forcing.inputs, float), 2)).T / frame.controls.scale

    def _plain(self, parameters: Any) -> Rollout:
        """At one set of parameters, by default the middle of their ranges."""
        if parameters is None and not self.drives.parameters:
            return self.rollout
        values = self.parameters_for(
            np.mean(self.drives.ranges, axis=1) if parameters is None else parameters, None, ()
        )
        frame = self.rollout.frame
        return Rollout(self.weights.at(frame.features(np.asarray(values))), frame._replace(parameters=None))

    def at(self, parameters: Any) -> "KoopmanModel":
        """The model for one set of parameters, which it then no longer takes."""
        weights, frame = self._plain(parameters)
        dataset = self.dataset.drop_vars(
            [name for name in self.dataset if str(name).startswith(("weights.", "frame."))]
        )
        dataset.attrs = {key: value for key, value in dataset.attrs.items() if key not in ("slopes", "drives")}
        dataset = dataset.assign(weights.to_dataset(self.network, self.dt)).assign(frame.to_dataset())
        return KoopmanModel(dataset.assign_attrs(Drives(self.drives.controls).to_attrs()))

    def _features(self, parameters: Any, holder: Any, given: States) -> Any:
        return self.rollout.frame.features(self.parameters_for(parameters, holder, given.flat.shape[:-1]))

    def _drives(self, given: States, holder: Any, steps: int, controls: Any, parameters: Any) -> Any:
        """(..., row, drive), with one row if only parameters drive it."""
        shape, rows = given.flat.shape[:-1], steps + 1 if self.drives.controls else 1
        controls = read_controls(controls, self.drives, self.layout, shape, rows)
        if not is_jax(controls):
            require_finite(controls, "controls")
        return joined_drives(controls, self.parameters_for(parameters, holder, shape))

    @_broadcasting
    def encode(self, states: Any, *, parameters: Any = None) -> Any:
        """(..., space...) -> (..., rank). A model with delays takes each state to have had the usual past."""
        given = read_states(states, self.layout)
        vectors = self.rollout.frame.latest_vector(given.flat[..., None, :])
        return given.result(self.rollout.encode(vectors, self._features(parameters, states, given)), self._latent)

    @_broadcasting
    def decode(self, latent: Any, *, parameters: Any = None) -> Any:
        """(..., rank) -> (..., space...)"""
        given = read_states(latent, self._latent)
        return given.result(self.rollout.decode(given.flat, self._features(parameters, latent, given)), self.layout)

    @_broadcasting
    def advance(self, latent: Any, steps: int, *, controls: Any = None, parameters: Any = None) -> Any:
        """K^steps z and the effect of the controls, shaped like z."""
        given, steps = read_states(latent, self._latent), checked_steps(steps)
        inputs = self.rollout.frame.inputs(self._drives(given, latent, steps, controls, parameters))
        return given.result(self.rollout.advance(given.flat, np.array([steps]), inputs)[..., 0, :], self._latent)

    @_broadcasting
    def predict(
        self,
        states: Any,
        steps: int | None = None,
        *,
        times: Any = None,
        reencode_every: int | None = None,
        controls: Any = None,
        parameters: Any = None,
    ) -> Any:
        """(..., space...) -> (..., steps + 1, space...). Index 0 is decode(encode(states)).

        In place of `steps`, `times` gives any times after the start, in the unit of `dt`.
        `reencode_every` decodes and encodes again after that many steps, so the forecast is no longer linear.
        `controls` has a row for the start and for each step. `parameters` is shaped (..., parameter).
        """
        given = read_states(states, self.layout)
        in_steps = self.in_steps(steps, times, math.prod(given.flat.shape[:-1]))
        drives = self._drives(given, states, int(np.ceil(in_steps.max())), controls, parameters)
        rows = (
            namespace_of(given.flat, drives).concatenate([given.flat[..., None, :], drives[..., :1, :]], axis=-1)
            if self.drives.width
            else given.flat[..., None, :]
        )
        forecast = self.from_rows(rows, drives, in_steps, reencode_every)
        return given.timed(forecast, self.layout, self.clock, self.dt * in_steps)

    def from_rows(self, rows: Any, drives: Any, steps: np.ndarray, reencode_every: int | None = None) -> Any:
        """(..., time, column) and the drives from the last row on -> (..., step, feature)."""
        if reencode_every is not None:
            checked_steps(reencode_every, name="reencode_every", least=1)
        if (backend := namespace_of(rows, drives)) is not np:
            inputs = self.rollout.frame.inputs(drives)
            latent = self.rollout.encode(self.rollout.frame.latest_vector(rows), inputs.features)
            forecast = self.rollout.onward(latent, steps, inputs, reencode_every)
            return backend.where(self._is_constant, rows[..., -1:, : self.layout.size], forecast)
        shape = rows.shape[:-2]
        rows, drives = (part.reshape(math.prod(shape), *part.shape[-2:]) for part in (rows, drives))
        return self._in_pieces(rows, drives, steps, reencode_every).reshape(*shape, len(steps), self.layout.size)

    @cached_property
    def _is_constant(self) -> np.ndarray:
        """What never changed in training stays as it starts."""
        frame = self.rollout.frame
        return np.zeros(self.layout.size, bool) if frame.scale is None else frame.scale[frame.newest] == 0

    def _latest_latent(self, rows: np.ndarray, features: np.ndarray | None) -> np.ndarray:
        """Of (run, time, column). A history that is merely short needs no estimate, but one with a gap does."""
        frame, is_gap = self.rollout.frame, np.isnan(rows[:, -self.delays :])
        if not is_gap.any():
            return self.rollout.encode(frame.latest_vector(rows), features)
        latent = np.empty((len(rows), self.rank))
        for at, run in enumerate(rows):
            if not (is_measured := ~np.isnan(run[:, : self.layout.size]).all(axis=1)).any():
                raise KoopmakeError("A history holds only missing values. Give at least one measurement.")
            run = run[is_measured.argmax() :]
            if np.isnan(run[-self.delays :]).any():
                latent[at] = next(self._smoothed([run], None)).latent()[-1]
            else:
                latent[at] = self.rollout.encode(frame.latest_vector(run), None if features is None else features[at])
        return latent

    def _in_pieces(
        self, rows: np.ndarray, drives: np.ndarray, steps: np.ndarray, reencode_every: int | None
    ) -> np.ndarray:
        """(run, step, feature), piece by piece, so that only the result is ever large."""
        frame, width, starts = self.rollout.frame, max(self.layout.size, self.rank), rows[:, -1, : self.layout.size]
        if np.isnan(starts).any():
            starts = np.where(np.isnan(starts), 0 if frame.origin is None else frame.origin[frame.newest], starts)
        forecast = np.empty((len(rows), len(steps), self.layout.size), np.float32 if frame.scale is None else float)
        times = max(1, len(steps) if reencode_every or self.drives.controls else min(len(steps), PIECE_VALUES // width))
        count, escapes, overflows = max(1, PIECE_VALUES // (times * width)), *np.full((2, len(rows)), np.inf)
        for row, first in product(range(0, len(rows), count), range(0, len(steps), times)):
            some, at = slice(row, row + count), slice(first, first + times)
            with np.errstate(all="ignore"):
                if not first:
                    inputs = frame.inputs(drives[some])
                    latent = self._latest_latent(rows[some], inputs.features)
                piece = self.rollout.onward(latent, steps[at], inputs, reencode_every)
            piece[..., self._is_constant] = starts[some, None][..., self._is_constant]
            if self.bounds:
                escapes[some] = np.minimum(escapes[some], self.bounds.first_escape(piece, starts[some], steps[at]))
            lost = np.where(np.isfinite(piece).all(axis=-1), np.inf, steps[at]).min(axis=-1)
            forecast[some, at], overflows[some] = piece, np.minimum(overflows[some], lost)
        if (overflows < escapes).any():
            raise KoopmakeError(
                f"The forecast overflows by step {overflows.min():g}. Ask for fewer steps, re-encode on the "
                "way, or fit a model with no growing mode (stable)."
            )
        if self.bounds:
            self.bounds.rein_in(forecast, starts, steps, escapes)
        return forecast

    def reach(self, given: History) -> int:
        has_gap = any(np.isnan(run[-self.delays :]).any() for run in given.runs)
        return max(self.delays, FILTERED_HISTORY) if has_gap else self.delays

    def drives_from(self, histories: np.ndarray, ahead: np.ndarray) -> np.ndarray:
        """From the last sample's row on. That row is enough if only parameters drive it."""
        drives = histories[:, -1:, self.layout.size :]
        if self.drives.controls:
            require_finite(drives := np.concatenate([drives, ahead], axis=1), "controls")
        return drives

    def continued(self, histories: np.ndarray, ahead: np.ndarray) -> np.ndarray:
        return self.from_rows(histories, self.drives_from(histories, ahead), np.arange(1, ahead.shape[1] + 1))

    def _smoothed(self, runs: Sequence[np.ndarray], noise: float | None) -> Iterator[Smoother]:
        size, frame = self.layout.size, self.rollout.frame
        statistics = self.statistics or Statistics.uninformed(self.rollout)
        units = np.ones(size) if frame.scale is None else frame.scale[frame.newest]
        levels = (
            np.zeros(size, int)
            if self.bands is None or self.bands.quantity.max() >= MOST_NOISES
            else np.maximum(self.bands.quantity, 0)
        )
        units, levels = (units * TYPICAL_SIZE, levels) if noise is None else (noise * (units > 0), 0 * levels)
        is_linear = self.network.architecture in ("linear", "affine") or not jax.tree.leaves(self.weights.coordinates)
        for run in runs:
            driven = size + self.drives.control_count
            require_finite(run[:, size:driven], "controls")
            with warnings.catch_warnings(action="ignore"):  # the range was checked as the parameters were read
                plain = self._plain(run[-1, driven:] if self.drives.parameters else None)
            smoother = Smoother(plain, statistics, run[:, :driven], units, levels, is_linear=is_linear)
            smoother.smooth(is_noise_known=noise is not None)
            yield smoother

    def estimate(
        self,
        observations: Any,
        *,
        noise: float | None = None,
        uncertainty: bool = False,
        controls: Any = None,
        parameters: Any = None,
    ) -> Any:
        """(..., time, state) with NaN where nothing was measured -> the same, filled in and denoised.

        `noise` is the measurements' standard deviation. By default it is found from them. With `uncertainty`, the
        result is a pair: the estimate, and its standard deviation.
        """
        if noise is not None and not (isinstance(noise, int | float | np.number) and 0 < noise < np.inf):
            raise KoopmakeError(f"noise should be a standard deviation above 0, but it is {noise!r}.")
        given = read_history(observations, self.reading, self.layout, self.clock, is_partial=True)
        if any(np.isnan(run).all() for run in given.runs):
            raise KoopmakeError("The observations of a run are all missing. Give at least one measurement.")
        if len({len(run) for run in given.runs}) > 1:
            raise KoopmakeError("The runs differ in length. Estimate them one at a time.")
        parameters, length = self.parameters_for(parameters, observations, given.shape), len(given.runs[0])
        rows, results = self.driven_rows(given, 0, controls, parameters, length), []
        for run, smoother in zip(rows, self._smoothed(list(rows), noise), strict=True):
            states = self.rollout.decode(
                smoother.latent(), self.rollout.frame.features(run[-1, run.shape[1] - self.drives.parameter_count :])
            )
            results.append([states, smoother.deviations()] if uncertainty else [states])
        restored = [
            given.restore(np.reshape(part, (*given.shape, length, -1)), np.arange(1 - length, 1))
            for part in zip(*results, strict=True)
        ]
        return tuple(restored) if uncertainty else restored[0]

    def eigen(self, parameters: Any = None) -> Spectrum:
        # A mode with less of its energy in the data than the model's own error cannot be told from none.
        error = float(self.dataset.validation_error[0]) if "validation_error" in self.dataset else 0.0
        return Spectrum(self._plain(parameters), self.layout, float(np.clip(error, 1e-8, 0.01)))

    def spectrum(self, parameters: Any = None) -> xr.Dataset:
        """For each mode, the largest eigenvalue first: `eigenvalue` per step; `continuous_eigenvalue`, `frequency`,
        `period` and `growth_rate` in the data's time unit; `amplitude` and `energy_share` in the training data; and
        its shape in `modes`. By default, parameters are in the middle of their ranges.
        """
        return self.eigen(parameters).to_dataset(self.dt, self.statistics)

    def eigenfunctions(self, states: Any, *, parameters: Any = None) -> Any:
        """(..., space...) -> (..., mode), in the spectrum's order. One step multiplies each by its eigenvalue."""
        given, (weights, frame) = read_states(states, self.layout), self._plain(parameters)
        values = self.eigen(parameters).eigenfunctions(
            Rollout(weights, frame).encode(frame.latest_vector(np.asarray(given.flat)[..., None, :]))
        )
        modes = Layout.along("mode", np.arange(values.shape[-1]))
        return given.result(values.real, modes) + 1j * given.result(values.imag, modes)

    def in_steps(self, steps: int | None, times: Any, starts: int) -> np.ndarray:
        # Masks, complex values and a time axis that comes last each cost a second copy of the forecast.
        is_copied = self.layout.time_is_last or self.layout.size != sum(one.size for one in self.layout.state.values())
        bytes_per_step = (
            starts * self.layout.whole_size * (4 if self.rollout.frame.scale is None else 8) * (1 + is_copied)
        )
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

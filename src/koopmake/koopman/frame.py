"""The fixed map between the user's numbers and what the weights see. It works on NumPy and on JAX arrays."""

from itertools import combinations_with_replacement, product
from typing import Any, NamedTuple, Self, cast

import numpy as np
import scipy.linalg
import xarray as xr

from koopmake.data.drives import Drives
from koopmake.data.limits import is_jax, namespace_of
from koopmake.data.quantities import SAMPLED_VALUES, sampled_states
from koopmake.data.splitting import Runs, embedded, whole_pieces, windows_of
from koopmake.forecast.regression import Kernel, gaussians, kernel_solutions
from koopmake.koopman.windows import Inputs
from koopmake.storage.weights import restore_tree, template_of, tree_variables

PREFIX = "frame"
TYPICAL_SIZE = 0.25
"""The root mean square of the paper's data, on which the recipes were tuned."""
FAR_FROM_ZERO = 10.0
"""In deviations. A control that keeps nearer to zero is measured from zero, so that B u means what it says."""
MOST_FEATURES, LARGEST_KERNEL_STATE = 12, 16
FEATURE_DECAY = 0.4
"""Each higher order of the parameters is this much smaller, so that training prefers a plain dependence."""


class ControlScaling(NamedTuple):
    origin: np.ndarray
    scale: np.ndarray

    @classmethod
    def of(cls, controls: np.ndarray) -> Self:
        mean, deviation = controls.mean(axis=0), controls.std(axis=0)
        origin = np.where(np.abs(mean) > FAR_FROM_ZERO * deviation, mean, 0)
        scale = np.sqrt(((controls - origin) ** 2).mean(axis=0))
        return cls(origin, np.where(scale > 0, scale, 1))

    def __call__(self, controls: Any) -> Any:
        return (controls - self.origin) / self.scale


class ParameterBasis(NamedTuple):
    """Smooth functions of the parameters, as many as their values in training can tell apart."""

    low: np.ndarray
    high: np.ndarray
    mix: np.ndarray
    """From `_terms` to features that are orthogonal over the training runs."""

    def _terms(self, parameters: Any) -> Any:
        """A constant, each parameter, their products, and each one's logarithm, or its cube if it changes sign."""
        backend, is_positive = namespace_of(parameters), self.low > 0
        scaled = (2 * parameters - self.high - self.low) / np.where(self.high > self.low, self.high - self.low, 1)
        first, second = np.array(list(combinations_with_replacement(range(len(self.low)), 2))).T
        relative = backend.maximum(parameters / np.where(is_positive, self.low, 1), 0.01)
        third = backend.where(is_positive, backend.log(relative), scaled**3)
        return backend.concatenate(
            [backend.ones_like(scaled[..., :1]), scaled, scaled[..., first] * scaled[..., second], third], axis=-1
        )

    @classmethod
    def of(cls, parameters: np.ndarray) -> Self:
        values, count = np.unique(parameters, axis=0), parameters.shape[1]
        basis = cls(values.min(axis=0), values.max(axis=0), np.empty(0))
        terms, kept = basis._terms(values), [0]
        for term in range(1, terms.shape[1]):
            if len(kept) <= max(MOST_FEATURES, count) and np.linalg.matrix_rank(
                terms[:, [*kept, term]], rtol=1e-4
            ) > len(kept):
                kept.append(term)
        orders = np.repeat([0, 0, 1, 2], [1, count, count * (count + 1) // 2, count])[kept]
        mix = np.zeros((terms.shape[1], len(kept)))
        mix[kept] = np.linalg.inv(np.linalg.qr(terms[:, kept], "r")) * np.sqrt(len(values)) * FEATURE_DECAY**orders
        return basis._replace(mix=mix[:, 1:])

    def __call__(self, parameters: Any) -> Any:
        return self._terms(parameters) @ self.mix


class Past(NamedTuple):
    """For a model with delays, which sees the latest rows of states and controls as one vector, the oldest first."""

    delays: int
    size: int
    """Of a state, which comes first in a row."""
    mean: np.ndarray
    factor: np.ndarray
    """These two are of the scaled vectors in training. The factor times its transpose is their covariance."""
    kernel: Kernel | None = None
    """Where one state settles its own past: what it adds to the linear guess at that past."""

    @classmethod
    def of(cls, delays: int, size: int, scaled: np.ndarray) -> Self:
        strengths, directions = scipy.linalg.svd(scaled - scaled.mean(axis=0), full_matrices=False)[1:]
        kept = slice(max(8, min(400, 4_000_000 // scaled.shape[1])))
        past = cls(delays, size, scaled.mean(axis=0), directions[kept].T * strengths[kept] / np.sqrt(len(scaled)))
        return past._with_kernel(scaled) if size <= LARGEST_KERNEL_STATE and len(scaled) >= 40 else past

    def _with_kernel(self, scaled: np.ndarray) -> Self:
        """If it halves the error on the last quarter of the vectors."""
        states, head = (scaled - self.mean)[:, self.newest], 3 * len(scaled) // 4
        misses = scaled - self.completed(scaled[:, self.newest], self.newest)

        def fitted(rows: slice, width: float, ridge: float) -> Kernel:
            reach = np.full(self.size, width * np.sqrt(2 * states.var(axis=0).sum()) + 1e-30)
            return cast(
                Kernel, kernel_solutions(states[rows], 0 * states[rows, :1], misses[rows], reach, [ridge])[0][1]
            )

        def error(options: tuple[float, float]) -> float:
            kernel = fitted(slice(head), *options)
            return float(
                ((gaussians(kernel.reach, kernel.centres)(states[head:]) @ kernel.weights - misses[head:]) ** 2).sum()
            )

        errors = {options: error(options) for options in product((0.15, 0.5), (1e-10, 1e-3))}
        best = min(errors, key=errors.__getitem__)
        return (
            self._replace(kernel=fitted(slice(None), *best)) if 2 * errors[best] < (misses[head:] ** 2).sum() else self
        )

    @property
    def newest(self) -> slice:
        return slice(first := len(self.mean) - self.width, first + self.size)

    @property
    def width(self) -> int:
        return len(self.mean) // self.delays

    def completed(self, scaled: Any, known: slice) -> Any:
        """The whole vector, with what is unknown at its expected value."""
        left, values, right = scipy.linalg.svd(self.factor[known], full_matrices=False)
        weights = (scaled - self.mean[known]) @ (
            left * values / (values**2 + 1e-8 * values[0] ** 2 + np.finfo(float).tiny)
        )
        guess = self.mean + weights @ (right @ self.factor.T)
        if self.kernel and known.start == self.newest.start:
            states = scaled[..., : self.size] - self.mean[self.newest]
            guess = guess + gaussians(self.kernel.reach, self.kernel.centres)(states) @ self.kernel.weights
        return namespace_of(scaled).concatenate([guess[..., : known.start], scaled, guess[..., known.stop :]], axis=-1)


class Frame(NamedTuple):
    """With every field None, as for the paper's data, it changes nothing."""

    origin: np.ndarray | None = None
    scale: np.ndarray | None = None
    """Zero for a feature that never changes, which is then given back exactly."""
    basis: np.ndarray | None = None
    """(feature, kept), for large states. Its columns are orthogonal, and keep the mean square."""
    order: np.ndarray | None = None
    """For fields that keep their grid: the features by point, and then by channel."""
    past: Past | None = None
    controls: ControlScaling | None = None
    parameters: ParameterBasis | None = None

    @classmethod
    def of_drives(cls, runs: Runs, drives: Drives) -> Self:
        """With nothing yet for the states."""
        if not drives.width:
            return cls()
        controls = sampled_states([run[:, -drives.width :] for run in runs])[:, : drives.control_count]
        parameters = np.array([run[0, run.shape[1] - drives.parameter_count :] for run in runs], float)
        return cls(
            controls=ControlScaling.of(controls) if drives.controls else None,
            parameters=ParameterBasis.of(parameters) if drives.parameters else None,
        )

    def about(self, origin: np.ndarray, scale: np.ndarray, runs: Runs, delays: int) -> Self:
        """From those of one state. `runs` teach it the usual past."""
        if delays == 1:
            return self._replace(origin=origin, scale=scale)
        size = len(origin)
        if self.controls:
            origin, scale = np.r_[origin, self.controls.origin], np.r_[scale, self.controls.scale / TYPICAL_SIZE]
        frame = self._replace(origin=np.tile(origin, delays), scale=np.tile(scale, delays))
        count = int(np.clip(SAMPLED_VALUES // (delays * len(origin)), 50, 2000))
        windows = np.array(windows_of(whole_pieces(runs, delays), delays - 1, count))[..., : len(origin)]
        return frame._replace(past=Past.of(delays, size, frame.scaled(windows.reshape(len(windows), -1))))

    def moved_to(self, scaled: np.ndarray) -> Self:
        """With that scaled vector as its origin."""
        past = self.past and self.past._replace(mean=self.past.mean - scaled)
        return self._replace(origin=self.unscaled(scaled), past=past)

    def onto(self, directions: np.ndarray) -> Self:
        """With orthonormal `directions` as its basis."""
        return self._replace(basis=directions * directions.dtype.type(np.sqrt(np.divide(*directions.shape))))

    @property
    def delays(self) -> int:
        return self.past.delays if self.past else 1

    @property
    def drive_count(self) -> int:
        return sum(len(part[0]) for part in (self.controls, self.parameters) if part)

    @property
    def newest(self) -> slice:
        """Where its vector holds the present state."""
        return self.past.newest if self.past else slice(None)

    def vectors(self, run: np.ndarray) -> np.ndarray:
        """One for each sample that has its whole past."""
        width = self.past.width if self.past else run.shape[1] - self.drive_count
        return embedded(run[:, :width], self.delays)

    def latest_vector(self, rows: Any) -> Any:
        """(..., time, column) -> (..., vector). The rows may be too few, and a single one may lack its drives."""
        if self.past is None:
            return rows[..., -1, : None if self.origin is None else len(self.origin)]
        assert self.origin is not None and self.scale is not None
        recent = rows[..., -self.past.delays :, : self.past.width]
        given = recent.reshape(*rows.shape[:-2], recent.shape[-2] * recent.shape[-1])
        if given.shape[-1] == len(self.origin):
            return given
        known = slice(first := len(self.origin) - recent.shape[-2] * self.past.width, first + given.shape[-1])
        return self.unscaled(self.past.completed(Frame(self.origin[known], self.scale[known]).scaled(given), known))

    def inputs(self, drives: Any, kind: type = np.float32) -> Inputs:
        """From (..., time, drive)."""
        count = len(self.controls.origin) if self.controls else 0
        return Inputs(
            self.controls(drives[..., :count]).astype(kind) if self.controls else None,
            self.features(drives[..., 0, count:], kind),
        )

    def features(self, parameters: Any, kind: type = np.float32) -> Any:
        return self.parameters(parameters).astype(kind) if self.parameters else None

    def scaled(self, vectors: Any) -> Any:
        if self.origin is None or self.scale is None:
            return vectors
        return (vectors - self.origin) / np.where(self.scale > 0, self.scale, np.inf)

    def unscaled(self, scaled: Any) -> Any:
        return scaled if self.origin is None or self.scale is None else self.origin + self.scale * scaled

    def arranged(self, states: Any) -> Any:
        return states if self.order is None else states[..., self.order]

    def seen(self, vectors: Any) -> Any:
        """What the networks are given. Single precision comes last, so that a weak direction keeps its digits."""
        scaled = self.arranged(self.scaled(vectors))
        if self.basis is not None:
            scaled = scaled @ self.basis if is_jax(scaled) else scaled.astype(self.basis.dtype, copy=False) @ self.basis
            scaled = scaled / np.divide(*self.basis.shape)
        return scaled.astype(np.float32, copy=False)

    def response(self, seen: Any) -> Any:
        """The change of the present state, in the user's units, for a change of what the networks see."""
        seen = seen if self.order is None else seen[..., np.argsort(self.order)]
        scaled = seen[..., self.newest] if self.basis is None else seen @ self.basis[self.newest].T
        return scaled if self.scale is None else self.scale[self.newest] * scaled

    def restored(self, seen: Any) -> Any:
        return self.response(seen) if self.origin is None else self.origin[self.newest] + self.response(seen)

    def to_dataset(self) -> xr.Dataset:
        return xr.Dataset(tree_variables(self, PREFIX))

    @classmethod
    def from_dataset(cls, dataset: xr.Dataset, features: int, kept: int) -> Self:
        if "layout" not in dataset.attrs:
            return cls()

        def if_stored(name: str, kind: Any) -> Any:
            return kind(*[...] * len(kind._fields)) if f"{PREFIX}.{name}.{kind._fields[0]}" in dataset else None

        past = if_stored("past", Past)
        past = past and past._replace(kernel=template_of(Kernel | None, dataset, f"{PREFIX}.past.kernel"))
        length = len(dataset[f"{PREFIX}.past.mean"]) if past else features
        template = cls(
            np.empty(length),
            np.empty(length),
            np.broadcast_to(0, (length, kept)) if f"{PREFIX}.basis" in dataset or kept != length else None,
            np.empty(length) if f"{PREFIX}.order" in dataset else None,
            past,
            if_stored("controls", ControlScaling),
            if_stored("parameters", ParameterBasis),
        )
        return restore_tree(template, dataset, PREFIX)

"""The one rollout: flat states in the user's units, through the latent space and back.

NumPy arrays go through in blocks. JAX arrays go through whole, so that JAX can trace them.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, Self

import jax
import numpy as np

from koopmake.data.limits import is_jax, namespace_of
from koopmake.data.scoring import Trial
from koopmake.errors import KoopmakeError
from koopmake.koopman.autoencoder import Autoencoder, at_each, precise_jit
from koopmake.koopman.frame import Frame
from koopmake.koopman.windows import NO_INPUTS, Inputs

GROWTH_CAPS = (np.inf, 1.03, 1.02, 1.01, 1.0, 0.99, 0.98, 0.96, 0.93, 0.9, 0.8, 0.7, 0.5, 0.3, 0.1)


@precise_jit
def _encode(weights: Autoencoder, seen: Any, features: Any = None) -> Any:
    return at_each(Autoencoder.encode, weights, features, seen)


@precise_jit
def _decode(weights: Autoencoder, latent: Any, features: Any = None) -> Any:
    return at_each(Autoencoder.decode, weights, features, latent)


@partial(precise_jit, static_argnames="most_steps")
def _advance(weights: Autoencoder, steps: Any, latent: Any, controls: Any, features: Any, *, most_steps: int) -> Any:
    return at_each(
        lambda plain, rows, own: plain.advance(rows, steps, most_steps, own), weights, features, latent, controls
    )


def _in_blocks(function: Callable[..., Any], rows: Any, inputs: Inputs, weight: int) -> Any:
    """Map function(rows, controls, features) over the leading axes, in blocks of few shapes.

    That bounds memory and compilation. `weight` is how many rows of work each row makes.
    """
    leading, backend = rows.shape[:-1], namespace_of(rows, *inputs)
    count = math.prod(leading)

    def flattened(values: Any, kept: int) -> Any:
        if values is None:
            return None
        return backend.broadcast_to(values, (*leading, *values.shape[-kept:])).reshape(count, *values.shape[-kept:])

    parts = flattened(rows, 1), flattened(inputs.controls, 2), flattened(inputs.features, 1)
    if backend is not np:
        whole = function(*parts)
        return whole.reshape(*leading, *whole.shape[1:])
    most = max(1, (512 if jax.default_backend() == "cpu" else 16_384) // weight)
    block = min(most, 1 << max(count - 1, 0).bit_length())

    def padded(first: int, values: np.ndarray) -> np.ndarray:
        part = values[first : first + block]
        return part if len(part) == block else np.resize(part, (block, *values.shape[1:]))

    result = None
    for first in range(0, max(count, 1), block):
        mapped = np.asarray(function(*(None if part is None else padded(first, part) for part in parts)))
        if result is None:
            result = np.empty((count, *mapped.shape[1:]), mapped.dtype)
        result[first : first + block] = mapped[: count - first]
    assert result is not None
    return result.reshape(*leading, *result.shape[1:])


class Rollout(NamedTuple):
    weights: Autoencoder
    frame: Frame

    @property
    def _row_weight(self) -> int:
        return max(1, self.weights.size // 256)

    def encode(self, vectors: Any, features: Any = None) -> Any:
        """`vectors` are states, with their past if the frame has delays."""

        def of_rows(rows: Any, _: None, own: Any) -> Any:
            return _encode(self.weights, self.frame.seen(rows), own)

        return _in_blocks(of_rows, vectors, Inputs(None, features), self._row_weight)

    def decode(self, latent: Any, features: Any = None) -> Any:
        def of_rows(rows: Any, _: None, own: Any) -> Any:
            return self.frame.restored(namespace_of(rows).asarray(_decode(self.weights, rows, own)))

        return _in_blocks(of_rows, latent.astype(np.float32, copy=False), Inputs(None, features), self._row_weight)

    def advance(self, latent: Any, steps: np.ndarray, inputs: Inputs = NO_INPUTS) -> Any:
        """(..., rank) -> (..., time, rank). For NumPy arrays with no controls, steps need not be whole."""
        whole = np.floor(steps).astype(np.int32)

        def of_rows(rows: Any, controls: Any, features: Any) -> Any:
            if is_jax(rows) or controls is not None or features is not None:
                return _advance(
                    self.weights, whole, rows, controls, features, most_steps=2 ** int(whole.max()).bit_length() - 1
                )
            return self.weights.dynamics.advance_on_host(rows, whole)

        advanced = _in_blocks(of_rows, latent.astype(np.float32, copy=False), inputs, len(steps) * self._row_weight)
        fractions = np.round(steps - whole, 9)
        if fractions.any() and (is_jax(advanced) or inputs.controls is not None):
            raise KoopmakeError("With controls or JAX arrays, times should be whole multiples of dt.")
        for fraction in np.unique(fractions[fractions > 0]):
            at = fractions == fraction
            for run in [()] if inputs.features is None else np.ndindex(latent.shape[:-1]):
                plain = self.weights if inputs.features is None else self.weights.at(inputs.features[run])
                advanced[run][..., at, :] = plain.dynamics.advance_part(advanced[run][..., at, :], fraction)
        return advanced

    def _reencoded(self, latent: Any, features: Any) -> Any:
        def of_rows(rows: Any, _: None, own: Any) -> Any:
            return _encode(self.weights, _decode(self.weights, rows, own), own)

        return _in_blocks(of_rows, latent, Inputs(None, features), self._row_weight)

    def onward(
        self, latent: Any, steps: np.ndarray, inputs: Inputs = NO_INPUTS, reencode_every: int | None = None
    ) -> Any:
        """(..., rank) -> (..., time, feature)"""
        features = None if inputs.features is None else inputs.features[..., None, :]
        if reencode_every is None:
            return self.decode(self.advance(latent, steps, inputs), features)
        legs = np.maximum(np.ceil(steps / reencode_every) - 1, 0).astype(int)
        order, parts = np.argsort(legs, kind="stable"), []
        for leg, inside in enumerate(np.split(order, np.cumsum(np.bincount(legs))[:-1])):
            first = leg * reencode_every
            own = (
                inputs
                if inputs.controls is None
                else inputs._replace(controls=inputs.controls[..., first : first + reencode_every + 1, :])
            )
            reached = self.advance(latent, np.append(steps[inside] - first, reencode_every), own)
            parts.append(reached[..., :-1, :])
            latent = self._reencoded(reached[..., -1, :], inputs.features)
        return self.decode(namespace_of(latent).concatenate(parts, axis=-2)[..., np.argsort(order), :], features)

    def inputs_of(self, histories: np.ndarray, ahead: np.ndarray) -> Inputs:
        latest = histories[..., -1:, histories.shape[-1] - ahead.shape[-1] :]
        return self.frame.inputs(np.concatenate([latest, ahead], axis=-2) if self.frame.controls else latest)

    def forecast(self, histories: np.ndarray, ahead: np.ndarray, reencode_every: int | None = None) -> np.ndarray:
        """The model as a `Forecast`."""
        inputs = self.inputs_of(histories, ahead)
        latent = self.encode(self.frame.latest_vector(histories), inputs.features)
        return self.onward(latent, np.arange(1, ahead.shape[-2] + 1), inputs, reencode_every)

    def capped(self, cap: float) -> Self:
        return self._replace(weights=self.weights.capped(cap))


def stabilised(model: Rollout, validation: Trial, largest: float = np.inf) -> Rollout:
    """With the cap on its growth that validates best. A one-step fit learns growth that never saturates."""
    limit = min(largest, model.weights.dynamics.spectral_radius())
    candidates = map(model.capped, [largest, *(cap for cap in GROWTH_CAPS if cap < limit)])
    return min(candidates, key=lambda candidate: validation.mean_error(candidate.forecast))

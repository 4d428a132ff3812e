"""The one rollout: flat states in the user's units, through the latent space and back."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple, Self

import jax
import numpy as np

from koopmake.data.scoring import Trial
from koopmake.koopman.autoencoder import Autoencoder, precise_jit
from koopmake.koopman.frame import Frame

GROWTH_CAPS = (np.inf, 1.03, 1.02, 1.01, 1.0, 0.99, 0.98, 0.96, 0.93, 0.9, 0.8, 0.7, 0.5, 0.3, 0.1)

_encode = precise_jit(Autoencoder.encode)
_decode = precise_jit(Autoencoder.decode)


def _in_blocks(function: Callable[[np.ndarray], np.ndarray], rows: np.ndarray, weight: int = 1) -> np.ndarray:
    """Map a row-wise function over the last axis, in blocks of few shapes, to bound memory and compilation.

    `weight` is how many rows of work each row makes.
    """
    flat = rows.reshape(-1, rows.shape[-1])
    most = max(1, (512 if jax.default_backend() == "cpu" else 16_384) // weight)
    block = min(most, 1 << max(len(flat) - 1, 0).bit_length())
    result = None
    for first in range(0, max(len(flat), 1), block):
        part = flat[first : first + block]
        mapped = function(part if len(part) == block else np.resize(part, (block, flat.shape[1])))
        if result is None:
            result = np.empty((len(flat), *mapped.shape[1:]), mapped.dtype)
        result[first : first + block] = mapped[: len(part)]
    assert result is not None
    return result.reshape(*rows.shape[:-1], *result.shape[1:])


class Rollout(NamedTuple):
    weights: Autoencoder
    frame: Frame

    def encode(self, states: np.ndarray) -> np.ndarray:
        return _in_blocks(lambda rows: np.asarray(_encode(self.weights, self.frame.seen(rows))), states)

    def decode(self, latent: np.ndarray) -> np.ndarray:
        frame = self.frame
        latent = latent.astype(np.float32, copy=False)
        return _in_blocks(lambda rows: frame.unscaled(frame.expanded(np.asarray(_decode(self.weights, rows)))), latent)

    def advance(self, latent: np.ndarray, steps: np.ndarray) -> np.ndarray:
        """(..., rank) -> (..., time, rank). Steps need not be whole."""
        whole = np.floor(steps).astype(np.int32)
        stepper = partial(self.weights.dynamics.advance_on_host, steps=whole)
        advanced = _in_blocks(stepper, latent.astype(np.float32, copy=False), len(steps))
        fractions = np.round(steps - whole, 9)
        for fraction in np.unique(fractions[fractions > 0]):
            at = fractions == fraction
            advanced[..., at, :] = self.weights.dynamics.advance_part(advanced[..., at, :], fraction)
        return advanced

    def predict(self, states: np.ndarray, steps: np.ndarray, reencode_every: int | None = None) -> np.ndarray:
        """(..., feature) -> (..., time, feature)"""
        latent = self.encode(states)
        if reencode_every is None:
            return self.decode(self.advance(latent, steps))
        legs = np.maximum(np.ceil(steps / reencode_every) - 1, 0).astype(int)
        order = np.argsort(legs, kind="stable")
        advanced = np.empty((*latent.shape[:-1], len(steps), self.weights.rank), np.float32)
        for leg, inside in enumerate(np.split(order, np.cumsum(np.bincount(legs))[:-1])):
            reached = self.advance(latent, np.append(steps[inside] - leg * reencode_every, reencode_every))
            advanced[..., inside, :] = reached[..., :-1, :]
            latent = self.encode(self.decode(reached[..., -1, :]))
        return self.decode(advanced)

    def forecast(self, histories: np.ndarray, steps: int, reencode_every: int | None = None) -> np.ndarray:
        """(..., time, feature) -> the `steps` states that follow."""
        return self.predict(histories[..., -1, :], np.arange(1, steps + 1), reencode_every)

    def capped(self, cap: float) -> Self:
        return self._replace(weights=self.weights.capped(cap))


def stabilised(model: Rollout, validation: Trial, largest: float = np.inf) -> Rollout:
    """With the cap on its growth that validates best. A one-step fit learns growth that never saturates."""
    limit = min(largest, model.weights.dynamics.spectral_radius())
    candidates = map(model.capped, [largest, *(cap for cap in GROWTH_CAPS if cap < limit)])
    return min(candidates, key=lambda candidate: validation.mean_error(candidate.forecast))

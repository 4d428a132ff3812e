"""The one rollout: flat states in the user's units, through the latent space and back."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import jax
import numpy as np
import scipy.linalg

from koopmake.koopman.autoencoder import Autoencoder, advance
from koopmake.koopman.compiling import precise_jit
from koopmake.koopman.dynamics import matrix_of
from koopmake.koopman.equivariant import ModeRates
from koopmake.koopman.frame import Frame

_encode = precise_jit(Autoencoder.encode)
_decode = precise_jit(Autoencoder.decode)
_advance_modes = precise_jit(ModeRates.advance)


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

    def _stepper(self, steps: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
        k = self.weights.dynamics
        if isinstance(k, ModeRates):
            return lambda latent: np.asarray(_advance_modes(k, latent, steps))
        # Products with a matrix are as quick on the host, where they need no compilation.
        return np.errstate(all="ignore")(partial(advance, np.asarray(k), steps=steps, most_steps=int(steps.max())))

    def advance(self, latent: np.ndarray, steps: np.ndarray) -> np.ndarray:
        """(..., rank) -> (..., time, rank). Steps need not be whole."""
        whole = np.floor(steps).astype(np.int32)
        advanced = _in_blocks(self._stepper(whole), latent.astype(np.float32, copy=False), len(steps))
        fractions = np.round(steps - whole, 9)
        if fractions.any():
            # A singular matrix has no logarithm, and this shift is far below the weights' own rounding.
            k = matrix_of(self.weights) + 1e-12 * np.eye(self.weights.rank)
            for fraction in np.unique(fractions[fractions > 0]):
                # A negative eigenvalue's power is complex. Its real part swings from +1 to -1 as a cosine.
                power = scipy.linalg.fractional_matrix_power(k, fraction).real
                advanced[..., fractions == fraction, :] = advanced[..., fractions == fraction, :] @ power.T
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

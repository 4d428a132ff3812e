"""DMD by singular value decomposition, in double precision.

On clean data that is nearly linear it resolves modes far below what a network's single precision can hold.
"""

from typing import NamedTuple, Self

import jax
import numpy as np
import scipy.linalg

from koopmake.fitting.splitting import Runs, window_starts
from koopmake.koopman.autoencoder import Autoencoder
from koopmake.koopman.dynamics import capped
from koopmake.koopman.frame import Frame
from koopmake.koopman.losses import FLOOR
from koopmake.koopman.recipes import LINEAR
from koopmake.koopman.rollout import Rollout

SAMPLED_VALUES = 20_000_000
NEARLY_AS_GOOD = 1.25


class Variant(NamedTuple):
    is_exact: bool
    """Whether the modes span the later snapshots of each pair (Tu et al., 2014) or the earlier ones."""
    cap: float


def sampled_pairs(runs: Runs, frame: Frame, fewest: int = 50) -> tuple[np.ndarray, np.ndarray]:
    """Scaled snapshots and their successors. With their number bounded, the cost is linear in the size of a state."""
    size = runs[0].shape[1]
    count = int(np.clip(SAMPLED_VALUES // size, fewest, 20_000 if size <= 256 else 1000))
    pairs = np.array([runs[run][index : index + 2] for run, index in window_starts(runs, 1, count)])
    return frame.scaled(pairs[:, 0]), frame.scaled(pairs[:, 1])


class Decomposition(NamedTuple):
    frame: Frame
    directions: np.ndarray
    """(feature, direction): the principal directions, the strongest first."""
    successors: np.ndarray
    """Where one step takes each direction that stands above rounding."""

    @classmethod
    def of(cls, runs: Runs, frame: Frame, most: int) -> Self:
        now, later = sampled_pairs(runs, frame, most)
        directions, strengths, weights = scipy.linalg.svd(now.T, full_matrices=False, overwrite_a=True)
        usable = min(most, int((strengths > 10 * np.finfo(runs[0].dtype).eps * strengths[0]).sum()))
        return cls(frame, directions[:, :most], later.T @ weights[:usable].T / strengths[:usable])

    @property
    def usable_rank(self) -> int:
        return self.successors.shape[1]

    def model(self, rank: int, variant: Variant) -> Rollout:
        basis = self.directions[:, :rank]
        k = basis.T @ self.successors[:, :rank]
        if variant.is_exact:
            basis, triangle = np.linalg.qr(self.successors[:, :rank])
            k = triangle @ self.directions[:, :rank].T @ basis
        blank = Autoencoder.create(LINEAR, rank, rank, np.random.default_rng(0))
        weights = capped(blank.with_dynamics(jax.device_put(k.astype(np.float32))), variant.cap)
        return Rollout(weights, self.frame.onto(basis))

    def validated_rank(self, windows: Runs, largest: int) -> int:
        """The lowest rank that forecasts `windows` nearly as well as any."""
        largest = min(largest, self.usable_rank)
        directions, size = self.directions[:, :largest], len(self.directions)
        k = directions.T @ self.successors[:, :largest]
        inside, outside, sizes = [], [], []
        for window in map(self.frame.scaled, windows):
            inside.append(window @ directions)
            outside.append(((window - inside[-1] @ directions.T) ** 2).sum(axis=1))
            sizes.append((window**2).sum(axis=1) + size * FLOOR)
        truth, errors = np.array(inside), []
        with np.errstate(all="ignore"):
            for rank in range(1, largest + 1):
                misses, latent = truth.copy(), truth[:, 0, :rank]
                for step in range(1, truth.shape[1]):
                    latent = latent @ k[:rank, :rank].T
                    misses[:, step, :rank] -= latent
                errors.append((((misses**2).sum(axis=2) + outside) / sizes)[:, 1:].mean())
        losses = np.nan_to_num([*errors, np.inf], nan=np.inf)
        return 1 + int((losses / NEARLY_AS_GOOD <= losses.min() + 1e-12).argmax())

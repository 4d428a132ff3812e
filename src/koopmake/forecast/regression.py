"""Ridge regression that stays accurate to the limit of float64."""

from collections.abc import Sequence

import numpy as np
import scipy.linalg

from koopmake.errors import KoopmakeError
from koopmake.settings import inert

MOST_FEATURES = 10_000
MOST_ENTRIES = 250_000_000
"""Samples times features: 2 GB, of which the factorisation holds about three copies."""


@inert
def require_room(samples: int, features: int, remedy: str) -> None:
    if features > MOST_FEATURES or samples * features > MOST_ENTRIES:
        raise KoopmakeError(
            f"{features:,} features on {samples:,} samples would exhaust memory: the limits are {MOST_FEATURES:,} "
            f"features and {MOST_ENTRIES:,} for the product. Shorten the series, or {remedy}."
        )


class Regression:
    """QR, then an SVD of R, which serves every ridge. The normal equations would lose half the digits."""

    def __init__(self, features: np.ndarray, targets: np.ndarray) -> None:
        self._features, self._targets = features, targets
        (reflectors, self._scales), triangle = scipy.linalg.qr(features, mode="raw")
        self._reflectors = reflectors[:, : len(self._scales)]
        self._left, self._values, self._right = np.linalg.svd(triangle, full_matrices=False)
        self._projected_targets = self._project(targets)

    def _project(self, columns: np.ndarray) -> np.ndarray:
        """Onto the left singular vectors, without forming Q, which would double the cost."""
        rotated = scipy.linalg.lapack.dormqr("L", "T", self._reflectors, self._scales, columns, columns.shape[1])[0]
        return self._left.T @ rotated[: len(self._left)]

    def solve(self, ridge: float) -> np.ndarray:
        values = self._values[:, None]
        curvature = values**2 + ridge + np.finfo(float).tiny
        rotated = values * self._projected_targets / curvature
        # One step of iterative refinement.
        residual = self._targets - self._features @ (self._right.T @ rotated)
        correction = (values * self._project(residual) - ridge * rotated) / curvature
        return self._right.T @ rotated + self._right.T @ correction


def normalised_solutions(features: np.ndarray, targets: np.ndarray, ridges: Sequence[float]) -> list[np.ndarray]:
    """For each ridge, which acts on features of length 1."""
    norms = np.linalg.norm(features, axis=0)
    norms[norms < 1e-12] = 1  # a constant variable's features vanish
    regression = Regression(features / norms, targets)
    return [regression.solve(ridge) / norms[:, None] for ridge in ridges]

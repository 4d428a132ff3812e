"""Ridge regression that stays accurate to the limit of float64."""

import numpy as np

from koopmake.errors import KoopmakeError

MOST_FEATURES = 10_000
MOST_ENTRIES = 250_000_000
"""Samples times features: 2 GB, of which the factorisation holds about three copies."""


def require_room(samples: int, features: int, remedy: str) -> None:
    if features > MOST_FEATURES or samples * features > MOST_ENTRIES:
        raise KoopmakeError(
            f"{features:,} features on {samples:,} samples would exhaust memory: the limits are {MOST_FEATURES:,} "
            f"features and {MOST_ENTRIES:,} for the product. Shorten the series, or {remedy}."
        )


class Regression:
    """One SVD serves every ridge. The normal equations would square the condition number and lose half the digits."""

    def __init__(self, features: np.ndarray, targets: np.ndarray) -> None:
        self._features, self._targets = features, targets
        self._left, self._values, self._right = np.linalg.svd(features, full_matrices=False)

    def solve(self, ridge: float) -> np.ndarray:
        values = self._values[:, None]
        weights = np.zeros((self._features.shape[1], self._targets.shape[1]))
        for _ in range(2):  # the second pass is iterative refinement
            residual = self._targets - self._features @ weights
            pull = values * (self._left.T @ residual) - ridge * (self._right @ weights)
            weights = weights + self._right.T @ (pull / (values**2 + ridge + np.finfo(float).tiny))
        return weights

"""Ridge regression that stays accurate to the limit of float64, on given features or with a Gaussian kernel."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import equinox as eqx
import numpy as np
import scipy.linalg

from koopmake.data.limits import namespace_of
from koopmake.data.splitting import spread_over
from koopmake.errors import KoopmakeError
from koopmake.settings import inert

MOST_FEATURES, MOST_CENTRES = 10_000, 400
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


class Kernel(eqx.Module):
    reach: Any
    """By input, the distance at which it has fallen to 1/e."""
    centres: Any
    """(input, centre), in units of the reach."""
    weights: Any


def gaussians(reach: np.ndarray, centres: np.ndarray) -> Callable[[Any], Any]:
    """From (sample, input) to (sample, centre)."""
    norms = (centres**2).sum(axis=0)

    def heights(inputs: Any) -> Any:
        scaled = inputs / reach
        exponents = 2 * scaled @ centres
        exponents -= norms
        exponents -= (scaled**2).sum(axis=-1, keepdims=True)
        return namespace_of(exponents).exp(exponents)

    return heights


def kernel_solutions(
    inputs: np.ndarray, linear: np.ndarray, changes: np.ndarray, reach: np.ndarray, ridges: Sequence[float]
) -> list[tuple[np.ndarray, Kernel | None]]:
    """Ridge regression with a Gaussian plus a linear kernel, by Nystrom's method.

    `linear` holds a constant and half of each input. Each solution is their coefficients, and the kernel.
    """
    centres = np.ascontiguousarray((spread_over(inputs, MOST_CENTRES) / reach).T)  # as its file will give them
    heights, count = gaussians(reach, centres), centres.shape[1]
    among = heights(centres.T * reach) + 1e-11 * count**0.5 * np.eye(count)
    root = scipy.linalg.cholesky(among, lower=True, check_finite=False)
    whitened = scipy.linalg.solve_triangular(root, heights(inputs).T, lower=True, check_finite=False)
    scale = np.r_[1, np.full(linear.shape[1] - 1, 2 / math.sqrt(inputs.shape[1]))][:, None]
    features = np.vstack([whitened, scale * linear.T])
    gram, moments, solutions = features @ features.T, features @ changes, list[tuple[np.ndarray, Kernel | None]]()
    for ridge in ridges:
        ridged = gram + (ridge + 1e-15 * np.trace(gram)) * np.eye(len(gram))
        solved = scipy.linalg.cho_solve(
            scipy.linalg.cho_factor(ridged, check_finite=False), moments, check_finite=False
        )
        weights = scipy.linalg.solve_triangular(root.T, solved[:count], check_finite=False)
        solutions.append((scale * solved[count:], Kernel(reach, centres, weights)))
    return solutions

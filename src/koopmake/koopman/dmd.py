"""Dynamic mode decomposition: the least-squares linear step between pairs of states, in double precision.

On clean data that is nearly linear it resolves modes far below what a network's single precision can hold.
"""

from collections.abc import Collection, Iterable, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
import scipy.linalg

from koopmake.data.scoring import FLOOR
from koopmake.forecast.regression import Regression

MOST_PAIRS = 150_000
RIDGE = 1e-9
"""Relative to the strongest direction's energy. It is for data in single precision."""

Pairs = tuple[np.ndarray, np.ndarray]
"""States and their successors, each (pair, feature)."""


class Decomposition(NamedTuple):
    directions: np.ndarray
    """(feature, direction): the principal directions, the strongest first."""
    energies: np.ndarray
    images: np.ndarray
    """Where one step takes each direction, times its energy."""

    @classmethod
    def of(cls, pairs: Pairs, most: int | None = None) -> Self:
        now, later = pairs
        directions, strengths, weights = scipy.linalg.svd(now.T, full_matrices=False)
        return cls(directions[:, :most], strengths[:most] ** 2, later.T @ weights[:most].T * strengths[:most])

    def _ridged(self, rank: int, ridge: float) -> np.ndarray:
        return self.energies[:rank] + ridge * self.energies[0] + np.finfo(float).tiny

    def successors(self, rank: int, ridge: float = 0.0) -> np.ndarray:
        """Of the leading directions. A ridge makes it zero for those that the data never visits."""
        return self.images[:, :rank] / self._ridged(rank, ridge)

    def matrix(self, rank: int, ridge: float = 0.0) -> np.ndarray:
        """K in the leading directions."""
        return self.directions[:, :rank].T @ self.successors(rank, ridge)

    def whole_matrix(self, ridge: float) -> np.ndarray:
        """K on the states themselves. It conserves what the data never visits, such as a mean that is always zero."""
        rank = len(self.energies)
        unvisited = 1 - self.energies / self._ridged(rank, ridge)
        return (self.successors(rank, ridge) + self.directions * unvisited) @ self.directions.T


class DrivenStep(NamedTuple):
    """z' = (matrix + sum_j f_j slopes_j) z + sum_i u_i (inputs_i + bilinear_i z).

    f are functions of the parameters. u holds the controls of the row before and then those of the row itself, so
    either way of logging them works.
    """

    matrix: np.ndarray
    slopes: Sequence[np.ndarray] = ()
    inputs: np.ndarray | None = None
    bilinear: np.ndarray | None = None

    @classmethod
    def of(cls, pairs: Pairs, controls: Any, features: Any, ridge: float, *, is_bilinear: bool) -> Self:
        """`controls` is (pair, 2, control) and `features` (pair, feature), or None. The ridge shrinks the change."""
        now, later = pairs
        count, rank = now.shape
        pushes = now[:, :0] if controls is None else controls.reshape(count, -1)
        factors = np.column_stack(
            [np.ones(count), now[:, :0] if features is None else features, pushes[:, : None if is_bilinear else 0]]
        )
        regressors = np.hstack([(factors[:, :, None] * now[:, None]).reshape(count, -1), pushes])
        solved = Regression(regressors, later - now).solve(ridge * (regressors**2).sum())
        change, *others = solved[: rank * factors.shape[1]].reshape(-1, rank, rank).swapaxes(1, 2)
        slopes = others[: 0 if features is None else features.shape[1]]
        inputs = None if controls is None else solved[rank * factors.shape[1] :]
        return cls(
            np.eye(rank) + change, slopes, inputs, np.array(others[len(slopes) :]) if others[len(slopes) :] else None
        )


def nearest_circulant(matrix: np.ndarray) -> np.ndarray:
    points = np.arange(len(matrix))
    return scipy.linalg.circulant(matrix[(points[:, None] + points) % len(points), points].mean(axis=1))


def _symmetrised(moment: np.ndarray, symmetries: Collection[str]) -> np.ndarray:
    """The second moment that the data would have with all its shifted and reflected copies."""
    points = np.arange(len(moment))
    moment = nearest_circulant(moment) if "shift" in symmetries else moment
    return (moment + moment[np.ix_(-points, -points)]) / 2 if "reflect" in symmetries else moment


def condensed(blocks: Iterable[Pairs], symmetries: Collection[str]) -> Pairs:
    """As many pairs as there are features, with the same DMD as all the given ones and their symmetric copies.

    Each given pair counts relative to its first state's size, as in the paper's losses.
    """
    moments = 0.0
    for now, later in blocks:
        weighted = now / (np.mean(now**2, axis=1, keepdims=True) + FLOOR)
        moments += np.stack([now.T @ weighted, later.T @ weighted])
    same, lagged = (_symmetrised(moment, symmetries) for moment in np.asarray(moments))
    energies, directions = np.linalg.eigh(same)
    strengths = np.sqrt(np.maximum(energies, np.finfo(float).eps * energies[-1] + np.finfo(float).tiny))
    return (directions * strengths).T, (lagged @ directions / strengths).T

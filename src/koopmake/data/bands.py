"""How far the truth may lie from a forecast, by the model's held-out errors at each lead time."""

from collections.abc import Mapping
from typing import NamedTuple, Self

import numpy as np
import scipy.optimize
import xarray as xr

from koopmake.data.quantities import Spread

MOST_FEATURES = 256
LEVELS = np.r_[np.linspace(0, 0.98, 50), 0.99, 0.995, 0.999, 1]
WILDEST_MISS = 10.0
"""In deviations of the data. A forecast that overflowed counts as this far off."""


def watched_features(spread: Spread) -> np.ndarray:
    """Those whose errors are measured: some of every quantity."""
    live = np.flatnonzero(spread.varies)
    firsts = live[np.unique(spread.quantity[live], return_index=True)[1]]
    return np.union1d(firsts, live[np.linspace(0, len(live) - 1, MOST_FEATURES).astype(int)])


class Bands(NamedTuple):
    histories: np.ndarray
    """The lengths of history from which forecasts were tried, rising."""
    misses: np.ndarray
    """(history, lead, quantity): the mean absolute error."""
    ratios: np.ndarray
    """(history, level): the quantiles, at LEVELS, of an absolute error over that mean."""
    ceiling: np.ndarray
    """By quantity: the mean absolute error of a forecast that has lost all skill."""
    quantity: np.ndarray
    """By feature. It is -1 for one that never changes."""
    mean: np.ndarray
    """By feature, of the training data."""
    samples: np.ndarray
    """How many were held out."""

    @classmethod
    def of(
        cls,
        held_out: Mapping[int, np.ndarray],
        spread: Spread,
        is_growing: np.ndarray,
        samples: int,
        latest: slice = slice(None),
    ) -> Self:
        """`held_out` gives, for each length of history, the misses (window, lead, feature) in the watched features.

        The `latest` windows are the most like the future, so a band is at least as wide as they alone would make it.
        """
        features, count = watched_features(spread), spread.quantity.max() + 1
        quantity, deviation, sizes, ratios = spread.quantity[features], spread.deviation[features], [], []

        def typical(absolute: np.ndarray) -> np.ndarray:
            sums = np.array([np.bincount(quantity, row, count) for row in absolute.mean(axis=0)])
            means = sums / np.maximum(np.bincount(quantity, minlength=count), 1)
            # An error does not shrink with the lead, except by chance.
            return np.column_stack([scipy.optimize.isotonic_regression(each).x for each in means.T])

        for history in sorted(held_out):
            overall = typical(absolute := np.fmin(np.abs(held_out[history]), WILDEST_MISS * deviation))
            sizes.append(np.maximum(overall, typical(absolute[latest])))
            ratios.append(np.quantile(absolute / np.maximum(overall[:, quantity], np.finfo(float).tiny), LEVELS))
        ceiling = np.zeros(count)
        ceiling[quantity] = np.where(is_growing[features], np.inf, np.sqrt(2 / np.pi) * deviation)
        by_feature = np.where(spread.varies, spread.quantity, -1)
        return cls(
            np.array(sorted(held_out)),
            np.array(sizes),
            np.array(ratios),
            ceiling,
            by_feature,
            spread.mean,
            np.array(samples),
        )

    def half_width(self, history: int, steps: int, level: float) -> np.ndarray:
        """(lead, feature). Past the leads that were tried, it grows on as it did, until no skill is left."""
        at = max(0, int(np.searchsorted(self.histories, history, side="right")) - 1)
        tried = self.misses[at]
        half, last = tried[(len(tried) - 1) // 2], tried[-1]
        beyond = (np.arange(len(tried), max(steps, len(tried)))[:, None] + 1) / len(tried)
        with np.errstate(all="ignore"):
            growth = np.fmax((last / half) ** (2 * beyond - 2), np.sqrt(beyond))
            limit = np.where(np.isinf(self.ceiling), last * beyond**1.5, np.maximum(last, self.ceiling))
            sizes = np.vstack([tried, np.fmin(last * growth, limit)])[:steps]
        # Of n independent errors, a new one lies below the kth with the chance k / (n + 1). Those that overlap are not
        # independent.
        independent = self.samples / np.minimum(np.arange(1, steps + 1), len(tried))
        levels = np.minimum(level * (1 + 1 / independent), (1 + level) / 2)
        return np.interp(levels, LEVELS, self.ratios[at])[:, None] * np.pad(sizes, ((0, 0), (0, 1)))[:, self.quantity]

    def to_dataset(self) -> xr.Dataset:
        return xr.Dataset(
            {
                f"bands.{name}": ([f"bands.{name}.axis{axis}" for axis in range(values.ndim)], values)
                for name, values in self._asdict().items()
            }
        )

    @classmethod
    def from_dataset(cls, dataset: xr.Dataset) -> Self | None:
        return cls(*(dataset[f"bands.{name}"].values for name in cls._fields)) if "bands.misses" in dataset else None

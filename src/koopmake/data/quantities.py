"""The size of each quantity in a user's data: the measure of a forecast's error, and the bounds of reason for it."""

import re
import warnings
from collections.abc import Hashable
from typing import NamedTuple, Self

import numpy as np
import xarray as xr

from koopmake.data import axes, names
from koopmake.data.layout import Layout
from koopmake.data.scoring import Error, Forecast, Trial, persistence
from koopmake.data.splitting import Runs, windows_of
from koopmake.errors import KoopmakeError

SAMPLED_VALUES = 20_000_000
LEAST_VARIANCE_SHARE = 0.01
"""Of a quantity's variance in training. One that rests in the held-out data must not outweigh the others."""
MOST_CHANNELS = 4
"""On an axis whose name and labels do not say that it lists them."""
SLACK = 2.0
"""A forecast may go this many times as far from the middle of the data's range as the data did."""
DRIVEN_ROOM = 1e6
"""Another input may rightly drive a system far beyond its data, so then only a blow-up counts."""
CLEAR_GROWTH = 1.15


def sampled_states(runs: Runs) -> np.ndarray:
    return np.array(windows_of(runs, 0, min(20_000, SAMPLED_VALUES // runs[0].shape[1])), float)[:, 0]


def _features_of(runs: Runs, count: int) -> Runs:
    """Without the drives."""
    return runs if runs[0].shape[1] == count else [run[:, :count] for run in runs]


def _is_one_field(sample: np.ndarray) -> bool:
    """Whether columns are the points of one field: neighbours then move together, and are of like size."""
    deviations = sample - sample.mean(axis=0)
    deviations = deviations / (np.abs(deviations).max() or 1)
    sizes = np.sqrt((deviations**2).mean(axis=0))
    live = deviations[:, sizes > 1e-12] / sizes[sizes > 1e-12]
    if live.shape[1] < 2:
        return True
    jumps = np.abs(np.diff(np.log10(sizes[sizes > 1e-12]))) > 1
    return bool(np.median(np.abs((live[:, 1:] * live[:, :-1]).mean(axis=0))) > 0.5 and jumps.mean() < 0.1)


def _lists_quantities(coordinate: xr.DataArray, few: int = axes.FEW) -> bool:
    """As opposed to the points of one field, which may be labelled u0, u1 and so on."""
    stems = {re.sub(r"[\W\d_]", "", str(label)) for label in coordinate.values} if coordinate.dtype.kind in "UO" else ()
    return len(coordinate) <= few or len(stems) > 1


def grid_dims(layout: Layout) -> list[Hashable]:
    """The one to three axes along which every variable could be shifted, or none. Other axes list channels."""
    along = [
        [dim for dim in one.dims if not (_lists_quantities(one[dim], MOST_CHANNELS) or names.is_channel(dim))]
        for one in layout.state.values()
    ]
    is_one_grid = layout.present is None and all(set(dims) == set(along[0]) for dims in along) and len(along[0]) <= 3
    return along[0] if is_one_grid else []


def by_point(layout: Layout) -> np.ndarray:
    """(grid..., channel): the number of each feature."""
    dims, parts = grid_dims(layout), []
    for name, one in layout.state.items():
        numbers = np.arange(layout.whole_size)[layout.spans[name]].reshape(-1, *one.shape)
        numbers = np.moveaxis(numbers, [1 + one.dims.index(dim) for dim in dims], range(len(dims)))
        parts.append(numbers.reshape(*numbers.shape[: len(dims)], -1))
    return np.concatenate(parts, axis=-1)


def quantities_of(layout: Layout, sample: np.ndarray) -> np.ndarray:
    """For each feature, a number from 0 that it shares with the other points of the same quantity."""
    numbers, values = list[np.ndarray](), layout.unflatten(sample[:: -(-len(sample) // 2000)])
    for name, one in layout.state.items():
        shape = [size if _lists_quantities(one[dim]) else 1 for dim, size in one.sizes.items()]
        # Columns with no positions may be numbered channels.
        if one.ndim == 1 and one[one.dims[0]].dtype.kind != "f" and not _is_one_field(np.nan_to_num(values[name].real)):
            shape = list(one.shape)
        own = np.broadcast_to(np.arange(np.prod(shape, dtype=int)).reshape(shape), one.shape).ravel()
        numbers += [own + (numbers[-1].max() + 1 if numbers else 0)] * (1 + (one.dtype.kind == "c"))
    whole = np.concatenate(numbers)
    return np.unique(whole if layout.present is None else whole[layout.present], return_inverse=True)[1]


def extremes(runs: Runs) -> tuple[np.ndarray, np.ndarray]:
    low = high = np.full(runs[0].shape[1], np.nan)
    for first in range(0, len(runs), batch := max(1, 10**6 // runs[0].size)):
        block = np.concatenate(runs[first : first + batch]) if batch > 1 else runs[first]
        low, high = (
            np.fmin(low, np.fmin.reduce(block, initial=np.nan)),
            np.fmax(high, np.fmax.reduce(block, initial=np.nan)),
        )
    return low, high


def _largest(values: np.ndarray, quantity: np.ndarray) -> np.ndarray:
    """For each feature, over its quantity."""
    peaks = np.zeros(quantity.max() + 1)
    np.fmax.at(peaks, quantity, values)
    return peaks[quantity]


class Spread(NamedTuple):
    """Each field has an entry for each feature."""

    mean: np.ndarray
    varies: np.ndarray
    quantity: np.ndarray
    deviation: np.ndarray
    """Of its quantity as a whole, about each feature's own mean. Zero for a feature that never changes."""

    @classmethod
    def of(cls, train: Runs, everything: Runs, layout: Layout) -> Self:
        # An entry is constant only if it is so everywhere: otherwise its held-out error would go uncounted.
        (low, high), sample = extremes(_features_of(everything, layout.size)), sampled_states(train)[:, : layout.size]
        if (sample == sample[0]).all():
            raise KoopmakeError(
                "The training data never changes, so there is nothing to learn. Check --var and --time-axis."
            )
        varies = high > low
        spread = cls(np.where(varies, sample.mean(axis=0), low), varies, quantities_of(layout, sample), low)
        deviation = spread.size_of(sample - spread.mean)
        # For a quantity that changes only in the held-out data.
        return spread._replace(deviation=np.where(deviation > 1e-14 * np.abs(low), deviation, high - low))

    def size_of(self, values: np.ndarray) -> np.ndarray:
        """The root mean square of (sample, feature) over each quantity."""
        # Dividing by the peak first keeps the squares of extreme numbers in range.
        unit = _largest(np.abs(values).max(axis=0) * self.varies, self.quantity)
        squares = ((values * self.varies / np.where(unit > 0, unit, 1)) ** 2).mean(axis=0)
        counts = np.maximum(np.bincount(self.quantity, self.varies), 1)
        return unit * self.varies * np.sqrt(np.bincount(self.quantity, squares) / counts)[self.quantity]

    def weighted(self, deviation: np.ndarray) -> np.ndarray:
        """The scale in which a sum of squares is the mean over the quantities, each relative to its `deviation`."""
        counts = np.bincount(self.quantity, self.varies)
        return deviation * np.sqrt(counts[self.quantity] * np.count_nonzero(counts))

    def trial(self, windows: Runs, history: int = 1) -> Trial:
        """In which always forecasting the mean has the error 1."""
        truth = sampled_states([window[history:, : len(self.mean)] for window in windows])
        size = np.maximum(self.size_of(truth - self.mean), np.sqrt(LEAST_VARIANCE_SHARE) * self.deviation)
        return Trial(windows, error_in(self.weighted(size)), history, windows[0].shape[1] - len(self.mean))

    def baselines(self) -> dict[str, Forecast]:
        def mean(histories: np.ndarray, ahead: np.ndarray) -> np.ndarray:
            return np.broadcast_to(self.mean, (*ahead.shape[:2], len(self.mean)))

        return {"mean": mean, "persistence": persistence}


def error_in(scale: np.ndarray) -> Error:
    """The sum of squared errors, each over its `scale`. A feature whose scale is zero does not count."""
    divisor = np.where(scale > 0, scale, np.inf)
    return lambda forecast, truth: (((forecast - truth) / divisor) ** 2).sum(axis=-1)


class Bounds(NamedTuple):
    """How far a forecast may go before it has run away. Each field has an entry for each feature."""

    middle: np.ndarray
    reach: np.ndarray
    """Half the range of its quantity."""
    growth: np.ndarray
    """The rate per step at which that range may grow. It is zero unless the data's own kept growing."""
    mean: np.ndarray

    @classmethod
    def of(cls, runs: Runs, spread: Spread) -> Self:
        room, runs = DRIVEN_ROOM if runs[0].shape[1] > len(spread.mean) else 1, _features_of(runs, len(spread.mean))
        ranges = [extremes([run[: max(1, len(run) * thirds // 3)] for run in runs]) for thirds in (1, 2, 3)]
        first, second, whole = (_largest(high - low, spread.quantity) / 2 for low, high in ranges)
        is_growing = (second > CLEAR_GROWTH * first) & (whole > CLEAR_GROWTH * second) & (second > 0)
        # Half as fast again as in the last third, since a noisy range can understate the rate.
        factor = np.divide(whole, second, out=np.ones_like(whole), where=is_growing)
        growth = 1.5 * np.log(factor) / (np.median([len(run) for run in runs]) / 3)
        return cls(np.mean(ranges[-1], axis=0), np.where(spread.varies, room * whole, np.inf), growth, spread.mean)

    @classmethod
    def from_dataset(cls, dataset: xr.Dataset) -> Self | None:
        return cls(*(dataset[f"bounds.{name}"].values for name in cls._fields)) if "bounds.reach" in dataset else None

    def to_dataset(self) -> xr.Dataset:
        return xr.Dataset({f"bounds.{name}": ("feature", values) for name, values in self._asdict().items()})

    def first_escape(self, forecast: np.ndarray, starts: np.ndarray, steps: np.ndarray) -> np.ndarray:
        """The first of `steps` at which each forecast (start, time, feature) is out of bounds, or inf."""
        with np.errstate(all="ignore"):
            # A start beyond the data's range may go on at its own size.
            size = np.maximum((np.abs(starts - self.middle) / self.reach).max(axis=-1), 1)[..., None, None]
            limit = SLACK * size * self.reach * (np.exp(steps[:, None] * self.growth) if self.growth.any() else 1)
            is_out = (~(np.abs(forecast - self.middle) <= limit) & np.isfinite(limit)).any(axis=-1)
        return np.where(is_out, steps, np.inf).min(axis=-1, initial=np.inf)

    def rein_in(self, forecast: np.ndarray, starts: np.ndarray, steps: np.ndarray, escapes: np.ndarray) -> None:
        """From its escape on, a forecast becomes the data's mean, or the start of a quantity that grows."""
        for at in np.flatnonzero(np.isfinite(escapes)):
            forecast[at, steps >= escapes[at]] = np.where(
                (self.growth > 0) | np.isinf(self.reach), starts[at], self.mean
            )
        if np.isfinite(escapes).any():
            warnings.warn(
                f"The model runs away from the range of its data by step {escapes.min():g}. From there on, the "
                "forecast is held at the data's typical level.",
                RuntimeWarning,
                stacklevel=5,
            )

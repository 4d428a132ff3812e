"""Choosing a frame from training data: an origin and a scale for each quantity, and a basis for large states."""

import re

import numpy as np
import xarray as xr

from koopmake.data.axes import FEW
from koopmake.data.layout import Layout
from koopmake.data.splitting import Runs, Split, window_starts
from koopmake.errors import KoopmakeError
from koopmake.koopman.dmd import Decomposition
from koopmake.koopman.frame import Frame

SAMPLED_VALUES = 20_000_000


def sampled_pairs(runs: Runs, frame: Frame, fewest: int = 50) -> tuple[np.ndarray, np.ndarray]:
    """Scaled snapshots and their successors. With their number bounded, the cost is linear in the size of a state."""
    size = runs[0].shape[1]
    count = int(np.clip(SAMPLED_VALUES // size, fewest, 20_000 if size <= 256 else 1000))
    pairs = np.array([runs[run][index : index + 2] for run, index in window_starts(runs, 1, count)])
    return frame.scaled(pairs[:, 0]), frame.scaled(pairs[:, 1])


TYPICAL_SIZE = 0.25
"""The root mean square of the paper's data, on which the recipes were tuned."""
FAR_FROM_ZERO = 10
LARGEST_UNPROJECTED, KEPT = 256, 128


def _lists_quantities(coordinate: xr.DataArray) -> bool:
    """As opposed to the points of one field, which may be labelled u0, u1 and so on."""
    stems = {re.sub(r"[\W\d_]", "", str(label)) for label in coordinate.values} if coordinate.dtype.kind in "UO" else ()
    return len(coordinate) <= FEW or len(stems) > 1


def _quantities(layout: Layout) -> np.ndarray:
    """For each feature, a number that it shares with the other points of the same quantity."""
    numbers: list[np.ndarray] = []
    for one in layout.state.values():
        shape = [size if _lists_quantities(one[dim]) else 1 for dim, size in one.sizes.items()]
        own = np.broadcast_to(np.arange(np.prod(shape, dtype=int)).reshape(shape), one.shape).ravel()
        numbers += [own + (numbers[-1].max() + 1 if numbers else 0)] * (1 + (one.dtype.kind == "c"))
    return np.concatenate(numbers)


def _origin_and_scale(parts: Split, layout: Layout) -> tuple[np.ndarray, np.ndarray]:
    # An entry is constant only if it is so everywhere: otherwise its held-out error would go uncounted.
    low = high = parts.train[0][0]
    for run in (*parts.train, *parts.validation, *parts.test):
        low, high = np.minimum(low, run.min(axis=0)), np.maximum(high, run.max(axis=0))
    varies, quantity = high > low, _quantities(layout)
    # Dividing by a power of two changes no digit, and keeps the squares of extreme numbers in range.
    peaks = np.zeros(quantity.max() + 1)
    np.maximum.at(peaks, quantity, np.maximum(-low, high) * varies)
    unit = np.ldexp(1.0, np.frexp(peaks)[1])[quantity]
    sampled = window_starts(parts.train, 0, min(20_000, SAMPLED_VALUES // len(low)))
    sample = np.array([parts.train[run][index] for run, index in sampled], float) * varies / unit

    def per_quantity(squares: np.ndarray) -> np.ndarray:
        return (np.bincount(quantity, squares) / np.maximum(np.bincount(quantity, varies), 1))[quantity]

    if (sample == sample[0]).all():
        raise KoopmakeError(
            "The training data never changes, so there is nothing to learn. Check --var and --time-axis."
        )
    offset, variance = per_quantity(sample.mean(axis=0) ** 2), per_quantity(sample.var(axis=0))
    # Zero is often the state of rest, and moving the origin would cost a linear model one mode.
    is_moved = offset > FAR_FROM_ZERO**2 * variance
    size = np.sqrt(np.where(is_moved, variance, variance + offset))
    origin = np.where(varies, unit * sample.mean(axis=0) * is_moved, low)
    return origin, varies * unit * np.where(size > 1e-14, size, 1) / TYPICAL_SIZE


def _at_rest(runs: Runs, frame: Frame) -> Frame:
    """With the origin moved from the mean to the fixed point of the best affine model, if that is near."""
    now, later = sampled_pairs(runs, frame)
    directions = np.linalg.svd(now - now.mean(axis=0), full_matrices=False)[2][:KEPT].T
    before, after = ((states - states.mean(axis=0)) @ directions for states in (now, later))
    k = np.linalg.lstsq(before, after, rcond=1e-5)[0].T
    drift = (later - now).mean(axis=0) @ directions
    rest = now.mean(axis=0) + directions @ np.linalg.lstsq(np.eye(len(k)) - k, drift, rcond=1e-6)[0]
    is_near = np.sqrt(np.mean(rest**2)) < FAR_FROM_ZERO * TYPICAL_SIZE
    return frame._replace(origin=frame.unscaled(rest)) if is_near else frame


def choose_scaling(parts: Split, layout: Layout, *, is_periodic: bool) -> Frame:
    origin, scale = _origin_and_scale(parts, layout)
    if is_periodic:  # a shift must change nothing
        return Frame(np.full(layout.size, origin.mean()), np.full(layout.size, scale.max()))
    return _at_rest(parts.train, Frame(origin, scale)) if origin[scale > 0].any() else Frame(origin, scale)


def networks_frame(frame: Frame, decomposition: Decomposition, *, is_periodic: bool) -> Frame:
    """A large state is cut down before the networks, so their cost does not grow with the grid."""
    size = len(decomposition.directions)
    if size <= LARGEST_UNPROJECTED:
        return frame
    if not is_periodic:
        return frame.onto(decomposition.directions.astype(np.float32))
    from scipy.signal import resample  # slow to import, and seldom needed

    # A coarser grid has the same symmetries. An odd one has no zigzag mode, which would not be orthonormal.
    kept = LARGEST_UNPROJECTED - 1
    return frame.onto(resample(np.eye(kept, dtype=np.float32), size) * np.float32(np.sqrt(kept / size)))

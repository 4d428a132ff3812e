"""Training, validation and test data that share no snapshot and have no gap, and the forecasts made in each."""

import hashlib
from typing import NamedTuple

import numpy as np

from koopmake.errors import KoopmakeError

HELD_OUT_SHARE = 0.15
MOST_HELD_OUT = 300
"""Trajectories, in each of validation and test. More would only take time from training."""
FEWEST_TRAJECTORIES, FEWEST_SAMPLES = 5, 20
SHORTEST_HORIZON = 10

Runs = list[np.ndarray]


class Split(NamedTuple):
    train: Runs
    validation: Runs
    test: Runs
    horizon: int
    description: str
    is_in_time: bool = False
    with_gaps: tuple[Runs, Runs, Runs] | None = None
    """The three parts before they were cut at their gaps, if they had any."""

    def with_history(self, history: int) -> "Split":
        """For forecasts that read that many samples. After a split in time, they may read the part before."""
        if history == 1:
            return self
        train, validation, test = self.with_gaps or self[:3]
        if self.is_in_time:
            validation = [
                np.concatenate([before[1 - history :], run]) for before, run in zip(train, validation, strict=True)
            ]
            test = [np.concatenate([before[1 - history :], run]) for before, run in zip(validation, test, strict=True)]
        pieces = [whole_pieces(part, history + 1) for part in (train, validation, test)]
        if not all(pieces):
            raise KoopmakeError(f"The runs are too short, or have too many gaps, for {history} delays. Ask for fewer.")
        horizon = min(self.horizon, min(map(typical_length, pieces)) - history)
        long = [[piece for piece in part if len(piece) >= history + horizon] for part in pieces]
        return self._replace(
            train=long[0], validation=long[1], test=long[2], horizon=horizon, with_gaps=(train, validation, test)
        )


def whole_pieces(runs: Runs, least: int = 2) -> Runs:
    """The stretches between gaps that have at least that many samples."""
    pieces = []
    for run in runs:
        if np.isnan(run.sum()):
            edges = np.flatnonzero(np.diff(np.r_[False, ~np.isnan(run).any(axis=1), False]))
            pieces += [run[first:stop] for first, stop in edges.reshape(-1, 2)]
        else:
            pieces.append(run)
    return [piece for piece in pieces if len(piece) >= least]


def typical_length(runs: Runs) -> int:
    """Half of the samples lie in runs that are at least this long."""
    lengths = np.sort([len(run) for run in runs])
    return int(lengths[np.searchsorted(np.cumsum(lengths), lengths.sum() / 2)])


def _without_gaps(parts: Split) -> Split:
    """The horizon is cut until most of the samples of each part lie in stretches that are longer."""
    pieces = [whole_pieces(part) for part in parts[:3]]
    if not all(pieces):
        raise KoopmakeError("The gaps leave no two samples in a row to train, validate or test on. Fill some of them.")
    if all(sum(map(len, before)) == sum(map(len, after)) for before, after in zip(parts[:3], pieces, strict=True)):
        return parts
    horizon = min(parts.horizon, max(min(map(typical_length, pieces)) // 2, 1))
    train, validation, test = ([piece for piece in part if len(piece) > horizon] for part in pieces)
    whole, possible = (sum(max(len(run) - horizon, 0) for run in runs) for runs in (train, parts.train))
    note = f"; {possible - whole} of {possible} training windows cross a gap and are left out"
    return Split(train, validation, test, horizon, parts.description + note, parts.is_in_time, parts[:3])


def _by_trajectory(runs: Runs, horizon: int, random: np.random.Generator) -> Split:
    lengths = [len(run) for run in runs]
    # One very short trajectory must not cut every forecast short.
    horizon = min(horizon, max(min(lengths) - 1, min(SHORTEST_HORIZON, int(np.median(lengths)) - 1)))
    usable = [runs[index] for index in random.permutation(len(runs)) if lengths[index] > horizon]
    if len(usable) < 3:
        return _in_time(usable, horizon)
    held = min(MOST_HELD_OUT, max(1, round(HELD_OUT_SHARE * len(usable))))
    description = f"{len(usable) - 2 * held} trajectories to train, {held} to validate and {held} to test"
    if left_out := len(runs) - len(usable):
        description += f"; {left_out} with fewer than {horizon + 1} samples left out"
    return Split(usable[2 * held :], usable[held : 2 * held], usable[:held], horizon, description)


def _in_time(runs: Runs, horizon: int) -> Split:
    """Neighbouring samples are near copies of each other, so the held-out ones come in one piece, from the end."""
    usable = [run for run in runs if len(run) >= FEWEST_SAMPLES]
    if not usable:
        raise KoopmakeError(
            f"There are too few samples: {max(map(len, runs), default=0)} in the longest trajectory. Fitting needs "
            f"one trajectory of {FEWEST_SAMPLES}, or three of 2. If the time axis is another, give --time-axis."
        )
    held = [int(HELD_OUT_SHARE * len(run)) for run in usable]
    train, validation, test = zip(
        *(np.split(run, [-2 * n, -n]) for run, n in zip(usable, held, strict=True)), strict=True
    )
    counts = [sum(map(len, part)) for part in (train, validation, test)]
    description = "the first {} samples to train, the next {} to validate and the last {} to test".format(*counts)
    if left_out := len(runs) - len(usable):
        description += f"; {left_out} trajectories with fewer than {FEWEST_SAMPLES} samples left out"
    return Split(list(train), list(validation), list(test), min(horizon, min(held) - 1), description, is_in_time=True)


def split(runs: Runs, horizon: int, random: np.random.Generator, most: int | None = None) -> Split:
    """With `most`, of a random choice of that many trajectories."""
    if most is not None and len(runs) > most:
        parts = split([runs[index] for index in random.choice(len(runs), most, replace=False)], horizon, random)
        return parts._replace(description=f"{parts.description}; {len(runs) - most} more not used")
    # A repeated trajectory would be tested after being trained on.
    distinct = list({hashlib.sha256(run.tobytes()).digest(): run for run in runs if len(run) > 1}.values())
    is_many = len(distinct) >= FEWEST_TRAJECTORIES or (len(distinct) >= 3 and max(map(len, distinct)) < FEWEST_SAMPLES)
    return _without_gaps(_by_trajectory(distinct, horizon, random) if is_many else _in_time(distinct or runs, horizon))


def split_with(runs: Runs, held_out: Runs, horizon: int) -> Split:
    """All of `runs` trains. The user's own held-out data both validates and tests."""
    horizon = max(1, min(horizon, typical_length(runs) - 1, typical_length(held_out) - 1))
    train, held_out = ([run for run in part if len(run) > horizon] for part in (runs, held_out))
    if not (train and held_out):
        raise KoopmakeError("The data and the validation data each need a run of at least two samples.")
    description = f"all {sum(map(len, train))} samples to train, and your {sum(map(len, held_out))} to validate"
    return _without_gaps(Split(train, held_out, held_out, horizon, description))


def spread_over(values: np.ndarray, most: int | None) -> np.ndarray:
    """An even selection. Its offsets are irrational, or the stride could fall in step with the runs or a cycle."""
    if most is None or len(values) <= most:
        return values
    return values[((np.arange(most) + np.arange(most) * np.sqrt(0.5) % 1) * (len(values) / most)).astype(int)]


def window_starts(runs: Runs, horizon: int, most: int | None = None) -> np.ndarray:
    """(window, 2): the run and the sample at which each forecast starts. With `most`, an even selection of them."""
    counts = np.array([len(run) - horizon for run in runs])
    ends = np.cumsum(counts)
    chosen = spread_over(np.arange(ends[-1]), most)
    run = np.searchsorted(ends, chosen, side="right")
    return np.column_stack([run, chosen - (ends - counts)[run]])


def windows_of(runs: Runs, horizon: int, most: int) -> Runs:
    return [runs[run][first : first + horizon + 1] for run, first in window_starts(runs, horizon, most)]


def embedded(run: np.ndarray, delays: int) -> np.ndarray:
    """Each sample that has `delays` - 1 before it, as one row with them, the oldest first. It is a view."""
    if delays == 1:
        return run
    if len(run) < delays:
        return np.empty((0, delays * run.shape[1]), run.dtype)
    return np.lib.stride_tricks.sliding_window_view(run.ravel(), delays * run.shape[1])[:: run.shape[1]]

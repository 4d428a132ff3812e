"""The best linear model: validation chooses its rank, its estimator, how much of an early transient it leaves out,
and whether it may grow.
"""

from functools import cache
from itertools import product
from typing import NamedTuple, cast

import numpy as np
import scipy.linalg

from koopmake.data import axes
from koopmake.data.quantities import SAMPLED_VALUES, Spread, error_in
from koopmake.data.scoring import Trial
from koopmake.data.splitting import HELD_OUT_SHARE, Runs, Split, whole_pieces, windows_of
from koopmake.koopman.autoencoder import Autoencoder
from koopmake.koopman.dynamics import DenseDynamics
from koopmake.koopman.fitting.estimators import Affine, Estimators
from koopmake.koopman.fitting.options import LARGEST_RANK
from koopmake.koopman.frame import Frame
from koopmake.koopman.rollout import Rollout
from koopmake.koopman.settings import LINEAR, Network

MOST_SAMPLES, MOST_VALUES, LONGEST_PIECE = 20_000, 50_000_000, 4000
MOST_DIRECTIONS = 384
RANKS = (*range(1, 33), 40, 48, 64, 80, 96, 128, 160, 192, LARGEST_RANK)
SKIPPED_SHARES = (0.0, 0.5, 0.75)
ROUNDING_ERROR = 1e-13
"""Errors below this are all the same to a model in single precision."""
CLEARLY = 1.25
"""Growth, leaving data out, and a higher rank's claim to matter must each gain this factor."""
HANDICAPS = {"least_squares": 1.0, "exact": 1.02, "instrumental": 1.05, "optimised": 0.9}
"""On the validation error, which is noisy. An optimised fit already explains the training data best."""


class Choice(NamedTuple):
    estimator: str
    directions: int
    skipped_share: float
    may_grow: bool


class Candidate(NamedTuple):
    cost: float
    error: float
    model: Affine
    choice: Choice
    radius: float
    """Before any cap."""


def _thinned(runs: Runs) -> Runs:
    """Enough of the data for a linear model: the first runs, or evenly spread pieces of long ones with gaps between."""
    room = max(50, min(MOST_SAMPLES, MOST_VALUES // runs[0].shape[1]))
    runs = runs[: max(4, int(np.searchsorted(np.cumsum([len(run) for run in runs]), room)))]
    share, thinned = min(1, room / sum(map(len, runs))), []
    for run in runs:
        length = min(LONGEST_PIECE, max(int(share * len(run)), 3))
        if share > 0.5 or length >= len(run):
            thinned.append(run)
            continue
        firsts = np.linspace(len(run) - length, 0, max(1, int(share * len(run)) // length)).astype(int)[::-1]
        thinned.append(np.concatenate([np.vstack([run[at : at + length], np.nan * run[:1]]) for at in firsts]))
    return thinned


class LinearFits:
    """Of some runs. It works on scaled states, and on their leading directions where they are large."""

    def __init__(self, runs: Runs, spread: Spread) -> None:
        self.frame = Frame(spread.mean, spread.weighted(spread.deviation))
        scaled = [self.frame.scaled(run) for run in _thinned(runs)]
        self.directions = (
            np.eye(size)
            if (size := len(spread.mean)) <= MOST_DIRECTIONS
            else leading_directions(whole_pieces(scaled, 1), MOST_DIRECTIONS)
        )
        self._runs, self._precision = [run @ self.directions for run in scaled], float(np.finfo(runs[0].dtype).eps)
        self.estimators = cache(self._estimators)

    def _estimators(self, skipped_share: float) -> Estimators | None:
        pieces = whole_pieces([run[int(skipped_share * len(run)) :] for run in self._runs])
        return Estimators(pieces, self._precision) if pieces else None

    def variants(self, estimator: str, directions: int, skipped_share: float) -> dict[bool, tuple[Affine, float]]:
        """The model and its spectral radius, by whether it may grow."""
        estimators = self.estimators(skipped_share)
        with np.errstate(all="ignore"):
            model = estimators and directions <= estimators.usable_rank and getattr(estimators, estimator)(directions)
        if not model or not np.isfinite(model.matrix).all():
            return {}
        model, k = model.about_rest(), DenseDynamics(model.matrix)
        if (radius := k.spectral_radius()) <= 1 + 1e-9:
            return {False: (model, radius)}
        return {False: (model._replace(matrix=np.asarray(k.capped(1.0).matrix, float)), radius), True: (model, radius)}

    def rollout(self, model: Affine) -> tuple[Rollout, Network]:
        size, matrix, network = len(model.matrix), model.matrix, LINEAR
        frame = self.frame._replace(origin=self.frame.unscaled(self.directions @ model.centre)).onto(
            self.directions @ model.basis
        )
        if model.drift.any():
            drift = frame.seen(frame.unscaled(self.directions @ model.basis @ model.drift))
            matrix, network = (
                np.vstack([np.column_stack([matrix, drift]), np.eye(size + 1)[-1]]),
                Network(architecture="affine"),
            )
        blank = Autoencoder.create(network, size, size, np.random.default_rng(0))
        return Rollout(blank.with_dynamics(DenseDynamics.nearest(matrix)), frame), network

    def trial(self, windows: Runs) -> tuple[Trial, np.ndarray]:
        """On the directions, and by lead the error of what lies outside them."""
        inside, outside = [], []
        for window in map(self.frame.scaled, windows):
            inside.append(window @ self.directions)
            outside.append(((window - inside[-1] @ self.directions.T) ** 2).sum(axis=1))
        return Trial(inside, error_in(np.ones(1))), np.mean(outside, axis=0)[1:]


def leading_directions(pieces: Runs, most: int) -> np.ndarray:
    """(feature, direction), from a bounded number of states, so that the cost is linear in the size of one."""
    count = int(np.clip(SAMPLED_VALUES // pieces[0].shape[1], 50, 1000))
    return scipy.linalg.svd(np.concatenate(windows_of(pieces, 0, count)).T, full_matrices=False)[0][:, :most]


class LinearSearch:
    def __init__(self, parts: Split, spread: Spread, rank: int | None, *, is_stable: bool) -> None:
        self.fits, self._rank, self._is_stable = (
            LinearFits(parts.train_with_gaps or parts.train, spread),
            rank,
            is_stable,
        )
        values = (parts.horizon + 1) * len(spread.mean)
        count = np.clip(min(MOST_VALUES // values, 10**6 // (parts.horizon * self.fits.directions.shape[1])), 2, 300)
        self._trial, self._outside = self.fits.trial(windows_of(parts.validation, parts.horizon, int(count)))
        # Short leads count most: they alone see a mode that decays fast, and their errors are the least noisy.
        self._lead_weights = (weights := 1 / np.arange(1, parts.horizon + 1)) / weights.sum()
        # What one more direction can gain by chance falls with the amount of validation data.
        self._rank_price = min(0.02, (sum(map(len, parts.validation)) * spread.varies.sum()) ** -0.5)
        self.candidates: list[Candidate] = []
        for share in SKIPPED_SHARES if parts.is_in_time else (0.0,):
            for directions in sorted({*RANKS, rank or 1, max((rank or 1) - 1, 1)}):
                self._try("least_squares", directions, share)
        leader = self.best().choice
        for estimator, offset in product(list(HANDICAPS)[1:], range(-2, 3)):
            for share in {0.0, leader.skipped_share} if self.best().error > 100 * ROUNDING_ERROR else ():
                self._try(estimator, max(leader.directions + offset, 1), share)

    def _try(self, estimator: str, directions: int, share: float) -> None:
        for may_grow, (model, radius) in self.fits.variants(estimator, directions, share).items():
            if not (may_grow and self._is_stable):
                # A rank that was asked for may leave no room for the drift.
                model = model._replace(drift=0 * model.drift) if directions == self._rank else model
                with np.errstate(over="ignore"):
                    error = float(
                        (self._trial.errors(model.forecast).mean(axis=0) + self._outside) @ self._lead_weights
                    )
                handicap = (
                    HANDICAPS[estimator] * (1 + self._rank_price * model.rank) * CLEARLY ** (may_grow + (share > 0))
                )
                choice = Choice(estimator, directions, share, may_grow)
                self.candidates.append(Candidate(handicap * (error + ROUNDING_ERROR), error, model, choice, radius))

    def best(self) -> Candidate:
        """At the rank that was asked for, or as near below it as the data allows."""
        allowed = [each for each in self.candidates if each.model.rank <= (self._rank or LARGEST_RANK)]
        highest = max(each.model.rank for each in allowed)
        return min(
            (each for each in allowed if not self._rank or each.model.rank == highest), key=lambda each: each.cost
        )

    def equilibrium(self) -> np.ndarray:
        """In the user's units."""
        best = self.best()
        estimators = cast(Estimators, self.fits.estimators(best.choice.skipped_share))
        rest = estimators.equilibrium(best.model.centre, min(max(best.choice.directions, axes.FEW), 32))
        return self.fits.frame.unscaled(self.fits.directions @ rest)

    def rank_that_would_gain(self, rank: int) -> int | None:
        """A higher rank at which linear models forecast clearly better than at any up to `rank`."""
        best = min(self.candidates, key=lambda each: each.cost)
        limited = min(each.error for each in self.candidates if each.choice.directions <= rank)
        return best.model.rank if limited > CLEARLY * (best.error + ROUNDING_ERROR) else None


def refitted(choice: Choice, runs: Runs, spread: Spread) -> tuple[Rollout, Network] | None:
    """The chosen model on every sample. A split in time holds out just the part from which a forecast will go on."""
    fits = LinearFits(runs, spread)
    share = choice.skipped_share * (1 - 2 * HELD_OUT_SHARE)
    for estimator in (choice.estimator, "least_squares"):
        if variants := fits.variants(estimator, choice.directions, share):
            return fits.rollout(variants.get(choice.may_grow, variants[False])[0])
    return None

"""The best linear model: validation chooses its rank, its estimator, how much of an early transient it leaves out,
whether it may grow, and how any controls act.
"""

from collections.abc import Callable
from functools import cache, partial
from itertools import product
from typing import Any, NamedTuple, cast

import numpy as np
import scipy.linalg

from koopmake.data import axes
from koopmake.data.continuing import MOST_VALUES
from koopmake.data.quantities import SAMPLED_VALUES, Spread
from koopmake.data.scoring import Trial
from koopmake.data.splitting import HELD_OUT_SHARE, Runs, Split, whole_pieces, windows_of
from koopmake.errors import KoopmakeError
from koopmake.forecast.search import ENOUGH_HELD_OUT
from koopmake.koopman.autoencoder import Autoencoder
from koopmake.koopman.dynamics import DenseDynamics
from koopmake.koopman.fitting.estimators import Affine, Estimators
from koopmake.koopman.fitting.options import LARGEST_RANK
from koopmake.koopman.frame import Frame
from koopmake.koopman.rollout import Rollout
from koopmake.koopman.settings import LINEAR, Network

MOST_SAMPLES, LONGEST_PIECE = 20_000, 4000
MOST_DIRECTIONS = 384
RANKS = (*range(1, 33), 40, 48, 64, 80, 96, 128, 160, 192, LARGEST_RANK)
SKIPPED_SHARES = (0.0, 0.5, 0.75)
ROUNDING_ERROR = 1e-13
"""Errors below this are all the same to a model in single precision."""
CLEARLY = 1.25
"""Growth, leaving data out, and a higher rank's claim to matter must each gain this factor."""


class Estimator(NamedTuple):
    fit: Callable[[Estimators, int], Affine | None]
    handicap: float
    """On the validation error, which is noisy."""


UNDRIVEN = {
    "least_squares": Estimator(Estimators.least_squares, 1.0),
    "exact": Estimator(Estimators.exact, 1.02),
    "instrumental": Estimator(Estimators.instrumental, 1.05),
    "optimised": Estimator(Estimators.optimised, 0.9),  # it already explains the training data best
}
DRIVEN = {
    name + ", bilinear" * is_bilinear: Estimator(
        partial(Estimators.driven, rows=rows, is_bilinear=is_bilinear), handicap * CLEARLY**is_bilinear
    )
    for is_bilinear in (False, True)
    for name, rows, handicap in [("either row", (1, 1), 1.05), ("row before", (1, 0), 1.0), ("same row", (0, 1), 1.0)]
}
"""By the row whose controls act. The first of each table is tried at every rank."""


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


def _thinned(runs: Runs, delays: int) -> Runs:
    """Enough of the data for a linear model: the first runs, or evenly spread pieces of long ones with gaps between."""
    room = max(50, min(MOST_SAMPLES, MOST_VALUES // (delays * runs[0].shape[1])))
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
    """Of some runs. It works on scaled vectors, and on their leading directions where they are large."""

    def __init__(self, runs: Runs, spread: Spread, drives: Frame, delays: int) -> None:
        """`drives` is the frame of the controls and parameters."""
        thinned, size = _thinned(runs, delays), len(spread.mean)
        self.frame = drives.about(spread.mean, spread.weighted(spread.deviation), thinned, delays)
        scaled = [self.frame.scaled(self.frame.vectors(run)) for run in thinned]
        self.directions = (
            np.eye(width)
            if (width := scaled[0].shape[1]) <= MOST_DIRECTIONS
            else leading_directions(whole_pieces(scaled, 1), MOST_DIRECTIONS)
        )
        self._size, self._precision = size, float(np.finfo(runs[0].dtype).eps)
        self._runs = [self._rows(vectors, run) for vectors, run in zip(scaled, thinned, strict=True)]
        self.kinds = (DRIVEN if drives.controls else dict([*DRIVEN.items()][:1])) if drives.drive_count else UNDRIVEN
        self.estimators = cache(self._estimators)

    def _rows(self, scaled: np.ndarray, run: np.ndarray) -> np.ndarray:
        if not self.frame.drive_count:
            return scaled @ self.directions
        controls, features = self.frame.inputs(run[self.frame.delays - 1 :, None, self._size :], float)
        return np.hstack(
            [
                scaled @ self.directions,
                *([] if controls is None else [controls[:, 0]]),
                *([] if features is None else [features]),
            ]
        )

    def _estimators(self, skipped_share: float) -> Estimators | None:
        pieces = whole_pieces([run[int(skipped_share * len(run)) :] for run in self._runs])
        controls = len(self.frame.controls.origin) if self.frame.controls else 0
        return Estimators(pieces, self._precision, self.directions.shape[1], controls) if pieces else None

    def variants(self, estimator: str, directions: int, skipped_share: float) -> dict[bool, tuple[Affine, float]]:
        """The model and its spectral radius, by whether it may grow."""
        estimators = self.estimators(skipped_share)
        with np.errstate(all="ignore"):
            model = (
                estimators
                and directions <= estimators.usable_rank
                and self.kinds[estimator].fit(estimators, directions)
            )
        if not model or not np.isfinite(model.matrix).all():
            return {}
        model, k = model.about_rest(), DenseDynamics(cast(Any, model.matrix))
        if (radius := k.spectral_radius()) <= 1 + 1e-9:
            return {False: (model, radius)}
        return {False: (model._replace(matrix=np.asarray(k.capped(1.0).matrix, float)), radius), True: (model, radius)}

    def rollout(self, model: Affine) -> tuple[Rollout, Network]:
        size, network = len(model.matrix), Network(architecture="affine") if model.has_constant else LINEAR
        frame = self.frame.moved_to(self.directions @ model.centre).onto(self.directions @ model.basis)
        blank = Autoencoder.create(network, size, size, np.random.default_rng(0))
        return Rollout(blank.with_step(model.step(np.sqrt(size / len(self.directions)))), frame), network

    def trial(self, windows: Runs) -> tuple[Trial, np.ndarray]:
        """On the directions, and by lead the error of what lies outside them. Only the present state counts."""
        inside, outside, newest = [], [], self.directions[self.frame.newest]
        for window in windows:
            scaled = self.frame.scaled(self.frame.vectors(window))
            inside.append(self._rows(scaled, window))
            outside.append(
                ((scaled[:, self.frame.newest] - inside[-1][:, : newest.shape[1]] @ newest.T) ** 2).sum(axis=1)
            )
        shown = np.linalg.qr(newest).R.T if self.frame.past else None

        def error(forecast: np.ndarray, truth: np.ndarray) -> np.ndarray:
            return ((forecast - truth if shown is None else (forecast - truth) @ shown) ** 2).sum(axis=-1)

        return Trial(inside, error, 1, inside[0].shape[1] - newest.shape[1]), np.mean(outside, axis=0)[1:]


def leading_directions(pieces: Runs, most: int) -> np.ndarray:
    """(feature, direction), from a bounded number of states, so that the cost is linear in the size of one."""
    count = int(np.clip(SAMPLED_VALUES // pieces[0].shape[1], 50, 1000))
    return scipy.linalg.svd(np.concatenate(windows_of(pieces, 0, count)).T, full_matrices=False)[0][:, :most]


class LinearSearch:
    def __init__(
        self, parts: Split, spread: Spread, drives: Frame, delays: int, rank: int | None, *, is_stable: bool
    ) -> None:
        self.fits, self._rank, self._is_stable = (
            LinearFits((parts.with_gaps or parts)[0], spread, drives, delays),
            rank,
            is_stable,
        )
        values = (parts.horizon + 1) * len(spread.mean) * delays
        count = np.clip(min(MOST_VALUES // values, 10**6 // (parts.horizon * self.fits.directions.shape[1])), 2, 300)
        judged, optimism = [parts.validation], 0.0
        if delays > 1 and parts.is_in_time and (lacking := ENOUGH_HELD_OUT - sum(map(len, parts.validation))) > 0:
            # A short end would choose among so many ranks by luck. The latest training samples join it, and each
            # direction pays for what it gains on those by having been fitted to them.
            latest = [run[-max(lacking // len(parts.train), parts.horizon + delays) :] for run in parts.train]
            judged.append(latest + parts.validation)
            optimism = 2 / sum(map(len, parts.train))
        self._trials = [self.fits.trial(windows_of(runs, parts.horizon + delays - 1, int(count))) for runs in judged]
        # Short leads count most: they alone see a mode that decays fast, and their errors are the least noisy.
        self._lead_weights = (weights := 1 / np.arange(1, parts.horizon + 1)) / weights.sum()
        # What one more direction can gain by chance falls with the amount of validation data.
        self._rank_price = (
            min(0.02, (sum(map(len, parts.validation)) * spread.varies.sum()) ** -0.5) / np.sqrt(delays) + optimism
        )
        # With delays there are more weights, which a part of the data can fit to the validation by luck.
        self._skip_power = 1 if delays == 1 else 4
        self.candidates: list[Candidate] = []
        plainest, *others = self.fits.kinds
        whole = min(cast(Estimators, self.fits.estimators(0.0)).usable_rank, LARGEST_RANK)
        # With drives, each rank is a regression of its own.
        ranks = {
            *(RANKS[:8] + RANKS[11::4] if drives.drive_count else RANKS),
            whole,
            rank or 1,
            max((rank or 1) - 1, 1),
        }
        for share in SKIPPED_SHARES if parts.is_in_time else (0.0,):
            for directions in sorted(ranks):
                self._try(plainest, directions, share)
        if not self.candidates:
            raise KoopmakeError("There are too few samples for so many controls and parameters. Give more data.")
        leader = self.best().choice
        for estimator, offset in product(others, range(-2, 3)):
            for share in {0.0, leader.skipped_share} if not self.is_exact or drives.controls else ():
                self._try(estimator, max(leader.directions + offset, 1), share)

    @property
    def is_exact(self) -> bool:
        return self.best().error <= 100 * ROUNDING_ERROR

    def _error(self, model: Affine, which: int) -> float:
        trial, outside = self._trials[which]
        with np.errstate(over="ignore"):
            return float((trial.errors(model.forecast).mean(axis=0) + outside) @ self._lead_weights)

    def _try(self, estimator: str, directions: int, share: float) -> None:
        """The validation data alone says whether the model may grow, since only it lies beyond the training data."""
        variants = []
        for may_grow, (model, radius) in self.fits.variants(estimator, directions, share).items():
            if not (may_grow and self._is_stable):
                # A rank that was asked for may leave no room for the drift.
                model = model._replace(drift=0 * model.drift) if directions == self._rank else model
                error, choice = self._error(model, 0), Choice(estimator, directions, share, may_grow)
                variants.append(Candidate(CLEARLY**may_grow * (error + ROUNDING_ERROR), error, model, choice, radius))
        if best := min(variants, key=lambda each: each.cost, default=None):
            cost = best.cost if len(self._trials) == 1 else self._error(best.model, 1) + ROUNDING_ERROR
            handicap = self.fits.kinds[estimator].handicap * CLEARLY ** ((share > 0) * self._skip_power)
            self.candidates.append(best._replace(cost=cost * handicap * (1 + self._rank_price * best.model.rank)))

    def best(self) -> Candidate:
        """At the rank that was asked for, or as near below it as the data allows."""
        allowed = [
            each for each in self.candidates if each.model.rank <= (self._rank or LARGEST_RANK)
        ] or self.candidates[:1]
        highest = max(each.model.rank for each in allowed)
        return min(
            (each for each in allowed if not self._rank or each.model.rank == highest), key=lambda each: each.cost
        )

    def equilibrium(self) -> np.ndarray:
        """In the user's units."""
        best = self.best()
        estimators = cast(Estimators, self.fits.estimators(best.choice.skipped_share))
        rest = best.model.centre
        if not best.model.driven:
            rest = estimators.equilibrium(rest, min(max(best.choice.directions, axes.FEW), 32))
        return self.fits.frame.unscaled(self.fits.directions @ rest)[self.fits.frame.newest]

    def rank_that_would_gain(self, rank: int) -> int | None:
        """A higher rank at which linear models forecast clearly better than at any up to `rank`."""
        best = min(self.candidates, key=lambda each: each.cost)
        limited = min(each.error for each in self.candidates if each.choice.directions <= rank)
        return best.model.rank if limited > CLEARLY * (best.error + ROUNDING_ERROR) else None


def refitted(search: LinearSearch, runs: Runs, spread: Spread) -> tuple[Rollout, Network] | None:
    """The chosen model on every sample. A split in time holds out just the part from which a forecast will go on."""
    choice, frame = search.best().choice, search.fits.frame
    fits = LinearFits(runs, spread, Frame(controls=frame.controls, parameters=frame.parameters), frame.delays)
    share = choice.skipped_share * (1 - 2 * HELD_OUT_SHARE)
    for estimator in (choice.estimator, next(iter(fits.kinds))):
        if variants := fits.variants(estimator, choice.directions, share):
            return fits.rollout(variants.get(choice.may_grow, variants[False])[0])
    return None

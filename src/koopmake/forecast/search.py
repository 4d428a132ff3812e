"""Many candidate forecasters, tried by rolling forecasts on held-out blocks, and the blend of the best."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, cached_property, partial
from pkgutil import resolve_name
from typing import Any, NamedTuple

import jax
import numpy as np
import xarray as xr

from koopmake.data.bands import WILDEST_MISS, watched_features
from koopmake.data.drives import Drives
from koopmake.data.quantities import Spread
from koopmake.data.scoring import Trial
from koopmake.data.splitting import spread_over, typical_length
from koopmake.errors import KoopmakeError
from koopmake.forecast.delays import FAMILY_RIDGES, DelayRegression, Design
from koopmake.forecast.polynomial import monomial_count
from koopmake.forecast.settings import METHODS, MethodSettings, ReservoirSettings
from koopmake.forecast.stepper import Predictor, Series
from koopmake.storage.repeats import random_stream

BLOCK_SHARE, LONGEST_BLOCK = 0.2, 5000
MOST_FOLDS, ENOUGH_HELD_OUT = 4, 600
STARTS = 64
LONGEST_HORIZON, LONGEST_HISTORY = 250, 200
MOST_MISSES = 400_000
"""Of one candidate."""
FINALISTS, SHORT_SERIES = 5, 500
"""Unless the series is short, only that many groups of each family go on from the latest block to the others."""
MOST_MEMBERS, MOST_STAND_INS = 24, 3
NONLINEAR_HANDICAP = 0.08
"""On the log error. Of so many flexible candidates, some win by luck."""
TEMPERATURE = 0.2
"""A member whose log error is higher by this much counts e times less."""
MOST_STEPPED_SAMPLES, MOST_FILTERED_COEFFICIENTS = 10_000, 130


def _weights(costs: np.ndarray) -> np.ndarray:
    weights = np.exp((costs.min() - costs) / TEMPERATURE)
    return weights / weights.sum()


def _blended(forecasts: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Along the first axis: the weighted mean of the middle half, so that a member that runs away does not count."""
    order = np.argsort(forecasts, axis=0)
    edges = np.cumsum(weights[order], axis=0)
    shares = np.clip(edges, 0.25, 0.75) - np.clip(edges - weights[order], 0.25, 0.75)
    with np.errstate(all="ignore"):
        return 2 * (shares * np.where(shares > 1e-12, np.take_along_axis(forecasts, order, axis=0), 0)).sum(axis=0)


def _best(costs: np.ndarray, needs: np.ndarray, history: int, most: int = MOST_MEMBERS) -> np.ndarray:
    """The members that count, of those that a history of that length allows."""
    allowed = np.flatnonzero(needs <= history)
    best = allowed[np.argsort(costs[allowed], kind="stable")[:most]]
    return best[_weights(costs[best]) > 0.01]


class Blend(NamedTuple):
    """Members that need a longer history than a forecast is given leave it to the others."""

    members: Sequence[Predictor]
    costs: np.ndarray

    @property
    def least_history(self) -> int:
        return min(member.least_history for member in self.members)

    @property
    def history(self) -> int:
        return max(member.history for member in self.members)

    @property
    def parameter_count(self) -> int:
        return sum(member.parameter_count for member in self.members)

    def roll(self, histories: np.ndarray, ahead: np.ndarray) -> np.ndarray:
        chosen = _best(self.costs, np.array([member.least_history for member in self.members]), histories.shape[1])
        forecasts = [self.members[index].roll(histories, ahead) for index in chosen]
        return forecasts[0] if len(chosen) == 1 else _blended(np.array(forecasts), _weights(self.costs[chosen]))


class Group(NamedTuple):
    """Candidates that share most of the work of fitting."""

    family: str
    labels: list[dict[str, Any]]
    fit: Callable[[Series], Sequence[Predictor]]


class Candidate(NamedTuple):
    group: Group
    place: int
    needs: int
    misses: np.ndarray
    """(window, lead, feature), in deviations of the data."""

    @property
    def cost(self) -> float:
        """The log of the typical error. Errors may grow exponentially, and the log lets every lead count."""
        errors = np.sqrt((self.misses.astype(float) ** 2).mean(axis=2)).mean(axis=0)
        mean = np.average(np.log(errors + 1e-16), weights=np.arange(1, len(errors) + 1) ** -0.5)
        return float(mean) + NONLINEAR_HANDICAP * (self.group.family != "linear")


def _costs_and_needs(candidates: Sequence[Candidate]) -> tuple[np.ndarray, np.ndarray]:
    return np.array([each.cost for each in candidates]), np.array([each.needs for each in candidates])


def _stand_ins(costs: np.ndarray, needs: np.ndarray, most: int) -> list[int]:
    """The best for each shorter history, down to one sample."""
    lengths = [length for length in (1, 2, 4, 8, 16, 32, 48, 100) if needs.min() <= length < needs.max()]
    return [index for length in lengths for index in _best(costs, needs, length, most)]


class Contest:
    """`own_from` is the first sample of the user's own held-out data, which is then the one block."""

    def __init__(
        self, series: Series, spread: Spread, drives: Drives, horizon: int | None, own_from: int | None = None
    ) -> None:
        self.series, self.spread, self._drives = (
            series._replace(held=slice(own_from or 0, None if own_from else 0)),
            spread,
            drives,
        )
        count, self._features = len(series.ages), watched_features(spread)
        if own_from:
            blocks = [slice(own_from, count)]
        else:
            size = min(round(BLOCK_SHARE * count), LONGEST_BLOCK)
            blocks = [
                slice(count - (fold + 1) * size, count - fold * size)
                for fold in range(min(MOST_FOLDS, -(-ENOUGH_HELD_OUT // size)))
            ]
        self.samples = count - (blocks[0].stop - blocks[0].start)
        length = typical_length(series.pieces())
        length = min(length, int(series.ages[blocks[0]].max()) + 1)
        self.history = int(np.clip(length // 4, 1, LONGEST_HISTORY))
        room = MOST_MISSES // (4 * len(blocks) * len(self._features))
        self.horizon = max(1, min(horizon or LONGEST_HORIZON, length - self.history, (count - self.samples) // 2, room))
        starts = int(np.clip(MOST_MISSES // (self.horizon * len(self._features)), 4, STARTS)) // len(blocks) or 1
        self._folds = [(block, trial) for block in blocks if (trial := self._trial(block, starts))]
        self.held_out = sum(block.stop - block.start for block, _ in self._folds)
        if not self._folds:
            raise KoopmakeError("The held-out data has no two samples in a row. Fill some of its gaps.")

    def _trial(self, block: slice, starts: int) -> Trial | None:
        """Forecasts that stay in the block, from histories that may reach back before it."""
        lasts = np.arange(block.start + self.horizon - 1, block.stop)
        lasts = spread_over(lasts[self.series.ages[lasts] >= self.history + self.horizon - 1], starts)
        windows = [self.series.values[last + 1 - self.history - self.horizon : last + 1] for last in lasts]
        return self.spread.trial(windows, self.history) if windows else None

    @cached_property
    def _regression(self) -> DelayRegression:
        return DelayRegression(self.series, self._drives)

    @property
    def least_stride(self) -> int:
        return self._regression.strides[0]

    def regressions(self, is_wanted: Callable[[Design], bool]) -> Iterator[Group]:
        for design in filter(is_wanted, self._regression.designs(self.history, self.samples)):
            ridges = FAMILY_RIDGES[design.family]
            labels = [design.stated() | {"ridge": ridge} for ridge in ridges]
            yield Group(design.family, labels, partial(self._regression.fit, design, ridges=ridges))

    def steppers(self, method: str, dt: float, seed: int) -> Iterator[Group]:
        """Those of a method that has a name, if it suits the series."""
        size, count = len(self.spread.mean), min(self.samples, MOST_STEPPED_SAMPLES)
        is_whole = size > 1 and size * monomial_count(size, 2) <= MOST_FILTERED_COEFFICIENTS
        # With fewer samples than its readout has weights, a reservoir wins a block by luck and then fails.
        is_long = self.history > 10 and count > 2 * ReservoirSettings().size
        if self._drives.width or not (is_whole if method == "filtered" else is_long):
            return
        settings, kind = METHODS[method].settings(), resolve_name(METHODS[method].fitter)

        def fit(series: Series, only: MethodSettings) -> list[Predictor]:
            with jax.enable_x64():
                return fitter().fit(series.latest(count), only)

        @cache
        def fitter() -> Any:
            return kind(self.series.latest(count), dt, settings, random_stream(seed, method), None)

        for only in settings.groups():
            yield Group(method, [each.model_dump() for each in only.combinations()], partial(fit, only=only))

    def _misses(self, model: Predictor, trial: Trial) -> np.ndarray:
        deviation = self.spread.deviation[self._features]
        misses = np.clip(trial.misses(model.roll, self._features), -WILDEST_MISS * deviation, WILDEST_MISS * deviation)
        return (misses / deviation).astype(np.float32)

    def tried(self, groups: Iterable[Group], folds: slice) -> list[Candidate]:
        """On some of the blocks, of which the first is the latest."""
        candidates = []
        for group in groups:
            fits = [(group.fit(self.series._replace(held=block)), trial) for block, trial in self._folds[folds]]
            for place in range(min(len(models) for models, _ in fits)):
                if (needs := fits[0][0][place].least_history) <= self.history:
                    misses = np.concatenate([self._misses(models[place], trial) for models, trial in fits])
                    candidates.append(Candidate(group, place, needs, misses))
        return candidates

    def finalists(self, groups: Iterable[Group]) -> list[Candidate]:
        """With their misses on every block."""
        if self.samples <= SHORT_SERIES or len(self._folds) == 1:
            return self.tried(groups, slice(None))
        if not (first := self.tried(groups, slice(1))):
            return []
        (costs, needs), leading = _costs_and_needs(first), defaultdict[str, dict[int, Group]](dict)
        for index in np.argsort(costs, kind="stable"):
            if len(leaders := leading[first[index].group.family]) < FINALISTS and costs[index] < costs.min() + 2:
                leaders[id(first[index].group)] = first[index].group
        going_on = {id(first[index].group): first[index].group for index in _stand_ins(costs, needs, 1)}
        for leaders in leading.values():
            going_on |= leaders
        earlier = {(id(each.group), each.place): each.misses for each in first}
        return [
            each._replace(misses=np.concatenate([earlier[id(each.group), each.place], each.misses]))
            for each in self.tried(going_on.values(), slice(1, None))
        ]

    def chosen(self, candidates: list[Candidate]) -> list[Candidate]:
        """The best first."""
        costs, needs = _costs_and_needs(candidates)
        kept = {*_best(costs, needs, self.history), *_stand_ins(costs, needs, MOST_STAND_INS)}
        return [candidates[index] for index in sorted(kept, key=lambda index: (costs[index], index))]

    def blend(self, members: list[Candidate], held: slice | None = None) -> Blend:
        """Fitted again, by default on the blocks too."""
        groups = {id(each.group): each.group for each in members}
        models = {key: group.fit(self.series._replace(held=held or self.series.held)) for key, group in groups.items()}
        return Blend([models[id(each.group)][each.place] for each in members], _costs_and_needs(members)[0])

    def held_out_misses(self, members: list[Candidate]) -> dict[int, np.ndarray]:
        """Of their blend, in the data's units, by the length of the history."""
        (costs, needs), misses = _costs_and_needs(members), np.array([each.misses for each in members])
        counting = {int(length): _best(costs, needs, length) for length in np.unique(needs)}
        deviation = self.spread.deviation[self._features]
        return {length: deviation * _blended(misses[at], _weights(costs[at])) for length, at in counting.items()}

    def assessment(self, members: list[Candidate]) -> xr.Dataset:
        """Of their blend on the latest block, from fits that did not learn it."""
        block, trial = self._folds[0]

        counting = [members[index] for index in _best(*_costs_and_needs(members), self.history)]
        return trial.assess({"model": self.blend(counting, block).roll} | self.spread.baselines(), "validation")

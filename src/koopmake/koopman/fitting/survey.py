"""Cheap fits that say where a dear one can pay: whether the past matters, whether the dynamics are nonlinear, and
whether they are the same all over a grid.
"""

from collections.abc import Mapping
from types import MappingProxyType
from typing import NamedTuple

import numpy as np

from koopmake.data.bands import watched_features
from koopmake.data.continuing import trial_of
from koopmake.data.drives import Drives
from koopmake.data.quantities import Spread
from koopmake.data.scoring import Forecast
from koopmake.data.splitting import Split, whole_pieces
from koopmake.forecast.delays import Design
from koopmake.forecast.fitting import LEAST_SAMPLES
from koopmake.forecast.search import Candidate, Contest
from koopmake.forecast.stepper import Series
from koopmake.koopman.fitting.linear import CLEARLY, ROUNDING_ERROR, leading_directions
from koopmake.koopman.fitting.verdict import CLEAR_GAIN
from koopmake.koopman.frame import Frame

MOST_DIRECTIONS, MOST_SAMPLES = 16, 8000
LARGEST_DELAYED = 384
"""The longest vector of delays that is proposed, unless two states are longer."""
GAIN = 1.05
CORRELATED = 0.1


class Survey(NamedTuple):
    linear_delays: int = 1
    network_delays: int = 1
    errors: Mapping[tuple[str, bool], float] = MappingProxyType({})
    """Of the best regression of each family, with and without delays, over the variance."""
    is_clearly_nonlinear: bool = False
    is_whole: bool = False
    """Whether it saw whole states, and not only their leading directions."""

    def error_of(self, family: str, delays: int) -> float:
        return self.errors.get((family, delays > 1), np.inf)

    def is_nonlinear(self, delays: int) -> bool:
        return GAIN * self.error_of("kernel", delays) < self.error_of("linear", delays)


def _contest(parts: Split, spread: Spread, drives: Drives) -> Contest:
    """On the training and validation data, and on the leading directions of a state that has many or few."""
    train, validation, _ = parts.with_gaps or parts[:3]
    runs = (
        [np.concatenate(pair)[-MOST_SAMPLES:] for pair in zip(train, validation, strict=True)]
        if parts.is_in_time
        else train
    )
    runs = whole_pieces(
        [
            run[:MOST_SAMPLES]
            for run in runs[: max(5, int(np.searchsorted(np.cumsum([len(run) for run in runs]), MOST_SAMPLES)))]
        ]
    )
    size, frame = len(spread.mean), Frame(spread.mean, spread.weighted(spread.deviation))
    scaled = [frame.scaled(run[:, :size]) for run in runs]
    directions = leading_directions(scaled, MOST_DIRECTIONS)
    sizes = np.concatenate([run @ directions for run in scaled]).std(axis=0)
    if (directions := directions[:, sizes >= 1e-7 * sizes.max()]).shape[1] < size:
        runs = [np.hstack([own @ directions, run[:, size:]]) for own, run in zip(scaled, runs, strict=True)]
        ones = np.ones(directions.shape[1])
        spread = Spread(0 * ones, ones > 0, np.zeros(len(ones), int), ones / np.sqrt(len(ones)))
    return Contest(Series.of(runs), spread, drives, parts.horizon)


def surveyed(parts: Split, spread: Spread, drives: Drives) -> Survey:
    if sum(map(len, parts.train)) < LEAST_SAMPLES:
        return Survey()
    contest, size = _contest(parts, spread, drives), len(spread.mean)
    most = max(2, LARGEST_DELAYED // (size + drives.control_count)) if size <= MOST_DIRECTIONS else 2

    def is_wanted(design: Design) -> bool:
        is_plain = design.family == "linear" and not design.differenced
        is_kernel = (
            design.family == "kernel" and design.width < 1 + (size > 4) * 2 and design.stride == contest.least_stride
        )
        return (
            design.delays * design.stride <= most
            if is_plain
            else is_kernel and (design.delays == 1 or (size <= MOST_DIRECTIONS and design.delays in (3, 8, 14)))
        )

    # DMD has no ridge, and the first of a group has almost none.
    tried = [
        each
        for each in contest.tried(contest.regressions(is_wanted), slice(None))
        if each.group.family == "kernel" or not each.place
    ]
    best: dict[tuple[str, bool], Candidate] = {}
    for each in sorted(tried, key=lambda each: max(each.cost, np.log(1e-10)) + 0.01 * np.log(each.needs), reverse=True):
        best[each.group.family, each.group.labels[0]["delays"] > 1] = each
    survey = Survey(
        errors={key: float(np.mean(each.misses.astype(float) ** 2)) + ROUNDING_ERROR for key, each in best.items()}
    )
    plain, delayed = ((survey.error_of("linear", delays), survey.error_of("kernel", delays)) for delays in (1, 2))
    costs = {
        family: min((each.cost for each in tried if each.group.family == family), default=np.inf)
        for family in ("linear", "kernel")
    }
    survey = survey._replace(
        is_clearly_nonlinear=costs["kernel"] + np.log(CLEARLY) < costs["linear"], is_whole=size <= MOST_DIRECTIONS
    )
    if CLEAR_GAIN * delayed[0] < plain[0]:
        survey = survey._replace(linear_delays=best["linear", True].needs)
    # From one state, a model with delays knows only the linear part of the past. The past must be worth that loss.
    if ("kernel", True) in best and GAIN * (plain[0] + min(delayed)) < 2 * min(plain) + (GAIN - 1) * min(plain):
        survey = survey._replace(network_delays=min(best["kernel", True].needs, most))
    if survey.linear_delays == 1:  # the network's rival
        survey = survey._replace(linear_delays=survey.network_delays)
    return survey


def has_patterned_misses(forecast: Forecast, parts: Split, spread: Spread, history: int) -> bool:
    """Whether one step's miss foretells the next one's. That of smooth dynamics does, and that of noise does not."""
    if not any(len(run) > history + 1 for run in parts.validation):
        return True
    windows, features = trial_of(parts.validation, 2, spread, history).windows, watched_features(spread)
    first, second = (
        spread.trial([window[at : at + history + 1] for window in windows], history).misses(forecast, features)
        / spread.deviation[features]
        for at in (0, 1)
    )
    chance = 2 / np.sqrt(len(windows))
    return not (first * second).sum() <= max(CORRELATED, chance) * np.sqrt((first**2).sum() * (second**2).sum())


def is_shift_invariant(by_mode: Forecast, dense: Forecast, parts: Split, spread: Spread, channels: np.ndarray) -> bool:
    """DMD by mode, which treats all points alike, must do as well as DMD that need not. And it must not miss by a
    fixed pattern, as it does where some places are forced. `channels` is (point, channel): the features' numbers.
    """
    train, validation = (trial_of(runs, parts.horizon, spread) for runs in (parts.train[:30], parts.validation[:30]))
    weights = 1 / np.arange(1, parts.horizon + 1)
    ours, theirs = (validation.errors(forecast).mean(axis=0) @ weights for forecast in (by_mode, dense))
    if not ours < CLEARLY * theirs:
        return False
    pattern = np.zeros((parts.horizon, channels.size))
    for window in train.windows:
        pattern += train._replace(windows=[window]).misses(by_mode, np.arange(channels.size))[0] / len(train.windows)
    pattern[:, channels] -= pattern[:, channels].mean(axis=1, keepdims=True)
    corrected = validation.errors(lambda histories, ahead: by_mode(histories, ahead) - pattern).mean(axis=0) @ weights
    return bool(ours < GAIN * corrected)

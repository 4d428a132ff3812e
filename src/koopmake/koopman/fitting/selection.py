"""Which models `fit` makes, and which of them it keeps. Validation data alone decides."""

import math
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import cache
from pathlib import Path
from typing import NamedTuple, cast

import numpy as np
import xarray as xr

from koopmake.data import axes
from koopmake.data.continuing import trial_of
from koopmake.data.limits import LARGEST_STATE, require_at_most
from koopmake.data.quantities import Spread, by_point, grid_dims
from koopmake.data.runs import Trajectories
from koopmake.data.scoring import Trial
from koopmake.data.splitting import Split
from koopmake.errors import KoopmakeError
from koopmake.koopman.fitting.linear import CLEARLY, LinearSearch
from koopmake.koopman.fitting.network import NetworkFit, cut_down, dmd_on_grid, grid_frame, network_frame
from koopmake.koopman.fitting.options import Fitting
from koopmake.koopman.fitting.survey import Survey, has_patterned_misses, is_shift_invariant, surveyed
from koopmake.koopman.fitting.verdict import is_clearly_better
from koopmake.koopman.frame import Frame
from koopmake.koopman.rollout import Rollout
from koopmake.koopman.settings import Network
from koopmake.koopman.training.supervision import Report
from koopmake.settings import inert

BEYOND_NETWORKS = 1e-8
"""A network in single precision does not get below this error."""
WORTH_EXTENDING = 1e-3
LARGEST_EXTENDED = 32


class Finalist(NamedTuple):
    rollout: Rollout
    network: Network
    search: LinearSearch | None = None
    """That found it, if it is the best linear model."""
    fitting: NetworkFit | None = None
    history: xr.Dataset | None = None


@inert
def _require_suited(data: Trajectories, settings: Fitting) -> None:
    wanted, dims = settings.wanted_architecture, grid_dims(data.layout)
    is_line = len(dims) == 1 and data.layout.state.sizes[dims[0]] == data.layout.size
    takes_any_grid = "reflect" not in settings.symmetries and wanted in ("auto", "dmd", "lifted") and not settings.rank
    if (settings.symmetries or settings.is_periodic) and not (dims if takes_any_grid else is_line):
        needs = (
            "fields on one whole periodic grid of 1 to 3 dimensions"
            if takes_any_grid
            else "one real variable on a whole periodic 1-D grid"
        )
        raise KoopmakeError(f"These options need {needs}, but a state is {data.layout.describe()}. Leave them out.")
    refused = {
        "rank": settings.is_periodic and settings.rank,
        "delays": (settings.is_periodic or settings.symmetries) and (settings.delays or 1) > 1,
        "controls": (settings.is_periodic or settings.symmetries) and data.drives.controls,
        "parameters": wanted == "equivariant" and data.drives.parameters,
    }
    for option in filter(refused.get, refused):
        raise KoopmakeError(f"A model of a periodic field of this kind takes no {option}. Leave one of them out.")
    if settings.stable and data.drives.parameters:
        raise KoopmakeError("`stable` cannot be guaranteed for every value of a parameter. Leave it out.")
    require_at_most(
        (settings.delays or 1) * data.layout.size, LARGEST_STATE, "values in a state with its delays", "Ask for fewer."
    )


def _price(larger: Finalist, smaller: Finalist) -> float:
    """On its error. A larger spectrum is harder to read, so it must earn its size."""
    return math.sqrt(max(larger.rollout.weights.rank / smaller.rollout.weights.rank, 1))


class Selection:
    def __init__(
        self,
        data: Trajectories,
        parts: Split,
        spread: Spread,
        settings: Fitting,
        checkpoint: Path | None,
        watch: Callable[[int], AbstractContextManager[Report]],
    ) -> None:
        _require_suited(data, settings)
        self._data, self._parts, self._spread, self._settings = data, parts, spread, settings
        self._checkpoints, self._watch = (
            [] if checkpoint is None else [checkpoint, checkpoint.with_suffix(".extended.nc")],
            watch,
        )
        self._drives = Frame.of_drives(parts.train, data.drives)
        self._linear, self.trial = cache(self._search), cache(self._trial)
        self._errors: dict[tuple[int, int], tuple[Rollout, np.ndarray]] = {}
        self._first = first = self._linear(settings.delays or 1)
        self._grid = tuple(data.layout.state.sizes[dim] for dim in grid_dims(data.layout))
        is_open = (
            settings.wanted_architecture in ("auto", "dmd")
            and not (settings.rank or data.drives.controls)
            and (settings.delays or 1) == 1
        )
        self._by_mode = None
        if settings.wanted_architecture == "lifted" or (is_open and "shift" in settings.symmetries):
            self._by_mode = self._dmd_by_mode()
        elif (
            is_open
            and not settings.symmetries
            and math.prod(self._grid) > axes.FEW
            and not cast(LinearSearch, first.search).is_exact
        ):
            by_mode = self._dmd_by_mode()
            if is_shift_invariant(by_mode.rollout.forecast, first.rollout.forecast, parts, spread, self._channels):
                self._by_mode = by_mode
        self.is_invariant = self._by_mode is not None
        is_settled = cast(LinearSearch, first.search).is_exact or settings.symmetries or settings.is_periodic
        self.survey = Survey() if is_settled else surveyed(parts, spread, data.drives)

    @property
    def _channels(self) -> np.ndarray:
        numbers = by_point(self._data.layout)
        return numbers.reshape(-1, numbers.shape[-1])

    def _search(self, delays: int) -> Finalist:
        settings = self._settings
        search = LinearSearch(
            self._parts.with_history(delays),
            self._spread,
            self._drives,
            delays,
            settings.rank,
            is_stable=settings.stable,
        )
        return Finalist(*search.fits.rollout(search.best().model), search)

    def _trial(self, history: int, part: str = "validation") -> Trial:
        parts = self._parts.with_history(history)
        return trial_of(getattr(parts, part), parts.horizon, self._spread, history)

    def errors(self, finalist: Finalist, history: int | None = None) -> np.ndarray:
        """On validation data, by default with the history that it needs."""
        key = id(finalist.rollout), history or finalist.rollout.frame.delays
        if key not in self._errors:
            # Kept alive, so that no other takes its id.
            self._errors[key] = finalist.rollout, self.trial(key[1]).errors(finalist.rollout.forecast)
        return self._errors[key][1]

    def _frame(self, delays: int, *, is_periodic: bool) -> Frame:
        rest = cast(LinearSearch, self._first.search).equilibrium() if delays == 1 else self._spread.mean
        if is_periodic:
            return grid_frame(self._parts.train, self._spread, rest, self._drives, self._channels)
        return network_frame(self._parts.train, self._spread, rest, self._drives, delays)

    def _least_growing(self, rollout: Rollout, network: Network) -> Finalist:
        """Held on the unit circle, unless its growth clearly gains."""
        held, free = Finalist(rollout.capped(1.0), network), Finalist(rollout, network)
        return (
            free
            if not self._settings.stable and CLEARLY * self.errors(free).mean() < self.errors(held).mean()
            else held
        )

    def _dmd_by_mode(self) -> Finalist:
        return self._least_growing(*dmd_on_grid(self._frame(1, is_periodic=True), self._parts, self._grid))

    def _trained(self, architecture: str, delays: int, stage: int = 0) -> Finalist:
        settings, parts, is_lifted = self._settings, self._parts.with_history(delays), architecture == "lifted"
        frame = self._frame(delays, is_periodic=is_lifted or settings.is_periodic or bool(settings.symmetries))
        frame = frame if is_lifted else cut_down(frame, parts.train, settings.rank)
        fitting = NetworkFit(
            parts, frame, settings, architecture, self._first.rollout.weights.rank, self._grid if is_lifted else ()
        )
        with self._watch(sum(each.steps for each in fitting.trainer.stages)) as report:
            rollout, history = fitting.train(self._checkpoints[stage] if self._checkpoints else None, report)
        return Finalist(rollout, fitting.recipe.network, None, fitting, history)

    def _can_pay(self, delays: int, linear: Finalist) -> bool:
        """Whether the best linear model leaves anything but noise."""
        history = linear.rollout.frame.delays
        if self.errors(linear).mean() < BEYOND_NETWORKS:
            return False
        parts = self._parts.with_history(history)
        return self.survey.is_nonlinear(delays) or has_patterned_misses(
            linear.rollout.forecast, parts, self._spread, history
        )

    def _network(self, delays: int, linear: Finalist) -> Finalist | None:
        settings, wanted = self._settings, self._settings.wanted_architecture
        is_asked = wanted != "auto" or settings.steps or settings.network or settings.training
        if wanted == "dmd" or not (is_asked or self._can_pay(delays, linear)):
            return None
        if wanted != "auto":
            return self._trained(wanted, delays)
        size = delays * self._data.layout.size + (delays > 1) * delays * self._data.drives.control_count
        if self.is_invariant and (not settings.quick or (settings.symmetries and size > self._grid[0])):
            return self._trained("lifted", 1)
        if (settings.rank or 0) > size or (
            delays > 1 and size <= LARGEST_EXTENDED and not (settings.rank or settings.quick)
        ):
            return self._trained("extended", delays)
        dense = self._trained("dense", delays)
        error = self.errors(dense).mean()
        is_open = size <= LARGEST_EXTENDED and not (settings.rank or settings.quick or settings.symmetries)
        if not (is_open and error > max(WORTH_EXTENDING, CLEARLY * self.survey.error_of("kernel", delays))):
            return dense
        extended = self._trained("extended", delays, stage=1)
        for later in self._checkpoints[1:]:
            later.unlink(missing_ok=True)
        return extended if _price(extended, dense) * self.errors(extended).mean() < error else dense

    def _is_better(self, other: Finalist, plain: Finalist) -> bool:
        """Clearly so. If only `other` has delays, it must also gain more than it loses from one state."""
        own, theirs = plain.rollout.frame.delays, other.rollout.frame.delays
        before, after = (self.errors(each, max(own, theirs)) for each in (plain, other))
        # One event can rule a short validation. Where the survey's many blocks agree, a gain need not be steady.
        if not is_clearly_better(after, before, is_expected=bool(other.fitting) and self.survey.is_clearly_nonlinear):
            return False
        if own > 1 or theirs == 1:
            return True
        price = _price(other, plain) if plain.fitting else 1
        return price * (self.errors(other, 1).mean() + after.mean()) < self.errors(plain, 1).mean() + before.mean()

    def _least_error(self, *finalists: Finalist) -> Finalist:
        return min(finalists, key=lambda each: self.errors(each).mean())

    def finalists(self) -> tuple[dict[str, Finalist], str]:
        """The best linear model and the network, if one was worth training; and which of them is kept."""
        settings, survey, plain = self._settings, self.survey, self._first
        if self._by_mode and (settings.symmetries or settings.is_periodic or self._is_better(self._by_mode, plain)):
            plain = self._least_error(plain, self._by_mode)
        linear = plain
        if not settings.delays and survey.linear_delays > 1:
            delayed = self._linear(survey.linear_delays)
            # The survey's many blocks say more than the one short end of a series does.
            is_proven = survey.is_whole and self._parts.is_in_time and not (settings.rank or self.is_invariant)
            linear = delayed if is_proven or self._is_better(delayed, plain) else plain
        delays = settings.delays or (1 if self.is_invariant else survey.network_delays)
        is_solved = linear is not plain and self.errors(linear, 1).mean() < BEYOND_NETWORKS
        if (network := self._network(delays, linear if delays > 1 or is_solved else plain)) is None:
            return {"DMD": linear}, "DMD"
        if network.fitting and settings.symmetries and not self._by_mode:
            # The network's start is the DMD that knows the symmetries.
            linear = plain = self._least_error(
                plain, self._least_growing(network.fitting.linear_start(), network.network)
            )
        if delays == 1 and linear is not plain and self._is_better(network, plain):
            return (
                ({"network": network, "DMD": linear}, "DMD")
                if self._is_better(linear, network)
                else ({"network": network, "DMD": plain}, "network")
            )
        return {"network": network, "DMD": linear}, "network" if self._is_better(network, linear) else "DMD"

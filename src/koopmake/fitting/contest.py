"""The trained network against the best linear model: which is kept, and how both do on the test data."""

from typing import NamedTuple

import numpy as np
import xarray as xr

from koopmake.fitting.dmd import Decomposition, Variant
from koopmake.fitting.splitting import Runs, Split, window_starts
from koopmake.fitting.verdict import CLEAR_GAIN
from koopmake.koopman.assessment import assess, mean_errors
from koopmake.koopman.recipes import LINEAR
from koopmake.koopman.rollout import Rollout
from koopmake.koopman.settings import Network

MOST_FORECASTS, MOST_VALUES = 300, 50_000_000


class Entrant(NamedTuple):
    rollout: Rollout
    network: Network
    variant: Variant | None = None
    """Set if it came from a decomposition."""


def forecast_windows(runs: Runs, horizon: int, most: int | None = None) -> Runs:
    most = int(np.clip(MOST_VALUES // (horizon * runs[0].shape[1]), 2, most or MOST_FORECASTS))
    return [runs[run][first : first + horizon + 1] for run, first in window_starts(runs, horizon, most)]


def decomposed_entrants(decomposition: Decomposition, rank: int, *, stable: bool) -> list[Entrant]:
    caps = (1.0,) if stable else (np.inf, 1.0)
    variants = [
        Variant(is_exact, cap) for is_exact in (False, True) for cap in caps if rank <= decomposition.usable_rank
    ]
    return [Entrant(decomposition.model(rank, variant), LINEAR, variant) for variant in variants]


def _errors(entrants: list[Entrant], windows: Runs) -> np.ndarray:
    return mean_errors([entrant.rollout for entrant in entrants], windows)


def hold_contest(network: Entrant, linear: list[Entrant], parts: Split) -> tuple[Entrant, xr.Dataset]:
    """Validation alone decides. The test data is scored last."""
    network_error, *linear_errors = _errors([network, *linear], forecast_windows(parts.validation, parts.horizon))
    finalists = {"network": network, "DMD": linear[int(np.argmin(linear_errors))]}
    kept = "network" if CLEAR_GAIN * network_error < min(linear_errors) else "DMD"
    rollouts = {method: finalists[method].rollout for method in (kept, *finalists)}
    tested = assess(rollouts, forecast_windows(parts.test, parts.horizon), "test")
    validated = xr.DataArray([network_error, min(linear_errors)], {"method": list(finalists)})
    return finalists[kept], tested.assign(validation_error=validated).assign_attrs(kept=kept)


def refitted(winner: Entrant, runs: Runs, parts: Split) -> Entrant:
    """DMD on every sample. A split in time holds out just the part from which a user's forecast will go on."""
    rank = winner.rollout.weights.rank
    whole = Decomposition.of([run for run in runs if len(run) > 1], winner.rollout.frame, rank)
    if whole.usable_rank < rank:
        return winner
    variant = winner.variant or Variant(is_exact=False, cap=1.0)
    again = winner._replace(rollout=whole.model(rank, variant), network=LINEAR)
    before, after = _errors([winner, again], forecast_windows(parts.validation + parts.test, parts.horizon))
    return again if after < before else winner

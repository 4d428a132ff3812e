"""The trained network against the best linear model: which is kept, and how both do on the test data."""

from typing import NamedTuple

import numpy as np
import xarray as xr

from koopmake.data.scoring import Forecast, Trial, persistence, relative_error
from koopmake.data.splitting import Runs, Split, window_starts
from koopmake.koopman.fitting.linear import Estimator, LinearFits
from koopmake.koopman.frame import Frame
from koopmake.koopman.rollout import Rollout
from koopmake.koopman.settings import LINEAR, Network
from koopmake.settings import inert

CLEAR_GAIN = 1.1
"""A network must have this many times less error than DMD to count as better."""

MOST_FORECASTS, MOST_VALUES = 300, 50_000_000


class Entrant(NamedTuple):
    rollout: Rollout
    network: Network
    variant: Estimator | None = None
    """Set if it came from a decomposition."""


def trial_on(runs: Runs, horizon: int, frame: Frame, most: int | None = None) -> Trial:
    most = int(np.clip(MOST_VALUES // (horizon * runs[0].shape[1]), 2, most or MOST_FORECASTS))
    windows = [runs[run][first : first + horizon + 1] for run, first in window_starts(runs, horizon, most)]
    return Trial(windows, lambda forecast, truth: relative_error(frame.scaled(forecast), frame.scaled(truth)))


def decomposed_entrants(decomposition: LinearFits, rank: int, *, stable: bool) -> list[Entrant]:
    caps = (1.0,) if stable else (np.inf, 1.0)
    variants = [
        Estimator(is_exact, cap) for is_exact in (False, True) for cap in caps if rank <= decomposition.usable_rank
    ]
    return [Entrant(decomposition.model(rank, variant), LINEAR, variant) for variant in variants]


def hold_contest(network: Entrant, linear: list[Entrant], parts: Split) -> tuple[Entrant, xr.Dataset]:
    """Validation alone decides. The test data is scored last."""
    validation, test = (trial_on(runs, parts.horizon, network.rollout.frame) for runs in (parts.validation, parts.test))
    network_error, *linear_errors = (validation.mean_error(each.rollout.forecast) for each in (network, *linear))
    finalists = {"network": network, "DMD": linear[int(np.argmin(linear_errors))]}
    kept = "network" if CLEAR_GAIN * network_error < min(linear_errors) else "DMD"
    forecasts: dict[str, Forecast] = {method: finalists[method].rollout.forecast for method in (kept, *finalists)}
    tested = test.assess(forecasts | {"persistence": persistence}, "test")
    validated = xr.DataArray([network_error, min(linear_errors)], {"method": list(finalists)})
    return finalists[kept], tested.assign(validation_error=validated).assign_attrs(kept=kept)


def refitted(winner: Entrant, runs: Runs, parts: Split) -> Entrant:
    """DMD on every sample. A split in time holds out just the part from which a user's forecast will go on."""
    rank = winner.rollout.weights.rank
    whole = LinearFits.of([run for run in runs if len(run) > 1], winner.rollout.frame, rank)
    if whole.usable_rank < rank:
        return winner
    variant = winner.variant or Estimator(is_exact=False, cap=1.0)
    again = winner._replace(rollout=whole.model(rank, variant), network=LINEAR)
    held_out = trial_on(parts.validation + parts.test, parts.horizon, winner.rollout.frame)
    before, after = (held_out.mean_error(each.rollout.forecast) for each in (winner, again))
    return again if after < before else winner


@inert
def verdict(model: xr.Dataset) -> str:
    by_horizon = model.held_out_error
    errors = by_horizon.mean("horizon").to_series().to_dict()
    lines = [
        f"Held-out error at rank {model.attrs['rank']}: relative mean square, over {model.sizes['horizon']} steps of "
        f"{by_horizon.attrs['forecasts']} {by_horizon.attrs['split']} forecast(s)",
        *(f"  {method:<12} {errors[method]:.3g}" for method in ("network", "DMD", "persistence") if method in errors),
    ]
    if model.attrs.get("kept") == "DMD":
        lines.append("The network is no better than DMD on the validation data, so the model is DMD.")
    elif "DMD" in errors and errors["DMD"] > CLEAR_GAIN * errors["network"]:
        lines.append(f"The network has {errors['DMD'] / max(errors['network'], 1e-30):.3g} times less error than DMD.")
    elif "DMD" in errors:
        lines.append("The network is no better than DMD on the test data, although it validated better.")
    if model.attrs.get("refitted"):
        lines.append("After these tests it was fitted again on every sample, so that it knows the latest ones.")
    if errors[model.attrs.get("kept", "network")] >= errors["persistence"]:
        lines.append("The model is no better than assuming that nothing changes. Do not rely on its forecasts.")
    return "\n".join(lines)

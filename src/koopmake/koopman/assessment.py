"""What a model file keeps of how well it forecasts: the error against the horizon, and one example."""

from collections.abc import Sequence
from itertools import chain

import numpy as np
import xarray as xr

from koopmake.koopman.losses import relative_error
from koopmake.koopman.rollout import Rollout

EXAMPLE_VALUES = 1_000_000
BLOCK_VALUES = 500_000


def assess(
    models: dict[str, Rollout], windows: Sequence[np.ndarray], split: str, reencode_every: int | None = None
) -> xr.Dataset:
    """`windows` are (1 + horizon, feature), in the user's units. The example is the first model's, on the first."""
    first, horizon = next(iter(models.values())), len(windows[0]) - 1
    steps, block = np.arange(horizon + 1), max(1, BLOCK_VALUES // windows[0].size)
    errors = []
    with np.errstate(all="ignore"):
        for at in range(0, len(windows), block):
            states = np.array(windows[at : at + block])
            truth = first.frame.scaled(states)
            forecasts = chain(
                (model.predict(states[:, 0], steps, reencode_every) for model in models.values()), [states[:, :1]]
            )
            errors.append([relative_error(first.frame.scaled(forecast), truth)[:, 1:] for forecast in forecasts])
        examples = windows[0], first.predict(windows[0][0], steps, reencode_every)
    shown = np.linspace(0, horizon, np.clip(EXAMPLE_VALUES // windows[0].shape[1], 2, horizon + 1)).round().astype(int)
    # A forecast that overflowed is infinitely wrong, not missing.
    by_horizon = np.nan_to_num(np.concatenate(errors, axis=1, dtype=float), nan=np.inf, posinf=np.inf).mean(axis=1)
    return xr.Dataset(
        {
            "held_out_error": (("method", "horizon"), by_horizon, {"split": split, "forecasts": len(windows)}),
            "example": (("example_source", "example_step", "feature"), np.array(examples)[:, shown]),
        },
        {
            "method": [*models, "persistence"],
            "horizon": np.arange(1, horizon + 1),
            "example_source": ["truth", "forecast"],
            "example_step": shown,
        },
    )


def mean_errors(models: Sequence[Rollout], windows: Sequence[np.ndarray]) -> np.ndarray:
    """Each model's error over the whole horizon."""
    assessment = assess({str(place): model for place, model in enumerate(models)}, windows, "")
    return assessment.held_out_error.values[: len(models)].mean(axis=1)

"""`koopmake.fit`: split the data, find the best linear model, train a network, and keep whichever validates better."""

import hashlib
import logging
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from koopmake.data.quantities import Bounds, Spread
from koopmake.data.runs import Trajectories, trajectories_of
from koopmake.data.scoring import Forecast, Trial, persistence
from koopmake.data.splitting import Runs, split, windows_of
from koopmake.errors import KoopmakeError
from koopmake.koopman.fitting.linear import MOST_VALUES, LinearSearch, refitted
from koopmake.koopman.fitting.network import NetworkFit, network_frame
from koopmake.koopman.fitting.options import FIT_ARCHITECTURES, LARGEST_RANK, FitCall, Fitting
from koopmake.koopman.fitting.verdict import is_clearly_better, verdict
from koopmake.koopman.model import KoopmanModel
from koopmake.koopman.training.supervision import ProgressLines, progress_bar
from koopmake.seeds import random_stream
from koopmake.settings import inert, takes_options
from koopmake.storage.fingerprint import code_fingerprint, words_in
from koopmake.storage.provenance import as_attrs, made_with

QUICK_TRAJECTORIES = 1000
MOST_FORECASTS = 300

log = logging.getLogger(__name__)


@inert
def _fingerprint(settings: Fitting) -> str:
    return code_fingerprint((fit_dataset,), words_in(settings.stated()))


@contextmanager
def checkpoint_in(folder: Path, data: Trajectories, settings: Fitting) -> Iterator[Path]:
    """Named after all that training depends on, so that only the same fit resumes it. Deleted if the block succeeds."""
    digest = hashlib.sha256(f"{settings.stated()}{_fingerprint(settings)}".encode())
    for run in data.runs:
        digest.update(np.ascontiguousarray(run).data)
        digest.update(str(run.shape).encode())
    checkpoint = folder / f".koopmake-{digest.hexdigest()[:16]}.checkpoint.nc"
    yield checkpoint
    checkpoint.unlink(missing_ok=True)


@inert
def _require_suited(data: Trajectories, settings: Fitting, *, is_periodic: bool) -> None:
    if is_periodic and list(data.layout.state.sizes.values()) != [data.layout.size]:
        raise KoopmakeError(
            "Symmetries and the equivariant model need one real variable on a whole periodic 1-D grid, but a state is "
            f"{data.layout.describe()}. Leave those options out."
        )
    if settings.rank and FIT_ARCHITECTURES[settings.architecture].is_periodic:
        raise KoopmakeError("The equivariant model keeps every Fourier mode, so it takes no rank. Leave it out.")


def _trial(runs: Runs, horizon: int, spread: Spread) -> Trial:
    return spread.trial(
        windows_of(runs, horizon, int(np.clip(MOST_VALUES // (horizon * len(spread.mean)), 2, MOST_FORECASTS)))
    )


@inert
def _remarks(search: LinearSearch, rank: int, *, is_searched_model: bool) -> str:
    best, remarks = search.best(), []
    if is_searched_model and best.choice.skipped_share:
        remarks.append(
            f"The first {best.choice.skipped_share:.0%} of the training samples are a transient, and are left out."
        )
    if is_searched_model and not best.choice.may_grow and best.radius > 1.001:
        remarks.append(
            f"Eigenvalues of size up to {best.radius:.4g} were fitted, and are held at 1. Their growth is not reported "
            "as the data's, and neither is its absence."
        )
    if higher := search.rank_that_would_gain(rank):
        remarks.append(
            f"The rank of {rank} costs accuracy: linear models do clearly better with more. Try --rank {higher}."
        )
    elif rank == LARGEST_RANK:
        remarks.append(f"The rank is at its limit of {rank}, which may cost accuracy.")
    return "\n".join(remarks)


def fit_dataset(
    data: Trajectories, settings: Fitting, *, name: str, checkpoint: Path | None, is_watched: bool
) -> xr.Dataset:
    """The content of the model's file. Unfinished work is kept at `checkpoint`."""
    say = print if is_watched else log.info
    say(f"Data: {data.describe()}.")
    is_periodic = bool(settings.symmetries) or FIT_ARCHITECTURES[settings.architecture].is_periodic
    _require_suited(data, settings, is_periodic=is_periodic)
    parts = split(
        data.runs,
        settings.horizon,
        random_stream(settings.seed, "split"),
        QUICK_TRAJECTORIES if settings.quick else None,
    )
    say(f"Split: {parts.description}.")
    spread = Spread.of(parts.train, data.runs, data.layout)
    search = LinearSearch(parts, spread, settings.rank, is_stable=settings.stable)
    searched = search.fits.rollout(search.best().model)

    frame = network_frame(parts.train, spread, search.equilibrium(), settings.rank, is_periodic=is_periodic)
    fitting = NetworkFit(parts, frame, settings, searched[0].weights.rank)
    with progress_bar(fitting.recipe.training.steps) if is_watched else nullcontext(ProgressLines(name)) as report:
        trained, history = fitting.train(checkpoint, report)

    # Validation alone decides. The test data is scored last.
    validation, network = _trial(parts.validation, parts.horizon, spread), fitting.recipe.network
    rivals = [searched]
    if is_periodic:  # the network's start is the DMD that knows the symmetries
        rivals += [
            (fitting.linear_start().capped(cap), network) for cap in (1.0, np.inf)[: 1 if settings.stable else 2]
        ]
    finalists = {
        "network": (trained, network),
        "DMD": min(rivals, key=lambda each: validation.mean_error(each[0].forecast)),
    }
    forecasts: dict[str, Forecast] = {method: rollout.forecast for method, (rollout, _) in finalists.items()}
    forecasts |= {"mean": spread.forecast_mean, "persistence": persistence}
    validated = {method: validation.errors(forecast) for method, forecast in forecasts.items()}
    kept = "network" if is_clearly_better(validated["network"], validated["DMD"]) else "DMD"
    errors = _trial(parts.test, parts.horizon, spread).assess({kept: forecasts[kept]} | forecasts, "test")
    with np.errstate(over="ignore"):
        errors["validation_error"] = "method", [validated[method].mean() for method in errors.method.values]

    is_searched_model = finalists[kept] is searched
    again = refitted(search.best().choice, data.runs, spread) if is_searched_model and parts.is_in_time else None
    rollout, network = again or finalists[kept]
    rollout = rollout.capped(1.0) if settings.stable else rollout
    attrs = {
        "split": parts.description,
        "kept": kept,
        "refitted": int(again is not None),
        "linear_model": search.best().choice._asdict(),
        "remarks": _remarks(search, rollout.weights.rank, is_searched_model=is_searched_model),
        "time_unit": data.clock.unit,
        "settings": {"fit": settings.model_dump(), "training": fitting.recipe.training.model_dump()},
        "seed": settings.seed,
    } | made_with(_fingerprint(settings))
    pieces = [rollout.weights.to_dataset(network, data.clock.dt), data.layout.to_dataset(), rollout.frame.to_dataset()]
    # Where K neither grows nor drifts, no forecast can run away.
    if rollout.weights.rank > rollout.weights.size or rollout.weights.dynamics.spectral_radius() > 1 + 1e-6:
        pieces.append(Bounds.of(data.runs, spread).to_dataset())
    dataset = xr.merge([*pieces, history, errors], combine_attrs="no_conflicts").assign_attrs(as_attrs(attrs))
    say(verdict(dataset))
    return dataset


@takes_options(FitCall)
def fit(data: Any, settings: FitCall) -> KoopmanModel:
    """Learn a Koopman model, and test it against the best linear model, the mean and persistence.

    >>> model = koopmake.fit(data, dt=0.1, rank=21)

    Parameters
    ----------
    data
        An array (trajectory, time, space...) or (time, space), a DataFrame, a DataArray, a Dataset, a path, or a list
        of those with one trajectory each.
    """
    fitting = Fitting(**{name: getattr(settings, name) for name in Fitting.model_fields})
    trajectories, folder = trajectories_of(data, fitting), settings.checkpoints
    with checkpoint_in(Path(folder), trajectories, fitting) if folder else nullcontext() as checkpoint:
        dataset = fit_dataset(
            trajectories, fitting, name="the model", checkpoint=checkpoint, is_watched=settings.progress
        )
    return KoopmanModel(dataset)

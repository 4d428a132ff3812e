"""`koopmake.fit`: split the data, select a model, test it, and write down all that it needs to be used."""

import hashlib
import logging
import math
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from koopmake.data.bands import Bands, watched_features
from koopmake.data.continuing import names_and_arrays, with_held_out
from koopmake.data.quantities import Bounds, Spread
from koopmake.data.runs import Trajectories
from koopmake.data.splitting import Runs, Split, split, split_with
from koopmake.koopman.fitting.linear import refitted
from koopmake.koopman.fitting.options import LARGEST_RANK, FitCall, Fitting
from koopmake.koopman.fitting.selection import Finalist, Selection
from koopmake.koopman.fitting.verdict import verdict
from koopmake.koopman.model import KoopmanModel
from koopmake.koopman.smoothing import Statistics
from koopmake.koopman.training.supervision import ProgressLines, progress_bar
from koopmake.settings import inert, takes_options
from koopmake.storage.fingerprint import code_fingerprint, words_in
from koopmake.storage.formats import as_attrs, made_with
from koopmake.storage.repeats import random_stream

QUICK_TRAJECTORIES = 1000
FAIR, POOR = 0.01, 0.25
"""Errors over the variance."""


log = logging.getLogger(__name__)


@inert
def _fingerprint(settings: Fitting) -> str:
    return code_fingerprint((fit_dataset,), words_in(settings.stated()))


@contextmanager
def checkpoint_in(folder: Path, data: Trajectories, held_out: Runs | None, settings: Fitting) -> Iterator[Path]:
    """Named after all that training depends on, so that only the same fit resumes it. Deleted if the block succeeds."""
    digest = hashlib.sha256(f"{settings.stated()}{_fingerprint(settings)}".encode())
    for run in data.runs + (held_out or []):
        digest.update(np.ascontiguousarray(run).data)
        digest.update(str(run.shape).encode())
    checkpoint = folder / f".koopmake-{digest.hexdigest()[:16]}.checkpoint.nc"
    yield checkpoint
    checkpoint.unlink(missing_ok=True)


@inert
def _remarks(selection: Selection, finalist: Finalist, linear: Finalist) -> str:
    remarks, rank, delays = [], finalist.rollout.weights.rank, finalist.rollout.frame.delays
    if finalist.network.architecture == "lifted":
        channels = rank // math.prod(finalist.network.grid)
        remarks.append(
            f"The model treats the grid as periodic and the dynamics as invariant to shifts. Its latent state has "
            f"{channels} channel(s) at each point, and its spectrum is by wavenumber."
        )
    if delays > 1:
        remarks.append(
            f"The model reads the latest {delays} samples, so `forecast` from a history beats `predict` from one state."
        )
    if best := finalist.search and finalist.search.best():
        if share := best.choice.skipped_share:
            remarks.append(f"The first {share:.0%} of the training samples are a transient, and are left out.")
        if not best.choice.may_grow and best.radius > 1.001:
            remarks.append(
                f"Eigenvalues of size up to {best.radius:.4g} were fitted, and are held at 1. Their growth is not "
                "reported as the data's, and neither is its absence."
            )
    if higher := linear.search and linear.search.rank_that_would_gain(rank):
        remarks.append(
            f"The rank of {rank} costs accuracy: linear models do clearly better with more. Try --rank {higher}."
        )
    elif rank == LARGEST_RANK and not finalist.network.grid:
        remarks.append(f"The rank is at its limit of {rank}, which may cost accuracy.")
    error, kernel = selection.errors(finalist).mean(), min(selection.survey.error_of("kernel", each) for each in (1, 2))
    if error > POOR or (error > FAIR and error > 2 * kernel and not selection.is_invariant):
        remarks.append("No linear latent model does well here. For the best forecast, try `koopmake fit-forecaster`.")
    return "\n".join(remarks)


def _parts(data: Trajectories, held_out: Runs | None, settings: Fitting) -> Split:
    if held_out is not None:
        return split_with(data.runs, held_out, settings.horizon)
    return split(
        data.runs,
        settings.horizon,
        random_stream(settings.seed, "split"),
        QUICK_TRAJECTORIES if settings.quick else None,
    )


def _assessed(
    selection: Selection, finalists: dict[str, Finalist], kept: str, spread: Spread, tested_on: str
) -> tuple[xr.Dataset, dict[int, np.ndarray]]:
    """The errors of every method, and the kept model's misses by the length of its history."""
    history = max(each.rollout.frame.delays for each in finalists.values())
    forecasts = {method: finalists[method].rollout.forecast for method in (kept, *finalists)} | spread.baselines()
    validation, test = selection.trial(history), selection.trial(history, tested_on)
    errors = test.assess(forecasts, tested_on)
    with np.errstate(over="ignore"):
        validated = [
            selection.errors(finalists[method], history).mean()
            if method in finalists
            else validation.mean_error(forecast)
            for method, forecast in forecasts.items()
        ]

    def misses(length: int) -> np.ndarray:
        def forecast(histories: np.ndarray, ahead: np.ndarray) -> np.ndarray:
            return forecasts[kept](histories[:, -length:], ahead)

        return np.concatenate([trial.misses(forecast, watched_features(spread)) for trial in (validation, test)])

    delays = finalists[kept].rollout.frame.delays
    lengths = {1, delays, *(2**power for power in range(delays.bit_length()))}
    return errors.assign(validation_error=("method", validated)), {length: misses(length) for length in lengths}


def fit_dataset(
    data: Trajectories,
    held_out: Runs | None,
    settings: Fitting,
    *,
    name: str,
    checkpoint: Path | None,
    is_watched: bool,
) -> xr.Dataset:
    """The content of the model's file. Unfinished work is kept at `checkpoint`."""
    say = print if is_watched else log.info
    say(f"Data: {data.describe()}.")
    parts = _parts(data, held_out, settings)
    say(f"Split: {parts.description}.")
    spread = Spread.of(parts.train, data.runs, data.layout)
    watch = progress_bar if is_watched else lambda _: nullcontext(ProgressLines(name))
    selection = Selection(data, parts, spread, settings, checkpoint, watch)
    finalists, kept = selection.finalists()
    # The test data is scored last.
    errors, misses = _assessed(selection, finalists, kept, spread, "test" if held_out is None else "validation")

    finalist, trained, linear = finalists[kept], finalists.get("network"), finalists["DMD"]
    again = refitted(finalist.search, data.runs, spread) if finalist.search and parts.is_in_time else None
    rollout, network = again or finalist[:2]
    rollout = rollout.capped(1.0) if settings.stable else rollout
    training = trained and trained.fitting and trained.fitting.recipe.training.model_dump()
    attrs = {
        "split": parts.description,
        "kept": kept,
        "delays": rollout.frame.delays,
        "refitted": int(again is not None),
        "linear_model": linear.search.best().choice._asdict() if linear.search else {"estimator": "by Fourier mode"},
        "remarks": _remarks(selection, finalist, linear),
        "time_unit": data.clock.unit,
        "settings": {"fit": settings.model_dump(), "training": training},
        "seed": settings.seed,
    }
    attrs |= finalist.fitting.linearity(rollout.weights) if finalist.fitting and network.grid else {}
    attrs |= data.drives.to_attrs() | made_with(_fingerprint(settings))
    # Where K neither grows nor drifts, no forecast can run away.
    is_free = (
        rollout.weights.rank > rollout.weights.size
        or data.drives.width
        or rollout.weights.dynamics.spectral_radius() > 1 + 1e-6
    )
    bounds = Bounds.of(data.runs, spread) if is_free else None
    stored: list[Any] = [
        data.layout,
        rollout.frame,
        Bands.of(
            misses,
            spread,
            bounds.growth > 0 if bounds else np.zeros_like(spread.varies),
            sum(map(len, parts.validation + parts.test * (held_out is None))),
        ),
        Statistics.of(rollout, parts.train),
        *([bounds] if bounds else []),
    ]
    pieces = [rollout.weights.to_dataset(network, data.clock.dt), *(each.to_dataset() for each in stored), errors]
    pieces += [trained.history] if trained and trained.history is not None else []
    dataset = xr.merge(pieces, combine_attrs="no_conflicts").assign_attrs(as_attrs(attrs))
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
    named, arrays = names_and_arrays(controls=settings.controls, parameters=settings.parameters)
    given = {name: getattr(settings, name) for name in Fitting.model_fields if name not in ("controls", "parameters")}
    fitting, folder = Fitting.checked(given | named), settings.checkpoints
    trajectories, held_out = with_held_out(data, fitting, settings.validation, arrays)
    with checkpoint_in(Path(folder), trajectories, held_out, fitting) if folder else nullcontext() as checkpoint:
        dataset = fit_dataset(
            trajectories, held_out, fitting, name="the model", checkpoint=checkpoint, is_watched=settings.progress
        )
    return KoopmanModel(dataset)

"""`koopmake.fit`: split, scale, start from DMD, train, and keep whichever of the two validates better."""

import hashlib
import logging
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

import jax
import numpy as np
import xarray as xr

from koopmake.data.trajectories import Trajectories, trajectories_of
from koopmake.errors import KoopmakeError
from koopmake.fingerprint import code_fingerprint
from koopmake.fitting.contest import Entrant, decomposed_entrants, forecast_windows, hold_contest, refitted
from koopmake.fitting.dmd import Decomposition
from koopmake.fitting.framing import KEPT, choose_scaling, networks_frame
from koopmake.fitting.settings import Fitting
from koopmake.fitting.splitting import split
from koopmake.fitting.starting import choose_rank, recipe_for, windows_in
from koopmake.fitting.verdict import verdict
from koopmake.koopman import model_file
from koopmake.koopman.baseline import stabilised
from koopmake.koopman.dynamics import capped
from koopmake.koopman.model import KoopmanModel
from koopmake.koopman.progress import ProgressLines, progress_bar
from koopmake.koopman.protocol import starting_models
from koopmake.koopman.rollout import Rollout
from koopmake.koopman.supervision import train_supervised
from koopmake.koopman.training import Diverged, Trainer
from koopmake.provenance import as_attrs, made_with
from koopmake.seeds import random_stream

QUICK_TRAJECTORIES = 1000

log = logging.getLogger(__name__)


@contextmanager
def checkpoint_in(folder: Path, data: Trajectories, settings: Fitting) -> Iterator[Path]:
    """Named after all that training depends on, so that only the same fit resumes it. Deleted if the block succeeds."""
    digest = hashlib.sha256(f"{settings.model_dump_json()}{code_fingerprint(__name__)}".encode())
    for run in data.runs:
        digest.update(np.ascontiguousarray(run).data)
        digest.update(str(run.shape).encode())
    checkpoint = folder / f".koopmake-{digest.hexdigest()[:16]}.checkpoint.nc"
    yield checkpoint
    checkpoint.unlink(missing_ok=True)


def _require_periodic_line(data: Trajectories) -> None:
    if list(data.layout.state.sizes.values()) != [data.layout.size]:
        raise KoopmakeError(
            "Symmetries and the equivariant model need one real variable on a periodic 1-D grid, but a state is "
            f"{data.layout.describe()}. Leave those options out."
        )


def fit_dataset(
    data: Trajectories, settings: Fitting, *, name: str, checkpoint: Path | None, is_watched: bool
) -> xr.Dataset:
    """The content of the model's file. Unfinished work is kept at `checkpoint`."""
    say = print if is_watched else log.info
    say(f"Data: {data.describe()}.")
    if is_periodic := bool(settings.symmetries) or settings.architecture == "equivariant":
        _require_periodic_line(data)
    most = QUICK_TRAJECTORIES if settings.quick else None
    parts = split(data.runs, settings.horizon, random_stream(settings.seed, "split"), most)
    say(f"Split: {parts.description}.")
    scaling = choose_scaling(parts, data.layout, is_periodic=is_periodic)
    decomposition = Decomposition.of(parts.train, scaling, max(KEPT, settings.rank or 0))
    frame = networks_frame(decomposition, is_periodic=is_periodic)
    train = windows_in(frame, parts.train, parts.horizon)
    recipe = recipe_for(settings, len(train))
    validation = windows_in(frame, parts.validation, parts.horizon, recipe.training.validation_trajectories)
    rank = choose_rank(settings, train, decomposition, forecast_windows(parts.validation, parts.horizon))
    (start,) = starting_models(recipe.network, rank, recipe.training, train, random_stream(settings.seed, "weights"))
    checked_on = forecast_windows(parts.validation, parts.horizon, len(validation))
    best_start = stabilised(Rollout(jax.device_put(start), frame), checked_on, 1.0 if settings.stable else np.inf)

    trainer = Trainer("the model", settings.seed, recipe.training, train, validation)
    with progress_bar(recipe.training.steps) if is_watched else nullcontext(ProgressLines(name)) as report:
        try:
            # Growth that the horizon would magnify beyond repair is no place to start from.
            trained, history = train_supervised(trainer, [capped(start, np.exp(3 / parts.horizon))], checkpoint, report)
        except Diverged:
            say("The network's training diverged, so it stays at its linear start.")
            trained, history = best_start.weights, xr.Dataset()

    network = Entrant(Rollout(jax.device_put(trained), frame), recipe.network)
    rivals = [Entrant(best_start, recipe.network), *decomposed_entrants(decomposition, rank, stable=settings.stable)]
    winner, errors = hold_contest(network, rivals, parts)
    saved = refitted(winner, data.runs, parts) if parts.is_in_time and errors.kept == "DMD" else winner
    attrs = {
        "split": parts.description,
        "refitted": int(saved is not winner),
        "time_unit": data.clock.unit,
        "settings": {"fit": settings.model_dump(), "training": recipe.training.model_dump()},
        "seed": settings.seed,
    } | made_with(code_fingerprint(__name__))
    weights = model_file.to_dataset(saved.rollout.weights, saved.network, data.clock.dt)
    pieces = weights, data.layout.to_dataset(), saved.rollout.frame.to_dataset(), history, errors
    dataset = xr.merge(pieces, combine_attrs="no_conflicts").assign_attrs(as_attrs(attrs))
    say(verdict(dataset))
    return dataset


def fit(data: Any, *, checkpoints: str | Path | None = None, progress: bool = True, **options: Any) -> KoopmanModel:
    """Learn a Koopman autoencoder. docs/own-data.md lists the options, such as dt, rank and stable.

    `data` is an array (trajectory, time, space...) or (time, space), a DataArray, a Dataset, a path, or a list of
    those with one trajectory each. With a folder for `checkpoints`, the same call continues after an interruption.

    >>> model = koopmake.fit(data, dt=0.1, rank=21)
    """
    settings = Fitting.checked(options)
    trajectories = trajectories_of(data, settings)
    with checkpoint_in(Path(checkpoints), trajectories, settings) if checkpoints else nullcontext() as checkpoint:
        dataset = fit_dataset(trajectories, settings, name="the model", checkpoint=checkpoint, is_watched=progress)
    return KoopmanModel(dataset)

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

from koopmake.data.runs import Trajectories, trajectories_of
from koopmake.data.scoring import Trial
from koopmake.data.splitting import Runs, split, window_starts
from koopmake.errors import KoopmakeError
from koopmake.koopman.dmd import MOST_PAIRS, Decomposition, condensed
from koopmake.koopman.fitting.contest import Entrant, decomposed_entrants, hold_contest, refitted, trial_on, verdict
from koopmake.koopman.fitting.linear import LinearFits
from koopmake.koopman.fitting.options import FIT_ARCHITECTURES, FitCall, Fitting
from koopmake.koopman.fitting.scaling import KEPT, choose_scaling, networks_frame
from koopmake.koopman.frame import Frame
from koopmake.koopman.model import KoopmanModel
from koopmake.koopman.rollout import Rollout, stabilised
from koopmake.koopman.settings import QUICK, Recipe
from koopmake.koopman.training.schedule import starting_models
from koopmake.koopman.training.supervision import ProgressLines, begun_or_resumed, progress_bar, train_supervised
from koopmake.koopman.training.trainer import Diverged, Trainer
from koopmake.koopman.windows import Windows
from koopmake.seeds import random_stream
from koopmake.settings import takes_options
from koopmake.storage.fingerprint import code_fingerprint, words_in
from koopmake.storage.provenance import as_attrs, made_with

FEWEST_STEPS, STEPS_PER_WINDOW = 1500, 10
LOST_ENERGY = 1e-6
LARGEST_CHOSEN_RANK = 32
BLOCK = 256


def recipe_for(settings: Fitting, windows: int) -> Recipe:
    architecture = FIT_ARCHITECTURES[settings.architecture]
    recipe = architecture.quick_recipe if settings.quick else architecture.recipe
    needed = QUICK.training.steps if settings.quick else max(FEWEST_STEPS, STEPS_PER_WINDOW * windows)
    steps = settings.steps or min(recipe.training.steps, needed)
    changes = {
        "steps": steps,
        "warmup_steps": min(recipe.training.warmup_steps, steps // 10),
        "symmetries": settings.symmetries,
        "stable": settings.stable,
    }
    return recipe.model_copy(update={"training": recipe.training.model_copy(update=changes)})


def windows_in(frame: Frame, runs: Runs, horizon: int, most: int | None = None) -> Windows:
    starts = window_starts(runs, horizon, most)
    firsts = np.cumsum([0, *map(len, runs)])
    snapshots = np.empty((firsts[-1], len(frame.seen(runs[0][0]))), np.float32)
    for run, first in zip(runs, firsts, strict=False):
        for at in range(0, len(run), BLOCK):
            snapshots[first + at : first + min(at + BLOCK, len(run))] = frame.seen(run[at : at + BLOCK])
    # Shuffled, because the linear start reads only the first few thousand.
    places = np.random.default_rng(0).permutation(firsts[starts[:, 0]] + starts[:, 1]).astype(np.int32)
    return Windows(jax.device_put(snapshots), jax.device_put(places), horizon)


def choose_rank(settings: Fitting, train: Windows, decomposition: LinearFits, validation: Trial) -> int:
    """Enough to hold nearly all of the training data, or more if DMD then validates clearly better."""
    size = train.snapshots.shape[1]
    if FIT_ARCHITECTURES[settings.architecture].is_periodic:
        if settings.rank:
            raise KoopmakeError("The equivariant model keeps every Fourier mode, so it takes no rank. Leave it out.")
        return size
    if settings.rank:
        if settings.rank > size:
            raise KoopmakeError(f"The training data spans only {size} dimensions, so the rank can be at most {size}.")
        return settings.rank
    energies = Decomposition.of(condensed(train.pairs(MOST_PAIRS), settings.symmetries)).energies
    holding = 1 + int((1 - np.cumsum(energies) / energies.sum() > LOST_ENERGY).sum())
    return min(max(holding, decomposition.validated_rank(validation, LARGEST_CHOSEN_RANK)), size, LARGEST_CHOSEN_RANK)


QUICK_TRAJECTORIES = 1000

log = logging.getLogger(__name__)


@contextmanager
def checkpoint_in(folder: Path, data: Trajectories, settings: Fitting) -> Iterator[Path]:
    """Named after all that training depends on, so that only the same fit resumes it. Deleted if the block succeeds."""
    digest = hashlib.sha256(
        f"{settings.model_dump_json()}{code_fingerprint((fit_dataset,), words_in(settings.stated()))}".encode()
    )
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
    if is_periodic := bool(settings.symmetries) or FIT_ARCHITECTURES[settings.architecture].is_periodic:
        _require_periodic_line(data)
    most = QUICK_TRAJECTORIES if settings.quick else None
    parts = split(data.runs, settings.horizon, random_stream(settings.seed, "split"), most)
    say(f"Split: {parts.description}.")
    scaling = choose_scaling(parts, data.layout, is_periodic=is_periodic)
    decomposition = LinearFits.of(parts.train, scaling, max(KEPT, settings.rank or 0))
    frame = networks_frame(scaling, decomposition.dmd, is_periodic=is_periodic)
    train = windows_in(frame, parts.train, parts.horizon)
    recipe = recipe_for(settings, len(train))
    validation = windows_in(frame, parts.validation, parts.horizon, recipe.training.validation_trajectories)
    rank = choose_rank(settings, train, decomposition, trial_on(parts.validation, parts.horizon, frame))
    (start,) = starting_models(recipe.network, rank, recipe.training, train, random_stream(settings.seed, "weights"))
    checked_on = trial_on(parts.validation, parts.horizon, frame, len(validation))
    best_start = stabilised(Rollout(jax.device_put(start), frame), checked_on, 1.0 if settings.stable else np.inf)

    trainer = Trainer("the model", settings.seed, recipe.training, train, validation)
    with progress_bar(recipe.training.steps) if is_watched else nullcontext(ProgressLines(name)) as report:
        try:
            # Growth that the horizon would magnify beyond repair is no place to start from.
            trained, history = train_supervised(
                trainer,
                begun_or_resumed(trainer, [start.capped(np.exp(3 / parts.horizon))], checkpoint),
                checkpoint,
                report,
            )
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
    } | made_with(code_fingerprint((fit_dataset,), words_in(settings.stated())))
    weights = saved.rollout.weights.to_dataset(saved.network, data.clock.dt)
    pieces = weights, data.layout.to_dataset(), saved.rollout.frame.to_dataset(), history, errors
    dataset = xr.merge(pieces, combine_attrs="no_conflicts").assign_attrs(as_attrs(attrs))
    say(verdict(dataset))
    return dataset


@takes_options(FitCall)
def fit(data: Any, settings: FitCall) -> KoopmanModel:
    """Learn a Koopman model, and test it against simple baselines.

    >>> model = koopmake.fit(data, dt=0.1, rank=21)

    Parameters
    ----------
    data
        An array (trajectory, time, space...) or (time, space), a DataArray, a Dataset, a path, or a list of those
        with one trajectory each.
    """
    fitting = Fitting(**{name: getattr(settings, name) for name in Fitting.model_fields})
    trajectories, folder = trajectories_of(data, fitting), settings.checkpoints
    with checkpoint_in(Path(folder), trajectories, fitting) if folder else nullcontext() as checkpoint:
        dataset = fit_dataset(
            trajectories, fitting, name="the model", checkpoint=checkpoint, is_watched=settings.progress
        )
    return KoopmanModel(dataset)

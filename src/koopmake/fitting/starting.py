"""What training starts from: a recipe sized to the data, the data as the networks see it, and a rank."""

import jax
import numpy as np

from koopmake.errors import KoopmakeError
from koopmake.fitting.dmd import Decomposition
from koopmake.fitting.settings import Fitting
from koopmake.fitting.splitting import Runs, window_starts
from koopmake.koopman.frame import Frame
from koopmake.koopman.linear_start import principal_energies
from koopmake.koopman.recipes import DENSE, EQUIVARIANT, QUICK
from koopmake.koopman.settings import Recipe
from koopmake.koopman.windows import Windows

FEWEST_STEPS, STEPS_PER_WINDOW = 1500, 10
LOST_ENERGY = 1e-6
LARGEST_CHOSEN_RANK = 32
BLOCK = 256


def recipe_for(settings: Fitting, windows: int) -> Recipe:
    recipe = EQUIVARIANT if settings.architecture == "equivariant" else QUICK if settings.quick else DENSE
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


def choose_rank(settings: Fitting, train: Windows, decomposition: Decomposition, validation: Runs) -> int:
    """Enough to hold nearly all of the training data, or more if DMD then validates clearly better."""
    size = train.snapshots.shape[1]
    if settings.architecture == "equivariant":
        if settings.rank:
            raise KoopmakeError("The equivariant model keeps every Fourier mode, so it takes no rank. Leave it out.")
        return size
    if settings.rank:
        if settings.rank > size:
            raise KoopmakeError(f"The training data spans only {size} dimensions, so the rank can be at most {size}.")
        return settings.rank
    energies = principal_energies(train, settings.symmetries)
    holding = 1 + int((1 - np.cumsum(energies) / energies.sum() > LOST_ENERGY).sum())
    return min(max(holding, decomposition.validated_rank(validation, LARGEST_CHOSEN_RANK)), size, LARGEST_CHOSEN_RANK)

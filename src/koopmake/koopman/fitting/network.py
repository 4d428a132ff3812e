"""The network that `fit` trains: what it sees of the data, its rank and recipe, and its run from the linear start."""

import logging
from pathlib import Path

import jax
import numpy as np
import xarray as xr

from koopmake.data.quantities import SAMPLED_VALUES, Spread, error_in, sampled_states
from koopmake.data.splitting import Runs, Split, window_starts, windows_of
from koopmake.errors import KoopmakeError
from koopmake.koopman.dmd import MOST_PAIRS, Decomposition, condensed
from koopmake.koopman.fitting.linear import leading_directions
from koopmake.koopman.fitting.options import FIT_ARCHITECTURES, Fitting
from koopmake.koopman.frame import Frame
from koopmake.koopman.rollout import Rollout
from koopmake.koopman.settings import QUICK, Recipe
from koopmake.koopman.training.schedule import starting_models
from koopmake.koopman.training.supervision import Report, begun_or_resumed, train_supervised
from koopmake.koopman.training.trainer import Diverged, Trainer
from koopmake.koopman.windows import Windows
from koopmake.seeds import random_stream

TYPICAL_SIZE = 0.25
"""The root mean square of the paper's data, on which the recipes were tuned."""
NEAR, FAR = 0.2, 10
"""In standard deviations of the data."""
LARGEST_UNPROJECTED, KEPT = 256, 128

FEWEST_STEPS, STEPS_PER_WINDOW = 1500, 10
LOST_ENERGY = 1e-6
LARGEST_CHOSEN_RANK = 32
ROWS_AT_ONCE = 256

log = logging.getLogger(__name__)


def _origin(spread: Spread, rest: np.ndarray) -> np.ndarray:
    """The state of rest, since the losses are relative to the distance from it. That is often exactly zero."""

    def distance(offset: np.ndarray) -> float:
        with np.errstate(over="ignore"):
            return float(np.sqrt(error_in(spread.weighted(spread.deviation))(offset, 0 * offset)))

    if min(distance(rest), distance(spread.mean)) < NEAR:
        return np.where(spread.varies, 0, spread.mean)
    return rest if distance(rest - spread.mean) < FAR else spread.mean


def network_frame(train: Runs, spread: Spread, rest: np.ndarray, rank: int | None, *, is_periodic: bool) -> Frame:
    """A large state is cut down before the networks, so their cost does not grow with the grid."""
    origin, size = _origin(spread, rest), len(rest)
    scale = np.maximum(spread.size_of(sampled_states(train) - origin), spread.deviation) / TYPICAL_SIZE
    # For a periodic field, a shift must change nothing.
    frame = Frame(np.full(size, origin.mean()), np.full(size, scale.max())) if is_periodic else Frame(origin, scale)
    if size <= LARGEST_UNPROJECTED:
        return frame
    if not is_periodic:
        states = [frame.scaled(state) for state in windows_of(train, 0, max(50, min(1000, SAMPLED_VALUES // size)))]
        return frame.onto(leading_directions(states, max(KEPT, rank or 0)).astype(np.float32))
    from scipy.signal import resample  # slow to import, and seldom needed

    # A coarser grid has the same symmetries. An odd one has no zigzag mode, which would not be orthonormal.
    kept = LARGEST_UNPROJECTED - 1
    return frame.onto(resample(np.eye(kept, dtype=np.float32), size) * np.float32(np.sqrt(kept / size)))


def _recipe(settings: Fitting, windows: int) -> Recipe:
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


ROWS_AT_ONCE = 256


def _windows_in(frame: Frame, runs: Runs, horizon: int, most: int | None = None) -> Windows:
    starts = window_starts(runs, horizon, most)
    firsts = np.cumsum([0, *map(len, runs)])
    snapshots = np.empty((firsts[-1], len(frame.seen(runs[0][0]))), np.float32)
    for run, first in zip(runs, firsts, strict=False):
        for at in range(0, len(run), ROWS_AT_ONCE):
            snapshots[first + at : first + min(at + ROWS_AT_ONCE, len(run))] = frame.seen(run[at : at + ROWS_AT_ONCE])
    # Shuffled, because the linear start reads only the first few thousand.
    places = np.random.default_rng(0).permutation(firsts[starts[:, 0]] + starts[:, 1]).astype(np.int32)
    return Windows(jax.device_put(snapshots), jax.device_put(places), horizon)


def _rank(settings: Fitting, train: Windows, linear_rank: int) -> int:
    """Enough to hold nearly all of the training data, and no fewer than the best linear model needs."""
    size = train.snapshots.shape[1]
    if FIT_ARCHITECTURES[settings.architecture].is_periodic:
        return size
    if settings.rank:
        if settings.rank > size:
            raise KoopmakeError(f"The training data spans only {size} dimensions, so the rank can be at most {size}.")
        return settings.rank
    energies = Decomposition.of(condensed(train.pairs(MOST_PAIRS), settings.symmetries)).energies
    holding = 1 + int((1 - np.cumsum(energies) / energies.sum() > LOST_ENERGY).sum())
    return min(max(holding, linear_rank), size, LARGEST_CHOSEN_RANK)


class NetworkFit:
    def __init__(self, parts: Split, frame: Frame, settings: Fitting, linear_rank: int) -> None:
        train = _windows_in(frame, parts.train, parts.horizon)
        self.frame, self.recipe = frame, _recipe(settings, len(train))
        network, training = self.recipe.network, self.recipe.training
        validation = _windows_in(frame, parts.validation, parts.horizon, training.validation_trajectories)
        rank, random = _rank(settings, train, linear_rank), random_stream(settings.seed, "weights")
        (self._start,) = starting_models(network, rank, training, train, random)
        self._trainer = Trainer("the model", settings.seed, training, train, validation)

    def linear_start(self) -> Rollout:
        return Rollout(jax.device_put(self._start), self.frame)

    def train(self, checkpoint: Path | None, report: Report) -> tuple[Rollout, xr.Dataset]:
        """The best validated weights, and the history."""
        # Growth that the horizon would magnify beyond repair is no place to start from.
        start = self._start.capped(np.exp(3 / self._trainer.train.horizon))
        state = begun_or_resumed(self._trainer, [start], checkpoint)
        try:
            weights, history = train_supervised(self._trainer, state, checkpoint, report)
        except Diverged:
            log.info(
                "The network's training diverged by step %d, so it keeps its best weights before.", state.steps_taken
            )
            weights, history = state.outcome()
        return Rollout(jax.device_put(weights), self.frame), history

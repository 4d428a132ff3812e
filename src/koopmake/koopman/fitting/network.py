"""The networks that `fit` trains: what they see of the data, their rank and recipe, and their training."""

import logging
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any, cast

import jax
import numpy as np
import xarray as xr

from koopmake.data.quantities import SAMPLED_VALUES, Spread, error_in, sampled_states
from koopmake.data.splitting import Runs, Split, window_starts, windows_of
from koopmake.errors import KoopmakeError
from koopmake.koopman.autoencoder import Autoencoder
from koopmake.koopman.dmd import MOST_PAIRS, Decomposition, condensed
from koopmake.koopman.fitting.linear import leading_directions
from koopmake.koopman.fitting.options import Fitting
from koopmake.koopman.frame import TYPICAL_SIZE, Frame
from koopmake.koopman.losses import evaluate
from koopmake.koopman.rollout import Rollout
from koopmake.koopman.settings import LIFTED, QUICK, Network, Recipe
from koopmake.koopman.training.schedule import starting_models
from koopmake.koopman.training.supervision import Report, begun_or_resumed, train_supervised
from koopmake.koopman.training.trainer import Diverged, Trainer
from koopmake.koopman.windows import NO_INPUTS, Inputs, Windows
from koopmake.storage.repeats import random_stream

NEAR, FAR = 0.2, 10
"""In standard deviations of the data."""
LARGEST_UNPROJECTED, KEPT = 256, 128

FEWEST_STEPS, STEPS_PER_WINDOW = 1500, 10
LOST_ENERGY = 1e-6
LARGEST_CHOSEN_RANK, EXTENDED_RANK = 32, 32
ROWS_AT_ONCE = 256
BATCH_POINTS, TRAINING_POINTS, VALIDATION_POINTS = 4096, 12_000_000, 32_768
"""The lifted model's budgets, in points of the grid: of a step's forecasts, of all of them, and of a validation."""

log = logging.getLogger(__name__)


def _origin(spread: Spread, rest: np.ndarray) -> np.ndarray:
    """The state of rest, since the losses are relative to the distance from it. That is often exactly zero."""

    def distance(offset: np.ndarray) -> float:
        with np.errstate(over="ignore"):
            return float(np.sqrt(error_in(spread.weighted(spread.deviation))(offset, 0 * offset)))

    if min(distance(rest), distance(spread.mean)) < NEAR:
        return np.where(spread.varies, 0, spread.mean)
    return rest if distance(rest - spread.mean) < FAR else spread.mean


def network_frame(train: Runs, spread: Spread, rest: np.ndarray, drives: Frame, delays: int = 1) -> Frame:
    origin = _origin(spread, rest)
    scale = np.maximum(spread.size_of(sampled_states(train)[:, : len(rest)] - origin), spread.deviation) / TYPICAL_SIZE
    return drives.about(origin, scale, train, delays)


def grid_frame(train: Runs, spread: Spread, rest: np.ndarray, drives: Frame, channels: np.ndarray) -> Frame:
    """Alike at every point, so that a shift changes nothing. `channels` is (point, channel): the features' numbers."""

    def uniform(values: np.ndarray, over: Callable[..., np.ndarray] = np.mean) -> np.ndarray:
        alike = np.empty(channels.size)
        alike[channels] = over(values[channels], axis=0)
        return alike

    frame = network_frame(train, spread._replace(mean=uniform(spread.mean)), uniform(rest), drives)
    origin, scale = cast(tuple[np.ndarray, np.ndarray], frame[:2])
    return frame._replace(origin=uniform(origin), scale=uniform(scale, np.max), order=channels.ravel())


def cut_down(frame: Frame, train: Runs, rank: int | None) -> Frame:
    """A large state is cut down before dense networks, so their cost does not grow with the grid."""
    if (size := len(cast(np.ndarray, frame.origin))) <= LARGEST_UNPROJECTED:
        return frame
    if frame.order is None:
        windows = windows_of(train, frame.delays - 1, max(50, min(1000, SAMPLED_VALUES // size)))
        vectors = [frame.scaled(frame.vectors(window)) for window in windows]
        return frame.onto(leading_directions(vectors, max(KEPT, rank or 0)).astype(np.float32))
    from scipy.signal import resample  # slow to import, and seldom needed

    # A coarser grid has the same symmetries. An odd one has no zigzag mode, which would not be orthonormal.
    kept = LARGEST_UNPROJECTED - 1
    return frame.onto(resample(np.eye(kept, dtype=np.float32), size) * np.float32(np.sqrt(kept / size)))


def windows_in(frame: Frame, runs: Runs, horizon: int, most: int | None = None) -> Windows:
    if most is not None:
        runs = windows_of(runs, horizon + frame.delays - 1, most)
    vectors = [frame.vectors(run) for run in runs]
    starts, firsts = window_starts(vectors, horizon), np.cumsum([0, *map(len, vectors)])
    snapshots = np.empty((firsts[-1], len(frame.seen(vectors[0][0]))), np.float32)
    for run, first in zip(vectors, firsts, strict=False):
        for at in range(0, len(run), ROWS_AT_ONCE):
            snapshots[first + at : first + min(at + ROWS_AT_ONCE, len(run))] = frame.seen(run[at : at + ROWS_AT_ONCE])
    drives = NO_INPUTS
    if count := frame.drive_count:
        controls, features = frame.inputs(np.concatenate([run[frame.delays - 1 :, None, -count:] for run in runs]))
        drives = Inputs(None if controls is None else controls[:, 0], features)
    # Shuffled, because the linear start reads only the first few thousand.
    places = np.random.default_rng(0).permutation(firsts[starts[:, 0]] + starts[:, 1]).astype(np.int32)
    return Windows(jax.device_put(snapshots), jax.device_put(places), horizon, jax.device_put(drives))


def dmd_on_grid(frame: Frame, parts: Split, grid: tuple[int, ...]) -> tuple[Rollout, Network]:
    """DMD by Fourier mode, as a lifted model with nothing lifted."""
    size, network = len(cast(np.ndarray, frame.origin)), Network(architecture="lifted", grid=grid)
    data = windows_in(frame, parts.train, 1, int(np.clip(SAMPLED_VALUES // (2 * size), 50, 20_000)))
    return Rollout(
        Autoencoder.create(network, size, size, np.random.default_rng(0)).linear_start(data, ()), frame
    ), network


def _recipe(settings: Fitting, architecture: str, data: Windows, grid: tuple[int, ...], variables: int) -> Recipe:
    usual = settings.recipe_for(architecture).training
    needed = QUICK.training.steps if settings.quick else max(FEWEST_STEPS, STEPS_PER_WINDOW * len(data))
    network: dict[str, Any] = {}
    training: dict[str, Any] = {"symmetries": settings.symmetries, "stable": settings.stable}
    if grid:
        # With parameters, each forecast has a K and filters of its own.
        points, cost = math.prod(grid), 1 if data.drives.features is None else 4
        batch = int(np.clip(BATCH_POINTS // points, 2, usual.batch_size))
        needed = needed if settings.quick else max(FEWEST_STEPS, TRAINING_POINTS // (cost * batch * points))
        network = {"grid": grid, "extra_channels": max(LIFTED.network.extra_channels, 2 * variables)}
        training |= {
            "batch_size": batch,
            "validation_trajectories": int(
                np.clip(VALIDATION_POINTS // points, 3, usual.validation_trajectories or 32)
            ),
            "symmetries": [each for each in settings.symmetries if each != "shift"],
        }
    steps = settings.steps or min(usual.steps, needed)
    training |= {"steps": steps, "warmup_steps": min(usual.warmup_steps, steps // 10)}
    return settings.recipe_for(architecture, network=network, training=training)


def _rank(settings: Fitting, architecture: str, train: Windows, linear_rank: int) -> int:
    """Enough to hold nearly all of the training data, and no fewer than the best linear model needs."""
    size = train.snapshots.shape[1]
    if architecture == "extended":
        if (settings.rank or size + 1) <= size:
            raise KoopmakeError(f"The extended model adds to a state's {size} values, so its rank should be higher.")
        return settings.rank or size + EXTENDED_RANK
    if settings.rank:
        if settings.rank > size:
            raise KoopmakeError(
                f"This network sees {size} values, so its rank can be at most {size}. Leave the architecture out."
            )
        return settings.rank
    energies = Decomposition.of(condensed(train.pairs(MOST_PAIRS), settings.symmetries)).energies
    holding = 1 + int((1 - np.cumsum(energies) / energies.sum() > LOST_ENERGY).sum())
    return min(max(holding, linear_rank), size, LARGEST_CHOSEN_RANK)


class NetworkFit:
    """`grid` is given for the lifted model."""

    def __init__(
        self,
        parts: Split,
        frame: Frame,
        settings: Fitting,
        architecture: str,
        linear_rank: int,
        grid: tuple[int, ...] = (),
    ) -> None:
        train = windows_in(frame, parts.train, parts.horizon)
        size = train.snapshots.shape[1]
        self.frame, self.recipe = frame, _recipe(settings, architecture, train, grid, size // math.prod(grid))
        network, training = self.recipe.network, self.recipe.training
        validation = windows_in(frame, parts.validation, parts.horizon, training.validation_trajectories)
        rank = size if grid or settings.is_periodic else _rank(settings, architecture, train, linear_rank)
        self._starts = starting_models(network, rank, training, train, random_stream(settings.seed, "weights"))
        self.trainer = Trainer("the model", settings.seed, training, train, validation)

    def linear_start(self) -> Rollout:
        return Rollout(jax.device_put(self._starts[0]), self.frame)

    def train(self, checkpoint: Path | None, report: Report) -> tuple[Rollout, xr.Dataset]:
        """The best validated weights, and the history."""
        # Growth that the horizon would magnify beyond repair is no place to start from.
        starts = [start.capped(np.exp(3 / self.trainer.train.horizon)) for start in self._starts]
        state = begun_or_resumed(self.trainer, starts, checkpoint)
        try:
            weights, history = train_supervised(self.trainer, state, checkpoint, report)
        except Diverged:
            log.info(
                "The network's training diverged by step %d, so it keeps its best weights before.", state.steps_taken
            )
            weights, history = state.outcome()
        return Rollout(jax.device_put(weights), self.frame), history

    def linearity(self, weights: Autoencoder) -> dict[str, float]:
        """The paper's L1, and its L5 with the latent mean removed, on validation data."""
        losses = evaluate(weights, self.trainer.validation, ("autoencoder", "linearity"), centred=True)
        return {"round_trip_loss": losses["autoencoder"].mean(), "centred_linearity_loss": losses["linearity"].mean()}

"""What the training settings mean: which candidates start, and which stages they go through."""

from typing import NamedTuple

import jax
import numpy as np

from koopmake.koopman.autoencoder import Autoencoder
from koopmake.koopman.settings import Network, Training
from koopmake.koopman.windows import Windows

ALL_TERMS = (1, 1, 1, 1, 1)
AUTOENCODER_TERMS = (1, 1, 1, 0, 0)


class Stage(NamedTuple):
    steps: int
    validate_every: int
    active_terms: tuple[int, ...] = ALL_TERMS
    is_trial: bool = False
    """Trials keep a constant rate and never stop early."""


def plan_stages(settings: Training, windows: int) -> list[Stage]:
    epoch = -(-windows // settings.batch_size)
    stages = []
    if search := settings.search:
        stages.append(Stage(search.autoencoder_epochs * epoch, epoch, AUTOENCODER_TERMS, is_trial=True))
        stages.append(Stage(search.epochs * epoch, epoch, is_trial=True))
    if settings.epochs:
        stages.append(Stage(settings.epochs * epoch, epoch))
    else:
        stages.append(Stage(settings.steps, settings.validate_every))
    return [stage for stage in stages if stage.steps]


def rate_shares(settings: Training, stage: Stage, steps: np.ndarray) -> np.ndarray:
    """The share of its rate that a candidate uses at `steps`: a linear warm-up, a hold, then a cosine decay."""
    warmed = np.minimum((steps + 1) / (settings.warmup_steps + 1), 1)
    final = 1 if stage.is_trial else settings.final_rate_share
    held = settings.held_share * stage.steps
    angle = np.pi * np.maximum(steps - held, 0) / (stage.steps - held)
    return (warmed * (final + (1 - final) * (1 + np.cos(angle)) / 2)).astype(np.float32)


def starting_models(
    network: Network, rank: int, settings: Training, data: Windows, random: np.random.Generator
) -> list[Autoencoder]:
    """One model for each trial, taking the starts in turn; without a search, one for each start."""
    count = settings.search.trials if settings.search else len(settings.starts)
    models = []
    for trial in range(count):
        model = Autoencoder.create(network, data.snapshots.shape[1], rank, random)
        is_linear = settings.starts[trial % len(settings.starts)] == "linear"
        # Drives have no start but their least-squares effect.
        models.append(
            model.linear_start(data, settings.symmetries) if is_linear or jax.tree.leaves(data.drives) else model
        )
    return models


def inherited(previous: Autoencoder, rate: float, settings: Training) -> tuple[Autoencoder, Training]:
    """A homotopy link's start and settings, from the model of half its time step and the rate that trained it.

    Only a chain's first model searches. As the authors' do, the links go on at the rate that it found.
    """
    start = previous.with_dynamics(previous.dynamics.squared()) if settings.square_dynamics else previous
    return start, settings.model_copy(update={"search": None, "learning_rate": rate}) if settings.search else settings


def learning_rates(settings: Training, count: int, random: np.random.Generator) -> np.ndarray:
    if search := settings.search:
        return np.exp(random.uniform(np.log(search.lowest_rate), np.log(search.highest_rate), count))
    return np.full(count, settings.learning_rate)

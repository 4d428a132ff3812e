"""The schema of config/config.yaml."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from koopmake.koopman.settings import Network, Training
from koopmake.lorenz.settings import Lorenz
from koopmake.pde.settings import FAMILIES, POINTS
from koopmake.pipeline.catalogue import ALL_RANKS
from koopmake.settings import Count, Positive, Settings, Whole

Trajectories = Annotated[Count, Field(ge=len(FAMILIES), le=1_000_000)]
Rank = Annotated[Count, Field(le=POINTS)]


class Seeds(Settings):
    data: Whole
    training: Whole


class DataSizes(Settings):
    train: Trajectories
    validation: Trajectories
    development: Trajectories
    test: Trajectories
    solver_step: Annotated[Positive, Field(ge=1e-6)]


class Recipe(Settings):
    network: Network
    training: Training


class Study(Recipe):
    """One equation's data and models."""

    data: DataSizes
    overrides: dict[str, dict[str, Any]] = Field(default_factory=dict)
    """From a pattern of model names to the part of the recipe that differs for them."""


class IdentityTrials(Settings):
    trials: Annotated[Count, Field(ge=6, le=10_000)]
    steps: Count
    learning_rate: Positive


def _spell_out_all(ranks: Any) -> Any:
    return list(ALL_RANKS) if ranks == "all" else ranks


class Cluster(Settings):
    """Time limits, in minutes."""

    training_minutes: Count
    other_minutes: Count


class Config(Settings):
    preset: str
    seeds: Seeds
    sweep_ranks: Annotated[tuple[Rank, ...], Field(min_length=1), BeforeValidator(_spell_out_all)]
    identity: IdentityTrials
    heat: Study
    burgers: Study
    ks: Study
    lorenz: Lorenz
    cluster: Cluster

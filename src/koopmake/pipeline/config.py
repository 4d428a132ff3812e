"""The schema of config/config.yaml."""

from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from koopmake.fitting.settings import Fitting
from koopmake.fitting.settings import Rank as OwnRank
from koopmake.koopman.settings import Recipe
from koopmake.lorenz.settings import Lorenz
from koopmake.pde.own_settings import OwnSimulation
from koopmake.pde.settings import FAMILIES, POINTS
from koopmake.pipeline.catalogue import ALL_RANKS
from koopmake.settings import Count, Positive, Settings, Whole

Trajectories = Annotated[Count, Field(ge=len(FAMILIES), le=1_000_000)]
Rank = Annotated[Count, Field(le=POINTS)]


OwnName = Annotated[str, Field(pattern=r"^[A-Za-z][A-Za-z0-9_]*$")]
"""With no hyphen, so that it cannot be taken for a model of the paper."""


class Seeds(Settings):
    data: Whole
    training: Whole


class DataSizes(Settings):
    train: Trajectories
    validation: Trajectories
    development: Trajectories
    test: Trajectories
    solver_step: Annotated[Positive, Field(ge=1e-6)]


class Recipes(Recipe):
    overrides: dict[str, dict[str, Any]] = Field(default_factory=dict)
    """From a pattern of model names to the part of the recipe that differs for them."""


class Study(Recipes):
    """One equation's data and models."""

    data: DataSizes


class OwnEntry(Fitting):
    file: str | None = None
    simulate: OwnSimulation | None = None
    ranks: Annotated[tuple[OwnRank, ...], Field(min_length=1)] = (2, 4, 8, 16)

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if (self.file is None) == (self.simulate is None):
            raise ValueError("should have either `file` or `simulate`")
        return self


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
    equivariant: Study
    best: Recipes
    lorenz: Lorenz
    own: dict[OwnName, OwnEntry] = Field(default_factory=dict)
    cluster: Cluster

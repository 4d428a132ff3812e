"""The schema of config/config.yaml, and each model's recipe as the layers of the configuration resolve it."""

from fnmatch import filter as matching
from fnmatch import fnmatchcase
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from koopmake.errors import KoopmakeError
from koopmake.koopman.fitting.options import Fitting, Rank
from koopmake.koopman.settings import Recipe
from koopmake.pipeline.layers import ConfigLayer
from koopmake.settings import Count, Positive, Settings, Whole, merged
from koopmake.studies.lorenz.settings import Lorenz
from koopmake.studies.paper.catalogue import ALL_RANKS, MODELS
from koopmake.systems.equations import FAMILIES, POINTS, ExponaxSimulation

SetSize = Annotated[Count, Field(ge=len(FAMILIES), le=1_000_000)]
SweepRank = Annotated[Count, Field(le=POINTS)]


OwnName = Annotated[str, Field(pattern=r"^[A-Za-z][A-Za-z0-9_]*$")]
"""With no hyphen, so that it cannot be taken for a model of the paper."""


class Seeds(Settings):
    data: Whole
    training: Whole
    repeats: Annotated[Count, Field(le=100)] = 1


class DataSizes(Settings):
    train: SetSize
    validation: SetSize
    development: SetSize
    test: SetSize
    solver_step: Annotated[Positive, Field(ge=1e-6)]


class Recipes(Recipe):
    overrides: dict[str, dict[str, Any]] = Field(default_factory=dict)
    """From a pattern of model names to the part of the recipe that differs for them."""


class Study(Recipes):
    """One equation's data and models."""

    data: DataSizes


class OwnEntry(Fitting):
    file: str | None = None
    simulate: ExponaxSimulation | None = None
    validation: str | None = None
    ranks: Annotated[tuple[Rank, ...], Field(min_length=1)] = (2, 4, 8, 16)

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if bool(self.file) == bool(self.simulate):
            raise ValueError("should have either `file` or `simulate`")
        return self


class FieldEntry(OwnEntry):
    @model_validator(mode="after")
    def _is_a_plane(self) -> Self:
        if not self.simulate or self.simulate.dimensions != 2:
            raise ValueError("should simulate in two dimensions")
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
    sweep_ranks: Annotated[tuple[SweepRank, ...], Field(min_length=1), BeforeValidator(_spell_out_all)]
    identity: IdentityTrials
    heat: Study
    burgers: Study
    ks: Study
    equivariant: Study
    best: Recipes
    fields: Annotated[dict[OwnName, FieldEntry], Field(min_length=1)]
    lorenz: Lorenz
    own: dict[OwnName, OwnEntry] = Field(default_factory=dict)
    cluster: Cluster


def resolve_recipe(layers: list[ConfigLayer], model: str) -> Recipe:
    """Each layer applies its general settings, then its overrides, so a preset's `steps` reaches every model."""
    section = MODELS[model].section
    parts, source = [], section
    for study in (layer.get(section, {}) for layer in layers):
        parts.append({key: study[key] for key in Recipe.model_fields if key in study})
        for pattern, override in study.get("overrides", {}).items():
            if any(fnmatchcase(name, pattern) for name in (model, MODELS[model].twin) if name):
                parts.append(override)
                source = f"{section}.overrides.{pattern}"
    return Recipe.checked(merged(*parts, MODELS[model].fixed or {}), source)


def _require_unbroken_chain(layers: list[ConfigLayer], model: str, pattern: str) -> None:
    network = resolve_recipe(layers, model).network
    following = [name for name, other in MODELS.items() if other.previous == model]
    for neighbour in filter(None, [MODELS[model].previous, *following]):
        if resolve_recipe(layers, neighbour).network != network:
            raise KoopmakeError(
                f"Bad settings:\n  overrides.{pattern}.network: {model} and {neighbour} are links of one homotopy "
                "chain, so they need the same network. Allowed: a pattern that covers every time step."
            )


def check_overrides(layers: list[ConfigLayer]) -> None:
    """Refuse a bad override now, even if its models are not among today's targets."""
    for section in sorted({model.section for model in MODELS.values()}):
        names = [name for name, model in MODELS.items() if model.section == section]
        for layer in layers:
            for pattern in layer.get(section, {}).get("overrides", {}):
                if not (matches := matching(names, pattern)):
                    raise KoopmakeError(
                        f"Bad settings:\n  {section}.overrides: {pattern!r} matches no model. Allowed: a name such "
                        f"as {names[-1]!r}, with * for any part of it."
                    )
                _require_unbroken_chain(layers, matches[0], pattern)

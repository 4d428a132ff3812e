"""The options of `fit`, declared once for Python, the command line and the config."""

from pathlib import Path
from typing import Annotated, Any, NamedTuple, Self

from pydantic import BeforeValidator, Field, model_validator

from koopmake.data.settings import Reading
from koopmake.koopman.settings import DENSE, EQUIVARIANT, EXTENDED, LIFTED, QUICK, Recipe, Symmetry
from koopmake.settings import Count, Kinds, Whole, keys_in, merged, one_of

LARGEST_RANK, MOST_DELAYS = 256, 1000
Rank = Annotated[Count, Field(le=LARGEST_RANK)]


class Architecture(NamedTuple):
    recipe: Recipe
    quick_recipe: Recipe
    is_periodic: bool = False
    """Whether it needs a periodic grid. It then keeps every Fourier mode, and takes no rank."""


FIT_ARCHITECTURES: Kinds[Architecture] = {
    "dense": Architecture(DENSE, QUICK),
    "extended": Architecture(EXTENDED, EXTENDED),
    "lifted": Architecture(LIFTED, LIFTED, is_periodic=True),
    "equivariant": Architecture(EQUIVARIANT, EQUIVARIANT, is_periodic=True),
}
Keys = Annotated[dict[str, Any] | None, BeforeValidator(keys_in)]


class Fitting(Reading):
    rank: Annotated[
        Rank | None, Field(description="The size of the latent state. By default it is chosen from the data.")
    ] = None
    delays: Annotated[
        Annotated[Count, Field(le=MOST_DELAYS)] | None,
        Field(
            description="How many of the latest samples make a state; 1 is the present alone. By default it is chosen."
        ),
    ] = None
    architecture: Annotated[
        str,
        one_of(("auto", "dmd", "dense", "extended", "lifted", "equivariant")),
        Field(
            description="auto; dmd for no network; dense; extended; or, for a periodic field, lifted or equivariant."
        ),
    ] = "auto"
    symmetries: Annotated[
        tuple[Symmetry, ...], Field(description="Of a periodic field: shift, or in 1-D reflect for u(x) to -u(-x).")
    ] = ()
    stable: Annotated[bool, Field(description="Guarantee that no mode grows.")] = False
    quick: Annotated[bool, Field(description="A first look, in seconds: a small network and few steps.")] = False
    horizon: Annotated[Count, Field(le=10_000, description="The most steps ahead that are trained and tested.")] = 50
    steps: Annotated[Count | None, Field(description="Training steps. By default they follow the amount of data.")] = (
        None
    )
    network: Annotated[
        Keys, Field(description="The keys of a preset's network, such as {architecture: convolutional}.")
    ] = None
    training: Annotated[Keys, Field(description="The keys of a preset's training, such as {optimiser: adam}.")] = None
    seed: Annotated[Whole, Field(description="For the split and the training.")] = 0

    @property
    def wanted_architecture(self) -> str:
        return (self.network or {}).get("architecture", self.architecture)

    @property
    def is_periodic(self) -> bool:
        return self.wanted_architecture in FIT_ARCHITECTURES and FIT_ARCHITECTURES[self.wanted_architecture].is_periodic

    def recipe_for(self, architecture: str, **defaults: dict[str, Any]) -> Recipe:
        """That of `fit`, with `defaults` and then the user's keys. One of the paper's networks, if named in those keys,
        starts from the presets' defaults instead.
        """
        if "architecture" in (self.network or {}) and architecture not in set(FIT_ARCHITECTURES) - {"dense"}:
            base = {"network": {}, "training": {"validation_trajectories": 300}}
        else:
            kind = FIT_ARCHITECTURES[architecture]
            base = (kind.quick_recipe if self.quick else kind.recipe).model_dump()
        return Recipe.checked(merged(base, defaults, {"network": self.network or {}, "training": self.training or {}}))

    @model_validator(mode="after")
    def _keys_are_known(self) -> Self:
        if self.network or self.training:
            self.recipe_for(self.wanted_architecture if "architecture" in (self.network or {}) else "dense")
        return self


def _or_array(option: str, shape: str) -> Any:
    return Field(description=f"{Fitting.model_fields[option].description} Or an array {shape}.")


class FitCall(Fitting):
    """With those that only a call in Python has."""

    controls: Annotated[Any, _or_array("controls", "(trajectory, time, control)")] = ()
    parameters: Annotated[Any, _or_array("parameters", "(trajectory, parameter)")] = ()
    validation: Annotated[Any, Field(description="Held-out data of your own. All of `data` then trains.")] = None
    checkpoints: Annotated[
        Path | str | None, Field(description="A folder, with which the same call continues after an interruption.")
    ] = None
    progress: Annotated[bool, Field(description="Print how the data was read, the progress and the errors.")] = True

    @model_validator(mode="after")
    def _one_role_each(self) -> Self:
        """Checked once the arrays are set apart."""
        return self

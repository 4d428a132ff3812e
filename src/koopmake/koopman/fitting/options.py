"""The options of `fit`, declared once for Python, the command line and the config."""

from pathlib import Path
from typing import Annotated, NamedTuple

from pydantic import Field

from koopmake.data.settings import Reading
from koopmake.koopman.settings import DENSE, EQUIVARIANT, QUICK, Recipe, Symmetry
from koopmake.settings import Count, Kinds, Whole, one_of

LARGEST_RANK = 256
Rank = Annotated[Count, Field(le=LARGEST_RANK)]


class Architecture(NamedTuple):
    recipe: Recipe
    quick_recipe: Recipe
    is_periodic: bool = False
    """Whether it needs a periodic 1-D grid. It then keeps every Fourier mode, and takes no rank."""


FIT_ARCHITECTURES: Kinds[Architecture] = {
    "dense": Architecture(DENSE, QUICK),
    "equivariant": Architecture(EQUIVARIANT, EQUIVARIANT, is_periodic=True),
}


class Fitting(Reading):
    rank: Annotated[
        Rank | None, Field(description="The size of the latent state. By default it is chosen from the data.")
    ] = None
    architecture: Annotated[
        str,
        one_of(FIT_ARCHITECTURES),
        Field(description="dense, or equivariant for an exact transform of a periodic 1-D field."),
    ] = "dense"
    symmetries: Annotated[
        tuple[Symmetry, ...], Field(description="Of a periodic 1-D field: shift, or reflect for u(x) to -u(-x).")
    ] = ()
    stable: Annotated[bool, Field(description="Guarantee that no mode grows.")] = False
    quick: Annotated[bool, Field(description="A first look, in seconds: a small network and few steps.")] = False
    horizon: Annotated[Count, Field(le=10_000, description="The most steps ahead that are trained and tested.")] = 50
    steps: Annotated[Count | None, Field(description="Training steps. By default they follow the amount of data.")] = (
        None
    )
    seed: Annotated[Whole, Field(description="For the split and the training.")] = 0


class FitCall(Fitting):
    """With those that only a call in Python has."""

    checkpoints: Annotated[
        Path | str | None, Field(description="A folder, with which the same call continues after an interruption.")
    ] = None
    progress: Annotated[bool, Field(description="Print how the data was read, the progress and the errors.")] = True

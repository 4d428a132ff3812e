"""The options of `fit`, in Python, on the command line and in the workflow."""

from typing import Annotated, Literal

from pydantic import Field

from koopmake.data.settings import Reading
from koopmake.koopman.settings import Symmetry
from koopmake.settings import Count, Whole

LARGEST_RANK = 256
Rank = Annotated[Count, Field(le=LARGEST_RANK)]


class Fitting(Reading):
    rank: Rank | None = None
    architecture: Literal["dense", "equivariant"] = "dense"
    symmetries: tuple[Symmetry, ...] = ()
    stable: bool = False
    quick: bool = False
    horizon: Annotated[Count, Field(le=10_000)] = 50
    steps: Count | None = None
    seed: Whole = 0

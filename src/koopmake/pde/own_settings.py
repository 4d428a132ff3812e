"""What defines a user's simulation of an exponax equation."""

from typing import Annotated

from pydantic import Field

from koopmake.settings import Count, Positive, Settings


class OwnSimulation(Settings):
    equation: str
    """A stepper of exponax.stepper or exponax.stepper.reaction, such as KortewegDeVries."""
    parameters: dict[str, int | float | bool] = Field(default_factory=dict)
    dimensions: Annotated[Count, Field(le=2)] = 1
    length: Positive
    points: Annotated[Count, Field(ge=4)] = 64
    dt: Positive
    substeps: Count = 10
    snapshots: Annotated[Count, Field(ge=2)] = 51
    trajectories: Count = 1000
    wavenumbers: Count = 3
    """Each run starts from a random sum of waves up to this one, with a random peak of at most `amplitude`."""
    amplitude: Positive = 1.0
    offset: float = 0.0

"""What defines a simulated data set: of an equation with the paper's families, or of one that exponax has."""

from typing import Annotated, Literal, get_args

from pydantic import Field

from koopmake.settings import Count, Positive, Settings, one_of
from koopmake.systems.equations import EQUATIONS

Family = Literal["white noise", "sine", "square", "Gaussian", "triangle"]
FAMILIES: tuple[Family, ...] = get_args(Family)
TRAINING_FAMILIES = FAMILIES[:3]


class Simulation(Settings):
    equation: Annotated[str, one_of(EQUATIONS)]
    dt: Positive
    snapshots: Count
    solver_step: Positive
    """The longest step that the solver may take."""
    families: tuple[Family, ...]
    trajectories: Count


class ExponaxSimulation(Settings):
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

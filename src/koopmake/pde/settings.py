"""What defines a simulated data set."""

from typing import Literal, get_args

from koopmake.settings import Count, Positive, Settings

EquationName = Literal["heat", "burgers", "ks", "drift-sinh", "drift-exp"]
Family = Literal["white noise", "sine", "square", "Gaussian", "triangle"]
FAMILIES: tuple[Family, ...] = get_args(Family)
TRAINING_FAMILIES = FAMILIES[:3]
POINTS = 128


class Simulation(Settings):
    equation: EquationName
    dt: Positive
    snapshots: Count
    solver_step: Positive
    """The longest step that the solver may take."""
    families: tuple[Family, ...]
    trajectories: Count

"""The periodic equations, and what defines a simulated data set of one of them or of one that exponax has.

Each is u_t = linear(u) + flux(u^2), with both operators given per Fourier mode.
"""

from collections.abc import Callable
from typing import Annotated, Literal, NamedTuple, get_args

import numpy as np
from pydantic import Field
from scipy.integrate import cumulative_trapezoid

from koopmake.settings import Count, Kinds, Positive, Settings, one_of

POINTS = 128

ADVECTION = 10.0
DIFFUSION = 1.0

Symbol = Callable[[np.ndarray, float], np.ndarray]
"""From wavenumbers and the grid spacing to an operator's factor on each mode."""


class Equation(NamedTuple):
    length: float
    linear: Symbol
    flux: Symbol | None
    zero_mean: bool
    observed: Callable[[np.ndarray], np.ndarray] | None = None
    """If set, the equation is for a hidden v, and the data is this function of it."""

    def grid(self, points: int = POINTS) -> np.ndarray:
        return np.linspace(-self.length / 2, self.length / 2, points, endpoint=False)


def _drift(wavenumbers: np.ndarray, spacing: float) -> np.ndarray:
    return -(wavenumbers**2) - 5j * wavenumbers * (wavenumbers < wavenumbers.max())


EQUATIONS: Kinds[Equation] = {
    "heat": Equation(2 * np.pi, lambda k, dx: -(k**2), None, zero_mean=False),
    # The symbols of second-order central differences, which the paper uses for Burgers.
    "burgers": Equation(
        2 * np.pi,
        lambda k, dx: DIFFUSION * (2 * np.cos(k * dx) - 2) / dx**2,
        lambda k, dx: -0.5j * ADVECTION * np.sin(k * dx) / dx,
        zero_mean=True,
    ),
    "ks": Equation(8 * np.pi, lambda k, dx: k**2 - k**4, lambda k, dx: -0.5j * k, zero_mean=True),
    # Not from the paper: v diffuses and drifts, and only an increasing function of it is seen.
    "drift-sinh": Equation(2 * np.pi, _drift, None, zero_mean=False, observed=lambda v: np.sinh(2 * v) / 2),
    "drift-exp": Equation(2 * np.pi, _drift, None, zero_mean=False, observed=lambda v: np.exp(1.5 * v)),
}


def cole_hopf(states: np.ndarray, x: np.ndarray) -> np.ndarray:
    """exp(-advection / (2 diffusion) times the integral of u from 0 to x), on the last axis."""
    integral = cumulative_trapezoid(states, x, initial=0)
    return np.exp(-ADVECTION / (2 * DIFFUSION) * (integral - integral[..., [np.abs(x).argmin()]]))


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

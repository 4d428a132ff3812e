"""The paper's equations, each as u_t = linear(u) + flux(u^2) with both operators given per Fourier mode."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from koopmake.pde.settings import POINTS, EquationName

ADVECTION = 10.0
DIFFUSION = 1.0

Symbol = Callable[[np.ndarray, float], np.ndarray]
"""From wavenumbers and the grid spacing to an operator's factor on each mode."""


class Equation(NamedTuple):
    length: float
    linear: Symbol
    flux: Symbol | None
    zero_mean: bool

    def grid(self, points: int = POINTS) -> np.ndarray:
        return np.linspace(-self.length / 2, self.length / 2, points, endpoint=False)


EQUATIONS: dict[EquationName, Equation] = {
    "heat": Equation(2 * np.pi, lambda k, dx: -(k**2), None, zero_mean=False),
    # The symbols of second-order central differences, which the paper uses for Burgers.
    "burgers": Equation(
        2 * np.pi,
        lambda k, dx: DIFFUSION * (2 * np.cos(k * dx) - 2) / dx**2,
        lambda k, dx: -0.5j * ADVECTION * np.sin(k * dx) / dx,
        zero_mean=True,
    ),
    "ks": Equation(8 * np.pi, lambda k, dx: k**2 - k**4, lambda k, dx: -0.5j * k, zero_mean=True),
}

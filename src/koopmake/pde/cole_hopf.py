"""The transform that turns Burgers' equation into the heat equation."""

import numpy as np
from scipy.integrate import cumulative_trapezoid

from koopmake.pde.equations import ADVECTION, DIFFUSION


def cole_hopf(states: np.ndarray, x: np.ndarray) -> np.ndarray:
    """exp(-advection / (2 diffusion) times the integral of u from 0 to x), on the last axis."""
    integral = cumulative_trapezoid(states, x, initial=0)
    return np.exp(-ADVECTION / (2 * DIFFUSION) * (integral - integral[..., [np.abs(x).argmin()]]))

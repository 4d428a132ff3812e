"""The differential equations that the forecasters are tried on, their orbits and their Lyapunov exponents."""

from collections.abc import Callable
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from koopmake.settings import Kinds
from koopmake.systems.integration import increment

SUBSTEPS = 4
"""A model trained on a cruder orbit learns the solver's error, and scores far too well against it."""
PARAMETER_NAMES = ("sigma", "rho", "beta")
Rates = Callable[[Any, Any], Array]


def lorenz(state: Any, parameters: Any) -> Array:
    """The standard equations. The slides print dy/dt without its -y."""
    (x, y, z), (sigma, rho, beta) = state, parameters
    return jnp.stack([sigma * (y - x), x * (rho - z) - y, x * y - beta * z])


def _mathieu(state: Any, parameters: Any) -> Array:
    (x, speed, cosine, sine), (stiffness, forcing) = state, parameters
    return jnp.stack([speed, -(stiffness + forcing * cosine) * x, -sine, cosine])


def _rossler(state: Any, parameters: Any) -> Array:
    (x, y, z), (a, b, c) = state, parameters
    return jnp.stack([-y - z, x + a * y, b + z * (x - c)])


def _lorenz96(state: Any, parameters: Any) -> Array:
    return (jnp.roll(state, -1) - jnp.roll(state, 2)) * jnp.roll(state, 1) - state + parameters[0]


class System(NamedTuple):
    equation: Rates
    parameters: tuple[float, ...]
    start: tuple[float, ...]
    variables: tuple[str, ...]
    time_scale: float = 1.0
    """Stretches every time of the protocol, for a system slower than Lorenz-63."""

    def field(self, state: Any) -> Array:
        return self.equation(state, self.parameters)


def lorenz_system(rho: float = 28.0, sigma: float = 10.0, beta: float = 8 / 3) -> System:
    return System(lorenz, (sigma, rho, beta), (-8.0, 7.0, 27.0), ("x", "y", "z"))


OTHER_SYSTEMS: Kinds[System] = {
    "mathieu": System(_mathieu, (0.6, 0.2), (1.0, 0.0, 1.0, 0.0), ("x", "dx/dt", "cos t", "sin t")),
    "rossler": System(_rossler, (0.2, 0.2, 5.7), (-6.0, 0.0, 0.02), ("x", "y", "z"), time_scale=5.0),
    "lorenz96": System(_lorenz96, (8.0,), (1.0, 5.0, -2.0, 7.0, 3.0), tuple(f"x{i}" for i in range(1, 6)), 2.5),
}


def _advance(equation: Rates, parameters: Any, state: Array, dt: float) -> Array:
    return state + increment(lambda at: equation(at, parameters), state, dt, SUBSTEPS)


@eqx.filter_jit
def _orbits(equation: Rates, parameters: Array, starts: Array, dt: float, steps: int) -> Array:
    def take_step(state: Array, _: None) -> tuple[Array, Array]:
        return _advance(equation, parameters, state, dt), state

    return jax.vmap(lambda start: jax.lax.scan(take_step, start, length=steps + 1)[1])(starts)


def orbits(system: System, starts: np.ndarray, dt: float, steps: int) -> np.ndarray:
    """(start, steps + 1, variable)"""
    with jax.enable_x64():
        return np.array(_orbits(system.equation, jnp.array(system.parameters), jnp.asarray(starts), dt, steps))


def orbit(system: System, dt: float, steps: int) -> np.ndarray:
    return orbits(system, np.array([system.start]), dt, steps)[0]


@eqx.filter_jit
def _log_stretches(equation: Rates, parameters: Array, start: Array, dt: float, steps: int) -> Array:
    def take_step(carried: tuple[Array, Array], _: None) -> tuple[tuple[Array, Array], Array]:
        state, tangent = jax.jvp(lambda at: _advance(equation, parameters, at, dt), carried[:1], carried[1:])
        stretch = jnp.linalg.norm(tangent)
        return (state, tangent / stretch), jnp.log(stretch)

    return jax.lax.scan(take_step, (start, jnp.ones_like(start)), length=steps)[1]


def lyapunov_exponent(system: System, dt: float, steps: int) -> float:
    """The largest one, by Benettin's method, leaving out the first twentieth while the tangent aligns."""
    with jax.enable_x64():
        stretches = _log_stretches(system.equation, jnp.array(system.parameters), jnp.array(system.start), dt, steps)
        return float(np.mean(np.asarray(stretches)[steps // 20 :]) / dt)


def system_named(name: str, rho: float) -> System:
    return lorenz_system(rho) if name == "lorenz" else OTHER_SYSTEMS[name]

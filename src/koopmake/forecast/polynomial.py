"""Polynomials in several variables, as maps and as vector fields, and the propagator u[n+1] = u[n] + p(u[n])."""

import math
from itertools import combinations_with_replacement
from typing import Any, Self

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from koopmake.errors import KoopmakeError
from koopmake.forecast.regression import Regression, normalised_solutions, require_room
from koopmake.forecast.settings import PolynomialSettings
from koopmake.forecast.stepper import Fitter, Scaling, Series, Stepper
from koopmake.systems.integration import VectorField

DEGREES = (1, 2, 3, 4, 6, 8, 10, 12)
MOST_TRIED_FEATURES = 1000


def monomial_count(variables: int, degree: int) -> int:
    return math.comb(variables + degree, degree)


def monomial_factors(variables: int, degree: int) -> np.ndarray:
    """(degree, monomial): the entries of (1, u) that multiply to each monomial up to `degree`."""
    return np.array(list(combinations_with_replacement(range(variables + 1), degree)), np.int32).T


def monomials(standardised: Any, factors: Any) -> Any:
    """On the last axis, in NumPy or JAX. Halving the values keeps high powers near 1."""
    backend = np if isinstance(standardised, np.ndarray) else jnp
    extended = backend.concatenate([backend.ones_like(standardised[..., :1]), standardised / 2], axis=-1)
    return math.prod(extended[..., row] for row in factors)


class Polynomial(eqx.Module):
    factors: Any
    coefficients: Any
    """(monomial, variable)"""

    def __call__(self, standardised: Array) -> Array:
        return monomials(standardised, self.factors) @ self.coefficients

    @classmethod
    def approximating(cls, field: VectorField, series: np.ndarray, scaling: Scaling) -> Self:
        """The lowest degree that gives `field` near the series, or else the highest up to 6 with 1,000 terms.

        Unlike a function, coefficients can be stored. Input and output are standardised.
        """
        variables, random = series.shape[1], np.random.default_rng(0)
        degrees = [2, *(degree for degree in range(3, 7) if monomial_count(variables, degree) <= 1000)]
        count = 4 * monomial_count(variables, degrees[-1])
        require_room(count, count // 4, "use fewer variables")
        # The jitter tells apart polynomials that agree on the attractor.
        points = random.choice(series, count) + 0.02 * scaling.deviation * random.standard_normal((count, variables))
        slopes = np.array([field(point) for point in points], float)
        if slopes.shape != points.shape or not np.isfinite(slopes).all():
            raise KoopmakeError(
                f"vector_field should map a state to {variables} finite rates of change, near the data."
            )
        slopes /= scaling.deviation
        for degree in degrees:
            factors = monomial_factors(variables, degree)
            features = monomials(scaling(points), factors)
            coefficients = Regression(features, slopes).solve(1e-20)
            if np.abs(features @ coefficients - slopes).max() <= 1e-10 * np.abs(slopes).max():
                break
        return cls(factors, coefficients)


class Propagator(Stepper):
    change: Polynomial

    @property
    def parameter_count(self) -> int:
        return self.change.coefficients.size

    def step(self, state: Array, memory: Any) -> tuple[Array, Any]:
        return state + self.scaling.deviation * self.change(self.scaling(state)), memory


class PolynomialFitter(Fitter[PolynomialSettings]):
    model = Propagator

    @classmethod
    def complete(cls, settings: PolynomialSettings, samples: int, variables: int) -> PolynomialSettings:
        most = min(MOST_TRIED_FEATURES, samples // 3)
        degrees = settings.degree or tuple(d for d in DEGREES if d == 1 or monomial_count(variables, d) <= most)
        require_room(samples, monomial_count(variables, max(degrees)), "lower the degree")
        return settings.model_copy(update={"degree": degrees})

    def fit(self, series: Series, settings: PolynomialSettings) -> list[Stepper]:
        states, is_step = series.values, series.spans(1)
        changes = np.diff(states, axis=0)[is_step] / self.scaling.deviation
        models: list[Stepper] = []
        for degree in settings.degree or ():
            factors = monomial_factors(states.shape[1], degree)
            features = monomials(self.scaling(states[:-1][is_step]), factors)
            solutions = normalised_solutions(features, changes, settings.ridge)
            models += [Propagator(self.scaling, Polynomial(factors, each)) for each in solutions]
        return models

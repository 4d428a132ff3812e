"""Polynomials in several variables, as maps and as vector fields."""

import math
from itertools import combinations_with_replacement
from typing import Any, Self

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from koopmake.errors import KoopmakeError
from koopmake.forecast.base import Scaling
from koopmake.forecast.integration import VectorField
from koopmake.forecast.regression import Regression, require_room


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

"""The polynomial propagator: u[n+1] = u[n] + p(u[n])."""

from typing import Any

import numpy as np
from jaxtyping import Array

from koopmake.forecast.base import Fitter, Stepper
from koopmake.forecast.monomials import Polynomial, monomial_count, monomial_factors, monomials
from koopmake.forecast.regression import Regression, require_room
from koopmake.forecast.settings import PolynomialSettings

DEGREES = (1, 2, 3, 4, 6, 8, 10, 12)
MOST_TRIED_FEATURES = 1000


class Propagator(Stepper):
    change: Polynomial

    @property
    def parameter_count(self) -> int:
        return self.change.coefficients.size

    def step(self, state: Array, memory: Any) -> tuple[Array, Any]:
        return state + self.scaling.deviation * self.change(self.scaling(state)), memory


class PolynomialFitter(Fitter[PolynomialSettings]):
    @classmethod
    def complete(cls, settings: PolynomialSettings, samples: int, variables: int) -> PolynomialSettings:
        most = min(MOST_TRIED_FEATURES, samples // 3)
        degrees = settings.degree or tuple(d for d in DEGREES if d == 1 or monomial_count(variables, d) <= most)
        require_room(samples, monomial_count(variables, max(degrees)), "lower the degree")
        return settings.model_copy(update={"degree": degrees})

    def fit(self, series: np.ndarray, settings: PolynomialSettings) -> list[Stepper]:
        changes = np.diff(series, axis=0) / self.scaling.deviation
        models: list[Stepper] = []
        for degree in settings.degree or ():
            factors = monomial_factors(series.shape[1], degree)
            features = monomials(self.scaling(series[:-1]), factors)
            norms = np.linalg.norm(features, axis=0)
            norms[norms < 1e-12] = 1  # a constant variable's monomials vanish
            regression = Regression(features / norms, changes)
            models += [
                Propagator(self.scaling, Polynomial(factors, regression.solve(ridge) / norms[:, None]))
                for ridge in settings.ridge
            ]
        return models

"""A low-degree vector field learned from noisy samples, by an extended Kalman filter on state and coefficients.

It assumes that every variable is observed, that the dynamics are deterministic and close to a polynomial field of
the given degree, and that the noise is white, additive and independent between variables.
"""

import dataclasses
import math
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from koopmake.errors import KoopmakeError
from koopmake.forecast.polynomial import Polynomial, monomial_count, monomial_factors, monomials
from koopmake.forecast.regression import Regression
from koopmake.forecast.settings import HISTORY, FilteredSettings
from koopmake.forecast.stepper import Fitter, Series, Stepper
from koopmake.systems.integration import increment, step_average, step_changes

MOST_COEFFICIENTS = 700
ROUGH_MODEL_ERROR = 0.01
LEAST_NOISE = 1e-6
"""Below it, the covariance would span more digits than float64 has."""


def estimate_noise(standardised: Series) -> np.ndarray:
    """Each variable's white noise. Repeated differences remove a smooth signal and magnify noise by a known factor."""
    estimates = [
        np.diff(standardised.values, order, axis=0)[standardised.spans(order)].std(axis=0)
        / math.sqrt(math.comb(2 * order, order))
        for order in range(1, min(13, standardised.ages.max() + 1))
    ]
    return np.min(estimates, axis=0)


class Filtered(Stepper):
    field: Polynomial
    """The standardised change per sample."""
    covariance: Any
    """Of the flattened coefficients."""
    noise_variance: Any
    model_variance: Any

    @property
    def history(self) -> int:
        return HISTORY

    @property
    def parameter_count(self) -> int:
        return self.field.coefficients.size

    def _change(self, standardised: Array, coefficients: Array) -> Array:
        field = Polynomial(self.field.factors, coefficients.reshape(self.field.coefficients.shape))
        return increment(field, standardised, 1.0)

    def assimilate(self, samples: Array, ages: Array | None = None) -> tuple[Array, Array]:
        """The mean and covariance of (standardised state, coefficients) after the last sample.

        Where `ages` is zero a new stretch begins, and only the coefficients carry over.
        """
        size = samples.shape[1]

        def advance(joint: Array) -> tuple[Array, Array]:
            state = joint[:size] + self._change(joint[:size], joint[size:])
            return state, state

        def absorb(belief: tuple[Array, Array], sample: Array) -> tuple[tuple[Array, Array], None]:
            mean, covariance = belief
            # The coefficients are constant, so only the state's rows and columns move.
            slope, state = jax.jacfwd(advance, has_aux=True)(mean)
            covariance = covariance.at[:size].set(slope @ covariance)
            covariance = covariance.at[:, :size].set(covariance @ slope.T)
            covariance = covariance.at[:size, :size].add(jnp.diag(self.model_variance))
            gain = jnp.linalg.solve(covariance[:size, :size] + jnp.diag(self.noise_variance), covariance[:size]).T
            covariance = covariance - gain @ covariance[:size]
            return (mean.at[:size].set(state) + gain @ (sample - state), (covariance + covariance.T) / 2), None

        def begin(belief: tuple[Array, Array], sample: Array) -> tuple[tuple[Array, Array], None]:
            mean, covariance = belief
            fresh = jax.scipy.linalg.block_diag(jnp.diag(self.noise_variance), covariance[size:, size:])
            return (mean.at[:size].set(sample), fresh), None

        def take(belief: tuple[Array, Array], row: tuple[Array, Any]) -> tuple[tuple[Array, Array], None]:
            sample, age = row
            return absorb(belief, sample) if age is None else jax.lax.cond(age > 0, absorb, begin, belief, sample)

        standardised = self.scaling(samples)
        mean = jnp.concatenate([standardised[0], self.field.coefficients.ravel()])
        covariance = jax.scipy.linalg.block_diag(jnp.diag(self.noise_variance), self.covariance)
        return jax.lax.scan(take, (mean, covariance), (standardised[1:], None if ages is None else ages[1:]))[0]

    def synchronise(self, history: Array) -> tuple[Array, Any]:
        mean, size = self.assimilate(history)[0], history.shape[1]
        return self.scaling.mean + self.scaling.deviation * mean[:size], mean[size:]

    def step(self, state: Array, memory: Any) -> tuple[Array, Any]:
        return state + self.scaling.deviation * self._change(self.scaling(state), memory), memory


def _refined(model: Filtered, series: Series) -> Filtered:
    size = series.values.shape[1]
    mean, covariance = map(np.array, eqx.filter_jit(Filtered.assimilate)(model, *map(jnp.asarray, series[:2])))
    field = Polynomial(model.field.factors, mean[size:].reshape(-1, size))
    return dataclasses.replace(model, field=field, covariance=covariance[size:, size:])


def _pruned(model: Filtered, significance: float) -> Filtered:
    """Condition on the least significant coefficient being zero, again and again, which sharpens the others."""
    mean, covariance = model.field.coefficients.ravel(), model.covariance
    free = list(range(len(mean)))
    while free:
        scores = mean[free] ** 2 / np.abs(np.diag(covariance)[free])
        if not scores.min() < significance**2:
            break
        dropped = free.pop(scores.argmin())
        gain = covariance[:, dropped] / covariance[dropped, dropped]
        mean, covariance = mean - gain * mean[dropped], covariance - np.outer(gain, covariance[dropped])
    field = Polynomial(model.field.factors, mean.reshape(model.field.coefficients.shape))
    return dataclasses.replace(model, field=field, covariance=covariance)


class FilteredFitter(Fitter[FilteredSettings]):
    model = Filtered

    @classmethod
    def complete(cls, settings: FilteredSettings, samples: int, variables: int) -> FilteredSettings:
        if (count := variables * monomial_count(variables, settings.degree)) > MOST_COEFFICIENTS:
            raise KoopmakeError(
                f"A field of degree {settings.degree} in {variables} variables has {count:,} coefficients, and the "
                f"filter takes at most {MOST_COEFFICIENTS}. Lower the degree, or use the reservoir."
            )
        return settings

    def fit(self, series: Series, settings: FilteredSettings) -> list[Stepper]:
        standardised, size = self.scaling(series.values), series.values.shape[1]
        noise = (
            estimate_noise(series._replace(values=standardised))
            if settings.noise is None
            else np.full(size, settings.noise)
        )
        variance = np.maximum(noise, LEAST_NOISE) ** 2
        # The filter linearises about its estimate, so it starts from a regression that is already close.
        factors = monomial_factors(size, settings.degree)
        nodes = min(8, (int(series.ages.max()) + 1) // 2 * 2)
        features, whole = step_average(monomials(standardised, factors), nodes), series.spans(nodes - 1)
        start = Polynomial(factors, Regression(features[whole], step_changes(standardised, nodes)[whole]).solve(1e-10))
        prior = variance.mean() * np.eye(start.coefficients.size)
        # A filter that trusts its field keeps the errors of its first linearisations for good. So a first pass,
        # which trusts it little, gives the start and its uncertainty.
        rough = _refined(Filtered(self.scaling, start, 100 * prior, variance, ROUGH_MODEL_ERROR * variance), series)
        refined = [
            _refined(dataclasses.replace(rough, model_variance=model_error * variance), series)
            for model_error in settings.model_error
        ]
        return [_pruned(model, significance) for model in refined for significance in settings.significance]

"""The reservoir, r[n+1] = tanh(W r[n] + V u[n] + b), and the hybrid, which also feeds it an imperfect model's step."""

import dataclasses
import math
from itertools import product
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from koopmake.forecast.polynomial import Polynomial
from koopmake.forecast.regression import Regression, require_room
from koopmake.forecast.settings import HISTORY, ReservoirSettings
from koopmake.forecast.stepper import Fitter, Series, Stepper
from koopmake.systems.integration import VectorField, increment

NEIGHBOURS = 6
WASHOUT = 100


class Reservoir(Stepper):
    neighbours: Any
    couplings: Any
    """W, as the (neighbour, unit) weights with which each unit hears its `neighbours`."""
    input_weights: Any
    bias: Any
    readout: Any
    washout: int
    is_plain: bool
    """The slides' readout gives the next state from r. Otherwise, [r, r^2, 1] corrects a first guess."""
    field: Polynomial | None
    dt: float

    @property
    def least_history(self) -> int:
        return self.washout + 1

    @property
    def history(self) -> int:
        return HISTORY

    @property
    def parameter_count(self) -> int:
        """W counts as a full matrix, as in the slides."""
        return self.bias.size**2 + self.input_weights.size + np.count_nonzero(self.bias) + self.readout.size

    def listen(self, units: Array, state: Array) -> tuple[Array, tuple[Array, Array]]:
        """The units after hearing `state`, the readout's features, and the guessed standardised change."""
        standardised = self.scaling(state)
        guess, advanced = jnp.zeros_like(state), []
        if self.field is not None:
            guess = increment(self.field, standardised, self.dt, 2)
            advanced = [standardised + guess]
        heard = sum(weights * units[sources] for weights, sources in zip(self.couplings, self.neighbours, strict=True))
        units = jnp.tanh(heard + jnp.concatenate([standardised, *advanced]) @ self.input_weights + self.bias)
        if self.is_plain:
            return units, (jnp.concatenate([units, *advanced]), -standardised)
        return units, (jnp.concatenate([units, units**2, jnp.ones(1), *advanced]), guess)

    def listen_to(self, series: Array) -> tuple[Array, tuple[Array, Array]]:
        """As `listen`, from rest, with the features and guesses of every sample."""
        return jax.lax.scan(lambda units, state: self.listen(units, state), jnp.zeros_like(self.bias), series)

    def synchronise(self, history: Array) -> tuple[Array, Any]:
        return history[-1], self.listen_to(history[:-1])[0]

    def step(self, state: Array, memory: Any) -> tuple[Array, Any]:
        units, (features, guess) = self.listen(memory, state)
        return state + self.scaling.deviation * (guess + features @ self.readout), units


@eqx.filter_jit
def _features_and_guesses(reservoir: Reservoir, series: Array) -> tuple[Array, Array]:
    return reservoir.listen_to(series)[1]


class ReservoirFitter(Fitter[ReservoirSettings]):
    model = Reservoir

    def __init__(
        self,
        series: Series,
        dt: float,
        settings: ReservoirSettings,
        random: np.random.Generator,
        field: VectorField | None,
    ) -> None:
        super().__init__(series, dt, settings, random, field)
        size, inputs = settings.size, series.values.shape[1] * (2 if field else 1)
        neighbours = np.stack([random.choice(size, NEIGHBOURS, replace=False) for _ in range(size)], axis=1)
        couplings = random.uniform(-1, 1, neighbours.shape)
        matrix = np.zeros((size, size))
        matrix[np.arange(size), neighbours] = couplings
        self._unit_reservoir = Reservoir(
            scaling=self.scaling,
            neighbours=neighbours.astype(np.int32),
            couplings=couplings / np.abs(np.linalg.eigvals(matrix)).max(),
            # input_scale is the range of the weights for three inputs. More inputs each weigh less.
            input_weights=random.uniform(-1, 1, (inputs, size)) * math.sqrt(3 / inputs),
            bias=settings.bias_scale * random.uniform(-1, 1, size),
            readout=None,
            washout=min(WASHOUT, int(series.ages.max() + 1) // 10),
            is_plain=settings.readout == "plain",
            field=Polynomial.approximating(field, series.values, self.scaling) if field else None,
            dt=dt,
        )

    @classmethod
    def complete(cls, settings: ReservoirSettings, samples: int, variables: int) -> ReservoirSettings:
        require_room(samples, 2 * settings.size + 1 + variables, "lower the size")
        return settings

    def fit(self, series: Series, settings: ReservoirSettings) -> list[Stepper]:
        unit, models = self._unit_reservoir, list[Stepper]()
        # The reservoir hears every stretch in one go, and forgets the one before during the washout.
        changes, kept = np.diff(series.values, axis=0) / self.scaling.deviation, series.ages[1:] > unit.washout
        for input_scale, radius in product(settings.input_scale, settings.spectral_radius):
            reservoir = dataclasses.replace(
                unit, couplings=radius * unit.couplings, input_weights=input_scale * unit.input_weights
            )
            features, guesses = map(np.asarray, _features_and_guesses(reservoir, jnp.asarray(series.values[:-1])))
            regression = Regression(features[kept], (changes - guesses)[kept])
            models += [dataclasses.replace(reservoir, readout=regression.solve(ridge)) for ridge in settings.ridge]
        return models

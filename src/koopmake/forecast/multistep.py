"""The multistep network: du/dt = f(u), with f trained so that the samples satisfy a linear multistep formula."""

import dataclasses
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array
from scipy.interpolate import make_interp_spline

from koopmake.forecast.regression import Regression, require_room
from koopmake.forecast.settings import MultistepSettings
from koopmake.forecast.stepper import Fitter, Scaling, Series, Stepper
from koopmake.systems.integration import VectorField, increment, step_average

BATCH = 128
GAUSS_NODES = 5
REFITS = 2


class FieldNetwork(eqx.Module):
    """Three tanh layers. In the ResNet form the last two are a residual block."""

    first: Any
    inner: Any
    biases: Any
    readout: Any
    """Its last row is the bias."""
    is_residual: bool

    def features(self, standardised: Array) -> Array:
        biases = jnp.expand_dims(self.biases, tuple(range(1, standardised.ndim)))
        entry = jnp.tanh(standardised @ self.first + biases[0])
        hidden = jnp.tanh(jnp.tanh(entry @ self.inner[0] + biases[1]) @ self.inner[1] + biases[2])
        return jnp.concatenate([hidden + entry if self.is_residual else hidden, jnp.ones_like(entry[..., :1])], -1)

    def __call__(self, standardised: Array) -> Array:
        return self.features(standardised) @ self.readout


class Multistep(Stepper):
    network: FieldNetwork
    """The standardised change per sample: time is counted in samples."""
    order: int
    """Of the integrator. Only a refitted field is accurate enough to need 8."""

    @property
    def parameter_count(self) -> int:
        """Without the biases, as in the slides."""
        return self.network.first.size + self.network.inner.size + self.network.readout[:-1].size

    def step(self, state: Array, memory: Any) -> tuple[Array, Any]:
        change = increment(self.network, self.scaling(state), 1.0, order=self.order)
        return state + self.scaling.deviation * change, memory


@eqx.filter_jit
def _train(network: FieldNetwork, series: Array, changes: Array, batches: Array, rate: float) -> FieldNetwork:
    """Adam on the trapezoidal rule's residual. A batch holds the rows at both ends of some steps."""
    optimiser = optax.adam(optax.cosine_decay_schedule(rate, len(batches)), eps=1e-12)
    weights, rest = eqx.partition(network, eqx.is_array)

    def loss(weights: FieldNetwork, rows: Array) -> Array:
        slopes = eqx.combine(weights, rest)(series[rows])
        return jnp.mean((step_average(slopes, 2) - changes[rows[:-1]]) ** 2)

    def take_step(carried: Any, rows: Array) -> tuple[Any, None]:
        weights, state = carried
        update, state = optimiser.update(jax.grad(loss)(weights, rows), state)
        return (optax.apply_updates(weights, update), state), None

    return eqx.combine(jax.lax.scan(take_step, (weights, optimiser.init(weights)), batches)[0][0], rest)


def _collocation(network: FieldNetwork, scaling: Scaling, series: Series, ridge: float) -> Regression:
    """The last layer's least-squares problem: the field, integrated across each step, should give its change.

    Multistep formulas on the samples alone cap the accuracy. Gauss quadrature needs the path between samples, so
    that starts as a spline and is then corrected with each refitted field.
    """
    nodes, weights = np.polynomial.legendre.leggauss(GAUSS_NODES)
    nodes, weights, powers = (nodes + 1) / 2, weights / 2, np.arange(GAUSS_NODES)
    integrals = nodes[:, None] ** (powers + 1) / (powers + 1) @ np.linalg.inv(nodes[:, None] ** powers)
    is_step = series.spans(1)
    starts, changes = scaling(series.values[:-1][is_step]), np.diff(series.values, axis=0)[is_step] / scaling.deviation

    def spline_path(piece: np.ndarray) -> np.ndarray:
        times = np.arange(len(piece))
        return make_interp_spline(times, scaling(piece), k=min(9, len(piece) // 2 * 2 - 1))(nodes[:, None] + times[:-1])

    path = np.concatenate([spline_path(piece) for piece in series.pieces() if len(piece) > 1], axis=1)
    for _ in range(REFITS):
        features = np.stack([eqx.filter_jit(FieldNetwork.features)(network, points) for points in path])
        regression = Regression(np.tensordot(weights, features, 1), changes)
        slopes = features @ regression.solve(ridge)
        miss = changes - np.tensordot(weights, slopes, 1)
        path = starts + np.tensordot(integrals, slopes, 1) + nodes[:, None, None] * miss
    return regression


class MultistepFitter(Fitter[MultistepSettings]):
    model = Multistep
    is_residual = False

    def __init__(
        self,
        series: Series,
        dt: float,
        settings: MultistepSettings,
        random: np.random.Generator,
        field: VectorField | None,
    ) -> None:
        super().__init__(series, dt, settings, random, field)
        variables, width = series.values.shape[1], settings.width
        start = (
            settings.input_scale * random.standard_normal((variables, width)) / np.sqrt(variables),
            random.standard_normal((2, width, width)) / np.sqrt(width),
            settings.bias_scale * random.uniform(-1, 1, (3, width)),
            np.zeros((width + 1, variables)),
        )
        standardised, steps = self.scaling(series.values), np.flatnonzero(series.spans(1))
        changes = np.diff(standardised, axis=0)
        speed = settings.output_scale * (float(changes[steps].std()) or 1.0)
        batches = steps[random.integers(len(steps), size=(settings.steps, 1, BATCH // 2))] + np.arange(2)[:, None]
        # Adam's error is far above float32's, so it trains in float32, at twice the speed.
        first, inner, biases, readout, states, targets = (
            jnp.asarray(array, jnp.float32) for array in (*start, standardised, changes / speed)
        )
        network = FieldNetwork(first, inner, biases, readout, self.is_residual)
        network = _train(network, states, targets, jnp.asarray(batches), settings.learning_rate)
        network = jax.tree.map(lambda leaf: np.asarray(leaf, float) if eqx.is_array(leaf) else leaf, network)
        self._network = dataclasses.replace(network, readout=speed * network.readout)

    @classmethod
    def complete(cls, settings: MultistepSettings, samples: int, variables: int) -> MultistepSettings:
        require_room(GAUSS_NODES * samples, settings.width + 1, "lower the width")
        return settings if settings.refit else settings.model_copy(update={"ridge": (0.0,)})

    def fit(self, series: Series, settings: MultistepSettings) -> list[Stepper]:
        if not settings.refit:
            return [Multistep(self.scaling, self._network, order=5)]
        regression = _collocation(self._network, self.scaling, series, min(settings.ridge))
        return [
            Multistep(self.scaling, dataclasses.replace(self._network, readout=regression.solve(ridge)), order=8)
            for ridge in settings.ridge
        ]


class ResNetFitter(MultistepFitter):
    is_residual = True

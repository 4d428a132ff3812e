"""Coordinates that keep the state itself and add to it: a constant, or also learned functions of it."""

import dataclasses
from typing import Any, Self, cast

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from koopmake.koopman.autoencoder import Coordinates
from koopmake.koopman.coordinates.networks import Layer, Perceptron
from koopmake.koopman.dmd import MOST_PAIRS, RIDGE, Decomposition, condensed
from koopmake.koopman.dynamics import as_weights
from koopmake.koopman.settings import Network, Symmetry
from koopmake.koopman.windows import Windows

INPUT_GAIN = 4.0
"""The networks are given states of size about 1/4."""


class AffineCoordinates(Coordinates):
    """The last coordinate is always 1. With it K can hold a steady drift, which has no rest."""

    size: int = eqx.field(static=True)

    @classmethod
    def create(cls, settings: Network, size: int, rank: int, random: np.random.Generator) -> Self:
        return cls(size)

    def linear_start(self, data: Windows, symmetries: tuple[Symmetry, ...]) -> tuple[Self, np.ndarray]:
        blocks = (
            (np.asarray(self.encode_inner(cast(Any, now))), np.asarray(self.encode_inner(cast(Any, later))))
            for now, later in data.pairs(MOST_PAIRS)
        )
        return self, Decomposition.of(condensed(blocks, ())).whole_matrix(RIDGE)

    @property
    def shape(self) -> tuple[int, int]:
        return self.size, self.size + 1

    def encode_outer(self, states: Float[Array, "... x"]) -> Float[Array, "... x"]:
        return states

    def encode_inner(self, transformed: Float[Array, "... x"]) -> Float[Array, "... rank"]:
        return jnp.concatenate([transformed, jnp.ones_like(transformed[..., :1])], axis=-1)

    def decode_inner(self, latent: Float[Array, "... rank"]) -> Float[Array, "... x"]:
        return latent[..., :-1]

    def decode_outer(self, transformed: Float[Array, "... x"]) -> Float[Array, "... x"]:
        return transformed


class ExtendedCoordinates(Coordinates):
    """The state, a constant, and as many learned functions as the rank has room for. It can hold harmonics."""

    encoder: Perceptron
    decoder: Perceptron

    @classmethod
    def create(cls, settings: Network, size: int, rank: int, random: np.random.Generator) -> Self:
        hidden = [settings.width] * settings.hidden_layers
        encoder = Perceptron.create([size, *hidden, max(rank - size - 1, 0)], 1, random)
        # With no biases, every unit would bend at the origin.
        biases = [as_weights(random.normal(scale=0.5, size=width)) for width in hidden]
        encoder = eqx.tree_at(lambda network: [layer.bias for layer in network.layers[:-1]], encoder, biases)
        return cls(encoder, Perceptron.create([max(rank, size + 1), *hidden, size], 0, random))

    def linear_start(self, data: Windows, symmetries: tuple[Symmetry, ...]) -> tuple[Self, np.ndarray]:
        """Extended DMD, with the strongest combinations of the encoder's random units that are not linear."""
        states, last = data.sampled_steps(5000)[0], self.encoder.layers[-1]
        units = np.asarray(jax.jit(Perceptron.hidden)(self.encoder, INPUT_GAIN * states), float)
        centred, linear = units - units.mean(axis=0), states - states.mean(axis=0)
        # Directions among the units along which the linear part cancels, as far as the width allows.
        free = np.linalg.svd(np.linalg.lstsq(linear, centred)[0])[2][min(states.shape[1], units.shape[1] // 2) :].T
        strengths, directions = np.linalg.eigh((centred @ free).T @ (centred @ free) / len(units))
        mix = np.zeros(last.weight.shape)
        kept = min(mix.shape[1], free.shape[1])
        sizes = np.sqrt(np.maximum(strengths[::-1][:kept], 0) + 1e-2 * strengths[-1] + 1e-12)
        mix[:, :kept] = free @ directions[:, ::-1][:, :kept] / sizes / 2
        layer = Layer(as_weights(mix), as_weights(-units.mean(axis=0) @ mix))
        fitted = dataclasses.replace(self, encoder=Perceptron((*self.encoder.layers[:-1], layer)))
        return fitted, fitted.regressed(data).matrix

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.encoder.layers[0].weight), len(self.decoder.layers[0].weight)

    def encode_outer(self, states: Float[Array, "... x"]) -> Float[Array, "... outer"]:
        rows = INPUT_GAIN * states.reshape(-1, self.shape[0])
        extended = jnp.hstack([rows, jnp.ones_like(rows[:, :1]), self.encoder(rows)])
        return extended.reshape(*states.shape[:-1], self.shape[1]) / INPUT_GAIN

    def decode_outer(self, transformed: Float[Array, "... outer"]) -> Float[Array, "... x"]:
        size, rank = self.shape
        change = self.decoder(INPUT_GAIN * transformed.reshape(-1, rank)) / INPUT_GAIN
        return transformed[..., :size] + change.reshape(*transformed.shape[:-1], size)

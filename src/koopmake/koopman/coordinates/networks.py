"""The paper's coordinates (its Fig 4 and appendix): residual outer networks around linear inner layers."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Self

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from koopmake.errors import KoopmakeError
from koopmake.koopman.autoencoder import Coordinates, on_last_axis
from koopmake.koopman.dmd import MOST_PAIRS, RIDGE, Decomposition, condensed
from koopmake.koopman.dynamics import as_weights
from koopmake.koopman.settings import Network, Symmetry
from koopmake.koopman.windows import Windows
from koopmake.settings import Kinds

FILTERS = (8, 16, 32, 64)
KERNEL = 4
POOL = 2
ACTIVATIONS: Kinds[Callable[[Array], Array]] = {"relu": jax.nn.relu, "gelu": jax.nn.gelu}

Sizes = tuple[tuple[int, ...], tuple[int, ...]]
"""The channels of a network's convolutions, and the widths of its dense layers, each with its input's first."""


class Layer(eqx.Module):
    weight: Float[Array, "inputs outputs"]
    bias: Float[Array, " outputs"]

    @classmethod
    def he_normal(cls, inputs: int, outputs: int, random: np.random.Generator) -> Self:
        weight = random.normal(scale=np.sqrt(2 / inputs), size=(inputs, outputs))
        return cls(as_weights(weight), as_weights(np.zeros(outputs)))

    def __call__(self, values: Float[Array, "batch inputs"]) -> Float[Array, "batch outputs"]:
        return values @ self.weight + self.bias[None]

    def convolve(self, maps: Float[Array, "channel x batch"]) -> Float[Array, "outputs x batch"]:
        """Convolve with zero padding, as one product with the shifted copies: faster than lax.conv on a CPU."""
        _, points, batch = maps.shape
        padded = jnp.pad(maps, ((0, 0), ((KERNEL - 1) // 2, KERNEL // 2), (0, 0)))
        shifted = jnp.concatenate([padded[:, offset : offset + points] for offset in range(KERNEL)])
        return (self.weight.T @ shifted.reshape(len(shifted), -1) + self.bias[:, None]).reshape(-1, points, batch)


class Perceptron(eqx.Module):
    """GELU layers, and a last one that is linear."""

    layers: tuple[Layer, ...]

    @classmethod
    def create(cls, widths: Sequence[int], gain: float, random: np.random.Generator) -> Self:
        """The output starts at about `gain` times the size of the input."""
        *hidden, last = (Layer.he_normal(*sizes, random) for sizes in pairwise(widths))
        return cls((*hidden, Layer(as_weights(gain / np.sqrt(2) * np.asarray(last.weight)), last.bias)))

    def hidden(self, values: Float[Array, "batch inputs"]) -> Float[Array, "batch units"]:
        for layer in self.layers[:-1]:
            values = jax.nn.gelu(layer(values))
        return values

    def __call__(self, values: Float[Array, "batch inputs"]) -> Float[Array, "batch outputs"]:
        return self.layers[-1](self.hidden(values))

    def silenced(self) -> Self:
        return type(self)((*self.layers[:-1], jax.tree.map(np.zeros_like, self.layers[-1])))


class OuterNetwork(eqx.Module):
    """The paper's chi + I or zeta + I: convolutions, if any, then dense layers, of which the last is linear."""

    convolutions: tuple[Layer, ...]
    layers: tuple[Layer, ...]
    activation: str = eqx.field(static=True)
    skip: bool = eqx.field(static=True)

    @classmethod
    def create(cls, settings: Network, sizes: Sizes, random: np.random.Generator) -> Self:
        channels, widths = sizes
        return cls(
            tuple(Layer.he_normal(KERNEL * inputs, outputs, random) for inputs, outputs in pairwise(channels)),
            tuple(Layer.he_normal(inputs, outputs, random) for inputs, outputs in pairwise(widths)),
            settings.activation,
            settings.skip,
        )

    def __call__(self, states: Float[Array, "batch x"]) -> Float[Array, "batch x"]:
        if not self.layers:
            return states
        activate = ACTIVATIONS[self.activation]
        hidden = states
        if self.convolutions:
            maps = states.T[None]
            for convolution in self.convolutions[:-1]:
                maps = activate(convolution.convolve(maps))
                pairs = maps.reshape(len(maps), -1, POOL, len(states))
                maps = (pairs[:, :, 0] + pairs[:, :, 1]) / POOL
            hidden = activate(self.convolutions[-1].convolve(maps)).reshape(-1, len(states)).T
        for layer in self.layers[:-1]:
            hidden = activate(layer(hidden))
        output = self.layers[-1](hidden)
        return states + output if self.skip else output

    def silenced(self) -> Self:
        """With the last layer zero, so that the skip connection alone acts."""
        if not self.layers:
            return self
        return eqx.tree_at(lambda network: network.layers[-1].weight, self, replace_fn=np.zeros_like)


def identity_like(rows: int, columns: int) -> np.ndarray:
    """The appendix's start for the inner layers: a moving average, and the identity when square."""
    if rows > columns:
        return identity_like(columns, rows).T
    span = columns - rows + 1
    return (np.tri(rows, columns, span - 1) - np.tri(rows, columns, -1)) / span


class NetworkCoordinates(Coordinates):
    outer_encoder: OuterNetwork
    inner_encoder: Float[Array, "rank x"]
    inner_decoder: Float[Array, "x rank"]
    outer_decoder: OuterNetwork

    @staticmethod
    @abstractmethod
    def layer_sizes(settings: Network, size: int) -> Sizes:
        """Of an outer network."""

    @classmethod
    def create(cls, settings: Network, size: int, rank: int, random: np.random.Generator) -> Self:
        """He-normal outer networks around identity-like inner layers."""
        encoder, decoder = (OuterNetwork.create(settings, cls.layer_sizes(settings, size), random) for _ in range(2))
        return cls(encoder, as_weights(identity_like(rank, size)), as_weights(identity_like(size, rank)), decoder)

    def linear_start(self, data: Windows, symmetries: tuple[Symmetry, ...]) -> tuple[Self, np.ndarray]:
        """Silent outer networks around the leading principal directions."""
        rank = self.shape[1]
        dmd = Decomposition.of(condensed(data.pairs(MOST_PAIRS), symmetries), rank)
        inner = as_weights(dmd.directions.T), as_weights(dmd.directions)
        return type(self)(self.outer_encoder.silenced(), *inner, self.outer_decoder.silenced()), dmd.matrix(rank, RIDGE)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.inner_decoder), len(self.inner_encoder)

    def encode_outer(self, states: Float[Array, "... x"]) -> Float[Array, "... x"]:
        return on_last_axis(self.outer_encoder, states)

    def encode_inner(self, transformed: Float[Array, "... x"]) -> Float[Array, "... rank"]:
        return transformed @ self.inner_encoder.T

    def decode_inner(self, latent: Float[Array, "... rank"]) -> Float[Array, "... x"]:
        return latent @ self.inner_decoder.T

    def decode_outer(self, transformed: Float[Array, "... x"]) -> Float[Array, "... x"]:
        return on_last_axis(self.outer_decoder, transformed)


class LinearCoordinates(NetworkCoordinates):
    @staticmethod
    def layer_sizes(settings: Network, size: int) -> Sizes:
        return (), ()


class DenseCoordinates(NetworkCoordinates):
    @staticmethod
    def layer_sizes(settings: Network, size: int) -> Sizes:
        return (), (size, *[settings.width] * settings.hidden_layers, size)


class ConvolutionalCoordinates(NetworkCoordinates):
    @staticmethod
    def layer_sizes(settings: Network, size: int) -> Sizes:
        if size % (pooled := POOL ** (len(FILTERS) - 1)):
            raise KoopmakeError(
                f"The convolutional network needs a multiple of {pooled} points, not {size}. Use dense."
            )
        return (1, *FILTERS), (FILTERS[-1] * (size // POOL ** (len(FILTERS) - 1)), settings.width, size)

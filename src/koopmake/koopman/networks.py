"""The networks inside the outer encoder and decoder. All take a batch of flat states."""

from itertools import pairwise
from typing import Self

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from koopmake.koopman.settings import Network

FILTERS = (8, 16, 32, 64)
KERNEL = 4
POOL = 2
ACTIVATIONS = {"relu": jax.nn.relu, "gelu": jax.nn.gelu}


class Layer(eqx.Module):
    weight: Float[Array, "inputs outputs"]
    bias: Float[Array, " outputs"]

    @classmethod
    def he_normal(cls, inputs: int, outputs: int, random: np.random.Generator) -> Self:
        weight = random.normal(scale=np.sqrt(2 / inputs), size=(inputs, outputs))
        return cls(jax.device_put(weight.astype(np.float32)), jax.device_put(np.zeros(outputs, np.float32)))

    def __call__(self, values: Float[Array, "batch inputs"]) -> Float[Array, "batch outputs"]:
        return values @ self.weight + self.bias[None]

    def convolve(self, maps: Float[Array, "channel x batch"]) -> Float[Array, "outputs x batch"]:
        """Convolve with zero padding, as one product with the shifted copies: faster than lax.conv on a CPU."""
        _, points, batch = maps.shape
        padded = jnp.pad(maps, ((0, 0), ((KERNEL - 1) // 2, KERNEL // 2), (0, 0)))
        shifted = jnp.concatenate([padded[:, offset : offset + points] for offset in range(KERNEL)])
        return (self.weight.T @ shifted.reshape(len(shifted), -1) + self.bias[:, None]).reshape(-1, points, batch)


class OuterNetwork(eqx.Module):
    """The paper's chi + I or zeta + I: convolutions, if any, then dense layers, of which the last is linear."""

    convolutions: tuple[Layer, ...]
    layers: tuple[Layer, ...]
    activation: str = eqx.field(static=True)
    skip: bool = eqx.field(static=True)

    @classmethod
    def create(cls, settings: Network, size: int, random: np.random.Generator) -> Self:
        channels: tuple[int, ...] = ()
        widths: tuple[int, ...] = ()
        if settings.architecture == "convolutional":
            channels = (1, *FILTERS)
            widths = (FILTERS[-1] * (size // POOL ** (len(FILTERS) - 1)), settings.width, size)
        elif settings.architecture == "dense":
            widths = (size, *[settings.width] * settings.hidden_layers, size)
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

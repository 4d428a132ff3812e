"""The Koopman autoencoder (the paper's Fig 4 and appendix), as a pytree of weights."""

import dataclasses
from collections.abc import Callable
from typing import Any, Self, cast

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from koopmake.koopman.equivariant import InvertibleMap, ModeRates
from koopmake.koopman.networks import OuterNetwork
from koopmake.koopman.settings import Network


def identity_like(rows: int, columns: int) -> np.ndarray:
    """The appendix's start for the inner layers: a moving average, and the identity when square."""
    if rows > columns:
        return identity_like(columns, rows).T
    span = columns - rows + 1
    return (np.tri(rows, columns, span - 1) - np.tri(rows, columns, -1)) / span


def _on_last_axis(function: Callable[[Array], Array], values: Array) -> Array:
    return function(values.reshape(-1, values.shape[-1])).reshape(values.shape)


def _square(k: Array) -> Array:
    return k @ k if k.ndim == 2 else k**2


def advance(k: Any, latent: Any, steps: Any, most_steps: int) -> Any:
    """K^p z for each p in `steps`, by repeated squaring, in NumPy or JAX. No p may exceed `most_steps`.

    (..., rank) and (..., time) -> (..., time, rank)
    """
    if isinstance(k, ModeRates):
        return k.advance(latent, steps)
    backend = np if isinstance(k, np.ndarray) and isinstance(latent, np.ndarray) else jnp
    advanced = backend.broadcast_to(latent[..., None, :], (*latent.shape[:-1], steps.shape[-1], latent.shape[-1]))
    steps = backend.broadcast_to(steps, advanced.shape[:-1])[..., None]
    power = k
    for bit in range(most_steps.bit_length()):
        stepped = advanced @ power.T if power.ndim == 2 else advanced * backend.broadcast_to(power, advanced.shape)
        advanced = backend.where((steps >> bit) & 1, stepped, advanced)
        power = _square(power)
    return advanced


class Autoencoder(eqx.Module):
    """Every method works on the last axis, and batches over the others.

    An invertible outer encoder needs no inner layers and no decoder of its own, so those are None.
    """

    outer_encoder: OuterNetwork | InvertibleMap
    inner_encoder: Float[Array, "rank x"] | None
    dynamics: Float[Array, "rank rank"] | Float[Array, " rank"] | ModeRates
    """K, its diagonal, or its rate for each Fourier mode."""
    inner_decoder: Float[Array, "x rank"] | None
    outer_decoder: OuterNetwork | None

    @classmethod
    def create(cls, settings: Network, size: int, rank: int, random: np.random.Generator) -> Self:
        """The paper's start: He-normal outer networks around identity-like inner layers."""
        if settings.architecture == "equivariant":
            return cls(InvertibleMap.create(size, random), None, ModeRates.of(np.zeros(size // 2 + 1)), None, None)
        dynamics = np.eye(rank) if settings.dynamics == "dense" else np.ones(rank)
        inner = identity_like(rank, size), dynamics, identity_like(size, rank)
        encoder, dynamics, decoder = (jax.device_put(matrix.astype(np.float32)) for matrix in inner)
        outer_encoder, outer_decoder = (OuterNetwork.create(settings, size, random) for _ in range(2))
        return cls(outer_encoder, encoder, dynamics, decoder, outer_decoder)

    @property
    def rank(self) -> int:
        return self.size if self.inner_encoder is None else len(self.inner_encoder)

    @property
    def size(self) -> int:
        if isinstance(self.outer_encoder, InvertibleMap):
            return self.outer_encoder.size
        return cast(Array, self.inner_encoder).shape[1]

    def encode_outer(self, states: Float[Array, "... x"]) -> Float[Array, "... x"]:
        return _on_last_axis(self.outer_encoder, states)

    def encode_inner(self, transformed: Float[Array, "... x"]) -> Float[Array, "... rank"]:
        return transformed if self.inner_encoder is None else transformed @ self.inner_encoder.T

    def decode_inner(self, latent: Float[Array, "... rank"]) -> Float[Array, "... x"]:
        return latent if self.inner_decoder is None else latent @ self.inner_decoder.T

    def decode_outer(self, transformed: Float[Array, "... x"]) -> Float[Array, "... x"]:
        if isinstance(self.outer_encoder, InvertibleMap):
            return _on_last_axis(self.outer_encoder.inverse, transformed)
        return _on_last_axis(cast(OuterNetwork, self.outer_decoder), transformed)

    def encode(self, states: Float[Array, "... x"]) -> Float[Array, "... rank"]:
        return self.encode_inner(self.encode_outer(states))

    def decode(self, latent: Float[Array, "... rank"]) -> Float[Array, "... x"]:
        return self.decode_outer(self.decode_inner(latent))

    def squared(self) -> Self:
        """The same model for twice the time step."""
        k = self.dynamics
        return self.with_dynamics(
            ModeRates.of(2 * np.asarray(k.logarithms(self.size))) if isinstance(k, ModeRates) else _square(k)
        )

    def with_dynamics(self, dynamics: Array | ModeRates) -> Self:
        return dataclasses.replace(self, dynamics=dynamics)

    def regularised_weights(self) -> list[Array]:
        """Every weight matrix but K."""
        return [leaf for leaf in jax.tree.leaves(eqx.tree_at(lambda m: m.dynamics, self, ())) if leaf.ndim == 2]

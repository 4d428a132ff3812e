"""The state itself, and a last coordinate that is always 1. With it K can hold a steady drift, which has no rest."""

from typing import Any, Self, cast

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from koopmake.koopman.autoencoder import Coordinates
from koopmake.koopman.dmd import MOST_PAIRS, RIDGE, Decomposition, condensed
from koopmake.koopman.settings import Network, Symmetry
from koopmake.koopman.windows import Windows


class AffineCoordinates(Coordinates):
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

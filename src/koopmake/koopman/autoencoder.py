"""The Koopman autoencoder, as a pytree of weights: coordinates, and linear dynamics in them."""

import dataclasses
from abc import abstractmethod
from collections.abc import Callable
from functools import wraps
from pkgutil import resolve_name
from typing import Any, ClassVar, Self

import equinox as eqx
import jax
import numpy as np
import xarray as xr
from jaxtyping import Array, Float

from koopmake.koopman.dynamics import Dynamics
from koopmake.koopman.settings import COORDINATES, DYNAMICS, Network, Symmetry
from koopmake.koopman.windows import Windows
from koopmake.storage.formats import KOOPMAN
from koopmake.storage.weights import restore_tree, tree_variables


def precise_jit(function: Callable[..., Any], **options: Any) -> Callable[..., Any]:
    """jax.jit, with full single precision. A GPU's default products keep three digits, too few for K's 50th power."""

    @wraps(function)
    def precise(*arguments: Any, **keywords: Any) -> Any:
        with jax.default_matmul_precision("highest"):
            return function(*arguments, **keywords)

    return jax.jit(precise, **options)


class Coordinates(eqx.Module):
    """A kind of encoder and decoder. Its fields are weights, and every method batches over all axes but the last.

    The paper's losses look between an outer map, which keeps a state's size, and an inner one, which gives the rank.
    """

    own_dynamics: ClassVar[type[Dynamics] | None] = None
    """Set by a kind that works with one kind of dynamics only."""

    @classmethod
    @abstractmethod
    def create(cls, settings: Network, size: int, rank: int, random: np.random.Generator) -> Self: ...

    @abstractmethod
    def linear_start(self, data: Windows, symmetries: tuple[Symmetry, ...]) -> tuple[Self, np.ndarray]:
        """The weights, and the matrix K, with which the model is the DMD of `data`."""

    @property
    @abstractmethod
    def shape(self) -> tuple[int, int]:
        """The sizes of a state and of its latent state."""

    @abstractmethod
    def encode_outer(self, states: Float[Array, "... x"]) -> Float[Array, "... x"]: ...

    @abstractmethod
    def decode_outer(self, transformed: Float[Array, "... x"]) -> Float[Array, "... x"]: ...

    def encode_inner(self, transformed: Float[Array, "... x"]) -> Float[Array, "... rank"]:
        return transformed

    def decode_inner(self, latent: Float[Array, "... rank"]) -> Float[Array, "... x"]:
        return latent


class Autoencoder(eqx.Module):
    coordinates: Coordinates
    dynamics: Dynamics

    @classmethod
    def create(cls, settings: Network, size: int, rank: int, random: np.random.Generator) -> Self:
        """The paper's start, where K is the identity."""
        coordinates = resolve_name(COORDINATES[settings.architecture]).create(settings, size, rank, random)
        dynamics = coordinates.own_dynamics or resolve_name(DYNAMICS[settings.dynamics])
        return cls(coordinates, dynamics.nearest(np.eye(coordinates.shape[1])))

    @classmethod
    def from_dataset(cls, dataset: xr.Dataset) -> Self:
        network = Network.model_validate_json(dataset.attrs["network"])
        size, rank = int(dataset.attrs["size"]), int(dataset.attrs["rank"])
        return restore_tree(cls.create(network, size, rank, np.random.default_rng(0)), dataset, "weights")

    def to_dataset(self, network: Network, dt: float) -> xr.Dataset:
        """The weights, and the settings needed to rebuild the network around them."""
        attrs = {"network": network.model_dump_json(), "size": self.size, "rank": self.rank, "dt": dt}
        return xr.Dataset(tree_variables(self, "weights"), attrs=KOOPMAN._asdict() | attrs)

    @property
    def size(self) -> int:
        return self.coordinates.shape[0]

    @property
    def rank(self) -> int:
        return self.coordinates.shape[1]

    def encode(self, states: Float[Array, "... x"]) -> Float[Array, "... rank"]:
        return self.coordinates.encode_inner(self.coordinates.encode_outer(states))

    def decode(self, latent: Float[Array, "... rank"]) -> Float[Array, "... x"]:
        return self.coordinates.decode_outer(self.coordinates.decode_inner(latent))

    def with_dynamics(self, dynamics: Dynamics) -> Self:
        return dataclasses.replace(self, dynamics=dynamics)

    def capped(self, cap: float) -> Self:
        return self.with_dynamics(self.dynamics.capped(cap))

    def linear_start(self, data: Windows, symmetries: tuple[Symmetry, ...]) -> Self:
        """The best linear model of the data: the baseline, and where fast training starts."""
        coordinates, matrix = self.coordinates.linear_start(data, symmetries)
        return type(self)(coordinates, self.dynamics.nearest(matrix))


def on_last_axis(function: Callable[[Array], Array], values: Array) -> Array:
    return function(values.reshape(-1, values.shape[-1])).reshape(values.shape)

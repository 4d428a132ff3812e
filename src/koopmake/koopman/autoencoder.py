"""The Koopman autoencoder, as a pytree of weights: coordinates, and linear dynamics in them."""

import dataclasses
import json
from abc import abstractmethod
from collections.abc import Callable
from functools import wraps
from pkgutil import resolve_name
from typing import Any, Self

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import optax
import xarray as xr
from jaxtyping import Array, Float

from koopmake.koopman.dmd import DrivenStep
from koopmake.koopman.dynamics import Dynamics, Forcing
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

    The paper's losses look between an outer map, which may be nonlinear, and an inner one, which gives the rank.
    """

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
    def encode_outer(self, states: Float[Array, "... x"]) -> Float[Array, "... outer"]: ...

    @abstractmethod
    def decode_outer(self, transformed: Float[Array, "... outer"]) -> Float[Array, "... x"]: ...

    def blank_dynamics(self, settings: Network, random: np.random.Generator) -> Dynamics:
        """The identity, as the kind of K that suits them."""
        return resolve_name(DYNAMICS[settings.dynamics]).nearest(np.eye(self.shape[1]))

    def regressed(self, data: Windows) -> DrivenStep:
        """The least-squares step in these coordinates, with the data's drives."""
        now, later, inputs = data.sampled_steps(10_000)
        encode = precise_jit(lambda own, states: own.encode_inner(own.encode_outer(states)))
        pairs = np.asarray(encode(self, now), float), np.asarray(encode(self, later), float)
        return DrivenStep.of(pairs, *inputs, 1e-7, is_bilinear=True)

    def latent_centre(self, latent: Array) -> Array:
        """The mean of some latent states, as if with all their copies that these coordinates treat alike."""
        return latent.reshape(-1, latent.shape[-1]).mean(axis=0)

    def encode_inner(self, transformed: Float[Array, "... x"]) -> Float[Array, "... rank"]:
        return transformed

    def decode_inner(self, latent: Float[Array, "... rank"]) -> Float[Array, "... x"]:
        return latent


class Autoencoder(eqx.Module):
    coordinates: Coordinates
    dynamics: Dynamics
    forcing: Forcing | None = None
    slopes: tuple["Autoencoder", ...] = ()
    """For each function of the parameters, how the dynamics and the coordinates' biases change with it."""

    @classmethod
    def create(cls, settings: Network, size: int, rank: int, random: np.random.Generator) -> Self:
        """The paper's start, where K is the identity."""
        coordinates = resolve_name(COORDINATES[settings.architecture]).create(settings, size, rank, random)
        return cls(coordinates, coordinates.blank_dynamics(settings, random))

    @classmethod
    def from_dataset(cls, dataset: xr.Dataset) -> Self:
        network = Network.model_validate_json(dataset.attrs["network"])
        size, rank = int(dataset.attrs["size"]), int(dataset.attrs["rank"])
        blank = cls.create(network, size, rank, np.random.default_rng(0))
        if (inputs := dataset.get("weights.forcing.inputs")) is not None:
            bilinear = np.zeros((*inputs.shape, rank)) if "weights.forcing.bilinear" in dataset else None
            blank = dataclasses.replace(blank, forcing=Forcing.of(np.zeros(inputs.shape), bilinear))
        slopes = (blank._varying(),) * int(dataset.attrs.get("slopes", 0))
        return restore_tree(dataclasses.replace(blank, slopes=slopes), dataset, "weights")

    def to_dataset(self, network: Network, dt: float) -> xr.Dataset:
        """The weights, and the settings needed to rebuild the network around them."""
        attrs = {"network": json.dumps(network.stated()), "size": self.size, "rank": self.rank, "dt": dt}
        attrs |= {"slopes": len(self.slopes)} if self.slopes else {}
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

    def advance(self, latent: Array, steps: Any, most_steps: int, controls: Array | None = None) -> Array:
        """As the dynamics do, or else under `controls`, which has a row for the start and each step."""
        if self.forcing is None or controls is None:
            return self.dynamics.advance(latent, steps, most_steps)
        steps = jnp.broadcast_to(steps, (*latent.shape[:-1], steps.shape[-1]))
        return jnp.take_along_axis(
            self.forcing.path(self.dynamics, latent, controls), steps[..., None], -2, mode="clip"
        )

    def _varying(self) -> Self:
        """The weights that parameters may change. A changing bias is the parameter as one more input of its layer."""
        return type(self)(eqx.filter(self.coordinates, lambda leaf: np.ndim(leaf) == 1), self.dynamics, self.forcing)

    def at(self, features: Any) -> Self:
        """The plain model for one set of parameters."""
        model = dataclasses.replace(self, slopes=())
        for number, slope in enumerate(self.slopes):
            model = eqx.apply_updates(model, optax.tree.scale(features[number], slope))
        return model

    def with_dynamics(self, dynamics: Dynamics) -> Self:
        return dataclasses.replace(self, dynamics=dynamics)

    def with_step(self, step: DrivenStep) -> Self:
        forcing = None if step.inputs is None else Forcing.of(step.inputs, step.bilinear)
        model = type(self)(self.coordinates, self.dynamics.replaced(step.matrix), forcing)
        flat = jax.tree.map(np.zeros_like, model._varying())
        return dataclasses.replace(
            model, slopes=tuple(flat.with_dynamics(flat.dynamics.replaced(each)) for each in step.slopes)
        )

    def scaled_steps(self, factor: float) -> Self:
        """With all that makes a step, and none of the coordinates, times `factor`."""
        dynamics, forcing = optax.tree.scale(factor, (self.dynamics, self.forcing))
        return type(self)(
            self.coordinates, dynamics, forcing, tuple(slope.scaled_steps(factor) for slope in self.slopes)
        )

    def capped(self, cap: float) -> Self:
        return self.with_dynamics(self.dynamics.capped(cap))

    def linear_start(self, data: Windows, symmetries: tuple[Symmetry, ...]) -> Self:
        """The best linear model of the data: the baseline, and where fast training starts."""
        coordinates, matrix = self.coordinates.linear_start(data, symmetries)
        step = coordinates.regressed(data) if jax.tree.leaves(data.drives) else DrivenStep(matrix)
        return type(self)(coordinates, self.dynamics).with_step(step)


def at_each(function: Callable[..., Any], model: Autoencoder, features: Array | None, *rows: Any) -> Any:
    """function(model, *rows), where each row has its own parameters."""
    if features is None:
        return function(model, *rows)

    def of_one(own: Array, *row: Any) -> Any:
        return jax.tree.map(
            lambda result: result[0], function(model.at(own), *jax.tree.map(lambda part: part[None], row))
        )

    return jax.vmap(of_one)(features, *rows)


def on_last_axis(function: Callable[[Array], Array], values: Array) -> Array:
    return function(values.reshape(-1, values.shape[-1])).reshape(values.shape)

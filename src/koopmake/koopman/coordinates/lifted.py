"""Coordinates for fields on a periodic grid: each point gains channels, by a map that commutes with shifts."""

import dataclasses
from typing import Self

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from koopmake.errors import KoopmakeError
from koopmake.koopman.autoencoder import Coordinates
from koopmake.koopman.coordinates.networks import Perceptron
from koopmake.koopman.dmd import DrivenStep
from koopmake.koopman.dynamics import Dynamics, as_weights
from koopmake.koopman.modes import Grid, ModeDynamics, ModeNetwork, dmd_by_mode, times
from koopmake.koopman.settings import Network, Symmetry
from koopmake.koopman.windows import Windows

MOST_STEPS, MOST_PAIR_VALUES = 50_000, 20_000_000
FIELD_GAIN = 0.1
"""The encoder moves the field's own channels this much less than the others."""
FASTEST_DECAY = 6.0
"""The extra channels start by decaying up to this many e-folds more than the field does, over the horizon."""


class Block(eqx.Module):
    """A network at each point, of the field and of some learned Fourier filters of it."""

    filters: ModeNetwork
    pointwise: Perceptron

    @classmethod
    def create(
        cls, settings: Network, grid: Grid, sizes: tuple[int, int], gain: float, random: np.random.Generator
    ) -> Self:
        (inputs, outputs), count = sizes, max(settings.filters, 1)
        filters = ModeNetwork.create(grid, (count, inputs), 1, inputs**-0.5, random)
        return cls(
            filters,
            Perceptron.create([inputs + count, *[settings.width] * settings.hidden_layers, outputs], gain, random),
        )

    def __call__(self, grid: Grid, fields: Array, spectra: Array) -> Array:
        """-> (point, channel), over all the fields."""
        filtered = grid.fields(times(self.filters(grid), spectra))
        return self.pointwise(
            jnp.hstack([part.reshape(-1, part.shape[-1] // grid.points) for part in (fields, filtered)])
        )


class Lifting(eqx.Module):
    encoders: tuple[Block, ...]
    """Each adds to what those before it gave."""
    decoder: Block
    readout: ModeNetwork
    unit: Float[Array, ""]
    """The size of the data, which is not trained."""


class LiftedCoordinates(Coordinates):
    """The first channels start as the field itself. With no extra ones there are no networks, and it is DMD by mode."""

    lifting: Lifting | None
    grid: Grid = eqx.field(static=True)
    variables: int = eqx.field(static=True)
    channels: int = eqx.field(static=True)

    @classmethod
    def create(cls, settings: Network, size: int, rank: int, random: np.random.Generator) -> Self:
        grid = Grid(settings.grid or (size,))
        if size % grid.points:
            raise KoopmakeError(f"A state of {size} values does not fill the grid {grid.shape}. Leave `grid` out.")
        variables, lifting = size // grid.points, None
        channels = variables + settings.extra_channels
        if settings.extra_channels:
            lifting = Lifting(
                (
                    Block.create(settings, grid, (variables, channels), 0.3, random),
                    *(
                        Block.create(settings, grid, (channels, channels), 0, random)
                        for _ in range(settings.extra_blocks)
                    ),
                ),
                Block.create(settings, grid, (channels, variables), 0, random),
                ModeNetwork.create(grid, (variables, channels), 1, 0, random),
                as_weights(np.array(1.0)),
            )
        return cls(lifting, grid, variables, channels)

    def blank_dynamics(self, settings: Network, random: np.random.Generator) -> Dynamics:
        return ModeDynamics.identity(self.grid, self.channels, random if self.lifting else None)

    def regressed(self, data: Windows) -> DrivenStep:
        now, later, inputs = data.sampled_steps(min(MOST_STEPS, MOST_PAIR_VALUES // self.shape[0]))
        extra = self.channels - self.variables
        own = dmd_by_mode(self.grid, (now, later), inputs.features, is_near_rest=extra > 0)
        matrix, *slopes = (np.pad(part, ((0, 0), (0, extra), (0, extra))) for part in own)
        slowest = np.abs(np.linalg.eigvals(own[0])).max(axis=1, keepdims=True)
        decays, added = (
            np.exp(-np.linspace(0, FASTEST_DECAY, extra) / data.horizon),
            np.arange(self.variables, self.channels),
        )
        matrix[:, added, added] = slowest * decays
        for slope in slopes:
            slope[:, added, added] = np.trace(slope, axis1=1, axis2=2).real[:, None] / self.variables * decays
        return DrivenStep(matrix, slopes)

    def linear_start(self, data: Windows, symmetries: tuple[Symmetry, ...]) -> tuple[Self, np.ndarray]:
        unit = np.sqrt(np.mean(np.square(data.sampled_steps(MOST_PAIR_VALUES // 10 // self.shape[0])[0], dtype=float)))
        lifting = self.lifting and dataclasses.replace(self.lifting, unit=as_weights(np.array(unit or 1.0)))
        return dataclasses.replace(self, lifting=lifting), self.regressed(data).matrix

    @property
    def shape(self) -> tuple[int, int]:
        return self.grid.points * self.variables, self.grid.points * self.channels

    def latent_centre(self, latent: Array) -> Array:
        return jnp.tile(latent.reshape(-1, self.channels).mean(axis=0), self.grid.points)

    def encode_outer(self, states: Float[Array, "... x"]) -> Float[Array, "... outer"]:
        if not self.lifting:
            return states
        unit = jax.lax.stop_gradient(self.lifting.unit)
        fields = jnp.asarray(states) / unit
        gains = np.where(np.arange(self.channels) < self.variables, FIELD_GAIN, 1)[None].astype(np.float32)
        lifted = jnp.pad(fields.reshape(-1, self.variables), ((0, 0), (0, self.channels - self.variables)))
        for block in self.lifting.encoders:
            lifted = lifted + gains * block(self.grid, fields, self.grid.spectra(fields))
            fields = lifted.reshape(*states.shape[:-1], self.shape[1])
        return unit * fields

    def decode_outer(self, transformed: Float[Array, "... outer"]) -> Float[Array, "... x"]:
        if not self.lifting:
            return transformed
        unit = jax.lax.stop_gradient(self.lifting.unit)
        spectra = self.grid.spectra(fields := jnp.asarray(transformed) / unit)
        pointwise = fields.reshape(-1, self.channels)[:, : self.variables] + self.lifting.decoder(
            self.grid, fields, spectra
        )
        filtered = self.grid.fields(times(self.lifting.readout(self.grid), spectra))
        return unit * (filtered + pointwise.reshape(filtered.shape))

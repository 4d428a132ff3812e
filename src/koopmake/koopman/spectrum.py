"""A model's eigenvalues as frequencies and rates, with the shape, the amplitude and the energy of each mode."""

import dataclasses
from functools import cached_property

import numpy as np
import xarray as xr

from koopmake.data.layout import Layout
from koopmake.data.quantities import grid_dims
from koopmake.koopman.frame import Frame
from koopmake.koopman.rollout import Rollout
from koopmake.koopman.smoothing import Statistics, decoder_slopes

MOST_MODE_VALUES = 2**22


class Spectrum:
    """Of a model with no parameters left. The largest eigenvalue comes first."""

    def __init__(self, rollout: Rollout, layout: Layout, faintest: float) -> None:
        """A mode of complex data that has less than `faintest` of its energy in the data cannot be told from none."""
        self._rollout, self._system = rollout, rollout.weights.dynamics.eigensystem()
        self._layout = dataclasses.replace(
            layout, state=layout.state.rename({"mode": "mode_"} if "mode" in layout.state.dims else {})
        )
        values = self._system.values
        # Rounded, so that a conjugate pair stays together.
        self._order = np.lexsort((-values.imag, np.abs(values.imag), -np.abs(values).astype(np.float32)))
        self._is_complex = any(one.dtype.kind == "c" for one in layout.state.values())
        self.is_small = len(values) * max(layout.whole_size, len(values)) <= MOST_MODE_VALUES
        if self._is_complex and self.is_small:
            # Complex data is modelled as its two real parts. So each eigenvalue has a conjugate, whose mode cancels.
            energies = self._shapes(self._order)[1]
            self._order = self._order[
                (energies > faintest)
                | (values[self._order].imag == 0)
                | (energies == 0) & (self._sizes[self._order] == 0)
            ]

    def _response(self, directions: np.ndarray) -> np.ndarray:
        """Of the decoder, at the encoding of the origin. For a linear model it is the decoder itself."""
        weights, frame = self._rollout
        origin = Rollout(weights, Frame()).encode(np.zeros(weights.size, np.float32))
        return frame.response(np.asarray(decoder_slopes(weights, origin, directions.astype(np.float32))[1], float))

    @cached_property
    def _unit(self) -> float:
        """Dividing by it keeps the squares of extreme numbers in range."""
        scale = self._rollout.frame.scale
        return 1.0 if scale is None else float(scale.max())

    @cached_property
    def _sizes(self) -> np.ndarray:
        return self._system.response_sizes(lambda rows: self._rollout.frame.arranged(self._response(rows) / self._unit))

    def _shapes(self, chosen: np.ndarray) -> tuple[xr.Dataset, np.ndarray]:
        """Of length 1 in the model's real features, and their energy in the data's own variables."""
        vectors = self._system.vectors(chosen)
        real, imaginary = np.split(self._response(np.vstack([vectors.real, vectors.imag])) / self._unit, 2)
        lengths = np.maximum(np.hypot(*np.linalg.norm([real, imaginary], axis=2)), np.finfo(float).tiny)[:, None]
        shapes = self._layout.labelled(real / lengths, ["mode"]) + 1j * self._layout.labelled(
            imaginary / lengths, ["mode"]
        )
        return shapes, np.sum(
            [np.nansum(np.abs(one.values.reshape(len(chosen), -1)) ** 2, axis=1) for one in shapes.values()], axis=0
        )

    def modes(self, numbers: np.ndarray) -> xr.Dataset:
        """Those at these places in the spectrum, each of length 1."""
        shapes, energies = self._shapes(self._order[numbers])
        shapes = shapes / xr.DataArray(np.sqrt(np.where(energies > 0, energies, 1)), dims="mode")
        return shapes.rename({name: "modes" if len(shapes) == 1 else f"modes_{name}" for name in shapes}).assign_coords(
            mode=numbers
        )

    def eigenfunctions(self, latent: np.ndarray) -> np.ndarray:
        """Scaled so that, for a linear model of real data, a state is its origin plus their sum times the modes."""
        return (self._system.coefficients(latent) * self._unit * np.where(self._sizes > 0, self._sizes, 1))[
            ..., self._order
        ]

    def _amplitudes(self, statistics: Statistics | None, *, is_paired: np.ndarray) -> np.ndarray:
        if statistics is None:
            return np.full(len(self._order), np.nan)
        variances, axes = np.linalg.eigh(statistics.covariance)
        parts = np.vstack([statistics.mean, (axes * np.sqrt(np.maximum(variances, 0))).T @ statistics.directions])
        sizes = self._unit * np.linalg.norm(self.eigenfunctions(parts) / self._unit, axis=0)
        return sizes * np.where(is_paired, np.sqrt(2) if self._is_complex else 2, 1)

    def to_dataset(self, dt: float, statistics: Statistics | None) -> xr.Dataset:
        values, waves = self._system.values[self._order], self._system.wavenumbers
        is_paired = np.abs(values.imag) > 1e-12
        amplitudes = self._amplitudes(statistics, is_paired=is_paired)
        with np.errstate(divide="ignore", invalid="ignore"):
            rates = np.log(np.abs(values)) / dt + 1j * np.angle(values) / dt
            # A cosine's mean square is half of its amplitude's square, and its two eigenvalues share that.
            energies = (amplitudes / self._unit / np.where(is_paired & (not self._is_complex), 2, 1)) ** 2
            columns = {
                "eigenvalue": values,
                "continuous_eigenvalue": rates,
                "frequency": rates.imag / (2 * np.pi),
                "period": 2 * np.pi / np.abs(rates.imag),
                "growth_rate": rates.real,
                "amplitude": amplitudes,
                "energy_share": energies / energies.sum(),
            }
        numbers = np.arange(len(values))
        spectrum = self.modes(numbers) if self.is_small else xr.Dataset(coords={"mode": numbers})
        spectrum = spectrum.assign({name: ("mode", column) for name, column in columns.items()})
        if waves is None:
            return spectrum
        waves, dims = waves[self._order], grid_dims(self._layout)
        by_axis = {
            f"wavenumber_{dim}": ("mode", along) for dim, along in zip(dims, waves.T, strict=False) if len(dims) > 1
        }
        return spectrum.assign_coords(
            by_axis | {"wavenumber": ("mode", waves[:, 0] if waves.shape[1] == 1 else np.linalg.norm(waves, axis=1))}
        )

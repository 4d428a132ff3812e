"""The fixed linear map between states in the user's units and what the networks see."""

from typing import NamedTuple, Self

import numpy as np
import xarray as xr

from koopmake.storage.weights import restore_tree, tree_variables

PREFIX = "frame"


class Frame(NamedTuple):
    """With every field None, as for the paper's data, it changes nothing."""

    origin: np.ndarray | None = None
    scale: np.ndarray | None = None
    """Zero for a feature that never changes, which is then given back exactly."""
    basis: np.ndarray | None = None
    """(feature, kept), for large states. Its columns are orthogonal, and keep the mean square."""

    def onto(self, directions: np.ndarray) -> Self:
        """With orthonormal `directions` as its basis."""
        return self._replace(basis=directions * directions.dtype.type(np.sqrt(np.divide(*directions.shape))))

    def scaled(self, states: np.ndarray) -> np.ndarray:
        if self.origin is None or self.scale is None:
            return states
        return (states - self.origin) / np.where(self.scale > 0, self.scale, np.inf)

    def seen(self, states: np.ndarray) -> np.ndarray:
        """What the networks are given. Single precision comes last, so that a weak direction keeps its digits."""
        scaled = self.scaled(states)
        if self.basis is not None:
            scaled = scaled.astype(self.basis.dtype, copy=False) @ self.basis / np.divide(*self.basis.shape)
        return scaled.astype(np.float32, copy=False)

    def expanded(self, kept: np.ndarray) -> np.ndarray:
        return kept if self.basis is None else kept @ self.basis.T

    def unscaled(self, scaled: np.ndarray) -> np.ndarray:
        return scaled if self.origin is None or self.scale is None else self.origin + self.scale * scaled

    def to_dataset(self) -> xr.Dataset:
        return xr.Dataset(tree_variables(self, PREFIX))

    @classmethod
    def from_dataset(cls, dataset: xr.Dataset, features: int, kept: int) -> Self:
        if "layout" not in dataset.attrs:
            return cls()
        basis = np.broadcast_to(0, (features, kept)) if f"{PREFIX}.basis" in dataset or kept != features else None
        return restore_tree(cls(np.empty(features), np.empty(features), basis), dataset, PREFIX)

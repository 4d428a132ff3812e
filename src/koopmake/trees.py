"""JAX pytrees as named netCDF variables, so that no stored file needs pickle."""

from typing import Any, TypeVar

import jax
import numpy as np
import xarray as xr

from koopmake.errors import KoopmakeError

Tree = TypeVar("Tree")


def _variable_name(prefix: str, path: Any) -> str:
    return f"{prefix}.{jax.tree_util.keystr(path, simple=True, separator='.')}"


def tree_variables(tree: Any, prefix: str) -> dict[str, xr.Variable]:
    """One variable per leaf, named by its path: renaming a module's field changes the file format."""
    variables = {}
    for path, leaf in jax.tree.leaves_with_path(tree):
        name = _variable_name(prefix, path)
        variables[name] = xr.Variable([f"{name}.axis{axis}" for axis in range(np.ndim(leaf))], np.asarray(leaf))
    return variables


def restore_tree(template: Tree, dataset: xr.Dataset, prefix: str) -> Tree:
    def restore(path: Any, leaf: Any) -> np.ndarray:
        name = _variable_name(prefix, path)
        if name not in dataset or dataset[name].shape != np.shape(leaf):
            raise KoopmakeError(
                f"The file lacks {name} with shape {np.shape(leaf)}, which its own settings call for. "
                "It was edited or damaged: restore it from a copy, or train it again."
            )
        return dataset[name].values

    return jax.tree.map_with_path(restore, template)

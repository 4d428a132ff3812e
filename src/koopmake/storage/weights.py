"""JAX pytrees as named netCDF variables, so that no stored file needs pickle."""

import dataclasses
from typing import Any, TypeVar, get_args, get_type_hints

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
    """`template` with the stored value of each leaf. A leaf that is `...` takes any shape, or a plain number."""

    def restore(path: Any, leaf: Any) -> Any:
        name = _variable_name(prefix, path)
        if name not in dataset or (leaf is not ... and dataset[name].shape != np.shape(leaf)):
            raise KoopmakeError(
                f"The file lacks {name} in the shape that its own settings call for. "
                "It was edited or damaged: restore it from a copy, or train it again."
            )
        return dataset[name].item() if leaf is ... and dataset[name].ndim == 0 else dataset[name].values

    return jax.tree.map_with_path(restore, template)


def template_of(hint: Any, dataset: xr.Dataset, prefix: str) -> Any:
    """A template from a module's type hints, for a model whose shapes only its file knows."""
    kinds = get_args(hint) or (hint,)
    if type(None) in kinds and not any(str(variable).startswith(f"{prefix}.") for variable in dataset):
        return None
    if not dataclasses.is_dataclass(module := kinds[0]) or not isinstance(module, type):
        return ...
    hints = get_type_hints(module)
    return module(
        *(template_of(hints[part.name], dataset, f"{prefix}.{part.name}") for part in dataclasses.fields(module))
    )

"""The forecaster file: one variable for each field of the fitted model."""

import dataclasses
from typing import Any, get_args, get_type_hints

import equinox as eqx
import xarray as xr

from koopmake.errors import KoopmakeError
from koopmake.forecast.base import Stepper
from koopmake.forecast.methods import METHODS
from koopmake.model_formats import FORECASTER
from koopmake.trees import tree_variables


def to_dataset(model: Stepper, attrs: dict[str, Any]) -> xr.Dataset:
    return xr.Dataset(tree_variables(model, "weights"), attrs=FORECASTER._asdict() | attrs)


def _rebuild(hint: Any, dataset: xr.Dataset, name: str) -> Any:
    if name in dataset:
        return dataset[name].item() if dataset[name].ndim == 0 else dataset[name].values
    kinds = get_args(hint) or (hint,)
    if type(None) in kinds and not any(str(variable).startswith(name) for variable in dataset):
        return None
    if not issubclass(kinds[0], eqx.Module):
        raise KoopmakeError(f"The file lacks {name}. It was edited or damaged: restore it from a copy, or fit again.")
    hints = get_type_hints(kinds[0])
    fields = [field.name for field in dataclasses.fields(kinds[0])]
    return kinds[0](*(_rebuild(hints[field], dataset, f"{name}.{field}") for field in fields))


def from_dataset(dataset: xr.Dataset) -> Stepper:
    return _rebuild(METHODS[dataset.attrs["method"]].model, dataset, "weights")

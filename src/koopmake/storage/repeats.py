"""Seeds: random streams that are keyed by name, and one result from several training seeds.

Each variable of such a result holds their median, and NAME_by_seed holds them all. Two attributes of its file list
patterns of variables: `examples`, which are the first seed's, and `unjudged`.
"""

import hashlib
from fnmatch import fnmatchcase

import numpy as np
import xarray as xr

BY_SEED = "_by_seed"
DEPENDS = "depends on the seed"


def is_listed(numbers: xr.Dataset, variable: str, *attrs: str) -> bool:
    return any(fnmatchcase(variable, pattern) for attr in attrs for pattern in numbers.attrs.get(attr, "").split())


def combined(repeats: list[xr.Dataset]) -> xr.Dataset:
    numbers = repeats[0].drop_attrs(deep=False)
    for name, first in repeats[0].items():
        if is_listed(repeats[0], str(name), "examples"):
            continue
        values = [each[name].reindex_like(first).variable for each in repeats]
        if all(map(first.variable.equals, values)):
            continue
        every = xr.Variable.concat(values, "seed")
        if first.dtype.kind in "fiub":
            numbers[name], numbers[f"{name}{BY_SEED}"] = (
                every.astype(float).median("seed", skipna=False, keep_attrs=True),
                every,
            )
        else:
            numbers[name] = first.dims, np.where((every.values == first.values).all(axis=0), first.values, DEPENDS)
    return numbers


def range_of(numbers: xr.Dataset, name: str) -> tuple[xr.DataArray, xr.DataArray] | None:
    if (every := numbers.get(f"{name}{BY_SEED}")) is None:
        return None
    return every.min("seed", skipna=False), every.max("seed", skipna=False)


def medians(numbers: xr.Dataset) -> xr.Dataset:
    return numbers.drop_dims("seed", errors="ignore")


def random_stream(seed: int, *names: object) -> np.random.Generator:
    """Adding an experiment changes no other's stream."""
    digest = hashlib.sha256("/".join(map(str, names)).encode()).digest()
    return np.random.default_rng([seed, int.from_bytes(digest)])

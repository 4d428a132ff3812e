"""What a stored file says of itself: how it was made and, for a model, its format, with the migrations to today's.

It records no date or timing, so equal builds give equal bytes.
"""

import json
import platform
import sys
from collections.abc import Callable
from importlib.metadata import version
from typing import Any, NamedTuple

import xarray as xr

from koopmake.errors import KoopmakeError
from koopmake.settings import inert


class Format(NamedTuple):
    """Its fields are attributes of the file."""

    kind: str
    format_version: int


KOOPMAN = Format("koopman autoencoder", 4)
FORECASTER = Format("forecaster", 3)


def _renamed(dataset: xr.Dataset, prefixes: dict[str, str]) -> xr.Dataset:
    """Variables, and the dimensions that are named after them."""
    names = {
        name: new + str(name).removeprefix(old)
        for name in (*dataset.variables, *dataset.dims)
        for old, new in prefixes.items()
        if name == old or str(name).startswith(f"{old}.")
    }
    return dataset.rename(names)


def _koopman_from_2(dataset: xr.Dataset) -> xr.Dataset:
    """Version 2, which only added to version 1, kept the weights of coordinates and dynamics side by side."""
    if layout := json.loads(dataset.attrs.get("layout", "null")):
        is_nameless = [name for name, *_ in layout["variables"]] in (["u"], ["value"])
        dataset = dataset.assign_attrs(layout=json.dumps(layout | {"run_name": "", "is_nameless": is_nameless}))
    network = json.loads(dataset.attrs["network"])
    if network["architecture"] == "equivariant":
        return _renamed(dataset, {"weights.outer_encoder": "weights.coordinates"})
    layers = ("outer_encoder", "inner_encoder", "inner_decoder", "outer_decoder")
    prefixes = {f"weights.{layer}": f"weights.coordinates.{layer}" for layer in layers}
    part = "factors" if network["dynamics"] == "diagonal" else "matrix"
    return _renamed(dataset, prefixes | {"weights.dynamics": f"weights.dynamics.{part}"})


def _forecaster_from_1(dataset: xr.Dataset) -> xr.Dataset:
    """Version 1 knew at most its variables' names. It has no bounds, and no clock for a series with dates."""
    attrs = dict(dataset.attrs)
    names = json.loads(attrs.pop("variables"))
    layout = {
        "variables": [["u", ["variable"], list(dataset["weights.scaling.mean"].shape), False, {}]],
        "coords": [["variable", ["variable"], {}]] if names else [],
        **{"time_name": "time", "time_is_last": False, "run_name": "", "is_nameless": True},
    }
    labels = {"layout.coord0": ("layout.dim0", names)} if names else {}
    return dataset.assign(labels).drop_attrs(deep=False).assign_attrs(attrs, layout=json.dumps(layout))


_MIGRATIONS: dict[tuple[str, int], Callable[[xr.Dataset], xr.Dataset]] = {
    (KOOPMAN.kind, 2): _koopman_from_2,
    (FORECASTER.kind, 1): _forecaster_from_1,
}
"""Each leads from its version to the next. A version with none is valid as the next."""


def upgraded(dataset: xr.Dataset, newest: Format) -> xr.Dataset:
    if (version := int(dataset.attrs["format_version"])) > newest.format_version:
        raise KoopmakeError(
            f"The model has format version {version}, and this koopmake reads up to {newest.format_version}. "
            "Upgrade koopmake."
        )
    for earlier in range(version, newest.format_version):
        if migrate := _MIGRATIONS.get((newest.kind, earlier)):
            dataset = migrate(dataset)
    return dataset.assign_attrs(newest._asdict())


LIBRARIES = (
    "koopmake",
    "jax",
    "equinox",
    "optax",
    "exponax",
    "diffrax",
    "numpy",
    "scipy",
    "xarray",
    "matplotlib",
)


def device_name() -> str:
    jax = sys.modules.get("jax")
    if jax is None or jax.default_backend() == "cpu":
        return f"cpu ({platform.machine()})"
    return jax.devices()[0].device_kind


@inert
def made_with(code: str) -> dict[str, Any]:
    """`code` is the fingerprint of the definitions that made the file."""
    versions = {"python": platform.python_version()} | {library: version(library) for library in LIBRARIES}
    return {"code": code, "versions": versions, "device": device_name()}


def as_attrs(record: dict[str, Any]) -> dict[str, Any]:
    """netCDF attributes can be neither nested nor null."""
    return {
        key: json.dumps(value, sort_keys=True) if isinstance(value, dict) else value
        for key, value in record.items()
        if value is not None
    }

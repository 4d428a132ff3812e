"""What every stored file records about how it was made. No date or timing: equal builds give equal bytes."""

import json
import platform
import sys
from importlib.metadata import version
from typing import Any

from koopmake.settings import inert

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

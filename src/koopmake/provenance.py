"""What every stored file records about how it was made. No date or timing: equal builds give equal bytes."""

import platform
import sys
from importlib.metadata import version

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


def library_versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {library: version(library) for library in LIBRARIES}


def device_name() -> str:
    jax = sys.modules.get("jax")
    if jax is None or jax.default_backend() == "cpu":
        return f"cpu ({platform.machine()})"
    return jax.devices()[0].device_kind

"""Koopman autoencoders and chaotic forecasters."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from koopmake.errors import KoopmakeError
    from koopmake.forecast.fitting import fit_forecaster
    from koopmake.forecast.forecaster import Forecaster
    from koopmake.koopman.fitting.fit import fit
    from koopmake.koopman.model import KoopmanModel
    from koopmake.loading import load

__all__ = ["Forecaster", "KoopmakeError", "KoopmanModel", "fit", "fit_forecaster", "load"]

# Imported on first use: the Snakefile and `--help` must not pay for JAX.
_HOMES = {
    "Forecaster": "forecast.forecaster",
    "fit": "koopman.fitting.fit",
    "fit_forecaster": "forecast.fitting",
    "KoopmakeError": "errors",
    "KoopmanModel": "koopman.model",
    "load": "loading",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'koopmake' has no attribute {name!r}")
    return getattr(import_module(f"koopmake.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__

"""Koopman autoencoders and chaotic forecasters."""

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from koopmake.errors import KoopmakeError
    from koopmake.forecast.fitting import fit_forecaster
    from koopmake.forecast.forecaster import Forecaster
    from koopmake.koopman.fitting.fit import fit
    from koopmake.koopman.model import KoopmanModel

__all__ = ["Forecaster", "KoopmakeError", "KoopmanModel", "fit", "fit_forecaster", "load"]

# Imported on first use: the Snakefile and `--help` must not pay for JAX.
_HOMES = {
    "Forecaster": "forecast.forecaster",
    "fit": "koopman.fitting.fit",
    "fit_forecaster": "forecast.fitting",
    "KoopmakeError": "errors",
    "KoopmanModel": "koopman.model",
}


def load(path: str | Path) -> "KoopmanModel | Forecaster":
    """Open a model that the workflow built or `save` wrote. The file needs nothing beside it."""
    from koopmake.errors import KoopmakeError
    from koopmake.storage.formats import FORECASTER, KOOPMAN
    from koopmake.storage.netcdf import open_dataset

    classes = {KOOPMAN.kind: "KoopmanModel", FORECASTER.kind: "Forecaster"}
    with open_dataset(Path(path)) as dataset:
        if (kind := str(dataset.attrs.get("kind"))) in classes:
            return __getattr__(classes[kind])(dataset.load())
    raise KoopmakeError(f"{path} is not a koopmake model. The workflow's are in results/<preset>/models/.")


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'koopmake' has no attribute {name!r}")
    return getattr(import_module(f"koopmake.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__

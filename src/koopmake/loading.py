"""Opening a model file of any kind."""

from pathlib import Path
from typing import TYPE_CHECKING

import xarray as xr

from koopmake.errors import KoopmakeError
from koopmake.netcdf import open_dataset

if TYPE_CHECKING:
    from koopmake.forecast.forecaster import Forecaster
    from koopmake.koopman.model import KoopmanModel


def _whole(dataset: xr.Dataset, path: str | Path, newest_version: int) -> xr.Dataset:
    if (version := dataset.attrs["format_version"]) > newest_version:
        raise KoopmakeError(
            f"{path} has format version {version}, and this koopmake reads up to {newest_version}. Upgrade koopmake."
        )
    return dataset.load()


def load(path: str | Path) -> "KoopmanModel | Forecaster":
    """Open a model that the workflow built or `save` wrote. The file needs nothing beside it."""
    with open_dataset(Path(path)) as dataset:
        # Each kind imports only its own libraries.
        match dataset.attrs.get("kind"):
            case "koopman autoencoder":
                from koopmake.koopman import model, model_file

                return model.KoopmanModel(_whole(dataset, path, model_file.FORMAT_VERSION))
            case "forecaster":
                from koopmake.forecast import forecaster, forecaster_file

                return forecaster.Forecaster(_whole(dataset, path, forecaster_file.FORMAT_VERSION))
    raise KoopmakeError(f"{path} is not a koopmake model. The workflow's are in results/<preset>/models/.")

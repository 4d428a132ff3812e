"""Opening a model file of any kind."""

from pathlib import Path
from typing import TYPE_CHECKING

import xarray as xr

from koopmake.errors import KoopmakeError
from koopmake.model_formats import FORECASTER, KOOPMAN, Format
from koopmake.netcdf import open_dataset

if TYPE_CHECKING:
    from koopmake.forecast.forecaster import Forecaster
    from koopmake.koopman.model import KoopmanModel


def _whole(dataset: xr.Dataset, path: str | Path, newest: Format) -> xr.Dataset:
    if (version := dataset.attrs["format_version"]) > newest.format_version:
        raise KoopmakeError(
            f"{path} has format version {version}, and this koopmake reads up to {newest.format_version}. "
            "Upgrade koopmake."
        )
    return dataset.load()


def load(path: str | Path) -> "KoopmanModel | Forecaster":
    """Open a model that the workflow built or `save` wrote. The file needs nothing beside it."""
    with open_dataset(Path(path)) as dataset:
        # Each kind imports only its own libraries.
        match dataset.attrs.get("kind"):
            case KOOPMAN.kind:
                from koopmake.koopman import model

                return model.KoopmanModel(_whole(dataset, path, KOOPMAN))
            case FORECASTER.kind:
                from koopmake.forecast import forecaster

                return forecaster.Forecaster(_whole(dataset, path, FORECASTER))
    raise KoopmakeError(f"{path} is not a koopmake model. The workflow's are in results/<preset>/models/.")

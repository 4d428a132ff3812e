"""Opening a model file of any kind."""

from pathlib import Path
from typing import TYPE_CHECKING

from koopmake.errors import KoopmakeError
from koopmake.storage.formats import FORECASTER, KOOPMAN
from koopmake.storage.netcdf import open_dataset

if TYPE_CHECKING:
    from koopmake.forecast.forecaster import Forecaster
    from koopmake.koopman.model import KoopmanModel


def load(path: str | Path) -> "KoopmanModel | Forecaster":
    """Open a model that the workflow built or `save` wrote. The file needs nothing beside it."""
    with open_dataset(Path(path)) as dataset:
        # Each kind imports only its own libraries.
        match dataset.attrs.get("kind"):
            case KOOPMAN.kind:
                from koopmake.koopman import model

                return model.KoopmanModel(dataset.load())
            case FORECASTER.kind:
                from koopmake.forecast import forecaster

                return forecaster.Forecaster(dataset.load())
    raise KoopmakeError(f"{path} is not a koopmake model. The workflow's are in results/<preset>/models/.")

"""Opening a model file of any kind."""

from pathlib import Path

from koopmake.errors import KoopmakeError
from koopmake.koopman import model_file
from koopmake.koopman.model import KoopmanModel
from koopmake.netcdf import open_dataset


def load(path: str | Path) -> KoopmanModel:
    """Open a model that the workflow built or `save` wrote. The file needs nothing beside it."""
    with open_dataset(Path(path)) as dataset:
        if dataset.attrs.get("kind") != model_file.KIND:
            raise KoopmakeError(f"{path} is not a koopmake model. The workflow's are in results/<preset>/models/.")
        if (version := dataset.attrs["format_version"]) > model_file.FORMAT_VERSION:
            raise KoopmakeError(
                f"{path} has format version {version}, and this koopmake reads up to {model_file.FORMAT_VERSION}. "
                "Upgrade koopmake."
            )
        return KoopmanModel(dataset.load())

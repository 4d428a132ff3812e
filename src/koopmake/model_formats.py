"""The kinds of model file, and the format version that this release writes."""

from typing import NamedTuple


class Format(NamedTuple):
    """Its fields are attributes of the file."""

    kind: str
    format_version: int


KOOPMAN = Format("koopman autoencoder", 2)
"""Version 2 only added to version 1: the equivariant model, and a user's layout and frame."""
FORECASTER = Format("forecaster", 1)

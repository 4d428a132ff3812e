"""Checks on where a command will write, made before it does any work."""

import os
from collections.abc import Iterable
from pathlib import Path

from koopmake.errors import KoopmakeError


def require_safe_output(output: Path, inputs: Iterable[Path]) -> None:
    if output.is_dir():
        raise KoopmakeError(f"The output {output} is a folder. Give the name of a file.")
    if output.exists() and any(path.exists() and output.samefile(path) for path in inputs):
        raise KoopmakeError(f"The output {output} is also an input, which would be lost. Choose another name.")
    folder = next(parent for parent in output.absolute().parents if parent.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise KoopmakeError(f"{output} cannot be written, as {folder} is not a writable folder. Choose another place.")

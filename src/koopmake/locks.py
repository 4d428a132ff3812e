"""Locks that the system releases when their holder dies, so that a kill never leaves one behind."""

import fcntl
from pathlib import Path
from typing import IO

from koopmake.errors import KoopmakeError


def acquire(path: Path, *, wait: bool) -> IO[str] | None:
    """An open file that holds the lock until it is closed, or None if another process has it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    file = path.open("a")
    try:
        fcntl.flock(file, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
    except OSError as error:
        file.close()
        if isinstance(error, BlockingIOError):
            return None
        raise KoopmakeError(
            f"Could not lock {path} ({error.strerror}). Work on a file system that supports flock."
        ) from None
    return file

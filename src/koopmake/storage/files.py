"""Files that appear whole or not at all, and the locks that keep their writers apart."""

import fcntl
import hashlib
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from koopmake.errors import KoopmakeError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give a scratch path, and rename it to `path` if the block succeeds."""
    # One fixed name, so that the next attempt overwrites what a killed one left.
    partial = path.with_name(f".partial.{path.name}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield partial
            with partial.open("r+b") as written:
                os.fsync(written.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except (OSError, RuntimeError) as error:
        # netCDF reports a full disk as a RuntimeError that says only "HDF error".
        if isinstance(error, RuntimeError) and not str(error).startswith("NetCDF"):
            raise
        raise KoopmakeError(
            f"Could not write {path} ({error}). Check that the disk and your quota have room and that "
            "the folder is writable, then run the same command again."
        ) from None


def copy_whole(sources: Iterable[str | Path], targets: Iterable[str | Path]) -> None:
    for source, target in zip(sources, targets, strict=True):
        with replacing(Path(target)) as partial:
            shutil.copyfile(source, partial)


def write_files(contents: dict[str, bytes], path: Path) -> None:
    """One file for each suffix."""
    for suffix, content in contents.items():
        with replacing(path.with_suffix(suffix)) as partial:
            partial.write_bytes(content)


def content_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def acquire_lock(path: Path, *, wait: bool) -> IO[str] | None:
    """An open file that holds the lock until it is closed or its holder dies, or None if another process has it."""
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

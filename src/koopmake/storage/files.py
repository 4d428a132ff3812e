"""Files that appear whole or not at all, and the locks that keep their writers apart."""

import fcntl
import glob
import hashlib
import logging
import os
import shutil
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from koopmake.errors import KoopmakeError

log = logging.getLogger(__name__)

SEAL_BYTES = hashlib.sha256().digest_size


@contextmanager
def replacing(path: Path, *, is_sealed: bool = False) -> Iterator[Path]:
    """Give a scratch path that no other writer has, and rename it to `path` if the block succeeds.

    A sealed file ends in the checksum of what comes before, so the two appear in one rename. netCDF readers stop short
    of it.
    """
    partial = path.with_name(f".partial.{uuid.uuid4().hex}.{path.name}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield partial
            with partial.open("r+b") as written:
                if is_sealed:
                    written.write(hashlib.file_digest(written, "sha256").digest())
                    written.flush()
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


def discard_scratch(path: Path) -> None:
    """Delete what killed writers of `path` left. Only the holder of its lock knows that they are dead."""
    for partial in path.parent.glob(f".partial.{'?' * 32}.{glob.escape(path.name)}"):
        partial.unlink(missing_ok=True)


def is_intact(path: Path) -> bool:
    """Whether this sealed file is there, as it was written. A damaged one is set aside, so it is never tried again."""
    if not path.exists():
        return False
    content = memoryview(path.read_bytes())
    if hashlib.sha256(content[:-SEAL_BYTES]).digest() == content[-SEAL_BYTES:]:
        return True
    aside = path.replace(path.with_suffix(f".damaged{path.suffix}"))
    log.warning("%s fails its checksum, so its work is done again. The file is now %s.", path, aside.name)
    return False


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
        # A POSIX lock, since flock holds only within one node on GPFS and on some NFS mounts.
        fcntl.lockf(file, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
    except OSError as error:
        file.close()
        if isinstance(error, BlockingIOError | PermissionError):  # POSIX allows either
            return None
        raise KoopmakeError(
            f"Could not lock {path} ({error.strerror}). Work on a file system that supports POSIX locks."
        ) from None
    return file

"""The store: every trained model and Lorenz experiment of a preset, under the digest of its settings, code and data."""

import json
import resource
import sys
import time
from pathlib import Path
from typing import NamedTuple

from koopmake.errors import KoopmakeError
from koopmake.storage.files import write_files


class Entry(NamedTuple):
    folder: Path
    """results/<preset>"""
    name: str
    digest: str

    @property
    def result(self) -> Path:
        return self.folder / "store" / self.name / f"{self.digest}.nc"

    @property
    def checkpoint(self) -> Path:
        return self.result.with_suffix(".checkpoint.nc")

    def record_cost(self) -> None:
        """That of this process. It stands beside the result, whose bytes must not depend on timing."""
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
        cost = {"cpu_seconds": round(time.process_time(), 2), "peak_mb": round(peak, 2)}
        write_files({".json": json.dumps(cost).encode()}, self.result)

    def read_cost(self) -> dict[str, float]:
        path = self.result.with_suffix(".json")
        return json.loads(path.read_text()) if path.exists() else {}


def _targets(folder: Path) -> list[Path]:
    return [
        path
        for kind in ("models", "lorenz")
        for place in ("", "repeat*/")
        for path in folder.glob(f"{place}{kind}/[!.]*.nc")
    ]


def prune(folder: Path) -> list[Path]:
    """Delete, and list, the stored models and checkpoints that are not today's targets."""
    from koopmake.storage.netcdf import open_dataset  # restoring a model needs no xarray

    kept = set()
    for target in _targets(folder):
        with open_dataset(target) as model:
            kept.add(Entry(folder, target.stem, model.attrs.get("digest", "")).result)
    # A model with no target is being rebuilt, or its rebuild failed: the store may hold its only copy.
    settled = {path.parent for path in kept}
    return _delete([path for path in folder.glob("store/*/*.nc") if path.parent in settled and path not in kept])


def forget(folder: Path, name: str) -> list[Path]:
    """Delete, and list, every copy of one model, so that its job trains it afresh."""
    stored = {path.name: path for path in folder.glob("store/*")}
    if name not in stored:
        raise KoopmakeError(f"{folder}/store holds no model {name!r}. It holds: {', '.join(sorted(stored)) or 'none'}.")
    return _delete([*stored[name].glob("*.nc"), *(path for path in _targets(folder) if path.stem == name)])


def _delete(paths: list[Path]) -> list[Path]:
    for path in paths:
        path.unlink()
        path.with_suffix(".json").unlink(missing_ok=True)
    return sorted(paths)

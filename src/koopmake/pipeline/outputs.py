"""Do a job, and write what it returns with a record of how it and its inputs were made."""

import json
from collections.abc import Iterable
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import xarray as xr

from koopmake.errors import KoopmakeError
from koopmake.pipeline.job import Task
from koopmake.storage.files import write_files
from koopmake.storage.formats import as_attrs, made_with
from koopmake.storage.netcdf import Streamed, open_dataset, write_dataset, write_streamed


def require_current(digests: dict[Path, str]) -> None:
    """Without its records in .snakemake/, Snakemake cannot see that settings or code changed. The files can."""
    for path, digest in digests.items():
        with open_dataset(path) as dataset:
            if dataset.attrs.get("digest") != digest:
                raise KoopmakeError(
                    f"{path} was made with other settings or code than today's, and Snakemake has no record of that. "
                    "Add --forceall to the same command: it trains only the models that really changed."
                )


def _record(spec: dict[str, Any], inputs: Iterable[Path]) -> dict[str, Any]:
    own = {key: spec[key] for key in ("settings", "seed")} | made_with(spec["code"])
    lineage: dict[str, Any] = {}
    for path in inputs:
        with open_dataset(path) as dataset:
            lineage = json.loads(dataset.attrs["lineage"]) | lineage  # of repeats, the first stands for all
    lineage[spec["output"]] = own
    return as_attrs(
        {key: spec[key] for key in ("name", "preset", "digest")} | own | spec["attrs"] | {"lineage": lineage}
    )


def compute(spec: dict[str, Any], folder: Path, target: Path, checkpoint: Path) -> None:
    require_current(digests := {folder / path: digest for path, digest in spec["input_digests"].items()})
    task = Task(
        **{key: spec[key] for key in ("name", "preset", "settings", "seed")},
        inputs={role: [folder / path for path in paths] for role, paths in spec["inputs"].items()},
        dimensions={role: dict(pairs) for role, pairs in spec["dimensions"].items()},
        checkpoint=checkpoint,
        drawing=spec["drawing"] and resolve_name(spec["drawing"]),
    )
    result = resolve_name(spec["run"])(task)
    if isinstance(result, Streamed):
        write_streamed(result._replace(skeleton=result.skeleton.assign_attrs(_record(spec, digests))), target)
    elif isinstance(result, xr.Dataset):
        write_dataset(result.assign_attrs(_record(spec, digests)), target, is_sealed=spec["is_stored"])
    else:
        write_files(result, target)

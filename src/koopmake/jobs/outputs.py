"""Write what a job returns, with a record of how it and its inputs were made."""

import json
from pathlib import Path
from typing import Any

import xarray as xr

from koopmake.errors import KoopmakeError
from koopmake.files import write_files
from koopmake.netcdf import Streamed, open_dataset, write_dataset, write_streamed
from koopmake.provenance import as_attrs, made_with


def require_current(digests: dict[Path, str]) -> None:
    """Without its records in .snakemake/, Snakemake cannot see that settings or code changed. The files can."""
    for path, digest in digests.items():
        with open_dataset(path) as dataset:
            if dataset.attrs.get("digest") != digest:
                raise KoopmakeError(
                    f"{path} was made with other settings or code than today's, and Snakemake has no record of that. "
                    "Add --forceall to the same command: it trains only the models that really changed."
                )


def _record(spec: dict[str, Any]) -> dict[str, Any]:
    own = {key: spec[key] for key in ("settings", "seed")} | made_with(spec["code"])
    lineage: dict[str, Any] = {}
    for path in spec["inputs"].values():
        with open_dataset(Path(path)) as dataset:
            lineage |= json.loads(dataset.attrs["lineage"])
    lineage[spec["output"]] = own
    return as_attrs({key: spec[key] for key in ("name", "preset", "digest")} | own | {"lineage": lineage})


def write_result(result: xr.Dataset | Streamed | dict[str, bytes], path: Path, spec: dict[str, Any]) -> None:
    """A dict holds whole files, by suffix."""
    if isinstance(result, Streamed):
        write_streamed(result._replace(skeleton=result.skeleton.assign_attrs(_record(spec))), path)
    elif isinstance(result, xr.Dataset):
        write_dataset(result.assign_attrs(_record(spec)), path)
    else:
        write_files(result, path)

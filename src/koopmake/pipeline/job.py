"""One step of the workflow: as it is declared, and as it is handed to the function that does it."""

import copy
import dataclasses
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import xarray as xr

from koopmake.storage.netcdf import read_dataset


class Files:
    """A path under results/<preset>/, or a pattern of them over named dimensions.

    >>> Files("scores/test/ks-dt{dt:g}-r{rank}.nc", rank=[21, 128], dt=[0.5, 1.0])
    """

    def __init__(self, pattern: str, **dimensions: Iterable[Any]) -> None:
        self.dimensions = {name: list(values) for name, values in dimensions.items()}
        points = product(*self.dimensions.values())
        self.paths = [pattern.format(**dict(zip(dimensions, point, strict=True))) for point in points]


Inputs = Mapping[str, str | Files | list[str]]
"""By role: one path, a pattern, or a plain list."""


def paths_in(files: str | Files | list[str]) -> list[str]:
    return files.paths if isinstance(files, Files) else [files] if isinstance(files, str) else files


def moved(files: str | Files | list[str], move: Callable[[str], str]) -> Files | list[str]:
    paths = list(map(move, paths_in(files)))
    if not isinstance(files, Files):
        return paths
    other = copy.copy(files)
    other.paths = paths
    return other


@dataclass(frozen=True)
class Task:
    """All that a job knows."""

    name: str
    preset: str
    settings: dict[str, Any]
    seed: int
    inputs: dict[str, list[Path]]
    dimensions: dict[str, dict[str, list[Any]]]
    checkpoint: Path
    """Where unfinished work may be kept. Only a job with the same digest is given the same path."""
    drawing: Any

    def path(self, role: str) -> Path:
        (only,) = self.inputs[role]
        return only

    def read_each(self, role: str) -> list[xr.Dataset]:
        return [read_dataset(path) for path in self.inputs[role]]

    def read(self, role: str, *variables: str) -> xr.Dataset:
        """All variables, or those named. The files of a pattern come as one dataset, along its dimensions."""
        parts = [part[list(variables)] if variables else part for part in self.read_each(role)]
        for name, labels in reversed(self.dimensions.get(role, {}).items()):
            rows = (parts[first : first + len(labels)] for first in range(0, len(parts), len(labels)))
            parts = [xr.concat(row, name, data_vars="all", join="outer").assign_coords({name: labels}) for row in rows]
        (whole,) = parts
        return whole


@dataclass(frozen=True, eq=False)
class Job:
    output: str
    run: Callable[[Task], Any]
    """A top-level function. It gives a dataset, a `Streamed` one, or whole files by suffix."""
    inputs: Inputs = field(default_factory=dict)
    settings: dict[str, Any] = field(default_factory=dict)
    seed: int | None = None
    drawing: Callable[..., Any] | None = None
    """A second top-level function, which `run` is handed."""
    is_stored: bool = False
    """Whether the result is kept in the store, so that it is never computed twice."""
    is_repeated: bool = False
    """Whether its seed is the training seed, which each repeat of the configuration raises by one."""
    combine: Callable[[Task], Any] | None = None
    """Where there are repeats, this makes the output from theirs. Without it, the output is the first repeat's."""
    attrs: dict[str, Any] = field(default_factory=dict)
    """For the output's file."""
    is_training: bool = False
    """Whether it may use a GPU."""
    output_bytes: int = 0
    """For the memory of the jobs that read it, where that is large."""
    working_bytes: int = 0
    """The memory that it needs beyond its inputs and the usual room."""


Makers = dict[str, Callable[[], Job]]
"""By output. Thousands of models can be targets, so their jobs are made on demand."""


def makers_of(jobs: Iterable[Job]) -> Makers:
    return {job.output: partial(dataclasses.replace, job) for job in jobs}

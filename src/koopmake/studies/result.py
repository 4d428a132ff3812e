"""How a figure or table is declared, and the two jobs that make it: its numbers, then its page."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import xarray as xr
from matplotlib.figure import Figure

from koopmake.pipeline.job import Inputs, Job, Task
from koopmake.storage.tabulation import as_files
from koopmake.studies.style import render


def _draw_figure(task: Task) -> dict[str, bytes]:
    return {".pdf": render(task.drawing, task.read("numbers"), "pdf", task.preset)}


def _write_table(task: Task) -> dict[str, bytes]:
    return as_files(task.read("numbers"), task.preset)


@dataclass(frozen=True)
class Result:
    name: str
    numbers: Callable[[Task], xr.Dataset]
    inputs: Inputs = field(default_factory=dict)
    drawing: Callable[[xr.Dataset], Figure] | None = None
    """A table has none."""
    settings: dict[str, Any] = field(default_factory=dict)
    seed: int | None = None
    title: str = ""
    caption: str = ""

    @property
    def numbers_path(self) -> str:
        return f"{'figures' if self.drawing else 'tables'}/{self.name}.nc"

    @property
    def page_path(self) -> str:
        return self.numbers_path.removesuffix(".nc") + (".pdf" if self.drawing else ".csv")

    def jobs(self) -> list[Job]:
        page = _draw_figure if self.drawing else _write_table
        return [
            Job(self.numbers_path, self.numbers, self.inputs, self.settings, self.seed),
            Job(self.page_path, page, {"numbers": self.numbers_path}, drawing=self.drawing),
        ]

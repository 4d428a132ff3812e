"""How a figure or table is declared, and the two jobs that make it: its numbers, then its page."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import xarray as xr
from matplotlib.figure import Figure

from koopmake.pipeline.job import Inputs, Job, Task
from koopmake.storage.repeats import combined
from koopmake.storage.tabulation import as_files
from koopmake.studies.style import render

FIGURE_KINDS = ("pdf", "png", "svg")


def _combine(task: Task) -> xr.Dataset:
    return combined(task.read_each("repeats"))


def _draw_figure(task: Task) -> dict[str, bytes]:
    kind = task.settings["kind"]
    return {f".{kind}": render(task.drawing, task.read("numbers"), kind, task.preset)}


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
    examples: str = ""
    """Patterns of the variables that only illustrate, such as one forecast. They are the first seed's, and unjudged."""
    unjudged: str = ""
    """Patterns of other variables that the drift check lets move, such as the spread of a few samples."""

    @property
    def numbers_path(self) -> str:
        return f"{'figures' if self.drawing else 'tables'}/{self.name}.nc"

    @property
    def page_path(self) -> str:
        return self.numbers_path.removesuffix(".nc") + (".pdf" if self.drawing else ".csv")

    def jobs(self) -> list[Job]:
        path, source = self.numbers_path, {"numbers": self.numbers_path}
        attrs = {"examples": self.examples, "unjudged": self.unjudged}
        numbers = Job(
            path,
            self.numbers,
            self.inputs,
            self.settings,
            self.seed,
            is_repeated=self.seed is not None,
            combine=_combine,
            attrs=attrs,
        )
        if not self.drawing:
            return [numbers, Job(self.page_path, _write_table, source)]
        pages = {kind: path.removesuffix("nc") + kind for kind in FIGURE_KINDS}
        return [
            numbers,
            *(Job(page, _draw_figure, source, {"kind": kind}, drawing=self.drawing) for kind, page in pages.items()),
        ]

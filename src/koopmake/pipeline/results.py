"""How a figure is declared: the job for its numbers, and the module that draws them."""

from typing import Any, NamedTuple

from koopmake.pipeline.job import Job


class Figure(NamedTuple):
    numbers: str
    """A module of koopmake.figures.numbers."""
    drawing: str
    """A module of koopmake.figures.drawings."""
    inputs: dict[str, Job]
    settings: dict[str, Any]
    seed: int | None = None

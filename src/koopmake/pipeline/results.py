"""How a figure is declared."""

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

    def numbers_job(self, name: str) -> Job:
        return Job(f"figures/{name}.nc", f"figures.numbers.{self.numbers}", self.settings, self.inputs, self.seed)

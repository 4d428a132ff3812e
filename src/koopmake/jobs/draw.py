"""Draw one figure from its numbers."""

from koopmake.figures.rendering import render
from koopmake.jobs.task import Task


def run(task: Task) -> dict[str, bytes]:
    return {".pdf": render(task.plugin.draw, task.read("numbers"), "pdf", task.preset)}

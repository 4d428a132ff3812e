"""Write a table's numbers as CSV, in full, and as Markdown, rounded."""

from koopmake.jobs.task import Task
from koopmake.tables.formats import as_files


def run(task: Task) -> dict[str, bytes]:
    return as_files(task.read("numbers"), task.preset)

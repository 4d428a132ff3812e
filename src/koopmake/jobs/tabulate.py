"""Write a table's numbers as CSV, in full, and as Markdown, rounded."""

from koopmake.jobs.task import Task
from koopmake.tables.formats import as_csv, as_markdown


def run(task: Task) -> dict[str, bytes]:
    numbers = task.read("numbers")
    return {".csv": as_csv(numbers).encode(), ".md": f"Preset: {task.preset}\n\n{as_markdown(numbers)}\n".encode()}

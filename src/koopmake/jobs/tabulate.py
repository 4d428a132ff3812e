"""Write a table's numbers as CSV, in full, and as Markdown, rounded."""

import pandas as pd

from koopmake.jobs.task import Task


def _markdown_cell(value: object) -> str:
    if pd.isna(value):
        return ""
    return f"{value:.4g}" if isinstance(value, float) else str(value).replace("|", r"\|")


def run(task: Task) -> dict[str, bytes]:
    table = task.read("numbers").to_dataframe()
    markdown = table.map(_markdown_cell).to_markdown(index=False, disable_numparse=True)
    return {".csv": table.to_csv(index=False).encode(), ".md": f"Preset: {task.preset}\n\n{markdown}\n".encode()}

"""Draw one figure from its numbers."""

from io import BytesIO

import matplotlib.style

from koopmake.figures.style import RC, VERMILION
from koopmake.jobs.task import Task


def run(task: Task) -> dict[str, bytes]:
    pdf = BytesIO()
    with matplotlib.style.context(["default", RC]):
        figure = task.plugin.draw(task.read("numbers"))
        if task.preset == "smoke":
            mark = "SMOKE TEST, NOT A RESULT"
            figure.text(0.5, 0.5, mark, ha="center", va="center", size=18, color=VERMILION, alpha=0.5, rotation=15)
        # With no date and no version, equal numbers give equal bytes.
        metadata = dict.fromkeys(("CreationDate", "Creator", "Producer")) | {"Subject": f"preset: {task.preset}"}
        figure.savefig(pdf, format="pdf", metadata=metadata)
    return {".pdf": pdf.getvalue()}

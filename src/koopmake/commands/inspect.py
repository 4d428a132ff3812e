"""`koopmake inspect`"""

from pathlib import Path

from koopmake.commands.paths import require_safe_output
from koopmake.errors import KoopmakeError
from koopmake.figures.drawings.report import draw
from koopmake.figures.numbers.report import report_numbers
from koopmake.figures.rendering import render
from koopmake.files import write_files
from koopmake.fitting.verdict import verdict
from koopmake.koopman.dynamics import matrix_of, spectral_radius
from koopmake.koopman.model import KoopmanModel
from koopmake.loading import load

KINDS = ("pdf", "png", "svg")
TOO_LONG_TO_PRINT = ("lineage", "layout")


def run(path: Path, report: Path) -> None:
    require_safe_output(report, [path])
    if (kind := report.suffix[1:].lower()) not in KINDS:
        raise KoopmakeError(f"The report {report} should end in one of: {', '.join(KINDS)}.")
    model = load(path)
    for key, value in model.dataset.attrs.items():
        if key not in TOO_LONG_TO_PRINT and value != "":
            print(f"{key}: {value}")
    if not isinstance(model, KoopmanModel):
        return
    radius = spectral_radius(matrix_of(model.weights))
    print(f"state: {model.layout.describe()}")
    print(f"spectral radius: {radius:.6f} ({'some modes grow' if radius > 1 else 'no mode grows'})")
    if "held_out_error" in model.dataset:
        print(verdict(model.dataset))
    elif "validation_loss" in model.dataset:
        print(f"lowest total validation loss: {float(model.dataset.validation_loss.sum('term').min()):.3g}")
    write_files({report.suffix: render(draw, report_numbers(model), kind)}, report)
    print(f"Wrote {report}.")

"""What `fit`, `predict` and `inspect` do with their files. JAX is imported late, so bad input is refused at once."""

import os
from collections.abc import Iterable
from pathlib import Path

from koopmake.data.runs import trajectories_of
from koopmake.data.settings import Reading
from koopmake.data.starts import read_start
from koopmake.data.writers import require_writable_kind, write_forecast
from koopmake.errors import KoopmakeError
from koopmake.koopman.fitting.options import Fitting
from koopmake.loading import load
from koopmake.storage.files import write_files
from koopmake.storage.netcdf import write_dataset

KINDS = ("pdf", "png", "svg")
TOO_LONG_TO_PRINT = ("lineage", "layout")


def require_safe_output(output: Path, inputs: Iterable[Path]) -> None:
    if output.is_dir():
        raise KoopmakeError(f"The output {output} is a folder. Give the name of a file.")
    if output.exists() and any(path.exists() and output.samefile(path) for path in inputs):
        raise KoopmakeError(f"The output {output} is also an input, which would be lost. Choose another name.")
    folder = next(parent for parent in output.absolute().parents if parent.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise KoopmakeError(f"{output} cannot be written, as {folder} is not a writable folder. Choose another place.")


def fit_files(paths: list[Path], output: Path, settings: Fitting) -> None:
    require_safe_output(output, paths)
    data = trajectories_of(paths, settings)
    from koopmake.koopman.fitting.fit import checkpoint_in, fit_dataset

    with checkpoint_in(output.parent, data, settings) as checkpoint:
        model = fit_dataset(data, settings, name=output.name, checkpoint=checkpoint, is_watched=True)
        write_dataset(model.assign_attrs(data=", ".join(path.name for path in paths)), output)
    print(f"Wrote {output}.")


def predict_file(
    model_path: Path,
    start: Path,
    output: Path,
    reading: Reading,
    *,
    index: int,
    steps: int | None,
    times: list[float] | None,
    reencode_every: int | None,
) -> None:
    require_safe_output(output, [model_path, start])
    require_writable_kind(output)
    from koopmake.koopman.model import KoopmanModel

    model = load(model_path)
    if not isinstance(model, KoopmanModel):
        raise KoopmakeError(f"{model_path} is a forecaster. Use it in Python: koopmake.load(path).forecast(...).")
    states = read_start(start, reading, model.layout, index)
    forecast = model.predict(states, steps, times=times, reencode_every=reencode_every)
    kind = f"re-encoded every {reencode_every} steps" if reencode_every else "linear"
    write_forecast(forecast.assign_attrs(model=model_path.name, forecast=kind), model.layout, output)
    print(f"Wrote {output}: {forecast.sizes[model.layout.time_name]} times, {kind}.")


def inspect_file(path: Path, report: Path) -> None:
    require_safe_output(report, [path])
    if (kind := report.suffix[1:].lower()) not in KINDS:
        raise KoopmakeError(f"The report {report} should end in one of: {', '.join(KINDS)}.")
    from koopmake.koopman.fitting.contest import verdict
    from koopmake.koopman.model import KoopmanModel
    from koopmake.studies.own.report import draw_report, report_numbers
    from koopmake.studies.style import render

    model = load(path)
    for key, value in model.dataset.attrs.items():
        if key not in TOO_LONG_TO_PRINT and value != "":
            print(f"{key}: {value}")
    if not isinstance(model, KoopmanModel):
        return
    radius = model.weights.dynamics.spectral_radius()
    print(f"state: {model.layout.describe()}")
    print(f"spectral radius: {radius:.6f} ({'some modes grow' if radius > 1 else 'no mode grows'})")
    if "held_out_error" in model.dataset:
        print(verdict(model.dataset))
    elif "validation_loss" in model.dataset:
        print(f"lowest total validation loss: {float(model.dataset.validation_loss.sum('term').min()):.3g}")
    write_files({report.suffix: render(draw_report, report_numbers(model), kind)}, report)
    print(f"Wrote {report}.")

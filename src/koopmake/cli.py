"""The command line. Each command imports what it needs, so that `--help` is quick."""

import logging
import os
import sys
import warnings
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

from cyclopts import App, Parameter

from koopmake.data.settings import Reading
from koopmake.errors import KoopmakeError, exit_on_user_error
from koopmake.koopman.fitting.options import Fitting
from koopmake.pipeline import store
from koopmake.pipeline.process import configure_process
from koopmake.settings import Kind, Settings, show_options

app = App(
    name="koopmake", help="Koopman autoencoders and chaotic forecasters.", default_parameter=Parameter(negative=())
)

SINGULAR_FLAGS = {"symmetries": "--symmetry"}
REPORT_KINDS = ("pdf", "png", "svg")
UNPRINTED = ("lineage", "layout", "remarks")
PACKAGE = Path(__file__).parent
Output = Annotated[Path, Parameter(name=["--output", "-o"])]
Axis = Annotated[str | None, Parameter(allow_leading_hyphen=True)]


def _split_at_commas(options: dict[str, Any]) -> dict[str, Any]:
    """These may be repeated, hold commas, or both."""
    return options | {name: ",".join(options.pop(name)) for name in ("var", "missing") if options.get(name)}


def _require_safe_output(output: Path, inputs: Iterable[Path], *, writes_model: bool = False) -> None:
    """Before any work is done. A model replaces only a model, and nothing else replaces one."""
    from koopmake.data.readers import ARRAYS, TEXT, WORKBOOKS
    from koopmake.storage.netcdf import open_dataset

    if output.is_dir():
        raise KoopmakeError(f"The output {output} is a folder. Give the name of a file.")
    if output.exists() and any(path.exists() and output.samefile(path) for path in inputs):
        raise KoopmakeError(f"The output {output} is also an input, which would be lost. Choose another name.")
    if writes_model and output.suffix.lower() in (*TEXT, *ARRAYS, *WORKBOOKS, ".gz"):
        raise KoopmakeError(f"A model is a netCDF file, and {output} is the name of data. End it in .nc.")
    holds_model = writes_model
    with suppress(KoopmakeError), open_dataset(output, decode_cf=False) as earlier:
        holds_model = "format_version" in earlier.attrs
    if holds_model != writes_model:
        raise KoopmakeError(
            f"{output} holds {'a model' if holds_model else 'data'}, which would be lost. Choose another name."
        )
    folder = next(parent for parent in output.absolute().parents if parent.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise KoopmakeError(f"{output} cannot be written, as {folder} is not a writable folder. Choose another place.")


def _with_options(settings: type[Settings]) -> Callable[[Kind], Kind]:
    """Give a command that takes `**options` a flag for each field of `settings`."""

    def flag(name: str, hint: Any) -> Any:
        hint, is_signed = tuple[str, ...] if name == "missing" else hint, name.endswith(("axis", "missing"))
        return Annotated[hint, Parameter(name=SINGULAR_FLAGS.get(name), allow_leading_hyphen=is_signed)]

    def decorate(command: Kind) -> Kind:
        show_options(command, settings, flag)
        return command

    return decorate


def _report_deleted(paths: list[Path]) -> None:
    print("\n".join(f"Deleted {path}" for path in paths) or "Nothing to delete.")


@app.command
@_with_options(Fitting)
def fit(data: list[Path], /, *, output: Output, **options: Any) -> None:
    """Learn a Koopman model from your own data, and test it against DMD, the mean and persistence.

    Parameters
    ----------
    data
        One or more .nc, .npy, .npz, .mat, .csv or .xlsx files.
    output
        The model file to write, such as model.nc.
    """
    settings = Fitting.checked(_split_at_commas(options))
    _require_safe_output(output, data, writes_model=True)
    from koopmake.data.runs import trajectories_of

    trajectories = trajectories_of(data, settings)
    # Imported only now, so that bad data is refused at once.
    from koopmake.koopman.fitting.fit import checkpoint_in, fit_dataset
    from koopmake.storage.netcdf import write_dataset

    with checkpoint_in(output.parent, trajectories, settings) as checkpoint:
        model = fit_dataset(trajectories, settings, name=output.name, checkpoint=checkpoint, is_watched=True)
        write_dataset(model.assign_attrs(data=", ".join(path.name for path in data)), output)
    print(f"Wrote {output}.")


@app.command
def predict(
    model: Path,
    start: Path,
    /,
    *,
    output: Output,
    steps: int | None = None,
    times: Annotated[list[float] | None, Parameter(consume_multiple=True)] = None,
    reencode_every: int | None = None,
    var: list[str] | None = None,
    time_axis: Axis = None,
    start_index: int | None = None,
) -> None:
    """Forecast from one state or many, in your data's shape, units and coordinates.

    Parameters
    ----------
    model
        A model file.
    start
        A file with the states, or with a series whose last sample is the start.
    output
        The .nc, .npy, .npz, .mat or .csv file to write.
    steps
        How many time steps ahead.
    times
        In place of --steps: any times after the start.
    reencode_every
        Decode and encode again after this many steps. The forecast is then no longer linear.
    var
        The variables or columns of START to use.
    time_axis
        The time axis of START, if it is a series and does not say, or none if it holds separate states.
    start_index
        The sample of a series to start from, counted from the oldest. By default, the latest.
    """
    from koopmake.data.states import read_start
    from koopmake.data.writers import require_writable_kind, write_forecast
    from koopmake.koopman.model import KoopmanModel
    from koopmake.loading import load

    reading = Reading.checked(_split_at_commas({"var": var or (), "time_axis": time_axis}))
    _require_safe_output(output, [model, start])
    require_writable_kind(output)
    if not isinstance(loaded := load(model), KoopmanModel):
        raise KoopmakeError(f"{model} is a forecaster. Use it in Python: koopmake.load(path).forecast(...).")
    states = read_start(start, reading, loaded.reading, loaded.layout, start_index)
    forecast = loaded.predict(states, steps, times=times, reencode_every=reencode_every)
    kind = f"re-encoded every {reencode_every} steps" if reencode_every else "linear"
    write_forecast(forecast.assign_attrs(model=model.name, forecast=kind), loaded.layout, loaded.clock, output)
    print(f"Wrote {output}: {forecast.sizes[loaded.layout.time_name]} times, {kind}.")


@app.command
def inspect(model: Path, /, *, output: Annotated[Path | None, Parameter(name=["--output", "-o"])] = None) -> None:
    """Print a model's settings, provenance, errors and spectral radius, and draw its report.

    Parameters
    ----------
    model
        A model file.
    output
        The .pdf, .png or .svg file to draw. By default, MODEL-report.pdf in the current folder.
    """
    from koopmake.koopman.fitting.verdict import verdict
    from koopmake.koopman.model import KoopmanModel
    from koopmake.loading import load
    from koopmake.storage.files import write_files
    from koopmake.studies.own.report import draw_report, report_numbers
    from koopmake.studies.style import render

    _require_safe_output(report := output or Path(f"{model.stem}-report.pdf"), [model])
    if (kind := report.suffix[1:].lower()) not in REPORT_KINDS:
        raise KoopmakeError(f"The report {report} should end in one of: {', '.join(REPORT_KINDS)}.")
    loaded = load(model)
    for key, value in loaded.dataset.attrs.items():
        if key not in UNPRINTED and value != "":
            print(f"{key}: {value}")
    if not isinstance(loaded, KoopmanModel):
        return
    radius = loaded.weights.dynamics.spectral_radius()
    print(f"state: {loaded.layout.describe()}")
    print(f"spectral radius: {radius:.6f} ({'some modes grow' if radius > 1 else 'no mode grows'})")
    if "held_out_error" in loaded.dataset:
        print(verdict(loaded.dataset))
    elif "validation_loss" in loaded.dataset:
        print(f"lowest total validation loss: {float(loaded.dataset.validation_loss.sum('term').min()):.3g}")
    write_files({report.suffix: render(draw_report, report_numbers(loaded), kind)}, report)
    print(f"Wrote {report}.")


@app.command(help_flags=[], version_flags=[])
def run(*arguments: Annotated[str, Parameter(allow_leading_hyphen=True)]) -> None:
    """Run the packaged workflow in the current folder, with Snakemake's arguments."""
    # A wheel carries the workflow inside the package. An editable install leaves it in the checkout.
    home = PACKAGE / "shipped" if (PACKAGE / "shipped").is_dir() else PACKAGE.parents[1]
    located = [
        str(home / word) if word.startswith("workflow/profiles/") and not Path(word).exists() else word
        for word in arguments
    ]
    os.execv(sys.executable, [sys.executable, "-m", "snakemake", "--snakefile", f"{home}/workflow/Snakefile", *located])


@app.command
def diff(
    old: Path, new: Path, /, *, only: str | None = None, html: Path | None = None, across_presets: bool = False
) -> None:
    """Compare two folders of figures or tables. Exits with 0 if they agree, and 1 if not.

    Parameters
    ----------
    old
        A folder such as results/reference, results/default or results/figures.
    new
        Another.
    only
        Compare just this figure or table, such as fig18.
    html
        Also write a page that shows old, new and their difference side by side.
    across_presets
        Compare them even if they come from different presets.
    """
    from koopmake.diff.page import run_diff

    sys.exit(0 if run_diff(old, new, only=only, page=html, across_presets=across_presets) else 1)


@app.command
def prune(*, preset: str = "default") -> None:
    """Delete the stored versions of each model other than the one in results/PRESET/models."""
    _report_deleted(store.prune(Path("results", preset)))


@app.command
def forget(model: str, /, *, preset: str = "default") -> None:
    """Delete every copy of a model, so that it can be trained afresh."""
    _report_deleted(store.forget(Path("results", preset), model))
    # Snakemake makes a missing input again only for a job that has to run.
    print("Results built from it stay. To train it again and rebuild them, add --forceall to the next build.")


def main() -> None:
    configure_process()
    log = logging.getLogger("koopmake")
    log.setLevel(logging.INFO)
    log.handlers = [logging.StreamHandler()]
    with exit_on_user_error(), warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: log.warning("Warning: %s", message)
        app(sys.argv[1:])

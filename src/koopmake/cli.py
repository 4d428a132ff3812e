"""The command line. Each command imports what it needs, so that `--help` is quick."""

import logging
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from cyclopts import App, Parameter

from koopmake.data.settings import Reading
from koopmake.errors import exit_on_user_error
from koopmake.koopman.fitting.options import Fitting
from koopmake.pipeline import store
from koopmake.pipeline.process import configure_process
from koopmake.settings import Kind, Settings, show_options

app = App(
    name="koopmake", help="Koopman autoencoders and chaotic forecasters.", default_parameter=Parameter(negative=())
)

SINGULAR_FLAGS = {"symmetries": "--symmetry"}
PACKAGE = Path(__file__).parent
Output = Annotated[Path, Parameter(name=["--output", "-o"])]
Axis = Annotated[str | None, Parameter(allow_leading_hyphen=True)]


def _joined(names: list[str] | None) -> str | tuple[()]:
    """An option may be repeated, hold commas, or both."""
    return ",".join(names) if names else ()


def _with_options(settings: type[Settings]) -> Callable[[Kind], Kind]:
    """Give a command that takes `**options` a flag for each field of `settings`."""

    def flag(name: str, hint: Any) -> Any:
        return Annotated[hint, Parameter(name=SINGULAR_FLAGS.get(name), allow_leading_hyphen=name.endswith("axis"))]

    def decorate(command: Kind) -> Kind:
        show_options(command, settings, flag)
        return command

    return decorate


def _report_deleted(paths: list[Path]) -> None:
    print("\n".join(f"Deleted {path}" for path in paths) or "Nothing to delete.")


@app.command
@_with_options(Fitting)
def fit(data: list[Path], /, *, output: Output, **options: Any) -> None:
    """Learn a Koopman model from your own data, and test it against DMD and persistence.

    Parameters
    ----------
    data
        One or more .nc, .npy, .npz, .mat or .csv files.
    output
        The model file to write, such as model.nc.
    """
    from koopmake.commands import fit_files

    fit_files(data, output, Fitting.checked(options | {"var": _joined(options.get("var"))}))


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
    start_index: int = -1,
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
        The time axis of START, if it is a series and does not say.
    start_index
        The sample of a series to start from.
    """
    from koopmake.commands import predict_file

    reading = Reading.checked({"var": _joined(var), "time_axis": time_axis})
    predict_file(
        model, start, output, reading, index=start_index, steps=steps, times=times, reencode_every=reencode_every
    )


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
    from koopmake.commands import inspect_file

    inspect_file(model, output or Path(f"{model.stem}-report.pdf"))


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
def diff(old: Path, new: Path, /, *, only: str | None = None, html: Path | None = None) -> None:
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
    """
    from koopmake.diff.page import run_diff

    sys.exit(0 if run_diff(old, new, only=only, page=html) else 1)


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
    with exit_on_user_error():
        app(sys.argv[1:])

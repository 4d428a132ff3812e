"""The command line. Each command imports what it needs, so that `--help` is quick."""

import logging
import sys
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import App, Parameter

from koopmake import store
from koopmake.exits import exit_on_user_error
from koopmake.process import configure_process

app = App(
    name="koopmake", help="Koopman autoencoders and chaotic forecasters.", default_parameter=Parameter(negative=())
)

Output = Annotated[Path, Parameter(name=["--output", "-o"])]
Axis = Annotated[str | None, Parameter(allow_leading_hyphen=True)]


def _joined(names: list[str] | None) -> str | tuple[()]:
    """An option may be repeated, hold commas, or both."""
    return ",".join(names) if names else ()


def _report_deleted(paths: list[Path]) -> None:
    print("\n".join(f"Deleted {path}" for path in paths) or "Nothing to delete.")


@app.command
def fit(
    data: list[Path],
    /,
    *,
    output: Output,
    var: list[str] | None = None,
    dt: float | None = None,
    time_axis: Axis = None,
    trajectory_axis: Axis = None,
    rank: int | None = None,
    stable: bool = False,
    symmetry: list[Literal["shift", "reflect"]] | None = None,
    architecture: Literal["dense", "equivariant"] = "dense",
    quick: bool = False,
    horizon: int = 50,
    steps: int | None = None,
    seed: int = 0,
) -> None:
    """Learn a Koopman model from your own data, and test it against DMD and persistence.

    Parameters
    ----------
    data
        One or more .nc, .npy, .npz, .mat or .csv files.
    output
        The model file to write, such as model.nc.
    var
        The variables or columns to use. Repeat it for several.
    dt
        The time between samples, if the file has no times.
    time_axis
        The name or number of the time axis, or the name of a CSV's time column.
    trajectory_axis
        The axis or column that counts separate trajectories, or none.
    rank
        The size of the latent state. By default it is chosen from the data.
    stable
        Guarantee that no mode grows.
    symmetry
        A symmetry of a periodic 1-D field: shift, or reflect for u(x) to -u(-x).
    architecture
        equivariant looks for an exact transform of a periodic 1-D field.
    quick
        A first look, in seconds: a small network and few steps.
    horizon
        The most steps ahead that are trained and tested.
    steps
        Training steps. By default they follow the amount of data.
    seed
        For the split and the training.
    """
    from koopmake.commands.fit import run
    from koopmake.fitting.settings import Fitting

    reading = {
        "var": _joined(var),
        "dt": dt,
        "time_axis": time_axis,
        "trajectory_axis": trajectory_axis,
    }
    model = {"rank": rank, "stable": stable, "symmetries": symmetry or (), "architecture": architecture}
    training = {"quick": quick, "horizon": horizon, "steps": steps, "seed": seed}
    run(data, output, Fitting.checked(reading | model | training))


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
    from koopmake.commands.predict import run
    from koopmake.data.settings import Reading

    reading = Reading.checked({"var": _joined(var), "time_axis": time_axis})
    run(model, start, output, reading, index=start_index, steps=steps, times=times, reencode_every=reencode_every)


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
    from koopmake.commands.inspect import run

    run(model, output or Path(f"{model.stem}-report.pdf"))


@app.command(help_flags=[], version_flags=[])
def run(*arguments: Annotated[str, Parameter(allow_leading_hyphen=True)]) -> None:
    """Run the packaged workflow in the current folder, with Snakemake's arguments."""
    from koopmake.commands.run import run

    run(list(arguments))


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
    from koopmake.diff.command import run_diff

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

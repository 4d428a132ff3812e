"""The command line. Each command imports what it needs, so that `--help` is quick."""

import logging
import os
import sys
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from cyclopts import App, Parameter

from koopmake.data.settings import Reading
from koopmake.errors import exit_on_user_error
from koopmake.forecast.settings import Forecasting
from koopmake.koopman.fitting.options import Fitting
from koopmake.pipeline import store
from koopmake.pipeline.process import configure_process
from koopmake.settings import Kind, Settings, show_options

app = App(
    name="koopmake", help="Koopman autoencoders and chaotic forecasters.", default_parameter=Parameter(negative=())
)

LISTS = ("var", "missing", "controls", "parameters")
SINGULAR_FLAGS = {"symmetries": "--symmetry"}
PACKAGE = Path(__file__).parent
Output = Annotated[Path, Parameter(name=["--output", "-o"])]
OptionalOutput = Annotated[Path | None, Parameter(name=["--output", "-o"])]
Values = Annotated[list[str] | None, Parameter(allow_leading_hyphen=True)]
Axis = Annotated[str | None, Parameter(allow_leading_hyphen=True)]


def _split_at_commas(options: dict[str, Any]) -> dict[str, Any]:
    """These may be repeated, hold commas, or both."""
    return options | {name: ",".join(options.pop(name)) for name in LISTS if options.get(name)}


def _with_options(settings: type[Settings]) -> Callable[[Kind], Kind]:
    """Give a command that takes `**options` a flag for each field of `settings`."""

    def flag(name: str, hint: Any) -> Any:
        hint = {"missing": tuple[str, ...], "network": str | None, "training": str | None}.get(name, hint)
        is_signed = name.endswith(("axis", "missing"))
        return Annotated[hint, Parameter(name=SINGULAR_FLAGS.get(name), allow_leading_hyphen=is_signed)]

    def decorate(command: Kind) -> Kind:
        show_options(command, settings, flag)
        return command

    return decorate


def _report_deleted(paths: list[Path]) -> None:
    print("\n".join(f"Deleted {path}" for path in paths) or "Nothing to delete.")


@app.command
@_with_options(Fitting)
def fit(data: list[Path], /, *, output: Output, validation: list[Path] | None = None, **options: Any) -> None:
    """Learn a Koopman model from your own data, and test it against DMD, the mean and persistence.

    Parameters
    ----------
    data
        One or more .nc, .npy, .npz, .mat, .csv or .xlsx files.
    output
        The model file to write, such as model.nc.
    validation
        A file of held-out data of your own. All of DATA then trains.
    """
    settings = Fitting.checked(_split_at_commas(options))
    from koopmake import commands

    commands.fit(data, validation or [], settings, output)


@app.command
@_with_options(Forecasting)
def fit_forecaster(
    data: list[Path],
    /,
    *,
    output: Output,
    validation: list[Path] | None = None,
    method_options: str = "{}",
    **options: Any,
) -> None:
    """Fit the best forecaster that we can to a series, and test it against the mean and persistence.

    Parameters
    ----------
    data
        One or more .nc, .npy, .npz, .mat, .csv or .xlsx files.
    output
        The model file to write, such as forecaster.nc.
    validation
        A file of held-out data of your own.
    method_options
        Those of a named method, such as '{size: 500}'.
    """
    from koopmake import commands

    commands.fit_forecaster(data, validation or [], _split_at_commas(options), method_options, output)


@app.command
def predict(
    model: Path,
    start: Path,
    /,
    *,
    output: Output,
    steps: int | None = None,
    times: Annotated[list[float] | None, Parameter(consume_multiple=True)] = None,
    level: Annotated[float | None, Parameter(name=["--level", "--band"])] = None,
    controls: Path | None = None,
    parameters: Values = None,
    reencode_every: int | None = None,
    var: list[str] | None = None,
    time_axis: Axis = None,
    start_index: int | None = None,
) -> None:
    """Forecast by either kind of model, in your data's shape, units and coordinates.

    Parameters
    ----------
    model
        A model file.
    start
        A file with a series to go on from or, for a Koopman model, with one state or many.
    output
        The .nc, .npy, .npz, .mat or .csv file to write.
    steps
        How many time steps ahead.
    times
        For a Koopman model, in place of --steps: any times after the start.
    level
        Also write the band that should hold this share of the truth, such as 0.9.
    controls
        A file with a row of controls for every state, given or forecast. By default, START.
    parameters
        Their values, such as nu=0.3. By default, those in START.
    reencode_every
        Decode and encode again after this many steps. The forecast is then no longer linear.
    var
        The variables or columns of START to use.
    time_axis
        The time axis of START, if it is a series and does not say, or none if it holds separate states.
    start_index
        The sample of a series to start from, counted from the oldest. By default, the latest.
    """
    reading = Reading.checked(_split_at_commas({"var": var or (), "time_axis": time_axis}))
    from koopmake import commands

    request = commands.Request(steps, times, level, controls, commands.parameter_values(parameters), reencode_every)
    commands.predict(model, start, reading, start_index, request, output)


@app.command
def estimate(
    model: Path,
    observations: Path,
    /,
    *,
    output: Output,
    noise: float | None = None,
    uncertainty: bool = False,
    controls: Path | None = None,
    parameters: Values = None,
) -> None:
    """Fill in and denoise a series from a few sensors or with gaps, by a Koopman model.

    Parameters
    ----------
    model
        A model file.
    observations
        A series in which what was not measured is blank or left out.
    output
        The .nc, .npy, .npz, .mat or .csv file to write.
    noise
        The measurements' standard deviation. By default it is found from them.
    uncertainty
        Also write the estimate's standard deviation.
    controls
        A file with a row of controls for every sample. By default, OBSERVATIONS.
    parameters
        Their values, such as nu=0.3. By default, those in OBSERVATIONS.
    """
    from koopmake import commands

    options = {"noise": noise, "uncertainty": uncertainty, "parameters": commands.parameter_values(parameters)}
    commands.estimate(model, observations, controls, options, output)


@app.command
def evaluate(model: Path, data: list[Path], /, *, horizon: int | None = None, output: OptionalOutput = None) -> None:
    """Print the errors of either kind of model on other data, beside those of the mean and of persistence.

    Parameters
    ----------
    model
        A model file.
    data
        One or more files like those that it was fitted to.
    horizon
        The most steps ahead. By default, as in the fit.
    output
        A .csv or .nc file for the errors at every lead time.
    """
    from koopmake import commands

    commands.evaluate(model, data, horizon, output)


@app.command
def inspect(model: Path, /, *, output: OptionalOutput = None) -> None:
    """Print a model's settings, provenance, errors and leading modes, and draw its report.

    Parameters
    ----------
    model
        A model file.
    output
        The .pdf, .png or .svg file to draw. By default, MODEL-report.pdf in the current folder.
    """
    from koopmake import commands

    commands.inspect(model, output or Path(f"{model.stem}-report.pdf"))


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

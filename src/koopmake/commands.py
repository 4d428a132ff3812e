"""What the commands on users' data do. JAX is imported late, so that bad input is refused at once."""

import logging
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import xarray as xr

from koopmake import load
from koopmake.data.continuing import FittedModel, with_held_out
from koopmake.data.drives import named
from koopmake.data.histories import History, history_of
from koopmake.data.readers import ARRAYS, TEXT, WORKBOOKS, Source
from koopmake.data.runs import read_record
from koopmake.data.settings import Reading
from koopmake.data.states import read_states, settled_start, sources_for, without_time
from koopmake.data.writers import require_writable_kind, write_forecast
from koopmake.errors import KoopmakeError
from koopmake.forecast.settings import settled
from koopmake.koopman.fitting.options import Fitting
from koopmake.settings import keys_in
from koopmake.storage.files import write_files
from koopmake.storage.formats import FORECASTER
from koopmake.storage.netcdf import open_dataset, write_dataset
from koopmake.studies.own.description import description, error_table, forecaster_summary

if TYPE_CHECKING:
    from koopmake.koopman.model import KoopmanModel

log = logging.getLogger(__name__)


def require_safe_output(output: Path, inputs: Iterable[Path], *, writes_model: bool = False) -> None:
    """Before any work is done. A model replaces only a model, and nothing else replaces one."""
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


def _write_model(model: xr.Dataset, data: list[Path], output: Path) -> None:
    write_dataset(model.assign_attrs(data=", ".join(path.name for path in data)), output)
    print(f"Wrote {output}.")


def fit(data: list[Path], validation: list[Path], settings: Fitting, output: Path) -> None:
    require_safe_output(output, data + validation, writes_model=True)
    trajectories, held_out = with_held_out(data, settings, validation, {})
    from koopmake.koopman.fitting.fit import checkpoint_in, fit_dataset

    with checkpoint_in(output.parent, trajectories, held_out, settings) as checkpoint:
        model = fit_dataset(trajectories, held_out, settings, name=output.name, checkpoint=checkpoint, is_watched=True)
        _write_model(model, data, output)


def fit_forecaster(data: list[Path], validation: list[Path], options: dict[str, Any], own: str, output: Path) -> None:
    try:
        settings, method_options = settled(options | keys_in(own))
    except ValueError as error:
        raise KoopmakeError(f"--method-options {error}.") from None
    require_safe_output(output, data + validation, writes_model=True)
    trajectories, held_out = with_held_out(data, settings.model_copy(update={"dt": None}), validation, {})
    print(f"Data: {trajectories.describe()}.")
    from koopmake.forecast.fitting import forecaster_dataset

    model = forecaster_dataset(trajectories, held_out, settings, method_options)
    print(forecaster_summary(model))
    _write_model(model, data, output)


def parameter_values(words: list[str] | None) -> dict[str, float] | list[float] | None:
    pairs = [part.rpartition("=") for word in words or () for part in word.split(",")]
    try:
        values = [float(value) for *_, value in pairs]
    except ValueError:
        raise KoopmakeError(
            f"--parameters should be numbers, such as nu=0.3, but it is {' '.join(words or ())!r}."
        ) from None
    names = [name.strip() for name, *_ in pairs]
    return (dict(zip(names, values, strict=True)) if all(names) else values) or None


def _koopman(model: FittedModel, what: str) -> "KoopmanModel":
    from koopmake.koopman.model import KoopmanModel

    if not isinstance(model, KoopmanModel):
        raise KoopmakeError(f"{what} needs a Koopman model, and this is a forecaster. `koopmake fit` makes one.")
    return model


class Request(NamedTuple):
    steps: int | None
    times: list[float] | None
    level: float | None
    controls: Path | None
    parameters: Any
    reencode_every: int | None


def _own_controls(model: FittedModel, given: Path | None, holder: Path) -> Path | None:
    return given or (holder if named(model.drives.controls) else None)


def _history_in(source: Source, model: FittedModel, reading: Reading, index: int | None) -> History:
    """Separate states are histories of one sample."""
    is_forecaster = model.dataset.attrs["kind"] == FORECASTER.kind
    if series := settled_start(source, model.reading, model.layout, is_series=index is not None or is_forecaster):
        record = read_record(series, model.layout, reading.missing or model.reading.missing)
        if index is None and record.bounds[1] > 1:
            log.info("Starting from the latest sample. --start-index chooses another.")
        return history_of(record, model.clock, last=-1 if index is None else index)
    states = read_states(without_time(source, model.layout), model.layout)
    return History(
        list(states.flat.reshape(-1, 1, model.layout.size)),
        states.flat.shape[:-1],
        lambda flat, leads: states.timed(flat, model.layout, model.clock, model.clock.dt * leads),
    )


def _forecasts(model: FittedModel, given: History, request: Request, start: Path) -> dict[str, xr.Dataset]:
    """By the ending of their names: the forecast itself, and the edges of its band."""
    controls = _own_controls(model, request.controls, start)
    parameters = model.parameters_for(request.parameters, start, given.shape)
    if model.dataset.attrs["kind"] == FORECASTER.kind and request.times is None and request.reencode_every is None:
        if request.steps is None:
            raise KoopmakeError("Give --steps.")
        flat, leads = model.following(given, request.steps, controls, parameters), np.arange(1, request.steps + 1)
    else:
        koopman = _koopman(model, "--times or --reencode-every")
        leads = koopman.in_steps(request.steps, request.times, len(given.runs))
        histories, ahead = model.histories_and_drives(given, int(np.ceil(leads.max())), controls, parameters)
        flat = koopman.from_rows(histories, koopman.drives_from(histories, ahead), leads, request.reencode_every)
        flat = flat.reshape(*given.shape, *flat.shape[1:])
    results = {"": flat}
    if request.level is not None:
        at = np.maximum(np.ceil(leads).astype(int), 1) - 1
        width = model.half_width(given, int(at.max(initial=0)) + 1, request.level)[..., at, :]
        results |= {"low": flat - width, "high": flat + width}
    return {ending: given.restore(values, leads) for ending, values in results.items()}


def predict(path: Path, start: Path, reading: Reading, index: int | None, request: Request, output: Path) -> None:
    require_safe_output(output, filter(None, [path, start, request.controls]))
    require_writable_kind(output)
    model = load(path)
    sources = sources_for(start, reading, model.layout)
    parts = [_forecasts(model, _history_in(source, model, reading, index), request, start) for source in sources]
    results = (
        parts[0]
        if len(parts) == 1
        else {
            key: xr.concat(
                [part[key] for part in parts], "trajectory", coords="different", compat="equals", join="exact"
            )
            for key in parts[0]
        }
    )
    kind = f"re-encoded every {request.reencode_every} steps" if request.reencode_every else "linear"
    kind = f"by the method {model.dataset.attrs['method']}" if "method" in model.dataset.attrs else kind
    attrs = {"model": path.name, "forecast": kind} | ({} if request.level is None else {"level": request.level})
    forecast = results.pop("").assign_attrs(attrs)
    write_forecast(forecast, model.layout, model.clock, output, results)
    print(f"Wrote {output}: {forecast.sizes[model.layout.time_name]} times, {kind}.")


def estimate(path: Path, observations: Path, controls: Path | None, options: dict[str, Any], output: Path) -> None:
    require_safe_output(output, filter(None, [path, observations, controls]))
    require_writable_kind(output)
    model = _koopman(load(path), "estimate")
    result = model.estimate(observations, controls=_own_controls(model, controls, observations), **options)
    states, *deviation = result if options["uncertainty"] else [result]
    write_forecast(
        states.assign_attrs(model=path.name),
        model.layout,
        model.clock,
        output,
        dict(zip(["deviation"], deviation, strict=False)),
    )
    print(f"Wrote {output}.")


def evaluate(path: Path, data: list[Path], horizon: int | None, output: Path | None) -> None:
    if output:
        require_safe_output(output, [path, *data])
        if output.suffix.lower() not in (".csv", ".nc"):
            raise KoopmakeError(f"The output {output} should end in .csv or .nc.")
    errors = load(path).evaluate(data, horizon)
    print(error_table(errors.error))
    if output and output.suffix.lower() == ".nc":
        write_dataset(errors, output)
    elif output:
        table = errors.error.T.to_pandas().assign(lead_time=errors.lead_time.values)
        write_files({output.suffix: table.to_csv(lineterminator="\n").encode()}, output)
    print(f"Wrote {output}.\n" * bool(output), end="")


def inspect(path: Path, report: Path) -> None:
    from koopmake.studies.own.report import draw_report, report_numbers
    from koopmake.studies.result import FIGURE_KINDS
    from koopmake.studies.style import render

    require_safe_output(report, [path])
    if (kind := report.suffix[1:].lower()) not in FIGURE_KINDS:
        raise KoopmakeError(f"The report {report} should end in one of: {', '.join(FIGURE_KINDS)}.")
    model = load(path)
    print(description(model))
    write_files({report.suffix: render(draw_report, report_numbers(model), kind)}, report)
    print(f"Wrote {report}.")

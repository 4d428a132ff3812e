"""`koopmake predict`"""

from pathlib import Path

from koopmake.commands.paths import require_safe_output
from koopmake.data.settings import Reading
from koopmake.data.starts import read_start
from koopmake.data.writers import require_writable_kind, write_forecast
from koopmake.errors import KoopmakeError
from koopmake.koopman.model import KoopmanModel
from koopmake.loading import load


def run(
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
    model = load(model_path)
    if not isinstance(model, KoopmanModel):
        raise KoopmakeError(f"{model_path} is a forecaster. Use it in Python: koopmake.load(path).forecast(...).")
    states = read_start(start, reading, model.layout, index)
    forecast = model.predict(states, steps, times=times, reencode_every=reencode_every)
    kind = f"re-encoded every {reencode_every} steps" if reencode_every else "linear"
    write_forecast(forecast.assign_attrs(model=model_path.name, forecast=kind), model.layout, output)
    print(f"Wrote {output}: {forecast.sizes[model.layout.time_name]} times, {kind}.")

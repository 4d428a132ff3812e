"""What both kinds of model share: their file, and the calls `forecast`, `interval` and `evaluate`."""

import math
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from koopmake.data.bands import Bands
from koopmake.data.clock import Clock
from koopmake.data.drives import Drives, are_names
from koopmake.data.histories import History, joined_drives, read_controls, read_history, read_parameters, runs_like
from koopmake.data.layout import Layout
from koopmake.data.limits import checked_steps, require_finite
from koopmake.data.quantities import Bounds, Spread
from koopmake.data.runs import Trajectories, trajectories_of
from koopmake.data.scoring import Trial
from koopmake.data.settings import Reading
from koopmake.data.splitting import Runs, typical_length, whole_pieces, windows_of
from koopmake.errors import KoopmakeError
from koopmake.storage.netcdf import write_dataset

MOST_VALUES, MOST_FORECASTS = 50_000_000, 300


def trial_of(runs: Runs, horizon: int, spread: Spread, history: int = 1) -> Trial:
    """Of as many forecasts as is quick."""
    rows = history + horizon - 1
    count = int(np.clip(MOST_VALUES // (rows * len(spread.mean)), 2, MOST_FORECASTS))
    return spread.trial(windows_of([run for run in runs if len(run) > rows], rows, count), history)


def whole_tail(run: np.ndarray) -> int:
    """The number of samples since the last gap."""
    return int(np.append(np.isnan(run[::-1]).any(axis=1), True).argmax())


def names_and_arrays(**drives: Any) -> tuple[dict[str, Any], dict[str, Any]]:
    """Controls and parameters, by whether they are names in the data or arrays beside it."""
    given = {role: value for role, value in drives.items() if value is not None}
    arrays = {role: value for role, value in given.items() if not are_names(value)}
    return given | dict.fromkeys(arrays, ()), arrays


def with_held_out(
    data: Any, reading: Reading, validation: Any, arrays: dict[str, Any]
) -> tuple[Trajectories, Runs | None]:
    """The data to fit, and the runs of the user's own held-out data. A dict gives that with its arrays of drives."""
    fitted = trajectories_of(data, reading, **arrays)
    if validation is None or (isinstance(validation, list | tuple) and not validation):
        return fitted, None
    parts = dict(validation) if isinstance(validation, dict) else {"data": validation}
    if "data" not in parts or not parts.keys() <= {"data", "controls", "parameters"}:
        raise KoopmakeError("As a dict, validation has the key 'data', and perhaps 'controls' and 'parameters'.")
    return fitted, runs_like(parts.pop("data"), reading, fitted.layout, fitted.clock, fitted.drives, **parts)


class FittedModel(ABC):
    """Arrays in give arrays out, and labelled data gives labelled data, with its times continued."""

    history: int
    """The most samples of a history that a forecast reads."""

    def __init__(self, dataset: xr.Dataset, clock: Clock, reading: Reading) -> None:
        self.dataset = dataset
        """The content of the model's file: weights, errors, and provenance in `attrs`."""
        self.reading = reading
        """What the user settled about the data that it was fitted to."""
        self.dt, self.clock = float(dataset.attrs["dt"]), clock
        self.layout, self.drives = Layout.from_dataset(dataset), Drives.from_dataset(dataset)
        self.bounds, self.bands = Bounds.from_dataset(dataset), Bands.from_dataset(dataset)

    @abstractmethod
    def continued(self, histories: np.ndarray, ahead: np.ndarray) -> np.ndarray:
        """The model as a `Forecast`. The histories may have gaps, and be padded with NaN in front."""

    def save(self, path: str | Path) -> None:
        write_dataset(self.dataset, Path(path))

    def forecast(self, history: Any, steps: int, *, controls: Any = None, parameters: Any = None) -> Any:
        """(..., time, state) -> the `steps` samples that follow.

        `controls` has a row for every state, given or forecast. `parameters` is shaped (..., parameter).
        """
        given = read_history(history, self.reading, self.layout, self.clock)
        forecast = self.following(given, steps, controls, self.parameters_for(parameters, history, given.shape))
        return given.restore(forecast, np.arange(1, steps + 1))

    def interval(
        self, history: Any, steps: int, level: float = 0.9, *, controls: Any = None, parameters: Any = None
    ) -> tuple[Any, Any]:
        """The low and the high edge of a band about `forecast` that held the share `level` of the held-out truth."""
        given = read_history(history, self.reading, self.layout, self.clock)
        width = self.half_width(given, steps, level)
        forecast = self.following(given, steps, controls, self.parameters_for(parameters, history, given.shape))
        leads = np.arange(1, steps + 1)
        return given.restore(forecast - width, leads), given.restore(forecast + width, leads)

    def evaluate(
        self, data: Any, horizon: int | None = None, *, controls: Any = None, parameters: Any = None
    ) -> xr.Dataset:
        """The `error(method, horizon)` of forecasts throughout `data`, by the model, the mean and persistence.

        It is the mean square error over each quantity's variance. By default the horizon is that of the fit.
        """
        runs = runs_like(
            data, self.reading, self.layout, self.clock, self.drives, controls=controls, parameters=parameters
        )
        if not (pieces := whole_pieces(runs, self.least_history + 1)):
            raise KoopmakeError(f"The data needs {self.least_history + 1} samples in a row, with no gap.")
        length, wanted = typical_length(pieces), self.dataset.sizes.get("horizon", 50)
        history = max(self.least_history, min(self.history, length // 2))
        if horizon is not None and checked_steps(horizon, name="horizon", least=1) > length - history:
            raise KoopmakeError(f"The runs have {length} samples, so the horizon can be at most {length - history}.")
        spread = Spread.of(pieces, pieces, self.layout)
        spread = spread._replace(mean=self.bands.mean) if self.bands else spread
        trial = trial_of(pieces, horizon or min(wanted, length - history), spread, history)
        errors = trial.assess({"model": self.continued} | spread.baselines(), "given").held_out_error
        lead_time = xr.Variable("horizon", self.clock.dt * errors.horizon.values, {"units": self.clock.unit})
        return errors.assign_coords(lead_time=lead_time).to_dataset(name="error")

    @property
    def least_history(self) -> int:
        return 1

    def parameters_for(self, given: Any, holder: Any, shape: tuple[int, ...]) -> Any:
        return read_parameters(given, holder, self.drives, self.reading, self.layout, shape)

    def half_width(self, given: History, steps: int, level: float) -> np.ndarray:
        """(..., lead, feature)"""
        if self.bands is None:
            raise KoopmakeError(
                "This model holds no held-out errors to make a band from. Fit it again, with the defaults."
            )
        if isinstance(level, bool) or not isinstance(level, int | float | np.number) or not 0 < level < 1:
            raise KoopmakeError(f"level should lie between 0 and 1, such as 0.9, but it is {level!r}.")
        steps = checked_steps(steps, bytes_per_step=24 * len(given.runs) * self.layout.whole_size)
        lengths, which = np.unique([whole_tail(run[-self.history :]) for run in given.runs], return_inverse=True)
        widths = np.array([self.bands.half_width(length, steps, level) for length in lengths])
        return widths[which].reshape(*given.shape, steps, self.layout.size)

    def driven_rows(self, given: History, steps: int, controls: Any, parameters: np.ndarray, most: int) -> np.ndarray:
        """(run, time, column): the last `most` samples of each run, padded in front with NaN, then `steps` more."""
        longest = max(map(len, given.runs))
        controls = read_controls(controls, self.drives, self.layout, given.shape, longest + steps)
        drives = joined_drives(np.asarray(controls), np.asarray(parameters))
        drives, kept = drives.reshape(len(given.runs), *drives.shape[-2:]), min(longest, most)
        rows = np.full((len(given.runs), kept + steps, self.layout.size + self.drives.width), np.nan)
        for block, run, driven in zip(rows, given.runs, drives, strict=True):
            first = max(len(run) - kept, 0)
            block = block[kept - len(run) + first :]
            block[: len(run) - first, : self.layout.size] = run[first:]
            block[:, self.layout.size :] = driven[first : len(run) + steps]
            require_finite(block[len(run) - first :, self.layout.size :], "The forecast's part of controls")
        return rows

    def histories_and_drives(
        self, given: History, steps: int, controls: Any, parameters: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """As a `Forecast` takes them."""
        # Without controls, nothing ahead needs a row of its own.
        rows, size = (
            self.driven_rows(given, steps * bool(self.drives.controls), controls, parameters, self.reach(given)),
            self.layout.size,
        )
        if self.drives.controls:
            return rows[:, : rows.shape[1] - steps], rows[:, rows.shape[1] - steps :, size:]
        return rows, np.broadcast_to(rows[:, -1:, size:], (len(rows), steps, self.drives.width))

    def following(self, given: History, steps: int, controls: Any, parameters: np.ndarray) -> np.ndarray:
        """(..., step, feature)"""
        steps = checked_steps(steps, bytes_per_step=8 * math.prod(given.shape) * self.layout.size)
        forecast = self.continued(*self.histories_and_drives(given, steps, controls, parameters))
        return forecast.reshape(*given.shape, steps, self.layout.size)

    def reach(self, given: History) -> int:
        """How many samples of these histories are needed."""
        return self.history

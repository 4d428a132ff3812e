"""Other people's data, in a folder that docs/performance.md describes."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

import koopmake
from measuring import run_peer, timed

FILES = {
    "burgers.mat": None,
    "kdv.mat": None,
    "heat_90.npy": "0",
    "vonKarman_a.dat": "column1",
    "ostia_monthly.nc": None,
}
"""With the time axis, where the file does not say."""


def _rmse(forecast: np.ndarray, truth: np.ndarray) -> float:
    return float(np.sqrt(np.mean((forecast - truth) ** 2)))


def series(folder: Path) -> Iterator[dict[str, Any]]:
    """Rolling forecasts after the known part. Each cell is the RMSE, and then the CPU seconds of the fit."""
    data = np.load(folder / "series.npz")
    for name in [name for name in data if f"{name}_protocol" in data]:
        values, (count, steps, _) = data[name][:, None], data[f"{name}_protocol"].tolist()
        windows = np.lib.stride_tricks.sliding_window_view(values[count - 200 :, 0], 200 + steps)[
            :: max(1, steps // 6), :, None
        ]
        histories, truth, row = windows[:, :200], windows[:, 200:], {"series": name}
        for fit, options in ((koopmake.fit, {"horizon": steps, "progress": False}), (koopmake.fit_forecaster, {})):
            model, seconds = timed(lambda: fit(values[:count], **options))  # noqa: B023
            row[fit.__name__] = f"{_rmse(model.forecast(histories, steps), truth):.3g} ({seconds:.2g} s)"
        for tool in ("statsmodels", "reservoirpy"):
            forecast, peer = run_peer(
                "with_series_tools.py", series=values[:count], histories=histories, steps=steps, tool=tool
            )
            row[tool] = f"{_rmse(forecast, truth):.3g} ({peer['seconds']:.2g} s)"
        low, high = model.interval(histories, steps)
        yield row | {"inside the 90% band": np.mean((low <= truth) & (truth <= high))}


def chaos(folder: Path) -> Iterator[dict[str, Any]]:
    """Gilpin's benchmark: ten periods of one coordinate are known, and two are forecast."""
    data = np.load(folder / "chaos.npz")
    for sampling in ("coarse", "fine"):
        errors, seconds = [], []
        for known, truth in (np.split(values[:-1], [len(values) * 5 // 6]) for values in data[sampling]):
            model, spent = timed(lambda: koopmake.fit_forecaster(known))  # noqa: B023
            forecast = model.forecast(known, len(truth))
            errors.append(200 * np.mean(abs(forecast - truth) / (abs(forecast) + abs(truth))))
            seconds.append(spent)
        published = data[f"{sampling}_published"]
        ratios = {
            f"ratio, {label}": np.median(errors[part]) / np.nanmedian(published[part])
            for label, part in {"all": slice(None), "odd systems": slice(1, None, 2)}.items()
        }
        yield {
            "sampling": sampling,
            "median sMAPE": np.median(errors),
            "N-BEATS, published": np.nanmedian(published),
            **ratios,
            "CPU s": np.median(seconds),
        }


def silverbox(folder: Path) -> Iterator[dict[str, Any]]:
    data = np.load(folder / "silverbox.npz")
    (train_input, train), (test_input, test) = data["train"].T, data["test"].T
    model, seconds = timed(lambda: koopmake.fit_forecaster(train, controls=train_input))
    forecast, more = timed(lambda: model.forecast(test[:50], len(test) - 50, controls=test_input))
    yield {"RMSE, mV": 1e3 * _rmse(forecast, test[50:]), "CPU s to fit": seconds, "to simulate": more}


def files(folder: Path) -> Iterator[dict[str, Any]]:
    for name, time_axis in FILES.items():
        model, seconds = timed(lambda: koopmake.fit(folder / name, time_axis=time_axis, progress=False))  # noqa: B023
        errors = model.dataset.held_out_error.mean("horizon").to_series()
        kind = {"model": model.network.architecture, "rank": model.rank, "delays": model.delays}
        yield {
            "file": name,
            **kind,
            "test error": errors.iloc[0],
            "persistence": errors["persistence"],
            "CPU s": seconds,
        }

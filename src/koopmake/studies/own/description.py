"""A fitted model in words and tables, as the commands print it."""

import json
from collections import Counter
from typing import Any, cast

import numpy as np
import pandas as pd
import xarray as xr

from koopmake.data.continuing import FittedModel
from koopmake.koopman.fitting.verdict import verdict
from koopmake.storage.formats import FORECASTER

UNPRINTED = ("lineage", "layout", "remarks", "drives")
SHOWN_MODES = 10


def _lines(key: str, value: Any, indent: str = "") -> list[str]:
    """Nested settings, one to a line. Those that are not set are left out."""
    if isinstance(value, str) and value.startswith("{"):
        value = json.loads(value)
    if isinstance(value, dict):
        inner = [
            line for name, each in value.items() if name != "members" for line in _lines(name, each, f"{indent}  ")
        ]
        return [f"{indent}{key}:", *inner] if inner else []
    text = ", ".join(map(str, value)) if isinstance(value, list) else "" if value is None else str(value)
    return [f"{indent}{key}: {text}"] if text else []


def error_table(errors: xr.DataArray) -> str:
    """Of (method, horizon), at a few leads and on average."""
    leads = np.unique(np.geomspace(1, errors.sizes["horizon"], 5).round().astype(int))
    table = errors.sel(horizon=leads).to_pandas().rename_axis(index=None, columns="steps ahead")
    table = table.assign(all=errors.mean("horizon", skipna=False).values)
    heading = f"The mean square error over each quantity's variance, in {errors.forecasts} forecast(s)"
    return f"{heading}\n{table.to_string(float_format='{:.3g}'.format)}"


def forecaster_summary(model: xr.Dataset) -> str:
    lines = []
    if members := json.loads(model.attrs["settings"]).get("members"):
        counts = Counter(member["family"] for member in members)
        best = ", ".join(
            f"{key} {np.ravel(value)[0]}" for key, value in members[0].items() if key not in ("family", "cost")
        )
        lines.append(
            f"The model blends {', '.join(f'{count} {family}' for family, count in counts.items())} candidate(s)."
        )
        lines.append(f"The best alone is {members[0]['family']}, with {best}.")
    if "held_out_error" in model:
        lines += ["These errors are on held-out data that also chose the model.", error_table(model.held_out_error)]
    return "\n".join(lines)


def leading_modes(spectrum: xr.Dataset, count: int) -> np.ndarray:
    """Their places in the spectrum: by energy where that is known, with one of each conjugate pair."""
    values, energy = spectrum.eigenvalue.values, np.nan_to_num(spectrum.energy_share.values)
    is_mirror = (values.imag < 0) & np.isin(values.conj().round(6), values.round(6))
    return np.array([place for place in np.argsort(-energy, kind="stable") if not is_mirror[place]][:count])


def _mode_table(spectrum: xr.Dataset, unit: str) -> str:
    shown = spectrum.isel(mode=leading_modes(spectrum, SHOWN_MODES))
    is_pair = (shown.eigenvalue.imag > 0) & np.isin(shown.eigenvalue.conj().round(6), spectrum.eigenvalue.round(6))
    columns = {str(name): shown[name].values for name in shown.coords if str(name).startswith("wavenumber")}
    columns |= {
        name.replace("_", " "): shown[name].values for name in ("frequency", "period", "growth_rate", "amplitude")
    }
    columns["share of energy"] = (shown.energy_share * (1 + is_pair)).values
    table = pd.DataFrame(columns, pd.Index(shown["mode"].values, name="mode")).dropna(axis=1, how="all")
    heading = (
        f"Leading modes, with time in {unit or 'the unit of the data'}. A row stands for both of a conjugate pair."
    )
    return f"{heading}\n{table.reset_index().to_string(index=False, float_format='{:.5g}'.format)}"


def description(model: FittedModel) -> str:
    dataset = model.dataset
    lines = [
        line
        for key, value in dataset.attrs.items()
        if key not in UNPRINTED
        for line in (_lines(key, value) if key != "data" else [f"data: {value}"])
    ]
    lines.append(f"state: {model.layout.describe()}")
    lines += [f"given: {model.drives.describe()}"] * bool(model.drives.width)
    if dataset.attrs["kind"] == FORECASTER.kind:
        return "\n".join([*lines, forecaster_summary(dataset)])
    spectrum = cast(Any, model).spectrum()
    radius = float(abs(spectrum.eigenvalue).max())
    lines += (
        [f"The spectrum is that of the parameters {np.mean(model.drives.ranges, axis=-1)}."]
        if model.drives.ranges
        else []
    )
    lines += [
        f"spectral radius: {radius:.6f} ({'some modes grow' if radius > 1 + 1e-6 else 'no mode grows'})",
        _mode_table(spectrum, model.clock.unit),
    ]
    if "held_out_error" in dataset:
        lines.append(verdict(dataset))
    elif "validation_loss" in dataset:
        lines.append(f"lowest total validation loss: {float(dataset.validation_loss.sum('term').min()):.3g}")
    return "\n".join(lines)

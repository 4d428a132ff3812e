"""A forecast as a file or a table, with the names, labels and times that the model's data had."""

import re
import zipfile
from collections.abc import Mapping
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.io
import xarray as xr

from koopmake.data import axes
from koopmake.data.clock import Clock
from koopmake.data.layout import Layout
from koopmake.errors import KoopmakeError
from koopmake.storage.files import replacing
from koopmake.storage.netcdf import write_dataset

SUFFIXES = (".nc", ".npy", ".npz", ".mat", ".csv")


def require_writable_kind(path: Path) -> None:
    if path.suffix.lower() not in SUFFIXES:
        raise KoopmakeError(f"The output {path} should end in one of {', '.join(SUFFIXES)}.")


def _as_text(label: object) -> object:
    """A spreadsheet would run a label that starts like a formula."""
    return f"'{label}" if isinstance(label, str) and label.startswith(("=", "+", "-", "@")) else label


def as_table(forecast: xr.Dataset, layout: Layout, clock: Clock) -> pd.DataFrame:
    """A row for each run and time."""
    if any(one.ndim > 1 or one.dtype.kind == "c" for one in layout.state.values()):
        raise KoopmakeError(f"A state of {layout.describe()} does not fit in a row of a table. Write .nc instead.")
    time = layout.time_name
    runs = [dim for dim in axes.widest_variable(forecast).dims if dim != time and dim not in layout.state.dims]
    rows = pd.MultiIndex.from_product([forecast.get_index(dim) for dim in (*runs, time)], names=[*runs, time]).to_frame(
        index=False
    )
    if f"start_{time}" in forecast.coords:
        starts = forecast[f"start_{time}"].variable.set_dims({dim: forecast.sizes[dim] for dim in runs})
        after = cache(partial(clock.after, elapsed=forecast[time].values))
        first, *others = map(after, starts.values.ravel())
        rows[time] = first.append(others)
    parts = [rows]
    for name, one in layout.state.items():
        labels = list(one[one.dims[0]].values) if one.ndim else [name]
        labels = [f"{name} {label}" for label in labels] if one.ndim and len(layout.state) > 1 else labels
        parts.append(
            pd.DataFrame(
                forecast[name].transpose(*runs, time, ...).values.reshape(len(rows), -1), columns=labels, copy=False
            )
        )
    return pd.concat(parts, axis=1)


def _in_utc(forecast: xr.Dataset) -> xr.Dataset:
    """Only text can hold a zone."""
    for name, coordinate in forecast.coords.items():
        if getattr(coordinate.dtype, "tz", None) or isinstance(coordinate.values.flat[0], pd.Timestamp):
            times = pd.DatetimeIndex(coordinate.to_index() if coordinate.ndim == 1 else coordinate.values.ravel())
            attrs = {"time_zone": str(times.tz)} if times.tz else {}
            utc = times.tz_convert(None) if times.tz else times
            forecast = forecast.assign_coords({name: (coordinate.dims, utc.values.reshape(coordinate.shape), attrs)})
    return forecast


def _write_netcdf(forecast: xr.Dataset, path: Path) -> None:
    allowed = {name: re.sub(r"/|^[^\w]", "_", str(name)).strip() for name in (*forecast.variables, *forecast.dims)}
    forecast = forecast.rename({old: new for old, new in allowed.items() if old != new}).copy()
    for coordinate in forecast.coords.values():
        coordinate.encoding["_FillValue"] = None
    for values in forecast.values():
        # There xarray keeps it out of the `coordinates` attribute.
        values.encoding |= {key: values.attrs.pop(key) for key in ["grid_mapping"] if key in values.attrs}
    write_dataset(forecast.assign_attrs(Conventions="CF-1.11"), path)


def write_forecast(
    forecast: xr.Dataset, layout: Layout, clock: Clock, path: Path, companions: Mapping[str, xr.Dataset]
) -> None:
    """`companions`, such as the edges of a band, are written beside it with their key at the end of each name."""
    suffix = path.suffix.lower()
    if suffix == ".csv":
        tables = (
            as_table(each, layout, clock).iloc[:, -layout.whole_size :].add_suffix(f"_{key}")
            for key, each in companions.items()
        )
        table = pd.concat([as_table(forecast, layout, clock), *tables], axis=1)
        for column, values in enumerate(table.dtypes):
            if values.kind == "O":
                table.isetitem(column, table.iloc[:, column].map(_as_text))
        with replacing(path) as scratch:
            table.rename(columns=_as_text).to_csv(scratch, index=False, lineterminator="\n", encoding="utf-8")
        return
    forecast = forecast.assign(
        {f"{name}_{key}": values for key, each in companions.items() for name, values in each.items()}
    )
    forecast = _in_utc(forecast.transpose(..., layout.time_name) if layout.time_is_last else forecast)
    if suffix == ".nc":
        _write_netcdf(forecast, path)
        return
    if suffix == ".npy" and len(forecast) > 1:
        raise KoopmakeError("A .npy file holds one variable, and this forecast has several. Write .npz or .nc instead.")
    as_text = "O" if suffix == ".npz" else "OMm"
    arrays = {
        str(name): one.values.astype(str) if one.dtype.kind in as_text else one.values
        for name, one in forecast.variables.items()
    }
    with replacing(path) as scratch, scratch.open("wb") as file:
        if suffix == ".npy":
            np.save(file, next(iter(forecast.values())).values)
        elif suffix == ".npz":
            with zipfile.ZipFile(file, "w") as archive:  # np.savez would take a variable called `file` for its argument
                for name, array in arrays.items():
                    with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                        np.save(member, array)
        else:
            scipy.io.savemat(
                file,
                {
                    re.sub(r"^(?=[^A-Za-z])", "v", re.sub(r"\W", "_", name, flags=re.ASCII)): array
                    for name, array in arrays.items()
                },
            )

"""A file of any supported kind as labelled datasets, with as little of it read as the format allows."""

import math
import re
import zipfile
import zlib
from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np
import scipy.io
import xarray as xr

from koopmake.data import names
from koopmake.data.axes import axis_number
from koopmake.data.limits import LARGEST_CSV, LARGEST_DATA, require_at_most
from koopmake.data.settings import Reading
from koopmake.data.tables import read_csv
from koopmake.errors import KoopmakeError
from koopmake.storage.netcdf import open_dataset

NETCDF = (".nc", ".nc4", ".cdf", ".netcdf", ".h5", ".hdf5")
TEXT = (".csv", ".tsv", ".txt", ".dat")
UNNAMED = "u"


def unnamed_dim(axis: int) -> str:
    return f"axis{axis}"


def is_unnamed(dim: object) -> bool:
    return bool(re.fullmatch(r"axis\d+", str(dim)))


def _arrays(path: Path) -> dict[str, np.ndarray]:
    match path.suffix.lower():
        case ".npy":
            return {UNNAMED: np.load(path, mmap_mode="r")}
        case ".npz":
            with zipfile.ZipFile(path) as archive:
                require_at_most(sum(part.file_size for part in archive.filelist), 8 * LARGEST_DATA, f"bytes in {path}")
            with np.load(path) as arrays:
                return dict(arrays)
        case ".mat":
            sizes = [math.prod(shape) for _, shape, _ in scipy.io.whosmat(path)]
            require_at_most(sum(sizes), LARGEST_DATA, f"values in {path}")
            return {name: array for name, array in scipy.io.loadmat(path).items() if not name.startswith("__")}
    raise KoopmakeError(f"{path} should end in .nc, .npy, .npz, .mat or .csv. Convert or rename it.")


def _chosen(
    path: Path, offered: Collection[str], likely: list[str], reading: Reading, expected: Sequence[str]
) -> list[str]:
    if reading.var:
        return [names.find(name, offered, f"{path} has no variable") for name in reading.var]
    if expected and set(expected) <= set(offered):
        return list(expected)
    if len(likely) != 1:
        raise KoopmakeError(f"{path}: the data could be any of {names.listed(likely)}. Choose one or more with --var.")
    return likely


def _labelled(field: np.ndarray, vectors: dict[str, np.ndarray], time_axis: str | None) -> xr.DataArray:
    """A vector labels the one axis that has its length. One that names time also labels the axis given as time."""
    dims = [unnamed_dim(axis) for axis in range(field.ndim)]
    coords = {}
    given = axis_number(time_axis, field.ndim)
    for name, vector in sorted(vectors.items(), key=lambda item: not names.is_time(item[0])):
        axes = [axis for axis in range(field.ndim) if field.shape[axis] == len(vector) and dims[axis] not in coords]
        if given is not None:
            axes = [axis for axis in axes if (axis == given) == names.is_time(name)]
        if len(axes) == 1:
            dims[axes[0]], coords[name] = name, vector
    return xr.DataArray(field, coords, dims)


def _from_arrays(path: Path, reading: Reading, expected: Sequence[str]) -> list[xr.Dataset]:
    try:
        arrays = {name: array for name, array in _arrays(path).items() if array.dtype.kind in "biufcM"}
    except KoopmakeError:
        raise
    except NotImplementedError:
        raise KoopmakeError(f"{path} is in MATLAB's v7.3 format. Save it again with the option -v7.") from None
    except (
        OSError,
        ValueError,
        EOFError,
        IndexError,
        zipfile.BadZipFile,
        zlib.error,
        scipy.io.matlab.MatReadError,
    ) as e:
        raise KoopmakeError(f"{path} is cut short, or holds no plain arrays ({e}). Save it again.") from None
    vectors = {name: array.ravel() for name, array in arrays.items() if array.size in array.shape and array.size > 1}
    fields = [name for name, array in arrays.items() if name not in vectors and array.size > 1]
    series = [name for name in vectors if not names.is_time(name) and not names.is_state(name)]
    chosen = _chosen(path, arrays, fields or series, reading, expected)
    axes = {name: vector for name, vector in vectors.items() if name not in chosen and vector.dtype.kind != "c"}
    axes = {name: vector for name, vector in axes.items() if names.is_time(name) or names.is_state(name)}
    labelled = {name: _labelled(vectors.get(name, arrays[name]), axes, reading.time_axis) for name in chosen}
    attrs = {name.lower(): step.item() for name, step in arrays.items() if step.size == 1}
    # Variables share their axes. Arrays of different lengths can only be runs of one variable.
    if len({array.shape for array in labelled.values()}) > 1:
        return [array.to_dataset(name=UNNAMED).assign_attrs(attrs) for array in labelled.values()]
    return [xr.Dataset(labelled, attrs=attrs)]


def _opened(path: Path) -> xr.Dataset:
    with open_dataset(path, decode_cf=False) as raw, path.open("rb") as file:
        # The library reads a classic file that was cut short as if it went on with zeros.
        if file.read(3) == b"CDF" and path.stat().st_size < raw.nbytes:
            raise KoopmakeError(f"{path} was cut short. Copy it again.")
        # Months and years since a date have no one length, so they stay numbers.
        is_vague = any(re.match("(month|year)s? since", str(one.attrs.get("units"))) for one in raw.variables.values())
    return open_dataset(path, decode_coords="all", auto_complex=True, decode_times=not is_vague)


def _from_netcdf(path: Path, reading: Reading, expected: Sequence[str]) -> xr.Dataset:
    dataset = _opened(path)
    clocks = [name for name, values in dataset.data_vars.items() if values.ndim == 1 and names.is_time(name)]
    dataset = dataset.set_coords([name for name in clocks if name not in reading.var and len(dataset) > len(clocks)])
    numeric = [str(name) for name, values in dataset.items() if values.dtype.kind in "biufc"]
    fields = [name for name in numeric if dataset[name].ndim > 1] or [name for name in numeric if dataset[name].ndim]
    return dataset[_chosen(path, numeric, fields, reading, expected)]


def read_file(path: Path, reading: Reading, expected: Sequence[str] = ()) -> list[xr.Dataset]:
    """The chosen variables, or else the `expected` ones. Trajectories that the file keeps apart get a dataset each."""
    if not path.is_file():
        raise KoopmakeError(f"There is no file {path}. Check the path.")
    if path.suffix.lower() in NETCDF:
        return [_from_netcdf(path, reading, expected)]
    if path.suffix.lower() in TEXT:
        require_at_most(path.stat().st_size, LARGEST_CSV, f"bytes of text in {path}", "Convert it to netCDF or .npy.")
        return read_csv(path, reading)
    return _from_arrays(path, reading, expected)

"""Data in any accepted form as labelled datasets: each kind of file by one library call, and arrays and tables."""

import gzip
import re
import warnings
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from types import MappingProxyType
from typing import Any, NamedTuple

import charset_normalizer
import netCDF4
import numpy as np
import pandas as pd
import scipy.io
import xarray as xr

from koopmake.data import axes, names
from koopmake.data.axes import axis_number
from koopmake.data.columns import table_dataset
from koopmake.data.limits import LARGEST_CSV, LARGEST_DATA, require_at_most, unmasked
from koopmake.data.settings import Reading
from koopmake.data.tables import read_table
from koopmake.errors import KoopmakeError
from koopmake.storage.netcdf import open_dataset

NETCDF = (".nc", ".nc4", ".cdf", ".netcdf", ".h5", ".hdf5")
TEXT = (".csv", ".tsv", ".txt", ".dat", ".tab")
ARRAYS = (".npy", ".npz", ".mat")
WORKBOOKS = (".xlsx", ".xlsm")
ENCODINGS = ["utf_8", "utf_16", "cp1252"]
UNNAMED = "u"


class Source(NamedTuple):
    name: str
    dataset: xr.Dataset
    reading: Reading
    """What is still to be settled about its axes."""
    drives: Mapping[str, xr.Variable | np.ndarray] = MappingProxyType({})
    """The controls and parameters that `reading` names, kept apart from the state."""


class Expected(NamedTuple):
    """The names that a model's data had. They are preferred wherever new data has them."""

    variables: Sequence[str] = ()
    columns: Sequence[str] = ()
    time: str = ""
    run: str = ""


NOTHING_EXPECTED = Expected()


def unnamed_dim(axis: int) -> str:
    return f"axis{axis}"


def is_unnamed(dim: object) -> bool:
    return bool(re.fullmatch(r"axis\d+", str(dim)))


def _from_table(table: pd.DataFrame, name: str, reading: Reading, expected: Expected) -> Source:
    held = {str(column).casefold() for column in table}
    known = {"time_axis": expected.time, "trajectory_axis": expected.run}
    settled: dict[str, Any] = {key: value for key, value in known.items() if value and value.casefold() in held}
    if expected.columns and {column.casefold() for column in expected.columns} <= held:
        settled["var"] = tuple(expected.columns)
    settled = ({"time_axis": "0"} if expected.variables else {}) | settled
    dataset, drives = table_dataset(table, reading.or_else(**settled), name)
    return Source(name, dataset, reading.model_copy(update={"time_axis": "0", "trajectory_axis": "none"}), drives)


def _from_dataset(dataset: xr.Dataset, name: str, reading: Reading) -> Source:
    """A parameter of a file with one run may also be an attribute."""
    offered = {key: xr.Variable((), value) for key, value in dataset.attrs.items() if np.isreal(value) is True}
    offered |= {str(key): values.to_base_variable() for key, values in dataset.variables.items()}
    own = {wanted: names.find(wanted, offered, name, "variable or coordinate") for wanted in reading.drives}
    state = dataset.drop_vars(set(own.values()) - set(dataset.dims), errors="ignore")
    return Source(name, state, reading, {wanted: offered[key] for wanted, key in own.items()})


def _text(path: Path) -> str:
    with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb") as file:
        content = file.read(LARGEST_CSV + 1)
    require_at_most(len(content), LARGEST_CSV, f"or more bytes of text in {path}", "Convert it to netCDF or .npy.")
    return str(charset_normalizer.from_bytes(content, threshold=1, cp_isolation=ENCODINGS).best() or "")


def _sheet(path: Path) -> str:
    """As text, so that titles and headers are found as they are in a CSV."""
    sheets = pd.read_excel(path, sheet_name=None, header=None)
    filled = [
        name
        for name, sheet in sheets.items()
        if sheet.map(lambda cell: isinstance(cell, int | float) and cell == cell).any(axis=1).sum() > 3
    ]
    if len(filled) > 1:
        raise KoopmakeError(
            f"{path} has data on the sheets {names.listed(filled)}. Save the one that you mean by itself."
        )
    return sheets[next(iter(filled or sheets))].to_csv(sep="\t", header=False, index=False)


def _leaves(content: Any, name: str = "") -> Iterator[tuple[str, np.ndarray]]:
    """The arrays of numbers in nested structs and cells."""
    if isinstance(content, dict | list):
        for key, inner in content.items() if isinstance(content, dict) else enumerate(content, 1):
            yield from _leaves(inner, f"{name}.{key}" if name else str(key))
    elif (array := np.asarray(content)).dtype.names:
        yield from _leaves({key: array[key] for key in array.dtype.names})
    elif array.dtype.kind in "biufcM" and not name.startswith("__"):
        yield name, array


def _arrays(path: Path) -> dict[str, np.ndarray]:
    content: dict[str, Any] = {}
    if path.suffix.lower() == ".npy":
        content[UNNAMED] = np.load(path, mmap_mode="r")
    elif path.suffix.lower() == ".mat":
        import pymatreader  # slow to import

        require_at_most(path.stat().st_size, 8 * LARGEST_DATA, f"bytes in {path}")
        content = pymatreader.read_mat(path)
    else:
        with np.load(path) as archive:
            require_at_most(sum(part.file_size for part in archive.zip.filelist), 8 * LARGEST_DATA, f"bytes in {path}")
            for name in archive:
                with suppress(ValueError):  # a pickled object, which is never opened
                    content[name] = archive[name]
    return _short_names(dict(_leaves(content)), ".")


def _short_names(nested: dict[str, Any], separator: str) -> dict[str, Any]:
    """A name within a struct or group stands alone wherever that is unambiguous."""
    last = {name: name.rpartition(separator)[2] for name in nested}
    counts = Counter(last.values())
    return {
        last[name] if counts[last[name]] == 1 and not last[name].isdigit() else name: value
        for name, value in nested.items()
    }


def _chosen(path: Path, offered: Collection[str], likely: list[str], reading: Reading, expected: Expected) -> list[str]:
    if reading.var:
        return [names.find(name, offered, path, "variable") for name in reading.var]
    if expected.variables and set(expected.variables) <= set(offered):
        return list(expected.variables)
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


def _from_arrays(path: Path, reading: Reading, expected: Expected) -> list[Source]:
    arrays = _arrays(path)
    if path.suffix.lower() == ".npy" and UNNAMED not in arrays and all(each.ndim == 1 for each in arrays.values()):
        return [_from_table(pd.DataFrame(arrays), str(path), reading, expected)]  # a structured array
    drives = {wanted: arrays.pop(names.find(wanted, arrays, path, "variable")) for wanted in reading.drives}
    vectors = {name: array.ravel() for name, array in arrays.items() if array.size in array.shape and array.size > 1}
    fields = [name for name, array in arrays.items() if name not in vectors and array.size > 1]
    is_axis = {name: names.is_time(name) or names.is_state(name) or name == expected.time for name in vectors}
    chosen = _chosen(path, arrays, fields or [name for name in vectors if not is_axis[name]], reading, expected)
    grid = {
        name: vector
        for name, vector in vectors.items()
        if is_axis[name] and name not in chosen and vector.dtype.kind != "c"
    }
    labelled = {name: _labelled(vectors.get(name, arrays[name]), grid, reading.time_axis) for name in chosen}
    attrs = {name.lower(): step.item() for name, step in arrays.items() if step.size == 1}
    # Variables share their axes. Arrays of different lengths can only be runs of one variable.
    are_runs = len({array.shape for array in labelled.values()}) > 1
    attrs["is_nameless"] = are_runs or path.suffix.lower() == ".npy"
    groups = [{UNNAMED: array} for array in labelled.values()] if are_runs else [labelled]
    return [Source(str(path), xr.Dataset(group, attrs=attrs), reading, drives) for group in groups]


def _require_whole(path: Path) -> None:
    """The netCDF library reads a classic file that was cut short as if it went on with zeros."""
    with path.open("rb") as file:
        version = file.read(4)
    if version in (b"CDF\x01", b"CDF\x02"):
        scipy.io.netcdf_file(path, mmap=True).close()
    elif version == b"CDF\x05":
        with open_dataset(path, decode_cf=False) as raw:
            if path.stat().st_size < raw.nbytes:
                raise EOFError("it is smaller than its variables")


def _valid(raw: xr.Variable) -> xr.Variable:
    """With NaN for what was never written, and for what lies outside the valid range. xarray minds neither."""
    if raw.dtype.kind not in "iuf" or "_Unsigned" in raw.attrs:
        return raw
    low, high = raw.attrs.get("valid_range", (raw.attrs.get("valid_min", -np.inf), raw.attrs.get("valid_max", np.inf)))
    if raw.dtype.kind != "f" and np.result_type(low, high).kind == "f":  # a range in the unpacked unit
        scale, offset = raw.attrs.get("scale_factor", 1), raw.attrs.get("add_offset", 0)
        low, high = sorted((bound - offset) / scale for bound in (low, high))
    is_bad = (raw.values < low) | (raw.values > high)
    if "_FillValue" not in raw.attrs and raw.dtype.itemsize > 1:
        is_bad |= raw.values == netCDF4.default_fillvals[raw.dtype.str[1:]]
    return xr.Variable(raw.dims, np.where(is_bad, np.nan, raw.values), raw.attrs, raw.encoding) if is_bad.any() else raw


def _from_netcdf(path: Path, reading: Reading, expected: Expected) -> Source:
    _require_whole(path)
    undecoded: dict[str, Any] = dict.fromkeys(("mask_and_scale", "decode_times", "decode_timedelta"), False)
    with xr.open_datatree(path, engine="netcdf4", decode_coords="all", auto_complex=True, **undecoded) as tree:
        found: dict[str, xr.DataArray] = {}
        for node in tree.subtree:
            group = node.to_dataset()
            group = group.reset_coords([name for name in reading.var if name in group.coords.keys() - group.dims])
            clocks = [name for name, values in group.items() if values.ndim == 1 and names.is_time(name)]
            group = group.set_coords([name for name in clocks if name not in reading.var and len(group) > len(clocks)])
            numeric = {name: values for name, values in group.items() if values.dtype.kind in "biufc"}
            found |= {f"{node.path}/{name}".lstrip("/"): values for name, values in numeric.items()}
        found = _short_names(found, "/")
        driving = [name for name in found if name.casefold() in map(str.casefold, reading.drives)]
        free = [name for name in found if name not in driving and found[name].ndim]
        chosen = _chosen(path, found, [name for name in free if found[name].ndim > 1] or free, reading, expected)
        raw = xr.Dataset({name: found[name] for name in chosen + driving}, attrs=tree.attrs)
        require_at_most(sum(values.size for values in raw.values()), LARGEST_DATA, f"values in {path}")
        raw = raw.load()
    variables, coords = ({name: _valid(raw.variables[name]) for name in part} for part in (raw, raw.coords))
    raw = xr.Dataset(variables, coords, raw.attrs)
    # Months and years since a date have no one length, so they stay numbers.
    is_vague = any(re.match("(month|year)s? since", str(one.attrs.get("units"))) for one in raw.variables.values())
    dataset = xr.decode_cf(raw, decode_times=not is_vague and xr.coders.CFDatetimeCoder(time_unit="us"))
    for name, values in dataset.items():
        values.attrs |= {key: value for key, value in raw[name].encoding.items() if key == "grid_mapping"}
    return _from_dataset(dataset, str(path), reading)


def _from_file(path: Path, reading: Reading, expected: Expected) -> list[Source]:
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if not path.is_file():
        raise KoopmakeError(f"There is no file {path}. Check the path.")
    if suffix not in TEXT and path.suffix.lower() not in NETCDF + ARRAYS + WORKBOOKS:
        raise KoopmakeError(
            f"{path} should end in .nc, .npy, .npz, .mat, .csv, .csv.gz or .xlsx. Convert or rename it."
        )
    try:
        with warnings.catch_warnings(action="ignore"):  # the libraries' warnings are about their own arguments
            if suffix in NETCDF:
                return [_from_netcdf(path, reading, expected)]
            if suffix in ARRAYS:
                return _from_arrays(path, reading, expected)
            text = _text(path) if suffix in TEXT else _sheet(path)
    except (KoopmakeError, MemoryError):
        raise
    except Exception as error:  # each library has errors of its own for a broken file
        raise KoopmakeError(
            f"{path} is damaged or cut short, or is no {suffix} file ({error}). Save it again."
        ) from None
    return [_from_table(read_table(text, str(path)), str(path), reading, expected)]


def _from_array(array: Any, reading: Reading, *, is_one_run: bool) -> Source:
    """A bare array is (trajectory, time, space...) or (time, space) unless the caller says otherwise."""
    if reading.drives:
        raise KoopmakeError(f"An array has no column {reading.drives[0]!r}. Give controls and parameters as arrays.")
    values = unmasked(array)
    field = xr.DataArray(values, dims=[unnamed_dim(axis) for axis in range(values.ndim)], name=UNNAMED)
    is_many = values.ndim > 2 and not is_one_run and reading.trajectory_axis != "none"
    if is_many and not (reading.time_axis or reading.trajectory_axis) and values.dtype.kind in "biufc" and values.size:
        axes.require_time_in_the_middle(field)
    default = {"time_axis": str(int(is_many))}
    if is_one_run or not reading.time_axis:
        default["trajectory_axis"] = "0" if is_many else "none"
    return Source("The data", field.to_dataset().assign_attrs(is_nameless=True), reading.or_else(**default))


def is_one_series(items: Sequence[Any]) -> bool:
    """A list of numbers, or of equally long lists of numbers."""
    if items and all(isinstance(item, list | tuple) and len(item) == len(items[0]) for item in items):
        items = items[0]
    return bool(items) and isinstance(items[0], int | float | complex | np.number)


def sources_of(
    data: Any, reading: Reading, expected: Expected = NOTHING_EXPECTED, *, is_one_run: bool = False
) -> list[Source]:
    """`data` is an array, a pandas or xarray object, a path, or a list of those."""
    if isinstance(data, list | tuple) and not is_one_series(data):
        return [source for part in data for source in sources_of(part, reading, expected, is_one_run=True)]
    if isinstance(data, str | Path):
        return _from_file(Path(data), reading, expected)
    if isinstance(data, np.ndarray) and data.dtype.names:
        data = pd.DataFrame(data)
    if isinstance(data, pd.Series | pd.DataFrame):
        table = pd.DataFrame(data)
        is_counted = table.index.name is None and table.index.dtype.kind in "iu"
        table = table.reset_index(
            drop=is_counted, names=[name or "" for name in table.index.names], allow_duplicates=True
        )
        return [_from_table(table, "The data", reading, expected)]
    if isinstance(data, xr.DataArray):
        dataset = data.to_dataset(name=UNNAMED if data.name is None else data.name)
        is_nameless = data.name is None or bool(expected.variables)
        return [_from_dataset(dataset.assign_attrs(is_nameless=is_nameless), "The data", reading)]
    if isinstance(data, xr.Dataset):
        source = _from_dataset(data, "The data", reading)
        known = [name for name in expected.variables if name in data]
        chosen = [names.find(name, data.data_vars, "The data", "variable") for name in reading.var] or known
        return [source._replace(dataset=source.dataset[chosen]) if chosen else source]
    return [_from_array(data, reading, is_one_run=is_one_run)]

"""Data as people have it: the same numbers from every layout, or a message that names the cause."""

import h5py
import netCDF4
import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

from koopmake.data.clock import Clock
from koopmake.data.runs import trajectories_of
from koopmake.data.settings import Reading
from koopmake.errors import KoopmakeError

X, T = np.linspace(0, 6, 24), 0.5 * np.arange(7)
RUNS = np.random.default_rng(0).normal(size=(10, 1, 1)) * np.sin(X - T[:, None])
FIELD = xr.DataArray(RUNS, {"time": T, "x": X}, ("run", "time", "x"), name="u")
CLEAN = "time,angle,speed\n0,1.5,-2000.25\n0.5,2.5,3\n1,3.25,4\n1.5,4,5\n"
TABLE = [[1.5, -2000.25], [2.5, 3], [3.25, 4], [4, 5]]


def read(data, **options):
    return trajectories_of(data, Reading.checked(options))


@pytest.fixture
def saved(tmp_path):
    def save(content, name):
        path = tmp_path / f"mes données {name}"
        match path.suffix:
            case ".nc":
                content.to_netcdf(path, auto_complex=True)
            case ".mat":
                scipy.io.savemat(path, content)
            case ".npz":
                np.savez(path, **content)
            case ".npy":
                np.save(path, content)
            case _:
                path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


@given(st.permutations(FIELD.dims), st.sampled_from(["time", "T", "Time (s)"]), st.sampled_from(["run", "Members"]))
def test_any_order_and_spelling_of_dimensions_reads_alike(order, time, run):
    data = read(FIELD.transpose(*order).rename(time=time, run=run))
    np.testing.assert_array_equal(data.runs, RUNS)
    assert data.clock.dt == 0.5


@pytest.mark.parametrize(
    ("content", "name", "options"),
    [
        (FIELD[0].T.rename(time="tick", x="where"), "a.nc", {"time_axis": "tick"}),
        (xr.Dataset({"u": FIELD[0], "v": FIELD[1]}), "a.nc", {"var": "U"}),
        (xr.Dataset({"u": (("i", "j"), RUNS[0]), "t": ("i", T)}), "a.nc", {}),
        (FIELD[0] + 1e-9j, "a.nc", {}),
        ({"usol": RUNS[0].T + 1e-9j, "t": T[:, None], "x": X[None]}, "a.mat", {}),
        ({"u": RUNS[0], "dt": 0.5}, "a.npz", {"time_axis": 0}),
        (RUNS[0].T, "a.npy", {"time_axis": -1, "dt": 0.5}),
        (FIELD[0].to_pandas().to_csv(), "a.CSV", {}),
        (pd.DataFrame(RUNS[0]).to_csv(header=False, index=False, sep=" "), "a.txt", {"dt": 0.5}),
        (pd.DataFrame(RUNS[0]).to_csv(index=False), "a.csv", {"dt": 0.5}),
    ],
)
def test_every_format_gives_the_same_trajectory(saved, content, name, options):
    data = read(saved(content, name), **options)
    np.testing.assert_allclose(data.runs, RUNS[:1])
    assert data.clock.dt == 0.5


def test_tables_come_from_frames_workbooks_archives_and_structured_arrays(tmp_path):
    table = pd.DataFrame(TABLE, pd.Index(T[:4], name="time"), ["angle", "speed"])
    table.to_csv(tmp_path / "a.csv.gz")
    table.to_excel(tmp_path / "a.xlsx", startrow=2)
    np.save(tmp_path / "a.npy", table.to_records())
    for source in (table, table.reset_index(), *tmp_path.iterdir()):
        data = read(source)
        assert (data.runs[0].tolist(), data.clock.dt) == (TABLE, 0.5)


def test_arrays_are_found_in_structs_groups_and_beside_other_objects(tmp_path):
    scipy.io.savemat(tmp_path / "struct.mat", {"data": {"u": RUNS[0], "t": T}, "L": scipy.sparse.eye(3).tocsc()})
    np.savez(tmp_path / "a.npz", u=RUNS[0], t=T, options={"solver": "mine"})
    FIELD[0].to_netcdf(tmp_path / "a.nc", group="out/first")
    with h5py.File(tmp_path / "v73.mat", "w", userblock_size=512) as file:
        for name, array in {"u": RUNS[0].T, "t": T[None]}.items():
            file.create_dataset(name, data=array).attrs["MATLAB_class"] = np.bytes_("double")
    with (tmp_path / "v73.mat").open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")
    for path in tmp_path.iterdir():
        data = read(path)
        np.testing.assert_allclose(data.runs, RUNS[:1])
        assert data.clock.dt == 0.5


def test_one_column_may_have_decimal_commas_and_a_header_may_hold_positions(saved):
    assert read(saved("height\n1,5\n-2,25\n3\n", "a.csv")).runs[0].tolist() == [[1.5], [-2.25], [3]]
    data = read(saved(pd.DataFrame(RUNS[0], columns=X).to_csv(index=False), "a.csv"))
    np.testing.assert_allclose(data.runs, RUNS[:1])
    np.testing.assert_allclose(data.layout.state.column, X)


def test_no_column_is_dropped_for_its_name_and_a_restart_of_time_begins_a_run(saved):
    data = read(saved(CLEAN.replace("angle", "Id").replace("speed", "step") + CLEAN.split("\n", 1)[1], "a.csv"))
    assert np.array(data.runs).tolist() == [TABLE, TABLE]


def test_what_was_never_written_or_is_invalid_or_marked_is_a_gap(tmp_path, saved):
    with netCDF4.Dataset(tmp_path / "a.nc", "w") as file:
        file.createDimension("time", 9), file.createDimension("x", 24)
        file.createVariable("time", "f8", "time")[:7] = T
        variable = file.createVariable("u", "f4", ("time", "x"))
        variable[:7], variable[2, 5], variable.valid_range = RUNS[0], 50, [-9.0, 9.0]
    (run,) = read(tmp_path / "a.nc").runs
    assert (len(run), np.argwhere(np.isnan(run)).tolist()) == (7, [[2, 5]])
    marked = saved(CLEAN.replace("2.5", "-999"), "a.csv")
    assert np.isnan(read(marked, missing=-999).runs[0][1, 0])
    assert read(marked, missing="none").runs[0][1, 0] == -999
    assert np.isnan(read(saved("a,b\n1,5\nNaN,NaN\n4,2.5\n", "a.csv")).runs[0][1]).all()


def test_files_are_merged_by_the_names_of_their_axes_and_only_if_they_agree():
    plane = xr.DataArray(
        np.random.default_rng(0).normal(size=(7, 3, 3)), {"time": T}, ("time", "y", "x"), attrs={"units": "K"}
    )
    np.testing.assert_array_equal(*read([plane, plane.transpose("time", "x", "y")]).runs)
    hourly, daily = (plane.assign_coords(time=pd.date_range("2024", periods=7, freq=step)) for step in "hD")
    for parts, message in [
        ([hourly, daily], "1 days, but .* 1 hours"),
        ([plane, plane.assign_attrs(units="degC")], "units"),
    ]:
        with pytest.raises(KoopmakeError, match=message):
            read(parts)


def test_a_bare_array_whose_time_may_be_elsewhere_gets_a_question():
    film = np.sin(0.2 * np.arange(40)[:, None, None] + X[:, None] + X)
    trials = np.sin(0.2 * np.arange(90) + np.random.default_rng(0).uniform(0, 6, (30, 3, 1)))
    for array, place in ((film, "first"), (trials, "last")):
        with pytest.raises(KoopmakeError, match=f"the {place} axis"):
            read(array)
    assert len(read(film, time_axis=0).runs) == 1
    assert len(read(trials, time_axis=-1, trajectory_axis=0).runs) == len(read(trials.swapaxes(1, 2)).runs) == 30


def test_a_damaged_chunk_is_named(tmp_path):
    noise = xr.DataArray(np.random.default_rng(0).normal(size=(400, 100)), dims=("time", "x"), name="u")
    noise.to_netcdf(path := tmp_path / "a.nc", encoding={"u": {"zlib": True}})
    path.write_bytes(path.read_bytes()[:100_000] + bytes(500) + path.read_bytes()[100_500:])
    with pytest.raises(KoopmakeError, match="damaged"):
        read(path)


def test_packed_values_are_unpacked(tmp_path):
    packing = {"dtype": "int16", "scale_factor": 1e-4, "add_offset": 300, "_FillValue": -32768}
    (FIELD + 300).to_netcdf(tmp_path / "a.nc", encoding={"u": packing})
    np.testing.assert_allclose(read(tmp_path / "a.nc").runs, RUNS + 300, atol=1e-4)


def test_unequal_lengths_come_from_padding_lists_archives_and_run_columns(saved):
    short, long = RUNS[0, :4], RUNS[1]
    padded = FIELD[:2].where((FIELD.time < 2) | (FIELD.run[:2] == 1))
    table = pd.concat({"a": pd.DataFrame(short, T[:4]), "b": pd.DataFrame(long, T)}, names=["run", "t"]).to_csv()
    for data in (
        read(saved(padded, "a.nc")),
        read([short, long]),
        read(saved({"a": short, "b": long}, "a.npz"), var="a,b", time_axis=0),
        read(saved(table, "a.csv")),
    ):
        np.testing.assert_allclose(np.concatenate(data.runs), np.concatenate([short, long]))
        assert [len(run) for run in data.runs] == [4, 7]


@pytest.mark.parametrize(
    ("times", "clock"),
    [
        (pd.date_range("2020-01-01", periods=7, freq="6h"), Clock(6, "hours")),
        (pd.date_range("2020-01-31", periods=7, freq="ME"), Clock(1, "months")),
        (xr.date_range("2020-02-27", periods=7, calendar="noleap"), Clock(1, "days")),
    ],
)
def test_dates_give_a_step_and_go_on(saved, times, clock):
    assert read(saved(FIELD.assign_coords(time=times).rename(time="when"), "a.nc")).clock == clock
    np.testing.assert_array_equal(clock.after(np.asarray(times.values[0]), clock.dt * np.arange(7)), times.values)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t").replace("-2000", "-2,000").replace("\n", "\r\n"),
        "\ufeffPendulum log,,\n,,\n" + CLEAN.replace("\n1,", "\n\n1,") + ",,\n",
        CLEAN.replace("\n", ",,fine\n").replace("speed,,fine", "speed,spare,remarks"),
        CLEAN.encode("utf-16"),
        ("Messung bei 20 °C\n" + CLEAN).encode("cp1252"),
        "# A run of three\n# " + CLEAN.replace(",", " ").replace("\n1 ", "\n# 9 9 9\n1 ") + "End of the log\n",
        CLEAN.replace("\n", ",ok\n").replace("3,ok", '3,"two\nlines; one remark"').replace("speed,ok", "speed,note"),
        "\n".join(CLEAN.split("\n")[:1] + CLEAN.split("\n")[:0:-1]),
        "# " + CLEAN.upper().replace(",", ", "),
        CLEAN.replace("speed\n", "speed\ns,rad,rad/s\n").replace("\n", ",\n"),
        pd.DataFrame({"angle": np.array(TABLE)[:, 0], "t": T[:4], "speed": np.array(TABLE)[:, 1]}).to_csv(),
    ],
)
def test_a_csv_as_people_save_it_reads_like_a_clean_one(saved, text):
    data = read(saved(text, "a.csv"))
    np.testing.assert_array_equal(data.runs, [TABLE])
    assert data.describe().lower().endswith("with 'angle', 'speed'")
    assert data.clock.dt == 0.5


def test_a_date_and_a_time_of_day_are_joined_and_a_counter_is_no_data(saved):
    data = read(saved("id,date,time,a\n1,2024-01-01,23:00,5\n2,2024-01-02,00:00,7\n3,2024-01-02,01:00,6\n", "a.csv"))
    assert (data.clock, data.runs[0].tolist()) == (Clock(1, "hours"), [[5], [7], [6]])


def test_a_classic_netcdf_may_count_months_but_not_be_cut_short(tmp_path):
    path = tmp_path / "a.nc"
    FIELD.assign_coords(time=("time", T, {"units": "months since 1990-01-01"})).to_netcdf(
        path, format="NETCDF3_CLASSIC"
    )
    assert read(path).clock == Clock(0.5, "months since 1990-01-01")
    path.write_bytes(path.read_bytes()[:-40])
    with pytest.raises(KoopmakeError, match="cut short"):
        read(path)


def test_a_count_of_cases_and_an_exponent_are_measurements(saved):
    data = read(saved("time,cases,rate\n0,3,1.5e-05\n1,3,2.5e-05\n2,4,3.0e-05\n", "a.csv"))
    assert [run.tolist() for run in data.runs] == [[[3, 1.5e-5], [3, 2.5e-5], [4, 3e-5]]]


def test_day_and_month_are_told_apart_by_the_steps(saved):
    text = "day,a\n" + "".join(f"{day:%d/%m/%Y},{day.day}\n" for day in pd.date_range("2024-01-10", periods=5))
    assert read(saved(text, "a.csv")).clock == Clock(1, "days")


@pytest.mark.parametrize(
    ("content", "name", "options", "message"),
    [
        (RUNS[0], "a.npy", {}, r"any of the axes 0 .*length 7.*, 1 .*--time-axis"),
        (RUNS[0], "a.npy", {"time_axis": 2}, "not one of the axes"),
        (RUNS.T, "a.npy", {"time_axis": 1}, "--trajectory-axis 2"),
        (xr.Dataset({"u": FIELD, "v": FIELD}), "a.nc", {}, "'u', 'v'.*--var"),
        ({"u": RUNS[0], "v": RUNS[0]}, "a.mat", {"var": "w"}, "no variable 'w'. It has: 'u', 'v'"),
        (FIELD.where(abs(FIELD.x - FIELD.time) > 0.2), "a.nc", {}, "Nine samples in ten lack a value"),
        (FIELD.rename(run="nu").assign_coords(nu=np.arange(10.0)), "a.nc", {}, "--trajectory-axis 0"),
        ({"u": RUNS[0], "dt": 0.5}, "a.npz", {"time_axis": 0, "dt": 2}, "dt = 0.5, but --dt says 2"),
        (CLEAN.replace("2.5", "-999").replace("-2000.25", "2"), "a.csv", {}, "--missing -999"),
        (CLEAN + "1.5,6,7\n", "a.csv", {}, "time 1.5 more than once"),
        (CLEAN.replace("2.5", "2,5"), "a.csv", {}, "line 3"),
        ("1,5\n2,25\n3,75\n", "a.csv", {}, "one number or two"),
        (FIELD.where(FIELD.x < 6, np.inf), "a.nc", {}, r"inf at sample 0, u\[x=6"),
        (FIELD.assign_coords(time=T + 0.22 * (T > 0.5)), "a.nc", {}, "uneven .* after sample 1, from 0.5 to 1.22"),
        (FIELD, "a.nc", {"dt": 2}, "time step 0.5.*--dt says 2"),
        (CLEAN.replace("2.5", "2.5?"), "a.csv", {}, "line 3, column 'angle'"),
        (CLEAN + "Total,1,2\n", "a.csv", {}, "line 6, column 'time'"),
        (CLEAN.split("\n", 1)[1], "a.csv", {}, "'column1' rises evenly"),
        ("t;a\n0;1,234\n1;2,345\n", "a.csv", {}, "decimals or thousands"),
        ("date,a\n01/02/2024,1\n01/03/2024,2\n01/04/2024,4\n", "a.csv", {}, "day or the month"),
        ("words", "a.xlsx", {}, "damaged"),
        ("", "a.csv", {}, "empty"),
        ("words", "a.docx", {}, "should end in"),
    ],
)
def test_what_is_ambiguous_or_broken_is_named(saved, content, name, options, message):
    with pytest.raises(KoopmakeError, match=message):
        read(saved(content, name), **options)


@pytest.mark.parametrize(
    ("content", "name"), [(RUNS, "a.npy"), ({"u": RUNS}, "a.npz"), ({"u": RUNS}, "a.mat"), (FIELD, "a.nc")]
)
def test_a_truncated_file_is_named(saved, content, name):
    path = saved(content, name)
    path.write_bytes(path.read_bytes()[:900])
    with pytest.raises(KoopmakeError, match="cut short"):
        read(path, time_axis=1)


@pytest.mark.parametrize("shape", [(10**5, 200, 128), (1, 30, 2000, 2000)])
def test_data_past_the_limits_is_refused_before_it_is_read(shape):
    with pytest.raises(KoopmakeError, match="the limit is"):
        read(np.broadcast_to(np.float32(0), shape))

"""Files as GIS programs, agencies and spreadsheets save them give the clean inputs of a case."""

import numpy as np
import pandas as pd
import pytest
import shapely

from crestline.core.errors import InputError
from crestline.inundation.readers.case import compute_case_digest, open_case, read_inputs
from tests.support.geodata import create_data_array, read_case_inputs, write_layer, write_raster

VALUES = np.arange(20.0).reshape(4, 5) + 0.25
BED = create_data_array(VALUES)
CREST = shapely.LineString([(1005, 2005, 100), (1045, 2005, 100)])


def read_rain_depth(**rain):
    """Return the mean depth [mm] that falls in the first and in the second hour."""
    rain = read_case_inputs(BED, rain={"timezone": "UTC"} | rain).rain
    rates = [np.mean(rain.rates[index]) for index in range(len(rain.rates))]
    totals = np.append(0, np.cumsum(rates * np.diff(rain.times)))
    return 1000 * np.diff(np.interp([0, 3600, 7200], rain.times, totals))


def read_hydrograph(path):
    inflow = {"file": path, "x": 1010, "y": 2010, "timezone": "UTC"}
    return read_case_inputs(BED, inflow=[inflow]).inflow_series[0]


@pytest.mark.parametrize(
    ("dtype", "scale", "code"),
    [("int16", 0.01, -32768), ("int16", 0.01, -9999), ("uint16", 0.01, 65535), ("f4", 1, -999)],
)
def test_an_undeclared_nodata_code_is_masked_and_reported(tmp_path, dtype, scale, code):
    stored = np.where(VALUES > 1, VALUES / scale, code)
    inputs = read_case_inputs(write_raster(tmp_path / "a.tif", stored, dtype=dtype, scales=scale))
    np.testing.assert_allclose(inputs.bed, np.where(VALUES > 1, VALUES, np.nan), rtol=1e-6)
    assert "was read as no-data" in inputs.notes[0]


def test_a_seabed_that_descends_to_999_m_is_kept():
    assert read_case_inputs(create_data_array(VALUES - 999.25)).bed[0, 0] == -999


@pytest.mark.parametrize(
    ("unit", "factor"), [("Feet", 0.3048), ("mAOD", 1), ("m above sea level", 1), ("unknown", 1)]
)
def test_a_unit_in_free_text_is_applied(unit, factor):
    bed = read_case_inputs(BED.assign_attrs(units=unit)).bed
    np.testing.assert_allclose(bed, VALUES * factor, rtol=1e-6)


def test_a_unit_in_the_heading_of_points_is_applied(tmp_path):
    BED.rename("z_ft").to_dataframe().to_csv(tmp_path / "a.csv")
    np.testing.assert_allclose(read_case_inputs(tmp_path / "a.csv").bed, VALUES * 0.3048, rtol=1e-6)


def test_degrees_labelled_with_a_projected_crs_are_refused():
    with pytest.raises(InputError, match="look like degrees"):
        read_case_inputs(create_data_array(VALUES, 1e-4, (9, 45), crs="EPSG:32632"))


def test_a_quoted_manning_coefficient_is_a_number():
    assert read_case_inputs({"file": BED, "manning": "0.05"}).manning == 0.05


@pytest.mark.parametrize(
    ("crs", "attributes", "keys", "expected"),
    [
        ("EPSG:32632+8228", {}, {}, 30.48),
        ("EPSG:32632", {"crest_ft": 200.0}, {"attribute": "crest_ft"}, 60.96),
        ("EPSG:32632", {"Elevation": 0.0}, {}, 100),
    ],
)
def test_a_crest_level_has_its_files_unit(tmp_path, crs, attributes, keys, expected):
    path = write_layer(tmp_path / "a.gpkg", (CREST, attributes), crs=crs)
    (line,) = read_case_inputs(BED, levee=[{"file": path, **keys}]).crest_lines
    np.testing.assert_allclose(line.levels, expected)


def test_a_crest_line_in_feet_needs_the_unit_of_its_levels(tmp_path):
    path = write_layer(tmp_path / "a.gpkg", (CREST, {}), crs="EPSG:2227")
    with pytest.raises(InputError, match="unit of the crest levels is ambiguous"):
        read_case_inputs(BED, levee=[{"file": path}])


def test_editing_a_shapefiles_attribute_changes_the_case_digest(tmp_path):
    digests = set()
    for level in (30.0, 40.0):
        path = write_layer(tmp_path / "a.shp", (CREST, {"crest": level}))
        case = open_case({"duration": 1, "terrain": {"file": BED}, "levee": [{"file": path}]})
        read_inputs(case, case.terrain.grid)
        digests.add(compute_case_digest(case))
    assert len(digests) == 2


RAIN_TABLES = {
    "per_step": "time [h],rain [mm/5min]\n0,1\n1,2\n",
    "index_first": ",Zeit [h],rain [mm/h]\n0,0,12\n1,1,24\n",
    "start_and_end": "start [min],end [min],rain [mm]\n0,30,12\n70,80,24\n",
    "calendar": "year,month,day,hour,rain [mm/h]\n2020,1,1,5,12\n2020,1,1,6,24\n",
    "date_and_hour": "date,hour,rain [mm/h]\n2020-01-01,23,12\n2020-01-02,0,24\n",
    "time_and_date": "time,date,rain [mm/h]\n23:00,2020-01-01,12\n00:00,2020-01-02,24\n",
    "two_dates": "dateTime,date,rain_mm_h\n2020-01-01T05:00,2020-01-01,12\n"
    "2020-01-01T06:00,2020-01-01,24\n",
    "serial_days": "Date,rain [mm/h]\n44283.0,12\n44283.04166667,24\n",
    "unix": "timestamp,rain [mm/h]\n1600000000,12\n1600003600,24\n",
    "compact": "datetime,rain [mm/h]\n202001012300,12\n202001020000,24\n",
}


@pytest.mark.parametrize("name", RAIN_TABLES)
def test_rain_tables_give_the_same_hourly_depths(write_file, name):
    assert read_rain_depth(file=write_file(RAIN_TABLES[name])) == pytest.approx([12, 24])


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (
            [f"2020-01-01 {clock},60" for clock in ("00:00", "00:05", "00:10", "01:50", "01:55")],
            "line 4: .* rows seem to be missing",
        ),
        (["23:00,1", "23:30,1", "00:00,1"], "line 4: the times pass midnight"),
        (["0:00,1", "1:00,trace", "2:00,1"], "line 3.*'trace'"),
    ],
)
def test_an_ambiguous_rain_table_is_refused(write_file, rows, message):
    with pytest.raises(InputError, match=message):
        read_rain_depth(file=write_file("\n".join(["time,rain [mm/h]", *rows])))


@pytest.mark.parametrize(
    ("unit", "values", "keys"),
    [
        ("kg m**-2 s**-1", np.array([12, 24, 0]) / 3600, {}),
        ("kg/m^2", [12, 24, 0], {"interval": "starting"}),
        ("m", [0.1, 0.112, 0.136], {"interval": "cumulative"}),
    ],
)
def test_gridded_rain_gives_the_same_depths_in_every_unit(unit, values, keys):
    frames = (BED * 0 + 1).expand_dims(time=pd.date_range("2020", periods=3, freq="h"))
    frames = (frames * np.reshape(values, (3, 1, 1))).assign_attrs(units=unit)
    assert read_rain_depth(file=frames, **keys) == pytest.approx([12, 24], rel=1e-5)


def test_gridded_rain_falls_within_its_time_bounds(tmp_path):
    frames = (BED * 0 + 1).expand_dims(height=[2], time=[1, 2]) * np.reshape([12, 24], (2, 1, 1))
    dataset = frames.assign_attrs(units="mm").to_dataset(name="rain")
    dataset["time_bounds"] = ("time", "side"), [[0, 1], [1, 2]]
    dataset.time.attrs = {"units": "hours since 2020-01-01", "bounds": "time_bounds"}
    dataset.to_netcdf(tmp_path / "rain.nc")
    assert read_rain_depth(file=tmp_path / "rain.nc") == pytest.approx([12, 24], rel=1e-5)


@pytest.mark.parametrize(
    ("heading", "value"), [("Flow (ML/d)", 86.4), ("Q_m3_h", 3600), ("Flow l/min", 60_000)]
)
def test_a_hydrographs_unit_is_never_ignored(write_file, heading, value):
    series = read_hydrograph(write_file(f"time [h],{heading}\n0,{value}\n2,{value}\n"))
    np.testing.assert_allclose(series.values, 1)


def test_a_stopwatch_heading_gives_minutes_and_seconds(write_file):
    series = read_hydrograph(write_file("time [mm:ss],Q [m3/s]\n00:00,1\n30:15,2\n"))
    np.testing.assert_array_equal(series.times, [0, 1815])


def test_a_stage_record_is_not_taken_for_a_hydrograph(write_file):
    with pytest.raises(InputError, match="'Stage' seems to hold another quantity"):
        read_hydrograph(write_file("time [h],Stage\n0,1\n2,2\n"))


@pytest.mark.parametrize("index", [0, 2])
def test_a_blank_first_or_last_value_of_dated_rain_is_refused(write_file, index):
    rows = [f"2020-01-01 0{hour}:00,{'' if hour == index else 5}" for hour in range(3)]
    with pytest.raises(InputError, match=f"line {index + 2} has no value"):
        read_rain_depth(file=write_file("\n".join(["time,rain [mm/h]", *rows])))


@pytest.mark.parametrize(
    "tables",
    [
        {"inflow": [{"x": 1010, "y": 2010, "discharge": 100, "unit": "cfs"}]},
        {"inflow": [{"x": 1010, "y": 2010, "discharge": 100, "time_offset": "1 h"}]},
        {"rain": {"rate": "5 mm/h", "offset": 1}},
        {"boundaries": {"west": {"kind": "level", "level": 5, "unit": "ft"}}},
        {"levee": [{"line": [[1005, 2005], [1045, 2005]], "crest_level": 30, "unit": "ft"}]},
        {"buildings": {"file": "a.gpkg", "height": 30, "unit": "ft"}},
    ],
)
def test_a_key_that_would_be_ignored_is_refused(tables):
    with pytest.raises(InputError, match="does not apply"):
        read_case_inputs(BED, **tables)


def test_an_observed_record_needs_a_file():
    gauge = {"name": "A", "x": 1010, "y": 2010, "observed": {"column": "level"}}
    with pytest.raises(InputError, match="expected the name of one file"):
        read_case_inputs(BED, gauge=[gauge])


def test_a_level_heading_may_state_its_unit_and_datum_together(write_file):
    west = {"kind": "level", "file": write_file("time_s,Level (ft NAVD88)\n0,10\n9000,10\n")}
    inputs = read_case_inputs(BED, boundaries={"west": west})
    assert inputs.boundary_series["west"].values == pytest.approx([3.048, 3.048])


def test_editing_a_linked_file_changes_the_case_digest(tmp_path):
    (tmp_path / "link.tif").symlink_to(tmp_path / "a.tif")
    digests = set()
    for values in (VALUES, VALUES + 1):
        write_raster(tmp_path / "a.tif", values)
        case = open_case({"duration": 1, "terrain": {"file": tmp_path / "link.tif"}})
        digests.add(compute_case_digest(case))
    assert len(digests) == 2

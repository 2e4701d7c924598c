"""Fuzz tests of an inundation case's files: each gives either a result or an InputError."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import shapely
import xarray as xr
from pyproj import CRS

from crestline.core.errors import InputError
from crestline.ensemble.store import MemberResult, ResultStore
from crestline.inundation.compute.limits import check_case_size
from crestline.inundation.readers.case import open_case, read_inputs
from crestline.inundation.writers.checkpoints import CheckpointStore
from crestline.port.readers.forecasts.netcdf import read_forecast_netcdf
from crestline.port.readers.gauges import read_gauge
from crestline.port.settings import ForecastSettings, TideGaugeSettings
from tests.support.fuzzing import assert_files_are_read_or_refused
from tests.support.geodata import create_data_array, read_case_inputs, write_layer, write_raster

SNAPSHOTS = Path(__file__).parents[1] / "snapshots"
VALUES, ORIGIN = np.arange(20.0).reshape(4, 5), (500_000, 5_000_000)
BED = create_data_array(VALUES, origin=ORIGIN, units="m").assign_coords(
    crs=((), 0, CRS(32632).to_cf())
)
TIMES = pd.date_range("2020-01-13", periods=3, freq="h")
RASTER_OPTIONS = {
    "deflate.tif": {"compress": "deflate", "nodata": -1},
    "sidecars.tif": {"profile": "baseline", "tfw": "yes", "scales": 0.5, "dtype": "int16"},
    "grid.asc": {"driver": "AAIGrid"},
    "points.xyz": {"driver": "XYZ"},
}


@pytest.mark.parametrize("name", [*RASTER_OPTIONS, "NETCDF4", "NETCDF3_CLASSIC"])
def test_terrain_reader_handles_mutated_raster(tmp_path, name):
    if name in RASTER_OPTIONS:
        options = RASTER_OPTIONS[name]
        write_raster(tmp_path / name, VALUES, origin=ORIGIN, crs="EPSG:32632", **options)
    else:
        BED.drop_vars([] if name == "NETCDF4" else "crs").to_netcdf(tmp_path / name, format=name)
    assert_files_are_read_or_refused(lambda: read_case_inputs(tmp_path / name), tmp_path, 12)


@pytest.mark.parametrize("name", ["a.geojson", "a.gpkg", "a.shp", "a.shp.zip", "a.kml"])
def test_levee_reader_handles_mutated_vector_file(tmp_path, name):
    line = shapely.LineString([(500_005, 5_000_005, 30), (500_045, 5_000_035, 31)])
    driver = {".zip": "ESRI Shapefile", ".kml": "KML"}.get(Path(name).suffix)
    path = write_layer(tmp_path / name, (line, {"name": "A", "crest": 30.5}), driver=driver)
    bed = BED if driver == "KML" else BED.drop_vars("crs")  # a transformation is slow to create
    assert_files_are_read_or_refused(
        lambda: read_case_inputs(bed, levee=[{"file": path}]), tmp_path, 8
    )


def test_rain_reader_handles_mutated_netcdf(tmp_path):
    bed = BED.drop_vars("crs")
    bed.expand_dims(time=TIMES).assign_attrs(units="mm/h").to_netcdf(path := tmp_path / "rain.nc")
    assert_files_are_read_or_refused(
        lambda: read_case_inputs(bed, rain={"file": path}), tmp_path, 6
    )


@pytest.mark.parametrize(
    "text",
    [
        "time [h],rain [mm/h],flow [m3/s]\n0,1,1\n1,2.5,2\n2,0,3\n",
        "start [min],end [min],rain [mm],flow\n0,30,1,1\n60,90,2,2\n",
        "year,month,day,hour,rain [mm/5min],flow\n2020,1,13,0,1,1\n2020,1,13,1,2,2\n",
        "date,time,rain_mm_h,Q_cfs\n13/01/2020,00:00,1,1\n13/01/2020,01:00,2,2\n",
        "time,rain_mm_h,Flow (ML/d)\n0:00,1,1\n1:00,2,2\n",
    ],
    ids=["elapsed", "intervals", "calendar", "dates", "clock"],
)
def test_series_reader_handles_mutated_table(tmp_path, write_file, text):
    table, bed = {"file": write_file(text), "timezone": "UTC"}, BED.drop_vars("crs")
    inflow = table | {"x": 500_010, "y": 5_000_010}
    assert_files_are_read_or_refused(
        lambda: read_case_inputs(bed, rain=table, inflow=[inflow]), tmp_path, 10
    )


CASE = """duration = "2 h"
start = 2020-01-13T00:00:00Z
[terrain]
file = "../bed.tif"
manning = 0.03
bounds = [1000, 2000, 1050, 2040]
cell_size = 5
[initial]
level = 2.0
[rain]
rate = "5 mm/h"
[[levee]]
line = [[1005, 2005], [1045, 2035]]
crest_level = { mean = 30, sd = 1 }
[[gauge]]
name = "A"
x = 1010
y = 2010
"""


def test_case_reader_handles_mutated_toml(tmp_path):
    def read_input():
        case = open_case(directory / "case.toml")
        check_case_size(case.terrain.grid, case.settings.duration, available_bytes=2e8)
        read_inputs(case, case.terrain.grid)

    write_raster(tmp_path / "bed.tif", VALUES)
    (directory := tmp_path / "case").mkdir()
    (directory / "case.toml").write_text(CASE)
    assert_files_are_read_or_refused(read_input, directory, 30)


@pytest.mark.parametrize("file_format", ["NETCDF4", "NETCDF3_CLASSIC"])
def test_port_readers_handle_mutated_netcdf(tmp_path, file_format):
    def read_input():
        try:
            read_forecast_netcdf(tmp_path / "a.nc", ForecastSettings(files="a.nc"))
        finally:
            read_gauge(TideGaugeSettings(files="a.nc", level_column="level"), tmp_path, "A", [])

    times = pd.date_range("2020-01-13", periods=60, freq="h")
    levels = "time", np.sin(np.arange(60) / 2), {"units": "m"}
    xr.Dataset(
        {"level": levels, "surge": levels},
        {"time": times},
        {"forecast_reference_time": "2020-01-13T00:00Z"},
    ).to_netcdf(tmp_path / "a.nc", format=file_format)
    assert_files_are_read_or_refused(read_input, tmp_path, 10)


def test_result_store_handles_mutated_member(tmp_path):
    def read_input():
        if store.load_result("a") is None:
            raise InputError("It is simulated again.")
        assert (store.read_array("a", "depth", VALUES.shape) + VALUES).shape == VALUES.shape

    store = ResultStore(tmp_path)
    store.save_result("a", {}, MemberResult({"peak": 1.0}, arrays={"depth": VALUES}))
    assert_files_are_read_or_refused(read_input, tmp_path / "cases", 60)


def test_checkpoint_store_handles_mutated_files(tmp_path):
    directory = shutil.copytree(SNAPSHOTS / "inundation-checkpoint-1/checkpoint", tmp_path / "a")
    assert_files_are_read_or_refused(CheckpointStore(directory, None).load_state, directory, 8)

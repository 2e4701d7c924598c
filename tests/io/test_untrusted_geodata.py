"""No file leads to another file or to a server, or declares far more data than it holds."""

import io
import json
import re
import sqlite3
import subprocess
import sys
from contextlib import closing

import h5py
import netCDF4
import numpy as np
import pytest
import rasterio
import shapely
from affine import Affine
from pyproj import CRS

from crestline.core.errors import InputError
from crestline.ensemble.store import ResultStore
from crestline.geospatial.crs import parse_crs
from crestline.geospatial.grid import RasterGrid
from crestline.io.rasters import open_raster
from crestline.io.vectors import read_features
from crestline.port.readers.forecasts.netcdf import read_forecast_netcdf
from crestline.port.readers.gauges import read_gauge
from crestline.port.settings import ForecastSettings, TideGaugeSettings
from tests.support.fuzzing import build_zip
from tests.support.geodata import create_data_array, read_case_inputs, write_layer, write_raster
from tests.support.loopback import LoopbackServer

GRID, VALUES = RasterGrid(0, 100, 1, 1, 100, 100, CRS(32632)), np.ones((4, 5))
SQUARE = shapely.box(10, 10, 20, 20)
EXTENDED_WKT = CRS(32632).to_wkt("WKT1_GDAL")[:-1] + ',EXTENSION["PROJ4","{}"]]'
NETCDF_READERS = {
    "raster": open_raster,
    "gauge": lambda path: read_gauge(TideGaugeSettings(files=path.name), path.parent, "A", []),
    "forecast": lambda path: read_forecast_netcdf(path, ForecastSettings(files=path.name)),
}


@pytest.fixture
def server():
    with LoopbackServer(lambda *_: (404, b"")) as running:
        yield running
    assert not running.requests


@pytest.mark.parametrize(
    "template",
    [
        "+init={}:a",
        "+proj=utm +zone=32 +nadgrids={}",
        "+proj=utm +zone=32 +geoidgrids=@null,@{}",
        "+proj=utm +zone=32 +nadgrids=./other.gsb",
        "+proj=pipeline +step +proj=tinshift +file={}",
        EXTENDED_WKT.format("+init={}:a"),
        CRS("+proj=utm +zone=32 +ellps=bessel +nadgrids=GRID").to_wkt().replace('"GRID"', '"{}"'),
    ],
    ids=range(7),
)
def test_parse_crs_refuses_a_path_or_url(tmp_path, server, template):
    for target in (tmp_path / "other", f"{server.url}/other"):
        with pytest.raises(InputError, match="refers to another file"):
            parse_crs(template.format(target), "a.prj")


def test_parse_crs_accepts_the_null_grid_of_web_mercator():
    assert parse_crs(CRS(3857).to_wkt("WKT1_GDAL"), "a.prj").to_epsg() == 3857


def write_prj_file(directory, wkt):
    (directory / "a.prj").write_text(wkt)
    return open_raster, write_raster(directory / "a.tif", VALUES)


def write_auxiliary_file(directory, wkt):
    escaped = wkt.replace("/", "&#47;")
    (directory / "a.tif.aux.xml").write_text(f"<PAMDataset><SRS>{escaped}</SRS></PAMDataset>")
    return open_raster, write_raster(directory / "a.tif", VALUES)


def write_citation(directory, wkt):
    citation = f"ESRI PE String = {wkt}".encode()
    placeholder = "x" * len(citation)
    path = write_raster(directory / "a.tif", VALUES, crs=f'LOCAL_CS["{placeholder}",UNIT["m",1]]')
    path.write_bytes(path.read_bytes().replace(placeholder.encode(), citation))
    return open_raster, path


def write_grid_mapping(directory, wkt):
    array = create_data_array(VALUES).assign_coords(crs=((), 0, {"crs_wkt": wkt}))
    array.to_netcdf(directory / "a.nc")
    return open_raster, directory / "a.nc"


def write_srs_table(directory, wkt):
    path = write_layer(directory / "a.gpkg", (SQUARE, {}))
    with closing(sqlite3.connect(path, autocommit=True)) as database:
        database.execute("UPDATE gpkg_spatial_ref_sys SET definition = ?", [wkt])
    return lambda path: read_features(path, GRID), path


@pytest.mark.parametrize(
    "write_sample",
    [write_prj_file, write_auxiliary_file, write_citation, write_grid_mapping, write_srs_table],
)
def test_every_stored_crs_is_checked_for_paths(tmp_path, write_sample):
    read, path = write_sample(tmp_path, EXTENDED_WKT.format(f"+init={tmp_path}/other:a"))
    with pytest.raises(InputError, match="refers to another file"):
        read(path)


def test_a_geojson_crs_link_is_not_followed(write_file, server):
    link = {"type": "link", "properties": {"href": f"{server.url}/crs.wkt"}}
    path = write_file(json.dumps(SQUARE.__geo_interface__ | {"crs": link}), "a.geojson")
    with pytest.raises(InputError, match="links to its CRS"):
        read_features(path, GRID)


def test_a_kml_network_link_is_not_followed(write_file, server):
    text = f"<kml><NetworkLink><Link><href>{server.url}/a.kml</href></Link></NetworkLink></kml>"
    with pytest.raises(InputError, match="only a network link"):
        read_features(write_file(text, "a.kml"), GRID)


def test_an_external_xml_entity_is_not_expanded(write_file, server):
    text = f'<!DOCTYPE kml [<!ENTITY a SYSTEM "{server.url}/a">]><kml>&a;</kml>'
    with pytest.raises(InputError, match="undefined entity"):
        read_features(write_file(text, "a.kml"), GRID)


def test_a_vrt_is_not_followed_as_a_mask(tmp_path, server):
    (tmp_path / "a.tif.msk").write_text(
        '<VRTDataset rasterXSize="5" rasterYSize="4"><VRTRasterBand band="1"><SimpleSource>'
        f"<SourceFilename>/vsicurl/{server.url}/a.tif</SourceFilename>"
        "</SimpleSource></VRTRasterBand></VRTDataset>"
    )
    with pytest.raises(InputError, match=r"a\.tif\.msk is not a TIFF file"):
        open_raster(write_raster(tmp_path / "a.tif", VALUES))


def test_an_opendap_address_is_refused(server):
    with pytest.raises(InputError, match="is not a local file"):
        read_case_inputs(create_data_array(VALUES), rain={"file": f"{server.url}/rain.nc"})


@pytest.mark.parametrize("reader", NETCDF_READERS)
@pytest.mark.parametrize("kind", ["storage", "link", "virtual"])
def test_every_netcdf_reader_refuses_data_in_another_file(tmp_path, reader, kind):
    other = str(tmp_path / "other.nc")
    with h5py.File(tmp_path / "a.nc", "w") as file:
        if kind == "storage":
            file.create_dataset("level", (20,), "f4", external=[(other, 0, 80)])
        elif kind == "link":
            file["level"] = h5py.ExternalLink(other, "level")
        else:
            layout = h5py.VirtualLayout((20,), "f4")
            layout[:] = h5py.VirtualSource(other, "level", (20,))
            file.create_virtual_dataset("level", layout)
    with pytest.raises(InputError, match="refers to data elsewhere"):
        NETCDF_READERS[reader](tmp_path / "a.nc")


@pytest.mark.parametrize("reader", NETCDF_READERS)
@pytest.mark.parametrize(("data_type", "length"), [(str, 10**7), ("f8", 10**8)])
def test_every_netcdf_reader_refuses_a_long_unwritten_axis(tmp_path, reader, data_type, length):
    with netCDF4.Dataset(tmp_path / "a.nc", "w") as file:
        file.createDimension("time", length)
        file.createVariable("time", data_type, ("time",), chunksizes=(100,))
    with pytest.raises(InputError, match=f"declares {length:,} values"):
        NETCDF_READERS[reader](tmp_path / "a.nc")


@pytest.mark.parametrize(
    ("length", "block_length", "message"),
    [(30_000, 2048, "900,000,000 cells; the limit"), (1000, 16_000, "blocks of 976 MB")],
)
def test_a_sparse_geotiff_is_refused_before_decoding(tmp_path, length, block_length, message):
    rasterio.open(
        tmp_path / "a.tif", "w", height=length, width=length, count=1, dtype="float32",
        transform=Affine(1, 0, 0, 0, -1, length), tiled=True, sparse_ok=True,
        blockxsize=block_length, blockysize=block_length,
    ).close()  # fmt: skip
    with pytest.raises(InputError, match=message):
        read_case_inputs({"file": tmp_path / "a.tif", "cell_size": 100})


def test_a_corrupt_hdf5_heap_is_refused_before_the_library_loops_on_it(tmp_path):
    create_data_array(VALUES).to_netcdf(tmp_path / "a.nc")
    data = bytearray((tmp_path / "a.nc").read_bytes())
    data[data.index(b"GCOL") + 48] = 255  # the size of the second object
    (tmp_path / "b.nc").write_bytes(data)
    with pytest.raises(InputError, match="global heap is corrupt"):
        open_raster(tmp_path / "b.nc")


def test_an_ascii_grid_with_an_astronomical_size_is_refused(write_file):
    text = "ncols 1e300\nnrows 1e300\nxllcorner 0\nyllcorner 0\ncellsize 1\n1 2"
    with pytest.raises(InputError, match="declares more than"):
        open_raster(write_file(text, "a.asc"))


def test_a_stored_array_with_a_false_shape_is_not_allocated(tmp_path):
    header = {"descr": "<f8", "fortran_order": False, "shape": (10**6, 10**6)}
    np.lib.format.write_array_header_1_0(member := io.BytesIO(), header)
    (tmp_path / "cases").mkdir()
    (tmp_path / "cases/a.npz").write_bytes(build_zip({"depth.npy": member.getvalue()}))
    with pytest.raises(InputError, match="Cannot read the array 'depth'"):
        ResultStore(tmp_path).read_array("a", "depth")


def test_the_command_refuses_a_huge_grid_before_it_loads_the_solver(write_file):
    write_file("ncols 500000\nnrows 500000\nxllcorner 0\nyllcorner 0\ncellsize 1\n1 2", "a.asc")
    case = write_file('duration = 60\n[terrain]\nfile = "a.asc"', "case.toml")
    command = [sys.executable, "-X", "importtime", "-m", "crestline", "inundation", "run", case]
    errors = subprocess.run(command, capture_output=True, text=True, check=False).stderr
    assert "The case is too large" in errors
    assert not re.search(r"\b(numba|scipy|pandas)\b", errors)


def test_the_command_disables_the_download_of_datum_grids(monkeypatch):
    monkeypatch.setenv("PROJ_NETWORK", "ON")
    code = (
        "import atexit, crestline.cli.main as cli;"
        "atexit.register(lambda: print(__import__('pyproj').network.is_network_enabled()));"
        "cli.main()"
    )
    command = [sys.executable, "-c", code, "--version"]
    assert subprocess.check_output(command, text=True).split()[-1] == "False"

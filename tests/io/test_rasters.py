"""Every raster format gives the same cells, and no file leads to another."""

import h5py
import numpy as np
import pytest
import rasterio
import xarray as xr
from affine import Affine
from pyproj import CRS

from crestline.core.errors import InputError
from crestline.geospatial.grid import RasterGrid
from crestline.geospatial.sources import resample_sources
from crestline.io.netcdf import NetcdfFrameWriter
from crestline.io.rasters import open_raster, write_geotiff
from tests.support.geodata import create_data_array, write_raster

VALUES = np.arange(20.0).reshape(4, 5) + 0.25
VALUES[1, 2] = np.nan
FILLED = np.nan_to_num(VALUES, nan=-500)
GRID = RasterGrid(1000, 2040, 10, 10, 4, 5)


def read_values(path):
    source = open_raster(path)
    return source.grid, resample_sources([source], source.grid)


def write_south_up(path):
    write_raster(path, FILLED[::-1], nodata=-500, transform=Affine(10, 0, 1000, 0, 10, 2000))


def write_scaled_integers(path):
    stored = np.nan_to_num((VALUES - 1) * 4, nan=999)
    write_raster(path, stored, dtype="int16", nodata=999, scales=0.25, offsets=1)


def write_world_file(path):
    write_raster(path, VALUES, profile="baseline", tfw="yes")
    path.with_name(f"{path.name}.aux.xml").unlink(missing_ok=True)


def write_mask(path, is_internal):
    write_raster(path, FILLED)
    with rasterio.Env(GDAL_TIFF_INTERNAL_MASK=is_internal), rasterio.open(path, "r+") as dataset:
        dataset.write_mask(~np.isnan(VALUES))


def write_alpha_band(path):
    profile = {"height": 4, "width": 5, "dtype": "float32", "transform": GRID.transform}
    with rasterio.open(path, "w", count=2, alpha="yes", **profile) as dataset:
        dataset.write(np.stack([FILLED, 255 * ~np.isnan(VALUES)]))


def write_auxiliary_file(path):
    stored = np.nan_to_num((VALUES - 1) * 4, nan=999)
    write_raster(
        path, stored, dtype="int16", nodata=999, scales=0.25, offsets=1, profile="baseline"
    )


def write_packed_netcdf(path, fill_value, **attributes):
    array = create_data_array(VALUES, scale_factor=0.25, **attributes)
    array.copy(data=np.nan_to_num(VALUES * 4, nan=fill_value).astype("i2")).to_netcdf(path)


def write_netcdf_with_other_variables(path):
    array = create_data_array(VALUES)
    time = (), 1, {"units": "months since 2000-01-01"}
    xr.Dataset({"z": array, "lat": array, "lon": array, "time": time}).to_netcdf(path)


def write_named_points(path, heading, factors):
    points = create_data_array(FILLED).to_dataframe().reset_index()[["y", "x", "z"]] * factors
    points.loc[points.z < 0, "z"] = -9999
    points.to_csv(path, header=heading.split(","), index=False)


def write_typed_ascii_grid(path):
    header = "NCOLS 5\nNROWS 4\nXLLCENTER 1005\nYLLCENTER 2005\nCELLSIZE 10,0\nNODATA_value -500\n"
    rows = "\n".join(" ".join(f"{value:.2f}".replace(".", ",") for value in row) for row in FILLED)
    path.write_text(header + rows, encoding="utf-8-sig", newline="\r\n")


def write_shuffled_xyz(path):
    points = create_data_array(VALUES).to_dataframe().dropna().reset_index()
    points[["z", "y", "x"]].sample(frac=1, random_state=0).to_csv(path, sep=";", index=False)


@pytest.mark.parametrize(
    ("name", "write_file"),
    [
        ("a.tif", lambda path: write_raster(path, FILLED, nodata=-500)),
        ("a.tif", lambda path: write_raster(path, VALUES, dtype="float64", tiled=True)),
        ("a.tif", write_south_up),
        ("a.tif", write_scaled_integers),
        ("a.tif", write_world_file),
        ("a.asc", lambda path: write_raster(path, FILLED, nodata=-500, driver="AAIGrid")),
        ("a.txt", write_typed_ascii_grid),
        ("a.nc", lambda path: create_data_array(VALUES).to_netcdf(path)),
        (
            "a.nc",
            lambda path: create_data_array(VALUES)[::-1].T.to_netcdf(
                path, format="NETCDF3_CLASSIC"
            ),
        ),
        ("a.xyz", lambda path: write_raster(path, VALUES, driver="XYZ")),
        ("a.csv", write_shuffled_xyz),
        ("a.tif", lambda path: write_mask(path, is_internal=True)),
        ("a.tif", lambda path: write_mask(path, is_internal=False)),
        ("a.tif", write_alpha_band),
        ("a.tif", write_auxiliary_file),
        ("a.tif", lambda path: write_raster(path, VALUES, bigtiff="yes", endianness="big")),
        ("a.nc", lambda path: create_data_array(FILLED, valid_min=0.0).to_netcdf(path)),
        ("a.nc", lambda path: write_packed_netcdf(path, -32767)),
        ("a.nc", lambda path: write_packed_netcdf(path, 78, valid_range=np.int16([1, 77]))),
        ("a.nc", write_netcdf_with_other_variables),
        ("a.csv", lambda path: write_named_points(path, "Northing,Easting,RL", 1)),
        ("a.csv", lambda path: write_named_points(path, "y [cm],x [cm],z", [100, 100, 1])),
    ],
)
def test_open_raster_gives_the_same_cells_in_every_format(tmp_path, name, write_file):
    write_file(tmp_path / name)
    grid, values = read_values(tmp_path / name)
    assert grid == GRID
    np.testing.assert_array_equal(values, VALUES)


def test_open_raster_resamples_a_rotated_plane(tmp_path):
    transform = Affine.translation(500, 900) @ Affine.rotation(30) @ Affine.scale(10, -10)
    x, y = transform @ np.meshgrid(np.arange(30) + 0.5, np.arange(30) + 0.5)
    grid, values = read_values(
        write_raster(tmp_path / "a.tif", x / 10 + y / 5, transform=transform)
    )
    errors = values - (grid.x / 10 + grid.y[:, None] / 5)
    assert np.abs(errors[15:25, 15:25]).max() < 1e-3


def test_open_raster_interpolates_scattered_points_of_a_plane(tmp_path):
    x, y = np.random.default_rng(0).uniform(0, 100, (2, 400))
    np.savetxt(tmp_path / "a.xyz", np.column_stack([x, y, x / 10 - y / 5]), "%.5f")
    grid, values = read_values(tmp_path / "a.xyz")
    errors = values - (grid.x / 10 - grid.y[:, None] / 5)
    assert np.abs(errors[3:-3, 3:-3]).max() < 1e-3


def test_open_raster_reads_the_unit_and_datum_of_a_compound_crs(tmp_path):
    source = open_raster(write_raster(tmp_path / "a.tif", VALUES, crs="EPSG:2227+6360"))
    assert source.grid.crs.to_epsg() == 2227
    assert source.unit == "US survey foot"
    assert source.vertical_datum == "North American Vertical Datum 1988"


@pytest.mark.parametrize(
    "text",
    [
        CRS(32632).to_wkt("WKT1_ESRI"),
        "+proj=utm +zone=32 +datum=WGS84 +units=m +no_defs",
        "Projection UTM\nZone 32\nDatum WGS84\nZunits NO\nUnits METERS\nParameters\n",
    ],
    ids=["wkt", "proj", "arcinfo"],
)
def test_open_raster_reads_each_kind_of_prj_file(tmp_path, text):
    write_world_file(tmp_path / "a.tif")
    (tmp_path / "a.prj").write_text(text)
    assert open_raster(tmp_path / "a.tif").grid.crs.utm_zone == "32N"


@pytest.mark.parametrize(("unit", "expected"), [("kilometers", 10_000), ("ft", 3.048)])
def test_open_raster_applies_the_unit_of_netcdf_coordinates(tmp_path, unit, expected):
    array = create_data_array(VALUES)
    array.x.attrs["units"] = array.y.attrs["units"] = unit
    array.to_netcdf(tmp_path / "a.nc")
    assert open_raster(tmp_path / "a.nc").grid.cell_size_m == pytest.approx((expected, expected))


def test_open_raster_does_not_ignore_the_vertical_unit_of_an_arcinfo_prj_file(tmp_path):
    write_world_file(tmp_path / "a.tif")
    (tmp_path / "a.prj").write_text("Projection UTM\nZone 10\nZunits FEET\nUnits METERS\n")
    with pytest.raises(InputError, match="elevations in feet"):
        open_raster(tmp_path / "a.tif")


def test_open_raster_reads_a_crs_in_a_global_attribute(tmp_path):
    create_data_array(VALUES).to_dataset().assign_attrs(crs="EPSG:2227").to_netcdf(
        tmp_path / "a.nc"
    )
    assert open_raster(tmp_path / "a.nc").grid.crs.to_epsg() == 2227


def test_open_raster_refuses_a_colour_mapped_image(tmp_path):
    with rasterio.open(write_raster(tmp_path / "a.tif", [[1, 2]], dtype="uint8"), "r+") as dataset:
        dataset.write_colormap(1, {1: (0, 0, 255), 2: (0, 255, 0)})
    with pytest.raises(InputError, match="colour indices"):
        open_raster(tmp_path / "a.tif")


def test_open_raster_does_not_interpolate_a_nodata_point(tmp_path):
    x, y = np.random.default_rng(0).uniform(0, 100, (2, 100))
    np.savetxt(tmp_path / "a.xyz", np.column_stack([x, y, [-9999, 5, 5, 5] * 25]), "%.5f")
    assert np.nanmin(read_values(tmp_path / "a.xyz")[1]) == 5


def test_open_raster_names_a_stray_point(tmp_path):
    points = np.random.default_rng(0).uniform(5000, 5100, (100, 3))
    points[41] = 0
    np.savetxt(tmp_path / "a.xyz", points, "%.5f")
    with pytest.raises(InputError, match=r"line 42: the point \(0, 0\)"):
        open_raster(tmp_path / "a.xyz")


@pytest.mark.parametrize("file_format", ["NETCDF3_CLASSIC", "NETCDF3_64BIT", "NETCDF3_64BIT_DATA"])
@pytest.mark.parametrize("unlimited_dims", [[], ["y"]])
def test_open_raster_detects_one_missing_byte_of_classic_netcdf(
    tmp_path, file_format, unlimited_dims
):
    path = tmp_path / "a.nc"
    create_data_array(VALUES).to_netcdf(
        path, format=file_format, unlimited_dims=unlimited_dims, engine="netcdf4"
    )
    np.testing.assert_array_equal(read_values(path)[1], VALUES)
    (tmp_path / "b.nc").write_bytes(path.read_bytes()[:-1])
    with pytest.raises(InputError, match="is truncated"):
        open_raster(tmp_path / "b.nc")


def create_vrt(source_name):
    return (
        '<VRTDataset rasterXSize="5" rasterYSize="4"><VRTRasterBand dataType="Float32" band="1">'
        f'<SimpleSource><SourceFilename relativeToVRT="1">{source_name}</SourceFilename>'
        "</SimpleSource></VRTRasterBand></VRTDataset>"
    )


@pytest.mark.parametrize("name", ["a.vrt", "a.tif", "a.xyz"])
def test_open_raster_refuses_a_vrt_under_any_name(tmp_path, name):
    write_raster(tmp_path / "other.tif", VALUES)
    (tmp_path / name).write_text(create_vrt("other.tif"))
    with pytest.raises(InputError, match="is not a GeoTIFF"):
        open_raster(tmp_path / name)


def test_open_raster_ignores_an_overview_sidecar(tmp_path):
    write_raster(tmp_path / "other.tif", np.zeros((4, 5)))
    path = write_raster(tmp_path / "a.tif", np.ones((40, 50)))
    (tmp_path / "a.tif.ovr").write_text(create_vrt("other.tif"))
    source = open_raster(path)
    assert (resample_sources([source], source.grid.resize_cells(100, 100)) == 1).all()


def test_open_raster_refuses_a_reference_to_an_overview_file(tmp_path):
    path = write_raster(tmp_path / "a.tif", VALUES)
    with rasterio.open(path, "r+") as dataset:
        dataset.update_tags(ns="OVERVIEWS", OVERVIEW_FILE=str(tmp_path / "other.tif"))
    with pytest.raises(InputError, match="in another file"):
        open_raster(path)


def test_open_raster_refuses_netcdf_with_external_storage(tmp_path):
    (tmp_path / "other.bin").write_bytes(bytes(80))
    with h5py.File(tmp_path / "a.nc", "w") as file:
        file.create_dataset("z", (4, 5), "f4", external=[(str(tmp_path / "other.bin"), 0, 80)])
    with pytest.raises(InputError, match="refers to data elsewhere"):
        open_raster(tmp_path / "a.nc")


@pytest.mark.parametrize("driver", ["GTiff", "AAIGrid", "NETCDF4", "NETCDF3_CLASSIC"])
def test_open_raster_refuses_a_truncated_file(tmp_path, driver):
    path, values = tmp_path / "a.grd", np.random.default_rng(0).random((60, 60))
    if driver.startswith("NETCDF"):
        create_data_array(values).to_netcdf(path, format=driver)
    else:
        write_raster(path, values, driver=driver)
    path.write_bytes(path.read_bytes()[:5000])
    with pytest.raises(InputError, match=r"a\.grd"):
        read_values(path)


def test_open_raster_refuses_unevenly_spaced_coordinates(tmp_path):
    create_data_array(VALUES).assign_coords(x=[0, 1, 2, 4, 8]).to_netcdf(tmp_path / "a.nc")
    with pytest.raises(InputError, match="not evenly spaced"):
        open_raster(tmp_path / "a.nc")


def test_write_geotiff_keeps_the_grid_and_masks_nodata(tmp_path):
    grid = RasterGrid(1000, 2040, 10, 10, 4, 5, CRS.from_epsg(27700))
    write_geotiff(tmp_path / "a.tif", VALUES, grid, description="Depth", unit="m")
    with rasterio.open(tmp_path / "a.tif") as dataset:
        assert dataset.crs.to_epsg() == 27700
        assert tuple(dataset.bounds) == (1000, 2000, 1050, 2040)
        np.testing.assert_array_equal(dataset.read(1, masked=True).filled(np.nan), VALUES)


@pytest.mark.parametrize("epsg", [27700, 4326])
def test_netcdf_frames_open_in_place_in_gdal_and_xarray(tmp_path, epsg):
    grid = RasterGrid(10, 44, 1, 1, 4, 5, CRS.from_epsg(epsg))
    writer = NetcdfFrameWriter(tmp_path / "a.nc", grid, "depth", {"units": "m"}, {})
    for time in (0, 5):
        writer.append_frame(time, VALUES + time)
    writer.close()
    with rasterio.open(tmp_path / "a.nc") as dataset:
        assert dataset.crs.to_epsg() == epsg
        assert tuple(dataset.bounds) == (10, 40, 15, 44)
    with xr.open_dataset(tmp_path / "a.nc") as dataset:
        np.testing.assert_array_equal(dataset.depth.sel(time=5), VALUES + 5)

"""Every vector format gives the same features, and no file leads to another."""

import sqlite3
from contextlib import closing

import pytest
import shapely
from pyproj import CRS, Transformer

from crestline.core.errors import InputError
from crestline.geospatial.grid import RasterGrid
from crestline.io.vectors import read_features
from tests.support.fuzzing import build_zip
from tests.support.geodata import write_geojson, write_layer

GRID = RasterGrid(500_000, 5_001_000, 10, 10, 100, 100, CRS.from_epsg(32632))
OUTLINE = shapely.box(500_100, 5_000_100, 500_200, 5_000_300)
IN_DEGREES = shapely.transform(
    OUTLINE, Transformer.from_crs(32632, 4326, always_xy=True).transform, interleaved=False
)


def write_outline(path, geometry=OUTLINE, crs="EPSG:32632", name="Mühle", **options):
    return write_layer(path, (geometry, {"N": 0.05, "name": name}), crs=crs, **options)


def run_sql(path, script):
    with closing(sqlite3.connect(path)) as database:
        database.executescript(script)


@pytest.mark.parametrize("suffix", [".geojson", ".gpkg", ".shp"])
@pytest.mark.parametrize(("geometry", "crs"), [(OUTLINE, "EPSG:32632"), (IN_DEGREES, "EPSG:4326")])
def test_read_features_transforms_every_format_to_the_grid(tmp_path, suffix, geometry, crs):
    (feature,) = read_features(write_outline(tmp_path / f"a{suffix}", geometry, crs), GRID)
    assert feature.geometry.hausdorff_distance(OUTLINE) < 0.01
    assert feature.get_attribute("n") == 0.05
    assert feature.get_attribute("name") == "Mühle"


@pytest.mark.parametrize("geometry", [OUTLINE, IN_DEGREES])
def test_read_features_places_geojson_without_a_crs_by_its_range(tmp_path, geometry):
    (feature,) = read_features(write_geojson(tmp_path / "a.geojson", (geometry, {})), GRID)
    assert feature.geometry.hausdorff_distance(OUTLINE) < 0.01


def test_read_features_wraps_longitudes_to_the_grids_convention(tmp_path):
    grid = RasterGrid(204, 20, 0.01, 0.01, 100, 100, CRS.from_epsg(4326))
    path = write_geojson(tmp_path / "a.geojson", (shapely.Point(-155.5, 19.5), {}))
    assert read_features(path, grid)[0].geometry.x == 204.5


def test_read_features_asks_for_one_of_several_layers(tmp_path):
    for layer in ("roads", "houses"):
        write_outline(tmp_path / "a.gpkg", layer=layer)
    assert len(read_features(tmp_path / "a.gpkg", GRID, "houses")) == 1
    with pytest.raises(InputError, match="'roads' and 'houses'"):
        read_features(tmp_path / "a.gpkg", GRID)


def test_read_features_refuses_a_file_that_misses_the_grid(tmp_path):
    path = write_outline(tmp_path / "a.gpkg", crs="EPSG:32633")
    with pytest.raises(InputError, match="none of its 1 features lies on the terrain"):
        read_features(path, GRID)


@pytest.mark.parametrize("name", ["a.vrt", "a.gpkg", "a.shp", "a.geojson"])
def test_read_features_refuses_a_vrt_under_any_name(tmp_path, name):
    other = write_outline(tmp_path / "other.gpkg")
    (tmp_path / name).write_text(
        f'<OGRVRTDataSource><OGRVRTLayer name="other"><SrcDataSource>{other}</SrcDataSource>'
        "</OGRVRTLayer></OGRVRTDataSource>"
    )
    with pytest.raises(InputError, match="is not a GeoJSON"):
        read_features(tmp_path / name, GRID)


def test_read_features_ignores_the_views_and_virtual_tables_of_a_geopackage(tmp_path):
    path = write_outline(tmp_path / "a.gpkg")
    run_sql(
        path,
        "CREATE VIRTUAL TABLE extra USING fts5(text); CREATE VIEW copy AS SELECT * FROM a;"
        "INSERT INTO gpkg_contents (table_name, data_type, srs_id) VALUES ('copy', 'features', 0);"
        "INSERT INTO gpkg_geometry_columns VALUES ('copy', 'geom', 'POLYGON', 0, 0, 0)",
    )
    assert read_features(path, GRID)[0].geometry.equals(OUTLINE)
    with pytest.raises(InputError, match="'copy' is an SQL view"):
        read_features(path, GRID, "copy")


def test_read_features_refuses_a_generated_column(tmp_path):
    path = write_outline(tmp_path / "a.gpkg")
    run_sql(path, "ALTER TABLE a ADD COLUMN large BLOB AS (zeroblob(99))")
    with pytest.raises(InputError, match="'large' is an SQL expression"):
        read_features(path, GRID)


@pytest.mark.parametrize("srs_id", [0, -1])
def test_read_features_takes_an_undefined_srs_for_the_grids(tmp_path, srs_id):
    path = write_outline(tmp_path / "a.gpkg")
    run_sql(path, f"UPDATE gpkg_geometry_columns SET srs_id = {srs_id}")
    assert read_features(path, GRID)[0].geometry.equals(OUTLINE)


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_read_features_decodes_a_shapefile_without_a_cpg_file(tmp_path, encoding):
    path = write_outline(tmp_path / "a.shp", name="Müller’s", encoding=encoding)
    path.with_suffix(".cpg").unlink(missing_ok=True)
    assert read_features(path, GRID)[0].get_attribute("name") == "Müller’s"


@pytest.mark.parametrize(
    ("suffix", "change_content", "message"),
    [
        (".shp", lambda data: data[:-30], r"a\.shp is truncated"),
        (".dbf", lambda data: data[:4] + b"\0" + data[5:], "0 rows for 1 shapes"),
        (".prj", lambda _: b"UTM", r"a\.prj: 'UTM' is not a known"),
    ],
)
def test_read_features_names_the_damaged_part_of_a_shapefile(
    tmp_path, suffix, change_content, message
):
    part = write_outline(tmp_path / "a.shp").with_suffix(suffix)
    part.write_bytes(change_content(part.read_bytes()))
    with pytest.raises(InputError, match=message):
        read_features(tmp_path / "a.shp", GRID)


def test_read_features_selects_a_shapefile_in_a_zip_from_macos(tmp_path):
    write_outline(tmp_path / "houses.shp")
    write_outline(tmp_path / "roads.shp", name="Ring")
    members = {f"data/{part.name}": part.read_bytes() for part in tmp_path.iterdir()}
    (path := tmp_path / "a.zip").write_bytes(build_zip(members | {"__MACOSX/._roads.shp": b""}))
    assert read_features(path, GRID, "roads")[0].get_attribute("name") == "Ring"
    with pytest.raises(InputError, match=r"the layers are '\w+' and '\w+'\."):
        read_features(path, GRID)


@pytest.mark.parametrize("name", ["a.kml", "a.kmz"])
def test_read_features_reads_kml_as_gdal_writes_it(tmp_path, name):
    document = write_outline(tmp_path / "a.kml", driver="KML").read_bytes()
    (tmp_path / "a.kmz").write_bytes(build_zip({"doc.kml": document}))
    (feature,) = read_features(tmp_path / name, GRID)
    assert feature.geometry.hausdorff_distance(OUTLINE) < 0.01
    assert feature.attributes == {"name": "Mühle", "N": "0.05"}


@pytest.mark.parametrize(("mode", "has_z"), [("absolute", True), ("relativeToGround", False)])
def test_read_features_keeps_only_absolute_altitudes_of_kml(write_file, mode, has_z):
    text = (
        f"<kml><Placemark><LineString><altitudeMode>{mode}</altitudeMode><coordinates>"
        "9.002,45.155,7 9.003, 45.155, 8</coordinates></LineString></Placemark></kml>"
    )
    assert read_features(write_file(text, "a.kml"), GRID)[0].geometry.has_z == has_z


def test_read_features_refuses_degrees_on_terrain_without_a_crs(tmp_path):
    path = write_geojson(tmp_path / "a.geojson", (IN_DEGREES, {}))
    with pytest.raises(InputError, match="but the terrain has no CRS"):
        read_features(path, RasterGrid(0, 100, 1, 1, 100, 100))


def test_read_features_removes_characters_that_no_output_can_hold(tmp_path):
    path = write_geojson(tmp_path / "a.geojson", (OUTLINE, {"name": "Mill\0\r\n\ud800Lane"}))
    assert read_features(path, GRID)[0].get_attribute("name") == "Mill Lane"

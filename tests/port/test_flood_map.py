"""Reading a port's terrain, and the depths that follow from given levels."""

import json
from dataclasses import replace

import numpy as np
import pytest
import shapely
from pyproj import CRS
from scipy import ndimage

from crestline.core.errors import InputError
from crestline.flood_surrogate.fitting import fit_surrogate
from crestline.flood_surrogate.site import FloodSite, SurrogateGauge, TrainingStorm
from crestline.geospatial.grid import RasterGrid
from crestline.io.model_archive import pack_archive, unpack_archive
from crestline.io.terrain.checks import identify_datum
from crestline.io.terrain.context import ReadContext
from crestline.port.compute.alerts.scoring import score_period
from crestline.port.compute.flooding.depths import compute_peak_maps, forecast_assets
from crestline.port.compute.flooding.levels import (
    LevelOutlook,
    _raise_sampled_peaks,
    build_level_outlooks,
)
from crestline.port.compute.flooding.terrain import FloodTerrain
from crestline.port.readers.flood_terrain import read_flood_terrain
from crestline.port.readers.port_file import read_port_settings
from tests.support.geodata import write_geojson
from tests.support.quay import (
    HILL,
    NO_DATA,
    OUTSIDE,
    POLDER,
    POLDER_LEVEL,
    QUAY,
    QUAY_LEVEL,
    SEA,
    WALL_LEVEL,
    add_flood_map,
    build_quay_bed,
)

HOUR, DAY, NOW = 3600, 86400, 1_600_000_200
ASSETS = {"quay": QUAY, "polder": POLDER, "hill": HILL, "no data": NO_DATA, "outside": OUTSIDE}


@pytest.fixture
def read_terrain(model, tmp_path):
    def write_and_read(bed=None, assets=ASSETS, port_model=model, **keys):
        path = tmp_path / "port.toml"
        path.write_text('name = "Harbour"\nlatitude = 54.5\nflood_level = 5.6\n[gauge]\n')
        add_flood_map(path, bed, assets, **keys)
        context = ReadContext(path.name, tmp_path)
        return read_flood_terrain(port_model, read_port_settings(path), context)

    return write_and_read


def build_levels(peak, margin=0.2, past_peak=4.0):
    """Return hourly levels that rise by 0.5 m/h to `peak` [m], 6 hours after `NOW`."""
    hours = np.arange(-24, 13)
    expected = np.maximum(past_peak - abs(hours + 8) / 2, peak - abs(hours - 6) / 2)
    return LevelOutlook(NOW, NOW + HOUR * hours, expected, expected + margin * (hours > 0))


def index_assets(terrain, levels):
    return {asset.name: asset for asset in forecast_assets(terrain, levels)}


def test_forecast_assets_gives_exact_depth_and_time(read_terrain):
    assets = index_assets(read_terrain(), build_levels(5.8))
    quay = assets["quay"]
    assert (quay.depth, quay.upper_depth) == (0.5, 0.7)
    assert quay.peak_time == NOW + 6 * HOUR
    # The level passes the quay's 1 h before the peak, and its upper bound 1.4 h before.
    assert quay.start == NOW + 5 * HOUR
    assert quay.earliest_start == NOW + 4 * HOUR + 35 * 60
    assert [asset.state for asset in assets.values()] == [
        "expected", "dry", "dry", "unknown", "unknown",
    ]  # fmt: skip
    assert assets["outside"].depth is None


@pytest.mark.parametrize(
    ("peak", "past_peak", "expected"),
    [
        (WALL_LEVEL - 0.3, 4.0, ("dry", 0)),
        (WALL_LEVEL - 0.1, 4.0, ("possible", 3.1)),
        (WALL_LEVEL + 0.1, 4.0, ("expected", 3.3)),
        (5.0, WALL_LEVEL + 0.1, ("possible", WALL_LEVEL - POLDER_LEVEL)),
    ],
)
def test_polder_floods_only_over_its_wall_and_stays_full(read_terrain, peak, past_peak, expected):
    terrain, levels = read_terrain(), build_levels(peak, past_peak=past_peak)
    polder = index_assets(terrain, levels)["polder"]
    assert (polder.state, polder.upper_depth) == expected
    assert compute_peak_maps(terrain, levels).upper[15, 10] == pytest.approx(expected[1], abs=1e-5)


def test_no_data_hole_in_wall_leaks_at_upper_bound(read_terrain):
    bed = build_quay_bed()
    bed[15, 5] = np.nan
    assert index_assets(read_terrain(bed), build_levels(5.8))["polder"].state == "possible"


def test_missing_tile_at_edge_leaks_at_upper_bound(read_terrain):
    bed = build_quay_bed()
    bed[18:, 4:8] = np.nan
    assert index_assets(read_terrain(bed), build_levels(5.8))["polder"].state == "possible"


def test_no_data_margin_does_not_leak(read_terrain):
    bed = build_quay_bed()
    bed[-1] = np.nan
    assert index_assets(read_terrain(bed), build_levels(5.8))["polder"].state == "dry"


def test_inland_point_separates_no_data_margin_from_no_data_sea(read_terrain):
    bed = np.where(build_quay_bed() == 0, np.nan, build_quay_bed())
    bed[-1] = np.nan
    terrain = read_terrain(bed, sea=[25, 5], inland=[65, 5])
    assets = index_assets(terrain, build_levels(5.8))
    assert (assets["polder"].state, assets["quay"].depth) == ("dry", 0.5)


@pytest.mark.parametrize(("sea", "basin"), [(np.nan, np.nan), (3.0, 3.1), (-9.0, -3.0)])
def test_harbour_behind_bridge_is_not_dry(read_terrain, sea, basin):
    # The sea and the basin are no-data, a flat fill, or surveyed. A bridge at 9 m parts them.
    bed = np.where(build_quay_bed() == 0, sea, build_quay_bed())
    bed[6:14, 16:22], bed[6:14, 22] = basin, QUAY_LEVEL

    def forecast_inner_quay(**keys):
        terrain = read_terrain(bed, assets={"inner quay": [225, 100]}, **keys)
        (asset,) = forecast_assets(terrain, build_levels(5.8))
        return asset.state, asset.upper_depth, any("at [185, 105] " in n for n in terrain.notes)

    assert forecast_inner_quay() == ("possible", 0.7, True)
    assert forecast_inner_quay(sea=[SEA, [185, 105]]) == ("expected", 0.7, False)
    assert forecast_inner_quay(inland=[185, 105]) == ("dry", 0, False)


def test_land_cut_off_by_no_data_is_unknown(read_terrain):
    bed = build_quay_bed()
    bed[:, 16] = np.nan
    assert index_assets(read_terrain(bed), build_levels(5.8))["hill"].state == "unknown"


@pytest.mark.parametrize("seabed", [0, np.nan])
def test_asset_in_open_water_has_no_depth(read_terrain, seabed):
    bed = build_quay_bed()
    terrain = read_terrain(np.where(bed == 0, seabed, bed), assets={"misplaced": [45, 165]})
    (asset,) = forecast_assets(terrain, build_levels(5.8))
    assert (asset.state, asset.depth) == ("unknown", None)


def test_equivalent_terrains_give_same_forecast(read_terrain):
    bed, levels = build_quay_bed(), build_levels(5.8)
    expected = forecast_assets(read_terrain(), levels)
    for terrain in (
        read_terrain(np.where(bed == 0, np.nan, bed)),
        read_terrain(bed - 3, datum="mAOD", offset=3.0),
        read_terrain(bed / 0.3048, unit=None, profile={"units": "ft"}),
    ):
        assert forecast_assets(terrain, levels) == expected


def test_asset_file_gives_deepest_land_cell_and_keeps_assets_outside(read_terrain, tmp_path):
    write_geojson(
        tmp_path / "assets.geojson",
        (shapely.box(30, 150, 130, 170), {"Name": "shed\nover  the water"}),
        (shapely.LineString([(75, 100), (75, 190)]), {"name": "road"}),
        (shapely.box(250, 20, 350, 40), {"name": "half outside"}),
        (shapely.Point(OUTSIDE), {"name": 7}),
    )
    terrain = read_terrain(assets={}, asset_file="assets.geojson")
    actual = {a.name: (a.state, a.depth) for a in forecast_assets(terrain, build_levels(5.8))}
    assert actual == {
        "shed over the water": ("expected", 0.5),
        "road": ("expected", 0.5),
        "half outside": ("unknown", None),
        "7": ("unknown", None),
    }


def test_asset_narrower_than_cell_floods_at_its_lowest_point(read_terrain, tmp_path):
    write_geojson(tmp_path / "a.geojson", (shapely.box(80, 161, 250, 164), {"name": "path"}))
    (asset,) = forecast_assets(read_terrain(assets={}, asset_file="a.geojson"), build_levels(5.8))
    assert asset.depth == 0.5


def test_area_asset_keeps_cell_that_floods_only_at_upper_bound(read_terrain, tmp_path):
    bed = build_quay_bed()
    bed[12:, 8], bed[12:, 6:8], bed[15, 5] = WALL_LEVEL, 5.0, np.nan
    write_geojson(tmp_path / "a.geojson", (shapely.box(60, 10, 130, 70), {"name": "yard"}))
    terrain = read_terrain(bed, assets={}, asset_file="a.geojson")
    assert forecast_assets(terrain, build_levels(5.8))[0].upper_depth == 1.0


def test_feature_without_geometry_is_unknown(read_terrain, tmp_path):
    path = write_geojson(
        tmp_path / "a.geojson", *[(shapely.Point(QUAY), {"name": n}) for n in "ab"]
    )
    document = json.loads(path.read_text())
    document["features"][1]["geometry"] = None
    path.write_text(json.dumps(document))
    assets = forecast_assets(read_terrain(assets={}, asset_file=path.name), build_levels(5.8))
    assert [asset.state for asset in assets] == ["expected", "unknown"]


@pytest.mark.parametrize(
    "text",
    [
        "name,x,y\n007,75,165\nPump,,\nHill,200,100\n",
        "\ufeffNorthing (m);Easting (m);Name\r\n165,0;75,5;007\r\n;;Pump\r\n100,0;200,5;Hill\r\n",
    ],
)
def test_asset_table_gives_each_row(read_terrain, tmp_path, text):
    (tmp_path / "a.csv").write_text(text, "utf-8")
    assets = forecast_assets(read_terrain(assets={}, asset_file="a.csv"), build_levels(5.8))
    assert [(a.name, a.depth) for a in assets] == [("007", 0.5), ("Pump", None), ("Hill", 0)]


def test_asset_table_in_degrees_matches_dem_from_0_to_360(read_terrain, tmp_path):
    (tmp_path / "a.csv").write_text("name,lat,lon\nQuay,54.50165,-0.99925\n")
    profile = {"origin": (359, 54.5), "cell_size": 1e-4, "crs": "EPSG:4326"}
    terrain = read_terrain(assets={}, asset_file="a.csv", sea=[-0.9999, 54.501], profile=profile)
    assert forecast_assets(terrain, build_levels(5.8))[0].depth == 0.5


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("name,lon,lat\nQuay,-0.6,54.5\n", "the terrain has no CRS"),
        ("name,a,b\nQuay,75,165\n", "no pair of coordinates"),
        ("name,x,y\nQuay,75,165\nHill,east,100\nPump,70,160\n", "line 3, column 'x': 'east'"),
    ],
)
def test_asset_table_refuses_unusable_coordinates(read_terrain, tmp_path, text, message):
    (tmp_path / "a.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        read_terrain(assets={}, asset_file="a.csv")


def test_asset_name_loses_control_characters(read_terrain):
    terrain = read_terrain(assets={"Quay\u202e\x1b[2J\0": QUAY})
    assert terrain.assets[0].name == "Quay [2J"


def test_pixel_shows_deepest_of_cells_that_flood_together(read_terrain):
    bed = np.full((6, 600), 5.5)
    bed[:2], bed[5, 301] = 0, 4.5
    terrain = read_terrain(bed, assets={}, sea=[15, 55])
    assert compute_peak_maps(terrain, build_levels(6.0)).expected[2, 150] == 1.5


def test_reduced_map_is_wet_wherever_any_cell_is(read_terrain):
    # The reference is SciPy's connected components, on the full grid of 3 by 3 cells a pixel.
    bed = 5.5 + np.random.default_rng(0).uniform(-0.3, 1.0, (30, 1200)).astype(np.float32)
    bed[:3] = 0
    terrain = read_terrain(bed, assets={}, sea=[15, 295])
    labels, _ = ndimage.label(bed < 6.2)
    is_wet = (labels == labels[0, 0]) & (bed < 6.19)
    actual = compute_peak_maps(terrain, build_levels(6.2)).expected > 0
    expected = is_wet.reshape(10, 3, 400, 3).any(axis=(1, 3))
    assert (actual[1:] >= expected[1:]).all()
    assert (actual[1:] != expected[1:]).mean() < 0.01  # cells that are under 1 cm deep


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"datum": None}, "does not state its vertical datum"),
        ({"datum": "ODN"}, "but the gauge is on chart datum"),
        ({"offset": 3.0}, "both on chart datum"),
        ({"unit": None}, "does not state the unit"),
        ({"profile": {"units": "ft"}}, "flood_map.unit = 'm'"),
        ({"profile": {"crs": "EPSG:27700+5701"}}, "flood_map.datum = 'CD'"),
        ({"profile": {"crs": "EPSG:27700"}}, "is at latitude 49.77"),
        ({"sea": OUTSIDE}, "is outside the terrain"),
        ({"sea": HILL}, "is not in the sea"),
        ({"datum": "ODN", "offset": -5.0}, "has no land above"),
        ({"assets": {"far": OUTSIDE}}, "no asset"),
        ({"cell_size": 20}, "resampling lowers sea walls"),
        ({"inland": OUTSIDE}, "flood_map.inland = .* is outside the terrain"),
        ({"bounds": [900, 900, 950, 950]}, "flood_map.bounds = "),
        ({"profile": {"origin": (204.9, 19.7), "cell_size": 1e-4}}, r"In \[flood_map\], set crs"),
        ({"sea": NO_DATA, "datum": "ODN", "offset": 50.0}, "every map would be dry"),
        ({"model": "model.crest"}, "file or model, not both"),
    ],
)
def test_read_flood_terrain_refuses_mismatch(read_terrain, keys, message):
    with pytest.raises(InputError, match=message):
        read_terrain(**keys)


@pytest.mark.parametrize(
    ("crs", "datum"),
    [
        ("EPSG:5701", "m above O.D.N."),
        ("EPSG:5701", "ODN height"),
        ("EPSG:5703", "NAVD-88 (m)"),
        ("EPSG:5703", "North American Vertical Datum of 1988"),
        ("EPSG:5711", "AHD"),
    ],
)
def test_datum_spelling_matches_vertical_crs(crs, datum):
    assert identify_datum(datum) == identify_datum(CRS(crs).datum.name)


def test_read_flood_terrain_refuses_gauge_without_datum(read_terrain, model):
    with pytest.raises(InputError, match="datum of the gauge"):
        read_terrain(port_model=replace(model, gauge=replace(model.gauge, datum=None)))


def test_read_flood_terrain_names_asset_below_flood_level(read_terrain):
    (note,) = read_terrain().notes
    assert note.endswith("5.60 m, but flooding starts below that at quay (from 5.30 m).")


def test_read_flood_terrain_refuses_oversized_dem(read_terrain, monkeypatch):
    monkeypatch.setattr("crestline.port.readers.flood_terrain.MAX_FLOOD_MAP_CELLS", 599)
    with pytest.raises(InputError, match="has 600 cells; the limit is 599"):
        read_terrain()


def test_level_outlook_peaks_match_forecast_and_allow_for_low_gauge(port, model):
    first = port.split + 40 * DAY
    conditions = model.build_conditions(port.records, first, first + DAY)
    scores, selected = score_period(model, conditions, first), np.arange(0, 96, 7)
    offsets = np.full(len(scores.times), -0.3)
    scores = replace(scores, datum_offset=offsets, forecast_offset=offsets)
    outlooks = build_level_outlooks(model, conditions, scores, selected)
    actual = np.transpose(
        [np.array([o.expected, o.upper])[:, o.times > o.issue_time].max(axis=1) for o in outlooks]
    )
    expected = np.array([scores.forecast.peak, scores.forecast.interval[1]])[:, selected] + 0.3
    np.testing.assert_allclose(actual, expected, atol=1e-9)


def test_raise_sampled_peaks_recovers_high_water_between_hourly_readings():
    # A tide of amplitude 3 m; its hourly readings miss the peak by up to 0.095 m.
    hours = np.arange(-5, 6) + np.linspace(0, 1, 11)[:, None]
    actual = _raise_sampled_peaks(3 * np.cos(2 * np.pi * hours / 12.42), HOUR).max(axis=1)
    np.testing.assert_allclose(actual, 3, atol=0.005)


@pytest.fixture(scope="module")
def flood_models(tmp_path_factory):
    """Save models of a planted law: the water stands 10 % further above 5 m than the sea does."""
    directory, bed = tmp_path_factory.mktemp("models"), build_quay_bed().astype(np.float32)
    grid, gauges = RasterGrid(0, 200, 10, 10, *bed.shape), [SurrogateGauge("quay", *QUAY)]
    site = FloodSite.from_grid(
        grid, bed, gauges, kind="coastal", vertical_datum="chart datum", sea_mask=bed == 0
    )
    storms, hours = [], np.arange(24 * 6 + 1) / 6
    for index, peak in enumerate(np.linspace(5.4, 6.6, 8)):
        levels = np.maximum(peak - abs(hours - 12) * (0.35 + 0.1 * (index % 4)), 0.5)
        raised = levels[::6] + 0.1 * np.maximum(levels[::6] - 5, 0)
        depths = site.bathtub.compute_depth(raised[:, None, None])
        storms.append(TrainingStorm(str(index), levels, depths.copy))
    fit_surrogate(site, storms).save(directory / "coastal.crest")
    inland = FloodSite.from_grid(grid, bed, gauges, vertical_datum="chart datum")
    rain_storms = [replace(storm, forcing=storm.forcing * 1e-6) for storm in storms]
    fit_surrogate(inland, rain_storms).save(directory / "rainfall.crest")
    return {
        path.stem: {"model": str(path), "file": None, "unit": None, "datum": None}
        for path in directory.glob("*.crest")
    }


def test_flood_model_corrects_bathtub_and_survives_caching(read_terrain, flood_models):
    archive = pack_archive(read_terrain(**flood_models["coastal"]), kind="terrain", version=1)
    terrain = unpack_archive(archive, "cache", FloodTerrain, kind="terrain", version=1)
    assets = index_assets(terrain, build_levels(6.2))
    # The bathtub alone gives 0.9 m, and the planted law 1.02 m.
    assert assets["quay"].depth == pytest.approx(6.32 - QUAY_LEVEL, abs=0.04)
    assert (assets["hill"].state, assets["outside"].state) == ("dry", "unknown")
    assert index_assets(terrain, build_levels(4.8))["quay"].state == "dry"
    assert compute_peak_maps(terrain, build_levels(6.2)).is_in_domain
    assert not compute_peak_maps(terrain, build_levels(8.5)).is_in_domain


@pytest.mark.parametrize(
    ("kind", "keys", "message"),
    [
        ("rainfall", {}, "cannot map the level of a tide gauge"),
        ("coastal", {"sea": [490250, 511200]}, "flood model of this port"),
        ("coastal", {"datum": "ODN"}, "flood_map.datum = 'ODN'"),
    ],
)
def test_read_flood_terrain_refuses_other_model(read_terrain, flood_models, kind, keys, message):
    with pytest.raises(InputError, match=message):
        read_terrain(**(flood_models[kind] | keys))

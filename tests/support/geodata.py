"""Rasters and vector files for tests, written with the libraries that GIS programs use."""

import json

import numpy as np
import rasterio
import xarray as xr
from affine import Affine


def write_raster(path, values, cell_size=10.0, origin=(1000.0, 2000.0), **profile):
    """Write north-up `values` with their south-west corner at `origin`."""
    values = np.asarray(values, profile.pop("dtype", "float32"))
    width, height = np.broadcast_to(cell_size, 2)
    transform = Affine(width, 0, origin[0], 0, -height, origin[1] + height * len(values))
    attributes = {
        key: (profile.pop(key),) for key in ("units", "scales", "offsets") if key in profile
    }
    profile = {"driver": "GTiff", "transform": transform, "dtype": values.dtype} | profile
    shape = {"height": values.shape[0], "width": values.shape[1], "count": 1}
    with rasterio.open(path, "w", **shape, **profile) as dataset:
        dataset.write(values, 1)
        for key, value in attributes.items():
            setattr(dataset, key, value)
    return path


def create_data_array(values, cell_size=10.0, origin=(1000.0, 2000.0), **attributes):
    """Wrap north-up `values` with their south-west corner at `origin`."""
    values = np.asarray(values, float)
    y = origin[1] + cell_size * (np.arange(values.shape[0])[::-1] + 0.5)
    x = origin[0] + cell_size * (np.arange(values.shape[1]) + 0.5)
    return xr.DataArray(values, {"y": y, "x": x}, ("y", "x"), "z", attributes)


def write_layer(path, *features, crs="EPSG:32632", **options):
    """Write (shapely geometry, attributes) pairs with GDAL, in the format of the path's suffix."""
    import pyogrio

    geometries, rows = zip(*features, strict=True)
    columns = [np.array([row[name] for row in rows]) for name in rows[0]]
    pyogrio.raw.write(
        path,
        np.array([geometry.wkb for geometry in geometries], object),
        [column.astype(object) if column.dtype.kind == "U" else column for column in columns],
        list(rows[0]),
        geometry_type=geometries[0].geom_type + (" Z" if geometries[0].has_z else ""),
        crs=crs,
        **options,
    )
    return path


def read_case_inputs(terrain, **tables):
    """Read a two-hour inundation case as the command does, without simulating it."""
    from crestline.inundation.compute.limits import check_case_size
    from crestline.inundation.readers.case import open_case, read_inputs

    terrain = terrain if isinstance(terrain, dict) else {"file": terrain}
    case = open_case({"duration": 7200, "terrain": {"manning": 0.03} | terrain, **tables})
    check_case_size(case.terrain.grid, 7200, available_bytes=2e8)
    return read_inputs(case, case.terrain.grid)


def write_geojson(path, *features, crs=None):
    """Write (shapely geometry, attributes) pairs."""
    document = {
        "type": "FeatureCollection",
        "features": [
            {"type": "Feature", "geometry": geometry.__geo_interface__, "properties": attributes}
            for geometry, attributes in features
        ],
    }
    if crs:
        document["crs"] = {"type": "name", "properties": {"name": crs}}
    path.write_text(json.dumps(document))
    return path

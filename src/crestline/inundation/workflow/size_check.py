"""Refuse an oversized case from its terrain's headers, without importing the solver."""

from pathlib import Path, PurePath

import psutil

from crestline.inundation.compute.limits import check_case_size
from crestline.inundation.readers.uncertain_case import read_uncertain_case
from crestline.io.terrain.bed import open_terrain
from crestline.io.terrain.context import ReadContext
from crestline.io.text_rasters import XYZ_SUFFIXES


def check_terrain_size(path: Path) -> None:
    """Raise InputError if a case's grid needs too much memory or time.

    Parameters
    ----------
    path : pathlib.Path
        A TOML case file. It is not checked if its terrain includes points, which have no header.
    """
    if not path.is_file():  # a pipe can be read only once
        return
    case = read_uncertain_case(path)
    settings, context = case.build_settings({}), ReadContext(case.location, case.directory)
    layers = filter(None, (settings.terrain, settings.terrain.bathymetry))
    files = context.expand_files([layer.file for layer in layers], "terrain.file")
    if any(PurePath(str(file)).suffix.lower() in XYZ_SUFFIXES for file in files):
        return
    check_case_size(
        open_terrain(settings.terrain, context).grid,
        settings.duration,
        psutil.virtual_memory().available,
        dispersion=bool(settings.physics.dispersion),
        slide_count=int(settings.slide is not None),
    )

"""The water at t = 0: a level, a depth, and reservoirs filled from a point."""

from dataclasses import dataclass

import numpy as np
import shapely

from crestline.core.arrays import Bools
from crestline.core.errors import InputError
from crestline.geospatial.grid import Raster
from crestline.inundation.compute.inputs import CaseInputs
from crestline.inundation.compute.lake import select_water_body
from crestline.inundation.compute.locations import locate_point
from crestline.inundation.settings import SIDES, Side

EDGES: dict[Side, tuple[slice | int, slice | int]] = {
    "west": np.s_[:, 0],
    "east": np.s_[:, -1],
    "south": np.s_[-1, :],
    "north": np.s_[0, :],
}
"""Each side's cells in a north-up raster."""
NORMAL_AXES: dict[Side, int] = {"west": 0, "east": 0, "south": 1, "north": 1}
"""The index of x or y that crosses each side, as in `cell_size_m`."""
_DAM_HINT = "Extend the dam's line into ground above that level, or raise crest_level."


@dataclass(frozen=True)
class InitialWater:
    """Levels [m] are kept as levels, so that a lake is exactly at rest in single precision.

    Attributes
    ----------
    level : ndarray, float or None
        NaN where it does not apply.
    depth : ndarray or None
        Applies where `level` does not.
    note : str or None
        What was assumed.
    """

    level: Raster | float | None
    depth: Raster | None
    note: str | None = None

    def compute_depth(self, bed: Raster) -> Raster:
        """Compute the depth at t = 0.

        Parameters
        ----------
        bed : ndarray
            North-up elevation [m], with NaN for no-data.

        Returns
        -------
        ndarray
            In m; 0 where dry or without terrain.
        """
        depth = np.subtract(np.nan if self.level is None else self.level, bed, dtype=np.float32)
        if self.depth is not None:
            np.copyto(depth, self.depth, where=np.isnan(depth) & ~np.isnan(bed))
        np.fmax(depth, 0, out=depth)
        return depth


def create_initial_water(
    inputs: CaseInputs, bed: Raster, slide_thickness: Raster | None
) -> InitialWater:
    """Combine the initial level or depth with the reservoirs.

    Parameters
    ----------
    inputs : CaseInputs
        The case's data.
    bed : ndarray
        The elevation with structures, before any uplift, and without a slide that lies on it [m].
    slide_thickness : ndarray or None
        In m. With a slide, a level fills only the water body that is nearest to it.

    Returns
    -------
    InitialWater
    """
    settings, level, depth = inputs.settings, inputs.initial.level, None
    if isinstance(inputs.initial.depth, np.ndarray) and bed is inputs.bed:
        depth = inputs.initial.depth
    elif inputs.initial.depth is not None:
        # A structure displaces the water that the depth puts on its cells.
        depth = np.fmax(inputs.initial.depth - (bed - inputs.bed), 0, dtype=np.float32)
    note = None
    lies_on_bed = settings.slide and not settings.slide.cut_out
    if lies_on_bed and slide_thickness is not None and depth is not None:
        depth = _displace_water(depth, bed, slide_thickness)
    if settings.initial.level is not None:
        level, note = _fill_level(inputs, bed, settings.initial.level, slide_thickness)
    for number, reservoir in enumerate(settings.reservoir, start=1):
        label = f"{inputs.location}: reservoir {number}"
        basin = _find_basin(inputs, bed, reservoir.x, reservoir.y, reservoir.level, label)
        _check_dams(inputs, basin, f"{label} at level {reservoir.level:g} m", _DAM_HINT)
        _check_sides(inputs, basin, f"{label} at level {reservoir.level:g} m")
        outside = np.float32(np.nan) if level is None else np.asarray(level, np.float32)
        level = np.where(basin, np.float32(reservoir.level), outside)
    return InitialWater(level, depth, note)


def _fill_level(
    inputs: CaseInputs, bed: Raster, level: float, slide_thickness: Raster | None
) -> tuple[Raster | float, str | None]:
    """Limit `initial.level` [m] to its water body, if the case names one or has a slide."""
    label, note = f"{inputs.location}: initial.level = {level:g} m", None
    is_below = bed < level
    if point := inputs.settings.initial.connected_to:
        key = f"{inputs.location}: initial.connected_to"
        basin = _find_basin(inputs, bed, point[0], point[1], level, key)
    elif slide_thickness is not None and is_below.any():
        basin = select_water_body(np.fmax(level - bed, 0), inputs.grid, slide_thickness)
        if dry_count := np.count_nonzero(is_below & ~basin):
            note = (
                f"initial.level fills only the water body nearest to the slide; {dry_count:,} other"
                " cells below that level start dry. Choose another with connected_to."
            )
    else:
        _check_dams(inputs, is_below, label, "Add connected_to = [x, y], a point in the lake.")
        return level, None
    _check_dams(inputs, basin, label, _DAM_HINT)
    return np.where(basin, np.float32(level), np.float32(np.nan)), note


def _displace_water(depth: Raster, bed: Raster, thickness: Raster) -> Raster:
    """Subtract a slide from the depth [m], unless the surface is flatter if that is over it."""

    def measure_variation(values: Raster) -> float:
        level = np.where(values > 0, bed + thickness + values, np.float32(np.nan))
        return sum(np.nansum(np.abs(np.diff(level, axis=axis)), dtype=float) for axis in (0, 1))

    displaced = np.fmax(depth - thickness, 0, dtype=np.float32)
    return depth if measure_variation(depth) < measure_variation(displaced) else displaced


def _find_basin(
    inputs: CaseInputs, bed: Raster, x: float, y: float, level: float, label: str
) -> Bools:
    """Find the cells below `level` that are connected to the point through cell faces."""
    from scipy import ndimage

    cell = locate_point(x, y, inputs.grid, bed, label)
    if not bed[cell] < level:
        raise InputError(
            f"{label}: the terrain at ({x:.9g}, {y:.9g}) is at {bed[cell]:.2f} m, not below the"
            f" level of {level:g} m.",
            hint="Choose a point in the water. If the terrain shows its surface, add bathymetry.",
        )
    regions, _ = ndimage.label(bed < level)
    basin: Bools = regions == regions[cell]
    return basin


def _check_dams(inputs: CaseInputs, basin: Bools, label: str, hint: str) -> None:
    """Refuse a level that fills both sides of a dam."""
    for crest in inputs.crest_lines:
        if crest.dam_name is None:
            continue
        lowest = np.argmin(np.nan_to_num(inputs.bed[crest.rows, crest.columns], nan=np.inf))
        x, y = inputs.grid.compute_centres(crest.rows[[lowest]], crest.columns[[lowest]])
        distance = crest.geometry.project(shapely.Point(x[0], y[0]))
        step = 1.5 * max(inputs.grid.cell_width, inputs.grid.cell_height)
        before, centre, after = shapely.get_coordinates(
            shapely.line_interpolate_point(
                crest.geometry, [max(distance - step, 0), distance, distance + step]
            )
        )
        normal = (after - before)[::-1] * (1, -1) / np.linalg.norm(after - before)
        faces = [inputs.grid.find_cell(*(centre + sign * step * normal)) for sign in (1, -1)]
        if all(cell is not None and basin[cell] for cell in faces):
            raise InputError(f"{label} fills both sides of {crest.location}.", hint=hint)


def _check_sides(inputs: CaseInputs, basin: Bools, label: str) -> None:
    """Refuse a reservoir that an open side would feed for ever."""
    for side in SIDES:
        if inputs.settings.boundaries.get_side(side).kind == "open" and basin[EDGES[side]].any():
            raise InputError(
                f"{label} reaches the open {side} side of the grid, so it is not contained.",
                hint=(
                    "Lower the level or close the gap with [[dam]]. If the grid cuts through the"
                    f' reservoir, set {side} = "wall" in [boundaries].'
                ),
            )

"""The flow over each dam, and the ground that it floods."""

from dataclasses import dataclass

import numpy as np
import shapely

from crestline.core.arrays import Bools, Floats
from crestline.geospatial.grid import Raster
from crestline.inundation.compute.dams import InstrumentedDam
from crestline.inundation.compute.model import InundationModel
from crestline.inundation.compute.runup import RunupProfile
from crestline.shallow_water.recording import SolverRecords

_MAX_RUNOFF_WET_DEPTHS = 10
"""Rain runs off a crest as a sheet of up to this many wet depths, which is not overtopping."""
_LATE_FRACTION = 0.95
_MAX_LATE_SHORE_FRACTION = 0.1
_MIN_CREST_HEIGHT_CELL_COUNT = 2
"""The water level on a crest above still water, in cells, if the incident wave is one cell high."""
_MIN_FLUME_VOLUME_RATIO = 0.45
_MAX_RETURN_FRACTION = 0.5
_LATE_VOLUME_START, _MAX_LATE_VOLUME_FRACTION = 0.75, 0.1


@dataclass(frozen=True)
class DamOvertopping:
    """The flow across a dam's crest line, breaches included, positive in its net direction.

    Attributes
    ----------
    discharges, volumes : ndarray
        The discharge [m³/s] and the cumulative volume [m³] at the sample times.
    volume, peak_discharge : float
        In m³ and m³/s.
    start_time, peak_time : float
        When the crest first became wet, and when the discharge peaked [s]; NaN if it stayed dry.
    crest_level : float
        The lowest level of the crest at t = 0 [m].
    max_crest_depth : float
        The greatest flow depth on the crest [m].
    max_water_level : float
        The highest water level on the crest [m]; NaN if it stayed dry.
    downstream_cells : ndarray of bool
        North-up cells that the water reached beyond the crest.
    downstream_area : float
        The initially dry part of those [m²].
    is_bypassed : bool
        Whether water also passes round an end of the line, where it is not measured.
    """

    name: str
    discharges: Floats
    volumes: Floats
    volume: float
    peak_discharge: float
    start_time: float
    peak_time: float
    crest_level: float
    max_crest_depth: float
    max_water_level: float
    downstream_cells: Bools
    downstream_area: float
    is_bypassed: bool


def measure_overtopping(
    dam: InstrumentedDam, model: InundationModel, records: SolverRecords, maps: dict[str, Raster]
) -> DamOvertopping:
    """Extract one dam's hydrograph and its downstream flood.

    Parameters
    ----------
    dam : InstrumentedDam
        One of the model's dams.
    model : InundationModel
        The case that was run.
    records : SolverRecords
        Its time series.
    maps : dict
        Its north-up maps, by the names in `MAP_LAYERS`.

    Returns
    -------
    DamOvertopping
    """
    signs = np.sign(records.section_volumes[-1, dam.section_indices])
    max_crest_depth = float(np.nanmax(maps["max_depth"][dam.cells], initial=0))
    downstream_cells, is_bypassed = np.zeros(model.bed.shape, bool), False
    if model.inputs.rain and _has_only_runoff(dam, model, maps, max_crest_depth):
        signs, max_crest_depth = np.zeros_like(signs), 0.0
    if max_crest_depth > 0:
        is_wet = maps["max_depth"] > model.problem.wet_depth
        downstream_cells, is_bypassed = _find_downstream_cells(dam, signs, model, is_wet)
    discharges = records.section_discharges[:, dam.section_indices] @ signs + 0.0
    volumes = records.section_volumes[:, dam.section_indices] @ signs + 0.0
    return DamOvertopping(
        name=dam.name,
        discharges=np.interp(model.schedule.sample_times, records.times, discharges),
        volumes=np.interp(model.schedule.sample_times, records.times, volumes),
        volume=float(volumes[-1]),
        peak_discharge=float(discharges.max()),
        start_time=float(np.fmin.reduce(maps["arrival_time"][dam.cells]))
        if max_crest_depth
        else np.nan,
        peak_time=float(records.times[discharges.argmax()]) if volumes[-1] else np.nan,
        crest_level=float(np.fmin.reduce(model.bed[dam.cells])),
        max_crest_depth=max_crest_depth,
        max_water_level=float(np.fmax.reduce(maps["max_level"][dam.cells])),
        downstream_cells=downstream_cells,
        downstream_area=np.count_nonzero(downstream_cells & ~model.is_initially_wet)
        * model.inputs.grid.cell_area,
        is_bypassed=is_bypassed,
    )


def list_overtopping_warnings(
    model: InundationModel, dams: list[DamOvertopping], runup: RunupProfile | None
) -> list[str]:
    """Describe what makes a dam's volume or the run-up too low.

    Parameters
    ----------
    model : InundationModel
        The case that was run.
    dams : list of DamOvertopping
        From `measure_overtopping`.
    runup : RunupProfile or None
        Along the lake's shore.

    Returns
    -------
    list[str]
    """
    warnings = [
        f"Water passes round an end of the dam {dam.name!r}, where its overtopping volume does not"
        " count it. Extend the line into ground that stays dry."
        for dam in dams
        if dam.is_bypassed
    ]
    if runup and runup.reaches_terrain_edge and model.inputs.slide:
        warnings.append(
            "The water climbs to the edge of the terrain, so the run-up there is a lower bound."
            " Extend the terrain."
        )
    for dam in dams:
        if model.inputs.slide and dam.volume > 0:
            warnings += _check_slide_overtopping(model, dam)
        elif model.waves and dam.volume > 0:
            warnings.append(
                f"If a single wave overtops {dam.name!r}, design for up to"
                f" {dam.volume / _MIN_FLUME_VOLUME_RATIO:.3g} m³: against the flume, the simulated"
                " volume is typically 15 % too low, and up to 55 % on a steep face."
            )
    if runup and model.inputs.slide:
        is_late = runup.peak_times > _LATE_FRACTION * model.inputs.settings.duration
        late_fraction = np.mean(is_late | np.isnan(runup.arrival_times))
        if late_fraction > _MAX_LATE_SHORE_FRACTION:
            warnings.append(
                f"On {100 * late_fraction:.0f} % of the shore, the wave has not arrived or peaks in"
                " the last 5 % of the run, so run-up and overtopping may be too low. Increase"
                " duration."
            )
    return warnings


def _has_only_runoff(
    dam: InstrumentedDam, model: InundationModel, maps: dict[str, Raster], max_crest_depth: float
) -> bool:
    """Check that the crest has only sheet flow, and no link to deeper water above its level."""
    from scipy import ndimage

    sheet_depth = _MAX_RUNOFF_WET_DEPTHS * model.problem.wet_depth
    if max_crest_depth > sheet_depth:
        return False
    crest_level = np.fmin.reduce(model.bed[dam.cells])
    is_impounded = (model.bed < crest_level - sheet_depth) & (maps["max_level"] > crest_level)
    is_wet = maps["max_depth"] > model.problem.wet_depth
    return not ndimage.binary_propagation(is_impounded, mask=is_wet)[dam.cells].any()


def _check_slide_overtopping(model: InundationModel, dam: DamOvertopping) -> list[str]:
    """Check a dam's volume against the duration, the cell size and the position of its line."""
    warnings = []
    late_volume = dam.volume - dam.volumes[int(_LATE_VOLUME_START * len(dam.volumes))]
    if late_volume > _MAX_LATE_VOLUME_FRACTION * dam.volume:
        warnings.append(
            f"{100 * late_volume / dam.volume:.0f} % of the volume over {dam.name!r} passes in"
            " the last quarter of the run, so more may follow. Increase duration."
        )
    if model.lake is None or model.inputs.settings.has_timed_failure:
        return warnings
    height, cell_size = dam.max_water_level - model.lake.level, max(model.inputs.grid.cell_size_m)
    if 0 < height < _MIN_CREST_HEIGHT_CELL_COUNT * cell_size:
        warnings.append(
            f"The water on {dam.name!r} rises {height:.2g} m above still water, under"
            f" {_MIN_CREST_HEIGHT_CELL_COUNT} cells of {cell_size:.3g} m, so the simulated"
            " hydrograph and the mapped flood below it are too small. The estimate and its interval"
            " allow for that; for maps that do, run `crestline inundation ensemble`."
        )
    forward_volume = np.trapezoid(np.maximum(dam.discharges, 0), model.schedule.sample_times)
    if dam.volume < (1 - _MAX_RETURN_FRACTION) * forward_volume:
        warnings.append(
            f"{100 * (1 - dam.volume / forward_volume):.0f} % of the water that crosses"
            f" {dam.name!r} flows back. If its line lies on the upstream face, the peak discharge"
            " and the probability are not those of overtopping, and the run-up beyond the line is"
            " left out. Move the line to the crest."
        )
    return warnings


def _find_downstream_cells(
    dam: InstrumentedDam, signs: Floats, model: InundationModel, is_wet: Bools
) -> tuple[Bools, bool]:
    """Return the wet cells beyond the crest, and whether they connect to those before it."""
    from scipy import ndimage

    is_crest = np.zeros(is_wet.shape, bool)
    is_crest[dam.cells] = True
    is_open = is_wet & ~is_crest
    rows, columns = np.nonzero(ndimage.binary_dilation(is_crest & is_wet) & is_open)
    points = np.column_stack(model.inputs.grid.compute_centres(rows, columns))
    sides = _compute_sides(dam.lines, signs, points, model.inputs.grid.cell_width / 100)
    regions, _ = ndimage.label(is_open)
    downstream_regions = regions[rows, columns][sides > 0]
    is_downstream = np.isin(regions, downstream_regions)
    is_upstream_seed = np.zeros(is_wet.shape, bool)
    is_upstream_seed[rows, columns] = sides < 0
    if model.lake:
        is_upstream_seed |= model.lake.cells
    if not (is_downstream & is_upstream_seed).any():
        return is_downstream, False
    is_downstream_seed = np.zeros(is_wet.shape, bool)
    is_downstream_seed[rows, columns] = sides > 0
    return _select_nearer_cells(is_downstream, is_downstream_seed, is_upstream_seed), True


def _compute_sides(
    lines: list[shapely.LineString], signs: Floats, points: Floats, step: float
) -> Floats:
    """Return 1 for each point beyond its nearest line, -1 before it, and 0 without net flow."""
    geometries, parts = shapely.points(points), np.array(lines, object)
    nearest = shapely.distance(parts[:, None], geometries).argmin(axis=0)
    positions = shapely.line_locate_point(parts[nearest], geometries)
    before, after = (
        shapely.get_coordinates(shapely.line_interpolate_point(parts[nearest], distances))
        for distances in (np.maximum(positions - step, 0), positions + step)
    )
    tangents, offsets = (after - before).T, (points - before).T
    return np.asarray(signs[nearest] * np.sign(tangents[1] * offsets[0] - tangents[0] * offsets[1]))


def _select_nearer_cells(region: Bools, seeds: Bools, other_seeds: Bools) -> Bools:
    """Select the cells whose path within `region` is shorter to `seeds` than to `other_seeds`."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import dijkstra

    cell_count = int(np.count_nonzero(region))
    nodes = np.full(region.shape, -1, np.int32)
    nodes[region] = np.arange(cell_count)
    edges = np.hstack(
        [
            np.stack([first, second])[:, (first >= 0) & (second >= 0)]
            for first, second in ((nodes[1:], nodes[:-1]), (nodes[:, 1:], nodes[:, :-1]))
        ]
    )
    graph = coo_array((np.ones(edges.shape[1]), tuple(edges)), (cell_count, cell_count))
    sources = nodes[region & (seeds | other_seeds)]
    *_, nearest = dijkstra(graph, False, sources, return_predecessors=True, min_only=True)
    selected = np.zeros(region.shape, bool)
    selected[region] = (seeds & ~other_seeds)[region][nearest]
    return selected

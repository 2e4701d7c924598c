"""A slide's motion, and the wave that it generates."""

from dataclasses import dataclass

import numpy as np

from crestline.core.arrays import Bools
from crestline.geospatial.grid import Raster
from crestline.inundation.compute.initial_state import EDGES
from crestline.inundation.compute.model import InundationModel
from crestline.inundation.settings import SIDES
from crestline.shallow_water.slides.measurement import TRACK_THICKNESS_FRACTION
from crestline.shallow_water.slides.results import SlideResult

MIN_RESOLVED_CELL_COUNT = 8
"""The cells that a slide needs along its longer side."""
MIN_CELLS_PER_DEPTH = 4
_MIN_MOVED_FRACTION = 0.05
_MAX_FINAL_SPEED_FRACTION = 0.1


@dataclass(frozen=True)
class SlideOutcome:
    """What a slide did.

    Attributes
    ----------
    motion : SlideResult
        Its entry and volumes. Rasters are in the solver's row order.
    is_track : ndarray of bool
        The north-up cells that it covered at some time.
    moved_fraction : float
        The share of its volume that is not where it was at t = 0.
    wave_amplitude : float
        The highest crest above still water [m], where the lake has at least half its mean depth
        and the slide never filled half the depth; NaN without a lake.
    lake_rise : float
        The volume that the slide adds below the still level, over the lake's area [m]; 0 if the
        lake reaches a side of the grid that is not a wall.
    """

    motion: SlideResult
    is_track: Bools
    moved_fraction: float
    wave_amplitude: float
    lake_rise: float


def measure_slide(model: InundationModel, motion: SlideResult, max_level: Raster) -> SlideOutcome:
    """Measure a slide's track and its wave.

    Parameters
    ----------
    model : InundationModel
        The case that was run.
    motion : SlideResult
        From the solver.
    max_level : ndarray
        North-up [m].

    Returns
    -------
    SlideOutcome
    """
    max_thickness, initial = motion.max_thickness[::-1], model.problem.slides[0].thickness
    amplitude, rise = np.nan, 0.0
    if lake := model.lake:
        depth = lake.level - model.problem.grid.bed[::-1]
        is_offshore = lake.cells & (depth >= np.mean(depth[lake.cells]) / 2)
        is_offshore &= max_thickness < depth / 2
        amplitude = float(np.fmax.reduce(max_level[is_offshore], initial=np.nan)) - lake.level
        sides = [side for side in SIDES if model.boundary_descriptions[side] != "wall"]
        if not any(lake.cells[EDGES[side]].any() for side in sides):
            before, after = (
                np.clip(values[::-1], 0, depth)[lake.cells]
                for values in (initial, motion.displaced_fraction * motion.deposit)
            )
            rise = max(float(np.mean(after - before, dtype=float)), 0.0)
    moved = np.fmax(initial - motion.deposit, 0).sum(dtype=float) / initial.sum(dtype=float)
    is_track = max_thickness > TRACK_THICKNESS_FRACTION * initial.max()
    return SlideOutcome(motion, is_track, float(moved), amplitude, rise)


def list_slide_warnings(model: InundationModel, slide: SlideOutcome) -> list[str]:
    """Describe what makes a slide's wave too low.

    Parameters
    ----------
    model : InundationModel
        The case that was run.
    slide : SlideOutcome
        From `measure_slide`.

    Returns
    -------
    list[str]
    """
    motion, warnings = slide.motion, []
    if slide.moved_fraction < _MIN_MOVED_FRACTION:
        warnings.append(
            f"Only {100 * slide.moved_fraction:.0f} % of the slide moves under these inputs. That"
            " is not evidence that the slope is safe: use the friction or strength after failure."
        )
    elif model.lake and not (slide.is_track & model.lake.cells).any():
        warnings.append(
            "The slide does not reach the water under these inputs. That is not evidence that it"
            " cannot: check its friction or strength, and the duration."
        )
    elif motion.final_speed > _MAX_FINAL_SPEED_FRACTION * motion.max_speed:
        warnings.append(
            f"The slide still moves at {motion.final_speed:.2g} m/s at the end, so its wave and its"
            " deposit are incomplete. Increase duration."
        )
    if motion.has_reached_edge:
        warnings.append(
            "The slide reaches the edge of the terrain, which stops a deformable slide and removes"
            " a rigid one. Extend the terrain."
        )
    rows, columns = np.nonzero(model.problem.slides[0].thickness)
    cell_count = int(max(np.ptp(rows), np.ptp(columns))) + 1
    if cell_count < MIN_RESOLVED_CELL_COUNT:
        warnings.append(
            f"The slide is {cell_count} cells long, and needs {MIN_RESOLVED_CELL_COUNT}, so the"
            " grid spreads it and underestimates its wave. Reduce cell_size in [terrain]."
        )
    cell_size = max(model.inputs.grid.cell_size_m)
    depth = _measure_track_depth(model, slide)
    if 0 < depth < MIN_CELLS_PER_DEPTH * cell_size:
        warnings.append(
            f"The water at the slide is {depth / cell_size:.2g} cells deep, and needs"
            f" {MIN_CELLS_PER_DEPTH}. With 2 cells, the simulated run-up is a third too low, and"
            " the estimated overtopping may be off by a factor of 5. Set cell_size in [terrain] to"
            f" {depth / MIN_CELLS_PER_DEPTH:.2g} m or less."
        )
    return warnings


def _measure_track_depth(model: InundationModel, slide: SlideOutcome) -> float:
    """Return the largest still-water depth [m] along a slide's track; 0 if that is dry."""
    if entry := slide.motion.entry:
        return entry.depth
    if (lake := model.lake) is None:
        return 0.0
    depth = lake.level - model.problem.grid.bed[::-1]
    return float(depth.max(initial=0, where=slide.is_track & lake.cells))

"""Warnings about the errors that the cell size and the boundaries cause in a run."""

import math

import numpy as np

from crestline.core.errors import InputError
from crestline.geospatial.grid import Raster
from crestline.inundation.compute.initial_state import EDGES
from crestline.inundation.compute.model import InundationModel
from crestline.inundation.compute.outlets import measure_outlet_slope
from crestline.inundation.compute.waves import (
    WaveScale,
    compute_travel_distance,
    compute_wavelength,
)
from crestline.inundation.settings import SIDES, Side
from crestline.shallow_water.boundary_conditions import InflowBoundary, LevelBoundary

_RESOLVED_BREACH_CELL_COUNT = 4
_MAX_BREACH_LOSS = 0.17
"""The largest relative loss of discharge with fewer cells, in `validation.inundation.breach`."""
_RESOLVED_WAVE_CELL_COUNT = 40
_WAVE_DAMPING = 180.0
"""A wave of N cells decays by exp(-_WAVE_DAMPING / N³) in each wavelength that it travels."""
_MAX_WAVE_LOSS, _MAX_DEFAULT_WAVE_LOSS = 0.1, 0.5
_LEVEL_TOLERANCE = 0.05


def _format_cell_size(cell_size: float) -> str:
    """Format a cell size [m], rounded down to two significant digits."""
    step = 10.0 ** (math.floor(math.log10(cell_size)) - 1)
    return f"{math.floor(cell_size / step + 1e-9) * step:g} m"


def list_resolution_warnings(model: InundationModel) -> list[str]:
    """Describe each breach and wave that has too few cells.

    Parameters
    ----------
    model : InundationModel
        The case.

    Returns
    -------
    list[str]
        Each states the error, and the cell size that is needed.
    """
    inputs, warnings = model.inputs, []
    cell_size = max(inputs.grid.cell_size_m)
    for number, breach in enumerate(inputs.settings.breach, start=1):
        cell_count = breach.width / cell_size
        if round(cell_count, 1) < _RESOLVED_BREACH_CELL_COUNT:
            warnings.append(
                f"Breach {number} is {cell_count:.3g} cells wide, so the flood may be"
                f" underestimated: test breaches of that width pass up to"
                f" {100 * _MAX_BREACH_LOSS:.0f} % less"
                " than on a fine grid. For under 10 %, set cell_size in [terrain] to"
                f" {_format_cell_size(breach.width / _RESOLVED_BREACH_CELL_COUNT)} or less."
            )
    for wave in model.waves:
        if warning := _describe_wave_damping(model, wave)[1]:
            warnings.append(warning)
    return warnings


def check_wave_resolution(model: InundationModel) -> None:
    """Refuse a boundary's wave that the terrain's own cells would damp by more than half.

    Parameters
    ----------
    model : InundationModel
        The case. One that sets terrain.cell_size has chosen its grid, and only gets the warning.
    """
    if model.inputs.settings.terrain.cell_size is not None:
        return
    for wave in model.waves:
        loss, warning = _describe_wave_damping(model, wave)
        if wave.is_forced and loss > _MAX_DEFAULT_WAVE_LOSS:
            raise InputError(
                f"{model.inputs.location}: {warning}",
                hint="To accept that loss, set cell_size to the terrain's own.",
            )


def _describe_wave_damping(model: InundationModel, wave: WaveScale) -> tuple[float, str | None]:
    """Return the fraction of its height that a wave loses, and a warning if it needs more cells."""
    inputs = model.inputs
    wavelength = compute_wavelength(wave, model.dispersion.is_enabled)
    distance = compute_travel_distance(wave, inputs.grid, inputs.settings.duration)
    damping = _WAVE_DAMPING * distance / wavelength
    min_cell_count = max(
        _RESOLVED_WAVE_CELL_COUNT, math.cbrt(damping / -math.log1p(-_MAX_WAVE_LOSS))
    )
    cell_count = wavelength / max(inputs.grid.cell_size_m)
    loss = -math.expm1(-damping / cell_count**3)
    if cell_count >= min_cell_count:
        return loss, None
    return loss, (
        f"The wave from {wave.source} is {cell_count:.3g} cells long, and needs"
        f" {min_cell_count:.0f}, so it is underestimated: numerical damping takes about"
        f" {100 * loss:.0f} % of its height in {distance:,.0f} m, and more where it shoals."
        f" Set cell_size in [terrain] to {_format_cell_size(wavelength / min_cell_count)}"
        " or less."
    )


def list_boundary_warnings(
    model: InundationModel, maps: dict[str, Raster], wet_open_sides: tuple[str, ...]
) -> list[str]:
    """Describe each side whose level a run does not determine, or does not hold.

    Parameters
    ----------
    model : InundationModel
        The case that was run.
    maps : dict
        Its north-up maps, by the names in `MAP_LAYERS`.
    wet_open_sides : tuple of str
        The open sides that have water beyond them.

    Returns
    -------
    list[str]
    """
    problem = model.problem
    conditions = {side: getattr(problem.boundaries, side) for side in SIDES}
    has_runoff = (
        problem.inflows
        or problem.rain
        or model.inputs.settings.reservoir
        or any(isinstance(condition, InflowBoundary) for condition in conditions.values())
    )
    warnings = list(model.boundary_warnings)
    for side, condition in conditions.items():
        if isinstance(condition, LevelBoundary) and not condition.incident:
            warnings += _check_total_level(model, maps, side, condition)
        elif side in wet_open_sides and has_runoff and not model.waves:
            warnings += _check_outlet(model, maps, side)
    return warnings


def _check_total_level(
    model: InundationModel, maps: dict[str, Raster], side: Side, condition: LevelBoundary
) -> list[str]:
    """Compare the peak at the side's deepest cell with that of the record and the initial level."""
    edge = EDGES[side]
    index = np.nanargmin(model.bed[edge])
    bed, depth = model.bed[edge][index], model.edge_depths[side][index]
    levels = np.append(condition.level.values, bed + depth)
    excess = maps["max_level"][edge][index] - levels.max()
    if not excess > max(_LEVEL_TOLERANCE * np.ptp(levels), 5 * model.problem.wet_depth):
        return []
    return [
        f"The level on the {side} side peaks {excess:.2g} m above its given maximum, because"
        " disturbances faster than the record leave through that side. If the initial level"
        " differs from the given one, use a record that starts at it and changes gradually."
    ]


def _check_outlet(model: InundationModel, maps: dict[str, Raster], side: Side) -> list[str]:
    """Measure the rise at an open side that started wet, where it carries the most discharge."""
    edge, initial_depths = EDGES[side], model.edge_depths[side]
    discharges = np.where(initial_depths > 0, maps["max_depth_speed"][edge], -1)
    index = int(discharges.argmax())
    initial_depth, depth = initial_depths[index], maps["max_depth"][edge][index]
    if depth - initial_depth <= max(_LEVEL_TOLERANCE * initial_depth, model.problem.wet_depth):
        return []
    comparison = f"A sea or lake would stay {initial_depth:.3g} m deep"
    slope = measure_outlet_slope(model.bed, model.inputs.grid, side, index)
    manning = np.broadcast_to(model.inputs.manning, model.bed.shape)[edge][index]
    if slope > 0 and manning > 0:
        normal_depth = (manning * discharges[index] / math.sqrt(slope)) ** 0.6
        comparison += f", and a river's normal depth is about {normal_depth:.3g} m"
    return [
        f"The open {side} side starts wet, so the initial water sets the level at which the flood"
        f" leaves: it is up to {depth:.3g} m deep there. {comparison}. Levels within the backwater"
        f' reach share that error. Give the downstream level as {side} = {{ kind = "tide", ... }}'
        " in [boundaries], or start a river dry."
    ]

"""The CSV tables and summary.json of a run."""

from typing import Any

import numpy as np

from crestline.core.data_origin import DataOrigin
from crestline.core.timestamps import format_iso_time
from crestline.inundation.compute.observations import ErrorStatistics
from crestline.inundation.compute.refinement import GridRefinement
from crestline.inundation.compute.results import FloodResults
from crestline.inundation.writers.chain import (
    OVERTOPPING_TABLE,
    RUNUP_TABLE,
    summarise_chain,
    tabulate_chain,
)
from crestline.inundation.writers.columns import Columns, round_values

TABLE_FILES = (
    "gauges.csv",
    "velocities.csv",
    "sections.csv",
    "building_depths.csv",
    "mark_errors.csv",
    RUNUP_TABLE,
    OVERTOPPING_TABLE,
)


def tabulate_results(results: FloodResults) -> dict[str, Columns]:
    """Tabulate a run's gauges, sections, buildings, marks, run-up and dams.

    Parameters
    ----------
    results : FloodResults
        A finished run.

    Returns
    -------
    dict
        The columns of each table, by file name.
    """
    times = results.model.schedule.sample_times
    gauges: Columns = {"time_s": times}
    velocities: Columns = {"time_s": times}
    sections: Columns = {"time_s": times}
    for gauge in results.gauges:
        gauges[f"{gauge.name}_level_m"] = round_values(gauge.levels)
        gauges[f"{gauge.name}_depth_m"] = round_values(gauge.depths)
        velocities[f"{gauge.name}_velocity_x_m_s"] = round_values(gauge.velocities_x)
        velocities[f"{gauge.name}_velocity_y_m_s"] = round_values(gauge.velocities_y)
    for section in results.sections:
        sections[f"{section.name}_discharge_m3_s"] = round_values(section.discharges)
    tables = {"gauges.csv": gauges, "sections.csv": sections}
    if results.gauges:
        tables["velocities.csv"] = velocities
    if buildings := results.buildings:
        tables["building_depths.csv"] = {
            "building": [building.name for building in buildings],
            "x": np.array([building.x for building in buildings]),
            "y": np.array([building.y for building in buildings]),
            "max_depth_m": round_values([building.max_depth for building in buildings]),
            "max_level_m": round_values([building.max_level for building in buildings]),
            "max_speed_m_s": round_values([building.max_speed for building in buildings]),
            "arrival_time_s": round_values([building.arrival_time for building in buildings]),
            **DataOrigin.SIMULATED.build_column(len(buildings)),
        }
    if comparison := results.marks:
        tables["mark_errors.csv"] = {
            "mark": comparison.marks.names,
            "x": comparison.marks.x,
            "y": comparison.marks.y,
            "observed_level_m": comparison.marks.levels,
            "simulated_level_m": round_values(comparison.levels),
            "observed_arrival_time_s": comparison.marks.arrival_times,
            "simulated_arrival_time_s": round_values(comparison.arrival_times),
            "distance_to_wet_cell_m": round_values(comparison.distances),
            **DataOrigin.SIMULATED.build_column(len(comparison.levels)),
        }
    return tables | tabulate_chain(results)


def summarise_results(results: FloodResults, refinement: GridRefinement | None) -> dict[str, Any]:
    """Collect the content of summary.json.

    Parameters
    ----------
    results : FloodResults
        A finished run.
    refinement : GridRefinement or None
        The comparison with a finer grid, if one was run.

    Returns
    -------
    dict
    """
    model, balance = results.model, results.mass_balance
    inputs, grid = model.inputs, model.inputs.grid
    summary: dict[str, Any] = {
        "data": DataOrigin.SIMULATED,
        "title": inputs.settings.title,
        "duration_s": inputs.settings.duration,
        "start": inputs.start and format_iso_time(int(inputs.start.timestamp())),
        "grid": {
            "row_count": grid.row_count,
            "column_count": grid.column_count,
            "cell_size_x_m": grid.cell_size_m[0],
            "cell_size_y_m": grid.cell_size_m[1],
            "bounds": grid.bounds,
            "crs": grid.crs and grid.crs.to_string(),
            "vertical_datum": inputs.vertical_datum,
        },
        "boundaries": model.boundary_descriptions,
        "dispersion": model.dispersion.is_enabled,
        "dispersion_reason": model.dispersion.reason,
        "wet_depth_m": model.problem.wet_depth,
        "flooded_area_m2": results.flooded_area,
        "max_flood_depth_m": results.max_flood_depth,
        "mass_balance_error": abs(balance.relative_error),
        "mass_balance": {
            "initial_volume_m3": balance.initial_volume,
            "boundary_inflow_m3": balance.boundary_inflow,
            "inflow_m3": balance.inflow,
            "rain_m3": balance.rain,
            "boundary_outflow_m3": balance.boundary_outflow,
            "infiltration_m3": balance.infiltration,
            "final_volume_m3": balance.final_volume,
        },
        **summarise_chain(results),
        "solver_cpu_s": results.cpu_time,
        "step_count": results.step_count,
        "cell_update_count": results.cell_update_count,
        "gauges": {
            gauge.name: {
                "max_level_m": gauge.max_level,
                "max_depth_m": gauge.max_depth,
                "peak_time_s": gauge.peak_time,
                "arrival_time_s": gauge.arrival_time,
                "observed_max_level_m": gauge.comparison and gauge.comparison.observed_peak,
                "level_errors_m": gauge.comparison and _describe_errors(gauge.comparison.errors),
            }
            for gauge in results.gauges
        },
        "sections": {
            section.name: {
                "peak_discharge_m3_s": section.peak_discharge,
                "peak_time_s": section.peak_time,
                "volume_m3": section.volume,
            }
            for section in results.sections
        },
        "marks": results.marks
        and {
            "level_errors_m": _describe_errors(results.marks.level_errors),
            "arrival_time_errors_s": _describe_errors(results.marks.arrival_errors),
            "dry_count": int(np.count_nonzero(results.marks.distances != 0)),
        },
        "refinement": refinement
        and {
            "cell_size_m": refinement.cell_size,
            "max_depth_rms_change_m": refinement.depth_rms_change,
            "quantities": [
                {"name": q.name, "unit": q.unit, "value": q.value, "refined": q.refined_value}
                for q in refinement.quantities
            ],
        },
        "warnings": results.warnings,
        "notes": inputs.notes,
    }
    return summary


def _describe_errors(errors: ErrorStatistics) -> dict[str, float]:
    """Convert error statistics to their stored keys."""
    return {"count": errors.count, "bias": errors.bias, "mae": errors.mae, "rmse": errors.rmse}

"""The tables, vector file and summary of a slide, its wave, the run-up and the overtopping."""

import math
from typing import Any

import numpy as np
import shapely

from crestline.core.data_origin import DataOrigin
from crestline.inundation.compute.error_factors import COVERAGE
from crestline.inundation.compute.outcomes import list_entry_values
from crestline.inundation.compute.overtopping import DamOvertopping
from crestline.inundation.compute.results import FloodResults
from crestline.inundation.writers.columns import Columns, round_values
from crestline.io.vector_output import encode_geojson

RUNUP_TABLE, RUNUP_VECTOR, OVERTOPPING_TABLE = "runup.csv", "runup.geojson", "overtopping.csv"


def tabulate_chain(results: FloodResults) -> dict[str, Columns]:
    """Tabulate the run-up profile and the dams' hydrographs.

    Parameters
    ----------
    results : FloodResults
        A finished run.

    Returns
    -------
    dict
        The columns of each table that the case has, by file name.
    """
    tables: dict[str, Columns] = {}
    if runup := results.runup:
        heights: Columns = {"runup_m": round_values(runup.heights)}
        if results.uncertainty:
            low, high = results.uncertainty.runup.compute_interval()
            estimates = results.uncertainty.runup.median * runup.heights
            heights["runup_estimate_m"] = round_values(estimates)
            heights["runup_lower_m"] = round_values(low * runup.heights)
            heights["runup_upper_m"] = round_values(high * runup.heights)
        decimals = 7 - math.floor(math.log10(1000 * results.model.inputs.grid.cell_width))
        tables[RUNUP_TABLE] = {
            "chainage_m": round_values(runup.chainages),
            "shoreline": runup.parts,
            "x": np.round(runup.x, decimals),
            "y": np.round(runup.y, decimals),
            **heights,
            "runup_level_m": round_values(runup.still_level + runup.heights),
            "limit_x": np.round(runup.limit_x, decimals),
            "limit_y": np.round(runup.limit_y, decimals),
            "arrival_time_s": round_values(runup.arrival_times),
            "in_slide_track": runup.is_in_slide_track,
            **DataOrigin.SIMULATED.build_column(len(runup.x)),
        }
    if results.dams:
        times = results.model.schedule.sample_times
        hydrographs: Columns = {"time_s": times}
        for dam in results.dams:
            hydrographs[f"{dam.name}_discharge_m3_s"] = round_values(dam.discharges)
            hydrographs[f"{dam.name}_volume_m3"] = round_values(dam.volumes)
        tables[OVERTOPPING_TABLE] = hydrographs | DataOrigin.SIMULATED.build_column(len(times))
    return tables


def encode_runup_points(columns: Columns, results: FloodResults) -> bytes:
    """Encode the run-up profile as GeoJSON points.

    Parameters
    ----------
    columns : dict
        The table `RUNUP_TABLE`.
    results : FloodResults
        Gives the CRS.

    Returns
    -------
    bytes
    """
    attributes = {name: list(values) for name, values in columns.items()}
    points = shapely.points(np.column_stack([columns["x"], columns["y"]]))
    return encode_geojson(np.atleast_1d(points), attributes, results.model.inputs.grid.crs)


def summarise_chain(results: FloodResults) -> dict[str, Any]:
    """Collect the keys of summary.json that describe the slide and its consequences.

    Parameters
    ----------
    results : FloodResults
        A finished run.

    Returns
    -------
    dict
        None under each key that the case does not have.
    """
    uncertainty, formulas = results.uncertainty, results.formulas
    return {
        "slide": _summarise_slide(results),
        "runup": _summarise_runup(results),
        "dams": {dam.name: _summarise_dam(dam, results) for dam in results.dams},
        "breach_start_times_s": results.breach_start_times,
        "generation_scatter": uncertainty
        and {
            "interval_coverage": COVERAGE,
            "bias": uncertainty.scatter.bias,
            "log_sd": uncertainty.scatter.log_sd,
            "runup_factor": uncertainty.runup.median,
            "grid_factor": uncertainty.grid_factor,
            "runup_log_sd": uncertainty.runup.log_sd,
            "row_count": uncertainty.scatter.row_count,
            "source": uncertainty.scatter.source,
        },
        "vaw_formulas": formulas
        and {
            "edition": 2019,
            "basin_limits_exceeded": formulas.basin_limits_exceeded,
            "channel_limits_exceeded": formulas.channel_limits_exceeded,
            "comparisons": [
                {
                    "quantity": row.quantity,
                    "distance_m": row.distance,
                    "direction_deg": row.direction_deg,
                    "simulated_m": row.simulated,
                    "basin_m": row.basin,
                    "channel_m": row.channel,
                }
                for row in formulas.rows
            ],
        },
    }


def _summarise_slide(results: FloodResults) -> dict[str, Any] | None:
    """Describe the slide's volume, its entry and its wave."""
    if (slide := results.slide) is None:
        return None
    motion, uncertainty = slide.motion, results.uncertainty
    return {
        "initial_volume_m3": motion.initial_volume,
        "final_volume_m3": motion.final_volume,
        "volume_balance_error": abs(motion.volume_error),
        "mass_kg": motion.mass,
        "initial_submerged_fraction": motion.initial_submerged_fraction,
        "displaced_fraction": motion.displaced_fraction,
        "final_speed_m_s": motion.final_speed,
        "max_speed_m_s": motion.max_speed,
        "rest_time_s": motion.rest_time,
        **list_entry_values(motion.entry),
        "lake_rise_m": slide.lake_rise,
        "wave_amplitude_m": slide.wave_amplitude,
        "wave_amplitude_interval_m": uncertainty
        and uncertainty.wave.compute_interval(slide.wave_amplitude),
    }


def _summarise_runup(results: FloodResults) -> dict[str, Any] | None:
    """Describe the highest run-up."""
    if (runup := results.runup) is None:
        return None
    return {
        "still_level_m": runup.still_level,
        "max_runup_m": runup.max_height,
        "max_runup_estimate_m": results.uncertainty
        and results.uncertainty.runup.median * runup.max_height,
        "max_runup_interval_m": results.uncertainty
        and results.uncertainty.runup.compute_interval(runup.max_height),
        "x": runup.x[runup.highest_index],
        "y": runup.y[runup.highest_index],
        "reaches_terrain_edge": runup.reaches_terrain_edge,
        "max_runup_with_slide_track_m": runup.heights.max(),
        "median_runup_m": np.median(runup.heights),
        "shoreline_length_m": runup.chainages[-1],
    }


def _summarise_dam(dam: DamOvertopping, results: FloodResults) -> dict[str, Any]:
    """Describe one dam's overtopping."""
    interval = results.uncertainty.dams.get(dam.name) if results.uncertainty else None
    return {
        "crest_level_m": dam.crest_level,
        "overtopping_volume_m3": dam.volume,
        "overtopping_volume_estimate_m3": interval and interval.median_volume,
        "overtopping_volume_interval_m3": interval and interval.volume,
        "peak_discharge_m3_s": dam.peak_discharge,
        "peak_discharge_estimate_m3_s": interval and interval.median_peak_discharge,
        "peak_discharge_interval_m3_s": interval and interval.peak_discharge,
        "overtopping_probability": interval and interval.probability,
        "critical_runup_factor": interval and interval.critical_factor,
        "start_time_s": dam.start_time,
        "peak_time_s": dam.peak_time,
        "max_crest_depth_m": dam.max_crest_depth,
        "downstream_area_m2": dam.downstream_area,
    }

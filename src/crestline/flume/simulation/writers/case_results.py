"""One case's results as JSON and CSV."""

import numpy as np

from crestline import __version__
from crestline.core.arrays import Floats
from crestline.core.data_origin import DataOrigin
from crestline.core.stored_keys import get_stored_values
from crestline.flume.recordings.gauges.writers import build_gauge_columns
from crestline.flume.simulation.compute.case_run import CaseRun
from crestline.flume.simulation.compute.gauge_analysis import analyse_simulated_gauges
from crestline.flume.simulation.compute.results import compute_discharge
from crestline.flume.simulation.compute.sea_state.control import list_array_numbers
from crestline.flume.simulation.compute.setup.wave_sources.periodic import PeriodicSource
from crestline.flume.simulation.writers.sweep_store import dump_case_settings
from crestline.flume.wave_analysis.campaign import MeasuredTest
from crestline.io.csv_output import format_csv
from crestline.io.json_output import encode_json
from crestline.io.output_directory import OutputSpec, list_figure_files

PROFILE_FILES = ("profiles.csv", *list_figure_files("profiles"))
VTK_FILES = ("vtk/simulated.pvd", "vtk/simulated_bed.vtu", "vtk/simulated_#.vtu")
CASE_OUTPUT = OutputSpec(
    "flume run",
    (
        *("report.html", "summary.json", "series.csv", "waves.csv", "animation.gif"),
        *list_figure_files("sequence", "runup", "gauges", "loads", "budgets", "descent"),
        *list_figure_files("sea_state"),
        *PROFILE_FILES,
        *VTK_FILES,
    ),
)


def encode_case_results(run: CaseRun) -> dict[str, bytes]:
    """Encode summary.json and series.csv, plus waves.csv and profiles.csv where they apply.

    Parameters
    ----------
    run : CaseRun
        Finished case.

    Returns
    -------
    dict[str, bytes]
        File contents by name.
    """
    record, plan = run.record, run.record.plan
    summary = {
        "data": DataOrigin.SIMULATED,
        **get_stored_values(run.results),
        "regime": run.regime,
        "ranges": run.ranges,
        "solver_cpu_s": run.solver_cpu_s,
        "sound_speed_m_s": plan.scheme.sound_speed,
        "toe_x_m": plan.bed.toe,
        "gauge_x_m": plan.gauges,
        "pressure_z_m": plan.case.gauges.pressure_z,
        "cautions": run.cautions,
        "notes": plan.notes,
        "case": dump_case_settings(plan),
        "crestline": __version__,
    }
    if isinstance(plan.source, PeriodicSource):
        summary["array_gauges"] = list(list_array_numbers(plan, plan.source))
        depths = plan.depth - plan.bed.interpolate_height(np.array(plan.gauges))
        summary["gauge_depth_m"] = depths.tolist()
    if run.refined:
        summary |= {"refined": run.refined, "refinement_change": run.changes}
    files = {
        "summary.json": encode_json(summary),
        "series.csv": _encode_csv(build_series_columns(run)),
    }
    if traces := analyse_simulated_gauges(record):
        test = MeasuredTest(run.name, traces, origin=DataOrigin.SIMULATED)
        files["waves.csv"] = format_csv(
            build_gauge_columns([test], with_test=False).items()
        ).encode()
    if record.profiles:
        profiles = {
            f"elevation_at_{time:g}_s_m": values for time, values in record.profiles.items()
        }
        files["profiles.csv"] = _encode_csv({"x_m": record.profile_x, **profiles})
    return files


def build_series_columns(run: CaseRun) -> dict[str, Floats]:
    """Build the numeric columns of series.csv.

    Parameters
    ----------
    run : CaseRun
        Finished case.

    Returns
    -------
    dict[str, Floats]
        Values by heading.
    """
    return run.record.series | {"discharge_m2_s": compute_discharge(run.record)}


def _encode_csv(columns: dict[str, Floats]) -> bytes:
    """Encode `columns` to seven significant digits, with a column that labels them simulated."""
    rounded = [
        (name, np.char.mod("%.7g", values).astype(float)) for name, values in columns.items()
    ]
    return format_csv(
        [*rounded, *DataOrigin.SIMULATED.build_column(len(rounded[0][1])).items()]
    ).encode()

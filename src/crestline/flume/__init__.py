"""Flume tests: simulated from a short case file, or reduced from a laboratory's recordings."""

from typing import TYPE_CHECKING

from crestline.core.lazy_exports import build_lazy_getattr

if TYPE_CHECKING:
    from crestline.flume.recordings.gauges.workflow import measure_waves as measure_waves
    from crestline.flume.recordings.rheometry.workflow import fit_rheology as fit_rheology
    from crestline.flume.recordings.sea_states.workflow import measure_spectrum as measure_spectrum
    from crestline.flume.recordings.video.workflow import measure_frames as measure_frames
    from crestline.flume.simulation.compute.sph.state import BlowUpError as BlowUpError
    from crestline.flume.simulation.workflow.case import run_case as run_case
    from crestline.flume.simulation.workflow.sweep import run_sweep as run_sweep

_EXPORTS = {
    "BlowUpError": "crestline.flume.simulation.compute.sph.state",
    "fit_rheology": "crestline.flume.recordings.rheometry.workflow",
    "measure_frames": "crestline.flume.recordings.video.workflow",
    "measure_spectrum": "crestline.flume.recordings.sea_states.workflow",
    "measure_waves": "crestline.flume.recordings.gauges.workflow",
    "run_case": "crestline.flume.simulation.workflow.case",
    "run_sweep": "crestline.flume.simulation.workflow.sweep",
}
__all__ = list(_EXPORTS)
__getattr__ = build_lazy_getattr(__name__, _EXPORTS)

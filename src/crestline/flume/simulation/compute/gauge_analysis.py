"""Wave analysis of simulated gauges, by the same method as for recorded gauges."""

from crestline.flume.settings.recordings import WaveSettings
from crestline.flume.simulation.compute.time_loop import SimulationRecord
from crestline.flume.wave_analysis.gauge_analysis import GaugeTrace, WaveGauge
from crestline.flume.wave_analysis.gauge_array import measure_gauges


def analyse_simulated_gauges(record: SimulationRecord) -> list[GaugeTrace]:
    """Measure the waves at each gauge. The still-water level is exact, so no offset is removed.

    Parameters
    ----------
    record : SimulationRecord
        Finished simulation.

    Returns
    -------
    list[GaugeTrace]
        One analysis per gauge; empty on a dry bed, or for a train of waves.
    """
    plan, time = record.plan, record.series["time_s"]
    if plan.case.wave.is_periodic:
        return []
    gauges = [
        WaveGauge(f"gauge_{number}_m", time, record.series[f"gauge_{number}_m"], plan.depth, x)
        for number, x in enumerate(plan.gauges if plan.depth else (), start=1)
    ]
    return measure_gauges(gauges, WaveSettings(zero=False))

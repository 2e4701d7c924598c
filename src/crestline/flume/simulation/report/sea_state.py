"""Figure of a run with regular or irregular waves."""

import math

import numpy as np
from matplotlib.figure import Figure

from crestline.flume.simulation.compute.sea_state.statistics import (
    select_analysed_rows,
    separate_analysed_waves,
)
from crestline.flume.simulation.compute.setup.wave_sources.periodic import PeriodicSource
from crestline.flume.simulation.compute.time_loop import SimulationRecord
from crestline.flume.wave_analysis.spectra import compute_spectral_parameters
from crestline.report.style import FIGURE_WIDTH, GREY, create_panels


def plot_sea_state(record: SimulationRecord, source: PeriodicSource) -> Figure:
    """Plot the incident and reflected waves, and the convergence of the mean discharge.

    Parameters
    ----------
    record : SimulationRecord
        Finished simulation.
    source : PeriodicSource
        Its source.

    Returns
    -------
    Figure
        A figure of the spectra, or of the elevations for regular waves; and of the running mean
        discharge if there is overtopping.
    """
    series, signal = record.series, source.signal
    time, rows = series["time_s"], select_analysed_rows(source, series["time_s"])
    volume = series["overtopping_m3_per_m"][rows] - series["overtopping_m3_per_m"][rows.start]
    has_overtopping = volume[-1] > record.plan.scheme.spacing**2 / 2
    figure, (axes, *others) = create_panels(2 if has_overtopping else 1, width=FIGURE_WIDTH)
    waves = separate_analysed_waves(record.plan, source, series)
    trains = {"Incident": waves.incident, "Reflected": waves.reflected}
    if len(signal.frequency) > 1:
        # The target passes through the same estimator, which lowers and widens a peak.
        # It starts at the same phase, since the taper weights the wave groups unequally.
        elevation = np.roll(signal.sample_elevation(len(volume)), -rows.start)
        target = compute_spectral_parameters(elevation, time[1])
        axes.plot(target.frequency, target.density, color=GREY, linestyle="--", label="Target")
        for label, elevation in trains.items():
            if len(elevation):
                spectrum = compute_spectral_parameters(elevation, time[1])
                axes.plot(spectrum.frequency, spectrum.density, label=label)
        axes.set(xlabel="Frequency [Hz]", ylabel="Variance density [m²/Hz]")
        axes.set_xlim(0, 3 / signal.period)
    else:
        for label, elevation in trains.items():
            shown = elevation[: math.ceil(4 * signal.period / time[1])]
            axes.plot(time[rows][: len(shown)], shown, label=label)
        axes.set(xlabel="Time [s]", ylabel="Surface elevation [m]")
    axes.legend()
    for axes in others:
        elapsed = time[rows] - time[rows.start]
        is_shown = elapsed > 3 * signal.period
        axes.plot(time[rows][is_shown], volume[is_shown] / elapsed[is_shown])
        axes.set(xlabel="Time [s]", ylabel="Running mean q [m³/s/m]")
        axes.set_ylim(bottom=0)
    return figure

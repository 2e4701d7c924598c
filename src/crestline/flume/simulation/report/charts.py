"""Figures of a simulation's time series and surface profiles."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from crestline.flume.simulation.compute.probes.recorder import ENERGY_SERIES
from crestline.flume.simulation.compute.results import compute_discharge, compute_work
from crestline.flume.simulation.compute.time_loop import SimulationRecord
from crestline.report.style import FIGURE_WIDTH, GREY, create_panels

_TIME = "Time [s]"
_SERIES_LABELS = {
    "runup_m": "Run-up [m]",
    "crest_depth_m": "Depth on the crest [m]",
    "discharge_m2_s": "Discharge [m³/s/m]",
    "overtopping_m3_per_m": "Overtopping volume [m³/m]",
    "wall_force_n_per_m": "Horizontal force [N/m]",
}


def _add_legend(axes: Axes) -> None:
    """Add a legend if `axes` has 1 to 12 labelled curves."""
    if 0 < len(axes.get_legend_handles_labels()[1]) <= 12:
        axes.legend()


def plot_gauges(record: SimulationRecord) -> Figure:
    """Plot the surface elevation at each gauge against time.

    Parameters
    ----------
    record : SimulationRecord
        Finished simulation.

    Returns
    -------
    Figure
        A figure with one curve per gauge.
    """
    figure, (axes,) = create_panels(1, width=FIGURE_WIDTH)
    draw_gauges(axes, record)
    return figure


def draw_gauges(axes: Axes, record: SimulationRecord) -> None:
    """Draw the surface elevation at each gauge against time.

    Parameters
    ----------
    axes : Axes
        Target axes.
    record : SimulationRecord
        Finished simulation.
    """
    for number, x in enumerate(record.plan.gauges, start=1):
        axes.plot(
            record.series["time_s"],
            record.series[f"gauge_{number}_m"],
            label=f"{number}: x = {x:.4g} m",
        )
    axes.set(xlabel=_TIME, ylabel="Surface elevation [m]")
    _add_legend(axes)


def plot_profiles(record: SimulationRecord) -> Figure:
    """Plot the surface elevation along the wetted part of the flume.

    Parameters
    ----------
    record : SimulationRecord
        Finished simulation.

    Returns
    -------
    Figure
        A figure with one curve per requested time.
    """
    figure, (axes,) = create_panels(1, width=FIGURE_WIDTH)
    draw_profiles(axes, record)
    return figure


def draw_profiles(axes: Axes, record: SimulationRecord) -> None:
    """Draw the surface profile at each requested time.

    Parameters
    ----------
    axes : Axes
        Target axes.
    record : SimulationRecord
        Finished simulation.
    """
    wet = record.profile_x < min(
        record.series["waterline_x_m"].max(), record.plan.right - record.plan.scheme.support
    )
    wet &= record.profile_x >= (0 if record.plan.case.slide else -np.inf)
    for time, elevation in record.profiles.items():
        axes.plot(record.profile_x[wet], elevation[wet], label=f"t = {time:g} s")
    axes.set(xlabel="x [m]", ylabel="Surface elevation [m]")
    _add_legend(axes)


def plot_runup(record: SimulationRecord) -> Figure:
    """Plot the run-up and any overtopping against time.

    Parameters
    ----------
    record : SimulationRecord
        Finished simulation.

    Returns
    -------
    Figure
        A figure of the run-up, plus crest depth, discharge and volume if there is overtopping.
    """
    names = ["runup_m"]
    if record.series["overtopping_m3_per_m"].any():
        names += ["crest_depth_m", "discharge_m2_s", "overtopping_m3_per_m"]
    figure, all_axes = create_panels(len(names), columns=2, height=2.1, width=FIGURE_WIDTH)
    for axes, name in zip(all_axes, names, strict=True):
        draw_series(axes, record, name)
    return figure


def draw_series(axes: Axes, record: SimulationRecord, name: str) -> None:
    """Draw one time series; the run-up with the crest level, if that is near.

    Parameters
    ----------
    axes : Axes
        Target axes.
    record : SimulationRecord
        Finished simulation.
    name : str
        Heading in series.csv.
    """
    series, plan = record.series, record.plan
    values = compute_discharge(record) if name == "discharge_m2_s" else series[name]
    axes.plot(series["time_s"], values)
    axes.set(xlabel=_TIME, ylabel=_SERIES_LABELS.get(name, name))
    freeboard = plan.bed.top - plan.depth
    if name == "runup_m" and plan.bed.has_crest and freeboard < 2 * values.max():
        axes.axhline(freeboard, color=GREY, linestyle="--", linewidth=0.8, label="Crest")
        _add_legend(axes)


def plot_loads(record: SimulationRecord) -> Figure:
    """Plot the horizontal force and the pressures on the face against time.

    Parameters
    ----------
    record : SimulationRecord
        Finished simulation.

    Returns
    -------
    Figure
        A figure with a force panel and a pressure panel.
    """
    series = record.series
    figure, (force, pressure) = create_panels(2)
    draw_series(force, record, "wall_force_n_per_m")
    pressure.plot(series["time_s"], series["wall_pressure_pa"], label="Maximum on the face")
    pressure.plot(series["time_s"], series["wall_mean_pressure_pa"], label="Running mean")
    for number, z in enumerate(record.plan.case.gauges.pressure_z, start=1):
        pressure.plot(
            series["time_s"], series[f"pressure_{number}_pa"], label=f"{number}: z = {z:g} m"
        )
    pressure.set(xlabel=_TIME, ylabel="Pressure [Pa]")
    _add_legend(pressure)
    return figure


def plot_budgets(record: SimulationRecord) -> Figure:
    """Plot the energy and mass balances against time.

    Parameters
    ----------
    record : SimulationRecord
        Finished simulation.

    Returns
    -------
    Figure
        A figure with an energy panel and a mass panel.
    """
    series, time = record.series, record.series["time_s"]
    figure, (energy, mass) = create_panels(2)
    changes = {
        name.partition("_")[0].capitalize(): series[name] - series[name][0]
        for name in ENERGY_SERIES
    }
    work_label = "Block's work" if record.plan.case.slide else "Paddle's work"
    gained = np.sum(list(changes.values()), axis=0)
    changes |= {work_label: compute_work(series), "Dissipated": compute_work(series) - gained}
    for label, values in changes.items():
        if values.any():
            energy.plot(time, values, label=label)
    energy.set(xlabel=_TIME, ylabel="Change of energy [J/m]")
    flume_mass, outflow_mass = series["mass_kg_per_m"], series["outflow_kg_per_m"]
    mass.stackplot(
        time, flume_mass, outflow_mass, labels=["In the flume", "Through the outlet"], alpha=0.6
    )
    mass.set(xlabel=_TIME, ylabel="Mass [kg/m]", ylim=(0, 1.05 * flume_mass[0]))
    energy.legend(ncols=3, loc="lower center", bbox_to_anchor=(0.5, 1), columnspacing=1)
    mass.legend(ncols=2, loc="lower center", bbox_to_anchor=(0.5, 1))
    return figure

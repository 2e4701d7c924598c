"""Record-level quality warnings: faults that no check of a single reading can detect."""

from crestline.core.timestamps import format_date
from crestline.port.compute.observations.gridded_gauge import GriddedGauge
from crestline.port.compute.observations.quality_control import compute_robust_std
from crestline.port.compute.observations.stations import compute_weekly_statistic, find_datum_step


def find_quality_warnings(gauge: GriddedGauge, first: int, flood_level: float) -> list[str]:
    """Warn of datum steps, time zone errors and rejected flood readings.

    Parameters
    ----------
    gauge : GriddedGauge
        Gauge on the time grid.
    first : int
        Start of the period to examine [Unix time, s].
    flood_level : float
        Flood level [m]; infinite if there is none.

    Returns
    -------
    list[str]
        Warning messages.
    """
    checked, warnings = gauge.checked.select_since(first), []
    if step := find_datum_step(checked.good):
        warnings.append(
            f"The level steps by {step[1]:+.1f} m around {format_date(step[0])}: check the datum."
        )
    times, weekly_std = compute_weekly_statistic(checked.surge, compute_robust_std)
    is_poor_fit = weekly_std > gauge.station.limits.max_weekly_std
    if (is_poor_fit[2:] & is_poor_fit[1:-1] & is_poor_fit[:-2]).any():
        warnings.append(
            f"In {is_poor_fit.sum()} weeks, starting {format_date(times[is_poor_fit][0])}, the"
            " readings do not follow the tide. Check their time zone and daylight saving time."
        )
    suspect = checked.suspect
    if len(exceedances := suspect.times[suspect.values >= flood_level]):
        warnings.append(
            f"{len(exceedances):,} readings over the flood level, the first on"
            f" {format_date(exceedances[0])}, failed the checks. They raise a watch, but are not"
            " counted as incidents. Inspect them."
        )
    return warnings

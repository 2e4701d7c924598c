"""Checks of a replay's alert states that several sites share."""

import numpy as np

from crestline.core.timestamps import HOUR
from crestline.port.compute.alerts.state_machine import WARNING
from crestline.port.compute.forecast.high_waters import find_high_waters
from tests.support.alert_metrics import compute_alert_metrics

MAX_CLEAR_AFTER_WARNING = 1


def check_alerts(checks, label, result, flood_level):
    """Require no early all-clear, and that the report agrees; return the `AlertMetrics`."""
    hindcast = result.result.hindcast
    readings = hindcast.conditions.gauge.checked.readings
    metrics = compute_alert_metrics(result.result.scores, readings, flood_level)
    skill, episodes = result.evaluation.skills["default"], result.episodes
    print(f"{label}: {metrics}")
    gauge, times = hindcast.conditions.gauge, hindcast.conditions.grid.compute_times()
    warned_rows = hindcast.rows[hindcast.alert[hindcast.rows - hindcast.slots[0]] == WARNING]
    tides = times[np.intersect1d(find_high_waters(gauge), warned_rows)]
    floods = readings.times[readings.values >= flood_level]
    is_dry = np.equal(*np.searchsorted(floods, [tides - 3 * HOUR, tides + 3 * HOUR]))
    print(f"{label}: {is_dry.sum()} of {len(tides)} high waters under a warning did not flood")
    checks.check_equal(f"{label}: false high waters", skill.false_high_waters, is_dry.sum())
    print(
        f"{label}: reported {skill.caught} hits, {skill.missed} misses, {skill.false_episodes} of"
        f" {skill.verified_episodes} warnings false, {skill.false_episodes_per_year.value:.1f} a"
        f" year; lead from {skill.shortest_lead_hours} h, median {skill.median_lead_hours.value} h;"
        f" {result.evaluation.datum_doubt}"
    )
    checks.check_range(
        f"{label}: floods with clear after the warning",
        metrics.clear_after_warning,
        maximum=MAX_CLEAR_AFTER_WARNING,
    )
    checks.check_equal(
        f"{label}: false warnings in episodes.csv",
        ((episodes.kind == "warning") & (episodes.outcome == "no incident")).sum(),
        skill.false_episodes,
    )
    return metrics

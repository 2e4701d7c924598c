"""Whitby (BODC), trained through 2012 and tested on 2013 to 2019."""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
import xarray
from scores.probability import brier_score
from sklearn.metrics import average_precision_score, fbeta_score

from crestline.port import fit_port, replay_port
from crestline.port.compute.alerts.state_machine import WARNING
from crestline.port.compute.evaluation.sparse.protocol import FULL_XGBOOST, SELECTED
from crestline.port.compute.evaluation.sparse.raised_episodes import (
    compute_episode_mask,
    find_false_episodes,
)
from validation.checks import CheckTable, parse_existing_path
from validation.port import alerts, scoring, sites

# The manual's RMSE of the peak [m], average precision, Brier skill and false episodes.
LIMITS = {
    "with-aberdeen": (0.0895, 0.8665, 0.565, 19),
    "without-aberdeen": (0.1025, 0.8265, 0.505, 22),
}
MIN_ALERT_AVERAGE_PRECISION = 0.225
# The manual's F2 of the paper's models under the paper's protocol, to its last digit.
PROTOCOL_F2, TRANSFER_F2, F2_TOLERANCE = {SELECTED: 0.70, FULL_XGBOOST: 0.75}, 0.65, 0.005
# Two implementations of one metric differ by rounding only.
METRIC_TOLERANCE_PERCENT = 1e-5


def fit_and_replay(settings_path):
    """Train through 2012 and return the replay of the later years."""
    model = fit_port(settings_path, until="2012-12-31", out=settings_path.parent / "fit").model
    return replay_port(
        model, settings_path, start="2013-01-01", out=settings_path.parent / "replay"
    )


def join_observations(result, observed):
    """Return the rows that have both the `observed` peak and a forecast in `result`."""
    frame = scoring.align_forecasts(result, observed.index).assign(observed=observed)
    print(f"{len(frame):,} rows, of which {frame.default.isna().sum()} are stale and excluded")
    return frame.dropna()


def count_false_episodes(hindcast):
    """Return each method's false episodes at its highest threshold with a POD of 90 %."""
    positive = hindcast.labels.positive[hindcast.rows]
    is_known = hindcast.labels.is_known[hindcast.rows]
    spans = np.searchsorted(
        hindcast.times, hindcast.incidents[hindcast.was_scored, None] + [-43200, 0]
    )
    counts = {}
    for name, candidate in hindcast.alerts_by_method.items():
        maxima = [candidate.probability[start:stop].max() for start, stop in spans]
        is_raised = candidate.probability >= np.quantile(maxima, 0.1, method="lower")
        counts[name] = len(find_false_episodes(is_raised, positive, is_known, hindcast.model.step))
        fraction = compute_episode_mask(is_raised, hindcast.model.step).mean()
        print(f"{name}: {counts[name]} false episodes at POD 90 %; time on alert {fraction:.1%}")
    return counts


def check_reported_metrics(checks, label, result):
    """Compare the report's AP, F2 and Brier score with scikit-learn and `scores`."""
    hindcast, skill = result.result.hindcast, result.evaluation.skills["default"]
    is_known = hindcast.labels.is_known[hindcast.rows]
    y = hindcast.labels.positive[hindcast.rows][is_known]
    probability = hindcast.alerts_by_method["default"].probability[is_known]
    brier = brier_score(*map(xarray.DataArray, (probability, y.astype(float))))
    for name, actual, expected in (
        ("AP", skill.average_precision.value, average_precision_score(y, probability)),
        (
            "F2",
            skill.f2,
            fbeta_score(
                y, hindcast.alert[hindcast.rows - hindcast.slots[0]][is_known] == WARNING, beta=2
            ),
        ),
        ("Brier score", skill.brier, float(brier)),
    ):
        checks.check_relative(
            f"{label}: reported {name}", actual, expected, METRIC_TOLERANCE_PERCENT
        )


def check_flood_level(checks, label, result, observed):
    """Check the forecasts of the peak, and of a level of 6.1 m."""
    max_rmse, min_average_precision, min_skill, max_false_episodes = LIMITS[label]
    frame = join_observations(result, observed)
    frame["label"] = frame.observed >= 6.1
    scoring.check_peaks(checks, label, frame, max_rmse)
    highest = frame[frame.tide >= frame.tide.quantile(0.9)]
    coverage = highest.observed.between(highest.peak_low_m, highest.peak_high_m).mean()
    checks.check_range(
        f"{label}: coverage, top decile of tides [%]",
        100 * coverage,
        *scoring.COVERAGE_RANGE,
        expected=90,
    )
    scoring.check_average_precision(checks, label, frame, min_average_precision)
    checks.check_range(
        f"{label}: Brier skill", scoring.compute_brier_skill("tide table", frame), min_skill
    )
    checks.check_range(
        f"{label}: false episodes at POD 90 %",
        count_false_episodes(result.result.hindcast)["default"],
        maximum=max_false_episodes,
    )
    check_reported_metrics(checks, label, result)
    if label == "with-aberdeen":
        metrics = alerts.check_alerts(checks, label, result, 6.1)
        checks.check_range(f"{label}: floods warned [%]", 100 * metrics.warned / metrics.floods, 95)
        checks.check_equal(f"{label}: floods at least watched", metrics.watched, metrics.floods)
        checks.check_range(
            f"{label}: false warnings a year", metrics.false_warnings / metrics.years, maximum=20
        )


def check_official_alerts(checks, result, observed, warnings_path):
    """Check the forecasts of the Environment Agency's alerts in the next 12 hours."""
    frame = join_observations(result, observed)
    issued = pd.read_excel(warnings_path, engine="calamine")
    issued = issued[issued.CODE.isin(sites.WHITBY_AREAS) & ~issued.TYPE.str.startswith("Update")]
    issue_times = pd.DatetimeIndex(issued.DATE).tz_localize("Europe/London").sort_values()
    next_issue = issue_times[issue_times.searchsorted(frame.index, "right")]
    frame["label"] = next_issue - frame.index <= pd.Timedelta(hours=12)
    print(f"{frame.label.mean():.1%} of the rows precede an alert")
    scoring.check_average_precision(checks, "official alerts", frame, MIN_ALERT_AVERAGE_PRECISION)


def check_protocol(checks, gauges, directory):
    """Check the paper's protocol through 2012, and its transfer to Aberdeen."""
    protocol = fit_port(
        sites.write_whitby_settings(directory / "protocol-whitby", gauges, upstream=False),
        until="2012-12-31",
        recipe="sparse",
        full=True,
        transfer=[sites.write_aberdeen_settings(directory / "aberdeen", gauges)],
        out=directory / "protocol",
    ).protocol
    for name, result in protocol.models.items():
        precision, f2 = result.compute_mean("average_precision"), result.compute_mean("f2")
        print(f"{name}: AP {precision:.3f}, F2 {f2:.3f}")
    print(pd.DataFrame(protocol.transfer).round(3))
    for name, expected in PROTOCOL_F2.items():
        checks.check_absolute(
            f"{name}: F2", protocol.models[name].compute_mean("f2"), expected, F2_TOLERANCE
        )
    checks.check_absolute(
        "transfer to Aberdeen: F2",
        protocol.transfer["Aberdeen"]["Whitby-fixed top-10"],
        TRANSFER_F2,
        F2_TOLERANCE,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("gauges", type=parse_existing_path, help=sites.GAUGES_HELP)
    parser.add_argument("warnings", type=parse_existing_path, help="the Agency's historic warnings")
    parser.add_argument("output_directory", type=Path)
    arguments, checks = parser.parse_args(), CheckTable()
    gauges, directory = arguments.gauges, arguments.output_directory
    observed = scoring.read_bodc_peaks(gauges / "whitby", "2013")
    for label in LIMITS:
        settings_path = sites.write_whitby_settings(
            directory / label, gauges, upstream=label == "with-aberdeen"
        )
        check_flood_level(checks, label, fit_and_replay(settings_path), observed)
    settings_path = sites.write_whitby_settings(directory / "alerts", gauges, arguments.warnings)
    check_official_alerts(checks, fit_and_replay(settings_path), observed, arguments.warnings)
    check_protocol(checks, gauges, directory)
    checks.print_and_exit()


if __name__ == "__main__":
    main()

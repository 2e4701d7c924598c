"""Score a replay against observations that are read independently of Crestline."""

from functools import partial

import numpy as np
import pandas as pd
from sklearn.isotonic import IsotonicRegression
from sklearn.metrics import average_precision_score

from validation.metrics import compute_rms

# The requirement for the 90 % prediction interval of the peak.
COVERAGE_RANGE = (86, 94)


def read_bodc_peaks(directory, start, hours=12):
    """Return the peak level [m] of the next `hours`, from the year `start` on.

    Rows are hourly, with the last 8 readings, 40 of the last 50 and 11/12 of the horizon valid.
    """
    pattern = r"\) (?P<time>\S+ \S{8})\s+(?P<level>-?[\d.]+)T?\s"
    lines = [
        line for path in sorted(directory.glob("*.txt")) for line in path.read_text().split("\n")
    ]
    rows = pd.Series(lines).str.extract(pattern).dropna().drop_duplicates("time")
    index = pd.to_datetime(rows.time, format="%Y/%m/%d %H:%M:%S", utc=True)
    level = pd.Series(rows.level.astype(float).to_numpy(), index).sort_index().asfreq("15min")
    is_valid = level.notna()
    is_scored = (is_valid.rolling(8).sum() == 8) & (is_valid.rolling(50).sum() >= 40)
    count = 4 * hours
    is_scored &= is_valid.rolling(count).sum().shift(-count) >= count * 11 // 12
    is_scored &= level.index.minute == 0
    return level.rolling(count, min_periods=1).max().shift(-count)[is_scored][start:]


def align_forecasts(result, index):
    """Return each method's probability and the peak forecast at the times in `index`."""
    hindcast = result.result.hindcast
    columns = {name: candidate.probability for name, candidate in hindcast.alerts_by_method.items()}
    columns["tide"] = hindcast.conditions.gauge.compute_tide_peak(0, 12 * 3600)[hindcast.rows]
    times = pd.to_datetime(hindcast.times, unit="s", utc=True)
    forecast = result.scores.set_index("time")[["peak_m", "peak_low_m", "peak_high_m"]]
    return pd.DataFrame(columns, times).reindex(index).join(forecast)


def format_bootstrap_interval(metric, frame):
    """Return `metric(frame)` and its 95 % interval, from a bootstrap of 15-day blocks."""
    rng = np.random.default_rng(0)
    blocks = list(frame.groupby((frame.index - frame.index[0]).days // 15).indices.values())
    samples = [
        metric(
            frame.iloc[np.concatenate([blocks[n] for n in rng.choice(len(blocks), len(blocks))])]
        )
        for _ in range(500)
    ]
    return "{:.3f} ({:.3f} to {:.3f})".format(metric(frame), *np.quantile(samples, [0.025, 0.975]))


def compute_average_precision(method, frame):
    """Return the average precision of the column `method` of `frame`."""
    return average_precision_score(frame.label, frame[method])


def compute_brier_skill(baseline, frame):
    """Return the Brier skill score of the default model over the column `baseline`."""
    return (
        1
        - ((frame.default - frame.label) ** 2).sum() / ((frame[baseline] - frame.label) ** 2).sum()
    )


def check_average_precision(checks, label, frame, minimum):
    """Require an average precision of `minimum`, and one above that of every baseline."""
    baselines = ("sparse", "tide plus persistence", "tide table", "context only")
    for method in ("default", *baselines):
        interval = format_bootstrap_interval(partial(compute_average_precision, method), frame)
        print(f"{label}: AP, {method}: {interval}")
    best_baseline = max(compute_average_precision(method, frame) for method in baselines)
    checks.check_range(
        f"{label}: AP",
        compute_average_precision("default", frame),
        max(minimum, best_baseline),
        expected=best_baseline,
    )


def check_peak_errors(checks, label, frame, max_rmse, max_coverage=COVERAGE_RANGE[1], known=()):
    """Require a peak RMSE of at most `max_rmse` [m], and a calibrated 90 % interval."""
    frame = frame.dropna(subset=["observed", "peak_m"])
    checks.check_range(
        f"{label}: RMSE of the peak [m]",
        compute_rms(frame.peak_m - frame.observed),
        maximum=max_rmse,
        expected=0,
        known=known,
    )
    is_covered = frame.observed.between(frame.peak_low_m, frame.peak_high_m)
    checks.check_range(
        f"{label}: coverage [%]",
        100 * is_covered.mean(),
        COVERAGE_RANGE[0],
        max_coverage,
        expected=90,
    )


def check_peaks(checks, label, frame, max_rmse):
    """Check the peak's errors, and print those of the tide table and the Brier skill."""
    check_peak_errors(checks, label, frame, max_rmse)
    print(f"{label}: RMSE of the tide table {compute_rms(frame.tide - frame.observed):.4f} m")
    frame = frame.assign(hindsight=IsotonicRegression().fit_transform(frame.tide, frame.label))
    for baseline in ("tide table", "hindsight"):
        interval = format_bootstrap_interval(partial(compute_brier_skill, baseline), frame)
        print(f"{label}: Brier skill over {baseline}: {interval}")

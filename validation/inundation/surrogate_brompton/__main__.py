"""The flood surrogate on the Brompton catchment, against the simulator and two measured peaks.

The tolerances were set before the surrogate was designed.
"""

import time
from dataclasses import replace

import numpy as np
import pandas as pd

from crestline.flood_surrogate.evaluation import evaluate_surrogate
from crestline.flood_surrogate.prediction import predict_flood
from crestline.flood_surrogate.site import SAMPLES_PER_HOUR
from crestline.inundation.compute.storm_design import design_storms
from validation.checks import CheckTable
from validation.inundation import surrogate_cases as cases

LEADS = (0, 6, 12, 24)
TEST_STORM_COUNT = 12
PEAK_LEAD_HOURS = 12


def predict_from_hour(model, storm, depth, hour):
    """Forecast from the simulated gauges up to `hour`, with all the rain known."""
    readings = depth.reshape(len(depth), -1)[: hour + 1, model.site.gauge_cells]
    return predict_flood(model, readings, *np.split(storm.forcing, [hour * SAMPLES_PER_HOUR + 1]))


def check_set_aside_storms(checks, model, storms):
    evaluation = evaluate_surrogate(model, storms)
    cases.print_scores(evaluation, LEADS)
    print(f"sound gauges left out in {evaluation.false_fault_rate:.1%} of the forecasts")
    scores = evaluation.scores
    errors = 100 * scores["surrogate"].relative_error
    checks.check_range("relative L2 error now [%]", errors[0], maximum=4)
    checks.check_range("at 24 h, with known rain [%]", errors[24], maximum=10)
    faulty_error = 100 * scores["gauge noise and one stuck gauge"].relative_error[0]
    checks.check_range("now, with noise and a stuck gauge [%]", faulty_error, maximum=8)
    for label, method in (("with", "surrogate"), ("without", "unknown future forcing")):
        coverage = 100 * scores[method].coverage
        print(f"coverage {label} future rain, by lead:", coverage[list(LEADS)].round(1))
        checks.check_range(f"coverage {label} future rain [%]", coverage.mean(), 85, 96)


def check_extreme_storm(checks, model, storm):
    errors = 100 * evaluate_surrogate(model, [storm]).scores["surrogate"].relative_error
    print(f"{storm.name}: {storm.forcing.sum() * 6e5:.0f} mm; L2 %", errors[list(LEADS)].round(1))
    checks.check_range(f"{storm.name}: error now [%]", errors[0], maximum=12)
    checks.check_range(f"{storm.name}: error at 24 h [%]", errors[24], maximum=12)
    hour = max(int(storm.forcing.argmax()) // SAMPLES_PER_HOUR - 3, 0)
    forecast = predict_from_hour(model, storm, storm.read_depth(), hour)
    checks.check_equal(f"{storm.name}: flagged 3 h before", not forecast.is_in_domain, True)


def check_peak_times(checks, model, storm, data):
    """Compare the hours of the outlet's peak: measured, simulated, and forecast 12 h before."""
    start = pd.Timestamp(cases.BROMPTON_FLOODS[storm.name])
    runoff = pd.read_csv(data / "discharge.csv", index_col=0, parse_dates=True).runoff_mm_h
    measured_time = runoff[start : start + pd.Timedelta(hours=cases.FLOOD_HOURS)].idxmax()
    measured = (measured_time - start) / pd.Timedelta(hours=1)
    depth, outlet = storm.read_depth(), model.site.gauge_cells[0]
    simulated = int(depth.reshape(len(depth), -1)[:, outlet].argmax())
    hour = round(measured) - PEAK_LEAD_HOURS
    maps = predict_from_hour(model, storm, depth, hour).compute_depth()
    predicted = hour + int(maps.reshape(len(maps), -1)[:, outlet].argmax())
    print(
        f"{storm.name}: measured peak {measured_time:%d %b %H:%M}; simulated"
        f" {simulated - measured:+.2f} h, predicted {predicted - measured:+.2f} h"
    )
    checks.check_absolute(
        f"{storm.name}: predicted against simulated peak [h]", predicted, simulated, 2
    )


def check_speed(checks, model, storm, simulation_time):
    """Time a day of maps against `simulation_time` [s] for a day."""
    depth, times = storm.read_depth(), []
    for hour in range(12, 24):
        started_at = time.process_time()
        forecast = predict_from_hour(model, storm, depth, hour)
        forecast.compute_depth()
        map_time = time.process_time() - started_at
        forecast.compute_interval()
        times.append((map_time, time.process_time() - started_at))
    map_time, interval_time = np.median(times, axis=0)
    print(
        f"a day: simulator {simulation_time:.1f} CPU s; surrogate {1e3 * map_time:.1f} ms, with"
        f" intervals {1e3 * interval_time:.1f} ms"
    )
    checks.check_range("speed over the simulator's", simulation_time / map_time, minimum=300)


if __name__ == "__main__":
    parser = cases.create_parser(__doc__)
    parser.add_argument("--fill-pits", action="store_true", help="fill the terrain's pits first")
    arguments, checks = parser.parse_args(), CheckTable()
    case_path, test_seed = cases.write_brompton_case(arguments.data, arguments.out), cases.TEST_SEED
    if arguments.fill_pits:
        cases.fill_case_pits(case_path)
        test_seed = cases.FILLED_TEST_SEED
    model, cache, training_time = cases.train_and_time(case_path, arguments)
    checks.check_range("training on two cores [min]", training_time / 60, maximum=10)
    design = cache.design_test_storms(TEST_STORM_COUNT, test_seed)
    storms = cache.simulate(design, arguments.jobs)
    check_set_aside_storms(checks, model, storms)
    day_time = np.mean([24 * cache.get_cpu_time(storm) / storm.hour_count for storm in design])
    check_speed(checks, model, storms[0], day_time)
    (largest,) = design_storms(cache.records, 1, seed=0)
    extreme = replace(largest, name="twice the largest storm", rain=2 * largest.rain)
    check_extreme_storm(checks, model, *cache.simulate([extreme], arguments.jobs))
    for storm in cache.simulate(cases.read_real_storms(arguments.data), arguments.jobs):
        check_peak_times(checks, model, storm, arguments.data)
    checks.print_and_exit()

"""The flood surrogate on synthetic storm tides at Hilo, against the simulator and the bathtub."""

import numpy as np

from crestline.flood_surrogate.fitting import fit_surrogate
from crestline.flood_surrogate.prediction import predict_flood
from crestline.flood_surrogate.site import SAMPLES_PER_HOUR, WET_DEPTH
from crestline.inundation.compute.storm_design import design_storms
from crestline.inundation.compute.training import create_site
from validation.checks import CheckTable
from validation.inundation import surrogate_cases as cases
from validation.metrics import compute_rms

TRAINING_STORM_COUNT, TEST_STORM_COUNT = 6, 2


def map_every_hour(model, storm, depth):
    """Map each hour after the first by each method."""
    site, maps = model.site, {"surrogate": [], "surrogate, gauge only": [], "bathtub": []}
    readings = depth.reshape(len(depth), -1)[:, site.gauge_cells]
    for hour in range(1, len(depth)):
        past = storm.forcing[: hour * SAMPLES_PER_HOUR + 1]
        for method, levels in (("surrogate", past), ("surrogate, gauge only", None)):
            forecast = predict_flood(model, readings[: hour + 1], levels, horizon_hours=0)
            maps[method].append(forecast.compute_depth()[0])
        maps["bathtub"].append(site.bathtub.compute_depth(past[-1]))
    return maps


if __name__ == "__main__":
    arguments, checks = cases.create_parser(__doc__).parse_args(), CheckTable()
    case_path = cases.write_hilo_case(arguments.data, arguments.out)
    cache = cases.StormCache(case_path, arguments.out)
    design = design_storms(cache.records, arguments.storms or TRAINING_STORM_COUNT, seed=0)
    site = create_site(cache.model, cache.records)
    model = fit_surrogate(site, cache.simulate(design, arguments.jobs))
    is_land, errors, hits = (model.site.bed > 0) & ~model.is_sea, {}, {}
    for storm in cache.simulate(cache.design_test_storms(TEST_STORM_COUNT), arguments.jobs):
        depth = storm.read_depth()
        expected = depth[1:, is_land]
        for method, maps in map_every_hour(model, storm, depth).items():
            actual = np.array(maps)[:, is_land]
            is_wet = np.maximum(actual, expected) > WET_DEPTH
            errors.setdefault(method, []).extend((actual - expected)[is_wet])
            hits.setdefault(method, []).extend(np.minimum(actual, expected)[is_wet] > WET_DEPTH)
    for method, values in errors.items():
        rmse, csi = 100 * compute_rms(values), np.mean(hits[method])
        print(f"{method:22} RMSE on wet land {rmse:.1f} cm, CSI {csi:.3f}")
    checks.check_range("RMSE on wet land [cm]", 100 * compute_rms(errors["surrogate"]), maximum=5)
    checks.print_and_exit()

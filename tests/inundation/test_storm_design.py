"""Training storms: their records, their design, and the model that simulates one."""

import tomllib

import numpy as np
import pytest

from crestline.core.errors import InputError
from crestline.inundation.compute.model import build_model
from crestline.inundation.compute.storm_design import design_storms
from crestline.inundation.compute.storm_model import apply_storm
from crestline.inundation.compute.storm_records import extract_records
from crestline.inundation.compute.training import create_site, create_training_storm
from crestline.inundation.readers.case import open_case, read_inputs
from crestline.inundation.workflow.storms import compute_terrain_digest
from tests.support.surrogate_cases import STORM_RATES, write_catchment_case, write_coast_case

MM_PER_HOUR = 1 / 3.6e6


@pytest.fixture
def catchment(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tomllib.loads(write_catchment_case(tmp_path).read_text())


@pytest.fixture
def coast(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tomllib.loads(write_coast_case(tmp_path).read_text())


def build_case_model(case):
    opened = open_case(case)
    return build_model(read_inputs(opened, opened.terrain.grid))


def test_first_storm_is_the_largest_event_scaled_by_one_and_a_half(catchment):
    storms = design_storms(extract_records(build_case_model(catchment)), 16, seed=0)
    first_event = storms[0].rain[np.argmax(storms[0].rain > 0) :][:36:6]
    assert first_event / MM_PER_HOUR == pytest.approx(1.5 * np.array(STORM_RATES[1:-1]))
    assert max(storm.rain.max() for storm in storms) == pytest.approx(18 * MM_PER_HOUR)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("rain", [{"file": "storm.csv"}, {"rate": "5 mm/h"}])
def test_single_storm_gives_a_varied_and_nested_design(catchment, rain, seed):
    records = extract_records(build_case_model(catchment | {"rain": rain}))
    storms = design_storms(records, 16, seed)
    rates = np.array([storm.rain for storm in storms])
    assert rates.min() == 0
    assert np.linalg.matrix_rank(rates / rates.max()) == 16
    assert min(storm.severity for storm in storms) < 0.5
    assert np.ptp([storm.roughness_factor for storm in storms]) > 0.3
    assert sum(any(storm.rain_pattern) for storm in storms) == 8
    assert np.array_equal([storm.rain for storm in design_storms(records, 8, seed)], rates[:8])


def test_uneven_rain_keeps_the_basin_mean_and_roughness_factors_multiply(catchment):
    catchment["terrain"]["manning_factor"] = 2
    model = build_case_model(catchment)
    storm = design_storms(records := extract_records(model), 2, seed=0)[1]
    storm_model = build_model(apply_storm(model, records, storm))
    rates = storm_model.problem.rain.read_rates(int(storm.rain.argmax()) - 1)
    assert rates.mean() == pytest.approx(storm.rain.max(), rel=1e-5)
    assert rates.max() > 1.1 * rates.min()
    assert storm_model.inputs.manning == pytest.approx(0.05 * 2 * storm.roughness_factor)


@pytest.mark.parametrize("seed", range(5))
def test_storm_tides_start_at_rest_and_reach_their_severity(coast, seed):
    records = extract_records(build_case_model(coast))
    for storm in design_storms(records, 10, seed):
        assert storm.level[0] == 0
        assert storm.level.max() == pytest.approx(storm.severity * records.level.max(), rel=0.02)


def test_river_storm_is_the_total_of_the_inflows_with_their_base_flow(catchment, tmp_path):
    (tmp_path / "flow.csv").write_text("time [h],discharge [m3/s]\n0,5\n6,105\n20,5\n36,5\n")
    del catchment["rain"]
    catchment["inflow"] = [
        {"file": "flow.csv", "x": 500, "y": 2500},
        {"discharge": 7, "x": 1500, "y": 2500},
    ]
    model = build_case_model(catchment)
    storm = design_storms(records := extract_records(model), 1, seed=0)[0]
    forcing = create_training_storm(model, records, storm, None).forcing
    inflows = apply_storm(model, records, storm).inflow_series
    assert create_site(model, records).kind == "river"
    assert (forcing.min(), forcing.max()) == pytest.approx((12, 12 + 1.5 * 100))
    assert forcing == pytest.approx(inflows[0].values + inflows[1].values)


def test_rain_on_a_coast_is_the_input_unless_the_level_is_chosen(coast):
    model = build_case_model(coast | {"rain": {"rate": "5 mm/h"}})
    assert extract_records(model).forcing == "rain"
    storms = design_storms(extract_records(model, "level"), 2, seed=0)
    assert all(storm.rain.any() and storm.level.any() for storm in storms)
    with pytest.raises(InputError, match="no record for forcing = 'inflow'"):
        extract_records(model, "inflow")


def test_cases_without_a_storm_record_or_a_gauge_are_refused(catchment, coast, tmp_path):
    with pytest.raises(InputError, match="no record from which to draw storms"):
        extract_records(build_case_model(catchment | {"rain": {"rate": 0}}))
    model = build_case_model(catchment | {"gauge": []})
    with pytest.raises(InputError, match="no gauge"):
        create_site(model, extract_records(model))
    rows = "".join(f"{time},{np.sin(time / 100):.3f}\n" for time in range(0, 3601, 30))
    (tmp_path / "tide.csv").write_text("time [s],level [m]\n" + rows)
    with pytest.raises(InputError, match="hourly maps cannot resolve"):
        extract_records(build_case_model(coast | {"duration": 3600}))


def test_storms_are_reused_for_other_gauges_but_not_for_other_roughness(catchment):
    def compute_digest(**changes):
        opened = open_case(catchment | changes)
        read_inputs(opened, opened.terrain.grid)
        return compute_terrain_digest(opened)

    assert compute_digest(gauge=catchment["gauge"][:1], title="New") == compute_digest()
    assert compute_digest(terrain={"file": "valley.tif", "manning": 0.06}) != compute_digest()

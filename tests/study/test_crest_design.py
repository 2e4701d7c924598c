import io
import shlex
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from crestline.cli.main import app
from crestline.core.errors import AssumptionWarning, InputError, OutOfRangeWarning
from crestline.study import design_crest, run_study
from crestline.study.compute.design.model_freeboard import find_last_exceedance
from tests.support.displays import assert_result_displays, draw_plot

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
DIKE = {"discharge": "1 l/s/m", "wave_height": 2, "period": 5, "cot_slope": 3}


def compute_period(wave_height, steepness):
    return float(np.sqrt(2 * np.pi * wave_height / (9.81 * steepness)))


@pytest.fixture(scope="module")
def laboratory_model():
    """Fit a model to q/√(g Hm0³) = 0.2 exp(−2.6 Rc/Hm0), in centimetres and litres."""
    rng = np.random.default_rng(0)
    height, relative_freeboard = rng.uniform(0.08, 0.2, 36), rng.uniform(0.5, 3.5, 36)
    discharge = 0.2 * np.exp(-2.6 * relative_freeboard) * np.sqrt(9.81 * height**3)
    table = {
        "Hm0 [cm]": 100 * height,
        "Rc [cm]": 100 * height * relative_freeboard,
        "q [l/s/m]": 1000 * discharge * rng.lognormal(0, 0.1, 36),
    }
    return run_study(pd.DataFrame(table), target="q", scale_by="Hm0").predictor


@pytest.mark.parametrize(
    ("discharge", "changes", "expected"),
    [
        (0.8414, {}, 5),
        (2.546, {"wave_height": "250 cm"}, 5),
        (7.097, {"period": 7}, 5),
        (0.3253, {"wave_angle_deg": -30}, 5),
        (0.2212, {"berm_width": 2, "berm_depth": 1}, 5),
        (2.132, {"roughness": 0.45}, 2),
        (0.3672, {"roughness": 0.45, "wave_angle_deg": 30, "is_rubble_mound": True}, 2),
    ],
)
def test_design_freeboard_matches_deltares_toolbox(discharge, changes, expected):
    # The toolbox's test values, to four digits; the search grid has steps of 0.06 %.
    result = design_crest(**DIKE | changes | {"discharge": f"{discharge} l/s/m"})
    assert result.design.freeboard == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({}, 6.515),
        ({"period": 12}, 6.898),
        ({"wave_angle_deg": 30}, 6.085),
        ({"roughness": 0.45}, 3.175),
        ({"berm_width": 5, "berm_depth": 1}, 6.176),
        ({"berm_width": 5, "berm_depth": -0.5}, 5.864),
    ],
)
def test_design_runup_matches_deltares_toolbox(changes, expected):
    # Its TAW (2002) values, whose maximum 4.3 − 1.6/√ξ is 0.8 % above 1.07 (4 − 1.5/√ξ).
    result = design_crest(**DIKE | {"period": 8} | changes)
    assert result.design.runup == pytest.approx(expected, rel=0.01)


@pytest.mark.parametrize(
    ("discharge", "wave_height", "steepness", "depth", "expected"),
    [
        (0.059, 2.53, 0.057, 10.28, 5.94),
        (0.429, 2.22, 0.0497, 4.97, 5.67),
        (0.35, 1.56, 0.0278, 3.43, 7.21),
        (16.2, 1.56, 0.0278, 3.43, 1.999),
    ],
)
def test_wall_freeboard_matches_case_studies(discharge, wave_height, steepness, depth, expected):
    # EurOtop's case studies 6 and 12, as in the tests of the package breakwater, to three digits.
    result = design_crest(
        discharge=f"{discharge} l/s/m",
        wave_height=wave_height,
        period=compute_period(wave_height, steepness),
        cot_slope=0,
        depth=depth,
    )
    assert result.mean.freeboard == pytest.approx(expected, rel=2e-3)


def test_rubble_mound_freeboard_matches_case_study():
    # EurOtop's case study 8, as in the tests of the package breakwater, to three digits.
    result = design_crest(
        discharge="21 l/s/m",
        wave_height=4.9,
        period=compute_period(4.9, (1 / (1.5 * 3.89)) ** 2),
        cot_slope=1.5,
        roughness=0.44,
        is_rubble_mound=True,
    )
    assert result.design.freeboard == pytest.approx(5.61, rel=2e-3)


@pytest.mark.parametrize("cot_slope", [0.5, 1, 1.5])
def test_steep_slope_has_freeboard_of_non_breaking_waves(cot_slope):
    # The Deltares toolbox's test value for equation 5.13, which does not depend on the slope.
    changes = {"discharge": "7.097 l/s/m", "period": 7, "cot_slope": cot_slope, "depth": 10}
    assert design_crest(**DIKE | changes).design.freeboard == pytest.approx(5, rel=1e-3)


@pytest.mark.parametrize("is_rubble_mound", [True, False])
def test_recommended_freeboard_of_armour_grows_with_period(is_rubble_mound):
    # On CLASH's rubble mounds, EurOtop's mean freeboard is a fifth too low for s near 0.02.
    case = DIKE | {"cot_slope": 2, "roughness": 0.4, "is_rubble_mound": is_rubble_mound}
    steep, long = (design_crest(**case | {"period": compute_period(2, s)}) for s in (0.05, 0.02))
    assert long.recommended.freeboard > 1.25 * long.mean.freeboard
    assert long.recommended.freeboard > 1.2 * steep.recommended.freeboard


def test_recommended_freeboard_is_at_least_design_value_and_within_interval():
    rng = np.random.default_rng(0)
    for cot_slope, roughness in [(0, 1), (3, 1), (1.5, 0.4)] * 10:
        result = design_crest(
            discharge=f"{10 ** rng.uniform(-2, 3)} l/s/m",
            wave_height=2,
            period=compute_period(2, rng.uniform(0.002, 0.1)),
            cot_slope=cot_slope,
            roughness=roughness,
            depth=rng.uniform(2, 12),
        )
        estimate = result.recommended
        heights = [estimate.lower, result.design.freeboard, estimate.freeboard, estimate.upper]
        assert heights == sorted(heights)


def test_storm_wall_scales_freeboard_by_its_factor():
    case = DIKE | {"period": 8}
    freeboard = design_crest(**case, storm_wall_height=1).design.freeboard
    expected = design_crest(**case).design.freeboard * np.exp(-0.56 / freeboard)
    assert freeboard == pytest.approx(expected, rel=2e-3)


def test_storm_wall_has_no_effect_on_breaking_waves():
    actual = design_crest(**DIKE, storm_wall_height=3).design.freeboard
    assert actual == design_crest(**DIKE).design.freeboard


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"period": 15}, "sm-1,0 = 0.00569 is below 0.01"),
        ({"depth": 1}, "h/Hm0 = 0.5 is below 1"),
        ({"cot_slope": 12}, "cot α = 12 is above 8"),
        ({"discharge": "1 m3/s/m"}, "even at zero freeboard"),
        ({"discharge": "0.001 l/s/m"}, "below 1e-06"),
        ({"cot_slope": 0.2, "depth": 3}, "impulsive"),
        ({"period": 8, "storm_wall_height": 6}, "hwall/Rc"),
    ],
)
def test_case_outside_validity_range_is_flagged(changes, reason):
    with pytest.warns(OutOfRangeWarning, match=reason):
        result = design_crest(**DIKE | changes)
    assert not result.design.in_domain


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"discharge": 1}, "discharge needs a unit"),
        ({"wave_height": 200}, "breaking limit"),
        ({"wave_height": -2}, "wave_height must be positive"),
        ({"wave_angle_deg": 270}, "not from north"),
        ({"roughness": 1.5}, "roughness"),
        ({"berm_width": 5}, "both berm_width and berm_depth"),
        ({"cot_slope": 0.33}, "depth is needed"),
        ({"cot_slope": 0, "depth": 5, "roughness": 0.5}, "roughness has no formula"),
        ({"at": {"h": 1}}, "need a model"),
    ],
)
def test_invalid_case_raises(changes, message):
    with pytest.raises(InputError, match=message):
        design_crest(**DIKE | changes)


def test_model_freeboard_matches_generating_law_at_prototype_scale(laboratory_model):
    # The noise of 10 % in q is 1.3 % in the freeboard.
    estimate = design_crest(laboratory_model, **DIKE).model
    assert estimate.freeboard == pytest.approx(2 * np.log(200 * np.sqrt(9.81 * 8)) / 2.6, rel=0.03)
    assert estimate.lower < estimate.freeboard < estimate.upper
    assert estimate.in_domain


@pytest.mark.parametrize("changes", [{"discharge": "0.001 l/s/m"}, {"roughness": 0.7}])
def test_model_is_flagged_for_untested_case(laboratory_model, changes):
    assert not design_crest(laboratory_model, **DIKE | changes).model.in_domain


def test_model_without_skill_is_flagged(laboratory_model):
    cautions = replace(laboratory_model.cautions, no_skill="the model has no skill")
    with pytest.warns(AssumptionWarning, match="Do not use"):
        result = design_crest(replace(laboratory_model, cautions=cautions), **DIKE)
    assert not result.model.in_domain


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"at": {"Hm0": 10}}, "the case's wave_height"),
        ({"columns": {"height": "Hm0"}}, "no quantity 'height'"),
        ({"columns": {"period": "Hm0"}}, "needs a unit such as s"),
        ({"columns": {"depth": "Hm0"}}, "also needs 'Hm0'"),
    ],
)
def test_inconsistent_model_input_raises(laboratory_model, options, message):
    with pytest.raises(InputError, match=message):
        design_crest(laboratory_model, **DIKE, **options)


def test_model_of_another_quantity_raises(laboratory_model):
    with pytest.raises(InputError, match="is used as discharge"):
        design_crest(replace(laboratory_model, target_unit="m"), **DIKE)


@pytest.mark.parametrize(
    ("is_exceeded", "in_domain", "expected"),
    [
        ("10100010", "11111000", 2),
        ("11110010", "11100000", 3),
        ("10100000", "00000000", 2),
        ("10111111", "11110000", None),
    ],
)
def test_find_last_exceedance_selects_safe_crossing(is_exceeded, in_domain, expected):
    flags = [np.array(list(text)) == "1" for text in (is_exceeded, in_domain)]
    assert find_last_exceedance(*flags) == expected


def test_command_prints_each_method(laboratory_model, tmp_path, capsys):
    laboratory_model.save(tmp_path / "model.crest")
    options = '--discharge "0.8414 l/s/m" --wave-height 2 --period 5 --cot-slope 3 --water-level 4'
    arguments = ["study", "crest", str(tmp_path / "model.crest"), *shlex.split(options)]
    app(arguments, standalone_mode=False)
    table = pd.read_csv(io.StringIO(capsys.readouterr().out))
    expected = ["Recommended", "EurOtop 2018, design", "EurOtop 2018, mean", "Model"]
    assert table.method.tolist() == expected
    assert table["crest_level [m]"][1] == pytest.approx(9, abs=0.005)


def test_design_displays_and_plots_each_method(laboratory_model):
    result = design_crest(laboratory_model, **DIKE | {"roughness": 0.7})
    assert_result_displays(result, result.design.method, *result.model.reasons)
    bars = draw_plot(result.plot_freeboards).patches
    assert [bar.get_width() for bar in bars] == [item.freeboard for item in result.estimates]
    assert bars[-1].get_hatch()

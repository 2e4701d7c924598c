"""Cautions reach predictions and sweeps, and a sweep runs at the user's scale."""

import ast
import io
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import crestline.flume
from crestline.core.errors import AssumptionWarning, InputError
from crestline.demos.data import read_demo_files
from crestline.io.tables import read_table
from crestline.learn.fitting.hybrid import fit_hybrid
from crestline.learn.metrics import compute_regression_metrics
from crestline.study import load_model, what_if
from crestline.study.compute.analysis.target_analysis import build_predictor
from crestline.study.compute.dataset.columns import add_declared_settings, build_study_columns
from crestline.study.compute.planning import plan_studies
from crestline.study.settings import StudySettings
from crestline.tables.declarations import FLUME_KNOWN_ERRORS
from crestline.tables.known_errors import find_known_errors

pytestmark = pytest.mark.filterwarnings("ignore::crestline.core.errors.AssumptionWarning")
RELEASED_CAUTION = (
    "A wave that breaks onto a wall throws a jet thinner than the particles. In the one such test,"
    " the flume's run-up was 35 % too low."
)


def fit_predictor(frame, **options):
    """Fit the default model without cross-validating it."""
    table = read_table(frame)
    settings = add_declared_settings(table, StudySettings(**options))
    (plan,) = plan_studies(build_study_columns(table, settings), settings)
    return build_predictor(plan, fit_hybrid(plan.dataset.sample, 0)[0])


def build_sweep(caution=""):
    height = np.linspace(0.05, 0.11, 12)
    runup = 6 * height**1.3 * np.random.default_rng(0).lognormal(0, 0.01, 12)
    columns = {"wave_height_m": height, "incident_height_m": height, "runup_m": runup}
    return pd.DataFrame({"data": "simulated", **columns, "cautions": [""] * 7 + [caution] * 5})


@pytest.fixture(scope="module")
def breaking():
    return fit_predictor(build_sweep(RELEASED_CAUTION), target="runup_m")


@pytest.fixture(scope="module")
def dike():
    # q/√(g Hm0³) = 0.2 exp(−2.6 Rc/Hm0), the TAW (2002) formula for non-breaking waves.
    rng = np.random.default_rng(0)
    height, freeboard = rng.uniform(0.08, 0.16, 60), rng.uniform(1, 3.5, 60)
    discharge = 0.2 * np.exp(-2.6 * freeboard) * np.sqrt(9.81 * height**3)
    frame = pd.DataFrame(
        {
            "Hm0 [m]": height,
            "Rc [m]": freeboard * height,
            "h [m]": height * rng.uniform(3, 6, 60),
            "q [m3/s/m]": discharge * rng.lognormal(0, 0.05, 60),
        }
    )
    return fit_predictor(frame, target="q", scale_by="Hm0")


CASES = pd.DataFrame({"wave_height_m": [0.06, 0.1]})


def test_known_error_widens_only_affected_intervals(breaking, tmp_path):
    breaking.save(tmp_path / "model.crest")
    plain = replace(breaking, cautions=type(breaking.cautions)()).predict(CASES)
    actual = load_model(tmp_path / "model.crest").predict(CASES)
    np.testing.assert_allclose(actual.upper / plain.upper, [1, 1 / 0.65])
    assert ["35 % too low" in text for text in actual.caution] == [False, True]


def test_what_if_warns_of_known_error(breaking):
    with pytest.warns(AssumptionWarning, match="35 % too low"):
        what_if(breaking, {"wave_height_m": None})


def test_error_of_unknown_size_clears_domain_flag():
    predictor = fit_predictor(build_sweep("3 particles entered a wall."), target="runup_m")
    in_domain = what_if(predictor, {"wave_height_m": None}).sweep["in_domain"]
    assert (in_domain[0], in_domain[-1]) == (True, False)


@pytest.mark.parametrize(
    ("file_name", "heading", "expected"),
    [
        ("dam_break_campaign.csv", "runup_m", (-0.43, 0.4)),
        ("landslide_campaign.csv", "amplitude_m", (-0.3, 0.45)),
        ("landslide_campaign.csv", "H", (-0.3, 0.45)),
    ],
)
def test_packaged_campaign_has_known_error_in_every_row(file_name, heading, expected):
    frame = pd.read_csv(io.StringIO(read_demo_files(file_name)[file_name]))
    (error,) = find_known_errors(read_table(frame), heading)
    assert error.mask.all()
    assert np.all(error.bounds == expected)


@pytest.mark.parametrize(("caution", "expected"), [("", 0), ("Not recorded.", 5)])
def test_only_rows_without_recorded_cautions_get_inferred_error(caution, expected, tmp_path):
    build_sweep(caution).to_csv(tmp_path / "table.csv", index=False)
    errors = find_known_errors(read_table(tmp_path / "table.csv"), "runup_m")
    assert sum(error.mask.sum() for error in errors) == expected


def test_fast_slide_without_cautions_gets_slide_error_bounds():
    frame = pd.DataFrame(
        {"data": "simulated", "incident_height_m": 0.1, "amplitude_m": 0.1, "Fr": [2.0, 3.0]}
    )
    errors = find_known_errors(read_table(frame), "amplitude_m")
    assert {error.bounds[0, 1]: error.mask.tolist() for error in errors} == {
        0.45: [True, False],
        1.4: [False, True],
    }


def test_sea_state_that_missed_its_target_has_error_of_unknown_size():
    frame = build_sweep("The incident waves missed their target: 0.1 m against 0.12 m.")
    (error,) = find_known_errors(read_table(frame.assign(ru2_m=frame.runup_m)), "ru2_m")
    assert error.bounds is None


def test_error_column_propagates_through_derived_target():
    frame = build_sweep("Coarse grid.").assign(known_error_min=[0] * 7 + [-0.5] * 5)
    predictor = fit_predictor(frame, target="square", derive={"square": "runup_m^2"})
    (caution,) = predictor.cautions.row_cautions
    np.testing.assert_allclose(caution.margins, [[0, 3]] * 5)  # twice the run-up, squared
    assert caution.text.endswith("Coarse grid.")


def test_error_column_rejects_percentage_without_unit():
    with pytest.raises(InputError, match=r"known_error_min.*above -1, got -35"):
        fit_predictor(build_sweep().assign(known_error_min=-35), target="runup_m")


# Only stored tables contain these warnings, or they are inferred for a row that has none.
RELEASED_PHRASES = {
    ("breaks or splashes",),
    ("40 % too high",),
    ("wave of unrecorded regime",),
    ("slide without cautions",),
}


@pytest.mark.parametrize(
    "error",
    [error for error in FLUME_KNOWN_ERRORS if error.phrases not in RELEASED_PHRASES],
    ids=lambda error: error.phrases[0],
)
def test_known_error_matches_a_current_flume_warning(error, flume_strings):
    # One warning is assembled from parts.
    phrases = [phrase.removeprefix("stopped before the ") for phrase in error.phrases]
    assert any(phrase in flume_strings for phrase in phrases)


@pytest.fixture(scope="module")
def flume_strings():
    directory = Path(crestline.flume.__file__).parent / "simulation" / "compute"
    paths = [*directory.rglob("*warnings.py"), *directory.rglob("*checks.py")]
    paths.append(directory / "sea_state" / "statistics.py")
    nodes = [node for path in paths for node in ast.walk(ast.parse(path.read_text("utf-8")))]
    return "\n".join(str(node.value) for node in nodes if isinstance(node, ast.Constant))


def test_model_without_skill_marks_every_case(dike):
    predictor = replace(dike, cautions=replace(dike.cautions, no_skill="it has no skill"))
    with pytest.warns(AssumptionWarning, match="no skill"):
        assert not what_if(predictor, {"Rc": None}).sweep["in_domain"].any()


def test_what_if_scales_ranges_and_held_inputs(dike):
    crossings = what_if(dike, {"Rc": None}, at={"Hm0": 2.5}, limit=0.001).crossings
    expected = -2.5 / 2.6 * np.log(0.001 / (0.2 * np.sqrt(9.81 * 2.5**3)))
    # 5 % scatter in q moves the crossing by under 1 %.
    assert crossings["Rc [m]"][-1] == pytest.approx(expected, rel=0.02)
    assert crossings["in_domain"].all()


def test_what_if_infers_scale_when_reference_length_is_varied(dike):
    result = what_if(dike, {"Hm0": None}, at={"Rc": 6})
    assert result.sweep["in_domain"].mean() > 0.2


def test_bias_is_predicted_minus_measured():
    metrics = compute_regression_metrics(np.array([1.0, 3.0]), np.array([0.9, 2.7]))
    assert (metrics.bias, metrics.percent_bias) == pytest.approx((-0.2, -10))

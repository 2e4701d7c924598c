import io
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from crestline.core.errors import InputError
from crestline.demos import run_demo


def run_cli(*arguments, python_options=()):
    command = [sys.executable, *python_options, "-m", "crestline", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, encoding="utf-8")


@pytest.mark.parametrize("name", ["example", "terrain-case", "data", "unknown"])
def test_run_demo_refuses_module_that_is_no_demo(name, tmp_path):
    with pytest.raises(InputError, match="There is no demo"):
        run_demo(name, out=tmp_path)


def test_demo_model_predicts_new_cases(tmp_path):
    demo = run_cli("demo", "--out", tmp_path)
    assert demo.returncode == 0 and f"Report: {tmp_path / 'report.html'}" in demo.stdout
    assert "Simulated" in demo.stdout
    assert "Simulated" in (tmp_path / "report.html").read_text("utf-8")
    process = run_cli("study", "predict", tmp_path / "model.crest", tmp_path / "new_cases.csv")
    result = pd.read_csv(io.StringIO(process.stdout))
    assert result.in_domain.tolist() == [True, True, False, False]
    assert "simulated data" in process.stderr
    # The second case is the first at 100 times the size; the first lies among the campaign's.
    campaign = pd.read_csv(tmp_path / "dam_break_campaign.csv")
    near = (campaign.reservoir_depth_m - 0.25).abs().lt(0.03) & campaign.reservoir_length_m.gt(0.17)
    assert result.prediction[:2].tolist() == pytest.approx(
        campaign.runup_m[near].mean() * np.array([1, 100]), rel=0.1
    )


def test_predict_echoes_inputs_and_explain_is_additive(fitted_study, write_file):
    cases = write_file("id;height [cm];depth [m];surface;prediction\n007;5,5;0,4;rough;=1+1\n")
    model = fitted_study[1] / "model.crest"
    header, row = run_cli("study", "predict", model, cases).stdout.splitlines()
    assert header.startswith(
        "id,height [cm],depth [m],surface,prediction (input),prediction,lower,upper,in_domain"
    )
    assert row.startswith("007,5.5,0.4,rough,'=1+1,0.0")
    explanation = pd.read_csv(io.StringIO(run_cli("study", "explain", model, cases).stdout))
    assert list(explanation)[:6] == [
        "prediction",
        "scale",
        "base",
        "shap_height",
        "shap_depth",
        "shap_surface",
    ]
    assert np.exp(explanation.iloc[0, 2:6].sum()) == pytest.approx(float(row.split(",")[5]))


def test_input_error_exits_2_without_traceback(fitted_study):
    process = run_cli("study", "fit", fitted_study[1] / "runs.csv", "--target", "runp")
    assert (process.returncode, process.stdout) == (2, "")
    assert process.stderr.startswith(
        "Error: No column 'runp' in runs.csv. Did you mean 'runup [m]'?"
    )
    assert "Traceback" not in process.stderr


def test_help_and_predict_skip_heavy_imports(fitted_study):
    def list_imports(*arguments):
        lines = run_cli(*arguments, python_options=["-X", "importtime"]).stderr.splitlines()
        return {line.split("|")[-1].strip() for line in lines}

    assert "numpy" not in list_imports("--help")
    modules = list_imports(
        "study", "predict", fitted_study[1] / "model.crest", fitted_study[1] / "runs.csv"
    )
    assert "numpy" in modules
    assert not modules & {"sklearn", "catboost", "xgboost", "pandas", "matplotlib", "pint"}


def test_what_if_and_next_print_csv(fitted_study):
    model = fitted_study[1] / "model.crest"
    process = run_cli(
        "study",
        "what-if",
        model,
        "--vary",
        "height=3 cm:9 cm",
        "--at",
        "depth=0.4",
        "--limit",
        "0.12",
    )
    assert pd.read_csv(io.StringIO(process.stdout)).crossing.tolist() == ["upper", "prediction"]
    assert "depth [m] = 0.4" in process.stderr
    assert (
        len(pd.read_csv(io.StringIO(run_cli("study", "next", model, "--count", "3").stdout))) == 3
    )

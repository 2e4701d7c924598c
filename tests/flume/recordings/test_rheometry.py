import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import curve_fit

from crestline.core.errors import InputError
from crestline.flume import fit_rheology
from crestline.flume.recordings.rheometry.compute import FlowCurve, fit_flow_curve

RATE = np.geomspace(0.01, 100, 21)


def compute_stress(rate=RATE, yield_stress=40, consistency=15, flow_index=0.4):
    return yield_stress + consistency * rate**flow_index


def get_parameters(fit):
    return fit.yield_stress_pa, fit.consistency_pa_sn, fit.flow_index


def format_rows(*columns, separator=","):
    return "".join(separator.join(map(str, row)) + "\n" for row in zip(*columns, strict=True))


@given(st.floats(0, 30), st.floats(-3, 4), st.floats(0.15, 1.6))
def test_fit_flow_curve_recovers_parameters_at_any_scale(ratio, power, index):
    expected = (ratio * 10**power, 10**power, index)
    fit = fit_flow_curve(FlowCurve("", RATE, compute_stress(RATE, *expected)))
    assert get_parameters(fit) == pytest.approx(expected, rel=1e-4, abs=1e-6 * 10**power)


def test_confidence_intervals_have_nominal_coverage():
    rng, is_covered = np.random.default_rng(0), []
    for _ in range(300):
        fit = fit_flow_curve(
            FlowCurve("", RATE, compute_stress() * rng.lognormal(0, 0.03, len(RATE)))
        )
        is_covered.append(
            (
                fit.yield_stress_low_pa < 40 < fit.yield_stress_high_pa,
                fit.consistency_low_pa_sn < 15 < fit.consistency_high_pa_sn,
                fit.flow_index_low < 0.4 < fit.flow_index_high,
            )
        )
    assert np.mean(is_covered, axis=0) == pytest.approx(
        [0.95] * 3, abs=0.035
    )  # three standard errors


def test_fit_rheology_matches_scipy_on_measured_curves(real_data):
    # Carbopol, measured by M. Caggioni.
    paths = sorted((real_data / "flume" / "rheology").glob("*.csv"))
    assert paths
    for path in paths:
        samples = pd.read_csv(path).groupby("sample_id")
        for fit, (name, rows) in zip(fit_rheology(path).fits, samples, strict=True):
            rate, stress = rows.iloc[:, 1:].to_numpy().T
            expected, _ = curve_fit(
                lambda *p: np.log(compute_stress(*p)), rate, np.log(stress), (5, 20, 0.5)
            )
            assert fit.sample == name and get_parameters(fit) == pytest.approx(expected, rel=1e-4)


def test_fit_rheology_reads_both_sweeps_of_rheometer_export(real_data):
    up, down = fit_rheology(real_data / "flume/rheology/rheometer_export.xls").fits
    assert (up.sample, up.points, down.points) == ("Flow sweep - 1", 41, 41)
    assert "yield stress not resolved" in up.flags


@pytest.mark.parametrize(
    "text",
    [
        "shear_rate_1/s,stress_Pa\n" + format_rows(RATE, compute_stress()),
        "Shear Stress [kPa],Shear Rate [1/s]\n" + format_rows(compute_stress() / 1000, RATE),
        "Test 4\n\nSHEAR RATE;STRESS\n1/s;Pa\n"
        + format_rows(RATE, compute_stress(), separator=";").replace(".", ","),
        "Shear rate (s^-1),Viscosity (mPa.s)\n" + format_rows(RATE, 1000 * compute_stress() / RATE),
        "Normal stress,Shear rate,Stress\n"
        + format_rows(RATE + 3, RATE, compute_stress())
        + "1,0,40\n1,5,-2\n",
    ],
)
def test_fit_rheology_reads_rheometer_formats(write_file, text):
    (fit,) = fit_rheology(write_file(text)).fits
    assert get_parameters(fit) == pytest.approx((40, 15, 0.4), rel=1e-6)


@pytest.mark.parametrize("heading", ["sample", "concentration [%]", "Temperature [°C]"])
def test_fit_rheology_separates_stacked_samples(write_file, heading):
    rows = format_rows([20] * 21, RATE, compute_stress()) + format_rows(
        [30] * 21, RATE, compute_stress(yield_stress=80)
    )
    fits = fit_rheology(write_file(f"{heading},rate,stress\n{rows}")).fits
    assert [fit.yield_stress_pa for fit in fits] == pytest.approx([40, 80])


def test_fit_rheology_separates_side_by_side_samples(write_file):
    table = write_file(
        "rate,stress A,stress B\n"
        + format_rows(RATE, compute_stress(), compute_stress(yield_stress=80))
    )
    fits = {fit.sample: fit.yield_stress_pa for fit in fit_rheology(table).fits}
    assert fits == pytest.approx({"stress A": 40, "stress B": 80})


def test_fit_rheology_reports_concentration_from_sheet_names(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Operator", "nobody"])
    for name, yield_stress in (("=<b>0.2 %", 20), ("0.3 %", 50)):
        sheet = book.create_sheet(name)
        for row in [
            ["Stress", "Shear rate"],
            ["Pa", "1/s"],
            *zip(compute_stress(RATE, yield_stress), RATE, strict=True),
        ]:
            sheet.append(row)
    book.save(tmp_path / "book.xlsx")
    fit_rheology(tmp_path / "book.xlsx", out=tmp_path / "out", depth="15 cm")
    table = pd.read_csv(tmp_path / "out/rheology.csv")
    assert table[["concentration", "yield_stress_pa"]].to_numpy().tolist() == [[0.2, 20], [0.3, 50]]
    page = (tmp_path / "out/report.html").read_text("utf-8")
    assert "Dependence on concentration" in page and "Scale effects are significant" in page
    assert "<b>0.2" not in page and table["sample"][0].startswith("'=")


def test_min_rate_excludes_wall_slip():
    table = pd.DataFrame({"rate": RATE, "stress": np.where(RATE < 0.09, 0.5, 1) * compute_stress()})
    assert "poor fit" in fit_rheology(table).fits[0].flags
    assert fit_rheology(table, min_rate=0.09).fits[0].yield_stress_pa == pytest.approx(40)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b\n" + format_rows(RATE, compute_stress()), "--rate and --stress"),
        ("rate,stress\n1,5\n2,6\n3,7\n", "too few rates"),
        ("rate,stress\n" + format_rows(RATE, compute_stress()[::-1]), "does not rise"),
        ("rate,stress [m]\n" + format_rows(RATE, compute_stress()), "cannot be converted"),
    ],
)
def test_fit_rheology_rejects_invalid_table(write_file, text, message):
    with pytest.raises(InputError, match=message):
        fit_rheology(write_file(text))


def test_fit_rheology_refuses_to_overwrite_input(write_file):
    path = write_file("rate,stress\n" + format_rows(RATE, compute_stress()), "rheology.csv")
    with pytest.raises(InputError, match="overwrite"):
        fit_rheology(path, out=path)


def test_fit_rheology_flags_differing_sweeps():
    rate = np.geomspace(0.01, 100, 15)
    stress = 50 + 20 * rate**0.4
    for ratio, flags in ((1.15, ("sweeps differ",)), (1.01, ())):
        rows = {"rate": np.r_[rate, rate[::-1]], "stress": np.r_[ratio * stress, stress[::-1]]}
        assert fit_rheology(pd.DataFrame(rows)).fits[0].flags == flags


def test_error_column_and_blank_concentration_add_no_sample():
    rate = np.geomspace(0.01, 100, 15)
    rows = {"rate": rate, "stress": 50 + 20 * rate**0.4, "stress std": 1 + rate / 100}
    (fit,) = fit_rheology(pd.DataFrame(rows | {"concentration": [np.nan] + [0.3] * 14})).fits
    assert (fit.yield_stress_pa, fit.concentration, fit.points) == pytest.approx((50, 0.3, 15))


@pytest.mark.parametrize(
    ("title", "separator", "expected_names"),
    [
        ("Test:\tA\n", "\nTest:\tB\nInterval and data points:\t1\t20\n{header}", ["A", "B"]),
        ("Sample A\n", "Sample B\n", ["A", "B"]),
        ("", "{header}", ["test 1", "test 2"]),
        ("", "\n", ["test 1", "test 2"]),
    ],
)
def test_stacked_tests_are_fitted_separately(write_file, title, separator, expected_names):
    header = "Point\tShear Rate\tShear Stress\tTorque\n\t[1/s]\t[Pa]\t[mNm]\n"
    first, second = (
        format_rows(range(len(RATE)), RATE, compute_stress(RATE, stress), RATE, separator="\t")
        for stress in (58, 90)
    )
    fits = fit_rheology(
        write_file(title + header + first + separator.format(header=header) + second)
    ).fits
    assert [fit.sample for fit in fits] == expected_names
    assert [fit.yield_stress_pa for fit in fits] == pytest.approx([58, 90], rel=1e-3)


def test_sweep_interrupted_by_a_repeated_header_is_one_test(write_file):
    lines = format_rows(RATE, compute_stress()).splitlines(keepends=True)
    header = "shear rate [1/s],stress [Pa]\n"
    assert (
        len(fit_rheology(write_file("".join([header, *lines[:9], header, *lines[9:]]))).fits) == 1
    )

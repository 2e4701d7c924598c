"""`flume spectrum` on planted JONSWAP seas with the faults of real records."""

import json

import numpy as np
import pandas as pd
import pytest

from crestline.cli.main import app
from crestline.core.errors import InputError
from crestline.flume import measure_spectrum, measure_waves
from crestline.flume.wave_analysis.stationarity import is_sea_state
from crestline.io.tables import read_table
from crestline.tables.known_errors import find_known_errors
from tests.support.displays import assert_result_displays, draw_plot
from tests.support.hostile import HOSTILE_NAME
from tests.support.sea_states import build_components, build_sea

POSITIONS = (0, 0.3, 0.75)
TIME, (SEA,) = build_sea(duration=450)
ARRAY = build_sea(POSITIONS, 0.4, duration=450)[1]
FREQUENCY, AMPLITUDE = build_components(duration=450)
TM10 = np.average(1 / FREQUENCY, weights=np.abs(AMPLITUDE) ** 2)
NOISE = np.random.default_rng(0).normal(0, 3e-4, 3 * len(TIME))


def build_record(levels, rate=20, **columns):
    levels = np.atleast_2d(levels)
    gauges = {f"wg{n} [m]": level for n, level in enumerate(levels, start=1)}
    return pd.DataFrame({"time [s]": np.arange(levels.shape[1]) / rate, **gauges, **columns})


def measure_level(level, rate=20, **options):
    return measure_spectrum(build_record(level, rate), depth=0.5, **options).sea_states[0]


def replace_samples(rows, value):
    level = SEA + NOISE[: len(SEA)]
    level[rows] = value
    return level


def add_still_water(level):
    """Surround a periodic record with ramps of 15 s and 60 s of still water."""
    ramp, still = np.linspace(0, 1, 300), np.zeros(1200)
    padded = np.r_[still, ramp * level[-300:], level, ramp[::-1] * level[:300], still]
    return padded + NOISE[: len(padded)]


FAULTY_RECORDS = {
    "linear drift": (0.5 + SEA + TIME * 2e-4, "drift removed"),
    "warm-up": (SEA + 0.06 * np.exp(-TIME / 100), "drift removed"),
    "seiche": (SEA + 0.003 * np.sin(TIME / 4), "long waves"),
    "spikes": (replace_samples(slice(100, None, 400), 0.5), "spikes"),
    "blanks": (replace_samples(slice(100, None, 40), np.nan), "gaps"),
    "sentinels": (replace_samples(slice(3000, 3100), -9999), "gaps"),
    "long gap": (replace_samples(slice(3000, 3300), np.nan), "gaps"),
    "repeated gaps": (replace_samples(np.arange(len(SEA)) % 500 > 485, np.nan), "gaps"),
    "frozen": (replace_samples(slice(3000, 3100), SEA[2999]), "gaps"),
    "clipped": (np.minimum(SEA, 0.066), "extremes clipped"),
    "still water": (add_still_water(SEA), None),
}


@pytest.mark.parametrize("fault", FAULTY_RECORDS)
def test_faulty_record_gives_the_clean_parameters(fault):
    level, flag = FAULTY_RECORDS[fault]
    actual = measure_level(level)
    # Excluding 3 % of the waves changes the sample, hence 1.5 %.
    assert (actual.hm0_m, actual.tm10_s) == pytest.approx((0.1, TM10), rel=0.015)
    assert actual.h13_m == pytest.approx(measure_level(SEA).h13_m, rel=0.02)
    assert actual.flags == ((flag,) if flag else ())


@pytest.mark.parametrize("rate", [6, 100])
def test_wave_heights_are_independent_of_rate_noise_and_hum(rate):
    time, (level,) = build_sea(duration=450, rate=rate)
    if rate == 100:
        level += np.random.default_rng(0).normal(0, 0.002, len(time)) + 0.005 * np.sin(300 * time)
    actual, expected = measure_level(level, rate), measure_level(SEA)
    assert (actual.hm0_m, actual.h13_m) == pytest.approx((0.1, expected.h13_m), rel=0.015)


def test_regular_waves_have_their_height_and_period():
    actual = measure_level(0.04 * np.sin(2 * np.pi * TIME[:410] / 1.3))
    expected = (0.08, 0.08 * 2**0.5, 1.3, 1.3)
    assert (actual.hmean_m, actual.hm0_m, actual.tp_s, actual.tm10_s) == pytest.approx(
        expected, rel=0.01
    )
    assert actual.flags == ("regular waves",)


@pytest.mark.parametrize(
    ("level", "options", "message"),
    [
        (SEA[:150], {}, "too few waves"),
        (0.05 / np.cosh(3 * (TIME[:600] - 9)) ** 2 + NOISE[:600], {}, "flume waves"),
        (NOISE, {}, "no sea state"),
        (0 * SEA, {}, "no sea state"),
        (np.r_[SEA, 1.8 * SEA], {}, "--start and --until"),
        (np.r_[SEA, NOISE[:900], SEA], {}, "not stationary"),
        (np.minimum(SEA, 0.04), {}, "heavily clipped"),
        (replace_samples(slice(2000, 6000), np.nan), {}, "too many gaps"),
        (100 * SEA, {}, "Check the units"),
        (SEA, {"max_frequency": 0.1}, "--max-frequency"),
        (SEA, {"min_frequency": 50, "max_frequency": 99}, "--max-frequency"),
        (SEA, {"start": 1e4}, "no data"),
        (SEA, {"array": "wg1"}, "three gauges"),
    ],
)
def test_unmeasurable_record_is_refused_with_its_cause(level, options, message):
    with pytest.raises(InputError, match=message):
        measure_level(level, **options)


@pytest.mark.parametrize(
    ("positions", "options"),
    [(POSITIONS, {}), ((9, 8.7, 8.25), {}), ((9, 8.7, 8.25), {"wall": 1})],
)
def test_array_gives_the_incident_waves_in_either_direction(positions, options):
    levels = np.array([add_still_water(level) for level in ARRAY])
    levels[1, 4000:4100] = np.nan
    result = measure_spectrum(build_record(levels), depth=0.5, positions=positions, **options)
    row = result.to_frame().iloc[0]
    assert row.reflection_coefficient == pytest.approx(0.4, abs=0.02)
    assert (row.hm0_incident_m, row.tm10_incident_s) == pytest.approx((0.1, TM10), rel=0.02)


@pytest.mark.parametrize(
    ("levels", "positions", "flag"),
    [
        (ARRAY, (0, 0.75, 0.3), "array misfit"),
        (ARRAY, (0, 0.003, 0.0075), "singular spacing"),
        (ARRAY * [[1], [0], [1]], POSITIONS, "array incomplete"),
    ],
)
def test_invalid_array_gives_no_coefficient(levels, positions, flag):
    result = measure_spectrum(build_record(levels), depth=0.5, positions=positions)
    assert result.tests[0].flags == (flag,) and "reflection_coefficient" not in result.table


@pytest.mark.parametrize(("hm0", "tp"), [(0.03, 4), (0.05, 6), (0.07, 3.5)])
def test_swell_of_a_bimodal_sea_counts_in_tm10(hm0, tp):
    swell = {"hm0": hm0, "tp": tp, "duration": 450, "seed": 3}
    frequency, amplitude = build_components(**swell)
    swell_tm10 = np.average(1 / frequency, weights=np.abs(amplitude) ** 2)
    expected = np.average([TM10, swell_tm10], weights=[0.1**2, hm0**2])
    assert measure_level(SEA + build_sea(**swell)[1][0]).tm10_s == pytest.approx(expected, rel=0.01)


def test_hm0_includes_short_waves_where_long_waves_dominate():
    level = 0.3 * SEA + build_sea(hm0=0.05, tp=15, duration=450, seed=3)[1][0]
    actual = measure_spectrum(build_record(level), depth=0.03).sea_states[0]
    assert actual.hm0_m == pytest.approx(np.hypot(0.03, 0.05), rel=0.015)


@pytest.mark.parametrize("swell_hm0", [0.05, 0.14])
def test_reflection_of_a_bimodal_sea_covers_both_peaks(swell_hm0):
    positions = (0, 0.3, 0.75, 1.6)
    levels = build_sea(positions, 0.1, tp=1.1, duration=450)[1]
    levels += build_sea(positions, 0.8, hm0=swell_hm0, tp=4, duration=450, seed=2)[1]
    sea = measure_spectrum(build_record(levels), depth=0.5, positions=positions).tests[0].incident
    hm0 = np.hypot(0.1, swell_hm0)
    assert sea.coefficient == pytest.approx(np.hypot(0.01, 0.8 * swell_hm0) / hm0, abs=0.02)
    assert sea.incident.hm0 == pytest.approx(hm0, rel=0.02)


@pytest.mark.parametrize("gains", [(0.7, 1, 1), (1, 1.2, 1), (1, 1, 0.5)])
def test_miscalibrated_gauge_is_rescaled(gains):
    record = build_record(ARRAY * np.array(gains)[:, None])
    test = measure_spectrum(record, depth=0.5, positions=POSITIONS).tests[0]
    assert test.flags == ("gauges rescaled",)
    assert list(test.incident.gains.values()) == pytest.approx(gains, rel=0.01)
    assert test.incident.incident.hm0 == pytest.approx(0.1, rel=0.01)


def test_wall_on_the_wrong_side_gives_no_coefficient():
    record = build_record(build_sea(POSITIONS, 0.9, duration=450)[1])
    result = measure_spectrum(record, depth=0.5, positions=POSITIONS, wall=-5)
    assert result.tests[0].flags == ("array misfit",)


def test_errors_cover_the_truth_for_few_waves_at_a_wide_array():
    positions, scores = (0, 1.1, 4.3), []
    levels = build_sea(positions, 0.1, duration=1500, rate=8)[1]
    for part in np.split(levels, 25, axis=1):
        result = measure_spectrum(build_record(part, 8), depth=0.5, positions=positions)
        if sea := result.tests[0].incident:
            errors = (sea.coefficient - 0.1, sea.incident.hm0 - 0.1)
            scores.append(np.divide(errors, (sea.coefficient_error, sea.incident.hm0_error)))
    assert len(scores) >= 15
    # The RMS of standard scores is 1, and uncertain by 0.15 with this many.
    assert np.sqrt(np.mean(np.square(scores), axis=0)).max() < 1.4


def test_ru2_is_measured_from_still_water_along_the_slope():
    along_slope = 400 + 1000 * add_still_water(2 * SEA) / np.sin(np.radians(30))
    record = build_record(add_still_water(SEA), **{"run-up [mm]": along_slope})
    runup = measure_spectrum(record, depth=0.5, runup_slope_deg=30).tests[0].runup
    # Rayleigh: 2 % of the crests exceed σ √(2 ln 50), and σ is 0.05 m.
    assert runup.ru2 == pytest.approx(0.05 * np.sqrt(2 * np.log(50)), abs=2 * runup.ru2_error)
    # The rank, 7.2 ± 3.8 of 360 waves, moves that quantile by 0.0095 m.
    assert 0.0095 / 2 < runup.ru2_error < 0.0095 * 2


@pytest.mark.parametrize(
    ("column", "values", "flag"),
    [
        ("runup [m]", 2 * SEA + 0.5, "run-up zero unknown"),
        ("runup [m]", np.minimum(2 * SEA, 0.1), "run-up clipped"),
        ("overtopping [l/m]", np.maximum(SEA - 0.04, 0), "overtopping not cumulative"),
    ],
)
def test_invalid_structure_column_gives_no_number(column, values, flag):
    result = measure_spectrum(build_record(SEA, **{column: values}), depth=0.5)
    assert flag in result.tests[0].flags
    assert result.to_frame().filter(regex="ru2|discharge").isna().all(axis=None)


VOLUMES = 1e-3 * np.arange(1, 13)
CUMULATIVE = np.clip((TIME[:, None] - 20 - 35 * np.arange(12)) / 0.4, 0, 1) @ VOLUMES


@pytest.mark.parametrize(
    ("unit", "factor"), [("l/m", 1000), ("l", 200), ("kg", 200), ("mm", 400), ("m3", 0.2)]
)
def test_overtopping_is_converted_to_volume_per_metre(unit, factor):
    record = build_record(SEA, **{f"tank [{unit}]": 5 + factor * CUMULATIVE})
    result = measure_spectrum(record, depth=0.5, overtopping="tank", tray_width=0.2, tank_area=0.5)
    assert result.tests[0].overtopping.volumes == pytest.approx(VOLUMES)
    assert result.table["mean_discharge_m2_s"] == pytest.approx([VOLUMES.sum() / 450], rel=1e-3)


def test_full_tank_gives_no_discharge():
    record = build_record(SEA, **{"overtopping [l/m]": np.maximum(SEA - 0.03, 0).cumsum()})
    record["overtopping [l/m]"] = record.iloc[:, -1].clip(upper=0.6 * record.iloc[-1, -1])
    result = measure_spectrum(record, depth=0.5)
    assert "tank saturated" in result.tests[0].flags
    assert "mean_discharge_m2_s" not in result.table


def test_sloshing_tank_gives_a_discharge_but_no_probability():
    litres = 1000 * CUMULATIVE + np.sin(2.5 * TIME)
    row = measure_spectrum(build_record(SEA, **{"overtopping [l/m]": litres}), depth=0.5).to_frame()
    assert row.mean_discharge_m2_s[0] == pytest.approx(VOLUMES.sum() / 450, rel=0.02)
    assert np.isnan(row.overtopping_probability[0])


def test_event_that_starts_the_pump_is_counted():
    pumped = np.clip((TIME[:, None] - 21 - 35 * np.arange(12)) / 1.5, 0, 1) @ VOLUMES
    stored = 1000 * (CUMULATIVE - 0.8 * pumped)
    result = measure_spectrum(build_record(SEA, **{"overtopping [l/m]": stored}), depth=0.5)
    assert result.tests[0].overtopping.volumes[2:] == pytest.approx(VOLUMES[2:], rel=0.02)


def test_dry_tank_has_zero_discharge():
    record = build_record(SEA, **{"overtopping [l/m]": 3 + 100 * NOISE[: len(SEA)]})
    table = measure_spectrum(record, depth=0.5).table
    assert table["mean_discharge_m2_s"] == table["overtopping_probability"] == [0]


def test_simulation_directory_supplies_its_layout_label_and_error(tmp_path):
    run = tmp_path / "runs/a"
    run.mkdir(parents=True)
    series = {f"gauge_{n}_m": level for n, level in enumerate([*ARRAY, SEA], start=1)}
    series |= {"runup_m": 2 * SEA, "overtopping_m3_per_m": CUMULATIVE, "data": "simulated"}
    pd.DataFrame({"time_s": TIME, **series}).to_csv(run / "series.csv", index=False)
    discharge = VOLUMES.sum() / 450
    summary = {
        "case": {"flume": {"depth": 0.5}},
        "gauge_x_m": [*POSITIONS, 5],
        "array_gauges": [1, 2, 3],
        "mean_discharge_low_m2_s": discharge / 4,
        "mean_discharge_high_m2_s": discharge * 2,
    }
    (run / "summary.json").write_text(json.dumps(summary))
    app(["flume", "spectrum", str(run), "--out", str(tmp_path / "a.csv")], standalone_mode=False)
    row = pd.read_csv(tmp_path / "a.csv").iloc[0]
    assert list(row.index[:5]) == ["gauge", "hm0_m", "tp_s", "tm10_s", "h13_m"]
    assert row.reflection_coefficient == pytest.approx(0.4, abs=0.02)
    assert (row.data, row.depth_m, row.max_volume_m3_per_m) == ("simulated", 0.5, 0.012)
    assert row.ru2_m == pytest.approx(0.14, rel=0.1)
    table = read_table(measure_spectrum(run.parent).to_frame())
    (known_error,) = find_known_errors(table, "mean_discharge_m2_s")
    assert known_error.bounds[0] == pytest.approx([-0.5, 3], rel=1e-3)


def test_result_displays_and_plots():
    record = pd.DataFrame({"time [s]": TIME, f"{HOSTILE_NAME} [m]": SEA})
    result = measure_spectrum(record, depth=0.5)
    assert_result_displays(result, HOSTILE_NAME, "Hm0")
    frequency, density = draw_plot(result.plot_spectra).lines[0].get_data()
    assert 4 * np.sqrt(np.trapezoid(density, frequency)) == pytest.approx(0.1, rel=0.03)
    assert draw_plot(result.plot_wave_heights).get_yscale() == "log"


@pytest.mark.parametrize("level", [SEA, SEA[:900], add_still_water(SEA)])
def test_measure_waves_refers_a_sea_state_to_spectrum(level):
    with pytest.raises(InputError, match="flume spectrum"):
        measure_waves(build_record(level), depth=0.5)


@pytest.mark.parametrize("wave_count", [15, 30])
def test_measure_waves_refuses_short_sea_states_that_start_from_rest(wave_count):
    size, refused_count = 25 * wave_count, 0
    for start in range(0, 8000, 400):
        level = np.r_[np.zeros(120), SEA[start : start + size] * np.arange(size).clip(0, 60) / 60]
        refused_count += is_sea_state(level + NOISE[: len(level)])
    assert refused_count >= 18  # of 20; some 15 waves do resemble an impulse


@pytest.mark.parametrize("length", [6, 12, 25])
@pytest.mark.parametrize("width", [0.15, 0.4, 1.0])
def test_measure_waves_keeps_a_dispersive_impulse_with_its_reflections(length, width):
    # Linear theory: a Gaussian hump is released at one end of a closed flume, 0.4 m deep.
    wavenumber = np.arange(1, 5 * length / width / np.pi) * np.pi / length
    omega = np.sqrt(9.81 * wavenumber * np.tanh(0.4 * wavenumber))
    modes = np.exp(-((wavenumber * width) ** 2) / 2) * np.cos(wavenumber * 0.6 * length)
    time = TIME[:1200, None]
    level = (np.cos(omega * time) * np.exp(-0.003 * omega * time)) @ modes
    record = build_record(np.r_[np.zeros(60), 0.04 * (level - level[0]) / level.max()])
    assert measure_waves(record, depth=0.4).waves[0].amplitude_m > 0.01


@pytest.mark.parametrize("noise_factor", [0, 1])
def test_measure_waves_measures_a_bore_that_outlasts_the_record(noise_factor):
    rise = 0.025 * (1 + np.tanh(4 * (TIME[:300] - 5)))
    level = (rise + noise_factor * NOISE[:300]).round(5)
    wave = measure_waves(build_record(level), depth=0.2).waves[0]
    assert wave.amplitude_m == pytest.approx(0.05, rel=0.01)
    saturated = measure_waves(build_record(np.minimum(level, 0.03)), depth=0.2).waves[0]
    assert np.isnan(saturated.amplitude_m) or saturated.amplitude_is_lower_bound


def test_measure_waves_keeps_an_impulse_wave_with_long_sloshing():
    sloshing = 0.5 * SEA * np.exp(-TIME / 150) * np.clip(TIME - 12, 0, 1)
    level = 0.05 / np.cosh(2 * np.minimum(TIME - 10, 99)) ** 2 + sloshing
    wave = measure_waves(build_record(level), depth=0.5).waves[0]
    assert wave.amplitude_m == pytest.approx(0.05, rel=0.02)


def test_parameters_match_deltares_toolbox_on_measured_waves(real_data):
    # Mase & Kirby (1992). deltares-wave-toolbox 1.1.2: get_Hm0, get_Tp, get_Tmm10_HF and get_Hs.
    path = real_data / "flume/irregular-waves/r2d470.dat"
    actual = measure_spectrum(path, rate=20, unit="cm", depth=0.47).sea_states[0]
    assert (actual.hm0_m, actual.tp_s, actual.tm10_s, actual.h13_m) == pytest.approx(
        (0.0660, 0.9615, 0.9210, 0.0647), rel=0.01
    )

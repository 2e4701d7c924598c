import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crestline.core.errors import InputError
from crestline.flume import measure_waves
from crestline.physics.solitary import solitary_wave_clamond2013

TIME = np.arange(1200) / 100
CLOCK = pd.date_range("2026-03-01 12:59:57", periods=1200, freq="10ms")


def build_pulse(crest_time=4.0, height=0.05):
    return height / np.cosh(3 * (TIME - crest_time)) ** 2


def generate_noise(std=2e-4, seed=0):
    return np.random.default_rng(seed).normal(0, std, len(TIME))


def measure_first_wave(level, time=TIME, **options):
    record = pd.DataFrame({"time [s]": time, "g [m]": level})
    return measure_waves(record, depth=0.2, **options).waves[0]


def format_record(heading, *columns):
    return (
        heading + "\n" + "".join(",".join(map(str, r)) + "\n" for r in zip(*columns, strict=True))
    )


@settings(max_examples=12)
@given(st.sampled_from([0.1, 0.3, 0.5, 0.7]), st.floats(-1, 1), st.integers(0, 1000))
def test_measure_waves_recovers_noisy_solitary_wave(ratio, offset, seed):
    exact = solitary_wave_clamond2013(wave_height=0.2 * ratio, depth=0.2)
    length = 0.001 * np.sum(exact.elevation(np.arange(-5, 5, 0.001)) > 0.05 * 0.2 * ratio)
    record = {"t": TIME}
    for x in (0, 1, 2):
        level = exact.elevation(x + 7 - exact.celerity * TIME)
        record[f"x = {x} m"] = level + offset + generate_noise(0.002 * ratio, seed + x)
    for wave in measure_waves(pd.DataFrame(record), depth=0.2, unit="m").waves:
        assert wave.amplitude_m == pytest.approx(0.2 * ratio, rel=0.02)
        # The noise is 1 % of the height, and a dip of up to three times that may count as a trough.
        assert wave.height_m == pytest.approx(0.2 * ratio, rel=0.04)
        assert wave.celerity_m_s == pytest.approx(exact.celerity, rel=0.03)
        assert wave.length_m == pytest.approx(length, rel=0.06)
        assert wave.celerity_from == "gauges" and not wave.flags


@pytest.mark.parametrize("shape", [build_pulse(), 0.05 * np.exp(-(((TIME - 4) / 0.4) ** 2))])
def test_amplitude_is_unbiased_with_calibrated_error(shape):
    waves = [measure_first_wave(shape + generate_noise(0.0025, seed)) for seed in range(40)]
    errors = np.array([wave.amplitude_m - 0.05 for wave in waves])
    # The Cramér-Rao bound for sech² of free width is 1.26 σ / √(Σ sech⁴), or 0.47 mm here.
    assert abs(errors.mean()) < 0.0003 and errors.std() < 1.4 * 0.00047
    reported_error = np.mean([wave.amplitude_error_m for wave in waves])
    assert 0.6 * reported_error < errors.std() < 1.2 * reported_error


@pytest.mark.parametrize("rate", [0.001, 0.004, -0.004])
def test_measure_waves_removes_linear_drift(rate):
    wave = measure_first_wave(build_pulse(7) + generate_noise() + rate * TIME)
    assert wave.amplitude_m == pytest.approx(0.05, rel=0.01) and wave.flags == ("drift",)
    assert wave.zero_m == pytest.approx(7 * rate, abs=3e-4)


def test_measure_waves_decimates_held_samples():
    wave = measure_first_wave(np.repeat((build_pulse() + generate_noise(5e-4))[::4], 4))
    assert wave.amplitude_m == pytest.approx(0.05, rel=0.02) and not wave.flags


@pytest.mark.parametrize(("offset", "phase"), [(0.02, 2), (0.2, 1)])
def test_zero_of_running_wave_train_is_its_mean(offset, phase):
    wave = measure_first_wave(
        offset + 0.03 * np.sin(2 * np.pi * TIME / 1.2 + phase) + generate_noise()
    )
    assert (wave.amplitude_m, wave.height_m) == pytest.approx((0.03, 0.06), rel=0.02)
    assert wave.flags == ("no still water",)


def test_sine_train_matches_linear_theory():
    wave = measure_first_wave(
        0.01 * np.sin(2 * np.pi * (TIME - 3) / 0.8) * (TIME > 3) + generate_noise(5e-5)
    )
    assert (wave.height_m, wave.period_s) == pytest.approx((0.02, 0.8), rel=0.02)
    assert (wave.arrival_s, wave.crest_time_s) == pytest.approx((3.006, 3.2), abs=0.02)
    # Linear theory on 0.21 m: L = g T² / 2π × tanh(2π d / L) gives 0.897 m.
    assert wave.length_m == pytest.approx(0.897, rel=0.02) and wave.celerity_from == "theory"


def test_period_of_single_sine_is_robust_to_noise():
    single = 0.01 * np.sin(np.pi * (TIME - 3)) * (np.abs(TIME - 4) < 1)
    periods = [
        measure_first_wave(single + generate_noise(1e-4, seed)).period_s for seed in range(5)
    ]
    assert periods == pytest.approx([2] * 5, rel=0.03)


def test_measure_waves_flags_higher_later_crest():
    wave = measure_first_wave(build_pulse(3, 0.02) + build_pulse(8, 0.07) + generate_noise())
    assert (wave.amplitude_m, wave.highest_m) == pytest.approx((0.02, 0.07), rel=0.02)
    assert wave.flags == ("later crest higher",)


def test_window_ends_at_reflection_arrival():
    level = build_pulse(3) + build_pulse(8, 0.06) - build_pulse(9, 0.02)
    wave = measure_first_wave(level, positions=[1], wall=4.9)
    assert wave.window_end_s == pytest.approx(wave.arrival_s + 7.8 / (9.81 * 0.25) ** 0.5)
    assert (wave.highest_m, wave.height_m) == pytest.approx((0.05, 0.05), rel=0.03)
    assert "reflection at crest" in measure_first_wave(level, positions=[1], wall=1.3).flags


def test_measure_waves_reports_leading_trough():
    wave = measure_first_wave(build_pulse(5, 0.03) - build_pulse(3, 0.04) + 0.1 + generate_noise())
    assert (wave.amplitude_m, wave.leading_trough_m) == pytest.approx((0.03, -0.04), rel=0.02)


def test_filter_preserves_bore_and_removes_hum():
    bore = 0.05 * (TIME > 4) * np.exp(-np.abs(TIME - 4) / 1.5)
    wave = measure_first_wave(bore + generate_noise())
    assert wave.amplitude_m == pytest.approx(0.05, rel=0.02) and not wave.flags
    hum = 0.004 * np.sin(2 * np.pi * 17 * TIME)
    assert measure_first_wave(build_pulse() + hum).amplitude_m == pytest.approx(0.05, rel=0.02)


@pytest.mark.parametrize(
    ("rows", "value", "flag"),
    [
        (slice(200, 201), 0.3, "spikes"),
        (slice(400, 402), 0.2, "spikes"),
        (slice(360, 366), np.nan, "dropout"),
        (slice(360, 366), -9999, "dropout"),
        (slice(372, 378), 0.0, "dropout"),
        (slice(100, 130), -0.4, "dropout"),
        (slice(100, 130), 0.4, "dropout"),
    ],
)
def test_faults_outside_crest_are_interpolated(rows, value, flag):
    level = build_pulse() + generate_noise()
    level[rows] = value
    wave = measure_first_wave(level)
    assert wave.flags == (flag,) and wave.amplitude_m == pytest.approx(0.05, rel=0.02)
    assert wave.leading_trough_m == 0


@pytest.mark.parametrize("fault", ["blank", "zero", "no rows", "frozen"])
def test_dropout_at_crest_gives_lower_bound(fault):
    level, is_missing = build_pulse() + generate_noise(), np.abs(TIME - 4.05) < 0.2
    level[is_missing] = {"zero": 0, "frozen": 0.02}.get(fault, np.nan)
    wave = (
        measure_first_wave(level[~is_missing], TIME[~is_missing])
        if fault == "no rows"
        else measure_first_wave(level)
    )
    assert wave.amplitude_is_lower_bound and "dropout at crest" in wave.flags


def test_clipping_is_distinguished_from_quantisation():
    wave = measure_first_wave(np.minimum(build_pulse() + generate_noise(), 0.04))
    assert wave.flags == ("clipped",) and wave.amplitude_is_lower_bound
    assert wave.amplitude_m == pytest.approx(0.04, rel=0.01)
    assert measure_first_wave(
        np.minimum(build_pulse(), 0.04) + generate_noise()
    ).amplitude_is_lower_bound
    assert not measure_first_wave(build_pulse().round(3)).flags
    assert not measure_first_wave((build_pulse() + generate_noise()).round(3)).flags


@pytest.mark.parametrize(
    ("level", "flag"),
    [(generate_noise(), "no wave"), (0 * TIME, "no wave"), (build_pulse(12.2), "crest not passed")],
)
def test_amplitude_is_nan_without_wave(level, flag):
    wave = measure_first_wave(level)
    assert flag in wave.flags and np.isnan(wave.amplitude_m)


def test_measure_waves_handles_truncated_record():
    assert "no still water" in measure_first_wave(build_pulse(0.4)).flags
    wave = measure_first_wave(build_pulse(11.7))
    assert wave.amplitude_m == pytest.approx(0.05, rel=0.01) and np.isnan(wave.height_m)


@pytest.mark.parametrize(
    ("content", "options"),
    [
        (format_record("Time,G4_M", TIME, build_pulse()), {}),
        (format_record("time_ms,wg1 (mm)", TIME * 1000, build_pulse() * 1000), {}),
        (format_record("Run 3, units = cm\ntime,a", TIME, build_pulse() * 100), {}),
        (
            format_record("sample,t,a,paddle", range(1200), TIME, build_pulse() * 1000, TIME),
            {"unit": "mm"},
        ),
        (format_record("a [cm]", build_pulse() * 100), {"rate": 100}),
        (format_record("t,gap [mm]", TIME, 300 - build_pulse() * 1000), {"downward": True}),
        (format_record("t,G1 (1.5 m)", TIME, build_pulse() * 1000), {"unit": "mm"}),
        (format_record("time,a [m]", CLOCK.strftime("%M:%S.%f"), build_pulse()), {}),
        (format_record("time,a [m]", CLOCK.strftime("%I:%M:%S.%f %p"), build_pulse()), {}),
        (
            format_record(
                "Date/Time,a [m]", CLOCK.strftime("%Y-%m-%dT%H:%M:%S.%f+01:00"), build_pulse()
            ),
            {},
        ),
        (format_record("time,a [m]", CLOCK.strftime("%H:%M:%S"), build_pulse()), {"rate": 100}),
        (format_record("", TIME, build_pulse()), {"unit": "m"}),
        (
            format_record(
                "time,a [m],p [Pa]",
                [f"23:59:{t:05.2f}" for t in TIME],
                build_pulse(),
                build_pulse(),
            ),
            {},
        ),
    ],
)
def test_measure_waves_reads_logger_formats(write_file, content, options):
    (wave,) = measure_waves(write_file(content), depth="20 cm", **options).waves
    assert (wave.amplitude_m, wave.crest_time_s) == pytest.approx((0.05, 4), rel=1e-3)


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (format_record("t,a", TIME, build_pulse()), {}, "--unit"),
        (format_record("t,wg 150 cm", TIME, build_pulse()), {}, "--unit"),
        (
            format_record(
                "t1 [s],a [m],t2 [s],b [m]", TIME, build_pulse(), 2 * TIME, build_pulse()
            ),
            {},
            "they differ",
        ),
        (format_record("time,a [m]", CLOCK.strftime("%H:%M"), build_pulse()), {}, "not a time"),
        (format_record("t,a [mm]", TIME, build_pulse()), {"unit": "m"}, "in mm, but"),
        (format_record("t,a", TIME, build_pulse() * 1000), {"unit": "m"}, "Check the unit"),
        (format_record("t,a [m]", TIME * 1000, build_pulse()), {}, "--time-unit"),
        (format_record("t,a [m]", TIME, np.where(TIME > 11, "(0.1)", "0.1")), {}, "not numbers"),
        (format_record("t,a [V]", TIME, build_pulse()), {}, "unit of length"),
        (format_record("t,a [m]", TIME % 6, build_pulse()), {}, "line 602"),
        (format_record("a [m],b [m]", build_pulse(), build_pulse()), {}, "--rate"),
        (
            format_record("t,a [m]", TIME, build_pulse()),
            {"positions": "1,2"},
            "2 positions for the 1 gauges",
        ),
        (format_record("t,a [m]", TIME, build_pulse()), {"wall": 3}, "--positions"),
    ],
)
def test_measure_waves_rejects_invalid_record(write_file, content, options, message):
    with pytest.raises(InputError, match=message):
        measure_waves(write_file(content), depth=0.2, **options)


def test_empty_gauge_is_flagged_no_data(write_file):
    waves = measure_waves(
        write_file(format_record("t,a_m,b_m", TIME, [""] * 1200, build_pulse())), depth=0.2
    ).waves
    assert [wave.flags for wave in waves] == [("no data",), ()]


def test_amplitude_matches_composite_beach_experiment(real_data):
    # US Army Corps of Engineers, run3abc.txt. Their H/d is not said to be from gauge 4 alone.
    for case, expected in zip("abc", (0.039, 0.264, 0.696), strict=True):
        waves = measure_waves(real_data / f"flume/composite-beach/ts3{case}.txt", depth=0.218).waves
        assert len(waves) == 7 and waves[0].amplitude_m / 0.218 == pytest.approx(expected, rel=0.05)
        assert ["clipped" in wave.flags for wave in waves] == [False] * 6 + [case == "b"]


def test_amplitudes_agree_between_repeated_slide_tests(real_data):
    # Enet & Grilli (2007).
    path = real_data / "flume/slide-gauges-3d/d61g1234.txt"
    waves = measure_waves(path, depth=1.5, unit="mm").waves
    first, second = ([wave.amplitude_m for wave in waves[n::3]] for n in (0, 1))
    assert len(waves) == 12 and first == pytest.approx(second, abs=2e-4)


@pytest.mark.parametrize(
    ("heading", "level"),
    [
        ("distance [m]", 0.3 - build_pulse() + build_pulse(6, 0.01)),
        ("us1 [m]", 0.3 - build_pulse()),
        ("range [m]", 0.3 - 0.05 * np.sin(3 * TIME - 9) * (TIME > 3)),
    ],
)
def test_distance_to_the_water_needs_its_direction(heading, level):
    record = pd.DataFrame({"time [s]": TIME, heading: level + generate_noise()})
    with pytest.raises(InputError, match="--downward"):
        measure_waves(record, depth=0.2)
    (wave,) = measure_waves(record, depth=0.2, downward=True).waves
    assert wave.amplitude_m == pytest.approx(0.05, rel=0.02)


def test_zeroed_record_with_dominant_trough_is_flagged_until_confirmed():
    level = build_pulse(6, 0.01) - build_pulse() + generate_noise()
    assert "direction uncertain" in measure_first_wave(level).flags
    assert "direction uncertain" not in measure_first_wave(level, downward=False).flags


@pytest.mark.parametrize("noise", [0, 3e-4])
@pytest.mark.parametrize("rear_duration", [0.15, 0.6])
def test_plateau_of_bore_is_measured(noise, rear_duration):
    bore = 0.015 * (1 + np.tanh((TIME - 3) / 0.08)) * (1 - np.tanh((TIME - 8) / rear_duration))
    wave = measure_first_wave((bore + generate_noise(noise)).round(5))
    assert wave.amplitude_m == pytest.approx(0.06, rel=0.01) and not wave.amplitude_is_lower_bound
    assert "clipped" in measure_first_wave(np.minimum(bore + generate_noise(), 0.05)).flags


@pytest.mark.parametrize("gauge_count", [1, 2, 3, 8])
def test_measure_waves_reads_dualsphysics_measuretool(write_file, gauge_count):
    numbers = range(gauge_count)
    lines = [f" ;Pos{axis} [m]:;" + ";".join(str(2 + n / 2) for n in numbers) for axis in "XYZ"]
    lines.append("Part;Time [s];" + ";".join(f"Elevation_{n} [m]" for n in numbers))
    levels = [0.2 + build_pulse(4 + n / 3) for n in numbers]
    text = format_record("\n".join(lines), range(1200), TIME, *levels).replace(",", ";")
    waves = measure_waves(write_file(text), depth=0.2).waves
    assert [wave.amplitude_m for wave in waves] == pytest.approx([0.05] * gauge_count, rel=1e-3)
    assert [wave.position_m for wave in waves] == [2 + n / 2 for n in numbers]


@pytest.mark.parametrize("names", [("swlx", "swly", "swlz"), ("x", "depth", "level")])
def test_constant_columns_are_not_gauges(write_file, names):
    heading = ",".join(["time [s]", *(f"{name} [m]" for name in names)])
    text = format_record(heading, TIME, 2 + 0 * TIME, 0 * TIME, 0.2 + build_pulse())
    assert [wave.gauge for wave in measure_waves(write_file(text), depth=0.2).waves] == [names[2]]

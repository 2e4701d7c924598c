"""The gauge and forcing files of a forecast, as people save them."""

import numpy as np
import pandas as pd
import pytest

from crestline.core.errors import InputError
from crestline.flood_surrogate.site import FloodSite, SurrogateGauge
from crestline.geospatial.grid import RasterGrid
from crestline.inundation.compute.recent_records import (
    PointReadings,
    sample_forcing,
    sample_gauge_history,
)
from crestline.inundation.readers.recent_forcing import read_boundary_levels, read_rain_intervals
from crestline.inundation.readers.recent_gauges import read_gauge_readings
from crestline.inundation.readers.recent_tables import RecentTableReader

NAN = np.nan
SITE = FloodSite.from_grid(
    RasterGrid(0, 10, 10, 10, 1, 2),
    np.array([[40.0, 30.0]]),
    [SurrogateGauge("Mill Lane", 5, 5), SurrogateGauge("G2", 15, 5)],
    vertical_datum="ODN",
)
DEPTHS = [[0.1, 0.5], [0.2, 0.75], [0.3, 1.0]]


def read_history(source, **options):
    reader = RecentTableReader(**options)
    readings = read_gauge_readings(reader.read_table(source, "gauges"), SITE, reader.context)
    return sample_gauge_history(readings)[-3:]


def read_future_rain(path, interval=None, now_hours=0):
    """Return the hourly rain [mm/h] of the first six hours."""
    reader = RecentTableReader()
    rain = read_rain_intervals(reader.read_table(path, "rain"), interval, reader.context)
    return 3.6e6 * sample_forcing(rain, 3600.0 * now_hours)[1].reshape(24, 6).mean(axis=1)[:6]


@pytest.mark.parametrize(
    "text",
    [
        "time_s,Mill Lane_level_m,Mill Lane_depth_m,G2_level_m,G2_depth_m\n"
        "0,40.1,0.1,30.5,0.5\n3600,40.2,,30.75,0.75\n7200,40.3,0.3,,1\n",
        "time_h,Mill Lane_depth_m,G2_depth_m\nh,m,m\n0,0.1,0.5\n1,0.2,0.75\n2,0.3,1\n",
        "time [h],G2 level [m ODN],mill_lane level [m]\n2,31,40.3\n0,30.5,40.1\n1,30.75,40.2\n",
        "Date;Time;Mill Lane depth (cm);g2 depth (cm)\n25.09.2012;23:00;10;50,0\n"
        "26.09.2012;00:00;20;75,0\n26.09.2012;00:00;20;75,0\n26.09.2012;01:00;30;100,0\n",
        "time,Mill Lane,G2,battery\n2012-09-25T10:00Z,40.1,0.5,12\n"
        "2012-09-25T11:00Z,-9999,0.75,12\n"
        "2012-09-25T12:00Z,40.3,1,12\n",
        "time [min],Level at Mill Lane (mAOD),G2_depth_m\n0,40.1,0.5\n30,40.15,ERR\n"
        "90,40.25,0.875\n"
        "110,40.3,0.95\n120,,1\n",
    ],
)
def test_gauge_file_variants_give_the_same_depths(text, write_file):
    assert read_history(write_file(text)) == pytest.approx(np.array(DEPTHS), abs=1e-6)


def test_data_frame_may_have_its_time_as_the_index():
    index = pd.date_range("2012-09-25", periods=3, freq="h", tz="Europe/London")
    frame = pd.DataFrame(DEPTHS, index, ["Mill Lane_depth_m", "G2_depth_m"])
    assert read_history(frame) == pytest.approx(np.array(DEPTHS))


@pytest.mark.parametrize(
    "text",
    [
        "time [h],G2_depth_m\n0,0.5\n1,0.75\n2,1\n",
        "time [h],Mill Lane_level_m,G2_depth_m\n0,0,0.5\n1,0,0.75\n2,0,1\n",
        "time [h],Mill Lane_depth_m,G2_depth_m\n0,,0.5\n1,,0.75\n2,,1\n",
        "time [h],Mill Lane_depth_m,G2_depth_m\n0,offline,0.5\n1,offline,0.75\n2,offline,1\n",
        "time [h],Mill Lane_level_m,Mill Lane_depth_m,G2_depth_m\n"
        "0,40.1,0,0.5\n1,40.4,0,0.75\n2,40.9,0,1\n",
    ],
)
def test_absent_blank_or_contradictory_gauge_is_missing(text, write_file):
    history = read_history(write_file(text))
    assert np.isnan(history[:, 0]).all()
    assert history[:, 1] == pytest.approx([0.5, 0.75, 1])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("time,G2_depth_m\n0,1\n1,1\n", "times in column 'time' have no unit"),
        ("time_s,A_depth_m\n0,1\n60,1\n", "no column for any of the model's gauges"),
        ("time_s,G2_depth_m\n0,1\n60,1\n60,2\n", "line 4: the time is not after"),
        ("time,G2_depth_m\n23:00,1\n00:00,1\n", "line 3: the times pass midnight"),
        ("time,G2_depth_m\n01/02/2024 10:00,1\n01/02/2024 11:00,1\n", "--day-first"),
        ("time_s,G2_level_m\n0,1.2\n60,1.3\n", "G2 read 28.8 m below the bed"),
        ("time_s,G2\n0,25\n60,25\n", "could be levels or depths"),
        ("time_s,G2 level [m ACD]\n0,31\n60,31\n", "terrain is on ODN"),
    ],
)
def test_ambiguous_gauge_file_is_refused(text, message, write_file):
    with pytest.raises(InputError, match=message):
        read_history(write_file(text))


def test_old_reading_is_not_held_or_interpolated_across_a_long_gap():
    record = PointReadings(3600.0 * np.array([0, 1, 5]), np.array([1.0, 2.0, 6.0]))
    actual = record.sample_values(3600 * np.array([-1, 0.5, 1.25, 3, 5, 5.5]))
    assert actual == pytest.approx([NAN, 1.5, 2, NAN, 6, NAN], nan_ok=True)


@pytest.mark.parametrize(
    ("rows", "interval", "expected"),
    [
        ("[mm/h]\n0,1\n1,2\n2,3", None, [1, 2, 3, NAN, NAN, NAN]),
        ("[mm/h]\n0,1\n1,\n2,3\n3,0", None, [1, NAN, 3, 0, NAN, NAN]),
        ("[mm/h]\n-2,0\n-1,0\n0,1\n1,2\n4,3\n5,0", None, [1, 2, NAN, NAN, 3, 0]),
        ("[mm/h]\n0,4\n3,0\n4.5,0", None, [4, 4, 4, 0, 0, NAN]),
        ("[mm]\n0,9\n2,4\n4,6\n6,0", "ending", [2, 2, 3, 3, 0, 0]),
        ("[mm/30min]\n0,1\n1,2", None, [2, 4, NAN, NAN, NAN, NAN]),
        ("[mm]\n0,10\n1,11\n3,17", "cumulative", [1, 3, 3, NAN, NAN, NAN]),
    ],
)
def test_rain_that_the_file_omits_is_unknown(rows, interval, expected, write_file):
    actual = read_future_rain(write_file(f"time [h],rain {rows}\n"), interval)
    assert actual == pytest.approx(expected, nan_ok=True)


def test_rain_with_stated_intervals_is_unknown_between_them(write_file):
    actual = read_future_rain(write_file("start [h],end [h],rain [mm]\n0,2,4\n3,4,5\n"))
    assert actual == pytest.approx([2, 2, NAN, 5, NAN, NAN], nan_ok=True)


def test_dated_rain_with_a_blank_cell_is_unknown_in_that_hour(write_file):
    rows = "".join(f"2012-09-25 0{hour}:00,{rate}\n" for hour, rate in enumerate([1, "", 3, 4]))
    actual = read_future_rain(write_file("time,rain [mm/h]\n" + rows))
    assert actual == pytest.approx([1, NAN, 3, 4, NAN, NAN], nan_ok=True)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("\n0,1\n1,1", "no unit"),
        (" [mm]\n0,1\n1,1", "--rain-interval"),
        (" [mm/h]\n0,1\n1,-1", "line 3"),
    ],
)
def test_invalid_rain_is_refused(rows, message, write_file):
    with pytest.raises(InputError, match=message):
        read_future_rain(write_file(f"time [h],rain{rows}\n"))


@pytest.mark.parametrize("time", ["time [h]\n", "time\n2012-09-25 10:0"])
def test_files_on_different_clocks_are_refused(time, write_file):
    reader, (heading, prefix) = RecentTableReader(), time.split("\n")
    reader.read_table(write_file("time,a\n2012-09-25T10:00Z,1\n2012-09-25T11:00Z,1\n"), "gauges")
    with pytest.raises(InputError, match="but the gauges have dates with a time zone"):
        reader.read_table(write_file(f"{heading},rain\n{prefix}0,1\n{prefix}1,1\n"), "rain")


@pytest.mark.parametrize("heading", ["Water Level (ft MLLW)", "Tide (m CD)", "MLLW_level_m"])
def test_boundary_level_on_another_datum_is_refused(heading, write_file):
    reader = RecentTableReader()
    timed = reader.read_table(write_file(f"time_s,{heading}\n0,1.5\n3600,2.5\n"), "tide")
    with pytest.raises(InputError, match="terrain is on ODN"):
        read_boundary_levels(timed, SITE, reader.context)


@pytest.mark.parametrize("rates", [[0, 2, 6, 12, 8, 3], [0.5, 2.25, 6.0, 12.5, 8.0, 3.0]])
def test_read_rain_intervals_accepts_a_space_after_an_integer_and_its_comma(rates, tmp_path):
    rows = "".join(f"{hour}, {rate}\n" for hour, rate in enumerate(rates))
    (path := tmp_path / "rain.csv").write_text("time [h], rain [mm/h]\n" + rows)
    assert read_future_rain(path) == pytest.approx(rates)


def test_read_table_names_the_option_for_an_ambiguous_time(tmp_path):
    (path := tmp_path / "gauges.csv").write_text('time_s,G2_depth_m\n"2,400",1\n"3,600",2\n')
    with pytest.raises(InputError, match="--decimal comma"):
        read_history(path)

import json
import runpy
import sys
import tracemalloc
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image

from crestline.core.errors import InputError
from crestline.flume import measure_frames, measure_waves
from crestline.flume.recordings.video.compute.frame_analysis import FrameAnalyser, SearchRegion
from crestline.flume.recordings.video.compute.surface_kernels import find_best_boundary
from crestline.flume.recordings.video.readers import open_video
from crestline.flume.recordings.video.writers import _encode_numbers
from crestline.flume.settings.recordings import FrameSettings

SCENE_MODULE = runpy.run_path(str(Path(__file__).parents[3] / "validation/flume/video/scene.py"))
SMALL_SCENE = {"width": 640, "bubbles": 40, "drops": 20}


def create_scene(**scene_options):
    return SCENE_MODULE["Scene"](**SMALL_SCENE | scene_options)


def create_analyser(first_image, **calibration):
    region = SearchRegion(first_image, FrameSettings(**calibration))
    return FrameAnalyser(region, region.calibrate_appearance(first_image), first_image, ())


def save_frames(frames, directory):
    directory.mkdir()
    for number, image in enumerate(frames):
        Image.fromarray(image).save(directory / f"frame{number}.png", compress_level=1)
    return directory


@pytest.fixture
def disable_report(monkeypatch):
    monkeypatch.setattr(
        "crestline.flume.recordings.video.workflow.render_video_report", lambda *_: {}
    )


@pytest.mark.parametrize(
    "scene_options",
    [{}, {"water": 4}, {"water": 0.95, "meniscus": 0.5, "noise": 3}, {"roll_deg": -5}],
)
def test_profile_error_is_under_one_pixel(scene_options):
    scene = create_scene(**scene_options)
    analyser = create_analyser(scene.render_frame(0), **scene.calibration)
    errors = [
        analyser.measure_frame(scene.render_frame(time), time).profile
        - scene.compute_elevation(analyser.region.positions, time)
        for time in (0.8, 1.2, 1.6)
    ]
    assert np.isfinite(errors).mean() > 0.97
    assert np.sqrt(np.nanmean(np.square(errors))) < scene.pixel_size


@pytest.mark.parametrize(
    "shape",
    [
        lambda x: 200 - 60 / np.cosh((x - 300) / 20) ** 2,
        lambda x: 200 - 50 / (1 + np.exp((x - 300) / 3)),
        lambda x: 200 - 6 / np.cosh((x - 300) / 20) ** 2,
        lambda x: 200 + 5 * np.sin(x / 8),
    ],
)
def test_surface_preserves_jets_bores_and_ripples(shape):
    surface = shape(np.arange(640))
    image = (200 - 120 * np.clip(np.arange(360)[:, None] - surface + 0.5, 0, 1)).astype(np.uint8)
    rows = create_analyser(image).measure_frame(image, 0).rows
    assert np.sqrt(np.mean((rows - surface) ** 2)) < 1
    assert rows.min() == pytest.approx(surface.min(), abs=1)


def test_surface_separates_ripples_from_bubbles():
    scene = create_scene(width=1280, bubbles=150, drops=80, ripples=0.012, seed=3)
    analyser = create_analyser(image := scene.render_frame(2.2), **scene.calibration)
    errors = analyser.measure_frame(image, 0).profile - scene.compute_elevation(
        analyser.region.positions, 2.2
    )
    assert np.isfinite(errors).mean() > 0.97 and np.sqrt(np.nanmean(errors**2)) < scene.pixel_size


@pytest.mark.parametrize("direction", [1, -1])
def test_surface_follows_top_of_plunging_lip(direction):
    rows, x = np.mgrid[:360, :640]
    top = 140 + 0.025 * np.maximum(x - 300, 0) ** 2
    lip = (x < 340) & (rows >= top) & (rows < top + 10)
    water = (rows >= np.where(x < 300, 140, 220)) | lip
    image = np.where(water, 80, 200).astype(np.uint8)[:, ::direction]
    actual = (
        create_analyser(np.where(rows >= 220, 80, 200).astype(np.uint8))
        .measure_frame(image, 0)
        .rows[::direction]
    )
    assert actual[:335] == pytest.approx(top[0, :335], abs=3)
    assert actual[350:] == pytest.approx(219.5, abs=1)


def test_measure_frames_passes_slide_entry_to_campaign_table(tmp_path):
    scene = create_scene(slide=True)
    times = np.r_[0:0.5:0.02, 0.5:2.5:0.04]
    (video_path := tmp_path / "film").mkdir()
    for time in times:  # the later frames are numbered in twos, as if every other were lost
        Image.fromarray(scene.render_frame(time)).save(
            video_path / f"{round(time * 50)}.jpg", quality=85
        )
    for time in np.r_[0.52:1:0.04]:
        Image.fromarray(scene.render_frame(time)).save(
            video_path / f"{round(time * 50)}.jpg", quality=85
        )
    out = tmp_path / "tests/a"
    summary = measure_frames(
        video_path, out=out, fps=50, gauges=[0.4, "100 cm"], **scene.calibration
    )
    speed = SCENE_MODULE["ACCELERATION"] * SCENE_MODULE["ENTRY_TIME"]
    assert summary.entry.entry_velocity_m_s == pytest.approx(speed, rel=0.04)
    assert summary.entry.entry_thickness_m == pytest.approx(
        SCENE_MODULE["THICKNESS"], abs=scene.pixel_size
    )
    assert summary.waves[0].amplitude_m == pytest.approx(
        SCENE_MODULE["HEIGHT"], abs=scene.pixel_size
    )
    assert summary.waves[0].celerity_m_s == pytest.approx(scene.wave.celerity, rel=0.03)
    assert "frames are missing" in summary.notes[0] and not summary.cautions
    assert "Synthetic data" in (out / "report.html").read_text("utf-8")
    row = measure_waves(tmp_path / "tests", depth=0.2).to_frame().iloc[0]
    assert row["velocity [m/s]"] == pytest.approx(speed, rel=0.04) and row.data == "synthetic"
    assert row.amplitude_m == pytest.approx(summary.waves[0].amplitude_m, rel=0.005)


def test_slide_thickness_ignores_droplet():
    scene = create_scene(slide=True, bubbles=0, drops=0)
    first_image = scene.render_frame(0)
    # A droplet 2 cm above the top of the slide.
    column, row = np.rint(scene.project_point(0.033, 0.075)).astype(int)
    first_image[row - 3 : row + 4, column - 3 : column + 4] //= 2
    detection = SearchRegion(first_image, FrameSettings(**scene.calibration)).slope.detect_slide(
        scene.render_frame(0.41)
    )
    assert detection.thickness == pytest.approx(SCENE_MODULE["THICKNESS"], abs=scene.pixel_size)


def test_measure_frames_warns_of_camera_shift_and_wrong_scale(tmp_path, disable_report):
    video_path = save_frames(
        [render_still_water(level=level) for level in (50, 50, 54, 54)], tmp_path / "film"
    )
    calibration = {"level": "0,50,150,50", "scale": "0,50,150,50", "length": 120, "depth": 0.2}
    shift_caution, scale_caution = measure_frames(
        video_path, out=tmp_path / "out", **calibration
    ).cautions
    assert "knocked" in shift_caution and "0.2 pixels deep" in scale_caution


def test_virtual_gauges_end_where_the_camera_shifts(tmp_path, disable_report):
    images = [render_still_water(level=level) for level in (50, 50, 44, 44)]
    calibration = {"level": "0,50,150,50", "scale": "0,50,150,50", "length": 1, "depth": 0.2}
    film = save_frames(images, tmp_path / "film")
    measure_frames(film, out=tmp_path / "out", fps=25, gauges=[0.5], **calibration)
    levels = pd.read_csv(tmp_path / "out/gauges.csv").filter(like="x =").iloc[:, 0]
    assert levels.isna().tolist() == [False, False, True, True]


def test_unreadable_frames_are_flagged_and_blank(tmp_path, disable_report):
    scene = create_scene()
    good, rng = scene.render_frame(1), np.random.default_rng(0)
    hidden = good.copy()
    hidden[:, 200:350] = 20
    static = rng.integers(0, 256, good.shape, np.uint8)
    foam = create_scene(bubbles=700, drops=500).render_frame(1)
    frames = [0 * good, scene.render_frame(0), static, hidden, good[:100], good, foam, good]
    video_path = save_frames(frames, tmp_path / "film")
    (video_path / "frame5.png").write_bytes((video_path / "frame5.png").read_bytes()[:3000])
    summary = measure_frames(video_path, out=tmp_path / "out", **scene.calibration)
    assert summary.flagged == {
        "no surface": [0, 2, 6],
        "partly read": [3],
        "another size": [4],
        "cannot be decoded": [5],
    }
    profiles = pd.read_csv(tmp_path / "out/profiles.csv").filter(like="x = ")
    assert profiles.iloc[[0, 2, 4, 5, 6]].isna().all(axis=None)
    assert profiles.iloc[3, 205:345].isna().all() and profiles.iloc[7].notna().mean() > 0.98
    assert (tmp_path / "out/overlays/overlay-000003.jpg").exists()


def render_still_water(rows=90, level=50):
    return np.where(np.arange(rows)[:, None] >= level, 70, 200).repeat(160, axis=1).astype(np.uint8)


def encode_video(kind, frames, directory):
    images = [Image.fromarray(image) for image in frames]
    if kind == "stack":
        images_16_bit = [Image.fromarray(image.astype(np.uint16) * 16) for image in frames]
        images_16_bit[0].save(
            directory / "film.tif", save_all=True, append_images=images_16_bit[1:]
        )
        return directory / "film.tif"
    if kind == "dye":  # as bright as the air in grey
        colours = np.array([[150, 150, 150], [255, 105, 105]], np.uint8)
        return save_frames([colours[(image < 100) * 1] for image in frames], directory / "film")
    with av.open(str(directory / "film.mp4"), "w") as video:
        stream = video.add_stream("mpeg4", 30, {"qmax": "2"})
        stream.codec_context.width, stream.codec_context.height = images[0].size
        for image in [*map(av.VideoFrame.from_image, images), None]:
            video.mux(stream.encode(image))
    return directory / "film.mp4"


@pytest.mark.parametrize("kind", ["stack", "dye", "video"])
def test_measure_frames_reads_stack_dye_and_video(tmp_path, disable_report, kind):
    video_path = encode_video(
        kind, [render_still_water(level=level) for level in (50, 46, 42)], tmp_path
    )
    measure_frames(video_path, out=tmp_path / "out")
    rows = pd.read_csv(tmp_path / "out/profiles.csv").filter(like="column").median(axis=1)
    assert rows.tolist() == pytest.approx([49.5, 45.5, 41.5], abs=0.3)


def test_video_file_requires_fps_and_pyav(tmp_path, monkeypatch):
    video_path = encode_video("video", [render_still_water()] * 3, tmp_path)
    calibration = {"level": "0,50,150,50", "scale": "0,50,150,50", "length": 1, "depth": 0.2}
    with pytest.raises(InputError, match="slow-motion"):
        measure_frames(video_path, out=tmp_path / "out", gauges=[0.5], **calibration)
    monkeypatch.setitem(sys.modules, "av", None)
    with pytest.raises(InputError, match='pip install "av"'):
        open_video(video_path)


def test_setup_file_calibrates_leftward_x_axis(tmp_path, write_file, disable_report):
    image = render_still_water()
    image[40:, :60] = 70
    setup = write_file(
        'level = [150, 49.5, 0, 49.5]\nscale = "0,0,100,0"\nlength = "50 cm"', "s.toml"
    )
    measure_frames(save_frames([image], tmp_path / "film"), out=tmp_path / "out", setup=setup)
    profile = pd.read_csv(tmp_path / "out/profiles.csv").iloc[0]
    assert profile["x = 0.60000 m [m]"] == pytest.approx(0.05, abs=0.002)
    assert profile["x = 0.10000 m [m]"] == pytest.approx(0, abs=0.002)
    assert json.loads((tmp_path / "out/summary.json").read_text())["metres_per_pixel"] == 0.005


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"level": "0,50,500,50"}, "outside the image"),
        ({"level": "50,0,50,80"}, "from horizontal"),
        ({"scale": "0,0,100,0"}, "scale requires length"),
        ({"region": "0,0,160,40"}, "No water surface"),
        ({"level": "0,50"}, "level"),
    ],
)
def test_measure_frames_rejects_invalid_options(tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        measure_frames(
            save_frames([render_still_water()], tmp_path / "film"), out=tmp_path / "out", **options
        )


@pytest.mark.slow
def test_peak_memory_is_independent_of_frame_count(tmp_path, disable_report):
    def measure_peak(video_path):
        tracemalloc.start()
        measure_frames(video_path, out=tmp_path / "out")
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak

    # The minimum of three runs excludes one-off allocations and the decoder threads' timing.
    paths = [save_frames([render_still_water()] * n, tmp_path / str(n)) for n in (20, 200)]
    short_peak, long_peak = (min(measure_peak(path) for _ in range(3)) for path in paths)
    assert long_peak - short_peak < 180 * 1000  # a frame has 14 kB, and its profile 1.3 kB


@pytest.mark.parametrize("name", ["reference", "wave-1", "wave-2"])
def test_surface_matches_dye_edge_in_photograph(real_data, name):
    # themreza/wave-height. The dye's edge is a reference that uses no brightness.
    with Image.open(real_data / f"flume/images/{name}.png") as image:
        colour, grey = np.array(image.convert("RGB"), float), np.array(image.convert("L"))
    dyed = (colour[..., 1] > 1.5 * colour[..., 0]).argmax(axis=0)[80:1200]
    rows = create_analyser(grey).measure_frame(grey, 0).rows
    assert np.median(np.abs(rows[80:1200] - dyed)) < 2 and np.isnan(rows[:40]).all()


@given(arrays(np.float32, (4, 4), elements=st.floats(0, 1, width=32)))
def test_find_best_boundary_matches_exhaustive_search(reward):
    def compute_objective(path):
        return reward[range(4), path].sum() - np.minimum(0.2 * np.abs(np.diff(path)), 0.5).sum()

    best = max(compute_objective(list(path)) for path in np.ndindex(4, 4, 4, 4))
    assert compute_objective(find_best_boundary(reward, 0.2, 0.5)) == pytest.approx(best, abs=1e-5)


@given(st.lists(st.floats(-1e6, 1e6) | st.just(np.nan), min_size=1), st.integers(1, 8))
def test_encode_numbers_round_trips(values, decimals):
    cells = _encode_numbers(np.array(values), decimals).tobytes().decode().split(",")[1:]
    parsed = [float(cell or "nan") for cell in cells]
    assert parsed == pytest.approx(values, abs=0.51 * 10.0**-decimals, nan_ok=True)


def encode_moving_surface(path, ticks, pixel_aspect=1):
    """Encode a surface that rises by 60 px/s, at the times `ticks` [1/120 s]."""
    with av.open(str(path), "w") as video:
        stream = video.add_stream("mpeg4", 120, {"qmax": "2"})
        context = stream.codec_context
        context.width, context.height, context.sample_aspect_ratio = (
            160,
            100,
            Fraction(pixel_aspect),
        )
        for tick in ticks:
            pixels = np.where(np.arange(100)[:, None] + np.zeros(160) < 70 - tick / 2, 200, 70)
            frame = av.VideoFrame.from_ndarray(pixels.astype(np.uint8), format="gray")
            frame.pts, frame.time_base = tick, Fraction(1, 120)
            video.mux(stream.encode(frame))
        video.mux(stream.encode())
    return path


@pytest.mark.parametrize(
    ("ticks", "pixel_aspect", "options"),
    [
        ([0, 4, 8, 14, 18, 22, 30, 34], 1, {"scale": "0,70,160,70"}),
        (range(0, 32, 4), "3/2", {"scale": "0,70,160,70"}),
        (range(0, 32, 4), "3/2", {"scale": "0,70,240,70"}),
        (range(0, 32, 4), "3/2", {"scale": "0,70,80,70", "length": 0.6, "pixels": "stored"}),
    ],
)
def test_late_frames_and_wide_pixels_keep_time_and_scale(
    tmp_path, disable_report, ticks, pixel_aspect, options
):
    path = encode_moving_surface(tmp_path / "film.mov", ticks, pixel_aspect)
    setup = {"level": options["scale"], "length": 1.2, "fps": 30, "depth": 0.2, "gauges": [0.5]}
    measure_frames(path, out=tmp_path / "out", **setup | options)
    table = pd.read_csv(tmp_path / "out/gauges.csv")
    assert table.time_s.tolist() == pytest.approx(np.array(ticks) / 120, abs=1e-4)
    rate = np.polyfit(table.time_s, table.filter(like="x =").iloc[:, 0], 1)[0]
    assert rate == pytest.approx(60 * 1.2 / (160 * Fraction(pixel_aspect)), rel=0.02)


def test_ambiguous_points_on_wide_pixels_are_refused(tmp_path):
    path = encode_moving_surface(tmp_path / "film.mov", [0, 4], "3/2")
    with pytest.raises(InputError, match="--pixels displayed"):
        measure_frames(path, out=tmp_path / "out", scale="0,70,80,70", level="0,70,80,70", length=1)

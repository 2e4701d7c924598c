"""CPU time of `flume waves`, `frames` and `rheology` on synthetic input, compared with scripts.

Run from the project directory: python -m benchmarks.recordings
"""

import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import av
import numpy as np
import pandas as pd
from PIL import Image

from benchmarks.measure import CRESTLINE, measure_command, measure_min_cpu
from crestline.flume import measure_frames, measure_waves
from crestline.flume.recordings.rheometry.compute import FlowCurve, fit_flow_curve
from validation.flume.flow_curves.reference import compute_stress, fit_with_scipy
from validation.flume.video.scene import Scene

# A typical script: it finds only the highest crest, with no quality control.
SCIPY_WAVES = """
import sys, pandas as pd
from scipy.signal import butter, find_peaks, sosfiltfilt
table = pd.read_csv(sys.argv[1], index_col=0)
for name, level in table.items():
    level = sosfiltfilt(butter(4, 0.1, output="sos"), level - level.iloc[:50].mean())
    print(name, level[find_peaks(level, height=level.max() / 2)[0][0]])
"""
SCIPY_SPECTRUM = """
import sys, pandas as pd
from scipy.signal import welch
table = pd.read_csv(sys.argv[1], index_col=0)
rate = 1 / (table.index[1] - table.index[0])
for name, level in table.items():
    f, s = (part[1:] for part in welch(level.to_numpy(), rate, nperseg=round(100 * rate)))
    print(name, 4 * (s.sum() * f[0]) ** 0.5, 1 / f[s.argmax()], (s / f).sum() / s.sum())
"""
SCIPY_RHEOLOGY = """
import sys, pandas as pd
from scipy.optimize import curve_fit
for name, rows in pd.read_csv(sys.argv[1]).groupby("sample"):
    law, start = lambda g, y, k, n: y + k * g**n, (rows.stress.min(), 10, 0.5)
    print(curve_fit(law, rows.rate, rows.stress, start, sigma=rows.stress)[0])
"""


def find_skimage_surface(path):
    """Find the water surface in one frame, as a script with scikit-image would."""
    from skimage import filters, io, measure

    image = filters.gaussian(io.imread(path), 1)
    water = measure.label(image < filters.threshold_local(image, 101, "mean", offset=0.02))
    return (water == np.bincount(water.ravel())[1:].argmax() + 1).argmax(axis=0)


def write_video(directory, kind, images, count):
    """Write `count` frames that cycle through `images`, in the format `kind`."""
    directory.mkdir()
    if kind == "mp4":
        with av.open(str(directory / "film.mp4"), "w") as video:
            stream = video.add_stream("libx264", 30, {"preset": "veryfast", "threads": "1"})
            stream.codec_context.height, stream.codec_context.width = images[0].shape
            for number in range(count):
                frame = av.VideoFrame.from_ndarray(images[number % len(images)], "gray")
                video.mux(stream.encode(frame))
            video.mux(stream.encode())
        return
    for number in range(count):
        if number < len(images):
            Image.fromarray(images[number]).save(directory / f"{number}.{kind}")
        else:
            shutil.copy(
                directory / f"{number % len(images)}.{kind}", directory / f"{number}.{kind}"
            )


def write_scene_setup(directory):
    """Write a synthetic scene's setup.toml, and return its 25 frames and its calibration."""
    scene = Scene(bubbles=60, drops=30)
    calibration = scene.calibration | {"fps": 400, "gauges": [0.4, 1.0]}
    lines = [f"{key} = {np.array(value).tolist()}".lower() for key, value in calibration.items()]
    (directory / "setup.toml").write_text("\n".join(lines))
    return [scene.render_frame(time) for time in np.linspace(0, 2.2, 25)], calibration


def generate_gauge_table(row_count):
    """Generate a solitary wave that passes eight noisy gauges."""
    time = np.arange(row_count) / (100 if row_count < 5000 else 1000)
    crests = 0.05 / np.cosh((3 * (time[:, None] - 3 - np.arange(8) / 2)).clip(-50, 50)) ** 2
    levels = crests + np.random.default_rng(0).normal(0, 5e-4, crests.shape)
    columns = {f"g{index} [m]": values for index, values in enumerate(levels.T)}
    return pd.DataFrame({"time [s]": time, **columns}).round(5)


def time_frames(directory):
    images, calibration = write_scene_setup(directory)
    for kind in ("jpg", "png", "tif", "mp4"):
        seconds = []
        for count in (100, 600):
            write_video(video_path := directory / f"{kind}-{count}", kind, images, count)
            seconds.append(
                measure_min_cpu(
                    lambda: measure_frames(video_path, out=directory / "out", **calibration), 2
                )
            )
        print(
            f"frames, {kind}: {500 / (seconds[1] - seconds[0]):.0f} further frames per CPU second;"
            f" 600 frames with their report in {seconds[1]:.1f} CPU s"
        )
    peer = measure_min_cpu(
        lambda: [find_skimage_surface(directory / f"jpg-100/{n}.jpg") for n in range(10)]
    )
    print(f"scikit-image, jpg: {10 / peer:.0f} frames per CPU second")
    write_video(directory / "jpg-4000", "jpg", images, 4000)
    for name in ("jpg-100", "jpg-4000"):
        options = ["--setup", directory / "setup.toml", "--out", directory / "out"]
        cost = measure_command(*CRESTLINE, "flume", "frames", directory / name, *options)
        print(f"command, {name}: {cost}")


def time_waves(directory):
    for rows in (1000, 500_000):
        table = generate_gauge_table(rows)
        table.to_csv(path := directory / "record.csv", index=False)
        commands = (
            (*CRESTLINE, "flume", "waves", path, "--depth", 0.2),
            (sys.executable, "-c", SCIPY_WAVES, path),
        )
        # Interleave the commands, so that both run under the same load.
        rounds = [[measure_command(*command) for command in commands] for _ in range(4)]
        cost, peer_cost = (
            min(costs, key=lambda cost: cost.cpu) for costs in zip(*rounds, strict=True)
        )
        print(
            f"waves, 8 gauges of {rows:,} readings: a DataFrame in"
            f" {measure_min_cpu(lambda: measure_waves(table, depth=0.2), 2):.3f} CPU s; command"
            f" {cost}; pandas and SciPy {peer_cost}"
        )


def time_rheology(directory):
    rng, rate = np.random.default_rng(0), np.geomspace(0.01, 100, 50)
    curves = [
        compute_stress(rate, rng.uniform(5, 80), 20, 0.4) * rng.lognormal(0, 0.02, 50)
        for _ in range(500)
    ]
    cost = measure_min_cpu(
        lambda: [fit_flow_curve(FlowCurve("", rate, stress)) for stress in curves]
    )
    peer_cost = measure_min_cpu(lambda: [fit_with_scipy(rate, stress) for stress in curves])
    print(f"rheology, one fit: {2 * cost:.2f} ms; SciPy's bounded curve_fit {2 * peer_cost:.2f} ms")
    for count in (3, 500):
        columns = {"sample": np.repeat(range(count), 50), "rate": np.tile(rate, count)}
        table = pd.DataFrame(columns | {"stress": np.ravel(curves[:count])})
        table.to_csv(path := directory / "curves.csv", index=False)
        cost = measure_command(*CRESTLINE, "flume", "rheology", path)
        peer_cost = measure_command(sys.executable, "-c", SCIPY_RHEOLOGY, path)
        print(f"{count} curves: command {cost}; pandas and SciPy {peer_cost}")


if __name__ == "__main__":
    parts = {"rheology": time_rheology, "waves": time_waves, "frames": time_frames}
    for name in sys.argv[1:] or parts:
        with TemporaryDirectory() as scratch:
            parts[name](Path(scratch))

"""Playback of the simulated harbour's highest storm on the live page."""

import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

from crestline.core.parallel import Progress
from crestline.core.timestamps import HOUR, format_iso_time, to_datetime
from crestline.demos.example import DemoResult
from crestline.demos.port import build_files as build_files
from crestline.io.output_directory import OutputFile
from crestline.port import fit_port, replay_port
from crestline.port.monitor.playback import playback
from crestline.port.monitor.web.server import serving
from crestline.port.monitor.web.view import render_page

_REFRESH_S = 0.5


def run_example(directory: Path, overwrite: bool, progress: Progress) -> DemoResult:
    """Fit the warning model, serve the playback on loopback, and save a snapshot of the page.

    Parameters
    ----------
    directory : Path
        Directory that holds the input files and receives the results.
    overwrite : bool
        Also replace files that no demo wrote.
    progress : Progress
        Callback for progress updates.

    Returns
    -------
    DemoResult
        The console summary, and a command to try next.
    """
    port = directory / "twin.toml"
    report = OutputFile(directory / "report.html", "demo", overwrite=overwrite)
    model = fit_port(
        port, until="2021-12-31", out=directory / "fit", overwrite=overwrite, progress=progress
    ).model
    storm = replay_port(
        model, directory / "port.toml"
    ).result.hindcast.conditions.gauge.checked.good
    storm = storm.select_period(model.trained_until, None)
    peak = int(storm.times[storm.values.argmax()])
    start, end = to_datetime(peak - 36 * HOUR), to_datetime(peak + 18 * HOUR)
    is_interactive = sys.stderr.isatty()
    with (
        playback(model, port, start=start, until=end) as session,
        serving(
            session.store,
            port=0,
            clock=session.get_time,
            refresh_s=_REFRESH_S,
            playback_end=session.last,
        ) as address,
        suppress(KeyboardInterrupt),
    ):
        print(f"Open {address} to watch a simulated storm. Ctrl+C stops it.", file=sys.stderr)
        for now in session.play_steps(1800 if is_interactive else 14400, threading.Event()):
            if now == peak - 6 * HOUR:
                snapshot = render_page(session.monitor.store, None, now, "page", None)
                report.write(snapshot.encode())
        time.sleep(4 * _REFRESH_S)  # so that an open page learns that the playback has ended
    return DemoResult(
        "A simulated storm was played as an exercise.\nThe page 6 hours before the peak:"
        f" {directory / 'report.html'}",
        f"crestline port play {directory / 'fit' / 'model.crest'} {port} --from"
        f" {format_iso_time(peak - 36 * HOUR)[:10]}",
    )

"""The demos. Each is a module named after it, with `build_files()` and `run_example()`."""

import os
from importlib import import_module
from pathlib import Path

from crestline.core.errors import InputError
from crestline.core.parallel import Progress, ignore_progress
from crestline.core.text import format_list
from crestline.demos.example import DemoResult
from crestline.io.output_directory import OutputDirectory, OutputSpec

DEMO_NAMES = ("study", "flume", "landslide", "reservoir", "port", "twin", "dam-break", "slide-lake")
_SHARED_NAMES = ("report.html", "summary.json")
"""Results that every demo has, so that each demo replaces those of the previous one."""


def run_demo(
    name: str = "study",
    *,
    out: str | os.PathLike[str],
    overwrite: bool = False,
    progress: Progress = ignore_progress,
) -> DemoResult:
    """Write a demo's input files to a directory, and run it there.

    Parameters
    ----------
    name : str, optional
        "study", "landslide", "flume", "reservoir", "dam-break", "slide-lake", "port" or "twin".
    out : str | os.PathLike[str]
        Output directory.
    overwrite : bool, optional
        Also replace files in `out` that no demo wrote.
    progress : Progress, optional
        Callback for progress updates.

    Returns
    -------
    DemoResult
        The console summary, and a command to try next.

    Raises
    ------
    InputError
        If `name` is unknown, or a file would be replaced without `overwrite`.
    """
    if name not in DEMO_NAMES:
        hint = f"The demos are {format_list(DEMO_NAMES)}."
        raise InputError(f"There is no demo {name!r}.", hint=hint)
    demo, directory = import_module(f"{__name__}.{name.replace('-', '_')}"), Path(out)
    files = {file: text.encode() for file, text in demo.build_files().items()}
    spec = OutputSpec("demo", tuple(files), removes_stale_files=False)
    # The check is left to `write_files`, which accepts an existing file with identical content.
    output = OutputDirectory(directory, spec, overwrite=overwrite, unused=spec.names)
    output.write_files(files, remove=_SHARED_NAMES)
    result: DemoResult = demo.run_example(directory, overwrite, progress)
    output.share_results(_SHARED_NAMES)
    return result

"""The `crestline` entry point, which alone converts an `InputError` to exit code 2."""

import errno
import gc
import io
import os
import sys
import warnings
from pathlib import Path
from typing import Annotated

import typer

from crestline import __version__
from crestline.cli import flume, inundation, port, port_monitor, screen, study
from crestline.cli.options import OverwriteOption
from crestline.core.errors import AssumptionWarning, InputError, OutOfRangeWarning

_WRITE_ERRORS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EIO, errno.EPIPE)

app = typer.Typer(
    help="Explained predictions, with intervals, for hydraulic and coastal engineers.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,  # also keeps --help from loading rich
    pretty_exceptions_enable=False,
)
app.add_typer(study.app, name="study")
app.add_typer(flume.app, name="flume")
port.app.add_typer(port_monitor.app)
app.add_typer(port.app, name="port")
app.add_typer(inundation.app, name="inundation")
app.command()(screen.screen)


def _show_version(is_requested: bool) -> None:
    """Print the version and exit, if --version was given."""
    if is_requested:
        print(f"crestline {__version__}")
        raise typer.Exit


@app.callback()
def _declare_global_options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Declare the options that precede a command; their callbacks do the work."""


@app.command()
def demo(
    name: Annotated[
        str,
        typer.Argument(
            help="The example: study, flume, landslide, reservoir, dam-break, slide-lake, port"
            " or twin."
        ),
    ] = "study",
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="Directory for its input files and results.")
    ] = Path("crestline-demo"),
    overwrite: OverwriteOption = False,
) -> None:
    """Write an example's input files, run it, and print the path of its report."""
    from crestline.cli.display import show_progress
    from crestline.demos import run_demo

    with show_progress() as progress:
        result = run_demo(name, out=out, overwrite=overwrite, progress=progress)
    print(f"{result.summary}\nTry next: {result.next_command}")


def _show_warning(message: Warning | str, *_: object, **__: object) -> None:
    """Print a warning to stderr as a one-line note."""
    print(f"Note: {message}", file=sys.stderr)


def main() -> None:
    """Run the command line, reporting input and write errors without a traceback."""
    # Parallelism uses processes; idle BLAS threads would only spin and slow the start.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Otherwise a file's CRS could make PROJ download a datum grid; conda enables that by default.
    os.environ["PROJ_NETWORK"] = "OFF"
    # Most objects belong to imported libraries and live until exit. Collecting cycles during import
    # and at exit would take 10 % of a short command.
    gc.set_threshold(200_000)
    for stream, errors in ((sys.stdout, "surrogateescape"), (sys.stderr, "backslashreplace")):
        if isinstance(stream, io.TextIOWrapper):  # redirected output is UTF-8 on Windows too
            stream.reconfigure(encoding="utf-8", errors=errors)
    with warnings.catch_warnings():
        for category in (AssumptionWarning, OutOfRangeWarning):
            warnings.simplefilter("always", category)
        warnings.showwarning = _show_warning
        try:
            try:
                app(prog_name="crestline")
            finally:
                sys.stdout.flush()
        except OSError as error:
            if error.errno not in _WRITE_ERRORS:
                raise
            # Python would fail again when it flushes the remaining output on exit.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            if error.errno != errno.EPIPE:
                name = error.filename or "the output"
                print(f"Error: Cannot write {name}: {error.strerror}.", file=sys.stderr)
            sys.exit(2)
        except InputError as error:
            print(f"Error: {error}", file=sys.stderr)
            sys.exit(2)
        finally:
            gc.freeze()

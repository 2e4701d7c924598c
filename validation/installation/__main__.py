"""Run the demos and a study from read-only installs of a wheel and of a git URL.

Both are built from the checkout's HEAD commit. The wheel has all extras. The git install has none,
so there `demo twin` must name the missing one. Linux and macOS only. Exits non-zero on failure.
"""

import argparse
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from crestline.demos import DEMO_NAMES

PROJECT_DIRECTORY = Path(__file__).resolve().parents[2]
TABLE_PATH = "../shared/data/tables/landslide_height.csv"
COMMANDS = {name: f"demo {name} --out out" for name in DEMO_NAMES} | {
    "fit": f"study fit {TABLE_PATH} --target Hm_over_h --group slide_id --out out"
}
SOURCES = ("wheel", "git")
NOBODY_ID = 65534
TIMEOUT_S = 1800


def install_crestline(source, directory):
    """Install from `source` into a new read-only environment in `directory`; return its path."""
    environment = directory / "environment"
    variables = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}

    def run_checked(*command):
        subprocess.run(command, cwd=directory, env=variables, check=True)

    run_checked(sys.executable, "-m", "venv", environment)
    pip = [environment / "bin" / "pip", "--quiet"]
    commit = subprocess.check_output(["git", "rev-parse", "HEAD"], cwd=PROJECT_DIRECTORY, text=True)
    url = f"git+{PROJECT_DIRECTORY.as_uri()}@{commit.strip()}"
    if source == "wheel":
        run_checked(*pip, "wheel", "--no-deps", "--wheel-dir", "dist", url)
        (wheel,) = (directory / "dist").glob("*.whl")
        url = wheel.as_uri()
    extras = "[all]" if source == "wheel" else ""
    run_checked(*pip, "install", f"crestline{extras} @ {url}")
    run_checked("chmod", "-R", "a+rX,a-w", environment)
    return environment


def run_unprivileged(command, directory, environment):
    """Run `command` in `directory` as a user who can write neither the install nor a home."""
    variables = {
        "PATH": f"{environment / 'bin'}{os.pathsep}{os.defpath}",
        "HOME": str(environment),
        "TMPDIR": str(environment.parent / "tmp"),
    }
    # Mode bits do not restrict root.
    is_root = os.geteuid() == 0
    identity = {"user": NOBODY_ID, "group": NOBODY_ID, "extra_groups": []} if is_root else {}
    return subprocess.run(
        command,
        cwd=directory,
        env=variables,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        timeout=TIMEOUT_S,
        **identity,
    )


def create_writable_directory(path):
    """Create a directory that the unprivileged user owns, and return it."""
    path.mkdir()
    if os.geteuid() == 0:
        os.chown(path, NOBODY_ID, NOBODY_ID)
    return path


def check_installation(source, names, directory):
    """Print the result of each command in `names`, and return the failure count."""
    environment = install_crestline(source, directory)
    create_writable_directory(directory / "tmp")
    (package,) = environment.glob("lib/*/site-packages/crestline")
    if run_unprivileged(["touch", package / "probe"], directory, environment).returncode == 0:
        sys.exit(f"{package} is writable.")
    failure_count = 0
    for name in names:
        working_directory = create_writable_directory(directory / name)
        if name == "fit":
            table = (working_directory / TABLE_PATH).resolve()
            table.parent.mkdir(parents=True)
            shutil.copyfile(PROJECT_DIRECTORY / TABLE_PATH, table)
        command = [environment / "bin" / "crestline", *shlex.split(COMMANDS[name])]
        start_time = time.monotonic()
        result = run_unprivileged(command, working_directory, environment)
        has_passed = result.returncode == 0 and any(working_directory.glob("out/**/report.html"))
        if (source, name) == ("git", "twin"):
            has_passed = result.returncode != 0 and "extra 'serve' is missing" in result.stderr
        status = "passed" if has_passed else f"FAILED with exit code {result.returncode}"
        print(f"{source}, {name}: {status} in {time.monotonic() - start_time:.0f} s", flush=True)
        print(result.stderr, end="", file=sys.stderr)
        if not has_passed:
            failure_count += 1
    return failure_count


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", choices=COMMANDS, help="default: all")
    parser.add_argument("--source", action="append", choices=SOURCES, help="default: both")
    arguments = parser.parse_args()
    names = arguments.names or list(COMMANDS)
    if "fit" in names and not (PROJECT_DIRECTORY / TABLE_PATH).is_file():
        print(f"fit: skipped, since {TABLE_PATH} is absent")
        names.remove("fit")
    os.umask(0o022)
    failure_count = 0
    for source in arguments.source or SOURCES:
        with tempfile.TemporaryDirectory(prefix="crestline-installation-") as directory:
            Path(directory).chmod(0o755)
            failure_count += check_installation(source, names, Path(directory))
    sys.exit(1 if failure_count else 0)


if __name__ == "__main__":
    main()

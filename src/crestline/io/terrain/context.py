"""The state common to the readers of one case."""

import glob
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

import numpy as np

from crestline.core.arrays import Array, Floats
from crestline.core.errors import InputError
from crestline.units import convert_units


@dataclass
class ReadContext:
    """The state of reading one case.

    Attributes
    ----------
    location : str
        The case's name in messages.
    directory : pathlib.Path
        Where relative paths start.
    start : datetime or None
        The UTC time of t = 0: the case's own, or else that of the first dated record.
    paths : list of pathlib.Path
        The files that were read.
    notes : list of str
        What was assumed.
    """

    location: str
    directory: Path
    start: datetime | None = None
    paths: list[Path] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def resolve_path(self, file: object, key: str) -> Path:
        """Resolve a local file's name, and record the file as an input.

        Parameters
        ----------
        file : object
            The setting's value.
        key : str
            The setting's name, for messages.

        Returns
        -------
        pathlib.Path
        """
        if not isinstance(file, str):
            raise InputError(f"{self.location}, {key}: expected the name of one file.")
        if "://" in file or file.startswith("/vsi"):
            raise InputError(
                f"{self.location}, {key}: {file!r} is not a local file.", hint="Download it first."
            )
        self.paths.append(self.directory / file)
        return self.paths[-1]

    def expand_files(self, files: object, key: str) -> list[object]:
        """Flatten a setting's list of files, and expand its wildcard patterns.

        Parameters
        ----------
        files : object
            The setting's value.
        key : str
            The setting's name, for messages.

        Returns
        -------
        list[object]
            File names, and any objects given instead.
        """
        if isinstance(files, list):
            return [item for entry in files for item in self.expand_files(entry, key)]
        if not isinstance(files, str) or "*" not in files:
            return [files]
        matches = sorted(glob.glob(files, root_dir=self.directory))  # noqa: PTH207
        if not matches:
            raise InputError(f"{self.location}, {key}: no file matches {files!r}.")
        return list(matches)

    def add_note(self, note: str) -> None:
        """Record an assumption, once.

        Parameters
        ----------
        note : str
            A sentence for the report.
        """
        if note not in self.notes:
            self.notes.append(note)

    def convert_to_si(
        self, values: Floats, unit: str | None, si_unit: str, location: str
    ) -> Floats:
        """Convert a column's values, and note the assumption if it states no unit.

        Parameters
        ----------
        values : ndarray
            In `unit`.
        unit : str or None
            As the file or its settings state it.
        si_unit : str
            The unit to convert to, and to assume.
        location : str
            The file and column, for messages.

        Returns
        -------
        ndarray
            In `si_unit`.
        """
        if unit is None:
            self.add_note(f"{location} has no unit, and was read as {si_unit.replace('3', '³')}.")
        return convert_values(values, unit or si_unit, si_unit, location)


def convert_values(values: Array | float, unit: str, target: str, location: str) -> Floats:
    """Convert values to another unit, naming their source in any error.

    Parameters
    ----------
    values : ndarray or float
        In `unit`.
    unit : str
        As the file or setting states it.
    target : str
        The unit of the result.
    location : str
        The file or setting, for messages.

    Returns
    -------
    ndarray
        In `target`.
    """
    try:
        return convert_units(np.asarray(values, float), unit, target)
    except InputError as error:
        raise InputError(f"{location}: {error}") from None

"""Results as table columns, and the destination of those tables."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from crestline.core.stored_keys import get_stored_values
from crestline.io.csv_output import format_csv
from crestline.io.files import PathLike
from crestline.io.output_directory import OutputDirectory, OutputFile, OutputSpec

if TYPE_CHECKING:
    import pandas as pd

TableColumns = dict[str, list[Any]]


def collect_columns(rows: Sequence[Any]) -> TableColumns:
    """Transpose dataclass instances into columns.

    Parameters
    ----------
    rows : Sequence[Any]
        At least one instance, all of one class with `stored_as` keys.

    Returns
    -------
    TableColumns
        The cells of each column, by stored key.
    """
    records = [get_stored_values(row) for row in rows]
    return {key: [format_cell(record[key]) for record in records] for key in records[0]}


def format_cell(value: object) -> object:
    """Join a tuple with semicolons, and round a float under 1e4 to 8 significant digits.

    Parameters
    ----------
    value : object
        A result's value.

    Returns
    -------
    object
        The table cell.
    """
    if isinstance(value, tuple):
        return "; ".join(value)
    return float(f"{value:.8g}") if isinstance(value, float) and abs(value) < 1e4 else value


class TabularResult:
    """Base class of results whose main content is a table."""

    def to_columns(self) -> TableColumns:
        """Return the table as columns.

        Returns
        -------
        TableColumns
            The cells of each column, by heading.
        """
        raise NotImplementedError

    def to_csv(self) -> str:
        """Format the table as CSV.

        Returns
        -------
        str
            The text that the command prints.
        """
        return format_csv(self.to_columns().items())

    def to_frame(self) -> pd.DataFrame:
        """Convert the table to a DataFrame.

        Returns
        -------
        "pd.DataFrame"
            The same rows and columns as `to_csv`.
        """
        import pandas as pd

        return pd.DataFrame(self.to_columns())


def open_table_output(
    out: PathLike | None,
    spec: OutputSpec,
    inputs: Sequence[object],
    overwrite: bool,
    unused: Sequence[str] = (),
) -> OutputFile | OutputDirectory | None:
    """Check the destination of a command that writes either one table or a directory.

    Parameters
    ----------
    out : path or None
        A .csv file for the table alone, or a directory for the table and a report.
    spec : OutputSpec
        The files of the directory.
    inputs : sequence
        The command's input files.
    overwrite : bool
        Also replace files that the command did not write.
    unused : sequence of str
        Those of `spec.names` that this run will not write.

    Returns
    -------
    OutputFile, OutputDirectory or None
        The writer; None if `out` is None.
    """
    if out is None:
        return None
    if Path(out).suffix.lower() == ".csv" and not Path(out).is_dir():
        return OutputFile(out, f"{spec.job} (table)", inputs=inputs, overwrite=overwrite)
    return OutputDirectory(out, spec, inputs=inputs, overwrite=overwrite, unused=unused)

"""Selection of a study's rows, with the reason for each exclusion."""

import numpy as np

from crestline.core.arrays import Bools
from crestline.core.errors import InputError
from crestline.study.compute.dataset.columns import StudyColumns
from crestline.study.compute.specification import RowCondition
from crestline.tables import SkippedRow

MIN_ROWS = 10
MAX_ROWS = 200_000


class RowSelection:
    """The rows in use, and the first reason for which each other row was excluded."""

    def __init__(self, columns: StudyColumns) -> None:
        self.table = columns.table
        self.reasons: dict[int, str] = {}

    @property
    def mask(self) -> Bools:
        """Whether each table row is in use."""
        return ~np.isin(np.arange(len(self.table)), list(self.reasons))

    def drop_rows(self, reasons: dict[int, str]) -> None:
        """Exclude rows, keeping any earlier reason.

        Parameters
        ----------
        reasons : dict[int, str]
            Reason by row index.
        """
        self.reasons = reasons | self.reasons

    def drop_masked(self, mask: Bools, reason: str) -> None:
        """Exclude the rows that meet a condition.

        Parameters
        ----------
        mask : Bools
            True for each row to exclude.
        reason : str
            Reason shown in the report.
        """
        self.drop_rows(dict.fromkeys(np.flatnonzero(mask).tolist(), reason))

    def list_excluded_rows(self) -> tuple[SkippedRow, ...]:
        """List the rows excluded here or by the table reader.

        Returns
        -------
        tuple[SkippedRow, ...]
            The line number and reason of each, in line order.
        """
        dropped = [
            SkippedRow(int(self.table.lines[row]), reason) for row, reason in self.reasons.items()
        ]
        return tuple(sorted([*self.table.skipped_rows, *dropped], key=lambda row: row.line))

    def check_row_count(self) -> None:
        """Raise InputError unless `MIN_ROWS` to `MAX_ROWS` rows are in use."""
        count = int(self.mask.sum())
        if count > MAX_ROWS:
            raise InputError(
                f"A study takes at most {MAX_ROWS:,} rows, not {count:,}.",
                hint="Select some with --filter.",
            )
        if count < MIN_ROWS:
            reasons = [row.reason for row in self.list_excluded_rows()]
            modal_reason = max(sorted(set(reasons)), key=reasons.count, default=None)
            raise InputError(
                f"{self.table.source} has {count} usable rows; a study needs {MIN_ROWS}.",
                hint=(
                    f"{reasons.count(modal_reason)} were excluded because: {modal_reason}."
                    if modal_reason
                    else ""
                ),
            )


def select_rows(
    columns: StudyColumns, target: str, filters: tuple[RowCondition, ...]
) -> RowSelection:
    """Select the rows that pass the filters and have a finite target.

    Parameters
    ----------
    columns : StudyColumns
        Source and derived columns.
    target : str
        Key of the target.
    filters : tuple[RowCondition, ...]
        Conditions that a row must meet.

    Returns
    -------
    RowSelection
        The selection.

    Raises
    ------
    InputError
        If the target is text, or the row count is out of range.
    """
    selection, values = RowSelection(columns), columns.values
    if values[target].dtype == object:
        example = next(filter(None, values[target]), "")
        raise InputError(
            f"The target {target!r} holds text, such as {example!r}; it must be numbers."
        )
    for text, _, passed in filters:
        selection.drop_masked(passed == 0, f"it fails the filter {text}")
        selection.drop_masked(np.isnan(passed), f"a value is missing for the filter {text}")
    selection.drop_rows(values.find_errors([target]))
    selection.drop_masked(np.isnan(values[target]), f"the target {target} is missing")
    selection.check_row_count()
    return selection

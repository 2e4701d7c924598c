"""The size limits of a workbook, counted over all its sheets."""

from crestline.core.errors import InputError
from crestline.io.files import MEGABYTE
from crestline.io.tables.cell_grid import MAX_CELLS, check_table_size
from crestline.io.zip_archives import check_unpacked_size

MAX_UNPACKED_BYTES = 500 * MEGABYTE
# calamine allocates up to 92 bytes for each cell of a sheet's rectangle, even an empty one.
MAX_CELLS_PER_BYTE, _RATIO_EXEMPT_CELLS = 4, 2_500_000


class WorkbookBudget:
    """Running totals that raise `InputError` as soon as a workbook exceeds a limit.

    Parameters
    ----------
    source : str
        File name, for error messages.
    file_size : int
        Size of the file [bytes].
    """

    def __init__(self, source: str, file_size: int) -> None:
        self.source, self._file_size = source, file_size
        self._cell_count = self._expanded_size = 0
        ratio_limit = max(MAX_CELLS_PER_BYTE * file_size, _RATIO_EXEMPT_CELLS)
        # A cell with a value takes more than a byte, so full sheets never reach this limit.
        self.max_cells = max(min(ratio_limit, MAX_CELLS), file_size)

    def check_sheet(self, row_count: int, column_count: int) -> None:
        """Raise InputError if a sheet would exceed the cell limit, without counting it.

        Parameters
        ----------
        row_count, column_count : int
            Extent of the sheet.
        """
        check_table_size(self.source, row_count, column_count)
        if self._cell_count + row_count * column_count > self.max_cells:
            raise InputError(
                f"The sheets of {self.source} have more than the limit of {self.max_cells:,} cells"
                " for a file of its size.",
                hint="Delete stray cells far from the data, or save one sheet on its own.",
            )

    def add_sheet(self, row_count: int, column_count: int) -> None:
        """Check a sheet and add its cells to the total.

        Parameters
        ----------
        row_count, column_count : int
            Extent of the sheet.
        """
        self.check_sheet(row_count, column_count)
        self._cell_count += row_count * column_count

    def add_content(self, byte_count: int) -> None:
        """Count content that the file stores once and the reader copies, such as shared text.

        Parameters
        ----------
        byte_count : int
            Size of the copies [bytes].
        """
        self._expanded_size += byte_count
        check_unpacked_size(self._expanded_size, self._file_size, self.source, MAX_UNPACKED_BYTES)

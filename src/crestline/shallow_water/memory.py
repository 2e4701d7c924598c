"""The solver's memory use. It imports no kernel, so that an oversized case is refused at once."""

_HYDROSTATIC_CELL_BYTES, _DISPERSIVE_CELL_BYTES = 80, 148
SLIDE_CELL_BYTES = 168
"""A slide's fields, its list of cells and its initial thickness."""
_MAX_ROW_PADDING, _MAX_COLUMN_PADDING = 5, 80


def estimate_memory_bytes(
    row_count: int, column_count: int, dispersion: bool = False, slide_count: int = 0
) -> int:
    """Return an upper bound on the memory of a solver, with every optional field in use.

    Parameters
    ----------
    row_count, column_count : int
        Size of the grid.
    dispersion : bool
        Whether the problem is non-hydrostatic.
    slide_count : int
        Number of slides.

    Returns
    -------
    int
        Bytes, without the problem's own rasters and without results that are copied out.
    """
    cell_bytes = _DISPERSIVE_CELL_BYTES if dispersion else _HYDROSTATIC_CELL_BYTES
    cell_count = (row_count + _MAX_ROW_PADDING) * (column_count + _MAX_COLUMN_PADDING)
    return (cell_bytes + slide_count * SLIDE_CELL_BYTES) * cell_count

"""Refuse a case that is too large, from its grid alone."""

import math

from crestline.core.errors import InputError
from crestline.geospatial.grid import RasterGrid
from crestline.shallow_water.memory import estimate_memory_bytes

MAX_CELL_UPDATES = 10**14
"""Cells times time steps: about a week on one core."""
_JOB_BYTES_PER_CELL = 32
"""The terrain, the initial state and temporary arrays, beside the solver's."""
_SLOWEST_WAVE_SPEED = 1.0
"""In m/s: gives a lower bound of the step count before any depth is known."""


def check_case_size(
    grid: RasterGrid,
    duration: float,
    available_bytes: float,
    *,
    dispersion: bool = False,
    stored_frame_count: int = 0,
    refinement: int = 1,
    slide_count: int = 0,
) -> int:
    """Raise InputError, with a cell size that would fit, if a case needs too much memory or time.

    Parameters
    ----------
    grid : RasterGrid
        The computational grid.
    duration : float
        Simulated time [s].
    available_bytes : float
        Free memory.
    dispersion : bool
        Whether the solver is non-hydrostatic.
    stored_frame_count : int
        The number of depth frames that stay in memory.
    refinement : int
        The factor by which the cell size is divided in a second run.
    slide_count : int
        The number of slides.

    Returns
    -------
    int
        The memory that the case needs [bytes].
    """
    row_count, column_count = (refinement * count for count in grid.shape)
    cell_count, cell_size = row_count * column_count, math.sqrt(grid.cell_area)
    required_bytes = estimate_memory_bytes(row_count, column_count, dispersion, slide_count)
    required_bytes += cell_count * _JOB_BYTES_PER_CELL + 4 * stored_frame_count * grid.cell_count
    update_count = cell_count * duration * _SLOWEST_WAVE_SPEED * refinement / cell_size
    memory_factor = (required_bytes / available_bytes) ** (1 / 2)
    time_factor = (update_count / MAX_CELL_UPDATES) ** (1 / 3)
    if max(memory_factor, time_factor) <= 1:
        return required_bytes
    if memory_factor > 1:
        problem = (
            f"needs {required_bytes / 1e9:,.1f} GB of memory, and {available_bytes / 1e9:,.1f} GB"
            " is available"
        )
    else:
        problem = (
            f"needs over {update_count:.0e} cell updates in {duration:g} s, and the limit is"
            f" {MAX_CELL_UPDATES:.0e}"
        )
    fitting_size = 1.1 * cell_size * max(memory_factor, time_factor)
    step = 10 ** (math.floor(math.log10(fitting_size)) - 1)
    raise InputError(
        f"The case is too large: its grid of {row_count:,} × {column_count:,} cells of"
        f" {cell_size / refinement:.3g} m {problem}.",
        hint=(
            f"A cell size of {math.ceil(fitting_size / step) * step:g} m would fit: set cell_size"
            " in [terrain], or crop with bounds = [west, south, east, north]."
        ),
    )

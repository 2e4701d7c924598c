"""What `run_inundation` returns."""

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from crestline.geospatial.grid import Raster
from crestline.inundation.compute.refinement import GridRefinement
from crestline.inundation.compute.results import FloodResults
from crestline.inundation.report.findings import format_findings, list_findings
from crestline.inundation.workflow.display import InundationDisplay
from crestline.inundation.writers.chain import OVERTOPPING_TABLE, RUNUP_TABLE
from crestline.inundation.writers.grids import (
    DEPTH_FILE,
    SLIDE_VARIABLE,
    create_frame_array,
    create_map_dataset,
    list_layers,
)
from crestline.inundation.writers.tables import summarise_results, tabulate_results
from crestline.io.json_output import encode_json

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr


@dataclass(frozen=True, repr=False)
class InundationResult(InundationDisplay):
    """A finished run. `print` it for the main findings.

    Attributes
    ----------
    maps : xarray.Dataset
        max_depth, max_level, max_speed, max_depth_speed, arrival_time, peak_time, duration and
        model_bed, on (y, x); with a slide, also slide_deposit and slide_max_thickness.
    depth : xarray.DataArray
        On (time, y, x) [m]; read lazily from depth.nc if the run has an output directory.
    slide_thickness : xarray.DataArray or None
        Likewise, if the case has a slide [m].
    gauges, velocities, sections, buildings, marks, runup, overtopping : pandas.DataFrame
        The tables of the same names, indexed by their first column; empty if the case has none.
    summary : dict
        The content of summary.json.
    """

    _results: FloodResults
    _refinement: GridRefinement | None
    _frames: Raster | Path
    """The frames of each variable in memory, or the output directory."""

    @cached_property
    def maps(self) -> xr.Dataset:
        """The maps."""
        return create_map_dataset(list_layers(self._results), self._results.model.inputs)

    @cached_property
    def depth(self) -> xr.DataArray:
        """The depth frames."""
        return self._load_frames("depth", 0)

    @cached_property
    def slide_thickness(self) -> xr.DataArray | None:
        """The frames of the slide's vertical thickness."""
        return self._load_frames(SLIDE_VARIABLE, 1) if self._results.slide else None

    @property
    def runup(self) -> pd.DataFrame:
        """The run-up along the shoreline."""
        return self._create_frame(RUNUP_TABLE)

    @property
    def overtopping(self) -> pd.DataFrame:
        """Discharge and cumulative volume over each dam."""
        return self._create_frame(OVERTOPPING_TABLE)

    @property
    def gauges(self) -> pd.DataFrame:
        """Level and depth at each gauge."""
        return self._create_frame("gauges.csv")

    @property
    def velocities(self) -> pd.DataFrame:
        """Velocity at each gauge."""
        return self._create_frame("velocities.csv")

    @property
    def sections(self) -> pd.DataFrame:
        """Discharge through each section."""
        return self._create_frame("sections.csv")

    @property
    def buildings(self) -> pd.DataFrame:
        """The extremes at each building."""
        return self._create_frame("building_depths.csv")

    @property
    def marks(self) -> pd.DataFrame:
        """Observed and simulated values at each flood mark."""
        return self._create_frame("mark_errors.csv")

    @property
    def summary(self) -> dict[str, Any]:
        """The totals and statistics."""
        summary: dict[str, Any] = json.loads(
            encode_json(summarise_results(self._results, self._refinement))
        )
        return summary

    def __str__(self) -> str:
        findings = list_findings(self._results, self._refinement)
        notes = self._results.model.inputs.notes
        output_directory = self._frames if isinstance(self._frames, Path) else None
        return format_findings(findings, self._results.warnings, notes, output_directory)

    def _load_frames(self, name: str, index: int) -> xr.DataArray:
        """Load one variable's frames, which are number `index` of those in memory."""
        import xarray as xr

        if not isinstance(self._frames, Path):
            return create_frame_array(self._results, self._frames[index], name)
        path = self._frames / DEPTH_FILE
        return xr.open_dataset(path, engine="netcdf4", decode_coords="all")[name]

    def _create_frame(self, file_name: str) -> pd.DataFrame:
        """Convert one table to a DataFrame."""
        import pandas as pd

        columns = tabulate_results(self._results).get(file_name)
        return pd.DataFrame(columns).set_index(next(iter(columns))) if columns else pd.DataFrame()

"""What `run_ensemble` returns."""

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from crestline.inundation.compute.ensemble_statistics import EnsembleResults
from crestline.inundation.report.ensemble_findings import list_ensemble_findings
from crestline.inundation.report.findings import format_findings
from crestline.inundation.workflow.display import EnsembleDisplay
from crestline.inundation.writers.ensemble import summarise_ensemble, tabulate_members
from crestline.inundation.writers.grids import create_map_dataset
from crestline.io.json_output import encode_json

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr


@dataclass(frozen=True, repr=False)
class InundationEnsemble(EnsembleDisplay):
    """A finished ensemble. `print` it for the main findings.

    Attributes
    ----------
    maps : xarray.Dataset
        flood_probability, depth_over_N_mm, and max_depth and arrival_time with the suffixes _p05,
        _p50 and _p95, on (y, x).
    table : pandas.DataFrame
        The content of table.csv, indexed by member.
    summary : dict
        The content of summary.json.
    """

    _results: EnsembleResults
    _output_directory: Path

    @cached_property
    def maps(self) -> xr.Dataset:
        """The maps."""
        return create_map_dataset(self._results.maps, self._results.model.inputs)

    @property
    def table(self) -> pd.DataFrame:
        """The settings and outcomes of each member."""
        import pandas as pd

        return pd.DataFrame(tabulate_members(self._results)).set_index("member")

    @property
    def summary(self) -> dict[str, Any]:
        """The probability of overtopping, the quantiles and the sensitivities."""
        summary: dict[str, Any] = json.loads(encode_json(summarise_ensemble(self._results)))
        return summary

    def __str__(self) -> str:
        findings = list_ensemble_findings(self._results)
        notes = self._results.model.inputs.notes
        return format_findings(findings, self._results.warnings, notes, self._output_directory)

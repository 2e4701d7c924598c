"""What `train_surrogate` returns."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from crestline.flood_surrogate.model import FloodSurrogate
from crestline.inundation.compute.training import TrainingResults
from crestline.inundation.report import training as report
from crestline.inundation.writers.training import MODEL_FILE, summarise_training, tabulate_errors
from crestline.io.json_output import encode_json
from crestline.report.display import DisplayableResult, select_name
from crestline.report.page import ReportPage

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes


@dataclass(frozen=True, repr=False)
class SurrogateTraining(DisplayableResult):
    """A trained surrogate with its held-out errors. `print` it for the main findings.

    Attributes
    ----------
    model : FloodSurrogate
        The content of model.crest, for `predict_inundation`.
    summary : dict
        The content of summary.json.
    """

    _results: TrainingResults
    _output_directory: Path

    @property
    def model(self) -> FloodSurrogate:
        """The surrogate."""
        return self._results.surrogate.model

    @property
    def summary(self) -> dict[str, Any]:
        """The main errors, the storm counts and the suggested gauges."""
        summary: dict[str, Any] = json.loads(encode_json(summarise_training(self._results)))
        return summary

    def to_frame(self) -> "pd.DataFrame":
        """Return the content of errors.csv.

        Returns
        -------
        pandas.DataFrame
            The held-out scores, indexed by method and lead [h].
        """
        import pandas as pd

        return pd.DataFrame(tabulate_errors(self._results)).set_index(["method", "lead_hours"])

    def plot_errors(self, *, ax: "Axes | None" = None) -> "Axes":
        """Plot the relative L2 error against the lead, beside the baselines.

        Parameters
        ----------
        ax : Axes, optional
            Target axes; a new figure by default.

        Returns
        -------
        Axes
        """
        return self._draw_plot(ax, report.draw_scores, self._results, legend=True)

    def plot_map(self, name: str = "error_now", *, ax: "Axes | None" = None) -> "Axes":
        """Plot one of the report's maps.

        Parameters
        ----------
        name : str
            "error_now", "error_24_h" or "gauge_sites".
        ax : Axes, optional
            Target axes; a new figure by default.

        Returns
        -------
        Axes
        """
        views = report.create_training_maps(self._results)
        return self._draw_plot(ax, views[select_name(name, views, "maps")].draw_map)

    def _build_summary(self) -> ReportPage:
        """Build the page that a notebook displays."""
        return report.build_training_summary(self._results)

    def __str__(self) -> str:
        model, page = (self._output_directory / name for name in (MODEL_FILE, "report.html"))
        return f"{super().__str__()}\nModel: {model}\nReport: {page}"

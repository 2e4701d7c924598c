"""What `run_screen` returns: a screening with its notebook display, plots and table."""

from typing import TYPE_CHECKING

from crestline.core.errors import InputError
from crestline.report.display import DisplayableResult, select_name
from crestline.screen.compute.risk.screening import Screening
from crestline.screen.writers.results import build_ranking_columns

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

    from crestline.report.page import ReportPage


class ScreeningResult(DisplayableResult, Screening):
    """A finished screening, with the attributes of `Screening`. `print` it for the verdict."""

    def to_frame(self) -> "pd.DataFrame":
        """Tabulate the scenarios.

        Returns
        -------
        "pd.DataFrame"
            The content of ranking.csv: any refused scenarios, then the others by rank.
        """
        import pandas as pd

        return pd.DataFrame(build_ranking_columns(self))

    def plot_section(self, ax: "Axes | None" = None) -> "Axes":
        """Sketch the governing scenario's slide, wave and run-up in a vertical section.

        Parameters
        ----------
        ax : Axes | None, optional
            Target axes; by default those of a new pyplot figure.

        Returns
        -------
        Axes
            The axes drawn on.
        """
        from crestline.screen.report.sketches import draw_section

        return self._draw_plot(ax, draw_section, self.nominal, self.governing.scenario.dam)

    def plot_drawdown(self, quantity: str = "margin", *, ax: "Axes | None" = None) -> "Axes":
        """Plot the governing scenario against drawdown; a gap is outside the method's scope.

        Parameters
        ----------
        quantity : str, optional
            "margin" for the nominal margin, or "probability" for that of overtopping.
        ax : Axes | None, optional
            Target axes; by default those of a new pyplot figure.

        Returns
        -------
        Axes
            The axes drawn on.
        """
        from crestline.screen.report.mitigation import DRAWDOWN_QUANTITIES, draw_drawdown_curve

        quantity = select_name(quantity, DRAWDOWN_QUANTITIES, "drawdown curves")
        return self._draw_plot(ax, draw_drawdown_curve, self, quantity)

    def plot_sensitivity(self, ax: "Axes | None" = None) -> "Axes":
        """Plot the fraction of the margin's rank variance that is due to each input.

        Parameters
        ----------
        ax : Axes | None, optional
            Target axes; by default those of a new pyplot figure.

        Returns
        -------
        Axes
            The axes drawn on.
        """
        from crestline.screen.report.uncertainty import draw_sensitivity

        return self._draw_plot(ax, draw_sensitivity, self.details.sensitivity)

    def plot_shore(self, ax: "Axes | None" = None) -> "Axes":
        """Map the nominal run-up along the shore, for a screening with a terrain.

        Parameters
        ----------
        ax : Axes | None, optional
            Target axes; by default those of a new pyplot figure.

        Returns
        -------
        Axes
            The axes drawn on.
        """
        from crestline.screen.report.shore_maps import draw_shore_runup

        if self.shore is None:
            raise InputError("This screening has no shore map.", hint="Add a [terrain] table.")
        target = self.governing.scenario.dam.terms.target
        return self._draw_plot(ax, draw_shore_runup, self.shore, target, legend=True)

    def _build_summary(self) -> "ReportPage":
        """Build the page that a notebook displays."""
        from crestline.screen.report.page import build_verdict_page

        return build_verdict_page(self)

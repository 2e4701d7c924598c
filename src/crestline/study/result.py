"""What `run_study` returns: a study with its notebook display, plots and table."""

from dataclasses import replace
from typing import TYPE_CHECKING

from crestline.report.display import DisplayableResult, select_name
from crestline.report.page import Paragraph, ReportBlock, ReportPage, ReportSection
from crestline.study.compute.analysis.target_analysis import Study
from crestline.study.compute.analysis.validation import Holdout
from crestline.study.report import accuracy_figures, shapley_figures
from crestline.study.report.accuracy import build_metrics_table
from crestline.study.report.feature_importance import build_plot_data
from crestline.study.report.page import build_verdict_page
from crestline.study.writers import build_held_out_columns

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes


class StudyResult(DisplayableResult, Study):
    """A finished study, with the attributes of `Study`. `print` it for the verdict."""

    def to_frame(self) -> "pd.DataFrame":
        """Tabulate each row's held-out prediction.

        Returns
        -------
        "pd.DataFrame"
            The content of held_out.csv, in the target's unit.
        """
        import pandas as pd

        return pd.DataFrame(build_held_out_columns(self))

    def plot_predictions(self, scheme: str | None = None, *, ax: "Axes | None" = None) -> "Axes":
        """Plot held-out predictions against the observed values.

        Parameters
        ----------
        scheme : str | None, optional
            Key of a validation scheme, as in summary.json; by default the first, which gives the
            headline metrics.
        ax : Axes | None, optional
            Target axes; by default those of a new pyplot figure.

        Returns
        -------
        Axes
            The axes drawn on.
        """
        holdout = self._select_holdout(scheme)
        indices = holdout.unique_indices
        pairs = {holdout.model_name: (holdout.measured[indices], holdout.prediction[indices])}
        return self._draw_plot(
            ax,
            lambda axes: accuracy_figures.draw_observed_predicted(
                [axes], {holdout.scheme.title: pairs}, self._format_target()
            ),
        )

    def plot_residuals(self, scheme: str | None = None, *, ax: "Axes | None" = None) -> "Axes":
        """Plot held-out residuals against the prediction.

        Parameters
        ----------
        scheme : str | None, optional
            Key of a validation scheme, as in summary.json; by default the first, which gives the
            headline metrics.
        ax : Axes | None, optional
            Target axes; by default those of a new pyplot figure.

        Returns
        -------
        Axes
            The axes drawn on.
        """
        holdout, is_log = self._select_holdout(scheme), self.predictor.model.scale.name == "log"
        return self._draw_plot(
            ax, accuracy_figures.draw_residuals, holdout, self._format_target(), is_log
        )

    def plot_coverage(self, ax: "Axes | None" = None) -> "Axes":
        """Plot the intervals' empirical against their nominal coverage, for each scheme.

        Parameters
        ----------
        ax : Axes | None, optional
            Target axes; by default those of a new pyplot figure.

        Returns
        -------
        Axes
            The axes drawn on.
        """
        return self._draw_plot(ax, accuracy_figures.draw_coverage, self.holdouts, legend=True)

    def plot_importance(self, ax: "Axes | None" = None) -> "Axes":
        """Plot the mean |Shapley value| of each feature.

        Parameters
        ----------
        ax : Axes | None, optional
            Target axes; by default those of a new pyplot figure.

        Returns
        -------
        Axes
            The axes drawn on.
        """
        data = build_plot_data(self, self.explained)
        return self._draw_plot(ax, shapley_figures.draw_importance, data)

    def plot_beeswarm(self, ax: "Axes | None" = None) -> "Axes":
        """Plot each row's Shapley value of each feature.

        Parameters
        ----------
        ax : Axes | None, optional
            Target axes; by default those of a new pyplot figure.

        Returns
        -------
        Axes
            The axes drawn on.
        """
        data = build_plot_data(self, self.explained)
        return self._draw_plot(ax, shapley_figures.draw_beeswarm, data)

    def plot_dependence(self, feature: str | None = None, *, ax: "Axes | None" = None) -> "Axes":
        """Plot one feature's Shapley value against its value.

        Parameters
        ----------
        feature : str | None, optional
            Name of the feature; by default the most important.
        ax : Axes | None, optional
            Target axes; by default those of a new pyplot figure.

        Returns
        -------
        Axes
            The axes drawn on.
        """
        data = build_plot_data(self, self.explained)
        index = data.schema.names.index(
            select_name(feature, self.explanation.importance, "features")
        )
        return self._draw_plot(ax, shapley_figures.draw_dependence, data, index)

    def _select_holdout(self, scheme: str | None) -> Holdout:
        """Return the results of the validation scheme with this key; the first if None."""
        holdouts = {holdout.scheme.key: holdout for holdout in self.holdouts}
        return holdouts[select_name(scheme, holdouts, "validation schemes")]

    def _format_target(self) -> str:
        """Format the target's name and unit."""
        return self.dataset.format_label(self.dataset.target)

    def _build_summary(self) -> ReportPage:
        """Build the page that a notebook displays."""
        page = build_verdict_page(self)
        blocks: list[ReportBlock] = [build_metrics_table(self.holdouts[0])]
        if self.has_skill:
            blocks.append(Paragraph(self.equation, "Power law:", "equation"))
        return replace(page, sections=[*page.sections, ReportSection("Accuracy", blocks)])

"""What `measure_spectrum` returns, with its notebook display and plots."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from crestline.flume.recordings.result_tables import TableColumns, TabularResult
from crestline.flume.wave_analysis.sea_state_analysis import SeaStateTest
from crestline.flume.wave_analysis.sea_state_gauge import SeaState
from crestline.report.display import DisplayableResult, select_name

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from crestline.report.page import ReportPage


@dataclass(frozen=True, repr=False)
class SeaStateMeasurements(TabularResult, DisplayableResult):
    """The result of `measure_spectrum`.

    Attributes
    ----------
    tests : list[SeaStateTest]
        Each test's spectra, incident waves, run-up maxima and overtopping volumes.
    table : TableColumns
        One row per gauge for a single record, and one row per test for a directory.
    notes : list[str]
        Skipped data, assumptions, and the meaning of each raised flag.
    selected : list[SeaState] | None
        The sea state that represents each test in `table`; None for a single record.
    """

    tests: list[SeaStateTest]
    table: TableColumns
    notes: list[str]
    selected: list[SeaState] | None = None

    @property
    def sea_states(self) -> list[SeaState]:
        """The sea state at every gauge of every test."""
        return [trace.sea_state for test in self.tests for trace in test.traces]

    def to_columns(self) -> TableColumns:
        """Return the table as columns.

        Returns
        -------
        TableColumns
            The cells of each column, by heading.
        """
        return self.table

    def plot_spectra(self, test: str | None = None, *, ax: "Axes | None" = None) -> "Axes":
        """Plot the spectrum of each gauge, or of the incident and reflected waves.

        Parameters
        ----------
        test : str | None, optional
            Name of the test; by default the first with a sea state.
        ax : Axes | None, optional
            Target axes; by default those of a new pyplot figure.

        Returns
        -------
        Axes
            The axes drawn on.
        """
        from crestline.flume.recordings.sea_states.report import draw_spectra

        return self._draw_plot(ax, draw_spectra, self._select_test(test))

    def plot_wave_heights(self, test: str | None = None, *, ax: "Axes | None" = None) -> "Axes":
        """Plot the exceedance probability of each gauge's wave heights, beside Rayleigh's.

        Parameters
        ----------
        test : str | None, optional
            Name of the test; by default the first with a sea state.
        ax : Axes | None, optional
            Target axes; by default those of a new pyplot figure.

        Returns
        -------
        Axes
            The axes drawn on.
        """
        from crestline.flume.recordings.sea_states.report import draw_wave_heights

        return self._draw_plot(ax, draw_wave_heights, self._select_test(test))

    def _select_test(self, name: str | None) -> SeaStateTest:
        tests = {test.name: test for test in self.tests if test.measured_traces}
        return tests[select_name(name, tests, "tests with a sea state")]

    def _build_summary(self) -> "ReportPage":
        from crestline.flume.recordings.sea_states.report import build_sea_state_page

        page = build_sea_state_page(self.tests, self.selected, self.notes)
        return replace(page, sections=page.sections[:1])

"""Notebook display, plots and conversions of a study model and of a what-if sweep."""

from typing import TYPE_CHECKING, Any, cast

import numpy as np

from crestline.core.text import format_list
from crestline.report.display import DisplayableResult, select_name
from crestline.report.number_formatting import format_percent, format_significant

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr
    from matplotlib.axes import Axes

    from crestline.predictor.parameter_sweeps import WhatIfResult
    from crestline.predictor.table_model import Predictor
    from crestline.report.page import ReportPage


class PredictorDisplay(DisplayableResult):
    """The notebook methods of `Predictor`."""

    def to_frame(self) -> "pd.DataFrame":
        """Tabulate the inputs that `predict` needs.

        Returns
        -------
        "pd.DataFrame"
            One row per input, with its unit, its training range (low, high), its value in the most
            central training row (typical), and any categories.
        """
        import pandas as pd

        columns = self._tabulate_inputs()
        return pd.DataFrame(columns | self._predictor.origin.build_column(len(columns["input"])))

    def plot_response(
        self, feature: str | None = None, *, ax: "Axes | None" = None, **options: Any
    ) -> "Axes":
        """Plot the prediction and its interval over one input's training range.

        Parameters
        ----------
        feature : str | None, optional
            Numeric input to vary; by default the first.
        **options : Any
            `at`, `limit`, `level` and `covers`, as for `what_if`.
        ax : Axes | None, optional
            Target axes; by default those of a new pyplot figure.

        Returns
        -------
        Axes
            The axes drawn on.
        """
        from crestline.predictor.parameter_sweeps import InputResolver, sweep_inputs

        if feature is None:
            inputs = InputResolver(self._predictor)
            numeric = [key for key in self._predictor.features if not inputs.is_text(key)]
            feature = select_name(None, numeric, "numeric inputs")
        return sweep_inputs(self._predictor, {feature: None}, **options).plot_sweep(ax=ax)

    @property
    def _predictor(self) -> "Predictor":
        """The same object, typed as the subclass that holds the data."""
        return cast("Predictor", self)

    def _tabulate_inputs(self) -> dict[str, list[Any]]:
        """Build the columns of `to_frame`."""
        from crestline.predictor.parameter_sweeps import InputResolver

        inputs = InputResolver(self._predictor)
        ranges = {key: inputs.preprocessing.ranges[key] for key in inputs.feature_columns.inputs}
        return {
            "input": list(ranges),
            "unit": [inputs.get_unit(key) or "" for key in ranges],
            "low": [np.nan if inputs.is_text(key) else ranges[key].low for key in ranges],
            "high": [np.nan if inputs.is_text(key) else ranges[key].high for key in ranges],
            "typical": [extent.typical for extent in ranges.values()],
            "categories": [ranges[key].levels if inputs.is_text(key) else () for key in ranges],
        }

    def _build_summary(self) -> "ReportPage":
        """Build the page that a notebook displays."""
        from crestline.report.page import (
            Paragraph,
            ReportBlock,
            ReportPage,
            ReportSection,
            ReportTable,
        )

        predictor, cautions = self._predictor, self._predictor.cautions
        rows = [
            [
                name,
                unit,
                format_list(map(str, categories), "or", max_items=8)
                if categories
                else f"{format_significant(low, 4)} to {format_significant(high, 4)}",
            ]
            for name, unit, low, high, _, categories in zip(
                *self._tabulate_inputs().values(), strict=True
            )
        ]
        blocks: list[ReportBlock] = []
        if cautions.no_skill:
            blocks.append(Paragraph(f"{cautions.no_skill}.", "Do not use for design:", "warning"))
        text = (
            f"{format_list(predictor.features, quote=False)}. Predictions have a"
            f" {format_percent(predictor.level)} interval and a domain check."
        )
        blocks += [
            Paragraph(text, "Features:"),
            ReportTable(["Input", "Unit", "Training range"], rows, text_columns=3),
        ]
        warnings = [*cautions.notes, *(caution.text for caution in cautions.row_cautions)]
        blocks += [Paragraph(warning, "Caution:", "warning") for warning in warnings]
        unit = f" [{predictor.target_unit}]" if predictor.target_unit else ""
        return ReportPage(
            f"Model of {predictor.target}{unit}",
            f"Fitted to {predictor.provenance.get('table')}",
            [ReportSection("Model", blocks)],
            predictor.origin.notice,
        )


class WhatIfDisplay(DisplayableResult):
    """The notebook methods of `WhatIfResult`."""

    def to_frame(self) -> "pd.DataFrame":
        """Convert the sweep to a DataFrame.

        Returns
        -------
        "pd.DataFrame"
            The columns of `sweep`, and `data` if the model was fitted to generated data.
        """
        import pandas as pd

        sweep, origin = self._result.sweep, self._result.predictor.origin
        return pd.DataFrame({**sweep, **origin.build_column(len(sweep["prediction"]))})

    def to_xarray(self) -> "xr.Dataset":
        """Convert the sweep to a dataset with one dimension per varied input.

        Returns
        -------
        "xr.Dataset"
            The columns of `predict` as variables, with `units` attributes. The dataset's attributes
            give the data origin, the interval's level, the fixed inputs and the cautions.
        """
        import xarray as xr

        from crestline.predictor.parameter_sweeps import InputResolver

        result, predictor = self._result, self._result.predictor
        dimensions = list(result.axes)[::-1]
        shape = [len(result.axes[key]) for key in dimensions]
        columns = list(result.sweep.items())[len(dimensions) :]
        dataset = xr.Dataset(
            {name: (dimensions, values.reshape(shape)) for name, values in columns},
            result.axes,
            {
                "data": predictor.origin.value,
                "target": predictor.target,
                "level": result.level,
                "fixed_inputs": result.fixed_inputs_text,
                "cautions": " ".join(result.cautions),
            },
        )
        units = dict.fromkeys(("prediction", "lower", "upper"), predictor.target_unit)
        units |= {key: InputResolver(predictor).get_unit(key) for key in dimensions}
        for name, unit in units.items():
            if unit:
                dataset[name].attrs["units"] = unit
        return dataset.copy(deep=True)

    def plot_sweep(self, quantity: str = "prediction", *, ax: "Axes | None" = None) -> "Axes":
        """Plot a curve with its interval, or a map for two inputs; hatched outside the domain.

        Parameters
        ----------
        quantity : str, optional
            For two inputs, "prediction" or "upper".
        ax : Axes | None, optional
            Target axes; by default those of a new pyplot figure.

        Returns
        -------
        Axes
            The axes drawn on.
        """
        from crestline.predictor.what_if_report import MAP_TITLES, draw_curve, draw_maps

        key = select_name(quantity, MAP_TITLES, "quantities")
        if len(self._result.axes) == 1:
            return self._draw_plot(ax, draw_curve, self, legend=True)
        return self._draw_plot(ax, lambda axes: draw_maps({key: axes}, self._result))

    @property
    def _result(self) -> "WhatIfResult":
        """The same object, typed as the subclass that holds the data."""
        return cast("WhatIfResult", self)

    def _build_summary(self) -> "ReportPage":
        """Build the page that a notebook displays."""
        from crestline.predictor.what_if_report import build_what_if_page

        return build_what_if_page(self._result)

"""The crest height for a tolerable overtopping discharge, by EurOtop and by a fitted model."""

import math
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from crestline.core.arrays import Array
from crestline.core.errors import AssumptionWarning, InputError, OutOfRangeWarning
from crestline.predictor import Predictor
from crestline.predictor.parameter_sweeps import InputValue, parse_input_value
from crestline.predictor.table_model import IntervalScope
from crestline.report.display import DisplayableResult
from crestline.study.compute.design.calibrated_freeboard import calibrate_freeboard
from crestline.study.compute.design.case import QUANTITY_UNITS, FreeboardEstimate, OvertoppingCase
from crestline.study.compute.design.formula_freeboard import compute_formula_freeboard
from crestline.study.compute.design.model_freeboard import compute_model_freeboard
from crestline.tables.numbers import parse_number

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

    from crestline.report.page import ReportPage


@dataclass(frozen=True, repr=False)
class CrestDesign(DisplayableResult):
    """The freeboard for a tolerable discharge, by each method.

    Attributes
    ----------
    case : OvertoppingCase
        The inputs, in SI units.
    recommended : FreeboardEstimate
        The value to design with, and its 90 % interval: EurOtop, corrected by its error on CLASH.
    design, mean : FreeboardEstimate
        Results of EurOtop's design and assessment approach, and of its mean value approach.
    model : FreeboardEstimate | None
        Result of the fitted model, if one was given.
    """

    case: OvertoppingCase
    recommended: FreeboardEstimate
    design: FreeboardEstimate
    mean: FreeboardEstimate
    model: FreeboardEstimate | None

    def __repr__(self) -> str:
        return self.summary

    __str__ = __repr__

    @property
    def estimates(self) -> list[FreeboardEstimate]:
        """The result of each method, the recommended one first."""
        return list(filter(None, [self.recommended, self.design, self.mean, self.model]))

    @property
    def summary(self) -> str:
        """The freeboard of each method as text, rounded up."""
        lines = [f"Freeboard for a mean discharge of {1000 * self.case.discharge:g} l/s/m"]
        for estimate in self.estimates:
            line = f"  {estimate.method}: {_format_height(estimate.freeboard)}"
            if estimate is self.model or estimate is self.recommended:
                line += f" (prediction interval: {_format_height(estimate.lower)}"
                line += f" to {_format_height(estimate.upper)})"
            if self.case.water_level is not None:
                line += (
                    f"; crest level {_format_height(self.case.water_level + estimate.freeboard)}"
                )
            if not math.isnan(estimate.runup):
                line += f"; Ru2% {_format_height(estimate.runup)}"
            lines.append(line if estimate.in_domain else f"{line}; OUTSIDE ITS VALIDITY RANGE")
        return "\n".join(lines)

    @property
    def columns(self) -> dict[str, Array]:
        """The results by heading, with one row per method."""
        rows = []
        for estimate in self.estimates:
            row: dict[str, object] = {
                "method": estimate.method,
                "freeboard [m]": estimate.freeboard,
                "lower [m]": estimate.lower,
                "upper [m]": estimate.upper,
                "runup_2_percent [m]": estimate.runup,
            }
            if self.case.water_level is not None:
                row["crest_level [m]"] = self.case.water_level + estimate.freeboard
            row["in_domain"] = estimate.in_domain
            row["reason"] = "; ".join(estimate.reasons)
            row["caution"] = " ".join(estimate.cautions)
            row["basis"] = estimate.basis
            rows.append(row)
        return {heading: np.array([row[heading] for row in rows]) for heading in rows[0]}

    def to_frame(self) -> "pd.DataFrame":
        """Tabulate the results.

        Returns
        -------
        "pd.DataFrame"
            `columns`, indexed by method.
        """
        import pandas as pd

        return pd.DataFrame(self.columns).set_index("method")

    def plot_freeboards(self, ax: "Axes | None" = None) -> "Axes":
        """Plot each method's freeboard, hatched if it is outside its validity range.

        Parameters
        ----------
        ax : Axes | None, optional
            Target axes; by default those of a new pyplot figure.

        Returns
        -------
        Axes
            The axes drawn on.
        """
        from crestline.study.report.freeboard_figure import draw_freeboards

        return self._draw_plot(ax, draw_freeboards, self.estimates, legend=True)

    def _build_summary(self) -> "ReportPage":
        """Build the page that a notebook displays."""
        from crestline.report.page import Paragraph, ReportPage, ReportSection

        title, *lines = map(str.strip, self.summary.splitlines())
        blocks = []
        for estimate, line in zip(self.estimates, lines, strict=False):
            reasons = "" if estimate.in_domain else f": {'; '.join(estimate.reasons)}"
            blocks.append(Paragraph(f"{line}{reasons}.", style="warning" if reasons else "plain"))
        cautions = dict.fromkeys(text for item in self.estimates for text in item.cautions)
        blocks += [Paragraph(text, "Caution.", "warning") for text in cautions]
        blocks += [Paragraph(item.basis, f"{item.method}:", "small") for item in self.estimates]
        return ReportPage(title, "", [ReportSection("Freeboard", blocks)])


def _format_height(height: float) -> str:
    """Format a height [m], rounded up to a centimetre, or to a millimetre at laboratory scale."""
    if math.isnan(height):
        return "not found"
    decimals = 3 if abs(height) < 1 else 2
    return f"{math.ceil(height * 10**decimals) / 10**decimals:.{decimals}f} m"


def design_crest(
    model: Predictor | None = None,
    *,
    discharge: str,
    wave_height: InputValue,
    period: InputValue,
    cot_slope: InputValue,
    depth: InputValue | None = None,
    roughness: InputValue = 1.0,
    is_rubble_mound: bool = False,
    wave_angle_deg: InputValue = 0.0,
    berm_width: InputValue = 0.0,
    berm_depth: InputValue | None = None,
    storm_wall_height: InputValue = 0.0,
    water_level: InputValue | None = None,
    columns: Mapping[str, str] | None = None,
    at: Mapping[str, InputValue] | None = None,
    level: float | None = None,
    covers: IntervalScope = "auto",
) -> CrestDesign:
    """Find the crest height for a tolerable overtopping discharge, by EurOtop (2018) and a model.

    A quantity is a number in the unit stated below, or text with a unit such as "8 ft".

    Parameters
    ----------
    model : Predictor | None, optional
        Model of the mean overtopping discharge, as from `load_model`.
    discharge : str
        Tolerable mean discharge with its unit, such as "1 l/s/m".
    wave_height : InputValue
        Hm0 at the toe [m].
    period : InputValue
        Spectral period Tm-1,0 at the toe [s].
    cot_slope : InputValue
        Cotangent of the seaward slope, without the berm [-]; 0 for a vertical wall.
    depth : InputValue | None, optional
        Water depth at the toe [m]; required if `cot_slope` is below 1.
    roughness : InputValue, optional
        Tabulated influence factor γf [-].
    is_rubble_mound : bool, optional
        Use the roughness and obliquity rules of a rubble mound, not those of a dike.
    wave_angle_deg : InputValue, optional
        Angle between the wave direction and the normal to the structure [°].
    berm_width : InputValue, optional
        Width of a horizontal berm [m].
    berm_depth : InputValue | None, optional
        Depth of the berm below still water [m]; negative above it.
    storm_wall_height : InputValue, optional
        Height of a wall on top of the slope [m]. The freeboard includes it.
    water_level : InputValue | None, optional
        Still water level [m]. The crest level is given in its datum.
    columns : Mapping[str, str] | None, optional
        The model's column for "freeboard" or a quantity above, if its name is not recognised.
    at : Mapping[str, InputValue] | None, optional
        Values of the model's other inputs.
    level, covers
        As for `Predictor.predict`.

    Returns
    -------
    CrestDesign
        The freeboard by each method. A result outside its validity range also warns.
    """
    if (number := parse_number(str(discharge).strip())) and not number.unit:
        raise InputError(
            f"discharge needs a unit, got {discharge!r}.",
            hint=f'Write "{discharge} l/s/m" or "{discharge} m3/s/m".',
        )
    if model is None and (columns or at or level is not None or covers != "auto"):
        raise InputError("--column, --at, --level and --covers need a model.")
    quantities = {
        "discharge": discharge,
        "wave_height": wave_height,
        "period": period,
        "cot_slope": cot_slope,
        "depth": depth,
        "roughness": roughness,
        "wave_angle_deg": wave_angle_deg,
        "berm_width": berm_width,
        "berm_depth": berm_depth,
        "storm_wall_height": storm_wall_height,
        "water_level": water_level,
    }
    case = OvertoppingCase(
        is_rubble_mound=is_rubble_mound,
        **{
            name: parse_input_value(value, QUANTITY_UNITS[name], name)
            for name, value in quantities.items()
            if value is not None
        },
    )
    model_estimate = None
    if model is not None:
        model_estimate = compute_model_freeboard(
            case, model, columns=columns or {}, at=at or {}, level=level, covers=covers
        )
    design, mean = (compute_formula_freeboard(case, name) for name in ("design", "mean"))
    recommended = calibrate_freeboard(case, design, mean)
    result = CrestDesign(case, recommended, design, mean, model_estimate)
    for estimate in result.estimates[1:]:  # the recommended value has the design value's limits
        if not estimate.in_domain:
            message = (
                f"{estimate.method} is outside its validity range: {'; '.join(estimate.reasons)}."
            )
            warnings.warn(message, OutOfRangeWarning, stacklevel=2)
    for caution in dict.fromkeys(text for item in result.estimates for text in item.cautions):
        warnings.warn(caution, AssumptionWarning, stacklevel=2)
    return result

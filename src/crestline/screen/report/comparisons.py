"""Report sections on overtopping, and on comparisons with other formulas and recorded events."""

import math
from collections.abc import Callable
from functools import partial

from crestline.core.arrays import Floats
from crestline.core.text import format_list
from crestline.physics import impulse_waves, runup, wave_overtopping
from crestline.predictor.formulas import capture_range_warnings
from crestline.report.number_formatting import MISSING_TEXT, format_significant
from crestline.report.page import Paragraph, ReportBlock, ReportSection, ReportTable
from crestline.screen.compute.risk.screening import Screening
from crestline.screen.report.labels import format_estimate
from crestline.screen.report.summary import NO_MEASURED_VOLUMES

_VOLUME = (
    ("wave_volume_m3_per_m", "Wave crest volume [m³/m]", "a L / π"),
    ("relative_freeboard", "Relative freeboard", "f / R"),
    ("overtopping_share", "Overtopping fraction", "surrogate model"),
    ("overtopping_m3_per_m", "Overtopping volume [m³/m]", "fraction × a L / π"),
)
_FLOW = {
    "crest_depth_m": "Maximum flow depth at the crest edge [m]",
    "overtopping_duration_s": "Duration [s]",
    "peak_discharge_m2_s": "Peak discharge [m³/s/m]",
}
# Name, volume [m³], highest run-up observed, and source.
_EVENTS = (
    ("Gongjiafang 2008", 0.38e6, "13 m; 1.1 m at 4 km", "published field survey"),
    ("Loen 1905", 0.35e6, "40 m", "Nesje 2007"),
    ("Loen 1936", 1e6, "74 m", "Nesje 2007"),
    ("Loen 1950", 1e6, "about 15 m, in water shoaled by debris", "Nesje 2007"),
    ("Chehalis 2007", 3e6, "38 m opposite; 6.3 m at 7.5 km", "published field survey"),
    ("Tafjord 1934", 3e6, "62 m", "Dohmen et al. 2025"),
    ("Askja 2014", 20e6, "mostly 20 to 40 m; peaks of 60 to 80 m", "Gylfadóttir et al. 2017"),
    ("Lituya Bay 1958", 30.6e6, "524 m", "Fritz et al. 2001"),
    ("Karrat 2017", 45e6, "90 m", "Dohmen et al. 2025"),
    ("Taan 2015", 76e6, "193 m", "Higman et al. 2018"),
)


def build_overtopping_section(screening: Screening) -> ReportSection:
    """Tabulate the nominal overtopping volume and flow.

    Parameters
    ----------
    screening : Screening
        The screening result.

    Returns
    -------
    ReportSection
        The "Overtopping" section.
    """
    nominal = screening.nominal
    rows = [[label, basis, format_significant(nominal[key], 4)] for key, label, basis in _VOLUME]
    for name, label in _FLOW.items():
        if nominal[name] > 0:
            ends = " to ".join(format_estimate(nominal[name + end]) for end in ("_lower", "_upper"))
            basis = f"surrogate model; 90 % interval for this wave {ends}"
            rows.append([label, basis, format_estimate(nominal[name])])
    blocks: list[ReportBlock] = [ReportTable(["Step", "Basis", "Value"], rows, "", 2)]
    if nominal["margin_m"] > 0:
        blocks.append(Paragraph("The nominal run-up is below the crest: no overtopping."))
    elif nominal["overtopping_is_upper_bound"]:
        blocks.append(
            Paragraph(
                "The case is outside the simulated range of"
                f" {format_list(screening.details.outside_campaign, quote=False)}. The volume"
                " is the whole wave crest volume, and the flow is not estimated. Add --flume-case"
                " to simulate it.",
                lead="Upper bound.",
                style="warning",
            )
        )
    if nominal["margin_m"] <= 0:
        text = (
            "hydrograph.csv has this volume as a triangular pulse, for `inundation` as an inflow."
        )
        if math.isnan(nominal["crest_length_m"]):
            text += (
                " It is per metre of crest, without the lake's own spill: give dam.crest_length."
            )
        blocks.append(Paragraph(text))
    blocks.append(
        Paragraph(
            f"{NO_MEASURED_VOLUMES} The surrogate model's inputs are a/h, L/h, β, f/R and the"
            " relative crest width. It assumes a smooth, straight, non-erodible dam and normal wave"
            " incidence. The duration is twice the volume over the peak discharge.",
            style="small",
        )
    )
    return ReportSection("Overtopping", blocks)


def build_comparisons_section(screening: Screening) -> ReportSection:
    """Tabulate other formulas' results and the three recorded slides nearest in volume.

    Parameters
    ----------
    screening : Screening
        The screening result.

    Returns
    -------
    ReportSection
        The "Other methods and recorded events" section.
    """
    nominal = screening.nominal
    events = sorted(_EVENTS, key=lambda event: abs(math.log(event[1] / nominal["volume_m3"])))[:3]
    footnote = "† Not checked against its source: a cross-check, which has no part in the verdict."
    if screening.chain.has_crest:
        footnote += " Kobel's formula has no value unless the wave's crest is above the dam's."
    return ReportSection(
        "Other methods and recorded events",
        [
            ReportTable(
                ["Quantity", "Method", "Validity", "Value"], _compare_formulas(screening), "", 3
            ),
            Paragraph(
                footnote,
                style="small",
            ),
            ReportTable(
                ["Event", "Run-up", "Source", "Volume [m³]"],
                [
                    [name, observed, source, format_significant(volume)]
                    for name, volume, observed, source in events
                ],
                "The recorded slides nearest in volume",
                3,
            ),
            Paragraph(
                "Volume alone is a poor predictor: one cliff at Loen gave 74 m and later 15 m. At"
                " Lituya Bay this method gives 630 m against 524 m observed. At Askja it gives 28 m"
                " as a basin and 54 m as a channel, both below the observed peaks.",
                style="small",
            ),
        ],
    )


def _compare_formulas(screening: Screening) -> list[list[str]]:
    """Return a table row for each alternative formula that has a value."""
    nominal, rows = screening.nominal, []

    def add_row(
        quantity: str, method: str, formula: Callable[..., Floats], scale: float, **inputs: float
    ) -> None:
        value, limits = capture_range_warnings(partial(formula, **inputs))
        exceeded = ", ".join(limit.partition(" =")[0] for limit in limits)
        if (text := format_estimate(scale * float(value))) != MISSING_TEXT:
            rows.append([quantity, method, f"outside in {exceeded}" if exceeded else "", text])

    depth, product = nominal["depth_m"], nominal["impulse_product"]
    label, heller = "Maximum channel amplitude [m]", impulse_waves.relative_amplitude_heller2010
    add_row(label, "Heller & Hager 2010", heller, depth, impulse_product=product)
    slide = {key: nominal[key] for key in ("froude", "relative_thickness")}
    add_row("", "Fritz et al. 2004 †", impulse_waves.relative_amplitude_fritz2004, depth, **slide)
    slide["relative_total_mass"] = nominal["relative_total_mass"]
    zweifel = impulse_waves.relative_amplitude_zweifel2006
    add_row("", "Zweifel et al. 2006 †", zweifel, depth, **slide)

    dam = {"depth": nominal["toe_depth_m"], "slope_deg": nominal["slope_deg"]}
    amplitude, wavelength = nominal["amplitude_m"], nominal["wavelength_m"]
    add_row("Run-up [m]", "Evers & Boes 2019", runup.runup_evers2019, 1, amplitude=amplitude, **dam)
    dam["wave_height"] = nominal["height_m"]
    add_row("", "Müller 1995", runup.runup_muller1995, 1, wavelength=wavelength, **dam)

    if screening.chain.has_crest and nominal["margin_m"] <= 0 <= nominal["net_freeboard_m"]:
        kind = "Wave crest volume" if nominal["overtopping_is_upper_bound"] else "Surrogate model"
        volume = format_estimate(nominal["overtopping_m3_per_m"])
        rows.append(["Overtopping [m³/m]", kind, "", volume])
        dam["freeboard"] = nominal["net_freeboard_m"]
        period, runup_m, width = nominal["period_s"], nominal["runup_m"], nominal["crest_width_m"]
        muller = wave_overtopping.overtopping_volume_muller1995
        add_row("", "Müller 1995 †", muller, 1, period=period, runup=runup_m, **dam)
        kobel = wave_overtopping.overtopping_volume_kobel2017
        add_row("", "Kobel et al. 2017 †", kobel, 1, amplitude=amplitude, crest_width=width, **dam)
    return rows

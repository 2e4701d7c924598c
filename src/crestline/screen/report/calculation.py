"""Report sections on the inputs, each step of the nominal case, and the validity limits."""

import math
from collections.abc import Mapping
from typing import Any

from crestline.ensemble.distributions import Quantity
from crestline.report.number_formatting import MISSING_TEXT, format_percent, format_significant
from crestline.report.page import Paragraph, ReportBlock, ReportSection, ReportTable
from crestline.screen.compute.hazard.validity_limits import LimitCheck
from crestline.screen.compute.risk.screening import Screening
from crestline.screen.compute.surrogates.user_models import SurrogateModel
from crestline.screen.report.geometry import describe_geometry
from crestline.screen.settings.scenario import get_input_unit

# Key in `nominal`, label, formula and source.
Step = tuple[str, str, str, str]
_SITE: list[Step] = [
    ("depth_m", "Depth at the slide, h [m]", "", "input"),
    ("angle_deg", "Impact angle, α [°]", "", "input"),
    ("velocity_m_s", "Impact velocity, Vs [m/s]", "", "as above, or input"),
    ("froude", "Froude number, F", "Vs / √(g h)", ""),
    ("relative_thickness", "Relative thickness, S", "s / h", ""),
    ("relative_total_mass", "Relative total mass, M", "ρs 𝒱 / (ρw b h²)", ""),
    ("relative_effective_mass", "Relative effective mass", "m_e / (ρw b h²)", "user model only"),
    ("relative_width", "Relative width, B", "b / h", ""),
    ("relative_distance", "Relative distance, X", "x / h", ""),
    ("impulse_product", "Impulse product, P", "F S^0.5 M^0.25 k^0.5, k = cos(6α/7)", "3.12"),
]
_SURROGATE_GENERATION: list[Step] = [
    ("generation_value", "User model's wave, relative to h", "", "user model"),
    (
        "source_product",
        "Equivalent impulse product, P",
        "(9/5 × H_M/h)^1.25, H_M = a_M / 0.8",
        "3.13",
    ),
]
_CHANNEL: list[Step] = [
    ("channel_impact_radius_m", "Impact zone, r0(0°) [m]", "2.5 (P B k)^0.25 h", "3.22"),
    ("channel_largest_height_m", "Maximum wave height, H_M [m]", "(5/9) P^0.8 h", "3.13"),
    ("channel_largest_distance_m", "Distance of H_M, x_M [m]", "5.5 P^0.5 h", "3.14"),
    ("channel_largest_period_s", "Period at x_M, T_M [s]", "9 P^0.5 √(h/g)", "3.15"),
    ("channel_far_height_m", "Height beyond x_M, H(x) [m]", "0.75 (P X^(−1/3))^0.8 h", "3.19"),
    ("channel_far_period_s", "Period beyond x_M, T(x) [s]", "9 P^0.25 X^(5/16) √(h/g)", "3.20"),
    (
        "channel_amplification",
        "Amplification factor, K",
        "(h/hd)^0.25 (w/wd)^0.5; w tends to b for a narrow slide",
        "Green",
    ),
    ("channel_amplitude_m", "Amplitude at the toe [m]", "0.8 K H", "3.16"),
    ("channel_celerity_m_s", "Celerity at the source [m/s]", "√[g (h + 0.8 H_M)]", "3.17"),
]
_DECAY = "a0 exp[−{} (a0/h)^−0.3 z] sech({} γ/90°)^(k exp(−0.15 z))"
_BASIN: list[Step] = [
    (
        "basin_impact_radius_m",
        "Impact zone, r0(γ) [m]",
        (
            "[(cos γ / r0(0°))² + (sin γ / r0(90°))²]^−0.5, r0(0°) = 2.5 (P B k)^0.25 h,"
            " r0(90°) = b/2 + 1.5 (P k)^0.25 h"
        ),
        "3.22–3.24",
    ),
    ("basin_initial_first_crest_m", "First crest, a0 [m]", "0.20 P^0.5 B^0.75 k^0.25 h", "3.26"),
    ("basin_initial_first_trough_m", "First trough, a0 [m]", "0.35 (P B k)^0.5 h", "3.27"),
    ("basin_initial_second_crest_m", "Second crest, a0 [m]", "0.14 (P B k)^0.25 h", "3.28"),
    (
        "basin_first_crest_m",
        "First crest at x [m]",
        _DECAY.format(0.4, 3.2) + ", z = √[(x − r0)/h]",
        "3.25, 3.29",
    ),
    ("basin_first_trough_m", "First trough at x [m]", _DECAY.format(0.4, 3.6), "3.30"),
    ("basin_second_crest_m", "Second crest at x [m]", _DECAY.format(0.1, 3.0), "3.31"),
    (
        "basin_period_s",
        "First period, T1 [s]",
        "[10 ((crest + trough)/h)^0.2 + z²/2] √(h/g)",
        "3.34",
    ),
    ("basin_amplification", "Shoaling factor, K", "(h/hd)^0.25", "Green"),
    ("basin_amplitude_m", "Amplitude at the toe [m]", "K × the larger crest", ""),
    ("basin_celerity_m_s", "Celerity at the source [m/s]", "0.95 √[g (h + first a0)]", "3.32"),
]
_DAM: list[Step] = [
    ("toe_depth_m", "Depth at the toe, hd [m]", "", "input, or h"),
    ("channel_weight", "Weight of the channel, c", "0 if the basin governs", ""),
    ("amplitude_m", "Governing amplitude, a [m]", "channel^c × basin^(1 − c)", ""),
    ("period_s", "Wave period, T [s]", "", ""),
    ("wavelength_m", "Wavelength, L [m]", "T √[g (hd + a)]", "3.17, 3.18"),
    ("arrival_time_s", "Earliest arrival [s]", "x / (highest celerity × √max(hd/h, 1))", ""),
    ("runup_m", "Run-up, R [m]", "2a exp(0.4 a/hd) (90°/β)^0.2", "Evers & Boes 2019"),
    ("freeboard_m", "Freeboard [m]", "", "input"),
    ("allowances_m", "Wind and settlement [m]", "", "input"),
    ("lake_rise_m", "Lake rise [m]", "𝒱 / area; the area is volume / h if not given", ""),
    ("net_freeboard_m", "Net freeboard, f [m]", "freeboard − allowances − lake rise", ""),
    ("margin_m", "Margin [m]", "f − R", ""),
]
_SYMBOLS = {
    "slide.volume": "𝒱", "slide.density": "ρs", "slide.thickness": "s", "slide.width": "b",
    "slide.angle_deg": "α", "slide.velocity": "Vs", "slide.friction_angle_deg": "δ",
    "slide.porosity": "n", "slide.effective_mass": "m_e", "slide.drop_height": "Δz",
    "reservoir.depth": "h", "reservoir.width": "w", "dam.channel_width": "wd", "dam.depth": "hd",
    "dam.distance": "x", "dam.direction_deg": "γ", "dam.slope_deg": "β",
}  # fmt: skip
_DEFAULTS = {
    "dam.direction_deg": ("dam.direction_deg", "0: on the slide's axis"),
    "dam.depth": ("dam.toe_elevation", "as at the slide"),
    "dam.crest_width": ("dam.crest_width", "0"),
    "reservoir.wind_allowance": ("reservoir.wind_allowance", "0"),
    "dam.settlement": ("dam.settlement", "0"),
}
_DAM_KEYS = ("dam.crest_width", "dam.settlement")


def build_inputs_section(screening: Screening) -> ReportSection:
    """Tabulate the governing scenario's inputs, their sources and the defaults used.

    Parameters
    ----------
    screening : Screening
        The screening result.

    Returns
    -------
    ReportSection
        The "Inputs" section.
    """
    inputs = screening.governing.scenario.inputs
    rows = [
        [
            f"{key}, {_SYMBOLS[key]}" if key in _SYMBOLS else key,
            "; ".join(filter(None, [quantity.basis, quantity.source])) or "not stated",
            _format_distribution(quantity),
            f"{quantity.nominal:,.7g} {get_input_unit(key)}".removesuffix(" -")
            .replace(" deg", "°")
            .replace("m3", "m³")
            .replace("m2", "m²"),
        ]
        for key, quantity in inputs.items()
    ]
    rows += [
        [key, "default", "", text]
        for key, (other, text) in _DEFAULTS.items()
        if not {key, other} & inputs.keys() and (screening.chain.has_crest or key not in _DAM_KEYS)
    ]
    blocks: list[ReportBlock] = [
        ReportTable(["Input", "Basis and source", "Distribution", "Nominal"], rows, "", 3)
    ]
    if "reservoir.level" in inputs:
        datum = screening.document.datum or "not stated"
        blocks.append(Paragraph(f"Vertical datum: {datum}.", style="small"))
    return ReportSection(
        "Inputs", blocks + [Paragraph(note, style="small") for note in screening.notes]
    )


def _format_distribution(quantity: Quantity) -> str:
    """Describe a distribution and its bounds; empty for a fixed value."""
    ends = f"{quantity.low:,.7g} to {quantity.high:,.7g}"
    if quantity.kind in ("normal", "lognormal"):
        symbol = "σ" if quantity.kind == "normal" else "σ of ln"
        return f"{quantity.kind}, {symbol} {quantity.standard_deviation:.4g}, truncated at {ends}"
    return "" if quantity.kind == "fixed" else f"{quantity.kind}, {ends}"


def build_calculation_section(screening: Screening) -> ReportSection:
    """Tabulate every step of the nominal case, so that it can be checked by hand.

    Parameters
    ----------
    screening : Screening
        The screening result.

    Returns
    -------
    ReportSection
        The "Calculation" section.
    """
    nominal, chain = screening.nominal, screening.chain
    dam = [
        (*step[:2], "", "user model") if step[0] == "runup_m" and chain.runup else step
        for step in _DAM
    ]
    slide = _list_segment_steps(nominal) + _SITE
    if chain.generation:
        slide += _SURROGATE_GENERATION
    blocks: list[ReportBlock] = [
        Paragraph(
            "Equation numbers are those of Evers et al. (2019), “Landslide-generated impulse waves"
            " in reservoirs”, 2nd edition, VAW, ETH Zürich. The formulas were checked against"
            " published transcriptions and worked examples, not against the manual itself. For the"
            " run-up there was one transcription and no example. g = 9.81 m/s², ρw = 1000 kg/m³.",
            style="small",
        ),
        _tabulate_steps("Slide", slide, nominal),
    ]
    blocks.append(Paragraph(describe_geometry(screening.governing), lead="Geometry."))
    if nominal["geometry"] != "basin":
        blocks += [
            _tabulate_steps("Wave in a channel (2D)", _CHANNEL, nominal),
            Paragraph(_describe_zone(screening)),
        ]
    if nominal["geometry"] != "channel":
        blocks.append(_tabulate_steps("Wave in a basin (3D)", _BASIN, nominal))
    target = screening.governing.scenario.dam.terms.target
    blocks.append(_tabulate_steps(f"Run-up at the {target}", dam, nominal))
    blocks += [
        _describe_surrogate(model, nominal) for model in (chain.generation, chain.runup) if model
    ]
    return ReportSection("Calculation", blocks)


def _list_segment_steps(nominal: Mapping[str, Any]) -> list[Step]:
    """List the drop and velocity steps of each slope segment."""
    formula = "√[V² + 2 g Δz (1 − tan δ / tan α)], V from above or 0"
    steps: list[Step] = []
    for number in range(1, sum(name.endswith("_drop_m") for name in nominal) + 1):
        name = f"segment_{number}_"
        steps.append(
            (name + "drop_m", f"Drop on segment {number}, Δz [m]", "down to the pool at most", "")
        )
        steps.append((name + "velocity_m_s", "Velocity at its end [m/s]", formula, "3.5, 3.9"))
    return steps


def _tabulate_steps(caption: str, steps: list[Step], nominal: Mapping[str, Any]) -> ReportTable:
    """Tabulate the steps that have a value in `nominal`."""
    rows = [[*words, format_significant(nominal[name], 4)] for name, *words in steps]
    rows = [row for row in rows if row[-1] != MISSING_TEXT]
    return ReportTable(["Step", "Formula", "Source", "Value"], rows, caption, 3)


def _describe_zone(screening: Screening) -> str:
    """Describe whether the channel's near-field or far-field equation governs."""
    nominal = screening.nominal
    near, far = nominal["channel_largest_height_m"], nominal["channel_far_height_m"]
    if nominal["channel_is_near_join"]:
        return (
            f"The point is within {format_percent(screening.chain.settings.join)} of x_M, where"
            f" the two equations disagree: 3.13 gives {format_significant(near)} m, and 3.19 gives"
            f" {format_significant(far)} m. The larger height and the longer period govern."
        )
    zone = "before x_M, so H = H_M" if math.isnan(far) else "beyond x_M, so H = H(x)"
    return f"The point is {zone}."


def _describe_surrogate(model: SurrogateModel, nominal: Mapping[str, Any]) -> Paragraph:
    """Describe a user model's inputs, prediction and domain check."""
    result = {
        name: nominal[f"{model.step}_{name}"] for name in ("value", "lower", "upper", "reason")
    }
    inputs = [f"{column} = {name}" for column, name in model.quantities.items()]
    inputs += [f"{column} = {value[0]}" for column, value in model.constants.items()]
    domain = (
        f"outside its training domain, so the formula governs if higher: {result['reason']}"
        if result["reason"]
        else "within its training domain"
    )
    return Paragraph(
        f"It predicts {model.gives} as {model.predictor.target}, from {', '.join(inputs)}."
        f" Relative to the depth, that is {format_significant(result['value'])},"
        f" with a 90 % prediction interval of {format_significant(result['lower'])} to"
        f" {format_significant(result['upper'])}. The case is {domain}.",
        lead=f"User {model.step} model.",
        style="warning" if result["reason"] else "plain",
    )


def build_validity_section(screening: Screening) -> ReportSection:
    """Tabulate each validity limit, the nominal value and the fraction of samples outside.

    Parameters
    ----------
    screening : Screening
        The screening result.

    Returns
    -------
    ReportSection
        The "Validity limits" section.
    """
    fractions = screening.governing.statistics.outside_by_limit
    unused = {"channel": "basin", "basin": "channel"}.get(screening.nominal["geometry"])
    checks = [c for c in screening.governing.checks if c.step != unused or fractions[c.name]]
    rows = [
        [
            f"{check.step}: {check.limit.symbol}",
            _format_limit_status(check),
            format_significant(float(check.value)) if check.value < 1e7 else "very large",
            *(format_significant(end) for end in (check.limit.low, check.limit.high)),
            format_percent(fractions[check.name]),
        ]
        for check in checks
    ]
    violated = [index for index, check in enumerate(checks) if check.is_violated]
    headings = ["Limit", "Status", "Value", "Min.", "Max.", "Samples outside"]
    return ReportSection(
        "Validity limits",
        [
            ReportTable(headings, rows, "", 2, violated),
            Paragraph(
                "D = ρs/ρw and V = 𝒱/(b h²). S0 = 1.521 tan β / √(a/h) is low for a wave that"
                " breaks (Grilli et al. 1997). A sample counts against the geometry that governs"
                " it. The basin was tested from α = 30°, and extended to 15° by an addendum. The"
                " limits on slide / lake and b/w are set by Crestline.",
                style="small",
            ),
        ],
    )


def _format_limit_status(check: LimitCheck) -> str:
    """Describe by how much a limit is exceeded, if it is."""
    value, limit = float(check.value), check.limit
    if not limit.is_exceeded_by(check.value):
        return "inside"
    end, side = (limit.low, "under") if value < limit.low else (limit.high, "over")
    return f"{format_percent(abs(value / end - 1))} {side}" + (
        "" if check.governs else "; does not govern"
    )

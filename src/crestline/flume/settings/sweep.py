"""The keys that a sweep file adds to those of a case."""

from typing import Any

from pydantic import Field

from crestline.io.settings import StrictSettings
from crestline.tables.numbers import DecimalMark

MAX_CASES = 20_000
KEY_UNITS = {
    "flume.depth": "m",
    "flume.length": "m",
    "flume.width": "m",
    "flume.roughness": "m",
    "wave.distance": "m",
    "wave.height": "m",
    "wave.period": "s",
    "wave.hm0": "m",
    "wave.peak_period": "s",
    "wave.gamma": "",
    "wave.count": "",
    "wave.seed": "",
    "wave.reservoir_length": "m",
    "wave.reservoir_depth": "m",
    "wave.gate_speed": "m/s",
    "wave.file": None,
    "wave.column": None,
    "slide.slope_deg": "deg",
    "slide.distance": "m",
    "slide.density": "kg/m3",
    "slide.mass": "kg",
    "slide.thickness": "m",
    "slide.length": "m",
    "slide.front_deg": "deg",
    "slide.speed": "m/s",
    "slide.toe_radius": "m",
    "slide.friction_deg": "deg",
    "slide.yield_stress": "Pa",
    "slide.consistency": "Pa*s",
    "slide.flow_index": "",
    "dike.slope_deg": "deg",
    "dike.height": "m",
    "dike.crest_width": "m",
    "numerics.spacing": "m",
    "numerics.duration": "s",
    "numerics.sound_speed": "m/s",
    "numerics.smoothing_ratio": "",
    "numerics.viscosity": "",
}
"""Unit of each key that a sweep can vary: "" if dimensionless, None if the value is text."""
# Headings that `study --recipe landslide` recognises.
_SLIDE_HEADINGS = {
    "flume.width": "width_m",
    "slide.slope_deg": "slope_angle_deg",
    "slide.mass": "initial_mass_kg",
    "slide.thickness": "initial_thickness_m",
    "slide.speed": "initial_speed_m_s",
    "slide.yield_stress": "yield_stress_pa",
    "slide.consistency": "consistency_pa_sn",
    "slide.flow_index": "flow_index",
}


def format_key_heading(key: str) -> str:
    """Return the heading of a key's column in a sweep's table.

    Parameters
    ----------
    key : str
        Key of `KEY_UNITS`, such as "wave.reservoir_depth".

    Returns
    -------
    str
        The heading, such as "reservoir_depth_m".
    """
    if key in _SLIDE_HEADINGS:
        return _SLIDE_HEADINGS[key]
    table, name = key.split(".")
    omits_table = table == "numerics" or name.startswith(
        ("depth", "reservoir", "gate", "slope", "crest")
    )
    unit = KEY_UNITS[key]
    suffix = f"_{unit.replace('/', '_')}" if unit and unit != "deg" else ""
    return ("" if omits_table else f"{table}_") + name + suffix


class SweepRange(StrictSettings):
    """Range of a key in the [vary] table.

    Attributes
    ----------
    low, high : float | str
        Bounds, as SI numbers or text with a unit.
    count : int | None
        Number of evenly spaced values; required for a grid.
    """

    low: float | str
    high: float | str
    count: int | None = Field(default=None, ge=2, le=MAX_CASES)


class SweepDesign(StrictSettings):
    """The [sweep] table. Without `cases` or `table`, the design is a full factorial grid.

    Attributes
    ----------
    cases, seed
        Size and random seed of a Latin hypercube.
    table : str | None
        File with one case per row.
    sheet, decimal
        Worksheet and decimal mark of `table`.
    """

    cases: int | None = Field(default=None, ge=1, le=MAX_CASES)
    seed: int = Field(default=0, ge=0, lt=2**31)
    table: str | None = None
    sheet: str | None = None
    decimal: DecimalMark | None = None


class SweepSettings(StrictSettings):
    """All tables of a sweep file. Those other than `sweep` and `vary` define the base case."""

    sweep: SweepDesign = SweepDesign()
    vary: dict[str, Any] = {}
    flume: dict[str, Any] = {}
    wave: dict[str, Any] = {}
    slide: dict[str, Any] = {}
    dike: dict[str, Any] = {}
    gauges: dict[str, Any] = {}
    numerics: dict[str, Any] = {}

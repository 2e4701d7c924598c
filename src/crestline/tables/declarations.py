"""The roles and units of the columns of each table that one job writes for another.

A table is recognised by its signature columns, so a declaration needs no sidecar file or comment
line, and holds for a CSV that was copied, reordered or resaved. To declare another table, add a
`TableDeclaration` to `DECLARATIONS`, and pass the writer's headings to its `check_headings`.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

from crestline.core.arrays import Array
from crestline.core.data_origin import DataOrigin
from crestline.tables.headings import parse_si_suffix
from crestline.tables.table import Table

CAUTIONS, KNOWN_ERROR_MIN, KNOWN_ERROR_MAX = "cautions", "known_error_min", "known_error_max"
"""Headings of a row's warnings, and of the bounds of (value − truth) / truth of its results.

With the prefix `NAME_`, the bounds apply to the result NAME only. Any table may have them.
"""
NOT_RECORDED = "Not recorded."
"""The `CAUTIONS` text of a row whose warnings were not stored."""


class ColumnRole(Enum):
    """What a column holds, which decides whether a study may select it as a feature."""

    IDENTIFIER = auto()
    INPUT = auto()
    RESULT = auto()
    MEASUREMENT = auto()
    """A measured property. It may be a feature unless the target is a measurement too."""
    DIAGNOSTIC = auto()
    """The origin, quality or cost of a row."""


@dataclass(frozen=True)
class KnownError:
    """An error of the rows whose `CAUTIONS` text contains a phrase.

    Attributes
    ----------
    phrases : tuple[str, ...]
        Excerpts of the warning in each release that wrote it.
    summary : str
        The caution that an affected prediction carries.
    headings : tuple[str, ...] | None
        The results that have the error, as shell-style patterns; None for all.
    bounds : tuple[float, float] | None
        Minimum and maximum of (value − truth) / truth; None if the size is unknown.
    """

    phrases: tuple[str, ...]
    summary: str
    headings: tuple[str, ...] | None = None
    bounds: tuple[float, float] | None = None


@dataclass(frozen=True)
class TableDeclaration:
    """The columns of one kind of table."""

    source: str
    """What produced the results, as reports name it."""
    signature: frozenset[str]
    """The headings by which the table is recognised."""
    is_simulated: bool
    """Whether it is recognised only if its `data` column says "simulated"."""
    roles: Mapping[str, ColumnRole]
    override_roles: Callable[[Table], dict[str, ColumnRole]] = lambda _: {}
    """Returns the roles that depend on the table's content."""
    known_errors: tuple[KnownError, ...] = ()
    infer_cautions: Callable[[Table], Array] = lambda table: np.full(len(table), "", dtype=object)
    """Returns each row's `CAUTIONS` text from its other columns, for rows that recorded none."""

    def check_headings(self, headings: Iterable[str]) -> None:
        """Raise KeyError if a writer's heading is not declared.

        Parameters
        ----------
        headings : Iterable[str]
            Headings of the table to be written.
        """
        bounds = KNOWN_ERROR_MIN, KNOWN_ERROR_MAX
        if undeclared := {h for h in headings if not h.endswith(bounds)} - self.roles.keys():
            raise KeyError(f"Undeclared columns of {self.source}: {sorted(undeclared)}")


# The sweep writes each of these groups in this order. The landslide recipe uses the same names.
SLIDE_INPUTS = (
    "width_m", "slope_angle_deg", "slide_distance_m", "slide_density_kg_m3", "initial_mass_kg",
    "yield_stress_pa",
)  # fmt: skip
SLIDE_RESULTS = (
    "initial_thickness_m", "entry_velocity_m_s", "centroid_velocity_m_s", "entry_thickness_m",
    "effective_mass_kg", "amplitude_m", "wave_height_m", "amplitude_x_m", "Fr", "S", "M", "Bi", "L",
    "Mi", "A", "H", "scale_effects",
)  # fmt: skip
WAVE_RESULTS = (
    "incident_height_m", "wavelength_m", "celerity_m_s", "crest_velocity_m_s", "distance_m",
    "freeboard_m", "runup_m", "runup_is_lower_bound", "overtopping_m3_per_m",
    "overtopping_is_lower_bound", "peak_discharge_m2_s", "crest_depth_m", "overtopping_duration_s",
    "peak_wall_pressure_pa", "peak_wall_force_n_per_m",
)  # fmt: skip
SEA_STATE_RESULTS = (
    "incident_height_m", "tm10_s", "reflection_coefficient", "freeboard_m", "mean_discharge_m2_s",
    "mean_discharge_low_m2_s", "mean_discharge_high_m2_s", "overtopping_probability",
    "max_volume_m3_per_m", "ru2_m", "runup_m", "runup_is_lower_bound",
)  # fmt: skip
UNFILTERED_RESULTS = ("runup_tip_m", "impact_pressure_pa", "overtopping_span_s")
"""Extremes that single particles can set. A table of release 0.2.0 does not have them."""
SOLVER_DIAGNOSTICS = ("energy_kept", "escaped_particles", "particles", "solver_cpu_s")
_CASE_INPUTS = (
    "depth_m", "flume_length_m", "flume_roughness_m", "wave_distance_m",
    "reservoir_length_m", "reservoir_depth_m",
    "gate_speed_m_s", "wave_file", "wave_column", "slide_length_m", "slide_front_deg",
    "initial_speed_m_s", "slide_toe_radius_m", "slide_friction_deg", "consistency_pa_sn",
    "flow_index", "slope_deg", "dike_slope_deg", "dike_height_m", "crest_width_m", "spacing_m",
    "duration_s", "sound_speed_m_s", "smoothing_ratio", "viscosity", "wave_period_s", "wave_hm0_m",
    "wave_peak_period_s", "wave_gamma", "wave_count",
)  # fmt: skip

_RUNUP = ("runup_m",)
_OVERTOPPING = (
    "overtopping_m3_per_m", "peak_discharge_m2_s", "crest_depth_m", "overtopping_duration_s",
)  # fmt: skip
_LOADS = ("peak_wall_pressure_pa", "peak_wall_force_n_per_m")
_SLIDE_WAVE = ("amplitude_m", "wave_height_m", "A", "H", "incident_height_m", *_RUNUP)
_BREAKING, _WALL_JET, _FRICTION = ("breaks or splashes",), ("35 % too low",), ("40 % too high",)
_RANGED_BREAKING = ("the run-up and the loads are known only to within their ranges",)
_RANGED_WALL_JET = ("throws a jet thinner than the particle spacing",)
_FAST_SLIDE = ("neither porous nor granular",)
FAST_SLIDE_FROUDE = 2.5
"""Entry Froude number above which a viscoplastic slide was compared with granular ones."""
_UNRECORDED_WAVE, _UNRECORDED_SLIDE = "wave of unrecorded regime", "slide without cautions"
_SEA_STATE_RESPONSE = ("mean_discharge_*", "overtopping_probability", "max_volume_*", "ru2_m")
FLUME_KNOWN_ERRORS = (
    KnownError(
        _BREAKING,
        "The simulated wave breaks, and its run-up varies by up to 20 % with the particle spacing.",
        _RUNUP,
        (-0.2, 0.2),
    ),
    KnownError(
        _BREAKING, "The simulated wave breaks, so its loads depend on the particle spacing.", _LOADS
    ),
    KnownError(
        _RANGED_BREAKING,
        "The simulated wave breaks, and its run-up varies by up to 35 % with the particle spacing.",
        _RUNUP,
        (-0.26, 0.2),
    ),
    KnownError(
        _RANGED_BREAKING,
        "The simulated wave breaks, and its loads vary by up to 30 % with the particle spacing.",
        _LOADS,
        (-0.3, 0.3),
    ),
    KnownError(
        (*_WALL_JET, *_RANGED_WALL_JET),
        "The simulated wave breaks on a wall, where the solver's run-up was 35 % too low.",
        _RUNUP,
        (-0.35, 0.0),
    ),
    KnownError(
        (*_WALL_JET, *_RANGED_WALL_JET),
        "The simulated wave breaks on a wall, where the solver's run-up was 35 % too low; the error"
        " of the overtopping is unknown.",
        _OVERTOPPING,
    ),
    KnownError(
        _FRICTION,
        "The simulation has no bed friction; on a gentle slope its run-up was up to 40 % too high.",
        _RUNUP,
        (0.0, 0.4),
    ),
    KnownError(
        _FRICTION,
        "The simulation has no bed friction; on a gentle slope the error of the overtopping is"
        " unknown.",
        _OVERTOPPING,
    ),
    KnownError(
        _FAST_SLIDE,
        "Fast simulated slides generated waves 0.7 to 2.4 times as high as granular slides did.",
        _SLIDE_WAVE,
        (-0.3, 1.4),
    ),
    KnownError(
        _FAST_SLIDE,
        "The simulated slide is fast, so the error of the overtopping and loads is unknown.",
        (*_OVERTOPPING, *_LOADS),
    ),
    KnownError(
        ("under three particles deep", "overtopping cannot be ruled out"),
        "The simulated overtopping is too thin for the particle spacing.",
        _OVERTOPPING,
    ),
    KnownError(
        ("stopped before the overtopping",),
        "The simulation stopped before the overtopping had ended.",
        _OVERTOPPING,
    ),
    KnownError(
        ("stopped before the run-up",),
        "The simulation stopped before the run-up had peaked.",
        (*_RUNUP, *_OVERTOPPING, *_LOADS),
    ),
    KnownError(("entered a wall",), "Particles of the simulation entered a wall."),
    KnownError(
        ("under half the particle spacing", "less than half a particle high"),
        "The simulated wave is under half a particle spacing high.",
    ),
    KnownError(("under four particles thick",), "The simulated slide is poorly resolved."),
    KnownError(
        ("thinner than its yield depth",),
        "A real slide may stop on the slope, where the simulated one fragments.",
    ),
    KnownError(
        ("missed their target", "could not be separated"),
        "The simulated incident waves did not have the specified height.",
        (*_SEA_STATE_RESPONSE, *_RUNUP),
    ),
    KnownError(
        ("which changes the freeboard",),
        "The simulated mean level departed from still water, which changed the freeboard.",
        (*_SEA_STATE_RESPONSE, *_RUNUP),
    ),
    KnownError(
        (_UNRECORDED_WAVE,),
        "The table does not record whether its simulated waves broke. If they did, the run-up is up"
        " to 43 % too low or 40 % too high.",
        _RUNUP,
        (-0.43, 0.4),
    ),
    KnownError(
        (_UNRECORDED_WAVE,),
        "The table does not record whether its simulated waves broke. If they did, the loads vary"
        " by up to 30 % with the particle spacing.",
        _LOADS,
        (-0.3, 0.3),
    ),
    KnownError(
        (_UNRECORDED_WAVE,),
        "The table's peak discharge is unfiltered, and varies by up to 51 % with the particle"
        " spacing.",
        ("peak_discharge_m2_s",),
        (-0.51, 0.51),
    ),
    KnownError(
        (_UNRECORDED_WAVE,),
        "The table's overtopping duration includes the last drops, and does not converge.",
        ("overtopping_duration_s",),
    ),
    KnownError(
        (_UNRECORDED_SLIDE,),
        "The wave of a simulated slide is up to 30 % too low or 45 % too high.",
        _SLIDE_WAVE,
        (-0.3, 0.45),
    ),
)
"""A stored table keeps the wording of its release, so a phrase is never removed."""


def _infer_sweep_cautions(table: Table) -> Array:
    """Return, for each row, the phrases of the errors that a row without cautions may have."""
    texts = np.full(len(table), _UNRECORDED_WAVE, dtype=object)
    if (froude := table.columns.get("Fr")) and not froude.is_text:
        is_fast = froude.values > FAST_SLIDE_FROUDE
        texts += np.where(is_fast, f" {_FAST_SLIDE[0]}", f" {_UNRECORDED_SLIDE}").astype(object)
    return texts


def _override_sweep_roles(table: Table) -> dict[str, ColumnRole]:
    """Return the roles of the columns that some sweeps set and others compute."""
    headings = list(table.columns)
    following = headings[headings.index("incident_height_m") + 1 :]
    # A column that the user added after the results is probably computed from them.
    roles = dict.fromkeys(set(following) - FLUME_SWEEP.roles.keys(), ColumnRole.RESULT)
    bounds = [h for h in headings if h.endswith((KNOWN_ERROR_MIN, KNOWN_ERROR_MAX))]
    roles |= dict.fromkeys(bounds, ColumnRole.DIAGNOSTIC)
    if not table.columns.keys() & {"entry_velocity_m_s", "effective_mass_kg", "amplitude_x_m"}:
        roles["wave_height_m"] = ColumnRole.INPUT
    # A slab's mass follows from its length. A fixed length shows only in the mass's position.
    is_among_results = following[:1] == ["initial_mass_kg"] and following[1:2] in (
        ["initial_thickness_m"],
        ["entry_velocity_m_s"],
    )
    if "slide_length_m" in headings or is_among_results:
        roles["initial_mass_kg"] = ColumnRole.RESULT
    if _is_thickness_varied(table):
        roles["initial_thickness_m"] = ColumnRole.INPUT
    return roles


def _is_thickness_varied(table: Table) -> bool:
    """Return whether the slide's thickness varies other than as that of a poured wedge does."""
    names = ("initial_thickness_m", "initial_mass_kg", "slide_density_kg_m3", "width_m")
    columns = [table.columns.get(name) for name in (*names, "slope_angle_deg")]
    values = [column.values for column in columns if column and not column.is_text]
    if len(values) < len(columns):
        return False
    thickness, mass, density, width, slope_deg = values
    with np.errstate(all="ignore"):
        wedge = np.sqrt(mass / (density * width) * np.sin(np.radians(2 * slope_deg)))
        is_independent = (np.abs(thickness / wedge - 1) > 0.02).any()
    return bool(is_independent and np.nanmax(thickness) > np.nanmin(thickness))


FLUME_SWEEP: TableDeclaration = TableDeclaration(
    source="the simulation",
    signature=frozenset({"incident_height_m"}),
    is_simulated=True,
    roles={"case": ColumnRole.IDENTIFIER}
    | dict.fromkeys((*_CASE_INPUTS, *SLIDE_INPUTS), ColumnRole.INPUT)
    | dict.fromkeys((*WAVE_RESULTS, *SLIDE_RESULTS, *SEA_STATE_RESULTS), ColumnRole.RESULT)
    | dict.fromkeys(UNFILTERED_RESULTS, ColumnRole.RESULT)
    | dict.fromkeys(("data", "wave_seed", *SOLVER_DIAGNOSTICS, CAUTIONS), ColumnRole.DIAGNOSTIC),
    override_roles=_override_sweep_roles,
    known_errors=FLUME_KNOWN_ERRORS,
    infer_cautions=_infer_sweep_cautions,
)
GAUGE_CAMPAIGN = TableDeclaration(
    source="the gauge's record",
    signature=frozenset({"amplitude_m", "amplitude_error_m"}),
    is_simulated=False,
    roles=dict.fromkeys(("depth_m", "velocity [m/s]", "thickness [m]"), ColumnRole.INPUT)
    | dict.fromkeys(
        ("amplitude_m", "wave_height_m", "period_s", "celerity_m_s", "wavelength_m"),
        ColumnRole.MEASUREMENT,
    )
    | dict.fromkeys(("amplitude_error_m", "gauge", "flags"), ColumnRole.DIAGNOSTIC),
)
SEA_STATE_CAMPAIGN = TableDeclaration(
    source="the sea-state analysis",
    signature=frozenset({"hm0_m", "hm0_error_m"}),
    is_simulated=False,
    roles=dict.fromkeys(("depth_m", "hm0_m", "tm10_total_s"), ColumnRole.INPUT)
    | dict.fromkeys(
        (
            "tp_s", "tm10_s", "reflection_coefficient", "ru2_m",
            "mean_discharge_m2_s", "overtopping_probability", "max_volume_m3_per_m",
        ),
        ColumnRole.RESULT,
    )
    | dict.fromkeys(
        (
            "hm0_error_m", "tm10_error_s", "ru2_error_m", "mean_discharge_error_m2_s",
            "wave_count", "gauge", "flags",
        ),
        ColumnRole.DIAGNOSTIC,
    ),
)  # fmt: skip
GENERATION_FACTOR = "generation_factor"
"""A member's draw of the model's error. A case to predict may omit it, and gets its median."""
SLIDE_SCATTER_CAUTION = "The wave of a simulated slide has the scatter of the laboratory tests."
_FIRST_ENSEMBLE_RESULTS = (
    "entry_time_s",
    "max_runup_m",
    "overtopping_volume_m3",
    "flooded_area_m2",
)
_ENSEMBLE_RESULT_SUFFIXES = (
    "_max_level_m", "_max_depth_m", "_arrival_time_s", "_peak_discharge_m3_s",
)  # fmt: skip


def _override_ensemble_roles(table: Table) -> dict[str, ColumnRole]:
    """Return the roles of the columns that the case names: settings come before the results."""
    roles, role = {}, ColumnRole.INPUT
    for heading in table.columns:
        if heading in _FIRST_ENSEMBLE_RESULTS:
            role = ColumnRole.RESULT
        if heading.endswith((KNOWN_ERROR_MIN, KNOWN_ERROR_MAX)):
            roles[heading] = ColumnRole.DIAGNOSTIC
        elif heading not in INUNDATION_ENSEMBLE.roles:
            is_result = heading.endswith(_ENSEMBLE_RESULT_SUFFIXES)
            roles[heading] = ColumnRole.RESULT if is_result else role
    return roles


INUNDATION_ENSEMBLE: TableDeclaration = TableDeclaration(
    source="the simulation",
    signature=frozenset({"member", "flooded_area_m2"}),
    is_simulated=True,
    roles={"member": ColumnRole.IDENTIFIER, GENERATION_FACTOR: ColumnRole.INPUT}
    | dict.fromkeys(
        (
            *_FIRST_ENSEMBLE_RESULTS, "entry_velocity_m_s", "entry_thickness_m", "entry_width_m",
            "entry_mass_kg", "entry_slope_deg", "entry_depth_m", "impulse_product",
            "wave_amplitude_m", "overtopping_peak_m3_s", "downstream_area_m2", "max_flood_depth_m",
        ),
        ColumnRole.RESULT,
    )
    | dict.fromkeys(("data", "simulated_volume_m3", CAUTIONS), ColumnRole.DIAGNOSTIC),
    override_roles=_override_ensemble_roles,
    known_errors=(
        KnownError(
            (SLIDE_SCATTER_CAUTION,),
            "The scatter of the slide's wave is not in this interval: near the crest or the shore,"
            " it can change the result from none to large. Take probabilities from the ensemble.",
            (
                "overtopping_*", "*_area_m2", "max_flood_depth_m", "*_volume_m3", "breach*",
                *(f"*{suffix}" for suffix in _ENSEMBLE_RESULT_SUFFIXES),
            ),
        ),
    ),
)  # fmt: skip
DECLARATIONS = (GAUGE_CAMPAIGN, SEA_STATE_CAMPAIGN, FLUME_SWEEP, INUNDATION_ENSEMBLE)
"""If a table matches several, the last one that declares a column gives its role."""


def find_declarations(table: Table) -> list[TableDeclaration]:
    """Find the declarations that a table matches.

    Parameters
    ----------
    table : Table
        Any table.

    Returns
    -------
    list[TableDeclaration]
        In the order of `DECLARATIONS`.
    """
    return [
        declaration
        for declaration in DECLARATIONS
        if declaration.signature <= table.columns.keys()
        and (has_simulated_rows(table) or not declaration.is_simulated)
    ]


def find_declared_roles(table: Table) -> dict[str, tuple[ColumnRole, TableDeclaration]]:
    """Find the roles of a table's columns in the declarations that it matches.

    Parameters
    ----------
    table : Table
        Any table.

    Returns
    -------
    dict[str, tuple[ColumnRole, TableDeclaration]]
        The role and its declaration, by heading; empty if no declaration matches.
    """
    return {
        heading: (role, declaration)
        for declaration in find_declarations(table)
        for heading, role in {**declaration.roles, **declaration.override_roles(table)}.items()
        if heading in table.columns
    }


def find_declared_units(table: Table) -> dict[str, str]:
    """Find the SI unit of each declared numeric column that states none.

    In a simulated table every suffix is a unit. Elsewhere, a user's `rho_s` may be a symbol.

    Parameters
    ----------
    table : Table
        Any table.

    Returns
    -------
    dict[str, str]
        The unit that the heading's suffix declares, by heading.
    """
    headings = table.columns if has_simulated_rows(table) else find_declared_roles(table)
    return {
        heading: unit
        for heading in headings
        if (unit := parse_si_suffix(heading))
        and table.columns[heading].unit is None
        and not table.columns[heading].is_text
    }


def has_simulated_rows(table: Table) -> bool:
    """Check whether a table is labelled as simulated.

    Parameters
    ----------
    table : Table
        Any table.

    Returns
    -------
    bool
        True if its `data` column says "simulated" in any row.
    """
    return "data" in table.columns and DataOrigin.SIMULATED in table.columns["data"].values.tolist()

"""The sea state and structure of a crest design, and one method's result."""

import math
from dataclasses import dataclass

from crestline.core.constants import GRAVITY
from crestline.core.errors import InputError
from crestline.core.validation import require_nonnegative, require_positive

QUANTITY_UNITS = {
    "discharge": "m3/s/m", "wave_height": "m", "period": "s", "cot_slope": "-", "depth": "m",
    "roughness": "-", "wave_angle_deg": "deg", "berm_width": "m", "berm_depth": "m",
    "storm_wall_height": "m", "water_level": "m",
}  # fmt: skip
"""Unit of each numeric field of `OvertoppingCase`."""
NEUTRAL_VALUES = {"roughness": 1, "wave_angle_deg": 0, "berm_width": 0, "storm_wall_height": 0}
"""The value at which each influence is absent."""


@dataclass(frozen=True)
class OvertoppingCase:
    """The inputs of `design_crest`, in the units of `QUANTITY_UNITS`."""

    discharge: float
    wave_height: float
    period: float
    cot_slope: float
    depth: float | None = None
    roughness: float = 1.0
    wave_angle_deg: float = 0.0
    berm_width: float = 0.0
    berm_depth: float | None = None
    storm_wall_height: float = 0.0
    water_level: float | None = None
    is_rubble_mound: bool = False

    def __post_init__(self) -> None:
        require_positive(discharge=self.discharge, wave_height=self.wave_height, period=self.period)
        require_nonnegative(
            cot_slope=self.cot_slope,
            berm_width=self.berm_width,
            storm_wall_height=self.storm_wall_height,
        )
        if self.depth is not None:
            require_positive(depth=self.depth)
        if not 0 < self.roughness <= 1:
            raise InputError(f"roughness is the factor γf, in (0, 1]; got {self.roughness:g}.")
        if abs(self.wave_angle_deg) > 110:
            raise InputError(
                f"wave_angle_deg must be within ±110, got {self.wave_angle_deg:g}.",
                hint="Measure it from the normal to the structure, not from north.",
            )
        if self.steepness > 1 / 7:
            raise InputError(
                f"wave_height = {self.wave_height:g} m and period = {self.period:g} s give a"
                f" steepness of {self.steepness:.2g}, above the breaking limit of 0.14.",
                hint="Check their units.",
            )
        if (self.berm_width > 0) != (self.berm_depth is not None):
            raise InputError(
                "A berm needs both berm_width and berm_depth.",
                hint="berm_depth is measured down from still water, and is negative above it.",
            )
        if self.is_rubble_mound and self.roughness == 1:
            raise InputError("A rubble mound needs the roughness of its armour, such as 0.4.")
        if self.cot_slope < 1:
            self._validate_wall()

    def _validate_wall(self) -> None:
        """Reject a wall without a toe depth, or with an influence that only a slope has."""
        subject = f"cot_slope = {self.cot_slope:g} is steeper than 1:1"
        hint = "cot_slope is horizontal over vertical: 3 for a 1:3 slope, 0 for a vertical wall."
        if self.depth is None:
            raise InputError(
                f"{subject}, so depth is needed to test for impulsive waves.", hint=hint
            )
        for name in self.influences:
            if name != "wave_angle_deg":
                raise InputError(f"{subject}, where {name} has no formula.", hint=hint)

    @property
    def influences(self) -> list[str]:
        """The fields that differ from a smooth, plane slope under normally incident waves."""
        return [name for name, value in NEUTRAL_VALUES.items() if getattr(self, name) != value]

    @property
    def steepness(self) -> float:
        """The wave steepness sm-1,0 [-]."""
        return 2 * math.pi * self.wave_height / (GRAVITY * self.period**2)

    @property
    def relative_discharge(self) -> float:
        """The tolerable q/√(g Hm0³) [-]."""
        return self.discharge / math.sqrt(GRAVITY * self.wave_height**3)

    @property
    def relative_depth(self) -> float:
        """h/Hm0 [-]; NaN if the depth is not given."""
        return math.nan if self.depth is None else self.depth / self.wave_height


@dataclass(frozen=True)
class FreeboardEstimate:
    """The freeboard at which one method gives the tolerable discharge.

    Attributes
    ----------
    method : str
        Name of the method.
    freeboard : float
        Crest height above still water [m]; NaN if the method finds none.
    basis : str
        Equations and influence factors, or the model's inputs and interval.
    reasons : tuple[str, ...]
        Violated limits of the validity range or training domain.
    cautions : tuple[str, ...]
        Other qualifications of the result.
    lower, upper : float
        Freeboards at which the bounds of the prediction interval are tolerable [m].
    runup : float
        Ru2% [m]; NaN for a wall, and for any method but EurOtop's.
    """

    method: str
    freeboard: float
    basis: str
    reasons: tuple[str, ...]
    cautions: tuple[str, ...] = ()
    lower: float = math.nan
    upper: float = math.nan
    runup: float = math.nan

    @property
    def in_domain(self) -> bool:
        """Whether the case is within the method's validity range or training domain."""
        return not self.reasons

"""A whole case file, and the keys of its physics, outputs and ensemble."""

from datetime import date
from typing import Annotated, Self

from pydantic import BeforeValidator, Field, model_validator

from crestline.ensemble.distributions import CorrelationSettings
from crestline.inundation.settings.files import (
    SeriesSettings,
    TableFileSettings,
)
from crestline.inundation.settings.forcing import (
    BoundariesSettings,
    InfiltrationSettings,
    InflowSettings,
    InitialSettings,
    RainSettings,
    ReservoirSettings,
)
from crestline.inundation.settings.quantities import (
    Duration,
)
from crestline.inundation.settings.slide import TerrainSlideSettings
from crestline.inundation.settings.structures import (
    BreachSettings,
    BuildingSettings,
    DamSettings,
    FloodTerrainSettings,
    LeveeSettings,
    RoughnessSettings,
)
from crestline.io.terrain.settings import (
    CaseTable,
    Label,
    Length,
    Line,
    expand_shorthand,
)


class PhysicsSettings(CaseTable):
    """The table [physics]."""

    dispersion: bool | None = None
    wet_depth: Length | None = None


class FloodGaugeSettings(CaseTable):
    """The table [[gauge]]."""

    name: Label
    x: float
    y: float
    observed: Annotated[SeriesSettings | None, expand_shorthand()] = None


class SectionSettings(CaseTable):
    """The table [[section]]."""

    name: Label
    line: Line


class ObservationSettings(CaseTable):
    """The table [observations]."""

    marks: Annotated[TableFileSettings | None, expand_shorthand()] = None


class EnsembleSettings(CaseTable):
    """The table [ensemble]."""

    members: Annotated[int, Field(ge=2, le=10_000)] = 100
    seed: Annotated[int, Field(ge=0)] = 0
    correlations: CorrelationSettings = ()
    depth_thresholds: Annotated[
        tuple[Annotated[Length, Field(ge=0.001)], ...], Field(max_length=20)
    ] = (0.5, 1.0, 2.0)
    generation_error: bool = True


class InundationSettings(CaseTable):
    """A whole case file."""

    title: Label | None = None
    duration: Duration
    output_interval: Duration | None = None
    gauge_interval: Duration | None = None
    start: Annotated[
        str | None, BeforeValidator(lambda v: v.isoformat() if isinstance(v, date) else v)
    ] = None
    terrain: FloodTerrainSettings
    slide: TerrainSlideSettings | None = None
    roughness: list[RoughnessSettings] = Field(default_factory=list)
    buildings: BuildingSettings | None = None
    levee: list[LeveeSettings] = Field(default_factory=list)
    dam: list[DamSettings] = Field(default_factory=list)
    breach: list[BreachSettings] = Field(default_factory=list)
    reservoir: list[ReservoirSettings] = Field(default_factory=list)
    initial: InitialSettings = InitialSettings()
    boundaries: BoundariesSettings = BoundariesSettings()
    inflow: list[InflowSettings] = Field(default_factory=list)
    rain: RainSettings | None = None
    infiltration: InfiltrationSettings | None = None
    physics: PhysicsSettings = PhysicsSettings()
    gauge: list[FloodGaugeSettings] = Field(default_factory=list, max_length=1000)
    section: list[SectionSettings] = Field(default_factory=list, max_length=1000)
    observations: ObservationSettings = ObservationSettings()
    ensemble: EnsembleSettings = EnsembleSettings()

    @property
    def dam_names(self) -> list[str]:
        """The name of each [[dam]]; by default dam1, dam2 and so on."""
        return [dam.name or f"dam{number}" for number, dam in enumerate(self.dam, start=1)]

    @property
    def has_timed_failure(self) -> bool:
        """Whether a dam fails or breaches at a given time, so that its flow is not overtopping."""
        return any(dam.failure_time is not None for dam in self.dam) or not all(
            breach.has_trigger for breach in self.breach
        )

    @model_validator(mode="after")
    def _check_names(self) -> Self:
        """Require distinct names, which head the output columns."""
        for key, names in (
            ("gauge", [gauge.name for gauge in self.gauge]),
            ("section", [section.name for section in self.section]),
            ("dam", self.dam_names),
        ):
            if repeated := next((name for name in names if names.count(name) > 1), None):
                raise ValueError(f"Two [[{key}]] tables have the name {repeated!r}.")
        return self

"""The keys of an inundation case file. Numbers are SI, or strings with a unit."""

from crestline.inundation.settings.case import (
    EnsembleSettings,
    FloodGaugeSettings,
    InundationSettings,
    ObservationSettings,
    PhysicsSettings,
    SectionSettings,
)
from crestline.inundation.settings.files import (
    OutlineSettings,
    SeriesSettings,
    TableFileSettings,
    VectorSettings,
)
from crestline.inundation.settings.forcing import (
    MAX_RAIN_RATE,
    SIDES,
    BoundariesSettings,
    BoundarySettings,
    InfiltrationSettings,
    InflowSettings,
    InitialSettings,
    RainSettings,
    ReservoirSettings,
    Side,
)
from crestline.inundation.settings.quantities import (
    Discharge,
    Duration,
    Offset,
    Rate,
    Seconds,
    Speed,
    Volume,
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

__all__ = [
    "MAX_RAIN_RATE",
    "SIDES",
    "BoundariesSettings",
    "BoundarySettings",
    "BreachSettings",
    "BuildingSettings",
    "DamSettings",
    "Discharge",
    "Duration",
    "EnsembleSettings",
    "FloodGaugeSettings",
    "FloodTerrainSettings",
    "InfiltrationSettings",
    "InflowSettings",
    "InitialSettings",
    "InundationSettings",
    "LeveeSettings",
    "ObservationSettings",
    "Offset",
    "OutlineSettings",
    "PhysicsSettings",
    "RainSettings",
    "Rate",
    "ReservoirSettings",
    "RoughnessSettings",
    "Seconds",
    "SectionSettings",
    "SeriesSettings",
    "Side",
    "Speed",
    "TableFileSettings",
    "TerrainSlideSettings",
    "VectorSettings",
    "Volume",
]

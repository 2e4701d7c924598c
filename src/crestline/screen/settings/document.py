"""Top-level settings of a scenario file."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from crestline.ensemble.distributions import CorrelationSettings
from crestline.io.files import normalise_path
from crestline.io.settings import StrictSettings, build_unit_validator
from crestline.io.terrain.settings import TerrainSettings
from crestline.tables.numbers import DecimalMark

MAX_SCENARIOS = 10_000
MAX_SAMPLES = 1_000_000
MAX_EVALUATIONS = 200_000_000
"""Maximum of scenario count × sample count."""
_Sigma = Annotated[float, Field(ge=0, le=3)]
_Path = Annotated[str, AfterValidator(normalise_path)]
Tables = Annotated[
    tuple[dict[str, Any], ...],
    BeforeValidator(lambda value: (value,) if isinstance(value, dict) else value),
]


class ModelErrorSettings(StrictSettings):
    """The standard deviation of the natural logarithm of each step's error."""

    generation: _Sigma = 0.21
    propagation: _Sigma = 0.15
    period: _Sigma = 0.39
    runup: _Sigma = 0.10
    flume_runup: _Sigma = 0.05
    overtopping: _Sigma = 0.40


class UncertaintySettings(StrictSettings):
    """The [uncertainty] table: Monte Carlo settings and the acceptable probability."""

    samples: int = Field(default=10_000, ge=100, le=MAX_SAMPLES)
    seed: int = Field(default=0, ge=0, lt=2**63)
    acceptable_probability: Annotated[float, build_unit_validator("-"), Field(ge=0.005, le=0.5)] = (
        0.05
    )
    join: Annotated[float, build_unit_validator("-"), Field(ge=0, le=1)] = 0.25
    """Relative distance from x_M within which either of the channel's zones may apply."""
    scatter: ModelErrorSettings = ModelErrorSettings()
    correlations: CorrelationSettings = ()


class SurrogateSettings(StrictSettings):
    """A user model's file, and the quantity or constant for each of its input columns."""

    file: _Path
    inputs: dict[str, str | float] = Field(default_factory=dict)


class GenerationSurrogateSettings(SurrogateSettings):
    """The [models.generation] table."""

    gives: Literal["amplitude", "wave_height", "relative_amplitude", "relative_wave_height"]


class RunupSurrogateSettings(SurrogateSettings):
    """The [models.runup] table."""

    gives: Literal["runup", "relative_runup"]


class SurrogateSelection(StrictSettings):
    """The [models] table: user models by the step that they replace."""

    generation: GenerationSurrogateSettings | None = None
    runup: RunupSurrogateSettings | None = None


class ScenarioTableSettings(StrictSettings):
    """The [scenarios] table: a spreadsheet with one scenario per row."""

    table: _Path
    sheet: str | None = None
    decimal: DecimalMark | None = None


class ScreeningSettings(StrictSettings):
    """A whole scenario file. Slides, pools and dams are validated after they are combined."""

    name: str = ""
    datum: str = ""
    author: str = ""
    checker: str = ""
    synthetic: bool = False
    """Whether the site is synthetic, which labels every output."""
    terrain: TerrainSettings | None = None
    slide: Tables = ()
    reservoir: dict[str, Any] = Field(default_factory=dict)
    pool: Tables = ()
    dam: Tables = ()
    path: Tables = ()
    scenarios: ScenarioTableSettings | None = None
    uncertainty: UncertaintySettings = UncertaintySettings()
    models: SurrogateSelection = SurrogateSelection()

"""Schema of PORT.toml."""

from datetime import date
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, AliasChoices, BeforeValidator, Field, HttpUrl, model_validator

from crestline.io.settings import StrictSettings, build_unit_validator
from crestline.io.terrain.settings import Point, Source, TerrainSettings, expand_shorthand
from crestline.io.timestamps import parse_time_zone
from crestline.tables.numbers import DecimalMark

MAX_UPSTREAM = 4
MAX_HORIZON_HOURS = 48
MAX_ASSETS = 200


def _coerce_strings(value: Any) -> Any:
    """Convert a scalar or a sequence to a list of strings."""
    return [str(item) for item in (value if isinstance(value, list | tuple) else [value])]


def _coerce_points(value: Any) -> Any:
    """Convert a single point to a list of points."""
    return (
        [value] if isinstance(value, list) and value and not isinstance(value[0], list) else value
    )


StringTuple = Annotated[tuple[str, ...], BeforeValidator(_coerce_strings)]
SingleHeading = Annotated[StringTuple, Field(max_length=1)]
TimeZoneName = Annotated[str, AfterValidator(lambda name: str(parse_time_zone(name)))]
HttpAddress = Annotated[str, AfterValidator(lambda url: str(HttpUrl(url)))]
Identifier = Annotated[
    str,
    BeforeValidator(lambda name: str(name).strip().rpartition("/")[2]),
    Field(pattern=r"^\w[\w.-]{0,99}$"),
]
EmailAddress = Annotated[str, Field(pattern=r"^[\w.+'-]+@[\w.-]+$")]
NoaaDatum = Literal[
    "MLLW", "MLW", "MSL", "MTL", "MHW", "MHHW", "NAVD", "STND", "IGLD", "LWD", "CRD"
]
Latitude = Annotated[float, Field(ge=-90, le=90)]
NamedLevels = Annotated[
    dict[
        Annotated[str, Field(pattern=r"^\S[^\r\n]{0,59}$")],
        Annotated[float, build_unit_validator("m")],
    ],
    Field(max_length=20),
    AfterValidator(lambda levels: dict(sorted(levels.items(), key=lambda item: item[1]))),
]


class TimedTableSettings(StrictSettings):
    """Options for reading a table that has a timestamp in each row.

    Attributes
    ----------
    timezone : TimeZoneName | None
        Time zone of timestamps that state none.
    day_first : bool | None
        Whether an ambiguous date has the day before the month.
    time_column : StringTuple
        Heading of the timestamp, or headings of its parts, such as date and time of day.
    sheet : str | None
        Worksheet name.
    decimal : DecimalMark | None
        Decimal separator.
    """

    timezone: TimeZoneName | None = None
    day_first: bool | None = None
    time_column: StringTuple = ()
    sheet: str | None = None
    decimal: DecimalMark | None = None


class LevelFileSettings(TimedTableSettings):
    """Files of water levels.

    Attributes
    ----------
    files : StringTuple
        Paths or glob patterns, relative to PORT.toml.
    level_column : str | None
        Heading of the level column.
    unit, datum : str | None
        Length unit and vertical datum, for files that state none.
    measure : str | None
        Series to read from Environment Agency files that contain several.
    station : str | None
        Name or code of the station to read from files that contain several.
    good_flags : StringTuple | None
        Values of the quality flag that mark a good reading.
    """

    files: StringTuple = ()
    level_column: str | None = None
    unit: str | None = None
    datum: str | None = None
    measure: str | None = None
    station: Annotated[str | None, Field(coerce_numbers_to_str=True)] = None
    good_flags: StringTuple | None = None


class FeedSettings(StrictSettings):
    """Online source of a gauge's readings.

    Attributes
    ----------
    kind : Literal["ea", "noaa", "bodc"]
        Service: Environment Agency, NOAA or BODC.
    measure : Identifier | None
        Environment Agency measure identifier.
    station : Identifier | None
        NOAA station number, or BODC port code or dataset.
    datum : NoaaDatum
        Datum requested from NOAA.
    unit : Literal["m", "cm", "mm", "ft"] | None
        Unit of an Environment Agency measure that states none.
    url : HttpAddress | None
        Base URL that replaces the service's default.
    """

    kind: Literal["ea", "noaa", "bodc"]
    measure: Identifier | None = None
    station: Identifier | None = None
    datum: NoaaDatum = "MLLW"
    unit: Literal["m", "cm", "mm", "ft"] | None = None
    url: HttpAddress | None = None

    @model_validator(mode="after")
    def _validate_series(self) -> Self:
        """Check that only the keys of this kind of feed are set."""
        required, unused = ("measure", "station") if self.kind == "ea" else ("station", "measure")
        if getattr(self, required) is None or getattr(self, unused) is not None:
            raise ValueError(f"a feed of kind {self.kind!r} requires {required}, and no {unused}")
        if self.kind != "noaa" and "datum" in self.model_fields_set:
            raise ValueError(f"datum applies only to a feed of kind 'noaa', not {self.kind!r}")
        if self.kind != "ea" and self.unit:
            raise ValueError(f"unit applies only to a feed of kind 'ea', not {self.kind!r}")
        return self

    @property
    def series(self) -> str:
        """Measure or station identifier."""
        return self.measure or self.station or ""

    @property
    def download_directory(self) -> str:
        """Directory to which `port fetch` writes the readings, relative to PORT.toml."""
        suffix = f"-{self.datum}" if self.kind == "noaa" else ""
        return f"fetched/{self.kind}-{self.series}{suffix}"


class TideGaugeSettings(LevelFileSettings):
    """A tide gauge and the sources of its readings.

    Attributes
    ----------
    name : str | None
        Gauge name.
    latitude : Latitude | None
        Latitude [degrees north]; the port's by default.
    tide : LevelFileSettings | None
        User-supplied tide predictions.
    feed : FeedSettings | None
        Live feed.
    history : FeedSettings | None
        Second service, for the years that the feed does not retain.
    """

    name: str | None = None
    latitude: Latitude | None = None
    tide: LevelFileSettings | None = None
    feed: FeedSettings | None = None
    history: FeedSettings | None = None


class NamedGaugeSettings(TideGaugeSettings):
    """An upstream or pooled gauge, for which `name` is required."""

    name: Annotated[str, Field(min_length=1)]


class WeatherFileSettings(TimedTableSettings):
    """Files of wind and air pressure. Columns that are not named are detected by heading.

    Attributes
    ----------
    wind_unit, pressure_unit : str | None
        Units for files that state none. A pressure in hPa needs none: its range identifies it.
    """

    files: StringTuple
    wind_speed_column: str | None = None
    wind_direction_column: str | None = None
    pressure_column: str | None = None
    wind_unit: str | None = None
    pressure_unit: str | None = None


class ForecastSettings(TimedTableSettings):
    """External forecasts. Columns and NetCDF variables that are not named are detected.

    Attributes
    ----------
    files : StringTuple
        Paths or glob patterns, relative to PORT.toml.
    variables : tuple[Literal["wind", "pressure", "surge"], ...]
        Variables to use; by default, all that the files have.
    issue_time_column, lead_column, member_column : StringTuple
        Headings of the issue time, the lead time and the ensemble member. `time_column` is the
        valid time.
    surge_column : StringTuple
        Heading of the surge, or of each ensemble member's.
    surge_unit, wind_unit, pressure_unit : str | None
        Units for files that state none.
    station : str | None
        Station to select in a NetCDF file.
    latitude, longitude : float | None
        Point to select in a NetCDF file [degrees north and east].
    delay_hours : float
        Time from the stated issue time until a forecast is available [h].
    max_age_hours : float
        Time after that at which it is late, and no longer used [h].
    """

    files: StringTuple = ()
    variables: Annotated[
        tuple[Literal["wind", "pressure", "surge"], ...], BeforeValidator(_coerce_strings)
    ] = ()
    issue_time_column: StringTuple = ()
    lead_column: SingleHeading = ()
    member_column: SingleHeading = ()
    surge_column: StringTuple = ()
    pressure_column: SingleHeading = ()
    wind_speed_column: SingleHeading = ()
    wind_direction_column: SingleHeading = ()
    wind_east_column: SingleHeading = ()
    wind_north_column: SingleHeading = ()
    surge_unit: str | None = None
    wind_unit: str | None = None
    pressure_unit: str | None = None
    station: Annotated[str, BeforeValidator(str)] | None = None
    latitude: Latitude | None = None
    longitude: Annotated[float, Field(ge=-180, le=360)] | None = None
    delay_hours: Annotated[float, Field(ge=0, le=24)] = 0
    max_age_hours: Annotated[float, Field(ge=1, le=48)] = 24

    @model_validator(mode="after")
    def _validate_source(self) -> Self:
        """Check that the variables can be determined, and that a point has both coordinates."""
        if not (self.files or self.variables):
            raise ValueError('add files, or variables such as ["surge"] for posted forecasts')
        if (self.latitude is None) != (self.longitude is None):
            raise ValueError("latitude and longitude must be given together")
        return self

    def get_columns(self, key: str) -> tuple[str, ...]:
        """Return the headings that a key names.

        Parameters
        ----------
        key : str
            A key that ends in "_column".

        Returns
        -------
        tuple[str, ...]
            Headings; empty if the key is not set.
        """
        return tuple(getattr(self, key))


class WarningsFileSettings(TimedTableSettings):
    """List of official flood warnings.

    Attributes
    ----------
    file : str
        Path, relative to PORT.toml.
    areas : StringTuple
        Warning area codes to select.
    covers : tuple[date, date] | None
        First and last day for which the list is complete.
    """

    file: str
    areas: StringTuple = Field((), validation_alias=AliasChoices("areas", "codes", "area_codes"))
    covers: tuple[date, date] | None = None


class EmailSettings(StrictSettings):
    """SMTP delivery of alerts.

    Attributes
    ----------
    port : int | None
        TCP port; see `tcp_port` for the default.
    password_env : str
        Name of the environment variable that contains the password.
    timeout_s : float
        Timeout of each reply [s]. RFC 5321 allows a server 600 s to accept a message.
    """

    host: str
    port: Annotated[int, Field(gt=0, lt=65536)] | None = None
    sender: EmailAddress
    to: Annotated[tuple[EmailAddress, ...], BeforeValidator(_coerce_strings), Field(min_length=1)]
    security: Literal["starttls", "tls", "none"] = "starttls"
    username: str | None = None
    password_env: str = "CRESTLINE_SMTP_PASSWORD"
    timeout_s: Annotated[float, Field(gt=0, le=3600)] = 600

    @property
    def tcp_port(self) -> int:
        """`port`; by default 465 for implicit TLS, and otherwise 587."""
        return self.port or (465 if self.security == "tls" else 587)

    @model_validator(mode="after")
    def _validate_security(self) -> Self:
        """Reject authentication over an unencrypted connection."""
        if self.username and self.security == "none":
            raise ValueError("a username and password require security = 'starttls' or 'tls'")
        return self


class AlertSettings(StrictSettings):
    """Receivers of the monitor's alerts.

    Attributes
    ----------
    webhooks, cap_webhooks : tuple[HttpAddress, ...]
        URLs that receive JSON and CAP messages respectively.
    cap_folder : str | None
        Directory to which CAP messages are written.
    email : EmailSettings | None
        SMTP delivery.
    sender : str
        CAP sender, which may contain no space, comma, < or &.
    heartbeat : HttpAddress | None
        URL called while the monitor is healthy, for a service that raises an alarm when calls stop.
    timeout_s : float
        Timeout of a webhook's response [s].
    """

    webhooks: Annotated[tuple[HttpAddress, ...], BeforeValidator(_coerce_strings)] = ()
    cap_webhooks: Annotated[tuple[HttpAddress, ...], BeforeValidator(_coerce_strings)] = ()
    cap_folder: str | None = None
    email: EmailSettings | None = None
    sender: Annotated[str, Field(pattern=r"^[^\s,<&]+$")] = "crestline"
    heartbeat: HttpAddress | None = None
    timeout_s: Annotated[float, Field(gt=0, le=3600)] = 120


class AssetFileSettings(StrictSettings):
    """Vector file of named points, lines or areas, or a table of named points.

    Attributes
    ----------
    file : Source
        Path, relative to PORT.toml.
    layer : str | None
        Layer or sheet, if the file has several.
    name_attribute : str
        Attribute or column that names each asset.
    decimal : DecimalMark | None
        Decimal mark of a table that leaves it ambiguous.
    """

    file: Source
    layer: str | None = None
    name_attribute: str = "name"
    decimal: DecimalMark | None = None


class FloodMapSettings(TerrainSettings):
    """The table [flood_map]: a DEM, with the keys of a case's [terrain], or a flood model.

    Attributes
    ----------
    model : Source
        Path of a coastal model from `inundation train`, instead of `file`.
    datum : str | None
        Vertical datum of a terrain that states none.
    offset : float | None
        Height of the terrain's datum above the gauge's [m]; required if they differ.
    sea : list[Point]
        Points in open water, in the terrain's coordinates, at which the gauge's level applies.
    inland : list[Point]
        Points in no-data areas or isolated water bodies of a DEM that are not tidal.
    assets : dict[str, Point]
        Named points, in the terrain's coordinates.
    asset_file : AssetFileSettings | None
        Further assets.
    synthetic : bool
        Whether the terrain is simulated.
    """

    file: Source = None
    model: Source = None
    sea: Annotated[list[Point], BeforeValidator(_coerce_points), Field(min_length=1, max_length=50)]
    inland: Annotated[list[Point], BeforeValidator(_coerce_points), Field(max_length=50)] = []
    assets: dict[Annotated[str, Field(pattern=r"\S")], Point] = {}
    asset_file: Annotated[AssetFileSettings | None, expand_shorthand()] = None
    synthetic: bool = False

    @model_validator(mode="after")
    def _validate_source(self) -> Self:
        """Check that there is one source, and that a model has no key that only a DEM uses."""
        self.check_exclusive("file", "model")
        dem_keys = {"inland", *TerrainSettings.model_fields} - {"datum", "offset"}
        if self.model and (unused := sorted(self.model_fields_set & dem_keys)):
            raise ValueError(f"{unused[0]} applies only to a DEM; a model contains its terrain")
        if self.cell_size:
            raise ValueError(
                "cell_size does not apply, since resampling lowers sea walls and closes narrow"
                " entrances; remove it, and crop a large DEM with bounds"
            )
        return self


class PortSettings(StrictSettings):
    """Contents of PORT.toml.

    Attributes
    ----------
    name : str
        Port name.
    latitude : Latitude
        Latitude [degrees north].
    flood_level : float | None
        Flood level on the gauge's datum [m].
    horizon_hours : int
        Forecast horizon [h], from 12 to 48.
    levels : dict[str, float]
        Named levels on the gauge's datum [m], sorted by level. The lowest is the default of
        `flood_level`.
    warnings : WarningsFileSettings | None
        Official warnings; if set, they are the target.
    gauge : TideGaugeSettings
        The port's gauge.
    upstream : tuple[NamedGaugeSettings, ...]
        Gauges that a surge reaches first.
    pooled : tuple[NamedGaugeSettings, ...]
        Further stations of the same port, which the sparse method pools.
    weather : WeatherFileSettings | None
        Wind and pressure records.
    forecast : ForecastSettings | None
        External forecasts of wind, pressure or surge.
    false_alerts_per_year : float | None
        Budget of false warning episodes, which sets the warning threshold instead of F2.
    alerts : AlertSettings
        Receivers of the monitor's alerts.
    flood_map : FloodMapSettings | None
        Terrain and assets, for flood maps in the monitor and in replays.
    synthetic : bool
        Whether the records are simulated.
    """

    name: Annotated[str, Field(min_length=1)]
    latitude: Latitude
    flood_level: Annotated[float, build_unit_validator("m")] | None = None
    horizon_hours: Annotated[int, Field(ge=12, le=MAX_HORIZON_HOURS)] = 12
    levels: NamedLevels = {}
    warnings: WarningsFileSettings | None = None
    gauge: TideGaugeSettings
    upstream: Annotated[tuple[NamedGaugeSettings, ...], Field(max_length=MAX_UPSTREAM)] = ()
    pooled: Annotated[tuple[NamedGaugeSettings, ...], Field(max_length=8)] = ()
    weather: WeatherFileSettings | None = None
    forecast: ForecastSettings | None = None
    false_alerts_per_year: Annotated[float, Field(ge=0)] | None = None
    alerts: AlertSettings = AlertSettings()
    flood_map: FloodMapSettings | None = None
    synthetic: bool = False

    @model_validator(mode="after")
    def _validate_target_and_names(self) -> Self:
        """Check that a target is set and that gauge names are unique."""
        if self.flood_level is None and self.levels:
            object.__setattr__(self, "flood_level", min(self.levels.values()))
        if self.flood_level is None and self.warnings is None:
            raise ValueError("The port needs a flood_level, or a [levels] or [warnings] table.")
        for gauges in (self.upstream, self.pooled):
            names = [self.name, "wind", "pressure", *(gauge.name for gauge in gauges)]
            names += ["wind forecast", "pressure forecast", "surge forecast"]
            if len(set(names)) < len(names):
                raise ValueError(
                    "Gauge names must be unique, and differ from the port's name, 'wind',"
                    " 'pressure' and the name of a forecast, such as 'surge forecast'."
                )
        return self

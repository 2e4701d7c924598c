"""Ranking of scenarios, and the pool level that all of them require."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from crestline.core.arrays import split_range
from crestline.core.parallel import Runner
from crestline.core.stored_keys import stored_as
from crestline.screen.compute.hazard.applicability import BeyondMethodError
from crestline.screen.compute.hazard.model_chain import ModelChain
from crestline.screen.compute.hazard.validity_limits import list_exceeded_limits
from crestline.screen.compute.risk.assessment import (
    GoverningDetails,
    RejectedScenario,
    ScenarioAssessment,
    analyse_governing_scenario,
    assess_scenario,
    is_safe_at_drawdown,
    predict_nominal_flow,
)
from crestline.screen.compute.risk.sampling import build_nominal_inputs
from crestline.screen.compute.terrain.shore_map import ShoreMap, compute_shore_map
from crestline.screen.compute.terrain.site import TerrainSite
from crestline.screen.settings.document import ScreeningSettings
from crestline.screen.settings.scenario import Scenario

_BATCH_SIZE = 25


@dataclass(frozen=True)
class DrawdownAdvice:
    """The recommended drawdown for one safety criterion.

    Attributes
    ----------
    scenario : str
        The scenario that requires the lowest pool.
    drawdown_m : float
        Its required drawdown; NaN if no level is safe.
    level_m : float
        The resulting pool elevation; NaN if no elevation was given.
    limits_exceeded : list[str]
        Validity limits that this scenario exceeds at that level.
    unsafe_scenarios : list[str]
        Other scenarios that overtop, or are outside the method's scope, at that level.
    other_lakes : int
        Number of scenarios not covered, since they lie wholly above or below the governing lake.
    """

    scenario: str = field(metadata=stored_as("scenario"))
    drawdown_m: float = field(metadata=stored_as("drawdown_m"))
    level_m: float = field(metadata=stored_as("level_m"))
    limits_exceeded: list[str] = field(metadata=stored_as("limits_exceeded"))
    unsafe_scenarios: list[str] = field(metadata=stored_as("unsafe_scenarios"))
    other_lakes: int = field(metadata=stored_as("other_lakes"))


@dataclass(frozen=True)
class Screening:
    """Result of `run_screen`.

    Attributes
    ----------
    document : ScreeningSettings
        Settings of the scenario file.
    chain : ModelChain
        Model chain of the governing scenario.
    ranking : list[ScenarioAssessment]
        Assessments, with nominal overtopping first, then by probability and by margin.
    refused : list[RejectedScenario]
        Scenarios outside the method's scope.
    details : GoverningDetails
        Further analyses of the governing scenario.
    drawdown : dict[str, DrawdownAdvice]
        Advice for the "nominal" run-up and for the "acceptable_probability".
    shore : ShoreMap | None
        With a terrain, the governing slide's wave at every shore point, in `shore.columns`.
    overtopping_nominal : dict[str, Any]
        Nominal values of the highest-ranked dam that is overtopped; empty if there is none.
    sources : dict[str, str]
        SHA-256 of each input file, by name.
    notes : tuple[str, ...]
        Assumptions made in reading the inputs.
    rows_left_out : tuple[str, ...]
        A message for each spreadsheet row that was not screened.
    """

    document: ScreeningSettings
    chain: ModelChain
    ranking: list[ScenarioAssessment]
    refused: list[RejectedScenario]
    details: GoverningDetails
    drawdown: dict[str, DrawdownAdvice]
    shore: ShoreMap | None = None
    overtopping_nominal: dict[str, Any] = field(default_factory=dict)
    sources: dict[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    rows_left_out: tuple[str, ...] = ()

    @property
    def governing(self) -> ScenarioAssessment:
        """The first assessment of the ranking."""
        return self.ranking[0]

    @property
    def overtopped_dams(self) -> list[ScenarioAssessment]:
        """The assessments, by rank, whose nominal run-up passes the crest of a dam."""
        dams = (item for item in self.ranking if not item.scenario.dam.is_shore)
        return [item for item in dams if item.nominal["margin_m"] <= 0]

    @property
    def nominal(self) -> dict[str, Any]:
        """Each step's nominal value in the governing scenario, by a key that ends in its unit."""
        return self.governing.nominal | self.details.flow

    @property
    def overtopping_probability(self) -> float:
        """Probability of overtopping in the governing scenario, conditional on the slide."""
        return self.governing.overtopping_probability


def screen_scenarios(
    document: ScreeningSettings,
    scenarios: Mapping[str, Scenario | RejectedScenario],
    chain: ModelChain,
    runner: Runner,
    site: TerrainSite | None = None,
) -> Screening:
    """Assess and rank all scenarios, and analyse the governing one.

    Parameters
    ----------
    document : ScreeningSettings
        Settings of the scenario file.
    scenarios : Mapping[str, Scenario | RejectedScenario]
        Scenarios by name.
    chain : ModelChain
        Model chain; its geometry is replaced for each scenario.
    runner : Runner
        Executes the batches of scenarios.
    site : TerrainSite | None, optional
        The terrain on which the governing scenario's shore is mapped.

    Returns
    -------
    Screening
        The ranking, details and drawdown advice.

    Raises
    ------
    BeyondMethodError
        If every scenario is outside the method's scope.
    """
    pairs = [(name, item) for name, item in scenarios.items() if isinstance(item, Scenario)]
    tasks = [
        partial(_assess_batch, pairs[part], chain) for part in split_range(len(pairs), _BATCH_SIZE)
    ]
    results = [item for batch in runner.run_tasks("Screening", tasks) for item in batch]
    refused = [
        item for item in (*scenarios.values(), *results) if isinstance(item, RejectedScenario)
    ]
    ranking = [item for item in results if isinstance(item, ScenarioAssessment)]
    if not ranking:
        reasons = [
            f"{item.name}: {item.reason}" if item.name else item.reason for item in refused[:5]
        ]
        raise BeyondMethodError("\n".join(["Outside the scope of the method.", *reasons]))
    ranking.sort(key=_compute_rank_key)
    chain = _configure_chain(ranking[0].scenario, chain)
    details = analyse_governing_scenario(ranking[0], chain)
    ranking[0] = replace(ranking[0], probable_drawdown_m=details.probable_drawdown.needed_m)
    drawdown = {
        "nominal": _recommend_drawdown(ranking, chain, probable=False),
        "acceptable_probability": _recommend_drawdown(ranking, chain, probable=True),
    }
    shore = compute_shore_map(site, ranking[0].scenario, chain) if site else None
    screening = Screening(document, chain, ranking, refused, details, drawdown, shore)
    if dams := screening.overtopped_dams:
        flow = predict_nominal_flow(dams[0].scenario, _configure_chain(dams[0].scenario, chain))
        screening = replace(screening, overtopping_nominal=dams[0].nominal | flow)
    return screening


def _compute_rank_key(item: ScenarioAssessment) -> tuple[bool, float, float]:
    """Return a key that sorts by nominal overtopping, then probability, then margin."""
    return item.nominal["margin_m"] > 0, -item.overtopping_probability, item.nominal["margin_m"]


def _configure_chain(scenario: Scenario, chain: ModelChain) -> ModelChain:
    """Set the geometry and the kind of point. A widening channel's wave is at least a basin's."""
    lake, dam_width = scenario.reservoir, scenario.dam.channel_width
    widens = dam_width and (not lake.width or dam_width.high > lake.width.low)
    geometry = "both" if lake.geometry == "channel" and widens else lake.geometry
    return replace(chain, geometry=geometry, has_crest=not scenario.dam.is_shore)


def _assess_batch(
    pairs: list[tuple[str, Scenario]], chain: ModelChain
) -> list[ScenarioAssessment | RejectedScenario]:
    """Assess each (name, scenario) pair with its geometry."""
    return [
        assess_scenario(name, scenario, _configure_chain(scenario, chain))
        for name, scenario in pairs
    ]


def _recommend_drawdown(
    ranking: list[ScenarioAssessment], chain: ModelChain, *, probable: bool
) -> DrawdownAdvice:
    """Find the lowest pool that a scenario of the governing lake requires, and check the others."""
    lake = [item for item in ranking if not _is_other_lake(item, ranking[0])]
    drawdowns = [item.probable_drawdown_m if probable else item.drawdown_m for item in lake]
    levels = np.array([item.nominal["level_m"] for item in lake])
    pools = np.zeros(len(levels)) if np.isnan(levels).any() else levels
    # argmin selects the first NaN: a scenario for which no level is safe.
    worst = int(np.argmin(np.where(np.equal(drawdowns, 0), np.inf, pools - drawdowns)))
    depth, exceeded, unsafe = drawdowns[worst], [], []
    for index, item in enumerate(lake if depth > 0 else []):
        item_chain = _configure_chain(item.scenario, chain)
        lowered = pools[index] - pools[worst] + depth
        if index == worst:
            values = item_chain(build_nominal_inputs(item.scenario.inputs), np.array(depth))
            exceeded = list_exceeded_limits(item_chain, values)
        elif lowered > 0 and not is_safe_at_drawdown(
            item.scenario, item_chain, lowered, probable=probable
        ):
            unsafe.append(item.name)
    level = float(levels[worst] - depth)
    return DrawdownAdvice(
        lake[worst].name, depth, level, exceeded, unsafe, len(ranking) - len(lake)
    )


def _is_other_lake(item: ScenarioAssessment, other: ScenarioAssessment) -> bool:
    """Return whether either pool is below the other's bed."""
    higher = item.nominal["level_m"] - other.nominal["level_m"]
    return bool(higher > item.nominal["depth_m"] or -higher > other.nominal["depth_m"])

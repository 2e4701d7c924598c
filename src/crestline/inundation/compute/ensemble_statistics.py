"""The probabilities, quantiles and sensitivities of an ensemble's scalar outcomes."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import betaincinv

from crestline.core.arrays import Bools, Floats
from crestline.ensemble.cell_statistics import compute_quantile_ranks
from crestline.ensemble.sensitivity import InputSensitivity, rank_input_effects
from crestline.inundation.compute.ensemble_design import EnsembleDesign
from crestline.inundation.compute.ensemble_maps import QUANTILE_LEVELS
from crestline.inundation.compute.model import InundationModel
from crestline.inundation.compute.results import MapLayer

_CONFIDENCE = 0.9


@dataclass(frozen=True)
class EventProbability:
    """The probability of an event, and its 90 % Clopper-Pearson interval.

    A failed member counts as an event, except in `lower`.
    """

    estimate: float
    lower: float
    upper: float
    event_count: int


@dataclass(frozen=True)
class EnsembleResults:
    """What an ensemble gives.

    Attributes
    ----------
    model : InundationModel
        The case at its central values.
    headings : dict
        The column of each varied setting, by dotted path.
    outcomes : dict
        Each member's value, by column; NaN if it is undefined, or the member failed.
    failures : dict
        The reason, by the index of each member that has no results.
    cautions : list of list of str
        Each member's warnings.
    reused_count : int
        Members that an earlier run had stored.
    """

    model: InundationModel
    design: EnsembleDesign
    headings: dict[str, str]
    outcomes: dict[str, Floats]
    failures: dict[int, str]
    cautions: list[list[str]]
    maps: list[MapLayer]
    reused_count: int

    @property
    def has_failed(self) -> Bools:
        """Whether each member failed."""
        return np.isin(np.arange(self.design.member_count), list(self.failures))

    @property
    def overtopping(self) -> EventProbability | None:
        """The probability that water crosses any dam; None without one, or if one fails anyway."""
        volumes = self.outcomes.get("overtopping_volume_m3")
        if volumes is None or self.model.inputs.settings.has_timed_failure:
            return None
        return estimate_probability(volumes > 0, self.has_failed)

    @property
    def warnings(self) -> list[str]:
        """The failures, and one example of each kind of warning that members gave."""
        member_count, warnings = self.design.member_count, []
        if self.failures:
            warnings.append(
                f"{len(self.failures)} of {member_count} members failed: see failures.csv. They"
                " count as overtopping, but are missing from the maps and quantiles, so a mapped"
                f" probability may be up to {len(self.failures) / member_count:.2g} higher."
            )
        members_by_kind: defaultdict[str, dict[int, str]] = defaultdict(dict)
        for index, cautions in enumerate(self.cautions):
            for caution in cautions:
                members_by_kind[re.sub(r"[\d.,+e-]*\d", "", caution)][index] = caution
        for cautions_by_member in members_by_kind.values():
            index, caution = next(iter(cautions_by_member.items()))
            warnings.append(
                f"In {len(cautions_by_member)} of {member_count} members, such as member"
                f" {index + 1}: {caution}"
            )
        return warnings

    @property
    def quantiles(self) -> dict[str, Floats]:
        """Each outcome at `QUANTILE_LEVELS`.

        NaN is an event that does not occur: it ranks above any time, and below any other value.
        """
        is_finished, levels = ~self.has_failed, list(QUANTILE_LEVELS.values())
        ranks = compute_quantile_ranks(int(is_finished.sum()), levels)
        quantiles = {}
        for name, values in self.outcomes.items():
            ordered = np.sort(values[is_finished])
            if not name.endswith("_time_s"):
                ordered = np.roll(ordered, np.count_nonzero(np.isnan(ordered)))
            quantiles[name] = ordered[ranks]
        return quantiles

    def rank_inputs(self, outcome: str) -> list[InputSensitivity]:
        """Rank the sampled inputs by their effect on one outcome.

        Parameters
        ----------
        outcome : str
            A key of `outcomes`.

        Returns
        -------
        list[InputSensitivity]
        """
        return rank_input_effects(self.design.samples, self.outcomes[outcome])


def estimate_probability(has_occurred: Bools, has_failed: Bools) -> EventProbability:
    """Estimate the probability of an event from equally likely members.

    Parameters
    ----------
    has_occurred, has_failed : ndarray of bool
        For each member.

    Returns
    -------
    EventProbability
    """
    total, tail = len(has_occurred), (1 - _CONFIDENCE) / 2
    min_count, max_count = int(has_occurred.sum()), int((has_occurred | has_failed).sum())
    lower = betaincinv(min_count, total - min_count + 1, tail) if min_count else 0.0
    upper = betaincinv(max_count + 1, total - max_count, 1 - tail) if max_count < total else 1.0
    return EventProbability(max_count / total, float(lower), float(upper), max_count)


def collect_outcomes(member_values: Sequence[Mapping[str, float | None]]) -> dict[str, Floats]:
    """Transpose the members' outcomes into columns.

    Parameters
    ----------
    member_values : sequence of mapping
        Empty for a failed member; None where a value is undefined.

    Returns
    -------
    dict[str, Floats]
        NaN where a member has no value.
    """
    names = dict.fromkeys(name for values in member_values for name in values)
    return {name: np.array([values.get(name) for values in member_values], float) for name in names}

"""Scenarios for unknown future forcing, taken from similar moments of the training storms."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from crestline.core.arrays import Bools, Floats
from crestline.flood_surrogate.dynamics import (
    MANNING_EXPONENT,
    Dynamics,
    select_level_windows,
)
from crestline.flood_surrogate.records import TrainingRecords
from crestline.flood_surrogate.site import HORIZON_HOURS, SAMPLES_PER_HOUR

MEMBER_COUNT = 32
_TAIL_FRACTION = 0.1
"""Fraction of the members whose mean is the low, or the high, scenario."""
_PEAK_TIMING_HOURS = 6
"""Largest shift in time of a coast's high scenario: half a tidal period."""

type Projection = Callable[[Floats], Floats]
"""Maps future forcing [member, hour, sample] to states [member, lead, component], from lead 0."""


@dataclass(frozen=True, eq=False)
class StateForecast:
    """States indexed [lead, component].

    Attributes
    ----------
    expected : ndarray
        The mean of the scenarios.
    low, high : ndarray
        The means of the driest and of the wettest scenarios; `expected` if all forcing is known.
    """

    expected: Floats
    low: Floats
    high: Floats


def bind_state(dynamics: Dynamics, initial_state: Floats) -> Projection:
    """Build the projection of one initial state.

    Parameters
    ----------
    dynamics : RainfallDynamics or CoastalDynamics
        The evolution of states.
    initial_state : ndarray
        The state now.

    Returns
    -------
    callable
    """
    return lambda forcing: dynamics.compute_states(
        np.tile(initial_state, (len(forcing), 1)), forcing
    )


def forecast_states(
    project_states: Projection,
    records: TrainingRecords,
    is_coastal: bool,
    initial_state: Floats,
    future_forcing: Floats,
    is_donor: Bools | None = None,
) -> StateForecast:
    """Forecast states, replacing unknown forcing by scenarios.

    Parameters
    ----------
    project_states : callable
        Gives the states under future forcing.
    records : TrainingRecords
        Source of the scenarios.
    is_coastal : bool
        Whether the forcing is a boundary level.
    initial_state : ndarray
        The state now.
    future_forcing : ndarray
        Indexed [hour, sample] [m/s or m]; NaN is unknown.
    is_donor : ndarray of bool, optional
        The training rows that may give scenarios; all by default.

    Returns
    -------
    StateForecast
    """
    if not np.isnan(future_forcing).any():
        states = project_states(future_forcing[None])[0]
        return StateForecast(states, states, states)
    scenarios = _draw_scenarios(records, is_coastal, initial_state, future_forcing, is_donor)
    members = project_states(scenarios)
    wetness = members[..., -2] if is_coastal else np.einsum("ijk,ijk->ij", members, members)
    order, leads = wetness.argsort(axis=0), np.arange(members.shape[1])
    tail_count = max(round(_TAIL_FRACTION * len(members)), 1)
    low, high = (members[tail, leads].mean(0) for tail in (order[:tail_count], order[-tail_count:]))
    if is_coastal:
        high = _select_highest_states(members, wetness)
    return StateForecast(members.mean(axis=0), low, high)


def _select_highest_states(members: Floats, levels: Floats) -> Floats:
    """Select by lead the highest state of any member, also at neighbouring leads.

    A few storm tides sample the time of a surge's peak too sparsely for a quantile at one lead.
    """
    leads = np.arange(members.shape[1])
    is_near = np.abs(leads - leads[:, None]) <= np.minimum(leads // 2, _PEAK_TIMING_HOURS)[:, None]
    peak_leads = np.where(is_near, levels.max(axis=0), -np.inf).argmax(axis=1)
    highest: Floats = members[levels.argmax(axis=0)[peak_leads], peak_leads]
    return highest


def _draw_scenarios(
    records: TrainingRecords,
    is_coastal: bool,
    initial_state: Floats,
    future_forcing: Floats,
    is_donor: Bools | None,
) -> Floats:
    """Return `future_forcing` with its NaN filled, indexed [member, hour, sample]."""
    mode_count = records.scores.shape[1]
    if is_coastal:
        recent = slice(-2 - SAMPLES_PER_HOUR, -1)
        offsets = initial_state[recent] - select_level_windows(records)[:, recent]
    else:
        offsets = initial_state[:mode_count] - records.scores
    distance = np.linalg.norm(offsets, axis=1)
    # A storm gives one scenario before any gives a second: its hours are not independent.
    is_usable = records.remaining_hours >= min(
        HORIZON_HOURS, int(records.remaining_hours.max()) // 3
    )
    rows = np.flatnonzero(is_usable if is_donor is None else is_usable & is_donor)
    if rows.size == 0:
        rows = np.flatnonzero(is_usable)
    rows = rows[np.lexsort((distance[rows], records.storm_indices[rows]))]
    storms = records.storm_indices[rows]
    ranks = np.arange(len(rows)) - np.searchsorted(storms, storms)
    rows = rows[np.lexsort((distance[rows], ranks // 2 + (ranks % 2) * len(rows)))][:MEMBER_COUNT]

    hour_count = len(future_forcing)
    scenarios = records.forcing[records.find_future_rows(rows)[:, 1 : hour_count + 1]]
    is_unknown = np.isnan(future_forcing)
    if is_coastal:
        # Start each scenario at the last known level, and let the offset decay over 6 h.
        known = np.r_[initial_state[-2], future_forcing.ravel()]
        donors = np.column_stack([records.forcing[rows, -1], scenarios.reshape(len(rows), -1)])
        indices = np.arange(len(known))
        anchors = np.maximum.accumulate(np.where(np.isnan(known), 0, indices))
        decay = np.exp((anchors - indices) / (6 * SAMPLES_PER_HOUR))
        scenarios += ((known - donors)[:, anchors] * decay)[:, 1:].reshape(scenarios.shape)
    else:
        # A state beyond the wettest scenario's calls for proportionally more rain.
        ratio = np.linalg.norm(initial_state[:mode_count]) / max(
            np.linalg.norm(records.scores[rows], axis=1).max(), 1e-9
        )
        scenarios *= np.clip(ratio, 1, 2) ** (1 / MANNING_EXPONENT)
    return np.where(is_unknown, scenarios, future_forcing)

"""The freeboard for a tolerable discharge, by the equations of EurOtop (2018).

Equation 5.18 is not used: its freeboards are a fifth too low on the steep slopes of CLASH.
"""

import math
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from crestline.core.arrays import Floats
from crestline.core.errors import OutOfRangeWarning
from crestline.physics import influence_factors, overtopping
from crestline.physics.overtopping import Approach
from crestline.physics.wind_wave_runup import compute_relative_runup_eurotop2018
from crestline.study.compute.design.case import FreeboardEstimate, OvertoppingCase

_RELATIVE_FREEBOARDS = np.geomspace(1e-3, 1e2, 20_000)
"""Search grid of Rc/Hm0, in steps of 0.06 %. The wall equations are not monotonic at their join."""
_BERM_ITERATIONS = 50
_MIN_STORM_WALL_BREAKER = 1.8
"""Below this γb ξ the waves break, and the storm wall factor does not apply."""

type ValidityLimit = tuple[str, float, float, float]
"""Name of a quantity, its value, and its lower and upper limit."""


@dataclass(frozen=True)
class _SelectedEquation:
    """The discharge equation of a case, as q/√(g Hm0³) of Rc/Hm0, and what qualifies it."""

    compute_discharge: Callable[[Floats], Floats]
    basis: str
    limits: list[ValidityLimit]
    cautions: tuple[str, ...] = ()
    runup: float = math.nan


def compute_formula_freeboard(case: OvertoppingCase, approach: Approach) -> FreeboardEstimate:
    """Find the lowest freeboard above which EurOtop's discharge is tolerable.

    Parameters
    ----------
    case : OvertoppingCase
        Sea state, structure and tolerable discharge.
    approach : Approach
        "mean" or "design".

    Returns
    -------
    FreeboardEstimate
        The freeboard and Ru2%, with each violated validity limit.
    """
    # The formulas would warn of trial freeboards, so the limits are checked at the solution.
    with warnings.catch_warnings(action="ignore", category=OutOfRangeWarning):
        select_equation = _select_wall_equation if case.cot_slope < 1 else _select_slope_equation
        equation = select_equation(case, approach)
        is_exceeded = equation.compute_discharge(_RELATIVE_FREEBOARDS) > case.relative_discharge
    freeboard = 0.0
    if is_exceeded.any():
        solutions = np.append(_RELATIVE_FREEBOARDS[1:], np.nan)
        freeboard = float(solutions[is_exceeded][-1]) * case.wave_height
    reasons = [
        f"{name} = {value:.3g} is " + (f"below {low:g}" if value < low else f"above {high:g}")
        for name, value, low, high in [*equation.limits, *_list_general_limits(case, freeboard)]
        if value < low or value > high
    ]
    if freeboard == 0:
        reasons.append("the discharge is tolerable even at zero freeboard; check its unit")
    if math.isnan(freeboard):
        reasons.append(f"the discharge is exceeded up to Rc/Hm0 = {_RELATIVE_FREEBOARDS[-1]:g}")
    return FreeboardEstimate(
        f"EurOtop 2018, {approach}",
        freeboard,
        equation.basis,
        tuple(reasons),
        equation.cautions,
        runup=equation.runup,
    )


def _list_general_limits(case: OvertoppingCase, freeboard: float) -> list[ValidityLimit]:
    """List the limits of every equation, and those that depend on `freeboard` [m]."""
    limits = [
        ("sm-1,0", case.steepness, 0.01, 0.07),
        ("h/Hm0", case.relative_depth, 1, math.inf),
        ("q/√(g Hm0³)", case.relative_discharge, 1e-6, math.inf),
    ]
    if case.berm_depth is not None and freeboard > 0:
        limits.append(("berm level/Rc", -case.berm_depth / freeboard, -math.inf, 1))
    if case.storm_wall_height and freeboard > 0:
        limits.append(("hwall/Rc", case.storm_wall_height / freeboard, 0, 1))
        limits.append(("Rc/Hm0 with a storm wall", freeboard / case.wave_height, 0.6, math.inf))
    return limits


def _select_wall_equation(case: OvertoppingCase, approach: Approach) -> _SelectedEquation:
    """Select the equation of a face that is steeper than 1:1."""
    depth = case.relative_depth
    is_impulsive = overtopping.detect_impulsive_waves(
        steepness=case.steepness, relative_depth=depth
    )
    basis = "vertical wall, non-impulsive waves (7.5)"
    if depth > overtopping.MAX_FORESHORE_DEPTH:
        basis = "vertical wall without a foreshore (7.1)"
    elif is_impulsive:
        basis = "vertical wall, impulsive waves (7.7, 7.8)"
    limits: list[ValidityLimit] = []
    if case.cot_slope > 0:
        basis = f"the larger of slope (5.10 to 5.13) and {basis}"
        if is_impulsive:
            limits.append(("cot α under impulsive waves", case.cot_slope, 0, 0))

    def compute_discharge(relative_freeboard: Floats) -> Floats:
        discharge = overtopping.compute_foreshore_wall_discharge_eurotop2018(
            relative_freeboard=relative_freeboard,
            steepness=case.steepness,
            relative_depth=depth,
            approach=approach,
        )
        if case.cot_slope == 0:
            return discharge
        slope_discharge = overtopping.relative_discharge_eurotop2018(
            relative_freeboard=relative_freeboard,
            steepness=case.steepness,
            cot_slope=case.cot_slope,
            approach=approach,
        )
        return np.asarray(np.maximum(discharge, slope_discharge))

    cautions = ("EurOtop's reduction for oblique waves is not applied to a wall.",)
    return _SelectedEquation(
        compute_discharge, basis, limits, cautions if case.wave_angle_deg else ()
    )


def _select_slope_equation(case: OvertoppingCase, approach: Approach) -> _SelectedEquation:
    """Select the equation of a slope of 1:1 or gentler, and compute its influence factors."""
    plane_breaker = float(
        overtopping.compute_breaker_parameter(steepness=case.steepness, cot_slope=case.cot_slope)
    )
    runup, berm = _compute_runup_and_berm_factor(case, plane_breaker, approach)
    breaker = berm * plane_breaker
    roughness = influence_factors.compute_roughness_factor_eurotop2018(
        roughness=case.roughness, breaker_parameter=breaker, is_rubble_mound=case.is_rubble_mound
    )
    obliquity = influence_factors.compute_obliquity_factor_eurotop2018(
        wave_angle_deg=case.wave_angle_deg,
        application="rubble_mound" if case.is_rubble_mound else "overtopping",
    )
    wall_height = case.storm_wall_height if breaker >= _MIN_STORM_WALL_BREAKER else 0.0

    def compute_discharge(relative_freeboard: Floats) -> Floats:
        return overtopping.relative_discharge_eurotop2018(
            relative_freeboard=relative_freeboard,
            steepness=case.steepness,
            cot_slope=case.cot_slope,
            roughness=roughness,
            obliquity=obliquity,
            berm=berm,
            storm_wall=influence_factors.compute_storm_wall_factor_eurotop2018(
                relative_wall_height=wall_height / (relative_freeboard * case.wave_height)
            ),
            approach=approach,
        )

    basis = (
        f"slope (5.10 to 5.13); ξm-1,0 = {plane_breaker:.2f}; γf = {roughness:.3g};"
        f" γβ = {obliquity:.3g}; γb = {berm:.3g}"
    )
    if wall_height:
        basis += f"; γ* = exp(−0.56 × {wall_height:g} m/Rc)"
    cautions = []
    if case.storm_wall_height and not wall_height:
        cautions.append("The waves break on the slope, so the storm wall factor is not applied.")
    if case.depth is None:
        cautions.append("No depth was given: the toe is assumed to be deeper than Hm0.")
    limits = _list_slope_limits(case, breaker, float(berm * roughness * obliquity))
    return _SelectedEquation(compute_discharge, basis, limits, tuple(cautions), runup)


def _list_slope_limits(
    case: OvertoppingCase, breaker: float, factor_product: float
) -> list[ValidityLimit]:
    """List the validity limits of a slope, given γb ξ and γb γf γβ."""
    limits: list[ValidityLimit] = [
        ("cot α", case.cot_slope, 4 / 3 if case.roughness < 1 else 1, 8),
        ("γb ξm-1,0", breaker, 0.5, 10 if case.cot_slope < 2 else 7),
        ("γf", case.roughness, 0.38, 1),
        ("|β|", abs(case.wave_angle_deg), 0, 80),
        ("berm width/Lm-1,0", case.berm_width * case.steepness / case.wave_height, 0, 0.25),
    ]
    if case.is_rubble_mound:
        limits.append(("berm width of a rubble mound", case.berm_width, 0, 0))
    else:
        limits.append(("γb γf γβ", factor_product, 0.4, 1))
    if case.storm_wall_height:
        limits.append(("cot α with a storm wall", case.cot_slope, 2, 3))
        limits.append(("γb ξm-1,0 with a storm wall", breaker, 2.2, 4.8))
        limits.append(("γf with a storm wall", case.roughness, 1, 1))
    return limits


def _compute_runup_and_berm_factor(
    case: OvertoppingCase, plane_breaker: float, approach: Approach
) -> tuple[float, float]:
    """Compute Ru2% [m] and γb, which depend on each other for a berm above still water."""
    compute_relative_runup = partial(
        compute_relative_runup_eurotop2018,
        steepness=case.steepness,
        cot_slope=case.cot_slope,
        obliquity=influence_factors.compute_obliquity_factor_eurotop2018(
            wave_angle_deg=case.wave_angle_deg, application="runup"
        ),
        approach=approach,
    )
    runup, berm = math.nan, 1.0
    for _ in range(_BERM_ITERATIONS):
        roughness = influence_factors.compute_roughness_factor_eurotop2018(
            roughness=case.roughness, breaker_parameter=berm * plane_breaker
        )
        runup = case.wave_height * float(compute_relative_runup(roughness=roughness, berm=berm))
        if case.berm_depth is None:
            break
        next_berm = influence_factors.compute_berm_factor_eurotop2018(
            berm_width=case.berm_width,
            berm_depth=case.berm_depth,
            wave_height=case.wave_height,
            cot_slope=case.cot_slope,
            runup=runup,
        )
        berm = (berm + float(next_berm)) / 2  # under-relaxation: the iteration oscillates
    return runup, berm

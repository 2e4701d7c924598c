"""The verdict of a screening, and the reasons why screening may not be sufficient."""

import math
from typing import Literal

from crestline.core.text import format_list
from crestline.screen.compute.risk.screening import Screening

ScreeningVerdict = Literal["overtops", "may overtop", "not judged", "stays below"]
_NEGLIGIBLE_PROBABILITY = 0.01
_MAX_OUTSIDE_FRACTION = 0.2


def determine_verdict(screening: Screening) -> ScreeningVerdict:
    """Determine the worst verdict over all scenarios.

    Parameters
    ----------
    screening : Screening
        The screening result.

    Returns
    -------
    ScreeningVerdict
        The `verdict` of summary.json.
    """
    if any(item.nominal["margin_m"] <= 0 for item in screening.ranking):
        return "overtops"
    if screening.overtopping_probability > screening.chain.settings.acceptable_probability:
        return "may overtop"
    return "not judged" if screening.refused else "stays below"


def format_headline(screening: Screening) -> str:
    """State the verdict in the terms of the governing dam or shore.

    Parameters
    ----------
    screening : Screening
        The screening result.

    Returns
    -------
    str
        The `headline` of summary.json.
    """
    governing, verdict = screening.governing, determine_verdict(screening)
    dam, nominal = governing.scenario.dam, governing.nominal
    if verdict == "not judged":
        return (
            "Some scenarios cannot be assessed. In the others, run-up stays below the"
            f" {dam.terms.level}."
        )
    if verdict == "stays below":
        return f"The estimated run-up stays below the {dam.terms.level}."
    if verdict == "may overtop":
        if dam.is_shore:
            return "The run-up may exceed the critical level on the shore."
        return "The wave may overtop the crest."
    text = "The wave overtops the crest"
    if dam.is_shore:
        text = "The run-up exceeds the critical level on the shore"
    lower, higher = ("channel", "basin") if nominal["basin_governs"] else ("basin", "channel")
    if governing.deciding_input and all(
        item.deciding_input and item.nominal[f"{lower}_runup_m"] < item.nominal["net_freeboard_m"]
        for item in screening.ranking
        if item.nominal["margin_m"] <= 0
    ):
        text += f" if the lake acts as a {higher}, but not if it acts as a {lower}"
    if dam.is_shore and screening.overtopped_dams:
        return f"{text}. In “{screening.overtopped_dams[0].name}”, the wave overtops a dam."
    return f"{text}."


def list_screening_warnings(screening: Screening) -> list[str]:
    """List the reasons why screening is not sufficient.

    Parameters
    ----------
    screening : Screening
        The screening result.

    Returns
    -------
    list[str]
        The `doubts` of summary.json; empty if screening is sufficient.
    """
    governing, ranking = screening.governing, screening.ranking
    nominal = governing.nominal
    statistics = governing.statistics
    negligible = min(_NEGLIGIBLE_PROBABILITY, screening.chain.settings.acceptable_probability)
    warnings = [*screening.rows_left_out[:5]]
    if screening.refused:
        warnings.append(
            f"{len(screening.refused)} of the scenarios are outside the method's scope."
        )
    if dams := screening.overtopped_dams:
        erodes = any(item.scenario.dam.kind != "concrete" for item in dams)
        warnings.append(
            "The crest is overtopped, which calls for a numerical or physical model"
            + (", and for a breach study if the dam can erode." if erodes else ".")
        )
    elif determine_verdict(screening) == "overtops":
        warnings.append(
            "The run-up exceeds the critical level, which calls for a numerical or physical model"
            " of the flooded area."
        )
    elif governing.overtopping_probability > negligible:
        warnings.append("The margin is within the uncertainty of the inputs and the formulas.")
    # A scenario that is safe with the larger wave needs no choice of geometry.
    unsafe = (item for item in ranking if item.overtopping_probability > negligible)
    if keys := sorted({item.deciding_input for item in unsafe if item.deciding_input}):
        warnings.append(
            "Channel or basin is undetermined, so the larger wave is used. Give"
            f" {format_list(keys, quote=False)}."
        )
    if any(
        item.is_transitional and item.nominal["channel_runup_m"] > item.nominal["net_freeboard_m"]
        for item in ranking
    ):
        warnings.append(
            "The lake is between a basin and a channel, and as a channel the run-up would have"
            ' no margin. Set reservoir.geometry = "both" for that result.'
        )
    if governing.limits_exceeded:
        warnings.append(
            "The case exceeds the validity limits for"
            f" {format_list(governing.limits_exceeded, quote=False)}, so its error may be larger"
            " than shown."
        )
    elif statistics.outside_validity_fraction > _MAX_OUTSIDE_FRACTION:
        warnings.append(
            f"{100 * statistics.outside_validity_fraction:.0f} % of the samples exceed a"
            " validity limit."
        )
    if others := sum(bool(item.limits_exceeded) for item in ranking[1:]):
        warnings.append(f"{others} of the other scenarios exceed a validity limit.")
    if statistics.beyond_method:
        warnings.append(
            "Some samples are outside the method's scope:"
            f" {format_list(statistics.beyond_method, quote=False)}."
        )
    if all(item.kind == "fixed" for item in governing.scenario.inputs.values()):
        warnings.append("No input has a range, so the uncertainty covers only laboratory scatter.")
    for model, quantity in (
        (screening.chain.generation, "angle"),
        (screening.chain.runup, "slope"),
    ):
        if model and (no_skill := model.predictor.cautions.no_skill):
            warnings.append(f"The user {model.step} model is not usable: {no_skill}.")
        if model and (caution := nominal[f"{model.step}_caution"]):
            warnings.append(f"The user {model.step} model has a known error. {caution}")
        if model and not model.uses_quantity(quantity, "impulse_product"):
            warnings.append(
                f"The user {model.step} model has no {quantity} input, so it is valid only at the"
                f" {quantity} of its tests."
            )
    if any(math.isnan(item.nominal["lake_rise_m"]) for item in ranking):
        message = "The lake's size is not given, so its rise is neglected."
        if math.isnan(nominal["lake_rise_m"]) and nominal["margin_m"] > 0:
            area = nominal["volume_m3"] / nominal["margin_m"] / 1e6
            message += f" In a lake of under {area:.2g} km², the rise would use up the margin."
        warnings.append(message + " Give reservoir.area.")
    return warnings

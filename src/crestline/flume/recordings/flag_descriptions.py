"""Descriptions of the quality flags, for reports."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from crestline.core.text import format_list

if TYPE_CHECKING:
    from crestline.report.page import Paragraph

FLAG_DESCRIPTIONS = {
    "too few rates": "The fit requires at least four shear rates spanning a factor of 2.",
    "stress does not rise": "The model requires a stress that increases with shear rate.",
    "poor fit": "The RMS error exceeds 10 %. Check for mixed samples or wall slip.",
    "systematic misfit": "The parameters depend on the shear-rate range; fit that of your flow.",
    "yield stress not resolved": "Its 95 % confidence interval includes zero.",
    "yield stress extrapolated": "The lowest measured stress exceeds twice the yield stress.",
    "flow index not resolved": "The curve is too flat, or its range too narrow, to determine it.",
    "sweeps differ": "Sweeps that differ by over 5 % were pooled. Check for thixotropy.",
    "no data": "The gauge has fewer than 8 readings.",
    "no wave": "No crest exceeds the detection threshold set by the noise.",
    "crest not passed": "The record ends before the crest has passed.",
    "bore": "The level rises and stays until the record ends. The amplitude is that rise.",
    "no still water": (
        "The record starts in motion, so its zero level is uncertain. See --start and --no-zero."
    ),
    "clipped": "The gauge saturated at the crest, so the amplitude is a lower bound.",
    "trough clipped": "The gauge saturated in the trough, so no wave height is reported.",
    "dropout": "Missing or frozen readings were replaced by linear interpolation.",
    "dropout at crest": "Readings are missing at the crest, so the amplitude is a lower bound.",
    "spikes": "Isolated outliers were replaced by linear interpolation.",
    "drift": "The zero level drifts linearly throughout the record. The trend was removed.",
    "noisy": "The standard error of the amplitude exceeds 5 %.",
    "undersampled": "The crest's upper half has fewer than 4 readings; the peak may be missed.",
    "later crest higher": "The first crest is not the highest: see highest_m.",
    "deep trough first": "A trough dominates. If the gauge reads downward, add --downward.",
    "overlap": "Another wave, possibly a reflection, arrives before the first has passed.",
    "reflection at crest": "The wall's reflection overlaps the crest and adds to the amplitude.",
    "wave cut short": "The record, or its reflection-free window, ends within the first wave.",
    "celerity implausible": "Crest times at adjacent gauges do not match one travelling wave.",
    "period implausible": "The period is outside 0.5 to 500 √(depth/g). Check the time unit.",
    "sea state": "Irregular waves have no first wave. Use `crestline flume spectrum`.",
    "direction uncertain": "A trough dominates at every gauge. Add --downward or --no-downward.",
    "no sea state": (
        "The record is constant or noise, or has under 4 readings per wave. Check --rate."
    ),
    "too few waves": (
        "The record has under 8 fully developed waves. For a single wave, use `crestline flume"
        " waves`."
    ),
    "not stationary": (
        "The waves pause, or their height changes by more than sampling explains. Select one"
        " condition with --start and --until."
    ),
    "heavily clipped": "The gauge is saturated in over 0.5 % of the readings, which biases Hm0.",
    "extremes clipped": "The gauge saturated, so H1/10, H2% and Hmax are not reported.",
    "too many gaps": (
        "Over 30 % of the readings are missing, or over one wave in ten is interrupted."
    ),
    "gaps": "Readings are missing. Gaps over a sixth of a period are excluded.",
    "regular waves": "The heights are nearly equal. Hm0 is √2 times the wave height, hmean_m.",
    "short record": "Under 200 waves: note the sampling errors. Design tests use about 1,000.",
    "long waves": (
        "Long waves raise Tm-1,0 by over 10 %. For run-up and overtopping, use tm10_total_s, which"
        " includes them. --min-frequency excludes a seiche of the flume."
    ),
    "drift removed": "The mean level moves by over 20 % of Hm0. That motion was removed.",
    "array incomplete": "Under three gauges of the array have data, so no waves were separated.",
    "singular spacing": (
        "The gauges are too close, or a multiple of half a wavelength apart, for over 30 % of the"
        " energy, so no waves were separated. Spacings of 0.1 and 0.15 peak wavelengths work."
    ),
    "partly singular": (
        "The spacings are singular for over 3 % of the energy. Those waves were interpolated,"
        " and the errors allow for that."
    ),
    "array misfit": (
        "Linear waves do not fit the array, so no waves were separated. Check --positions,"
        " --wall, the depths and the calibration, or select gauges outside the surf zone with"
        " --array."
    ),
    "gauges rescaled": (
        "The array's calibrations differ by over 4 %. For the separation, the gauges were rescaled"
        " to the median one; their own rows were not. Check the calibration."
    ),
    "positions reversed": "The incident waves travel towards decreasing positions.",
    "structure data missing": "The run-up or overtopping column lacks over 10 % of its readings.",
    "run-up zero assumed": "The record has no still water, so it is taken to read 0.",
    "run-up zero unknown": (
        "The record has no still water, and the run-up readings are far from 0. Add --no-zero if"
        " they are relative to still water."
    ),
    "too few waves for Ru2%": "Ru2% needs at least 50 waves.",
    "run-up clipped": "Over 2 % of the waves reach the gauge's end or the crest: no Ru2%.",
    "overtopping not cumulative": (
        "The overtopping column does not accumulate, as the content of a tank does."
    ),
    "tank saturated": (
        "The volume stops rising long before the waves stop, as in a full tank. End the analysis"
        " before that with --until."
    ),
    "small volumes undetected": (
        "Noise or sloshing hides volumes up to over a fifth of the mean one, so the overtopping"
        " probability is not reported. The mean discharge includes them."
    ),
    "tank emptied": "The collected volume falls at times. Those intervals are excluded.",
    "few overtopping waves": "Under 10 waves overtopped, so the mean discharge is uncertain.",
    "no record": "The run log lists a test that has no record in the directory.",
    "record unreadable": "The notes below give the cause.",
    "cannot be decoded": "The image data is corrupt.",
    "another size": "The image size differs from that of the reference frame.",
    "no surface": "Under a third of the surface was detected, so the frame is excluded.",
    "partly read": "Over 10 % of the surface was not detected, and is left blank.",
}


def build_flag_blocks(flagged: Iterable[tuple[str, tuple[str, ...]]]) -> list[Paragraph]:
    """Build one warning paragraph per raised flag, with its description and the affected items.

    Parameters
    ----------
    flagged : Iterable[tuple[str, tuple[str, ...]]]
        The name and the flags of each gauge, test or sample.

    Returns
    -------
    list[Paragraph]
        The paragraphs, in order of each flag's first occurrence.
    """
    from crestline.report.page import Paragraph  # imports Matplotlib

    names_by_flag: dict[str, list[str]] = {}
    for name, flags in flagged:
        for flag in flags:
            names_by_flag.setdefault(flag, []).append(name)
    return [
        Paragraph(
            f"{FLAG_DESCRIPTIONS[flag]} ({format_list(names, quote=False, max_items=12)})",
            f"{flag.capitalize()}.",
            "warning",
        )
        for flag, names in names_by_flag.items()
    ]

"""An ensemble's maps, table and summary."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from crestline import __version__
from crestline.core.data_origin import DataOrigin
from crestline.ensemble.designs import round_to_five_digits
from crestline.inundation.compute.ensemble_design import GENERATION_ERROR_KEY, VOLUME_KEY
from crestline.inundation.compute.ensemble_maps import (
    FLOOD_PROBABILITY,
    MEMBER_MAPS,
    QUANTILE_LEVELS,
)
from crestline.inundation.compute.ensemble_statistics import EnsembleResults
from crestline.inundation.compute.error_factors import RUNUP_EXPONENT
from crestline.io.csv_output import format_csv
from crestline.io.json_output import encode_json
from crestline.tables.declarations import (
    CAUTIONS,
    GENERATION_FACTOR,
    KNOWN_ERROR_MAX,
    KNOWN_ERROR_MIN,
    SLIDE_SCATTER_CAUTION,
)

FILE_NAMES = (
    f"{FLOOD_PROBABILITY}.tif",
    "exceedance/depth_over_#_mm.tif",
    *(f"{name}_{suffix}.tif" for name in MEMBER_MAPS for suffix in QUANTILE_LEVELS),
    "table.csv",
    "failures.csv",
    "summary.json",
)


def tabulate_members(results: EnsembleResults) -> dict[str, list[Any]]:
    """Tabulate the settings and outcomes of the members that have results.

    Parameters
    ----------
    results : EnsembleResults
        A finished ensemble.

    Returns
    -------
    dict
        The columns of table.csv, as `crestline.tables.declarations` declares them.
    """
    indices = np.flatnonzero(~results.has_failed).tolist()
    columns = _tabulate_settings(results, indices)
    for name, values in results.outcomes.items():
        columns[name] = [float(f"{value:.7g}") for value in values[indices]]
    design, model_cautions = results.design, []
    if error := design.error:
        median_factor = 1.0
        if GENERATION_ERROR_KEY in design.samples:
            median_factor = error.runup.median
            volumes = [design.get_member_values(index)[VOLUME_KEY] for index in indices]
            columns["simulated_volume_m3"] = volumes
        model_cautions.append(SLIDE_SCATTER_CAUTION)
        # The bounds are those of a prediction at the median generation factor.
        for name, factor, applied in (
            ("wave_amplitude_m", error.wave, median_factor ** (1 / RUNUP_EXPONENT)),
            ("max_runup_m", error.runup, median_factor),
        ):
            low, high = factor.compute_interval()
            columns[f"{name}_{KNOWN_ERROR_MIN}"] = [round(applied / high - 1, 3)] * len(indices)
            columns[f"{name}_{KNOWN_ERROR_MAX}"] = [round(applied / low - 1, 3)] * len(indices)
    columns[CAUTIONS] = [" ".join(model_cautions + results.cautions[index]) for index in indices]
    return columns


def _tabulate_settings(results: EnsembleResults, indices: Sequence[int]) -> dict[str, list[Any]]:
    """Tabulate the numbers and the varied settings of some members."""
    columns: dict[str, list[Any]] = {
        "member": [index + 1 for index in indices],
        **DataOrigin.SIMULATED.build_column(len(indices)),
        **{
            results.headings[key]: values[list(indices)].tolist()
            for key, values in results.design.settings.items()
        },
    }
    if GENERATION_ERROR_KEY in results.design.samples:
        factors = results.design.samples[GENERATION_ERROR_KEY][list(indices)]
        columns[GENERATION_FACTOR] = list(map(round_to_five_digits, factors))
    return columns


def summarise_ensemble(results: EnsembleResults) -> dict[str, Any]:
    """Collect the content of summary.json.

    Parameters
    ----------
    results : EnsembleResults
        A finished ensemble.

    Returns
    -------
    dict
    """
    overtopping = results.overtopping
    return {
        "data": DataOrigin.SIMULATED,
        "crestline": __version__,
        "member_count": results.design.member_count,
        "failed_member_count": len(results.failures),
        "includes_generation_error": GENERATION_ERROR_KEY in results.design.samples,
        "overtopping_probability": overtopping.estimate if overtopping else None,
        "overtopping_probability_interval": (
            [overtopping.lower, overtopping.upper] if overtopping else None
        ),
        "quantiles": {
            name: dict(zip(QUANTILE_LEVELS, values.tolist(), strict=True))
            for name, values in results.quantiles.items()
        },
        "sensitivity": {
            name: {effect.key: effect.variance_fraction for effect in results.rank_inputs(name)}
            for name in results.outcomes
        },
        "warnings": results.warnings,
        "notes": results.model.inputs.notes,
    }


def encode_tables(results: EnsembleResults) -> dict[str, bytes]:
    """Encode table.csv and summary.json, and failures.csv if any member failed.

    Parameters
    ----------
    results : EnsembleResults
        A finished ensemble.

    Returns
    -------
    dict
        Content by file name.
    """
    files = {
        "table.csv": format_csv(tabulate_members(results).items()).encode(),
        "summary.json": encode_json(summarise_ensemble(results)),
    }
    if results.failures:
        columns = _tabulate_settings(results, list(results.failures))
        columns["failure"] = list(results.failures.values())
        files["failures.csv"] = format_csv(columns.items()).encode()
    return files

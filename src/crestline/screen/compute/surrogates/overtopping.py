"""Overtopping volume and flow, from the models fitted to the simulated campaign."""

from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np

from crestline.core.arrays import Bools, Floats
from crestline.physics.single_wave import crest_volume
from crestline.screen.compute.hazard.model_chain import InputValues, ModelChain
from crestline.screen.compute.hazard.site import MISSING, ReservoirSite
from crestline.screen.compute.hazard.waves import ToeWave
from crestline.screen.compute.surrogates import campaign

_MIN_ROOT_FACTOR = 0.45
"""The root of the overtopping fraction is at least this × (1 − f/R), as in the lowest runs.

It keeps the volume positive where the overtopping layer is thinner than the flume's particles.
"""
FLOW_QUANTITIES = ("crest_depth_m", "overtopping_duration_s", "peak_discharge_m2_s")


@dataclass(frozen=True)
class OvertoppingVolume:
    """The water that one wave carries over the crest, and the spill from the lake's rise."""

    wave_volume_m3_per_m: Floats
    relative_freeboard: Floats
    overtopping_share: Floats
    overtopping_m3_per_m: Floats
    overtopping_m3: Floats
    overtopping_is_upper_bound: Bools
    lake_spill_m3: Floats


def compute_overtopping_volume(
    site: ReservoirSite,
    wave: ToeWave,
    runup_m: Floats,
    chain: ModelChain,
    input_values: InputValues,
) -> OvertoppingVolume:
    """Compute the volume that one wave carries over the crest.

    Parameters
    ----------
    site : ReservoirSite
        Dam parameters.
    wave : ToeWave
        Governing wave at the toe.
    runup_m : Floats
        Run-up [m].
    chain : ModelChain
        Model chain, for the error factors and the model loader.
    input_values : InputValues
        Inputs, including the sampled model errors.

    Returns
    -------
    OvertoppingVolume
        Zero unless the run-up exceeds the freeboard; outside the campaign, the whole crest volume.
        NaN on a shore.
    """
    volume = crest_volume(amplitude=wave.amplitude_m, wavelength=wave.wavelength_m)
    freeboard = site.net_freeboard_m / runup_m
    if not chain.has_crest:
        return OvertoppingVolume(
            volume, freeboard, MISSING, MISSING, MISSING, np.array(False), MISSING
        )
    flume_freeboard = freeboard / chain.compute_error_factor(input_values, "flume_runup")
    error = chain.compute_error_factor(input_values, "overtopping")
    shape = np.broadcast_shapes(volume.shape, flume_freeboard.shape, error.shape)
    overtops = np.broadcast_to(freeboard < 1, shape)
    is_bound = overtops & reduce(np.logical_or, campaign.check_campaign_ranges(site, wave).values())
    fraction, fitted = np.array(is_bound, dtype=float), overtops & ~is_bound

    def select_fitted(array: Any) -> Any:
        return np.broadcast_to(array, shape)[fitted]

    if fitted.any():
        inputs = campaign.build_model_inputs(site, wave, flume_freeboard)
        inputs = {name: select_fitted(array) for name, array in inputs.items()}
        root = campaign.interpolate_root_fraction(inputs, chain.load_overtopping_model)
        root = np.maximum(root, _MIN_ROOT_FACTOR * (1 - select_fitted(freeboard)))
        fraction[fitted] = np.minimum(root**2 * select_fitted(error), 1)
    return OvertoppingVolume(
        wave_volume_m3_per_m=volume,
        relative_freeboard=freeboard,
        overtopping_share=fraction,
        overtopping_m3_per_m=fraction * volume,
        overtopping_m3=fraction * volume * site.crest_length_m,
        overtopping_is_upper_bound=is_bound,
        lake_spill_m3=site.lake_area_m2 * np.maximum(site.lake_rise_m - site.freeboard_m, 0),
    )


def compute_flow_scales(wave: ToeWave) -> dict[str, Floats]:
    """Compute the divisor of each flow quantity that has a model.

    Parameters
    ----------
    wave : ToeWave
        Governing wave at the toe.

    Returns
    -------
    dict[str, Floats]
        Amplitude a [m] and a × celerity [m²/s], by quantity.
    """
    amplitude = wave.amplitude_m
    return {"crest_depth_m": amplitude, "peak_discharge_m2_s": amplitude * wave.toe_celerity_m_s}


def predict_overtopping_flow(
    site: ReservoirSite, wave: ToeWave, volume: OvertoppingVolume, load_model: campaign.ModelLoader
) -> dict[str, float]:
    """Predict FLOW_QUANTITIES for one case, with 90 % prediction intervals.

    Parameters
    ----------
    site : ReservoirSite
        Dam parameters.
    wave : ToeWave
        Governing wave at the toe.
    volume : OvertoppingVolume
        The case's overtopping volume.
    load_model : campaign.ModelLoader
        Loader of the campaign's models.

    Returns
    -------
    dict[str, float]
        Values by NAME, NAME_lower and NAME_upper; zero without overtopping, NaN outside the
        campaign and on a shore.
    """
    is_undefined = volume.overtopping_is_upper_bound or np.isnan(volume.overtopping_share)
    estimates = dict.fromkeys(FLOW_QUANTITIES, np.full(3, np.nan if is_undefined else 0.0))
    if volume.overtopping_share and not is_undefined:
        inputs = campaign.build_model_inputs(site, wave, volume.relative_freeboard)
        inputs["share"] = volume.overtopping_share
        for name, scale in compute_flow_scales(wave).items():
            predictor = load_model(name)
            cases = predictor.build_cases({key: np.array([value]) for key, value in inputs.items()})
            lower, upper, _ = predictor.predict_bounds(cases, 0.9, "auto")
            estimates[name] = scale * np.r_[predictor.predict_values(cases), lower, upper]
        # As in the flume, the base of the triangular hydrograph. A higher peak shortens it.
        peaks = estimates["peak_discharge_m2_s"][[0, 2, 1]]
        estimates["overtopping_duration_s"] = 2 * volume.overtopping_m3_per_m / peaks
    return {
        name + suffix: value
        for name, values in estimates.items()
        for suffix, value in zip(("", "_lower", "_upper"), values.tolist(), strict=True)
    }

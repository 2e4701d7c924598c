"""The choice between the formulas for a channel and those for a basin, from the widths."""

from dataclasses import dataclass

import numpy as np

from crestline.core.arrays import Array, Bools, Floats
from crestline.screen.compute.hazard.site import ReservoirSite
from crestline.screen.settings.scenario import Geometry

_CHANNEL_SHARES = (0.34, 0.5)
"""Slide width over lake width, between which a basin becomes a channel. Observed events confirm
the basin's lower wave up to the first; at the second, Green's law leaves 71 % of the channel's."""
_CONFINED_WIDTH_COUNTS, _CONFINED_DIRECTIONS_DEG = (1.2, 2.0), (45.0, 70.0)
"""A point over 2 lake widths away, within 45° of the slide's axis, lies along the lake. One within
1.2 widths, or beyond 70°, does not."""
_MAX_CHANNEL_WIDENING = 1.1
"""In a channel that widens more, the wave is at least that of a basin."""


@dataclass(frozen=True)
class GeometrySelection:
    """The formulas that apply to each case. Where both do, the larger wave governs.

    Attributes
    ----------
    uses_channel, uses_basin : Bools
        Whether each set of formulas applies.
    is_confined : Bools
        Whether a narrow slide's wave runs along the lake, and spreads only to its banks.
    width_ratio : Floats
        Width of the channel's wave at the toe over that at the slide, for Green's law.
    channel_weight : Floats
        Exponent of the channel's wave in its geometric mean with the basin's, from 0 to 1.
    """

    uses_channel: Bools
    uses_basin: Bools
    is_confined: Bools
    width_ratio: Floats
    channel_weight: Floats

    @property
    def names(self) -> Array:
        """For each case, "channel", "basin", "confined", "transitional" or "both"."""
        conditions = [self.is_confined, ~self.uses_basin, ~self.uses_channel]
        return np.select(
            [*conditions, self.channel_weight < 1],
            ["confined", "channel", "basin", "transitional"],
            "both",
        )


def select_geometry(site: ReservoirSite, geometry: Geometry) -> GeometrySelection:
    """Select the wave formulas of each case.

    Parameters
    ----------
    site : ReservoirSite
        Slide and reservoir parameters.
    geometry : Geometry
        The value of reservoir.geometry; "auto" follows the widths, and is "both" without them.

    Returns
    -------
    GeometrySelection
        Masks that broadcast with the site's arrays.
    """
    if geometry != "auto":
        masks = geometry != "basin", geometry != "channel", False
        uses_channel, uses_basin, is_confined = map(np.array, masks)
        weight = np.array(1.0)
        return GeometrySelection(uses_channel, uses_basin, is_confined, site.width_ratio, weight)
    # An unknown width is NaN, which leaves both formulas.
    share = site.width_m / site.channel_width_m
    is_narrow_slide = share < _CHANNEL_SHARES[1]
    filling = np.where(is_narrow_slide, np.interp(share, _CHANNEL_SHARES, (0, 1)), 1)
    confinement = np.interp(
        site.distance_m / site.channel_width_m, _CONFINED_WIDTH_COUNTS, (0, 1)
    ) * np.interp(np.abs(site.direction_deg), _CONFINED_DIRECTIONS_DEG, (1, 0))
    weight = np.where(is_narrow_slide, 1 - (1 - filling) * (1 - confinement), 1)
    return GeometrySelection(
        uses_channel=weight > 0,
        uses_basin=~(share >= _CHANNEL_SHARES[1]) | (site.width_ratio > _MAX_CHANNEL_WIDENING),
        is_confined=is_narrow_slide & (confinement == 1),
        width_ratio=site.width_ratio / share ** (1 - filling),
        channel_weight=weight,
    )

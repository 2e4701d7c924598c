"""Wall shear stress on the water, from the Darcy-Weisbach friction factor.

The boundary layer is far thinner than a particle, so its stress τ = ρ f u² / 8 is applied to the
water within one kernel support of the bed. The force per unit length of bed is τ whatever the
spacing; a sheet thinner than the support is treated as a depth-averaged flow.
"""

import math

import numpy as np

from crestline.core.arrays import Array, Floats
from crestline.flume.simulation.compute.sph import state as field
from crestline.flume.simulation.compute.sph.solid_boundaries import RISE, RUN, START_X, START_Z
from crestline.numerics.jit import compile_kernel

_KINEMATIC_VISCOSITY = 1.0e-6  # m²/s, of water at 20 °C
# Haaland's formula is for turbulent flow, and is singular where the roughness fills the section.
_MIN_TURBULENT_REYNOLDS = 2000.0
_MAX_RELATIVE_ROUGHNESS = 0.5


@compile_kernel
def compute_drag_velocity(speed: float, thickness: float, roughness: float) -> float:
    """Compute τ / (ρ u) = f u / 8 of a layer, with the larger of the laminar and turbulent f.

    The laminar factor is 96 / Re. The turbulent one is Haaland's (1983), with a hydraulic diameter
    of four times the thickness.

    Parameters
    ----------
    speed : float
        Mean speed u along the bed [m/s].
    thickness : float
        Thickness of the layer [m].
    roughness : float
        Equivalent sand roughness [m]; 0 is hydraulically smooth.

    Returns
    -------
    float
        Shear stress divided by the density and `speed` [m/s].
    """
    diameter = 4 * thickness
    argument = 6.9 / max(speed * diameter / _KINEMATIC_VISCOSITY, _MIN_TURBULENT_REYNOLDS)
    if roughness:
        argument += (min(roughness / diameter, _MAX_RELATIVE_ROUGHNESS) / 3.7) ** 1.11
    turbulent = speed / 8 / (1.8 * math.log10(argument)) ** 2
    return max(turbulent, 3 * _KINEMATIC_VISCOSITY / thickness)


@compile_kernel
def apply_bed_friction(
    state: Array,
    segments: Floats,
    contacts: Array,
    support: float,
    roughness: float,
    duration: float,
) -> None:
    """Reduce the tangential velocity of the water near the bed, implicitly in time.

    Parameters
    ----------
    state : Array
        Particle state array, whose velocities are updated in place.
    segments : Floats
        Segment table of the bed's outline, in order along it.
    contacts : Array
        Indices of each particle and segment that are within `support` of each other.
    support : float
        Kernel support radius [m].
    roughness : float
        Equivalent sand roughness [m].
    duration : float
        Time over which the stress acts [s].
    """
    u, w, volume = state[field.U], state[field.W], state[field.VOLUME]
    lengths = np.sqrt(segments[:, RUN] ** 2 + segments[:, RISE] ** 2)
    ends, bin_width = np.cumsum(lengths), support / 2
    # By bin along the outline: the layer's thickness, and the integral of the weights over it.
    thickness, weighted = np.zeros((2, int(ends[-1] / bin_width) + 2))
    coordinates, weights = np.zeros((2, len(contacts)))
    for contact in range(len(contacts)):
        i, k = contacts[contact, 0], contacts[contact, 1]
        dx, dz = state[field.X, i] - segments[k, START_X], state[field.Z, i] - segments[k, START_Z]
        along = (dx * segments[k, RUN] + dz * segments[k, RISE]) / lengths[k]
        height = (dz * segments[k, RUN] - dx * segments[k, RISE]) / lengths[k]
        # A slide has its own no-slip condition.
        if 0 <= along < lengths[k] and 0 < height < support and not state[field.BODY, i]:
            coordinates[contact] = (ends[k] - lengths[k] + along) / bin_width
            weights[contact] = 1 - (height / support) ** 2
            index, fraction = int(coordinates[contact]), coordinates[contact] % 1
            for offset, share in ((0, 1 - fraction), (1, fraction)):
                thickness[index + offset] += share * volume[i] / bin_width
                weighted[index + offset] += share * volume[i] / bin_width * weights[contact]
    for contact in range(len(contacts)):
        if weights[contact] > 0:
            i, k = contacts[contact, 0], contacts[contact, 1]
            index, fraction = int(coordinates[contact]), coordinates[contact] % 1
            layer = (1 - fraction) * thickness[index] + fraction * thickness[index + 1]
            total = (1 - fraction) * weighted[index] + fraction * weighted[index + 1]
            cosine, sine = segments[k, RUN] / lengths[k], segments[k, RISE] / lengths[k]
            tangential = u[i] * cosine + w[i] * sine
            drag = compute_drag_velocity(abs(tangential), layer, roughness)
            decay = duration * drag * weights[contact] / total
            change = tangential * decay / (1 + decay)
            u[i] -= change * cosine
            w[i] -= change * sine

"""Selection of the wave source for a case."""

from crestline.core.errors import InputError
from crestline.flume.settings.case import FlumeCase
from crestline.flume.simulation.compute.setup.wave_sources.base import PrescribedMotion, WaveSource
from crestline.flume.simulation.compute.setup.wave_sources.dam_break import DamBreakSource
from crestline.flume.simulation.compute.setup.wave_sources.paddle import build_paddle_source
from crestline.flume.simulation.compute.setup.wave_sources.periodic import build_periodic_source
from crestline.flume.simulation.compute.setup.wave_sources.solitary import SolitaryWaveSource
from crestline.physics.dam_break import bore_stoker1957


def build_wave_source(case: FlumeCase, path: PrescribedMotion | None) -> WaveSource:
    """Build the source for any `wave.kind` other than "slide".

    Parameters
    ----------
    case : FlumeCase
        Case settings.
    path : PrescribedMotion | None
        Motion of the paddle, if there is one.

    Returns
    -------
    WaveSource
        The source.

    Raises
    ------
    InputError
        If the water depth or the paddle's speed is impossible for the wave kind.
    """
    wave, depth = case.wave, case.flume.depth
    if wave.reservoir_depth and wave.reservoir_length:
        level = wave.reservoir_depth
        bore = bore_stoker1957(reservoir_depth=level, depth=depth)
        return DamBreakSource(
            depth,
            (level - depth) / 2,
            wave.reservoir_length,
            level / wave.gate_speed if wave.gate_speed else 0.0,
            level=level,
            gate_speed=wave.gate_speed,
            flow_speed=bore.velocity,
        )
    if depth < 1e-6:
        raise InputError(f"A case of kind {wave.kind!r} needs water, but flume.depth is {depth:g}.")
    if wave.is_periodic:
        return build_periodic_source(case)
    if wave.height:
        return SolitaryWaveSource(depth, wave.height)
    return WaveSource(depth) if path is None else build_paddle_source(depth, path)

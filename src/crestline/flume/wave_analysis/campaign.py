"""The tests of a campaign, and the selection of one representative wave per test."""

from dataclasses import dataclass, field

from crestline.core.data_origin import DataOrigin
from crestline.core.errors import InputError
from crestline.core.text import format_list
from crestline.flume.wave_analysis.gauge_analysis import GaugeTrace, MeasuredWave

_DISQUALIFYING_FLAGS = {
    "clipped",
    "dropout at crest",
    "reflection at crest",
    "no still water",
    "period implausible",
    "direction uncertain",
}


@dataclass(frozen=True)
class MeasuredTest:
    """The analysed gauges of one test.

    Attributes
    ----------
    traces : list[GaugeTrace]
        One per gauge; empty if the test failed.
    failure : str
        "no record" or "record unreadable"; empty on success.
    """

    name: str
    traces: list[GaugeTrace]
    notes: list[str] = field(default_factory=list)
    origin: DataOrigin = DataOrigin.AS_GIVEN
    failure: str = ""


def select_wave(test: MeasuredTest, gauge: str | None) -> MeasuredWave:
    """Select the wave that represents a test in the campaign table.

    An unreliable wave keeps only its gauge name and flags, so that no study is fitted to it.

    Parameters
    ----------
    test : MeasuredTest
        The analysed test.
    gauge : str | None
        A gauge name, with or without a unit suffix; "highest" for the largest incident amplitude;
        None for the first gauge.

    Returns
    -------
    MeasuredWave
        The selected wave.

    Raises
    ------
    InputError
        If `gauge` does not match exactly one gauge.
    """
    waves = [trace.wave for trace in test.traces]
    if not waves:
        return MeasuredWave("", flags=(test.failure,))
    wave = waves[0]
    if gauge == "highest":
        incident = [w for w in waves if w.amplitude_m > 0 and "reflection at crest" not in w.flags]
        wave = max(incident, key=lambda wave: wave.amplitude_m, default=wave)
    elif gauge is not None:
        wave = waves[find_gauge_index([w.gauge for w in waves], gauge, f"Test {test.name}: --at")]
    if _DISQUALIFYING_FLAGS.intersection(wave.flags):
        return MeasuredWave(wave.gauge, flags=wave.flags)
    return wave


def find_gauge_index(names: list[str], name: str, option: str) -> int:
    """Find the gauge that an option names.

    Parameters
    ----------
    names : list[str]
        Names of the gauges.
    name : str
        The name as typed, with or without a unit suffix.
    option : str
        Location and option, for the error message.

    Returns
    -------
    int
        Index in `names`.

    Raises
    ------
    InputError
        If `name` does not match exactly one gauge.
    """
    matches = [
        index
        for index, candidate in enumerate(map(str.casefold, names))
        if name.casefold() in (candidate, candidate.rpartition("_")[0])
    ]
    if len(matches) != 1:
        raise InputError(
            f"{option} {name!r} does not match exactly one gauge.",
            hint=f"The gauges are {format_list(names)}.",
        )
    return matches[0]

"""Reading of flow curves from a table, or from each sheet of a rheometer's workbook."""

import math
import re
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from crestline.core.arrays import Floats, Ints
from crestline.core.errors import InputError
from crestline.core.text import format_cell_label, format_list
from crestline.flume.recordings.headings import (
    RecordChannel,
    find_channel,
    format_skipped_rows,
    list_channels,
    match_channels,
)
from crestline.flume.recordings.rheometry.compute import FlowCurve
from crestline.flume.recordings.rheometry.stacked_tests import name_stacked_tests
from crestline.flume.settings.recordings import RheologySettings
from crestline.io.tables import TableSource, read_sheets
from crestline.report.number_formatting import format_ranges
from crestline.tables import Table

_NOT_DERIVED = r"(?!.*\b(log|log10|ln|std|sd|stdev|dev|deviation|err|error|uncertainty)\b)"
_RATE = (
    _NOT_DERIVED + r"(.* )?((shear|strain) ?rate|scherrate|gamma ?(dot|p)?|γ|ɣ)( .*)?|rate( \d+)?"
)
_STRESS = (
    _NOT_DERIVED + r"(?!.*(normal|yield))(.* )?((shear ?)?stress|schubspannung|tau|τ|sigma|σ)( .*)?"
)
_VISCOSITY = _NOT_DERIVED + r"(.* )?(viscosity|viskosität|eta|η)"
_SAMPLE = r"(sample|specimen|material|batch|curve|test|run|mix(ture)?)( ?(id|name|no|number))?"
_CONCENTRATION = r"(.* )?(concentration|conc)( .*)?|c|wt|c wt"
_TEMPERATURE = r"temp(erature)?( .*)?|t"
_REMARK = r"(status|comment|note|remark|flag|date|time|steady).*"
_PERCENT = re.compile(r"(\d+(?:[.,]\d+)?)[ _]?(?:wt ?)?(?:%|pct|percent)", re.IGNORECASE)


@dataclass
class FlowCurves:
    """The flow curves of all inputs, with their concentration units and notes on skipped data."""

    curves: list[FlowCurve] = field(default_factory=list)
    concentration_units: set[str] = field(default_factory=set)
    notes: list[str] = field(default_factory=list)


def read_flow_curves(sources: list[TableSource], settings: RheologySettings) -> FlowCurves:
    """Read every flow curve in the inputs, converted to 1/s and Pa.

    Parameters
    ----------
    sources : list[TableSource]
        Paths or DataFrames.
    settings : RheologySettings
        Options that select the columns and the shear-rate range.

    Returns
    -------
    FlowCurves
        One curve per sample, concentration and set temperature.

    Raises
    ------
    InputError
        If an input has no flow curve, or the concentration units differ.
    """
    result = FlowCurves()
    for source in sources:
        sheets = read_sheets(source, sheet=settings.sheet, decimal=settings.decimal)
        stem = Path(source).stem if isinstance(source, str | Path) else "sample"
        usable = {title: table for title, table in sheets.items() if _has_curve(table, settings)}
        if not usable:
            table = max(sheets.values(), key=len)
            raise InputError(
                f"{table.source} has no columns of shear rate and of stress or viscosity.",
                hint=(
                    "Name them with --rate and --stress. The non-empty columns are"
                    f" {format_list(c.column.label for c in list_channels(table))}."
                ),
            )
        for title in sheets:
            if title not in usable:
                result.notes.append(f"{sheets[title].source} has no flow curve and was skipped.")
        for title, table in usable.items():
            prefixes = [stem] if len(sources) > 1 else []
            if len(usable) > 1:
                prefixes.append(title)
            _add_curves(result, table, prefixes, stem, settings)
    if len(result.concentration_units) > 1:
        units = format_list(sorted(result.concentration_units))
        raise InputError(f"The concentrations are in different units: {units}.")
    return result


def _has_curve(table: Table, settings: RheologySettings) -> bool:
    """Test whether a table has a shear-rate column and a stress or viscosity column."""
    channels = list_channels(table)
    rate = table.has_column(settings.rate) if settings.rate else match_channels(channels, _RATE)
    stress = match_channels(channels, f"{_STRESS}|{_VISCOSITY}")
    return bool(rate and (table.has_column(settings.stress) if settings.stress else stress))


def _add_curves(
    result: FlowCurves, table: Table, prefixes: list[str], stem: str, settings: RheologySettings
) -> None:
    """Append a table's curves and notes to `result`; `stem` names an otherwise unnamed curve."""
    channels = list_channels(table)

    def find_channels(name: str | None, pattern: str) -> list[RecordChannel]:
        return [find_channel(table, channels, name)] if name else match_channels(channels, pattern)

    rates, stresses = find_channels(settings.rate, _RATE), find_channels(settings.stress, _STRESS)
    responses = stresses or match_channels(channels, _VISCOSITY)
    if len(rates) not in (1, len(responses)):
        raise InputError(
            f"{table.source} has {len(rates)} shear-rate and {len(responses)} stress columns.",
            hint="Choose with --rate and --stress.",
        )
    concentration = next(iter(find_channels(settings.concentration, _CONCENTRATION)), None)
    labels = find_channels(settings.sample, _SAMPLE) or [
        c for c in channels if _is_label(c, rates + responses)
    ]
    if concentration:
        result.concentration_units.add(concentration.unit or "")
    # Curves at several concentrations or temperatures are never pooled.
    conditions = [concentration] if concentration else []
    conditions += [c for c in match_channels(channels, _TEMPERATURE) if _is_stepped(c)]
    groups = _group_rows(len(table), labels, conditions)
    block_names = name_stacked_tests(table, rates[0].parse_numbers())
    blocks = {
        (*label, name): rows[block_names[rows] == name]
        for label, rows in groups.items()
        for name in dict.fromkeys(block_names[rows].tolist())
    }
    if len(blocks) > len(groups):
        groups = blocks
        result.notes.append(f"{table.source} has {len(blocks)} tests, one below another.")
    result.notes += format_skipped_rows(table)
    for number, response in enumerate(responses):
        rate_channel = rates[number % len(rates)]
        unit = "Pa" if stresses else "Pa*s"
        rate, values = rate_channel.convert_values("1/s"), response.convert_values(unit)
        for channel, assumed_unit in ((rate_channel, "1/s"), (response, unit)):
            if channel.unit is None:
                result.notes.append(f"{table.source}: assumed {assumed_unit} for {channel.name!r}.")
        stress = values if stresses else values * rate
        usable = (rate > 0) & (stress > 0)
        if (invalid := ~usable & ~(np.isnan(stress) & (len(responses) > 1))).any():
            result.notes.append(
                f"{table.source}: skipped line {format_ranges(table.lines[invalid].tolist())},"
                " where the rate or the stress is not positive."
            )
        usable &= (rate >= settings.min_rate) & (rate <= settings.max_rate)
        is_unique = sum(other.name == response.name for other in responses) == 1
        suffix = response.name if is_unique else f"curve {number + 1}"
        suffixes = [suffix] if len(responses) > 1 else []
        for label, rows in groups.items():
            name = ": ".join([*prefixes, *label, *suffixes]) or stem
            sample_concentration = math.nan
            if concentration:
                sample_concentration = _find_first_valid(concentration.parse_numbers()[rows])
            elif match := _PERCENT.search(name):
                sample_concentration = float(match[1].replace(",", "."))
                result.concentration_units.add("%")
            kept = rows[usable[rows]]
            result.curves.append(FlowCurve(name, rate[kept], stress[kept], sample_concentration))


def _is_label(channel: RecordChannel, measured: list[RecordChannel]) -> bool:
    """Test whether a column names a few long runs of rows, unlike timestamps or remarks."""
    is_name = channel.column.is_text or channel.words in ("id", "name", "no", "nr")
    if not is_name or re.fullmatch(_REMARK, channel.words) or any(channel is c for c in measured):
        return False
    values = channel.column.values
    return values[0] is not None and 4 * len(set(values) - {None}) <= len(values)


def _is_stepped(channel: RecordChannel) -> bool:
    """Test whether temperatures stay near a few set points, more than a degree apart."""
    if channel.column.is_text or np.isnan(values := channel.parse_numbers()).any():
        return False
    set_points = np.unique(values.round())
    return 1 < len(set_points) <= len(values) / 4 and bool(np.diff(set_points).min() > 1)


def _group_rows(
    row_count: int, labels: list[RecordChannel], conditions: list[RecordChannel]
) -> dict[tuple[str, ...], Ints]:
    """Group rows by sample name; a condition extends the name only if it splits a group."""
    keys: list[tuple[str, ...]] = [()] * row_count
    for channel in [*labels, *conditions]:
        values = channel.column.require_valid().values
        is_label = any(channel is label for label in labels)
        if not is_label and re.fullmatch(_TEMPERATURE, channel.words):
            values = values.round()
        texts = [
            None if value == math.inf else format_cell_label(value) for value in values.tolist()
        ]
        # Fill forward, then backward: a value may be only in a sample's first row, or absent from
        # it.
        last = {key: text for key, text in zip(keys[::-1], texts[::-1], strict=True) if text}
        prefix, extended = "" if is_label else f"{channel.name} ", []
        for key, text in zip(keys, texts, strict=True):
            last[key] = text or last.get(key, "")
            extended.append((*key, prefix + last[key]))
        if is_label or len(set(extended)) > len(set(keys)):
            keys = extended
    rows: dict[tuple[str, ...], list[int]] = {}
    for row, key in enumerate(keys):
        rows.setdefault(key, []).append(row)
    return {key: np.array(indices) for key, indices in rows.items()}


def _find_first_valid(values: Floats) -> float:
    """Return the first value that is not NaN, or NaN."""
    return float(next(iter(values[~np.isnan(values)]), math.nan))

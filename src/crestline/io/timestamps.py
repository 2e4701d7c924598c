"""Parsing dates and times to Unix seconds, without guessing the zone or the day-month order."""

import calendar
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from functools import lru_cache
from itertools import pairwise
from zoneinfo import ZoneInfo

import numpy as np

from crestline.core.arrays import Bools, Floats, Ints
from crestline.core.errors import InputError, MissingKeyError
from crestline.core.timestamps import DAY, HOUR, MINUTE, DateLike

_DATE_AND_TIME = re.compile(
    r"^(.{6,32}?)(?:(?:,? |T|_|-(?=\d\d:))(\d{1,2}(?::|[.h](?=\d\d(?!\.\d{4})))\d\d.*))?$|^.*$",
    re.MULTILINE | re.IGNORECASE,
)
_ISO_LINES = re.compile(r"(?:\d{4}[-/]\d\d[-/]\d\d[ T]\d\d?:\d\d.*\n?)++")
_TIME_OF_DAY = re.compile(
    r"(\d{1,2})[:.h](\d\d)(?:[:.](\d\d(?:[.,]\d+)?))? ?([ap]m)? ?"
    r"(z|utc|gmt|bst)? ?(?:([-+])(\d\d?):?(\d\d)?)?"
)
_LOGGER_TIME = re.compile(
    r"(?:.+[ T])?(?:(\d\d?):)??(\d\d?):(\d\d)(?:[.,](\d+)|:(\d{3}))? ?([AP]M|Z|[+-]\d\d:?\d\d)?"
)
_COMPACT = re.compile(
    r"((?:19|20)\d\d)(0[1-9]|1[0-2])([0-3]\d)(?:[T _]?([0-2]\d)(\d\d)?(\d\d)?)?(Z?)"
)
_NUMERIC_DATE = re.compile(r"(\d{1,4})([-/. ]) ?(\d{1,2})[-/. ] ?(\d{1,4})")
_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_EPOCH_ORDINAL = date(1970, 1, 1).toordinal()
_SPREADSHEET_EPOCH = 25569
"""1970-01-01 as a spreadsheet's serial day number."""


@dataclass(frozen=True)
class ParsedTimestamps:
    """A column of parsed timestamps.

    Attributes
    ----------
    seconds : Ints
        Time of each row [Unix s]; 0 where unreadable.
    is_readable : Bools
        Whether the row has a valid timestamp.
    is_unambiguous : Bools
        False in the hour that repeats when daylight saving ends, unless the row order resolves it.
        `seconds` is then the earlier of the two times.
    """

    seconds: Ints
    is_readable: Bools
    is_unambiguous: Bools


def parse_time_zone(name: str) -> tzinfo:
    """Parse an IANA time zone name or a fixed offset from UTC.

    Parameters
    ----------
    name : str
        A name such as "UTC", "UTC-5", "UTC+5:30" or "Europe/London".

    Returns
    -------
    tzinfo
        The time zone; its `str` is a valid `name`.

    Raises
    ------
    InputError
        If `name` is unknown.
    """
    offset = re.fullmatch(
        r"(?:UTC|GMT)? ?([-+])(0?\d|1[0-4])(?::?(00|30|45))?", name, re.IGNORECASE
    )
    if offset:
        shift = timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0))
        return timezone(int(offset[1] + "1") * shift)
    try:
        return UTC if name.upper() in ("UTC", "GMT", "Z") else ZoneInfo(name)
    except KeyError, ValueError, OSError:
        raise InputError(
            f'{name!r} is not a time zone such as "UTC", "UTC-5", "UTC+5:30" or "Europe/London".'
        ) from None


def is_date(cell: str) -> bool:
    """Check whether a cell is a valid date, with or without a time.

    Parameters
    ----------
    cell : str
        Text of the cell.

    Returns
    -------
    bool
        True if it parses in day-first or month-first order.
    """
    return any(
        np.isfinite(_parse_date(_split_date_and_time([cell])[0][0], day_first))
        for day_first in (True, False)
    )


def parse_timestamps(
    cells: Sequence[str],
    *,
    zone: str | None,
    day_first: bool | None,
    locate_row: Callable[[int], str],
) -> ParsedTimestamps:
    """Parse a column of dates and times.

    It accepts numeric dates, month names, compact forms such as 201312051715, Unix seconds or
    milliseconds, and spreadsheet serial day numbers.

    Parameters
    ----------
    cells : Sequence[str]
        Text of each row.
    zone : str | None
        Time zone of the cells that state none, as `parse_time_zone` takes it; None refuses them.
    day_first : bool | None
        Whether the day precedes the month; None infers it from the column.
    locate_row : Callable[[int], str]
        Returns the location of a row index, for error messages.

    Returns
    -------
    ParsedTimestamps
        The times in UTC, with a validity and an ambiguity mask.

    Raises
    ------
    InputError
        If the zone or the day-month order is unknown or inconsistent.
    """
    dates, time_texts = _split_date_and_time(_expand_numeric_timestamps(cells))
    day_first = _infer_day_first(dates, day_first, locate_row)
    days = _map_distinct(dates, lambda text: _parse_date(text, day_first))
    time_of_day, offset = _map_distinct(time_texts, _parse_time_of_day).reshape(-1, 2).T
    local_seconds = np.round(days * DAY + time_of_day)
    is_readable = np.isfinite(local_seconds)
    seconds = np.where(is_readable, local_seconds - np.nan_to_num(offset), 0).astype(np.int64)
    naive_rows = np.flatnonzero(is_readable & np.isnan(offset))
    is_unambiguous = np.ones(len(cells), bool)
    if len(naive_rows) and zone is None:
        first = naive_rows[0]
        raise _build_zone_error(f"{locate_row(first)}: the time {cells[first]!r}")
    if len(naive_rows) and zone is not None:
        seconds[naive_rows], is_unambiguous[naive_rows] = _convert_to_utc(
            seconds[naive_rows], zone, lambda n: locate_row(naive_rows[n])
        )
    return ParsedTimestamps(seconds, is_readable, is_unambiguous)


def convert_local_times(local_times: Ints, zone: str | None, source: str) -> ParsedTimestamps:
    """Convert a file's clock times to UTC.

    Parameters
    ----------
    local_times : Ints
        Times on the local clock [s since 1970].
    zone : str | None
        Time zone, as `parse_time_zone` takes it; None raises MissingKeyError.
    source : str
        File name for error messages.

    Returns
    -------
    ParsedTimestamps
        The times in UTC.
    """
    if zone is None:
        raise _build_zone_error(source)
    seconds, is_unambiguous = _convert_to_utc(local_times, zone, lambda _: source)
    return ParsedTimestamps(seconds, np.ones(len(seconds), bool), is_unambiguous)


def parse_compact_times(numbers: Ints) -> Ints:
    """Convert integers of the form yyyymmddhhmm or yyyymmddhhmmss to seconds since 1970.

    Parameters
    ----------
    numbers : Ints
        Dates and times, such as 201312051715.

    Returns
    -------
    Ints
        Times on the same clock [s since 1970].

    Raises
    ------
    ValueError
        If a number is not a valid date and time.
    """
    dates, clocks = np.divmod(np.where(numbers < 10**12, 100 * numbers, numbers), 10**6)
    distinct, indices = np.unique(dates, return_inverse=True)
    days = np.array(
        [_parse_date(f"{n // 10**4}-{n // 100 % 100}-{n % 100}", True) for n in distinct]
    )
    hours, minutes, seconds = clocks // 10**4, clocks // 100 % 100, clocks % 100
    if np.isnan(days).any() or ((clocks > 240_000) | (minutes > 59) | (seconds > 59)).any():
        raise ValueError("numbers must have the form yyyymmddhhmm")
    times: Ints = days.astype(np.int64)[indices] * DAY + hours * HOUR + minutes * MINUTE + seconds
    return times


def _build_zone_error(subject: str) -> MissingKeyError:
    """Build the error for a time or a file, named by `subject`, that states no zone."""
    return MissingKeyError(
        f"{subject} states no time zone.",
        key="timezone",
        placeholder="UTC",
        hint='Add timezone = "UTC", or a zone such as "Europe/London", beside the file\'s name.',
    )


def parse_time_option(moment: DateLike | None, option: str, *, end: bool = False) -> int | None:
    """Convert the value of an option such as --until to seconds since 1970.

    Parameters
    ----------
    moment : str, date, datetime or None
        A date or time, as an object or in ISO 8601. Without a zone it is in UTC.
    option : str
        The option's name, for the error message.
    end : bool
        Whether a date stands for its last second rather than its first.

    Returns
    -------
    int or None
        Seconds since 1970 in UTC; None if `moment` is None.
    """
    if isinstance(moment, str):
        try:
            is_day = re.fullmatch(r"\d{4}-?\d\d-?\d\d", moment.strip())
            moment = (date if is_day else datetime).fromisoformat(moment.strip())
        except ValueError:
            raise InputError(f"{option} takes a date such as 2013-12-05, not {moment!r}.") from None
    if moment is None:
        return None
    if isinstance(moment, datetime):
        return int(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp())
    return int(datetime.combine(moment, time(), UTC).timestamp()) + (DAY - 1 if end else 0)


def parse_elapsed_seconds(cells: Sequence[str]) -> Floats:
    """Convert a logger's consecutive times of day, or a stopwatch's mm:ss.f, to elapsed time.

    Parameters
    ----------
    cells : sequence of str
        Times that include seconds. A date before the time is ignored.

    Returns
    -------
    array
        Seconds since the first readable cell, continued past midnight; NaN where unreadable.
    """
    seconds, period = np.full(len(cells), np.nan), DAY
    for row, cell in enumerate(cells):
        match = _LOGGER_TIME.fullmatch(cell)
        # 12:30 may be hours and minutes, but 12:30.5 is not.
        if not match or not (match[1] or match[4]):
            continue
        hours, minutes, second, fraction, milliseconds, suffix = match.groups("")
        period = HOUR if not hours else DAY // 2 if suffix in ("AM", "PM") else period
        total = HOUR * int(hours or 0) + MINUTE * int(minutes) + int(second)
        seconds[row] = float(f"{total}.{fraction or milliseconds}")
    is_readable = ~np.isnan(seconds)
    seconds[is_readable] = np.unwrap(seconds[is_readable], period=period) - seconds[is_readable][:1]
    return seconds


def join_timestamp_columns(columns: Sequence[list[str]]) -> list[str]:
    """Join a timestamp that is split over several columns.

    Parameters
    ----------
    columns : Sequence[list[str]]
        Cells of one column; of a date, a time or hour, and optionally a minute; or of a year,
        month, day, hour and optionally a minute.

    Returns
    -------
    list[str]
        One timestamp text per row; empty where the time is missing.
    """
    if len(columns) == 1:
        return columns[0]
    if len(columns) > 3:
        columns = [["-".join(parts) for parts in zip(*columns[:3], strict=True)], *columns[3:]]
    dates, times, *minutes = columns
    if minutes:
        times = [f"{hour}:{minute:0>2}" for hour, minute in zip(times, minutes[0], strict=True)]
    elif all(text.isdecimal() or not text for text in times):
        has_minutes = any(len(text) > 2 for text in times)  # 15 then means 00:15
        padded = [text and (f"{text:0>4}" if has_minutes else f"{text}00") for text in times]
        times = [text and f"{text[:-2]}:{text[-2:]}" for text in padded]
    pairs = zip(dates, times, strict=True)
    return [text and f"{date.removesuffix(' 00:00:00')} {text}" for date, text in pairs]


def _split_date_and_time(cells: Sequence[str]) -> tuple[list[str], list[str]]:
    """Split each cell into its date and its time of day, which may be empty."""
    text = "\n".join(cells)
    if text.count("\n") >= len(cells):  # a line break within a cell would shift all later times
        text = "\n".join(" ".join(cell.split()) for cell in cells)
    elif _ISO_LINES.fullmatch(text):  # the usual case, in a third of the time
        return [cell[:10] for cell in cells], [cell[11:] for cell in cells]
    parts = _DATE_AND_TIME.findall(text) if cells else []
    return [part[0] for part in parts], [part[1] for part in parts]


def _map_distinct(texts: list[str], parse: Callable[[str], object]) -> Floats:
    """Apply `parse` once to each distinct text, and return the result for every text."""
    indices = {text: index for index, text in enumerate(dict.fromkeys(texts))}
    values = np.array([parse(text) for text in indices], dtype=float)
    return values[np.fromiter(map(indices.__getitem__, texts), np.int64, len(texts))]


def _expand_numeric_timestamps(cells: Sequence[str]) -> Sequence[str]:
    """Convert a column of compact, Unix or spreadsheet serial timestamps to ISO 8601 text."""
    sample = [cell for cell in cells[:: max(len(cells) // 200, 1)] if cell]
    if all(map(_COMPACT.fullmatch, sample)):
        parts = (match.groups("00") if (match := _COMPACT.fullmatch(c)) else None for c in cells)
        return ["{}-{}-{} {}:{}:{}{}".format(*part) if part else "" for part in parts]
    for pattern, unit_seconds, epoch, zone in (
        (r"\d{9,10}(\.\d*)?", 1, 0, "Z"),
        (r"\d{12,13}", 1e-3, 0, "Z"),
        (r"[2-6]\d{4}([.,]\d+)?", DAY, _SPREADSHEET_EPOCH, ""),
    ):
        if all(re.fullmatch(pattern, cell) for cell in sample):
            numbers = [c.replace(",", ".") if re.fullmatch(pattern, c) else "nan" for c in cells]
            seconds = np.round((np.array(numbers, float) - epoch) * unit_seconds)
            return [text + zone for text in seconds.astype("M8[s]").astype(str)]
    return cells


def _infer_day_first(
    dates: list[str], stated: bool | None, locate_row: Callable[[int], str]
) -> bool:
    """Infer whether the day precedes the month in the dates that end in the year."""
    matches = {text: _NUMERIC_DATE.fullmatch(text) for text in dict.fromkeys(dates)}
    year_last = {text: parts for text, parts in matches.items() if parts and len(parts[1]) <= 2}
    short_dates = [p for p in year_last.values() if len(p[4]) <= 2]
    # From one date to the next, a year changes less often than the first number does.
    excess = sum((a[4] != b[4]) - (a[1] != b[1]) for a, b in pairwise(short_dates))
    if excess > len(short_dates) / 2:
        text = short_dates[0][0]
        raise InputError(
            f"{locate_row(dates.index(text))}: in {text!r}, the year may come first.",
            hint="Write years with four digits.",
        )
    day_first = next((text for text, p in year_last.items() if int(p[1]) > 12 >= int(p[3])), None)
    month_first = next((text for text, p in year_last.items() if int(p[3]) > 12 >= int(p[1])), None)
    year_first = next((text for text, p in matches.items() if p and text not in year_last), None)
    # A spreadsheet that misreads the order converts days up to the 12th, and leaves the rest.
    example, conflicting = day_first or month_first, (day_first and month_first) or year_first
    if example and conflicting:
        raise InputError(
            f"{locate_row(dates.index(conflicting))}: the dates {example!r} and"
            f" {conflicting!r} are in different orders, so day and month may have been swapped.",
            hint="Export the file again with dates as 2013-12-05.",
        )
    if example and stated is not None and stated != bool(day_first):
        raise InputError(
            f"{locate_row(dates.index(example))}: {example!r} contradicts day_first.",
            hint="Correct or remove day_first.",
        )
    if example or stated is not None:
        return bool(day_first) if example else bool(stated)
    ambiguous = next((text for text, p in year_last.items() if p[2] != "." and p[1] != p[3]), None)
    if ambiguous:
        raise MissingKeyError(
            f"{locate_row(dates.index(ambiguous))}: day and month of {ambiguous!r} are ambiguous.",
            key="day_first",
            placeholder=True,
            hint="Add day_first = true or day_first = false to the file's settings.",
        )
    return True


def _parse_date(text: str, day_first: bool) -> float:
    """Parse a date to days since 1970; NaN if invalid or outside the years 1800 to 2200."""
    words = re.findall(r"[a-z]{3,}", text.lower())
    months = [_MONTHS.index(word[:3]) + 1 for word in words if word[:3] in _MONTHS]
    numbers = re.findall(r"\d+", text)
    if parts := _NUMERIC_DATE.fullmatch(text):
        first, second, third = parts[1], parts[3], parts[4]
        in_year_order = (third, second, first) if day_first else (third, first, second)
        year, month, day = map(int, (first, second, third) if len(first) > 2 else in_year_order)
    elif len(months) == 1 and len(numbers) == 2:
        day, year = map(int, numbers[::-1] if len(numbers[0]) > 2 else numbers)
        month = months[0]
    else:
        return np.nan
    if year < 100:
        year += 1900 if year >= 69 else 2000  # the POSIX convention
    is_valid = 1800 <= year <= 2200 and 0 < month < 13
    if not (is_valid and 0 < day <= calendar.monthrange(year, month)[1]):
        return np.nan
    return date(year, month, day).toordinal() - _EPOCH_ORDINAL


@lru_cache(maxsize=2**12)
def _parse_time_of_day(text: str) -> tuple[float, float]:
    """Parse a time to seconds since midnight and its UTC offset [s]; each NaN if unavailable."""
    match = _TIME_OF_DAY.fullmatch(text.lower() or "0:00")
    if not match:
        return np.nan, np.nan
    hour, minute, second, meridiem, zone_name, sign, hours, minutes = match.groups("")
    hour_seconds = (int(hour) % 12 if meridiem else int(hour)) * HOUR
    if meridiem == "pm":
        hour_seconds += 12 * HOUR
    seconds = float(second.replace(",", ".") or 0)
    if int(minute) > 59 or seconds > 60 or hour_seconds + int(minute) + seconds > DAY:
        return np.nan, np.nan
    offset = HOUR if zone_name == "bst" else 0 if zone_name else np.nan
    if sign:
        offset = int(sign + "1") * (int(hours) * HOUR + int(minutes or 0) * MINUTE)
    return hour_seconds + int(minute) * MINUTE + seconds, offset


def _convert_to_utc(local: Ints, zone: str, locate_row: Callable[[int], str]) -> tuple[Ints, Bools]:
    """Convert `local` times [s] to Unix seconds, and return the mask of the unambiguous ones."""
    zone_info = parse_time_zone(zone)
    if isinstance(zone_info, timezone):
        return local - int(zone_info.utcoffset(None).total_seconds()), np.ones(len(local), bool)
    import pandas as pd

    index = pd.DatetimeIndex(local.astype("M8[s]"))
    summer, winter = (
        index.tz_localize(zone_info, ambiguous=np.full(len(local), is_summer), nonexistent="NaT")
        for is_summer in (True, False)
    )
    if summer.hasnans:
        row = int(summer.isna().argmax())
        raise InputError(
            f"{locate_row(row)}: {index[row]} does not exist in {zone}, where clocks skipped"
            " that hour.",
            hint='If the gauge ignores daylight saving, give a zone such as "UTC" or "UTC+1".',
        )
    seconds, later = np.sort([summer.asi8, winter.asi8], axis=0)
    is_unambiguous = seconds == later
    repeated = np.flatnonzero(~is_unambiguous)[:: 1 if local[0] <= local[-1] else -1]
    for rows in np.split(repeated, np.flatnonzero(abs(np.diff(local[repeated])) > DAY) + 1):
        reversals = np.flatnonzero(np.diff(local[rows]) <= 0)
        if len(reversals) == 1:
            second_pass = rows[reversals[0] + 1 :]
            seconds[second_pass], is_unambiguous[rows] = later[second_pass], True
    return seconds, is_unambiguous

"""Blocks of dependent rows that the user did not declare: replicates and periods of time."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from crestline.core.arrays import Array, Floats, Ints
from crestline.learn.cross_validation import label_blocks, renumber_labels
from crestline.learn.fitting.scale_selection import fit_power_law_scales
from crestline.learn.training_sample import TrainingSample
from crestline.numerics.statistics import compute_ranks
from crestline.study.compute.checks.regression import log_positive_columns, standardise_columns
from crestline.study.compute.checks.replicates import label_replicates
from crestline.study.compute.checks.serial_dependence import MIN_ROWS, has_serial_dependence
from crestline.study.compute.dataset.column_names import split_name
from crestline.study.compute.dataset.column_roles import is_row_label
from crestline.study.compute.dataset.columns import StudyColumns

PERIOD_COUNT = 5
FILE_ORDER = "the order in the file"
_TIME_WORDS = {
    "date", "datetime", "time", "timestamp", "day", "days", "doy", "week", "month", "year", "hour",
    "hours", "elapsed", "epoch", "step", "order", "sequence", "datum", "tijd", "zeit", "fecha",
}  # fmt: skip
_MIN_SORTED_FRACTION = 0.9


@dataclass(frozen=True)
class RowDependence:
    """The dependence that was detected between the rows of a sample.

    Attributes
    ----------
    condition_count : int | None
        Number of distinct test conditions, if there are near-replicates.
    order_name : str | None
        Key of the column along which the target drifts, or `FILE_ORDER`.
    positions : Floats | None
        Rank of each row in that order.
    """

    condition_count: int | None = None
    order_name: str | None = None
    positions: Floats | None = None

    @property
    def notes(self) -> list[str]:
        """A sentence on each finding and its treatment."""
        notes = []
        if self.condition_count:
            notes.append(
                f"The rows are near-replicates of {self.condition_count:,} test conditions. The"
                " replicates of a condition share a fold."
            )
        if self.order_name:
            notes.append(
                f"The target is autocorrelated along {self.order_name}, beyond what the inputs"
                f" explain. It is validated in {PERIOD_COUNT} consecutive blocks."
            )
        return notes


def group_dependent_rows(
    columns: StudyColumns, sample: TrainingSample, rows: Ints
) -> tuple[TrainingSample, RowDependence]:
    """Merge near-replicates, and autocorrelated periods, into the groups of a sample.

    Parameters
    ----------
    columns : StudyColumns
        Source and derived columns.
    sample : TrainingSample
        Training rows.
    rows : Ints
        Table index of each row of `sample`.

    Returns
    -------
    sample : TrainingSample
        The same rows; unchanged if they are independent.
    dependence : RowDependence
        What was detected.
    """
    X, y = _expand_categories(sample), fit_power_law_scales(sample)[1].transform(sample.y)
    dependence = RowDependence()
    if (replicates := label_replicates(X, y, sample.blocks)) is not None:
        merged = label_blocks(sample.X, sample.groups, replicates)
        if merged.max() < sample.blocks.max():
            sample = replace(sample, groups=merged)
            dependence = RowDependence(int(replicates.max()) + 1)

    campaigns = np.zeros(len(y), int) if sample.campaigns is None else sample.campaigns
    # Offsets between campaigns are evaluated by leaving campaigns out.
    centred = standardise_columns(
        y - (np.bincount(campaigns, y) / np.bincount(campaigns))[campaigns]
    )
    Z = standardise_columns(log_positive_columns(X))
    for name, order in _iter_orders(columns, sample, rows):
        # Consecutive rows of one block are already held out together.
        distinct = order[np.r_[True, np.diff(sample.blocks[order]) != 0]]
        if sample.blocks.max() >= MIN_ROWS - 1 and has_serial_dependence(
            Z[distinct], centred[distinct]
        ):
            positions = np.argsort(order).astype(float)
            periods = _label_periods(positions, sample.blocks, campaigns)
            dependence = replace(dependence, order_name=name, positions=positions)
            return replace(sample, groups=periods), dependence
    return sample, dependence


def _expand_categories(sample: TrainingSample) -> Floats:
    """Return the features in canonical order, with an indicator column for each category."""
    parts = []
    for feature in sample.feature_order:
        values, categories = sample.X[:, [feature]], sample.schema.categories[feature]
        if feature != sample.baseline_feature or sample.X.shape[1] == 1:
            parts.append(values if categories is None else values == np.arange(len(categories)))
    return np.hstack(parts).astype(float)


def _label_periods(positions: Floats, blocks: Ints, campaigns: Ints) -> Ints:
    """Assign whole blocks to consecutive periods, which never span two campaigns."""
    middles = np.bincount(blocks, positions) / np.bincount(blocks)
    periods = (np.argsort(np.argsort(middles)) * PERIOD_COUNT // len(middles))[blocks]
    first_campaign = campaigns[np.unique(blocks, return_index=True)[1]][blocks]
    return renumber_labels(periods + PERIOD_COUNT * first_campaign)


def _iter_orders(
    columns: StudyColumns, sample: TrainingSample, rows: Ints
) -> Iterator[tuple[str, Ints]]:
    """Yield each distinct order that may be that of time: by dates, counters, then the file."""
    times, counters = [], []
    for heading, key in columns.key_of_heading.items():
        column = columns.table.columns[heading]
        values = column.values[rows]
        if column.missing_mask[rows].mean() > 0.05 or len(set(values.tolist())) < PERIOD_COUNT:
            continue
        if column.is_text and (dates := _parse_dates(values)):
            times += [(key, ranks) for ranks in dates]
        elif not column.is_text and (key == "t" or _TIME_WORDS & set(split_name(key))):
            times.append((key, values))
        elif is_row_label(key, values):
            counters.append((key, _rank_labels(values)))
    time_keys = {key for key, _ in times}
    physical = [f for f in sample.numeric_features if sample.schema.names[f] not in time_keys]
    responses = np.column_stack([sample.X[:, physical], sample.y])
    seen: list[Ints] = []
    for key, values in [*times, *counters, (FILE_ORDER, rows)]:
        order = np.lexsort((rows, values))
        if any(np.array_equal(order, other) for other in seen):
            continue
        seen.append(order)
        # A table that is sorted by an input or by the target is not in time order.
        steps = np.sign(np.diff(responses[order], axis=0))
        is_sorted = np.maximum((steps > 0).mean(axis=0), (steps < 0).mean(axis=0))
        is_sorted_by_target = (steps[:, -1] >= 0).all() or (steps[:, -1] <= 0).all()
        is_sweep = (is_sorted >= _MIN_SORTED_FRACTION).any() or is_sorted_by_target
        if key in time_keys or not is_sweep:
            yield key, order


def _parse_dates(values: Array) -> list[Floats]:
    """Return the ranks under each reading of a column as dates: month first and day first."""
    if not any(character.isdigit() for character in next(filter(None, values), "")):
        return []
    readings = []
    for day_first in (False, True):
        parse_dates = partial(pd.to_datetime, errors="coerce", utc=True, dayfirst=day_first)
        # pandas warns of the format that it infers.
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            if parse_dates(values[:20]).isna().all():
                continue
            dates = parse_dates(values)
        if dates.notna().mean() >= 0.95:
            readings.append(compute_ranks(dates))
    return readings


def _rank_labels(values: Array) -> Floats:
    """Rank numbers, or labels such as T9 and T10 by their length and then alphabetically."""
    if values.dtype != object:
        return values
    texts = np.array([value or "" for value in values])
    return np.argsort(np.lexsort((texts, np.char.str_len(texts)))).astype(float)

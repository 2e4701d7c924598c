"""Assembly of one target's training data, with the reason for each excluded row and column."""

from dataclasses import dataclass, replace

import numpy as np

from crestline.core.arrays import Array, Ints
from crestline.core.errors import InputError
from crestline.core.text import format_cell_label, format_list
from crestline.learn.fitting.scale_selection import fit_power_law_scales
from crestline.learn.schema import MAX_CATEGORIES, encode_labels, infer_schema
from crestline.learn.training_sample import TrainingSample
from crestline.predictor.cautions import ModelCautions, RowCaution
from crestline.predictor.preprocessing import Preprocessing, TrainingRange
from crestline.predictor.table_model import CampaignColumn
from crestline.study.compute.dataset.censoring import apply_detection_limit, resolve_bounds
from crestline.study.compute.dataset.column_roles import (
    find_campaigns,
    find_conditions,
    select_features,
)
from crestline.study.compute.dataset.columns import StudyColumns
from crestline.study.compute.dataset.constraints import infer_feature_signs
from crestline.study.compute.dataset.dependence import RowDependence, group_dependent_rows
from crestline.study.compute.dataset.row_cautions import build_cautions
from crestline.study.compute.dataset.row_selection import MIN_ROWS, select_rows
from crestline.study.compute.dataset.suspect_data import SuspectCell, find_leaks, find_suspect_cells
from crestline.study.compute.specification import START, StudySpecification
from crestline.tables import Column, SkippedRow


@dataclass(frozen=True)
class StudyDataset:
    """The training data of one target.

    Attributes
    ----------
    columns : StudyColumns
        Source and derived columns.
    target : str
        Key of the target.
    sample : TrainingSample
        Training rows after Froude scaling, in canonical order.
    rows : Ints
        Table index of each row of `sample`.
    group : str | None
        Key of the column whose groups are held out together.
    campaigns : tuple[str, ...]
        Keys of the campaign columns. The first calibrates the interval for a new campaign; each has
        a leave-campaign-out scheme.
    excluded_rows : tuple[SkippedRow, ...]
        Line and reason of each row that is not used.
    excluded_columns : dict[str, str] | None
        Why each other column is not a feature; None if the user named the features.
    formulas : dict[str, str]
        Column key of each baseline formula, by its name in the report.
    notes : tuple[str, ...]
        Notes on features that were dropped.
    conditions : tuple[str, ...]
        Unused columns that are constant; a case with another value is out of domain.
    leaks : dict[str, str]
        Why each column that contains the target was removed from the features.
    suspects : tuple[SuspectCell, ...]
        Suspected typing errors, whose rows are excluded.
    dependence : RowDependence
        Detected replicates and autocorrelation, which are part of `sample.groups`.
    cautions : ModelCautions
        Errors of the rows, which the model carries to its predictions.
    """

    columns: StudyColumns
    target: str
    sample: TrainingSample
    rows: Ints
    group: str | None
    campaigns: tuple[str, ...]
    excluded_rows: tuple[SkippedRow, ...]
    excluded_columns: dict[str, str] | None
    formulas: dict[str, str]
    notes: tuple[str, ...]
    conditions: tuple[str, ...]
    leaks: dict[str, str]
    suspects: tuple[SuspectCell, ...]
    dependence: RowDependence
    cautions: ModelCautions

    @property
    def features(self) -> tuple[str, ...]:
        """The keys of the features, in column order."""
        return self.sample.schema.names

    @property
    def numeric_inputs(self) -> tuple[str, ...]:
        """The keys of the numeric features, except a starting formula."""
        numeric = sorted(self.sample.numeric_features)
        return tuple(self.features[f] for f in numeric if f != self.sample.baseline_feature)

    @property
    def known_errors(self) -> list[RowCaution]:
        """The errors that the table states for rows of `sample`."""
        return [c for c in self.cautions.row_cautions if c.rows.max() < len(self.rows)]

    @property
    def lines(self) -> Ints:
        """The source line number of each row of `sample`."""
        return self.columns.table.lines[self.rows]

    def encode_labels(self, key: str) -> Ints:
        """Encode a column's values as integers.

        Parameters
        ----------
        key : str
            Column key.

        Returns
        -------
        Ints
            The label index of each row of `sample`.
        """
        return encode_labels(self.columns.values[key][self.rows])

    def build_campaign_column(self) -> CampaignColumn | None:
        """Collect the labels of the first campaign column, for the saved model.

        Returns
        -------
        CampaignColumn | None
            The column and its sorted labels; None without a campaign column.
        """
        if not self.campaigns:
            return None
        labels = map(format_cell_label, self.columns.values[self.campaigns[0]][self.rows])
        return CampaignColumn(self.campaigns[0], tuple(sorted(set(filter(None, labels)))))

    def build_preprocessing(self) -> Preprocessing:
        """Build the preprocessing that a saved model applies to other tables.

        Returns
        -------
        Preprocessing
            The required columns, with their training ranges.
        """
        required = self.columns.preprocessing.select_columns(
            [*self.features, *self.campaigns[:1], *self.conditions]
        )
        folded = [key.casefold() for key in self.columns.keys]
        inputs = {
            key: replace(column, is_case_sensitive=folded.count(key.casefold()) > 1)
            for key, column in required.inputs.items()
        }
        Z = fit_power_law_scales(self.sample)[0](self.sample.X)
        # The typical values come from the row nearest the median, preferring complete rows.
        distance = np.abs(Z - np.median(Z, axis=0)).sum(axis=1)
        central = int((distance + 1e3 * np.isnan(self.sample.X).sum(axis=1)).argmin())
        ranges = {
            key: _compute_range(self.columns.values[key][self.rows], central)
            for key in (*inputs, *required.derived)
        }
        return replace(required, inputs=inputs, ranges=ranges)

    def format_label(self, key: str) -> str:
        """Format a column's name for an axis or table.

        Parameters
        ----------
        key : str
            Column key.

        Returns
        -------
        str
            Its dimensionless ratio if it is scaled, else `key` with any unit.
        """
        scaling, unit = self.columns.preprocessing.scaling, self.columns.get_unit(key)
        if scaling and key in scaling.divisors:
            return scaling.format_ratio(key)
        return key if unit in (None, "-") else f"{key} [{unit}]"


def _compute_range(values: Array, central_index: int) -> TrainingRange:
    """Summarise a column, taking its typical value from the row `central_index`."""
    if values.dtype == object:
        categories = sorted(set(filter(None, values)))[:MAX_CATEGORIES]
        return TrainingRange(values[central_index], 0.0, 0.0, tuple(categories))
    levels = np.unique(values[np.isfinite(values)]).tolist() or [0.0]
    typical = float(values[central_index]) if np.isfinite(values[central_index]) else None
    return TrainingRange(typical, levels[0], levels[-1], tuple(levels) if len(levels) <= 8 else ())


def build_dataset(columns: StudyColumns, target: str, spec: StudySpecification) -> StudyDataset:
    """Select the rows and features of one target, and apply scaling and constraints.

    Parameters
    ----------
    columns : StudyColumns
        Source and derived columns.
    target : str
        Key of the target.
    spec : StudySpecification
        Resolved settings.

    Returns
    -------
    StudyDataset
        The training data.

    Raises
    ------
    InputError
        If too few rows or no features remain, or a feature depends on the target.
    """
    columns, bounds = resolve_bounds(columns, target, spec)
    selection = select_rows(columns, target, spec.filters)
    group, campaigns = spec.group, list(spec.campaigns or ())
    if spec.campaigns is None:
        columns, campaigns = find_campaigns(columns, selection.mask, set(spec.targets))
    reserved = dict.fromkeys(campaigns, "it names the campaign")
    if group:
        reserved[group] = "it is the group"
    for side, condition in bounds.conditions.items():
        for key in condition.keys:
            if _is_flag(columns, key):
                reserved[key] = f"it marks {side} bounds"
    features, excluded_columns = select_features(columns, target, spec, reserved, selection.mask)
    leaks = find_leaks(columns, target, features, np.flatnonzero(selection.mask), spec)
    features = _remove_leaks(features, leaks)
    if excluded_columns is not None:
        excluded_columns |= leaks
    for key, formula in spec.formulas.items():
        columns = columns.derive_column(key, formula.expression)
        if columns.values[key].dtype == object:
            raise InputError(f"The formula {formula.text!r} gives text, not numbers.")
    if has_start := START in spec.formulas:
        features.append(START)
    _check_target_leakage(columns, [*features, *spec.formulas], target)

    selection.drop_rows(columns.values.find_errors(features))
    if length := spec.scale_by:
        keys = [*features, *spec.formulas, *spec.regime_by]
        columns = columns.apply_scaling(length, target, keys, list(spec.formulas))
        reason = f"{length}, which sets the scale, is missing or not positive"
        selection.drop_masked(~(columns.values[length] > 0), reason)
    blank = {
        key: Column(key, None, columns.values.compute_scaled(key)).missing_mask for key in features
    }
    selection.drop_masked(np.all(list(blank.values()), axis=0), "every input is missing")
    if has_start:
        selection.drop_masked(blank[START], "an input of the starting formula is missing")
    suspects = find_suspect_cells(columns, target, features, np.flatnonzero(selection.mask), spec)
    selection.drop_rows({cell.row: cell.text for cell in suspects})
    selection.check_row_count()
    rows = np.flatnonzero(selection.mask)

    signs, notes = _resolve_signs(columns, features, target, rows, spec)
    features = list(signs)
    inputs = [columns.values.compute_scaled(key)[rows] for key in features]
    schema = infer_schema(features, inputs)
    labels = {key: encode_labels(columns.values[key][rows]) for key in (group, *campaigns) if key}
    campaigns = [key for key in campaigns if labels[key].max() > 0]
    sample = TrainingSample(
        schema,
        schema.build_matrix(inputs),
        columns.values.compute_scaled(target)[rows],
        labels[group] if group else None,
        labels[campaigns[0]] if campaigns else None,
        lower_bound=None if bounds.lower is None else bounds.lower[rows],
        upper_bound=None if bounds.upper is None else bounds.upper[rows],
        signs=np.array(list(signs.values())) if any(signs.values()) else None,
        baseline_feature=features.index(START) if has_start else None,
    )
    divisor = columns.values.compute_divisor(target)[rows]
    sample = apply_detection_limit(sample, divisor, spec.detection_limit, target)
    _check_learnable(sample, target, group)
    rows = rows[sample.row_order]
    sample, dependence = group_dependent_rows(columns, sample.select_rows(sample.row_order), rows)
    return StudyDataset(
        columns=columns,
        target=target,
        sample=sample,
        rows=rows,
        group=group,
        campaigns=tuple(campaigns),
        excluded_rows=selection.list_excluded_rows(),
        excluded_columns=excluded_columns,
        formulas={formula.label: key for key, formula in spec.formulas.items()},
        notes=tuple(notes),
        conditions=find_conditions(
            columns, [*features, target, *filter(None, [group])], rows, scaled=bool(length)
        ),
        leaks=leaks,
        suspects=tuple(suspects),
        dependence=dependence,
        cautions=build_cautions(columns, target, schema, rows, suspects),
    )


def _remove_leaks(features: list[str], leaks: dict[str, str]) -> list[str]:
    """Return the features that do not contain the target; raise InputError if there are none."""
    if leaks.keys() >= set(features):
        raise InputError(
            f"No input is left, since {features[0]!r} cannot be one: {leaks[features[0]]}.",
            hint=f'If it is known before the test, add --keep "{features[0]}".',
        )
    return [key for key in features if key not in leaks]


def _is_flag(columns: StudyColumns, key: str) -> bool:
    """Return whether the column is dimensionless with at most two values, unlike a freeboard."""
    labels = set(map(format_cell_label, columns.values[key])) - {None}
    return len(labels) <= 2 and columns.get_unit(key) in (None, "-")


def _check_target_leakage(columns: StudyColumns, keys: list[str], target: str) -> None:
    """Reject an input that is the target or is derived from it."""
    for key in keys:
        if target in columns.preprocessing.find_sources(key):
            relation = "is" if key == target else "is derived from"
            raise InputError(
                f"The input {key!r} {relation} the target, which is unknown at prediction time."
            )


def _resolve_signs(
    columns: StudyColumns, features: list[str], target: str, rows: Ints, spec: StudySpecification
) -> tuple[dict[str, int], list[str]]:
    """Return the monotone sign of each usable feature, and a note on each dropped one."""
    signs = infer_feature_signs(columns, features, target, rows, spec.monotone_signs)
    if START in spec.formulas and signs[START] not in (0, 1):
        raise InputError("The starting formula itself violates a monotone constraint.")
    usable = {key: sign for key, sign in signs.items() if sign is not None}
    if not usable:
        raise InputError("No feature can satisfy all the monotone constraints at once.")
    notes = [
        f"{key} is not used: any effect of it would violate a monotone constraint."
        for key in signs
        if key not in usable
    ]
    return usable, notes


def _check_learnable(sample: TrainingSample, target: str, group: str | None) -> None:
    """Reject too few uncensored rows, a single group, or a constant target or inputs."""
    if sample.upper_bound is not None and (sample.bound_side[sample.upper_bound] > 0).any():
        raise InputError(
            f"In some rows {target} is marked as both a lower and an upper bound.",
            hint="Correct --lower-bound or --upper-bound.",
        )
    if sample.exact.sum() < MIN_ROWS:
        raise InputError(
            f"Only {sample.exact.sum()} values of {target} are not bounds; a study"
            f" needs {MIN_ROWS}."
        )
    if np.ptp(sample.y) <= 1e-12 * np.abs(sample.y).max():
        raise InputError(
            f"The target {target!r} is {sample.y[0]:g} in every row: there is nothing to learn."
        )
    if group and sample.groups is not None and sample.groups.max() == 0:
        raise InputError(
            f"The group {group!r} is the same in every row, so no group can be held out.",
            hint="Omit --group.",
        )
    if sample.blocks.max() == 0:
        names = format_list(sample.schema.names)
        raise InputError(f"Every row has the same {names}: there is nothing to learn from.")

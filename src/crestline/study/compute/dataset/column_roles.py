"""Inference of each column's role: feature, identifier, campaign, condition or censoring flag."""

import numpy as np

from crestline.core.arrays import Array, Bools, Ints
from crestline.core.errors import InputError
from crestline.core.text import format_cell_label
from crestline.learn.schema import encode_labels
from crestline.predictor.expressions import quote_name
from crestline.study.compute.dataset.column_names import split_name
from crestline.study.compute.dataset.columns import StudyColumns
from crestline.study.compute.specification import (
    RowCondition,
    StudySpecification,
    resolve_condition,
)
from crestline.tables.declarations import (
    CAUTIONS,
    KNOWN_ERROR_MAX,
    KNOWN_ERROR_MIN,
    ColumnRole,
    find_declared_roles,
)
from crestline.units import compute_froude_scale

# In descending order of precedence.
_CAMPAIGN_WORDS = (
    "campaign", "series", "facility", "laboratory", "lab", "study", "author", "authors", "dataset",
    "flume", "basin", "rig", "site", "institute", "programme", "project", "paper",
    "reference", "source",
)  # fmt: skip
_NUMBERING_WORDS = {"id", "no", "nr", "num", "number", "code", "name"}
_IDENTIFIER_WORDS = {
    "id", "no", "nr", "#", "index", "idx", "row", "line", "run", "test", "case", "trial",
    "experiment", "exp", "sample", "repeat", "rep", "name", "label", "serial", "date", "year",
    "file", "unnamed",
}  # fmt: skip
_METADATA_WORDS = {
    "split", "fold", "comment", "comments", "note", "notes", "remark", "remarks", "timestamp",
}  # fmt: skip
_CONSTANT_REASON = "it is constant"


def _drop_missing(values: Array) -> Array:
    """Return the values that are not missing."""
    return values[[format_cell_label(value) is not None for value in values]]


def _is_label(values: Array) -> bool:
    """Return whether the values are text or whole numbers."""
    return bool(values.dtype == object or (values == np.round(values)).all())


def _rank_campaign_name(name: str, values: Array) -> int | None:
    """Return the precedence of a campaign name such as "flume"; None for "flume width"."""
    words = set(split_name(name))
    rank = next((n for n, word in enumerate(_CAMPAIGN_WORDS) if word in words), None)
    filler = {"of", "the", "test", "data", "experiment", "experimental"}
    is_campaign = _is_label(values) and words <= {*_CAMPAIGN_WORDS, *_NUMBERING_WORDS, *filler}
    return rank if is_campaign else None


def find_campaigns(
    columns: StudyColumns, rows: Bools, targets: set[str]
) -> tuple[StudyColumns, list[str]]:
    """Detect the columns that name a campaign or facility.

    If there is none, the prefix of test names such as 001-003 is tried.

    Parameters
    ----------
    columns : StudyColumns
        Source and derived columns.
    rows : Bools
        Mask of the rows in use.
    targets : set[str]
        Keys of the targets, which are skipped.

    Returns
    -------
    columns : StudyColumns
        The same, with any prefix column added.
    keys : list[str]
        Up to three columns with distinct partitions, most likely first.
    """

    def is_partition(values: Array) -> bool:
        return 2 <= len(set(map(format_cell_label, _drop_missing(values)))) <= len(values) / 3

    ranked = []
    for key in columns.keys:
        if key not in targets and set(split_name(key)) & set(_CAMPAIGN_WORDS):
            values = columns.values[key][rows]
            rank = _rank_campaign_name(key, _drop_missing(values))
            if rank is not None and is_partition(values):
                ranked.append((rank, key))
    if ranked:
        by_partition: dict[bytes, str] = {}
        for _, key in sorted(ranked):
            codes = encode_labels(columns.values[key][rows])
            by_partition.setdefault(np.unique(codes, return_index=True)[1][codes].tobytes(), key)
        return columns, list(by_partition.values())[:3]
    for key, column in columns.preprocessing.inputs.items():
        is_test_name = {"name", "id", "test", "run"} & set(split_name(key))
        if column.is_text and is_test_name and key not in targets:
            names = _drop_missing(columns.values[key][rows])
            for separator in "-_/":
                if len(set(names)) > 0.9 * rows.sum() and all(separator in name for name in names):
                    text = f'part({quote_name(key)}, "{separator}", 1)'
                    prefix = columns.resolve_expression(text)
                    extended = columns.derive_column(f"{key} prefix", prefix)
                    if is_partition(extended.values[f"{key} prefix"][rows]):
                        return extended, [f"{key} prefix"]
    return columns, []


def _is_identifier(words: list[str], present: Array) -> bool:
    """Return whether a column with these words in its name, and these values, labels the rows."""
    is_numbering = _is_label(present) and set(words) <= _IDENTIFIER_WORDS | _NUMBERING_WORDS
    return bool(words) and (words[-1] == "id" or is_numbering)


def _is_counter(present: Array) -> bool:
    """Return whether the values are distinct whole numbers with few gaps."""
    is_distinct = present.dtype != object and len(np.unique(present)) == len(present)
    return bool(is_distinct and _is_label(present) and np.ptp(present) < 1.2 * len(present))


def is_row_label(name: str, values: Array) -> bool:
    """Test whether a column is an identifier or a row counter.

    Parameters
    ----------
    name : str
        Column key.
    values : Array
        The column's values, of which at least one is present.

    Returns
    -------
    bool
        True if its order may be that in which the tests were run.
    """
    present = _drop_missing(values)
    return _is_identifier(split_name(name), present) or _is_counter(present)


def find_exclusion_reason(name: str, values: Array, target: Array) -> str | None:
    """Decide whether automatic feature selection excludes a column.

    Parameters
    ----------
    name : str
        Column key.
    values : Array
        The column's values.
    target : Array
        The target's values in the same rows.

    Returns
    -------
    str | None
        The reason for exclusion; None for a feature.
    """
    present, words = _drop_missing(values), split_name(name)
    distinct_count = len(set(present.tolist()))
    if not distinct_count:
        return "it is empty"
    is_split = set(map(str.casefold, map(str, present[:50]))) <= {"train", "training", "test"}
    is_bound = words[-2:] in (["lower", "bound"], ["upper", "bound"])
    if _METADATA_WORDS & set(words) or is_bound or is_split:
        return "it is metadata"
    if name == CAUTIONS or name.endswith((KNOWN_ERROR_MIN, KNOWN_ERROR_MAX)):
        return "it states a known error"
    is_campaign = _rank_campaign_name(name, present) is not None
    if not is_campaign and _is_identifier(words, present):
        return "it is an identifier"
    if distinct_count == 1:
        return _CONSTANT_REASON
    if is_campaign:
        return "it names the source of the test"
    if 2 * len(present) < len(values):
        return "most of its values are missing"
    if values.dtype == object:
        is_category = distinct_count <= min(20, len(values) / 4)
        return None if is_category else "it is text with too many distinct values"
    if _is_counter(present):
        return "it is a row counter"
    finite = np.isfinite(values) & np.isfinite(target)
    varied = finite.sum() > 2 and np.ptp(values[finite]) > 0 and np.ptp(target[finite]) > 0
    if varied and abs(np.corrcoef(values[finite], target[finite])[0, 1]) > 0.99999:
        return "it is a copy of the target"
    return None


def select_features(
    columns: StudyColumns,
    target: str,
    spec: StudySpecification,
    reserved: dict[str, str],
    rows: Bools,
) -> tuple[list[str], dict[str, str] | None]:
    """Select the features: those named, or else every column with no reason for exclusion.

    Parameters
    ----------
    columns : StudyColumns
        Source and derived columns.
    target : str
        Key of the target.
    spec : StudySpecification
        Resolved settings.
    reserved : dict[str, str]
        Reason for exclusion of each column that has another role.
    rows : Bools
        Mask of the rows in use.

    Returns
    -------
    features : list[str]
        Their keys.
    reasons : dict[str, str] | None
        Why each other column is excluded; None if the user named the features.
    """
    excluded = dict.fromkeys(spec.excluded, "it was excluded")
    if spec.scale_by:
        excluded[spec.scale_by] = "it sets the scale"
    reasons = None
    if spec.features:
        features = [key for key in spec.features if key not in excluded]
    else:
        reasons = _find_excluded_columns(
            columns, target, set(spec.targets), reserved | excluded, rows
        )
        if spec.scale_by and len(set(_drop_missing(columns.values[spec.scale_by][rows]))) > 1:
            # A constant width varies once it is divided by a varying depth.
            reasons = {
                k: reason
                for k, reason in reasons.items()
                if reason != _CONSTANT_REASON or not _has_dimension(columns, k)
            }
        features = [key for key in columns.keys if key != target and key not in reasons]
    if not features:
        raise InputError(
            f"No column of {columns.table.source} is left to predict {target} from.",
            hint="Name the inputs with --feature.",
        )
    return features, reasons


def _has_dimension(columns: StudyColumns, key: str) -> bool:
    """Return whether the column's values change with the length scale."""
    is_numeric = columns.values[key].dtype != object
    return is_numeric and compute_froude_scale(columns.get_unit(key), "m")[1] != 0


def find_conditions(
    columns: StudyColumns, used: list[str], rows: Ints, *, scaled: bool
) -> tuple[str, ...]:
    """Find the unused columns that are constant in the training rows.

    Parameters
    ----------
    columns : StudyColumns
        Source and derived columns.
    used : list[str]
        Keys of the features, target and group.
    rows : Ints
        Table indices of the training rows.
    scaled : bool
        Whether Froude scaling is applied, which exempts dimensional columns.

    Returns
    -------
    tuple[str, ...]
        Their keys.
    """
    sources = set().union(*map(columns.preprocessing.find_sources, used))
    sources.update(_find_declared_outputs(columns, None))
    roles = find_declared_roles(columns.table)
    diagnostics = {heading for heading, (role, _) in roles.items() if role is ColumnRole.DIAGNOSTIC}
    conditions = []
    for heading, key in columns.key_of_heading.items():
        column = columns.table.columns[heading]
        values = column.values[rows]
        is_complete = not (column.problem or column.missing_mask[rows].any())
        if (
            key in sources
            or heading in diagnostics
            or not is_complete
            or (values != values[0]).any()
        ):
            continue
        is_condition = find_exclusion_reason(key, values, values) == _CONSTANT_REASON
        # A Froude-scaled model is intended for other sizes.
        if is_condition and not (scaled and _has_dimension(columns, key)):
            conditions.append(key)
    return tuple(conditions)


def _find_declared_outputs(
    columns: StudyColumns, target_sources: set[str] | None
) -> dict[str, str]:
    """Return, by key, why a declared role bars a column from predicting `target_sources`.

    With None, return only a simulation's outputs, which are never test conditions either.
    """
    declared = {
        columns.key_of_heading[heading]: pair
        for heading, pair in find_declared_roles(columns.table).items()
    }
    barred = {ColumnRole.RESULT, ColumnRole.DIAGNOSTIC}
    # One property of a measured wave leaks another, but may validly predict a logged run-up.
    sources = declared.keys() & (target_sources or ())
    if {declared[key][0] for key in sources} & {ColumnRole.MEASUREMENT, ColumnRole.DIAGNOSTIC}:
        barred.add(ColumnRole.MEASUREMENT)
    return {
        key: f"it is a result of {declaration.source}"
        for key, (role, declaration) in declared.items()
        if role in barred and (declaration.is_simulated or target_sources is not None)
    }


def _find_excluded_columns(
    columns: StudyColumns, target: str, targets: set[str], reserved: dict[str, str], rows: Bools
) -> dict[str, str]:
    """Return, by key, why automatic selection excludes each column other than `target`."""
    preprocessing, reasons = columns.preprocessing, {}
    target_sources = set().union(*map(preprocessing.find_sources, targets))
    outputs = _find_declared_outputs(columns, target_sources)
    for key in columns.keys:
        if key in reserved or key in targets:
            reason: str | None = reserved.get(key, "it is a target too")
        elif key in outputs:
            reason = outputs[key]
        elif key in target_sources:
            reason = "the target is derived from it"
        elif preprocessing.find_sources(key) & targets:
            reason = "it is derived from the target"
        else:
            reason = find_exclusion_reason(
                key, columns.values[key][rows], columns.values[target][rows]
            )
        if reason and key != target:
            reasons[key] = reason
    return reasons


def find_bound_flag(
    columns: StudyColumns, target: str, side: str, alias: str = ""
) -> RowCondition | None:
    """Find a 0/1 column such as runup_is_lower_bound that censors the target or its source.

    Parameters
    ----------
    columns : StudyColumns
        Source and derived columns.
    target : str
        Key of the target.
    side : str
        "lower" or "upper".
    alias : str, optional
        Another name by which the flag may refer to the target.

    Returns
    -------
    RowCondition | None
        The flag's values; None if there is no such column.
    """
    names = *columns.preprocessing.find_sources(target), alias
    sources = ["".join(split_name(name)) for name in names]
    for key in columns.keys:
        words = split_name(key)
        stem = "".join(word for word in words if word not in ("is", side, "bound"))
        if words[-2:] == [side, "bound"] and any(name.startswith(stem) for name in sources):
            values = columns.values[key]
            if values.dtype != object and np.isin(_drop_missing(values), [0, 1]).all():
                return resolve_condition(columns, key, f"{side} bound")
    return None

"""Application of the leak and typing-error detectors to a study's columns."""

from dataclasses import dataclass

import numpy as np

from crestline.core.arrays import Floats, Ints
from crestline.core.text import format_list
from crestline.predictor.expressions import parse_expression
from crestline.study.compute.checks.leakage import (
    TargetIdentity,
    find_identities,
    measure_redundancy,
)
from crestline.study.compute.checks.typing_errors import find_typing_errors
from crestline.study.compute.dataset.column_names import split_name
from crestline.study.compute.dataset.columns import StudyColumns
from crestline.study.compute.dataset.row_selection import MIN_ROWS
from crestline.study.compute.specification import StudySpecification


@dataclass(frozen=True)
class SuspectCell:
    """A suspected typing error: its table row index, a description, and whether it is a result."""

    row: int
    text: str
    is_target: bool


def find_response(columns: StudyColumns, target: str) -> str:
    """Find the table column that a target measures: runup for runup / depth.

    Parameters
    ----------
    columns : StudyColumns
        Source and derived columns.
    target : str
        Key of the target.

    Returns
    -------
    str
        Key of the first numeric column that a derived target reads; otherwise `target`.
    """
    text = columns.preprocessing.derived.get(target)
    sources = _list_numeric(columns, list(parse_expression(text).names)) if text else []
    return find_response(columns, sources[0]) if sources else target


def _list_numeric(columns: StudyColumns, keys: list[str]) -> list[str]:
    """Return the keys of the columns that can be read as numbers."""
    table = columns.table.columns
    unusable = {
        key
        for heading, key in columns.key_of_heading.items()
        if table[heading].is_text or table[heading].problem
    }
    return [key for key in keys if key not in unusable and columns.values[key].dtype != object]


def _stack_columns(columns: StudyColumns, keys: list[str], rows: Ints) -> Floats:
    """Return the unscaled columns as a matrix, with NaN for an infinite value."""
    values = np.column_stack([columns.values[key][rows] for key in keys])
    return np.where(np.isfinite(values), values, np.nan)


def find_leaks(
    columns: StudyColumns, target: str, features: list[str], rows: Ints, spec: StudySpecification
) -> dict[str, str]:
    """Find the features that contain the target.

    Parameters
    ----------
    columns : StudyColumns
        Source and derived columns.
    target : str
        Key of the target.
    features : list[str]
        Keys of the features.
    rows : Ints
        Table indices of the rows in use.
    spec : StudySpecification
        Resolved settings.

    Returns
    -------
    dict[str, str]
        The reason for excluding each such feature, by key.
    """
    response = find_response(columns, target)
    # A ratio can contain the target together with a column that is not a feature.
    keys = [
        key
        for key in _list_numeric(columns, columns.keys)
        if response not in columns.preprocessing.find_sources(key)
    ]
    keys = sorted(keys, key=lambda key: key not in features)[: len(features) + 12]
    if not set(keys) & set(features):
        return {}
    table = _stack_columns(columns, [*keys, response], rows)
    inputs = [n for n, key in enumerate(keys) if key in (*features, spec.scale_by)]
    removed: set[int] = set()
    reasons = {}
    for identity in find_identities(table[:, :-1], table[:, -1]):
        if removed & set(identity.members):
            continue
        name_scores = {n: _score_leak_name(columns, keys[n], response) for n in identity.members}
        index = _select_leak(table, identity, [n for n in inputs if n not in removed], name_scores)
        if index is None or keys[index] in (*spec.kept_columns, spec.scale_by):
            continue
        removed.add(index)
        partners = [keys[n] for n in identity.members if n != index]
        if keys[index] in features:
            reasons[keys[index]] = (
                f"it contains the target: with {format_list(partners, quote=False)} it gives"
                f" {response} to within rounding"
                if partners
                else "it is a copy of the target"
            )
    return reasons


def _score_leak_name(columns: StudyColumns, key: str, response: str) -> int:
    """Score the signs that a column was computed from `response`: 2 by name, 1 by position."""
    words, target_words = split_name(key), split_name(response)
    stem = "".join(word for word in target_words if len(word) > 2) or "".join(target_words)
    names_target = stem in "".join(words) if len(stem) > 2 else words[:1] == [stem]
    is_symbol = words[:1] == [stem[:1]] and any(sign in key for sign in ("/", "*", "_over_"))
    is_appended = key in columns.preprocessing.inputs and (
        columns.keys.index(key) > columns.keys.index(response) > 0
    )
    return 2 * int(names_target or is_symbol) + int(is_appended)


def _select_leak(
    table: Floats, identity: TargetIdentity, inputs: list[int], name_scores: dict[int, int]
) -> int | None:
    """Return the member of `identity` that was computed from the target; None if it is a law."""
    members, target = identity.members, table.shape[1] - 1

    def score_member(index: int) -> tuple[float, ...]:
        others = [n for n in dict.fromkeys((*inputs, *members)) if n != index]
        redundancy = measure_redundancy(table, index, others)[0]
        fit, p_value = measure_redundancy(table, target, others)
        is_measured = len(np.unique(table[:, index])) >= len(np.unique(table[:, target])) / 3
        is_only_signal = p_value > 0.001 and fit < redundancy
        # Inputs are set independently of each other, and explain the target.
        evidence = -len(table) / 2 * np.log(max(1 - redundancy, 1e-12)) + 4 * fit
        return name_scores[index], is_only_signal, evidence + 2 * int(is_measured), index

    # A measured column that is not an input is the likelier result, unless a name says otherwise.
    unused = [n for n in members if n not in inputs]
    candidates = [n for n in members if name_scores[n] > 1 or n in unused] if unused else members
    index = max(candidates, key=score_member)
    others = [n for n in inputs if n != index]
    non_members = [n for n in others if n not in members]
    if index in unused or name_scores[index] > 1:
        return index
    if len(members) == 1:
        is_redundant = measure_redundancy(table, index, others)[1] < 1e-3
        return index if identity.is_definition or is_redundant or name_scores[index] else None
    redundancy, p_value = measure_redundancy(table, index, others)
    if identity.is_definition:
        # The factors of a simulated product are set independently, and are its only inputs.
        is_law = not non_members and not name_scores[index] and p_value > 0.01
        return (
            None if is_law and redundancy < measure_redundancy(table, target, others)[0] else index
        )
    # With an empirical constant, the target must depend on an input outside the identity.
    partial = measure_redundancy(table, target, [n for n in members if n != index])[0]
    complete = measure_redundancy(table, target, others)[0]
    is_explained = 1 - complete < 0.5 * (1 - partial) and p_value < 1e-3
    return index if is_explained else None


def find_suspect_cells(
    columns: StudyColumns, target: str, features: list[str], rows: Ints, spec: StudySpecification
) -> list[SuspectCell]:
    """Find the suspected typing errors in the table columns that a study reads.

    Parameters
    ----------
    columns, target, features, rows, spec
        As for `find_leaks`.

    Returns
    -------
    list[SuspectCell]
        The cells, except those on a line that the user keeps.
    """
    response, preprocessing = find_response(columns, target), columns.preprocessing
    used = preprocessing.find_dependencies([*features, target]) - {response}
    keys = [*_list_numeric(columns, [key for key in preprocessing.inputs if key in used]), response]
    if len(rows) <= MIN_ROWS:
        return []
    table, cells = _stack_columns(columns, keys, rows), []
    for error in find_typing_errors(table):
        row, value = int(rows[error.row]), table[error.row, error.column]
        if columns.table.lines[row] not in spec.kept_lines:
            text = (
                f"{keys[error.column]} = {value:.6g} is a suspected typing error; the other rows"
                f" suggest {value / 10.0**error.decades:.6g}"
            )
            cells.append(SuspectCell(row, text, keys[error.column] == response))
    return cells

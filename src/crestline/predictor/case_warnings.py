"""The warnings that accompany predictions."""

import warnings
from typing import TYPE_CHECKING

import numpy as np

from crestline.core.errors import AssumptionWarning, OutOfRangeWarning
from crestline.predictor.case_preparation import PreparedCases
from crestline.predictor.preprocessing import ColumnValues
from crestline.tables import Table

if TYPE_CHECKING:
    from crestline.predictor.table_model import Predictor


def prepare_with_warnings(predictor: Predictor, table: Table) -> PreparedCases:
    """Prepare the rows of a table, and warn of assumptions and out-of-domain rows.

    Parameters
    ----------
    predictor : Predictor
        The fitted model.
    table : Table
        Cases from `Predictor.read_cases`.

    Returns
    -------
    PreparedCases
    """
    values = ColumnValues(predictor.preprocessing, table)
    cases = predictor.prepare_cases(values)
    skipped = [row.format_note(table.source) for row in table.skipped_rows]
    limits = [note for notes in values.range_warnings.values() for note in notes]
    if (origin := predictor.origin).is_generated:
        values.notes.append(f"This model was fitted to {origin} data, not to measurements.")
    clipped = predictor.model.is_clipped_to_zero(cases.scaled_prediction) & ~cases.domain.impossible
    if clipped.any() and not predictor.model.always_positive:
        values.notes.append(
            f"{predictor.target} was never negative in the tests, so predictions below zero are"
            f" given as 0: {clipped.sum()} of {len(table)}, the first on line"
            f" {table.lines[clipped][0]}."
        )
    for note in [*table.notes, *skipped, *values.notes, *limits, *predictor.list_cautions(cases)]:
        warnings.warn(note, AssumptionWarning, stacklevel=4)
    if not predictor.cautions.no_skill and len(outside := np.flatnonzero(~cases.domain.inside)):
        warnings.warn(
            f"{len(outside)} of {len(table)} rows are outside what was tested; the first is line"
            f" {table.lines[outside[0]]}: {cases.domain.reasons[outside[0]]}.",
            OutOfRangeWarning,
            stacklevel=4,
        )
    return cases


def list_case_cautions(predictor: Predictor, cases: PreparedCases) -> list[str]:
    """Describe a model's lack of skill, its suspect rows, and the known errors near some cases.

    Parameters
    ----------
    predictor : Predictor
        The fitted model.
    cases : PreparedCases
        Model inputs.

    Returns
    -------
    list[str]
    """
    messages = list(predictor.cautions.notes)
    if predictor.cautions.no_skill:
        messages.insert(0, f"Do not use these predictions: {predictor.cautions.no_skill}.")
    if cases.cautions:
        texts = set(cases.cautions.texts) | set(cases.cautions.reasons)
        for caution in predictor.cautions.row_cautions:
            if caution.text not in messages and any(caution.text in text for text in texts):
                is_bounded = caution.margins is not None
                effect = "their intervals include it" if is_bounded else "they are not in_domain"
                messages.append(f"{caution.text} This affects some cases, and {effect}.")
    return messages

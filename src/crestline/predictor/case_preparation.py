"""A table's rows as a model's inputs, checked against its training domain."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from crestline.core.arrays import Bools, Floats
from crestline.core.errors import InputError
from crestline.core.text import format_cell_label
from crestline.learn.domain import DomainCheck
from crestline.predictor.cautions import CaseCautions
from crestline.predictor.preprocessing import ColumnValues

if TYPE_CHECKING:
    from crestline.predictor.table_model import Predictor


@dataclass(frozen=True)
class PreparedCases:
    """A table's rows as model inputs.

    Attributes
    ----------
    X : Floats
        Features after Froude scaling, shape (rows, features).
    scaled_prediction : Floats
        Value of the fitted function, from which the prediction and its bounds derive.
    target_scale : Floats
        Factor from the model's output to the target's unit; 1 without Froude scaling.
    domain : DomainCheck
        Result of the domain check.
    new_campaign : Bools
        Whether each row is from a campaign that the model was not fitted on.
    cautions : CaseCautions | None
        Known errors of the nearest training rows; None if no training row has one.
    """

    X: Floats
    scaled_prediction: Floats
    target_scale: Floats
    domain: DomainCheck
    new_campaign: Bools
    cautions: CaseCautions | None = None

    def mask_impossible(self, values: Floats) -> Floats:
        """Blank the rows that have an impossible input.

        Parameters
        ----------
        values : Floats
            One value per row.

        Returns
        -------
        Floats
            A copy with NaN in those rows.
        """
        return np.where(self.domain.impossible, np.nan, values)


def assemble_cases(predictor: Predictor, values: ColumnValues) -> PreparedCases:
    """Build the feature matrix, and find the reasons why each row is outside the domain.

    Parameters
    ----------
    predictor : Predictor
        The fitted model.
    values : ColumnValues
        The table's columns.

    Returns
    -------
    PreparedCases
    """
    scaling = predictor.preprocessing.scaling
    X = predictor.model.schema.build_matrix(
        [values.compute_scaled(name) for name in predictor.features]
    )
    scaled = predictor.model.predict_scaled(X)
    check = predictor.model.check_domain(
        X, schema=predictor.preprocessing.label_schema(predictor.model.schema), scaled=scaled
    )
    used = [*predictor.features, *([scaling.length] if scaling else [])]
    errors = values.find_errors(used)
    # Check the sources of derived features, since a ratio of two negative lengths looks valid.
    for name in predictor.preprocessing.select_columns(used).inputs:
        must_be_positive = (
            name not in predictor.features and predictor.preprocessing.ranges[name].low > 0
        )
        if must_be_positive and values.is_available(name):
            for row in np.flatnonzero(values[name] <= 0):
                errors[int(row)] = f"{name} = {values[name][row]:.4g} is impossible for this model"
    if scaling:
        for row in np.flatnonzero(~(values[scaling.length] > 0)):
            errors.setdefault(
                int(row), f"{scaling.length}, which sets the scale, is missing or not positive"
            )
    cautions = predictor.cautions.assign_to_cases(X, predictor.model.encoding)
    reasons = list(_find_changed_conditions(predictor, values).items())
    if cautions:
        reasons += [(n, text.rstrip(".")) for n, text in enumerate(cautions.reasons) if text]
    if predictor.cautions.no_skill:
        reasons += [(index, predictor.cautions.no_skill) for index in range(len(X))]
    for index, reason in reasons:
        check.reasons[index] = "; ".join(filter(None, [check.reasons[index], reason]))
    for index, error in errors.items():
        check.reasons[index], check.impossible[index] = error, True
    return PreparedCases(
        X,
        scaled,
        values.compute_divisor(predictor.target),
        check,
        _flag_new_campaigns(predictor, values),
        cautions,
    )


def _find_changed_conditions(predictor: Predictor, values: ColumnValues) -> dict[int, str]:
    """Return, by row index, a reason for each row that changes a training constant."""
    reasons: dict[int, str] = {}
    for name in filter(values.is_available, predictor.conditions):
        constant = predictor.preprocessing.ranges[name].typical
        try:
            actual = values[name]
        except InputError:  # incompatible type or unit, so every row differs
            actual = np.full(len(values.table), "", dtype=object)
        if actual.dtype == object or not isinstance(constant, float):
            differs = [
                cell is not None and str(cell).casefold() != str(constant).casefold()
                for cell in actual
            ]
        else:
            differs = list(~np.isclose(actual, constant, rtol=1e-6, atol=0) & ~np.isnan(actual))
        reasons |= dict.fromkeys(
            np.flatnonzero(differs).tolist(),
            f"{name} was {format_cell_label(constant)} in every test",
        )
    return reasons


def _flag_new_campaigns(predictor: Predictor, values: ColumnValues) -> Bools:
    """Flag the rows that name no training campaign; none if the model has no campaigns."""
    row_count = len(values.table)
    if predictor.campaigns is None or not values.is_available(predictor.campaigns.column):
        return np.full(row_count, predictor.campaigns is not None)
    try:
        labels = values[predictor.campaigns.column]
    except InputError:  # text such as "new", where the training labels are numbers
        return np.full(row_count, True)
    known = {label.casefold() for label in predictor.campaigns.labels}
    folded = [(format_cell_label(label) or "").casefold() for label in labels]
    return np.array([label not in known for label in folded], dtype=bool)

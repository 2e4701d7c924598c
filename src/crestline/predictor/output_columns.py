"""The columns of `study predict` and `study explain`."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from crestline.core.arrays import Array, Bools, Floats
from crestline.io.tables import TableSource
from crestline.predictor.case_preparation import PreparedCases

if TYPE_CHECKING:
    import pandas as pd

    from crestline.predictor.table_model import Predictor


_NEW_TEST, _NEW_CAMPAIGN = "new test in these campaigns", "new campaign"


def build_prediction_columns(
    predictor: Predictor, cases: PreparedCases, bounds: tuple[Floats, Floats, Bools]
) -> dict[str, Array]:
    """Build the columns of `Predictor.predict`.

    Parameters
    ----------
    predictor : Predictor
        The fitted model.
    cases : PreparedCases
        Model inputs.
    bounds : tuple
        The result of `Predictor.predict_bounds`.

    Returns
    -------
    dict[str, Array]
    """
    lower, upper, new_campaign = bounds
    columns = {
        "prediction": predictor.predict_values(cases),
        "lower": lower,
        "upper": upper,
        **_build_domain_columns(cases),
        "interval_covers": np.array([_NEW_TEST, _NEW_CAMPAIGN], object)[new_campaign.astype(int)],
    }
    if predictor.model.scale.detection_limit is not None:
        probability = predictor.model.predict_detection_probability(
            cases.X, new_campaign, scaled=cases.scaled_prediction
        )
        columns["probability_nonzero"] = cases.mask_impossible(probability)
    return columns | _build_caution_column(cases)


def build_explanation_columns(
    predictor: Predictor, cases: PreparedCases, interactions: bool
) -> dict[str, Array]:
    """Build the columns of `Predictor.explain`.

    Parameters
    ----------
    predictor : Predictor
        The fitted model.
    cases : PreparedCases
        Model inputs.
    interactions : bool
        Add a column for each pair of features.

    Returns
    -------
    dict[str, Array]
    """
    explanation = predictor.model.explain(cases.X)
    scale, names = cases.target_scale, predictor.features
    # Froude scaling multiplies the prediction, which on the log scale shifts only the base.
    if explanation.scale == "log":
        explanation = replace(explanation, base=explanation.base + np.log(scale))
    else:
        batches = explanation.batches * scale[:, None]
        explanation = replace(explanation, base=explanation.base * scale, batches=batches)
    columns = {"base": explanation.base}
    columns |= {f"shap_{name}": explanation.values[:, i] for i, name in enumerate(names)}
    if not explanation.exact:
        errors = explanation.standard_error
        columns |= {f"error_{name}": errors[:, i] for i, name in enumerate(names)}
    if interactions:
        for i, j in zip(*np.triu_indices(len(names), 1), strict=True):
            columns[f"pair_{names[i]}:{names[j]}"] = explanation.interactions[:, i, j]
    return {
        "prediction": predictor.predict_values(cases),
        "scale": np.full(len(cases.X), explanation.scale),
        **{name: cases.mask_impossible(values) for name, values in columns.items()},
        **_build_domain_columns(cases),
        **_build_caution_column(cases),
    }


def _build_domain_columns(cases: PreparedCases) -> dict[str, Array]:
    """Build the in_domain and reason output columns."""
    reasons = np.array(cases.domain.reasons, dtype=object)
    return {"in_domain": cases.domain.inside, "reason": reasons}


def _build_caution_column(cases: PreparedCases) -> dict[str, Array]:
    """Build the caution output column, if a training row has a known error."""
    return {"caution": cases.cautions.texts} if cases.cautions else {}


def build_frame(columns: dict[str, Array], cases: TableSource) -> pd.DataFrame:
    """Convert output columns to a DataFrame.

    Parameters
    ----------
    columns : dict[str, Array]
        Values by heading.
    cases : TableSource
        The input, whose index is kept if it has one.

    Returns
    -------
    pd.DataFrame
    """
    import pandas as pd

    return pd.DataFrame(columns, index=cases.index if isinstance(cases, pd.DataFrame) else None)

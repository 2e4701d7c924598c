"""A fitted study model, with the preprocessing needed to apply it to another table."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal

import numpy as np

from crestline.core.arrays import Array, Bools, Floats, check_consistency
from crestline.core.data_origin import DataOrigin
from crestline.core.errors import InputError
from crestline.core.stored_keys import stored_as
from crestline.io import model_archive
from crestline.io.tables import TableSource, read_table
from crestline.learn.model import RegressionModel
from crestline.predictor.case_preparation import PreparedCases, assemble_cases
from crestline.predictor.case_warnings import list_case_cautions, prepare_with_warnings
from crestline.predictor.cautions import ModelCautions
from crestline.predictor.display import PredictorDisplay
from crestline.predictor.output_columns import (
    build_explanation_columns,
    build_frame,
    build_prediction_columns,
)
from crestline.predictor.preprocessing import ColumnValues, Preprocessing
from crestline.tables import Table

if TYPE_CHECKING:
    import pandas as pd

FORMAT = "Crestline study model"
FORMAT_VERSION = 3
"""A key that an older version lacks has a default that reproduces that version's predictions."""
IntervalScope = Literal["auto", "test", "campaign"]


@dataclass(frozen=True)
class CampaignColumn:
    """The key of the column that names a row's campaign, and its labels in the training rows."""

    column: str = field(metadata=stored_as("column"))
    labels: tuple[str, ...] = field(metadata=stored_as("known"))


@dataclass(frozen=True, repr=False)
class Predictor(PredictorDisplay):
    """A fitted study model. Inputs may be in any convertible unit.

    Attributes
    ----------
    target : str
        Key of the predicted column.
    target_unit : str | None
        Unit of all predictions.
    preprocessing : Preprocessing
        Steps from a table to the features.
    model : RegressionModel
        Estimator, prediction interval and domain.
    campaigns : CampaignColumn | None
        Campaign column; None if the model was fitted on one campaign.
    conditions : tuple[str, ...]
        Columns that are not features, but were constant in the training rows.
    level : float
        Default nominal coverage of the prediction interval.
    provenance : dict[str, str]
        Crestline version, table name and SHA-256, seed and data origin.
    cautions : ModelCautions
        Lack of skill and errors of the training rows, which qualify the predictions.
    """

    __pydantic_config__: ClassVar[dict[str, Any]] = {
        "arbitrary_types_allowed": True,
        "extra": "forbid",
    }

    target: str = field(metadata=stored_as("target"))
    target_unit: str | None = field(metadata=stored_as("target_unit"))
    preprocessing: Preprocessing = field(metadata=stored_as("preparation"))
    model: RegressionModel = field(metadata=stored_as("model"))
    campaigns: CampaignColumn | None = field(metadata=stored_as("campaigns"))
    conditions: tuple[str, ...] = field(metadata=stored_as("conditions"))
    level: float = field(metadata=stored_as("level"))
    provenance: dict[str, str] = field(metadata=stored_as("provenance"))
    cautions: ModelCautions = field(default=ModelCautions(), metadata=stored_as("cautions"))

    def __post_init__(self) -> None:
        keys = {*self.preprocessing.inputs, *self.preprocessing.derived}
        campaign_keys = [self.campaigns.column] if self.campaigns else []
        check_consistency({*self.features, *self.conditions, *campaign_keys} <= keys, "features")
        check_consistency(set(self.preprocessing.ranges) == keys, "ranges")
        self.cautions.validate_shapes(len(self.features))

    @property
    def features(self) -> tuple[str, ...]:
        """The keys of the features, in the model's column order."""
        return self.model.schema.names

    @property
    def origin(self) -> DataOrigin:
        """The origin of the training data: measured, simulated or synthetic."""
        return DataOrigin.parse_value(self.provenance.get("data"))

    def predict(
        self, cases: TableSource, *, level: float | None = None, covers: IntervalScope = "auto"
    ) -> "pd.DataFrame":
        """Predict each row, with a prediction interval and a domain check.

        Parameters
        ----------
        cases : TableSource
            Table file or DataFrame with one case per row.
        level : float | None, optional
            Nominal coverage of the interval, such as 0.9; by default that of the study.
        covers : IntervalScope, optional
            Scope of the interval: "test" for a new test in the training campaigns, "campaign" for a
            new campaign. With "auto", a row gets the latter unless it names a training campaign.

        Returns
        -------
        "pd.DataFrame"
            The columns prediction, lower, upper [`target_unit`], in_domain, reason and
            interval_covers; also probability_nonzero, if the target had censored zeros, and
            caution, if a training row has a known error. A row with an impossible input has NaN.

        Raises
        ------
        InputError
            If an input column is missing or its unit cannot be converted.
        """
        return build_frame(self.predict_table(self.read_cases(cases), level, covers), cases)

    def explain(self, cases: TableSource, *, interactions: bool = False) -> "pd.DataFrame":
        """Attribute each prediction to the features, as Shapley values.

        Parameters
        ----------
        cases : TableSource
            Table file or DataFrame with one case per row.
        interactions : bool, optional
            Add a `pair_A:B` column for each pair of features.

        Returns
        -------
        "pd.DataFrame"
            The columns prediction, scale, base, `shap_NAME`, in_domain and reason, and `error_NAME`
            if the values are sampled. base plus the shap columns equals the prediction, or its
            natural logarithm where scale is "log".
        """
        return build_frame(self.explain_table(self.read_cases(cases), interactions), cases)

    def read_cases(self, cases: TableSource, **options: Any) -> Table:
        """Read a table, using the model's input names to locate its header.

        Parameters
        ----------
        cases : TableSource
            Table file or DataFrame.
        **options : Any
            `sheet` and `decimal`, as for `read_table`.

        Returns
        -------
        Table
            The table.
        """
        inputs = self.preprocessing.select_columns(list(self.features)).inputs
        return read_table(cases, expected=[column.name for column in inputs.values()], **options)

    def predict_table(
        self, table: Table, level: float | None = None, covers: IntervalScope = "auto"
    ) -> dict[str, Array]:
        """Predict each row of `table`, warning of assumptions and out-of-domain rows.

        Parameters
        ----------
        table : Table
            Cases from `read_cases`.
        level, covers
            As for `predict`.

        Returns
        -------
        dict[str, Array]
            The columns of `predict`.
        """
        return self.predict_columns(prepare_with_warnings(self, table), level, covers)

    def predict_columns(
        self, cases: PreparedCases, level: float | None, covers: IntervalScope
    ) -> dict[str, Array]:
        """Predict prepared cases, without warnings.

        Parameters
        ----------
        cases : PreparedCases
            Model inputs.
        level, covers
            As for `predict`.

        Returns
        -------
        dict[str, Array]
            The columns of `predict`.
        """
        return build_prediction_columns(self, cases, self.predict_bounds(cases, level, covers))

    def predict_values(self, cases: PreparedCases) -> Floats:
        """Compute point predictions.

        Parameters
        ----------
        cases : PreparedCases
            Model inputs.

        Returns
        -------
        Floats
            Predictions [`target_unit`]; NaN for an impossible input.
        """
        predictions = self.model.predict(cases.X, scaled=cases.scaled_prediction)
        return cases.mask_impossible(predictions * cases.target_scale)

    def predict_bounds(
        self, cases: PreparedCases, level: float | None, covers: IntervalScope
    ) -> tuple[Floats, Floats, Bools]:
        """Compute prediction intervals.

        Parameters
        ----------
        cases : PreparedCases
            Model inputs.
        level, covers
            As for `predict`.

        Returns
        -------
        tuple[Floats, Floats, Bools]
            lower, upper: bounds [`target_unit`]; NaN for an impossible input.
        new_campaign : tuple[Floats, Floats, Bools]
            Whether each row has the interval for a new campaign.
        """
        if covers not in ("auto", "test", "campaign"):
            raise InputError(f"covers must be 'auto', 'test' or 'campaign', got {covers!r}.")
        if covers == "campaign" and self.campaigns is None:
            raise InputError(
                "This model was fitted on one campaign, so its error on another is not known.",
                hint="If the table has several, fit again with --campaign COLUMN.",
            )
        new_campaign = cases.new_campaign
        if covers != "auto":
            new_campaign = np.full(len(cases.X), covers == "campaign")
        level = self.level if level is None else level
        bounds = self.model.predict_interval(
            cases.X, level, new_campaign, scaled=cases.scaled_prediction
        )
        lower, upper = (cases.mask_impossible(bound * cases.target_scale) for bound in bounds)
        if cases.cautions:
            lower, upper = cases.cautions.widen_bounds(lower, upper)
        return lower, upper, new_campaign

    def explain_table(self, table: Table, interactions: bool = False) -> dict[str, Array]:
        """Explain each row of `table`, warning of assumptions and out-of-domain rows.

        Parameters
        ----------
        table : Table
            Cases from `read_cases`.
        interactions : bool, optional
            As for `explain`.

        Returns
        -------
        dict[str, Array]
            The columns of `explain`.
        """
        cases = prepare_with_warnings(self, table)
        return build_explanation_columns(self, cases, interactions)

    def prepare_cases(self, values: ColumnValues) -> PreparedCases:
        """Assemble the feature matrix, and check each row against the training domain.

        Parameters
        ----------
        values : ColumnValues
            The table's columns.

        Returns
        -------
        PreparedCases
            The model inputs.
        """
        return assemble_cases(self, values)

    def list_cautions(self, cases: PreparedCases) -> list[str]:
        """List the warnings that must accompany the predictions of some cases.

        Parameters
        ----------
        cases : PreparedCases
            Model inputs.

        Returns
        -------
        list[str]
            Sentences on a lack of skill, suspected typing errors and known errors.
        """
        return list_case_cautions(self, cases)

    def build_cases(self, columns: Mapping[str, Array]) -> PreparedCases:
        """Prepare cases from in-memory columns.

        Parameters
        ----------
        columns : Mapping[str, Array]
            Values by key, in the training table's units; those of length 1 are broadcast.

        Returns
        -------
        PreparedCases
            The model inputs.
        """
        return self.prepare_cases(ColumnValues.from_arrays(self.preprocessing, columns))

    def to_bytes(self) -> bytes:
        """Serialise the model.

        Returns
        -------
        bytes
            The content of a model.crest file.
        """
        return model_archive.pack_archive(self, kind=FORMAT, version=FORMAT_VERSION)

    def save(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write the model to a file that `load_model` opens.

        Parameters
        ----------
        path : str | os.PathLike[str]
            Output file.
        overwrite : bool, optional
            Also replace a file that `save` did not write.
        """
        from crestline.io.output_directory import OutputFile

        OutputFile(path, "model.save", overwrite=overwrite).write(self.to_bytes())


def load_model(path: str | os.PathLike[str]) -> Predictor:
    """Load a model that `study fit` or `Predictor.save` wrote.

    Parameters
    ----------
    path : str | os.PathLike[str]
        A model.crest file.

    Returns
    -------
    Predictor
        The model, with `predict`, `explain` and `save`.

    Raises
    ------
    InputError
        If the file is damaged, is not a study model, or is from a newer release.
    """
    return model_archive.read_archive(Path(path), Predictor, kind=FORMAT, version=FORMAT_VERSION)

"""The simulated overtopping campaign, and the models that `study` fitted to it."""

import csv
from functools import cache
from pathlib import Path

import numpy as np

from crestline.core.arrays import Array
from crestline.predictor import Predictor, load_model

DATA_DIRECTORY = Path(__file__).parent
CAMPAIGN_PATH = DATA_DIRECTORY / "overtopping_campaign.csv"


@cache
def load_overtopping_model(name: str) -> Predictor:
    """Load one of the packaged overtopping models, once per process.

    Parameters
    ----------
    name : str
        "volume", "crest_depth_m" or "peak_discharge_m2_s".

    Returns
    -------
    Predictor
        The fitted model.
    """
    return load_model(DATA_DIRECTORY / f"{name}.crest")


@cache
def read_campaign_column(name: str) -> Array:
    """Read a numeric column of the packaged campaign table.

    Parameters
    ----------
    name : str
        Column heading.

    Returns
    -------
    Array
        One value per simulated run.
    """
    with CAMPAIGN_PATH.open(encoding="utf-8", newline="") as file:
        return np.array([row[name] for row in csv.DictReader(file)], dtype=float)

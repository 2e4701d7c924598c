"""Where another gauge would reduce the error of the current map most."""

from dataclasses import dataclass

import numpy as np

from crestline.core.arrays import sample_indices
from crestline.flood_surrogate.model import FloodSurrogate

_MAX_CANDIDATE_COUNT = 50_000


@dataclass(frozen=True)
class GaugeCandidate:
    """A position for a new gauge.

    Attributes
    ----------
    x, y : float
        Cell centre, in the units of the grid's CRS.
    row, column : int
        Cell indices, from the north-west.
    error_reduction : float
        Estimated fraction by which this gauge and those ranked above it reduce the RMS error of
        the current map.
    """

    x: float
    y: float
    row: int
    column: int
    error_reduction: float


def rank_gauge_sites(model: FloodSurrogate, count: int = 5) -> tuple[GaugeCandidate, ...]:
    """Add noisy gauges greedily, by the cross-validated error variance that each one explains.

    The errors are those of the map from gauges alone or, on a coast without gauges, from the level.

    Parameters
    ----------
    model : FloodSurrogate
        A fitted surrogate.
    count : int, optional
        Maximum number of positions.

    Returns
    -------
    tuple of GaugeCandidate
        Best first; only cells whose depth varies in training.
    """
    estimator, site, scores = model.estimator, model.site, model.records.scores
    is_available = np.arange(estimator.observations.shape[1]) < (estimator.reading_count or np.inf)
    regression = estimator.get_regression(is_available, model.gauge_noise)
    errors = regression.held_out_outputs[:, : scores.shape[1]] - scores
    covariance = errors.T @ errors / len(errors)
    initial_variance = np.trace(covariance)
    cells = np.flatnonzero(np.abs(model.basis.leading_modes).max(axis=0) > 0)
    cells = np.setdiff1d(cells[~np.isnan(site.bed.ravel()[cells])], site.gauge_cells)
    cells = cells[sample_indices(len(cells), _MAX_CANDIDATE_COUNT)]
    modes = model.basis.select_cells(cells).compute_maps(np.eye(len(covariance)))
    candidates = []
    for _ in range(min(count, len(cells)) if initial_variance > 0 else 0):
        cross_covariance = covariance @ modes
        variance = (modes * cross_covariance).sum(axis=0) + model.gauge_noise**2
        best = int(np.argmax((cross_covariance**2).sum(axis=0) / variance))
        gain = cross_covariance[:, best]
        covariance = covariance - np.outer(gain, gain) / variance[best]
        row, column = divmod(int(cells[best]), site.bed.shape[1])
        reduction = 1 - float(np.sqrt(np.trace(covariance) / initial_variance))
        x, y = float(site.grid.x[column]), float(site.grid.y[row])
        candidates.append(GaugeCandidate(x, y, row, column, reduction))
        cells, modes = np.delete(cells, best), np.delete(modes, best, axis=1)
    return tuple(candidates)

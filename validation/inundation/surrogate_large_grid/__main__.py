"""The time and memory of one map of 4 million cells, from a model whose cells are subdivided."""

import argparse
import resource
import time
from dataclasses import replace

import numpy as np

from crestline.flood_surrogate.model import load_surrogate
from crestline.flood_surrogate.prediction import predict_flood
from validation.checks import CheckTable, parse_existing_path

LENGTH = 2000


def enlarge_model(model):
    """Repeat the cells of a rainfall model. A grid of this size has no storage network."""
    site, shape = model.site, model.site.bed.shape
    rows, columns = (np.arange(LENGTH) * count // LENGTH for count in shape)
    cells = (rows[:, None] * shape[1] + columns).ravel()
    cell_size = tuple(np.multiply(site.cell_size, shape[::-1]) / LENGTH)
    return replace(
        model,
        site=replace(site, bed=site.bed[np.ix_(rows, columns)], cell_size=cell_size),
        basis=model.basis.select_cells(cells),
        intervals=model.intervals.select_cells(cells),
        routed=None,
        routed_intervals=None,
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=parse_existing_path, help="from surrogate_brompton")
    model, times = enlarge_model(load_surrogate(parser.parse_args().model)), []
    for hour in (20, 21, 22):
        started_at = time.process_time()
        readings = model.records.gauge_depths[:hour]
        predict_flood(model, readings, horizon_hours=0).compute_depth()
        times.append(time.process_time() - started_at)
    checks = CheckTable()
    checks.check_range("first map [CPU s]", times[0], maximum=1)
    checks.check_range("later map [CPU s]", times[-1], maximum=1)
    peak_kilobytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    checks.check_range("peak memory [GB]", peak_kilobytes / 1e6, maximum=2)
    checks.print_and_exit()

import functools
import json
import zipfile
from pathlib import Path

import numpy as np
import pytest

from crestline.core.errors import InputError
from crestline.flood_surrogate.fitting import fit_surrogate
from crestline.flood_surrogate.model import load_surrogate
from crestline.flood_surrogate.prediction import predict_flood
from tests.support.fuzzing import build_zip, limit_resources, read_zip_members
from tests.support.reservoir_valley import simulate_beach_storms

SNAPSHOTS = Path(__file__).parents[1] / "snapshots"


def test_fit_surrogate_gives_the_same_bytes_twice(beach_model, tmp_path):
    beach_model.save(tmp_path / "model.crest")
    expected = fit_surrogate(beach_model.site, simulate_beach_storms(8, seed=0)).to_bytes()
    assert load_surrogate(tmp_path / "model.crest").to_bytes() == expected


@pytest.mark.parametrize("kind", ["rainfall", "coastal"])
def test_load_surrogate_reproduces_the_stored_forecast(kind):
    model = load_surrogate(SNAPSHOTS / f"flood_surrogate_v1_{kind}.crest")
    stored = np.load(SNAPSHOTS / f"flood_surrogate_v1_{kind}.npz")
    forecast = predict_flood(model, stored["readings"], stored["past"], stored["future"])
    np.testing.assert_allclose(forecast.compute_depth(), stored["depth"], atol=1e-3)


@pytest.mark.parametrize("kind", ["study", "port"])
def test_load_surrogate_names_another_kind_of_model(kind):
    with pytest.raises(InputError, match=f"is a Crestline {kind} model"):
        load_surrogate(SNAPSHOTS / f"{kind}_v2.crest")


def list_arrays(node):
    if isinstance(node, dict):
        return [node] if "$array" in node else [a for v in node.values() for a in list_arrays(v)]
    return []


def test_load_surrogate_refuses_every_wrong_index_and_shape(tmp_path):
    with zipfile.ZipFile(SNAPSHOTS / "flood_surrogate_v1_rainfall.crest") as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    document = json.loads(members["model.json"])

    def assert_refused(changes):
        with zipfile.ZipFile(tmp_path / "model.crest", "w") as archive:
            for name, data in (members | changes | {"model.json": json.dumps(document)}).items():
                archive.writestr(name, data)
        with pytest.raises(InputError, match="damaged"):
            load_surrogate(tmp_path / "model.crest")

    for entry in list_arrays(document):
        name, shape = entry["$array"], entry["shape"]
        values = np.frombuffer(members[name], entry["dtype"]).reshape(shape)
        if values.size == 0:
            continue
        if entry["dtype"] == "int64":
            assert_refused({name: (values + 10**6).tobytes()})
        entry["shape"] = values[1:].shape
        assert_refused({name: values[1:].tobytes()})
        entry["shape"] = shape


@pytest.mark.parametrize(
    ("keys", "shape", "value"),
    [
        (("site", "bed_m"), (100_000, 100_000), None),
        (("dynamics", "step_regressor", "centres"), (10**12, 0), None),
        (("records", "gauge_depths_m"), None, 1e308),
    ],
)
def test_load_surrogate_refuses_huge_shapes_and_values(keys, shape, value, tmp_path):
    members = read_zip_members((SNAPSHOTS / "flood_surrogate_v1_rainfall.crest").read_bytes())
    document = json.loads(members["model.json"])
    entry = functools.reduce(dict.get, keys, document["content"])
    members[entry["$array"]] = b"" if shape else np.full(entry["shape"], value).tobytes()
    entry["shape"] = shape or entry["shape"]
    (tmp_path / "model.crest").write_bytes(
        build_zip(members | {"model.json": json.dumps(document)})
    )
    with limit_resources(), pytest.raises(InputError, match="damaged"):
        load_surrogate(tmp_path / "model.crest")

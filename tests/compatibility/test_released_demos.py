"""A demo runs again in a directory of release 0.2.0 only if its input files are identical."""

import hashlib
from importlib import import_module

import pytest

# The start of the SHA-256 digest of each file that the release wrote.
RELEASED_INPUTS = [
    ("study", "dam_break_campaign.csv", "50811162cecdef91"),
    ("study", "dam_break_sweep.toml", "c8bdcec49edde5ad"),
    ("study", "new_cases.csv", "36b4d204534d6eec"),
    ("study", "study.toml", "836e50cd3163f59c"),
    ("landslide", "landslide_campaign.csv", "281f23b27a85b36f"),
    ("landslide", "landslide_sweep.toml", "10c3d7b45f107851"),
    ("landslide", "slide.toml", "6cf9bb70132e108b"),
    ("landslide", "study.toml", "c55f26ea4d313548"),
    ("flume", "paper_flume.toml", "f2ce52693a74fa7f"),
    ("reservoir", "reservoir.toml", "ee760b560d6a658a"),
]


@pytest.mark.parametrize(("demo", "file_name", "expected"), RELEASED_INPUTS)
def test_demo_input_keeps_its_bytes(demo, file_name, expected):
    text = import_module(f"crestline.demos.{demo}").build_files()[file_name]
    assert hashlib.sha256(text.encode()).hexdigest()[:16] == expected

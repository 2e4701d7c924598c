"""Seeded mutation of valid inputs. FUZZ=100 runs 100 times as many rounds.

To fuzz a reader, pass it to `assert_no_unexpected_errors` with a valid sample and a mutator. For
one that takes a path, `assert_files_are_read_or_refused` picks the mutator by each file's suffix.
"""

import io
import json
import os
import random
import resource
import signal
import sys
import traceback
import warnings
import zipfile
from contextlib import contextmanager

import numpy as np

from crestline.core.errors import InputError

SCALE = int(os.environ.get("FUZZ", 1))
MAX_CPU_SECONDS, MAX_MEMORY_GROWTH = 30, 400 * 2**20
PIECES = [
    *",;\t |\"'#%-+.:/\\[](){}=\n\r\0", "  ", "\n\n", "", "", "e999", "1e308", "inf", "nan", "²",
    "٣", "−", "°", "\ufeff", "\u2028", "9" * 30, "9" * 5000, "0", "00", "13", "24:00", "60", "T",
    "Z", "+25", " cm", " ft", "[m]", "[ft/s]", "(h)", "[°C]", "1,250", "Total", "sep=", "UTC+",
    "Units: ", "time", "level", "true", "''", "[]", "-1", "-999",
]  # fmt: skip
CF_ATTRIBUTES = [
    "units", "scale_factor", "add_offset", "missing_value", "valid_range", "valid_min", "bounds",
    "grid_mapping", "coordinates", "axis", "calendar", "positive", "crs", "standard_name",
]  # fmt: skip
VALUES = [
    None, True, -1, 0, 1, 2, 0.5, -0.5, 1e308, 1e-308, 10**9, 10**30, 10**400, "", "x", "1\n2",
    "\ud800", [], [[]], [0], ["x"], {}, {"x": 1},
]  # fmt: skip


class ResourceLimitExceeded(BaseException):
    """Not an Exception, so that no reader turns it into an InputError."""


def get_peak_memory():
    """Return the peak resident memory of this process [bytes]."""
    unit = 1 if sys.platform == "darwin" else 1024
    return unit * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


@contextmanager
def limit_resources():
    """Raise ResourceLimitExceeded on an endless loop in Python, or a jump in the peak memory."""

    def raise_timeout(*_):
        raise ResourceLimitExceeded(f"over {MAX_CPU_SECONDS} s of CPU time")

    peak_memory, handler = get_peak_memory(), signal.signal(signal.SIGPROF, raise_timeout)
    signal.setitimer(signal.ITIMER_PROF, MAX_CPU_SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, handler)
        if (growth := get_peak_memory() - peak_memory) > MAX_MEMORY_GROWTH:
            raise ResourceLimitExceeded(f"{growth // 2**20} MB of memory")


def assert_no_unexpected_errors(read, sample, mutate, rounds):
    """Assert that `read` accepts each mutant or raises InputError; a failure reports its seed."""
    failures, rejected_count = {}, 0
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        read(sample)
        for seed in range(rounds * SCALE):
            mutant = mutate(sample, random.Random(seed))
            try:
                with limit_resources():
                    read(mutant)
            except InputError:
                rejected_count += 1
            except (Exception, ResourceLimitExceeded) as error:
                frames = traceback.extract_tb(error.__traceback__)
                package_frames = [
                    frame for frame in frames if "crestline" in frame.filename
                ] or frames
                location = (
                    f"{os.path.basename(package_frames[-1].filename)}:{package_frames[-1].lineno}"  # noqa: PTH119
                )
                failures.setdefault(location, f"seed {seed}: {error!r:.200}")
    assert not failures, "\n".join(
        f"{location} {failure}" for location, failure in failures.items()
    )
    assert rejected_count, "the mutations reach no check"


def assert_files_are_read_or_refused(read, directory, rounds):
    """Call `read()` with one file under `directory` mutated in each round, then restore them."""
    originals = {path: path.read_bytes() for path in sorted(directory.rglob("*")) if path.is_file()}

    def mutate_input(_, rng):
        path = rng.choice(list(originals))
        return {path: mutate_file(originals[path], path.suffix, rng)}

    def read_input(mutants):
        for path, data in mutants.items():
            path.unlink()  # HDF5 identifies its open files by inode
            path.write_bytes(data)
        try:
            read()
        finally:
            for path in mutants:
                path.unlink(missing_ok=True)
                path.write_bytes(originals[path])

    assert_no_unexpected_errors(read_input, {}, mutate_input, rounds)


def mutate_file(data, suffix, rng):
    """Mutate a file within its format where possible, so that it passes the checksums."""
    if suffix == ".crest":
        return mutate_model(data, rng)
    if data.startswith(b"PK") and rng.random() < 0.8:
        members = read_zip_members(data)
        name = rng.choice(list(members))
        suffix = ".json" if name == "header.npy" else "." + name.rpartition(".")[2]
        return build_zip(members | {name: mutate_file(members[name], suffix, rng)})
    if data.startswith(b"\x93NUMPY"):
        return mutate_array(data, suffix == ".json", rng)
    if data.startswith(b"\x89HDF"):
        return mutate_hdf5(data, rng)
    if suffix in (".json", ".geojson") and rng.random() < 0.7:
        return json.dumps(mutate_json(json.loads(data), rng)).encode()
    if b"\0" in data or rng.random() < 0.1:
        return mutate_bytes(data, rng)
    return mutate_text(data.decode(errors="replace"), rng).encode()


def mutate_array(data, holds_json, rng):
    """Change the header, shape, type or one element of a .npy file."""
    array, draw = np.load(io.BytesIO(data)), rng.random()
    if draw < 0.2:
        return mutate_bytes(data[:128], rng) + data[128:]
    if draw < 0.3:
        return data.replace(b"'shape': (", b"'shape': (99999999999,").replace(b" " * 12, b"", 1)
    if holds_json:
        text = json.dumps(mutate_json(json.loads(array.tobytes()), rng))
        array = np.frombuffer(text.encode(), np.uint8)
    else:
        array = rng.choice([array.ravel()[1:], array[None], array.astype(str), -(array * 1.0) - 1])
    np.save(buffer := io.BytesIO(), array)
    return buffer.getvalue()


def mutate_hdf5(data, rng):
    """Truncate a NetCDF-4 file, or change one of its attributes or values."""
    import h5py

    if rng.random() < 0.1:
        return data[: rng.randrange(len(data))]
    with h5py.File(buffer := io.BytesIO(data), "r+") as file:
        item, draw = rng.choice(list(file.values())), rng.random()
        names = [name for name in item.attrs if name.islower() or name == "_FillValue"]
        name = rng.choice([*names, *names, *CF_ATTRIBUTES])
        number = rng.choice([0, -1, 7, 1e-300, 1e30, 1e308, np.nan, np.inf])
        if draw < 0.3 and item.size and item.dtype.kind in "fi":
            item[tuple(rng.randrange(length) for length in item.shape)] = np.float64(number)
        elif draw < 0.4 and name in item.attrs:
            del item.attrs[name]
        else:
            value = item.attrs.get(name, "x")
            text = mutate_text(value.decode() if isinstance(value, bytes) else str(value), rng)
            item.attrs[name] = rng.choice([number, [1.0, 2.0, 3.0], np.bytes_(text.encode()[:999])])
    return buffer.getvalue()


def mutate_text(text, rng):
    """Apply one to four random insertions, replacements, truncations or line duplications."""
    for _ in range(rng.randint(1, 4)):
        start = rng.randrange(min(len(text), rng.choice([80, 10**6])) + 1)
        end, piece, draw = start + rng.choice([0, 0, 1, 2, 8]), rng.choice(PIECES), rng.random()
        if draw < 0.65:
            text = text[:start] + piece + text[end:]
        elif draw < 0.8 and end > start and len(piece) < 50:
            text = text.replace(text[start:end] or "0", piece)
        elif draw < 0.9:
            text = text[:start]
        else:
            lines = text.split("\n")
            lines.insert(rng.randrange(len(lines)), rng.choice(lines))
            text = "\n".join(lines)
    return text


def mutate_bytes(data, rng):
    """Overwrite one to four random bytes, and truncate one time in ten."""
    changed = bytearray(data)
    for _ in range(rng.randint(1, 4)):
        changed[rng.randrange(len(changed))] = rng.choice([0, 1, 127, 255, rng.randrange(256)])
    return bytes(changed[: rng.choice([None] * 9 + [rng.randrange(len(data))])])


def mutate_json(document, rng):
    """Replace, remove or duplicate one random entry in a copy of `document`."""
    root = {"root": json.loads(json.dumps(document))}
    parent, key = root, "root"
    while isinstance(parent[key], dict | list) and parent[key] and rng.random() < 0.92:
        parent = parent[key]
        key = rng.choice(list(parent) if isinstance(parent, dict) else range(len(parent)))
    if rng.random() < 0.8 or parent is root:
        parent[key] = rng.choice(VALUES)
    elif isinstance(parent, list) and rng.random() < 0.5:
        parent.append(parent[key])
    else:
        del parent[key]
    return root["root"]


def read_zip_members(data):
    with zipfile.ZipFile(io.BytesIO(data)) as package:
        return {name: package.read(name) for name in package.namelist()}


def build_zip(parts, compression=zipfile.ZIP_STORED):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", compression) as package:
        for name, content in parts.items():
            package.writestr(name, content)
    return packed.getvalue()


def mutate_model(data, rng):
    """Mutate a model file's raw bytes, its JSON document or one array element."""
    parts, draw = read_zip_members(data), rng.random()
    if draw < 0.1:
        return mutate_bytes(data, rng)
    if draw < 0.7:
        parts["model.json"] = json.dumps(mutate_json(json.loads(parts["model.json"]), rng))
    elif len(part := parts[name := rng.choice(list(parts)[1:])]) >= 8:
        offset = 8 * rng.randrange(len(part) // 8)
        number = np.array(rng.choice([-1, 0, 1, 7, 2**31, 2**62, 0.0, -1.0, 1e308, np.nan]))
        parts[name] = part[:offset] + number.tobytes() + part[offset + 8 :]
    return build_zip(parts)

"""Prepared scenes on disk. An entry's name is a hash of all that went into it, so none is stale."""

from __future__ import annotations

import contextlib
import hashlib
import json
import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from ell_core.files import replacing

FORMAT = 1
MAX_CACHE_BYTES = 20 * 2**30
Entry = tuple[dict[str, np.ndarray], Any]
"""Arrays, and facts that JSON can hold."""


def fingerprint(files: Iterable[Path], *settings: object) -> str:
    """A hash of the contents of files and of some settings."""
    digest = hashlib.sha256(repr((FORMAT, settings)).encode())
    for path in files:
        with path.open("rb") as file:
            while block := file.read(2**20):
                digest.update(block)
            digest.update(str(file.tell()).encode())
    return digest.hexdigest()[:32]


def cached(folder: Path, key: str, prepare: Callable[[], Entry]) -> Entry:
    """The entry under `key`, prepared now if it is absent or damaged.

    Entries appear whole or not at all, so processes may share a folder. One that cannot be written
    to only makes loading slower.
    """
    path = folder / f"scene-{key}.safetensors"
    with contextlib.suppress(OSError, SafetensorError, ValueError):
        return _read(path)
    arrays, facts = prepare()
    with contextlib.suppress(OSError, SafetensorError):
        with replacing(path) as scratch:
            save_file(arrays, scratch, {"format": str(FORMAT), "facts": json.dumps(facts)})
        _prune(folder)
    return arrays, facts


def _read(path: Path) -> Entry:
    with safe_open(path, "np") as file:
        names = file.keys()
        entry = (
            {name: file.get_tensor(name) for name in names},
            json.loads(file.metadata()["facts"]),
        )
    with contextlib.suppress(OSError):
        os.utime(path)
    return entry


def _prune(folder: Path) -> None:
    """Delete the entries that were used longest ago, until the rest are within the limit."""
    ours = f"*scene-{'[0-9a-f]' * 32}*.safetensors"  # with what a killed process left half written
    entries = [(path.stat(), path) for path in folder.glob(ours)]
    total = 0
    for status, path in sorted(entries, key=lambda entry: -entry[0].st_mtime_ns):
        total += status.st_size
        if total > MAX_CACHE_BYTES:
            path.unlink(missing_ok=True)

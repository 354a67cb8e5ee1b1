"""Safetensors files with a JSON header of ours, which carries the format number."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from ell_core.errors import InputError
from ell_core.files import check_file

FORMAT = 1
"""Of every file in a model folder, and of policies."""
MAX_BYTES = 2**30


def check_format(path: Path, header: Mapping[str, Any]) -> None:
    if header["format"] > FORMAT:
        raise InputError(
            f"{path} has format {header['format']}, newer than the {FORMAT} that this version "
            "reads: upgrade embodied-lifelong-learning"
        )


@contextmanager
def naming_damage(path: Path) -> Iterator[None]:
    """Turn what goes wrong while a stored file is taken apart into one line that names it."""
    try:
        yield
    except (SafetensorError, LookupError, TypeError, ValueError, AttributeError) as error:
        raise InputError(
            f"{path} is cut off or damaged ({type(error).__name__}): copy the model again"
        ) from error


def pack(tensors: Mapping[str, np.ndarray], **header: Any) -> bytes:
    contiguous = {name: np.require(array, requirements="C") for name, array in tensors.items()}
    return save(contiguous, {"ell": json.dumps({"format": FORMAT, **header})})


def read_header(path: Path) -> dict[str, Any]:
    """The header alone. Opening the file also checks that it is as long as it should be."""
    check_file(path, MAX_BYTES)
    with naming_damage(path), safe_open(path, "numpy") as file:
        header = json.loads(file.metadata()["ell"])
        check_format(path, header)
    return header


def read_tensors(path: Path) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    header = read_header(path)
    with naming_damage(path), safe_open(path, "numpy") as file:
        return {name: file.get_tensor(name) for name in file.keys()}, header  # noqa: SIM118

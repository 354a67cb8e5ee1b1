"""Writing files so that a crash leaves the old one or the new, and reading them within limits."""

from __future__ import annotations

import json
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import yaml

from ell_core.errors import InputError

MAX_TEXT_BYTES = 64 * 2**20
MAX_YAML_BYTES = 2**20


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path with `path`'s suffix, which becomes `path` once written and synced."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{path.stem}.{uuid.uuid4().hex[:8]}{path.suffix}")
    try:
        yield scratch
        _sync(scratch)
        scratch.replace(path)
        _sync(path.parent)
    finally:
        scratch.unlink(missing_ok=True)


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def write_atomic(path: Path, content: bytes | str) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(content.encode() if isinstance(content, str) else content)


def write_json(path: Path, value: Any) -> None:
    write_atomic(path, json.dumps(value, indent=2, ensure_ascii=False, allow_nan=False) + "\n")


def check_file(path: Path, max_bytes: int) -> None:
    """Refuse a file that is missing or past its size limit, before anything reads it."""
    if not path.is_file():
        raise InputError(f"{path} is missing: check the path")
    if (size := path.stat().st_size) > max_bytes:
        raise InputError(
            f"{path} is {size / 2**20:,.0f} MiB, past the limit of {max_bytes / 2**20:,.0f} MiB "
            "for this kind of file: use a smaller one"
        )


def read_text(path: Path, max_bytes: int = MAX_TEXT_BYTES) -> str:
    check_file(path, max_bytes)
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text: save it as UTF-8") from None


def read_json(path: Path) -> Any:
    try:
        return json.loads(read_text(path))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is cut off or is not JSON ({error}): repair it") from None


def read_yaml(path: Path) -> dict[str, Any]:
    """A YAML file of `key: value` lines."""
    try:
        values = yaml.safe_load(read_text(path, MAX_YAML_BYTES))
    except (yaml.YAMLError, RecursionError) as error:
        reason = " ".join(str(error).split())
        raise InputError(f"{path} is not valid YAML ({reason}): repair it") from None
    if not isinstance(values, dict):
        raise InputError(f"{path} holds no 'key: value' lines: check that it is the right file")
    return values

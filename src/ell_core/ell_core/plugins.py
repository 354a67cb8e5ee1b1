"""Finding a user's own agent or learner, by entry point or by import path."""

from __future__ import annotations

from collections.abc import Iterable
from importlib.metadata import EntryPoint, entry_points
from typing import Any

from ell_core.errors import ConfigError


def load_plugin(kind: str, name: str, built_in: Iterable[str]) -> Any:
    """What `name` stands for: `package.module:Class`, or an entry point in `ell.<kind>s`."""
    group = f"ell.{kind}s"
    installed = {entry.name: entry for entry in entry_points(group=group)}
    if ":" not in name and name not in installed:
        known = ", ".join([*built_in, *installed])
        raise ConfigError(f"unknown {kind} {name!r}: choose {known}, or package.module:Class")
    try:
        return (installed.get(name) or EntryPoint(name, name, group)).load()
    except (ImportError, AttributeError, AssertionError, ValueError) as error:
        raise ConfigError(f"cannot load {kind} {name!r} ({error}): install its package") from error

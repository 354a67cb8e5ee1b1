"""Checking the settings of a whole stack, of which each node sees only its own part."""

from __future__ import annotations

import difflib
from collections.abc import Collection, Mapping
from typing import Any

from ell_core.errors import ConfigError


def check_settings(by_node: Mapping[str, Mapping[str, Any]], given: Collection[str]) -> None:
    """Refuse a `given` name that no node has, and a setting on which two nodes differ."""
    first: dict[str, tuple[str, Any]] = {}
    for node, settings in by_node.items():
        for name, value in settings.items():
            other, other_value = first.setdefault(name, (node, value))
            if value != other_value:
                raise ConfigError(
                    f"setting '{name}' is {other_value!r} for {other} but {value!r} for {node}: "
                    "set it once for all nodes, under /** in the parameter file"
                )
    for name in sorted(set(given) - set(first)):
        close = difflib.get_close_matches(name, first, n=1)
        fix = f"did you mean '{close[0]}'?" if close else "each package's README lists its own"
        raise ConfigError(f"unknown setting '{name}': {fix}")

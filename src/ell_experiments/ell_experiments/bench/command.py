"""Runs benchmark suites and prints their rows. Each has a process, so peak memory is its own."""

from __future__ import annotations

import ast
import importlib
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from ell_core.errors import ConfigError, EllError
from ell_experiments.bench.measure import Measurement, peak_memory_mib
from ell_experiments.flags import parse_flags


def suites() -> dict[str, str]:
    """Summaries by name, read from the source since importing every suite takes many seconds."""
    found = {}
    for path in sorted(Path(__file__).parent.glob("*.py")):
        module = ast.parse(path.read_text(encoding="utf-8"))
        if any(isinstance(node, ast.FunctionDef) and node.name == "run" for node in module.body):
            found[path.stem] = (ast.get_docstring(module) or "").splitlines()[0]
    return found


def bench(arguments: Sequence[str]) -> None:
    known = suites()
    if arguments[:1] in (["-h"], ["--help"]):
        print("usage: ell bench [SUITE] [settings]\n\nWith no suite, all of them in turn.\n")
        print("\n".join(f"  {name:<14}{summary}" for name, summary in known.items()))
    elif not arguments or arguments[0].startswith("-"):
        command = [sys.executable, "-m", "ell_experiments", "bench"]
        if failed := [n for n in known if subprocess.call([*command, n, *arguments])]:
            raise EllError(f"these suites failed, for the reasons above: {', '.join(failed)}")
    elif arguments[0] in known:
        _run_suite(arguments[0], arguments[1:])
    else:
        raise ConfigError(f"unknown suite {arguments[0]!r}: choose {', '.join(known)}")


def _run_suite(name: str, arguments: Sequence[str]) -> None:
    suite = importlib.import_module(f"{__package__}.{name}")
    settings = parse_flags(suite.Settings, f"ell bench {name}", arguments)
    print(f"\n## {name}\n\n| feature | case | value | unit |\n|---|---|---:|---|", flush=True)
    for row in suite.run(settings):
        _print(row)
    _print(Measurement("peak memory", "largest process", peak_memory_mib(), "MiB"))


def _print(row: Measurement) -> None:
    value = f"{row.value:,.0f}" if abs(row.value) >= 1000 else f"{row.value:.3g}"
    print(f"| {row.feature} | {row.case} | {value} | {row.unit} |", flush=True)

"""Choosing a run folder that holds no run yet. Light enough for a launch file to import."""

from __future__ import annotations

import itertools
import time
from pathlib import Path

from ell_core.errors import InputError

SUMMARY_FORMAT = 1
_RUN_ENTRIES = ("config.yaml", "summary.json", "report.html", "model")


def already_used(out: Path) -> InputError:
    return InputError(f"{out} already holds a run: choose another output folder, or move it away")


def free_run_folder(out: Path | None) -> Path:
    """`out` if nothing of a run is in it, or for None a new folder in runs/. Creates nothing."""
    if out is None:
        stamp = time.strftime("%Y-%m-%d_%H%M%S")
        names = itertools.chain([stamp], (f"{stamp}_{n}" for n in itertools.count(2)))
        return next(path for name in names if not (path := Path("runs", name)).exists())
    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is a file: give a folder for the output")
    if any((out / name).exists() for name in _RUN_ENTRIES):
        raise already_used(out)
    return out

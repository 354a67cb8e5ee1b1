"""Calling the `ell` command as a user would, with settings that make it quick."""

import json
import sys

from ell_experiments.cli import main

ELL = [sys.executable, "-m", "ell_experiments"]
CHEAP = ["--backbone", "resnet18", "--image-width", "64", "--image-height", "64"]


def ell(*words):
    return main([str(word) for word in words])


def episodes(out):
    return json.loads((out / "summary.json").read_text())["episodes"]


def refusal(capsys, *words):
    """The one line with which the command fails."""
    capsys.readouterr()
    assert ell(*words) == 2
    (line,) = capsys.readouterr().err.splitlines()
    return line

"""The `ell` command. It imports only what the chosen command needs, so help is instant."""

from __future__ import annotations

import pkgutil
import sys
from collections.abc import Sequence
from typing import NamedTuple

from ell_core.errors import ConfigError, EllError
from ell_core.threads import limit_spinning


class Command(NamedTuple):
    summary: str
    settings: str
    """Import path of its settings class, within this package."""
    function: str
    """Import path of the function that takes those settings."""


COMMANDS = {
    "run": Command("explore simulated buildings and learn", "config:RunConfig", "runner:run"),
    "replay": Command(
        "map and learn from a frame folder or a bag", "config:ReplayConfig", "replay:replay"
    ),
    "segment": Command(
        "label images with a saved model", "config:SegmentConfig", "segment:segment"
    ),
    "evaluate": Command(
        "run the paper's experiments",
        "evaluation.config:EvaluateConfig",
        "evaluation.command:evaluate",
    ),
    "train": Command(
        "train the ppo agent", "training.config:TrainConfig", "training.trainer:train"
    ),
    "export": Command("write a saved model as ONNX", "config:ExportConfig", "export:export"),
    "labels export": Command(
        "write frames for labelme or CVAT", "config:LabelsExportConfig", "exchange:export_labels"
    ),
    "labels import": Command(
        "read labels from labelme or CVAT", "config:LabelsImportConfig", "exchange:import_labels"
    ),
}
_BENCH_SUMMARY = "measure speed, memory and accuracy"
_EXIT_BAD_INPUT, _EXIT_INTERRUPTED = 2, 130


def main(arguments: Sequence[str] | None = None) -> int:
    limit_spinning()
    try:
        _dispatch(list(sys.argv[1:] if arguments is None else arguments))
    except (EllError, OSError) as error:
        print(f"ell: {' '.join(_explained(error).splitlines())}", file=sys.stderr)
        return _EXIT_BAD_INPUT
    except KeyboardInterrupt:
        print("ell: interrupted", file=sys.stderr)
        return _EXIT_INTERRUPTED
    return 0


def _explained(error: Exception) -> str:
    if not (isinstance(error, OSError) and error.strerror):
        return str(error)
    place = f"{error.filename}: " if error.filename else ""
    return f"{place}{error.strerror}: check the path, its permissions and the free disk space"


def _dispatch(words: list[str]) -> None:
    length = 2 if " ".join(words[:2]) in COMMANDS else 1
    name, arguments = " ".join(words[:length]), words[length:]
    if name in ("", "-h", "--help") or words in (["labels", "-h"], ["labels", "--help"]):
        print(_usage())
    elif name == "--version":
        from importlib.metadata import version

        print(version("embodied-lifelong-learning"))
    elif name == "bench":
        from ell_experiments.bench.command import bench

        bench(arguments)
    elif name in COMMANDS:
        from ell_experiments.flags import parse_flags

        command = COMMANDS[name]
        settings = pkgutil.resolve_name(f"{__package__}.{command.settings}")
        config = parse_flags(settings, f"ell {name}", arguments)
        pkgutil.resolve_name(f"{__package__}.{command.function}")(config)
    else:
        raise ConfigError(f"unknown command {name!r}: choose {', '.join(COMMANDS)} or bench")


def _usage() -> str:
    summaries = {name: c.summary for name, c in COMMANDS.items()} | {"bench": _BENCH_SUMMARY}
    lines = "".join(f"  {name:<15}{summary}\n" for name, summary in summaries.items())
    return (
        "usage: ell COMMAND [settings]\n\n"
        "A robot explores a building, asks for a few labels, and keeps what it learns.\n\n"
        f"{lines}\n'ell COMMAND --help' lists a command's settings."
    )

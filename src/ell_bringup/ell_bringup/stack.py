"""A stack of nodes as plain data, which launch files and the one-process mode both read.

`ros2 launch` may run outside the project's environment, so this imports only what ROS has.
"""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

MAX_PARAMS_BYTES = 2**20
CLOSING_S = 30
"""How long a node gets to save its work and exit, before it is ended by force."""


@dataclass(frozen=True)
class NodeSpec:
    """`<package>.node` holds the node's class, and is installed as the executable `name`."""

    package: str
    name: str
    class_name: str


@dataclass(frozen=True)
class Argument:
    """A launch argument. One with no default is a setting, whose node has the default."""

    name: str
    description: str
    default: str = ""


@dataclass(frozen=True)
class Stack:
    """What to start, for one set of arguments."""

    nodes: tuple[NodeSpec, ...]
    """The bridge first."""
    settings: Mapping[str, str]
    """Every node gets them all, and takes those that it has."""
    namespace: str = ""
    params_files: tuple[str, ...] = ()
    """Later ones win, and `settings` win over them all."""
    rviz: bool = False
    environment: Mapping[str, str] = field(default_factory=dict)
    own_tf: bool = False
    """The bridge publishes TF itself, within the namespace."""

    def __post_init__(self) -> None:
        """ROS passes over a section for `mapper` in silence once that node is in a namespace."""
        take_flag(dict(self.settings), "use_sim_time")
        names = {node.name for node in self.nodes} if self.namespace.strip("/") else set()
        for path in self.params_files:
            for section in read_params(Path(path)):
                if (name := section.strip("/")) in names:
                    raise ArgumentError(
                        f"section '{section}' of {path} misses its node, which is in a namespace: "
                        f"call it '/**/{name}'"
                    )

    def ros_arguments(self) -> list[str]:
        """What follows --ros-args, the same for every node."""
        settings = {"nodes": ",".join(node.name for node in self.nodes[1:]), **self.settings}
        arguments = ["-r", f"__ns:=/{self.namespace.strip('/')}"]
        for path in self.params_files:
            arguments += ["--params-file", path]
        if "use_sim_time" in settings:
            arguments += ["-p", f"use_sim_time:={take_flag(settings, 'use_sim_time')}"]
        for name, value in settings.items():
            # Quoted, so that ROS guesses no type: each setting's own class reads the text.
            # ell_ros.parameters explains the prefix.
            arguments += ["-p", f"launch.{name}:={json.dumps(value, ensure_ascii=False)}"]
        return arguments


@dataclass(frozen=True)
class Recipe:
    """A launch file: its arguments, and the stack that they give."""

    arguments: tuple[Argument, ...]
    build: Callable[[Mapping[str, str]], Stack]

    def stack(self, given: Mapping[str, str]) -> Stack:
        values = {**{argument.name: argument.default for argument in self.arguments}, **given}
        return self.build({name: value for name, value in values.items() if value != ""})


class ArgumentError(ValueError):
    """A launch argument cannot be used. The message is one line: the cause, then the fix."""


STAGES = (
    NodeSpec("ell_mapper", "mapper", "MapperNode"),
    NodeSpec("ell_planner", "planner", "PlannerNode"),
    NodeSpec("ell_perception", "perception", "PerceptionNode"),
    NodeSpec("ell_policy", "policy", "PolicyNode"),
    NodeSpec("ell_experiments", "recorder", "RecorderNode"),
)
ANNOTATOR = NodeSpec("ell_annotator", "annotator", "AnnotatorNode")


def take_flag(values: dict[str, str], name: str) -> bool:
    """Remove a true-or-false argument from `values`, and give it."""
    value = values.pop(name, "false").lower()
    if value not in ("true", "false", "1", "0"):
        raise ArgumentError(f"argument '{name}' is {value!r}: give true or false")
    return value in ("true", "1")


def take_params_files(values: dict[str, str]) -> tuple[str, ...]:
    """Remove `params_file` from `values`, and give it if it was set."""
    if "params_file" not in values:
        return ()
    path = Path(values.pop("params_file")).expanduser()
    return (str(path.absolute()),)


def read_params(path: Path) -> dict[str, dict[str, Any]]:
    """A ROS parameter file's settings, by the section that names their nodes."""
    if not path.is_file() or path.stat().st_size > MAX_PARAMS_BYTES:
        raise ArgumentError(f"params_file {path} is missing or over 1 MiB: check the path")
    try:
        sections = dict(_sections(yaml.safe_load(path.read_bytes()), ()))
    except (yaml.YAMLError, RecursionError) as error:
        reason = " ".join(str(error).split())
        raise ArgumentError(f"params_file {path} is not valid YAML ({reason}): repair it") from None
    if not sections:
        raise ArgumentError(
            f"params_file {path} has no settings for ROS: put them under '/**:', 'ros__parameters:'"
        )
    return sections


def _sections(tree: Any, names: tuple[str, ...]) -> Iterator[tuple[str, dict[str, Any]]]:
    for key, branch in tree.items() if isinstance(tree, dict) else ():
        if key == "ros__parameters" and isinstance(branch, dict):
            yield "/".join(names), branch
        else:
            yield from _sections(branch, (*names, str(key)))

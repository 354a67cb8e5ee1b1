"""Rewrite the tables of topics, services and parameters in the packages' READMEs from the nodes.

usage: tools/with_ros.sh python tools/update_readmes.py
"""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

import rclpy
from rclpy.qos import DurabilityPolicy

from ell_bringup.robot_stack import ROBOT_BRIDGE
from ell_bringup.sim_stack import SIM_BRIDGE
from ell_bringup.stack import ANNOTATOR, STAGES, NodeSpec
from ell_ros.isolation import local_discovery

NODES = (SIM_BRIDGE, ROBOT_BRIDGE, *STAGES, ANNOTATOR)
OF_EVERY_NODE = ("rcl_interfaces", "type_description_interfaces")
MARK = "<!-- What follows is written by tools/update_readmes.py. -->\n"


def readme_path(spec: NodeSpec) -> Path:
    return Path(__file__).parents[1] / "src" / spec.package / "README.md"


def readme_text(spec: NodeSpec) -> str:
    """The README as it should be. rclpy must be running."""
    node_class = getattr(import_module(f"{spec.package}.node"), spec.class_name)
    rows: set[tuple[str, str, str]] = set()
    for lockstep in ("true", "false"):
        arguments = ["--ros-args", "-r", "__ns:=/readme", "-p", f"lockstep:={lockstep}"]
        node = node_class(cli_args=arguments)
        rows.update(_interfaces(node))
        settings = type(node.config)
        node.destroy_node()
    defaults = settings().model_dump(mode="json")
    parameters = [
        (f"`{name}`", f"`{json.dumps(defaults[name])}`", " ".join(field.description.split()))
        for name, field in sorted(settings.model_fields.items())
    ]
    return "\n".join(
        [
            readme_path(spec).read_text().partition(MARK)[0] + MARK,
            f"## Topics and services of `{spec.name}`\n",
            _table(("role", "name", "type"), sorted(rows)),
            "Like every node it also uses `episode`, `node_status` and `heartbeat`. "
            "[docs/ros.md](../../docs/ros.md) says what each name means.\n",
            "## Parameters\n",
            _table(("name", "default", "meaning"), parameters),
        ]
    )


def _interfaces(node: Any) -> Iterable[tuple[str, str, str]]:
    for role, ends in (("gives", node.publishers), ("takes", node.subscriptions)):
        for end in ends:
            latched = end.qos_profile.durability == DurabilityPolicy.TRANSIENT_LOCAL
            if _package(end.msg_type) not in OF_EVERY_NODE:
                yield role, f"`{end.topic}`", _name(end.msg_type) + ", latched" * latched
    for role, ends in (("serves", node.services), ("calls", node.clients)):
        for end in ends:
            if _package(end.srv_type) not in OF_EVERY_NODE:
                yield role, f"`{end.srv_name}`", _name(end.srv_type)


def _package(kind: type) -> str:
    return kind.__module__.partition(".")[0]


def _name(kind: type) -> str:
    return f"{_package(kind)}/{kind.__name__}"


def _table(head: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [head, ["---"] * len(head), *rows]
    return "".join(f"| {' | '.join(c.replace('|', '/') for c in line)} |\n" for line in lines)


if __name__ == "__main__":
    os.environ.update(local_discovery())
    rclpy.init()
    for each in NODES:
        readme_path(each).write_text(readme_text(each))

"""ROS parameters from a config class."""

from __future__ import annotations

from typing import Any, TypeVar, get_args, get_origin

from rcl_interfaces.msg import ParameterDescriptor
from rclpy.node import Node

from ell_core.config import Config

C = TypeVar("C", bound=Config)

_OF_ROS = ("use_sim_time", "start_type_description_service", "qos_overrides.")
_FROM_LAUNCH = "launch."
"""Marks a launch argument, which wins over parameter files. Under one name it might not: where two
values differ in type, rcl keeps both, and rclpy takes a number before a text."""


def declare_settings(node: Node, config_class: type[C]) -> tuple[C, list[str]]:
    """Validate the node's parameters, and declare every setting as a read-only one.

    The node must have declared its overrides automatically. Those that `config_class` lacks may be
    meant for another node, and are returned by name.
    """
    given = {
        name: parameter.value
        for name, parameter in node.get_parameters_by_prefix("").items()
        if not name.startswith(_OF_ROS)
    }
    for name in list(given):
        node.undeclare_parameter(name)
        if name.startswith(_FROM_LAUNCH):
            given[name.removeprefix(_FROM_LAUNCH)] = given.pop(name)
    fields = config_class.model_fields
    values = {
        name: _as_setting(value, fields[name].annotation)
        for name, value in given.items()
        if name in fields and value is not None
    }
    config = config_class.parse(values)
    for name, value in config.model_dump(mode="json").items():
        descriptor = ParameterDescriptor(
            description=fields[name].description or "", read_only=True, dynamic_typing=True
        )
        node.declare_parameter(name, value, descriptor, ignore_override=True)
    return config, [name for name in given if name not in fields]


def _as_setting(value: Any, annotation: Any) -> Any:
    """Launch arguments are all text, and ROS has no None: an empty text stands for it."""
    kinds = (annotation, *get_args(annotation))
    if value == "" and type(None) in kinds:
        return None
    if any(get_origin(kind) is tuple for kind in kinds):
        if isinstance(value, str):
            return [item for part in value.strip("[]").split(",") if (item := part.strip(" '\""))]
        return [value] if isinstance(value, int | float) else list(value)
    return value

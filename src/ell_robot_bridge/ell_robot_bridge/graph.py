"""A snapshot of the ROS graph, as the plain data that `diagnosis` reads."""

from __future__ import annotations

from collections.abc import Iterable
from importlib import import_module
from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, ReliabilityPolicy

from ell_core.errors import ConfigError
from ell_robot_bridge.diagnosis import Endpoint, Graph
from ell_robot_bridge.streams import Source


def endpoints(infos: Iterable[Any]) -> list[Endpoint]:
    return [
        Endpoint(
            info.topic_type,
            info.qos_profile.reliability == ReliabilityPolicy.RELIABLE,
            info.qos_profile.durability == DurabilityPolicy.TRANSIENT_LOCAL,
        )
        for info in infos
    ]


def publishers(node: Node, sources: Iterable[Source]) -> Graph:
    """Those of the sources' topics, by the names that the settings give them."""
    return {
        source.topic: endpoints(
            node.get_publishers_info_by_topic(node.resolve_topic_name(source.topic))
        )
        for source in sources
    }


def alternatives(node: Node) -> Graph:
    """Every sensor topic that something outside the stack publishes."""
    return {
        topic: endpoints(
            info
            for info in node.get_publishers_info_by_topic(topic)
            if info.node_namespace != node.get_namespace()
        )
        for topic, types in node.get_topic_names_and_types()
        if types[0].startswith("sensor_msgs/")
    }


def message_class(type_name: str) -> type:
    package, _, name = type_name.split("/")
    try:
        return getattr(import_module(f"{package}.msg"), name)
    except ImportError:
        raise ConfigError(f"{type_name} is not installed: install its package") from None

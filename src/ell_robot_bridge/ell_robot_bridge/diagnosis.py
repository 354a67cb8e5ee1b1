"""Explaining a silent topic, or a deaf base, from what the ROS graph shows."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from ell_core.errors import ConfigError
from ell_robot_bridge import topics
from ell_robot_bridge.config import RobotBridgeConfig
from ell_robot_bridge.streams import Source, Stream

TWIST, TWIST_STAMPED = "geometry_msgs/msg/Twist", "geometry_msgs/msg/TwistStamped"
_SUGGESTIONS = 6


@dataclass(frozen=True)
class Endpoint:
    """Another node's publisher or subscription."""

    type: str
    reliable: bool = True
    latched: bool = False


Graph = Mapping[str, Sequence[Endpoint]]
"""Publishers by topic."""


def matched(source: Source, publishers: Sequence[Endpoint]) -> Source | None:
    """The source with one type and one reliability; None until a publisher shows which."""
    if len(source.types) == 1 and source.reliable is not None:
        return source
    suitable = [publisher for publisher in publishers if publisher.type in source.types]
    if not suitable:
        return None
    reliable = all(p.reliable for p in suitable) if source.reliable is None else source.reliable
    return replace(source, types=(suitable[0].type,), reliable=reliable)


def qos_mismatch(source: Source, publishers: Sequence[Endpoint]) -> str | None:
    if source.latched and not all(p.latched and p.reliable for p in publishers):
        return (
            f"QoS mismatch: a publisher of {source.topic} is not reliable and transient local, so "
            "it is not heard: publish with a static transform broadcaster"
        )
    if source.reliable and not all(p.reliable for p in publishers):
        return f"QoS mismatch: {source.topic} is best effort: set camera_qos to best_effort"
    return None


def explain_silence(stream: Stream, source: Source, graph: Graph) -> str:
    """Why nothing arrives, and what to do."""
    publishers = graph.get(source.topic, ())
    if not publishers:
        alike = {topics.IMAGE, topics.COMPRESSED_IMAGE}
        wanted = alike if alike & set(source.types) else set(source.types)
        others = sorted(t for t, ends in graph.items() if any(e.type in wanted for e in ends))
        fix = f"set {stream.value} to one of {', '.join(others[:_SUGGESTIONS])}"
        return (
            f"nothing publishes {source.topic}: start its driver, or "
            f"{fix if others else 'check that ROS_DOMAIN_ID and the network are the same'}"
        )
    if not any(publisher.type in source.types for publisher in publishers):
        return (
            f"{source.topic} carries {publishers[0].type}, not {' or '.join(source.types)}: "
            f"set {stream.value} to another topic"
        )
    if mismatch := qos_mismatch(source, publishers):
        return mismatch
    fix = "check its driver and the network"
    if topics.IMAGE in source.types:
        fix += "; if large images get lost, use the compressed topic or a reliable publisher"
    return f"{source.topic} has a publisher, but nothing arrives: {fix}"


def velocity_type(config: RobotBridgeConfig, listeners: Sequence[Endpoint]) -> str:
    """The message type that the base takes; a `ConfigError` says why it would not hear us."""
    topic = config.cmd_vel_topic
    wanted = {"twist": {TWIST}, "twist_stamped": {TWIST_STAMPED}, "auto": {TWIST, TWIST_STAMPED}}
    if not listeners:
        raise ConfigError(f"nothing listens on {topic}: start the base, or set cmd_vel_topic")
    suitable = [end for end in listeners if end.type in wanted[config.cmd_vel_type]]
    if not suitable:
        raise ConfigError(
            f"the base takes {listeners[0].type} on {topic}: set cmd_vel_type or cmd_vel_topic"
        )
    if len({end.type for end in suitable}) > 1:
        raise ConfigError(f"{topic} has listeners of both types: set cmd_vel_type to the base's")
    if all(end.latched for end in suitable):
        raise ConfigError(
            f"QoS mismatch: {topic} is read as transient local, which would replay old commands: "
            "make the base's subscription volatile"
        )
    return suitable[0].type


class News:
    """Keeps a problem that lasts from filling the log."""

    def __init__(self) -> None:
        self._told: set[str] = set()

    def among(self, lines: Sequence[str]) -> list[str]:
        """The lines that the last call did not have, apart from their figures."""
        by_gist = {re.sub(r"[\d.]+", "", line): line for line in lines}
        told, self._told = self._told, set(by_gist)
        return [line for gist, line in by_gist.items() if gist not in told]

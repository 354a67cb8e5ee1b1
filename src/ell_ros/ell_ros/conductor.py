"""The bridge leads a run: it gathers the nodes, checks their settings, and calls the episodes."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping
from typing import Any

from ell_interfaces.msg import Episode

from ell_core.actions import EndReason
from ell_core.classes import ClassList
from ell_ros import qos
from ell_ros.agreement import check_settings
from ell_ros.messages import classes_message
from ell_ros.stack_node import StackNode

REMINDER_S = 20.0
FAREWELL_S = 3.0
"""How long the bridge stays for its last message to get through."""


class Conductor:
    """Create it in the bridge's `__init__`. Its methods block, so call them from `run`."""

    def __init__(self, node: StackNode[Any]) -> None:
        self._node = node
        self._names = [node.get_name(), *node.config.nodes]
        self._events = node.advertise(Episode, "episode", qos.LATCHED)
        self._sequence = 0

    def gather(self) -> None:
        """Wait until every node is up. Refuses settings that none knows, or on which two differ."""
        node = self._node
        self.wait_for(lambda name: name in node.statuses)
        statuses = [node.statuses[name] for name in self._names]
        check_settings(
            {status.node: json.loads(status.settings_json) for status in statuses},
            {name for status in statuses for name in status.other_settings},
        )

    def begin_episode(
        self,
        scene: str,
        classes: ClassList | None = None,
        source: Mapping[str, str | int] | None = None,
        *,
        has_truth: bool = False,
    ) -> None:
        """Returns when every node is ready for the first `action_result`."""
        event = Episode(event=Episode.STARTED, scene=scene, has_truth=has_truth)
        event.classes, event.source_json = classes_message(classes), json.dumps(dict(source or {}))
        self._publish(event)
        self.wait_for(self._has_confirmed)

    def end_episode(self, reason: EndReason) -> None:
        """Returns when the episode's folder is written."""
        self._publish(Episode(event=Episode.ENDED, end_reason=reason.value))
        self.wait_for(self._has_confirmed)

    def finish(self) -> None:
        """Let the nodes exit."""
        self._publish(Episode(event=Episode.FINISHED))
        self._node.wait_until(lambda: all(map(self._has_confirmed, self._names)), FAREWELL_S)

    def wait_for(self, is_done: Callable[[str], bool]) -> None:
        """Wait until something holds of each node, and now and then say which are late."""
        while not self._node.wait_until(lambda: all(map(is_done, self._names)), REMINDER_S):
            late = ", ".join(name for name in self._names if not is_done(name))
            self._node.get_logger().info(f"waiting for {late}")

    def _publish(self, event: Episode) -> None:
        self._sequence += 1
        event.sequence, event.nodes = self._sequence, self._names
        self._events.publish(event)
        self._node.confirm(event)

    def _has_confirmed(self, name: str) -> bool:
        return bool(self._node.statuses[name].sequence >= self._sequence)

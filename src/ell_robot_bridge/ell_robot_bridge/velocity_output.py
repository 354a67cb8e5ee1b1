"""Publishing velocities in the message type that the base listens to."""

from __future__ import annotations

from typing import Any

from geometry_msgs.msg import Twist, TwistStamped
from rclpy.publisher import Publisher
from rclpy.qos import QoSProfile

from ell_core.errors import ConfigError
from ell_robot_bridge.diagnosis import TWIST, velocity_type
from ell_robot_bridge.graph import endpoints
from ell_robot_bridge.motion import VelocityDrive
from ell_ros.stack_node import StackNode

_NEWEST_ONLY = QoSProfile(depth=1)
"""Reliable, which every base hears; a command that is resent is never an old one."""


class VelocityOutput(VelocityDrive):
    def __init__(self, node: StackNode[Any]) -> None:
        self._node = node
        self._publisher: Publisher | None = None
        self._problem: str | None = "the base has not been found yet"
        self.base_frame = ""
        super().__init__(self._publish, lambda: self._problem)

    def survey(self) -> None:
        """Look for the base in the graph. The publisher is made once its type is known."""
        node, topic = self._node, self._node.config.cmd_vel_topic
        listeners = endpoints(node.get_subscriptions_info_by_topic(node.resolve_topic_name(topic)))
        try:
            kind = Twist if velocity_type(node.config, listeners) == TWIST else TwistStamped
        except ConfigError as error:
            self._problem = str(error)
            return
        self._publisher = self._publisher or node.advertise(kind, topic, _NEWEST_ONLY)
        changed = self._publisher.msg_type is not kind
        self._problem = f"the type of {topic} has changed: launch again" if changed else None

    def _publish(self, speed_m_s: float, turn_rad_s: float) -> None:
        assert self._publisher, "a missing base is a fault, so no move has begun"
        twist = Twist()
        twist.linear.x, twist.angular.z = speed_m_s, turn_rad_s
        if self._publisher.msg_type is Twist:
            self._publisher.publish(twist)
            return
        stamped = TwistStamped(twist=twist)
        stamped.header.stamp = self._node.get_clock().now().to_msg()
        stamped.header.frame_id = self.base_frame
        self._publisher.publish(stamped)

"""The stack's QoS profiles. Both ends of a topic use the same one."""

from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

STREAM = QoSProfile(depth=2)
"""Frames and pictures: reliable, so that lockstep loses none, and shallow, so that none pile up."""
EVENTS = QoSProfile(depth=100)
"""Small messages that must all arrive."""
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
"""State, which a late subscriber gets too."""
LATCHED_QUEUE = QoSProfile(depth=32, durability=DurabilityPolicy.TRANSIENT_LOCAL)
"""The recent past, which a late subscriber gets too."""
HEARTBEAT = QoSProfile(depth=20, reliability=ReliabilityPolicy.BEST_EFFORT)

"""The simulated base on real ROS topics, with the controls that its user would have."""

from __future__ import annotations

import os
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseStamped, Twist
from rclpy.context import Context
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import qos_profile_sensor_data
from rosgraph_msgs.msg import Clock
from std_msgs.msg import String
from std_srvs.srv import Trigger

from ell_experiments.simulated_base.drivers import SOURCES, Hardware, SimulatedBase
from ell_robot_bridge.graph import message_class
from ell_robot_bridge.streams import Stream
from ell_ros import qos
from ell_ros.host import DDS_PROFILE
from ell_ros.poses import NS_PER_S, stamp_ns
from ell_sim_bridge.world import World

STEP_S = 1 / 30
STACK = "/ell"
_COMMAND_LAG_S = 0.06
_HURRY = 5
_PATIENCE_S = 1.0
"""Simulated time waits at most this long for the bridge at any step."""


@contextmanager
def base_on_ros(
    world: World, hardware: Hardware, *, simulated_time: bool, twist: type = Twist
) -> Iterator[BaseOnRos]:
    """`twist` is the message type that the base listens to."""
    os.environ.setdefault("FASTRTPS_DEFAULT_PROFILES_FILE", str(DDS_PROFILE))
    context = Context()
    context.init()
    try:
        robot = BaseOnRos(world, hardware, context, simulated_time, twist)
        try:
            yield robot
        finally:
            robot.node.destroy_node()
    finally:
        context.shutdown()


class BaseOnRos:
    """Nothing happens between calls of `run`.

    With `simulated_time` it publishes /clock and waits for the bridge, so that a slow computer
    changes nothing but the waiting.
    """

    def __init__(
        self, world: World, hardware: Hardware, context: Context, simulated_time: bool, twist: type
    ) -> None:
        start_s = 100.0 if simulated_time else time.time()
        self.base = SimulatedBase(world, hardware, lambda name: message_class(name)(), start_s)
        self.body = self.base.body
        self._pace_s = STEP_S
        self.each_step: list[Callable[[], None]] = []
        self.state = ""
        self.diagnostics = ""
        self.commands: list[Twist] = []
        self._simulated_time = simulated_time
        self._commanded_s = self._published_s = 0.0
        self._halves: deque[int] = deque(maxlen=8)
        self._pairs_s = deque([0.0], maxlen=2)

        self.node = node = rclpy.create_node("simulated_base", context=context)
        self._executor = SingleThreadedExecutor(context=context)
        self._executor.add_node(node)
        absent = {Stream.SCAN: not hardware.laser, Stream.BUMPER: not hardware.bumper}
        self._topics = {
            stream: node.create_publisher(
                message_class(source.types[0]),
                source.topic,
                qos.LATCHED if source.latched else qos_profile_sensor_data,
            )
            for stream, source in SOURCES.items()
            if not absent.get(stream)
        }
        self._clients = {
            name: node.create_client(Trigger, f"{STACK}/{name}")
            for name in ("start", "pause", "stop")
        }
        self._clock = node.create_publisher(Clock, "/clock", 1)
        self._topics[Stream.TF_STATIC].publish(self.base.static_transforms())
        node.create_subscription(twist, "/cmd_vel", self._obey, qos_profile_sensor_data)
        node.create_subscription(PoseStamped, f"{STACK}/base_pose", self._note_frame, qos.STREAM)
        node.create_subscription(String, f"{STACK}/run_state", self._note_state, qos.LATCHED)
        node.create_subscription(DiagnosticArray, "/diagnostics", self._note_report, qos.EVENTS)

    def run(self, seconds: float, until: Callable[[], object] = lambda: False) -> float:
        """Let the robot's time pass, and give how much did."""
        if not self._simulated_time:
            self.base.now_s = time.time()
        begin_s = self.base.now_s
        while self.base.now_s < begin_s + seconds and not until():
            self._step()
        return self.base.now_s - begin_s

    def wait(self, seconds: float, until: Callable[[], object]) -> bool:
        """Listen while the robot's drivers are off, which leaves the cores to starting nodes."""
        self._spin(time.monotonic() + seconds, until)
        return bool(until())

    def hurry(self, seconds: float, until: Callable[[], object] = lambda: False) -> float:
        """`run`, faster than real time if that is simulated."""
        self._pace_s = STEP_S / _HURRY if self._simulated_time else STEP_S
        try:
            return self.run(seconds, until)
        finally:
            self._pace_s = STEP_S

    def send(self, name: str, kind: Any = Trigger, **fields: Any) -> Any:
        """Send a request to a service of the stack, and give its future."""
        if name not in self._clients:
            self._clients[name] = self.node.create_client(kind, f"{STACK}/{name}")
        self.run(60, until=self._clients[name].service_is_ready)
        return self._clients[name].call_async(kind.Request(**fields))

    def call(self, name: str, kind: Any = Trigger, **fields: Any) -> Any:
        """The same, and wait for the answer while the robot goes on."""
        future = self.send(name, kind, **fields)
        self.run(60, until=future.done)
        if not future.done():
            raise TimeoutError(f"{name} did not answer")
        return future.result()

    def start(self, patience_s: float = 120.0) -> None:
        """Ask until the bridge has all that it needs."""
        deadline_s = time.monotonic() + patience_s
        while not (answer := self.call("start")).success:
            if time.monotonic() > deadline_s:
                raise TimeoutError(f"the robot does not start: {answer.message}")
            self.run(0.3)

    def _step(self) -> None:
        base, began_s = self.base, time.monotonic()
        arrived = base.advance(STEP_S if self._simulated_time else time.time() - base.now_s)
        if self._simulated_time:
            clock = Clock()
            clock.clock.sec, clock.clock.nanosec = divmod(round(base.now_s * NS_PER_S), NS_PER_S)
            self._clock.publish(clock)
        for stream, message in arrived:
            self._topics[stream].publish(message)
            if stream in (Stream.COLOUR, Stream.DEPTH):
                self._note_image(stamp_ns(message.header.stamp))
        for callback in self.each_step:
            callback()
        self._spin(began_s + self._pace_s, lambda: False)
        if self._simulated_time:
            self._spin(began_s + _PATIENCE_S, self._bridge_has_caught_up)

    def _spin(self, deadline_s: float, done: Callable[[], object]) -> None:
        """Serve callbacks until `done` or the deadline, and a few more if they are waiting."""
        for _ in range(4):
            self._executor.spin_once(0)
        while not done() and (left_s := deadline_s - time.monotonic()) > 0:
            self._executor.spin_once(left_s)

    def _bridge_has_caught_up(self) -> bool:
        if self.state != "running" or self.base.muted:
            return True
        driving = bool(self.commands) and self.commands[-1] != Twist()
        late = driving and self.base.now_s - self._commanded_s > _COMMAND_LAG_S
        return not late and self._published_s >= self._pairs_s[0]

    def _note_image(self, time_ns: int) -> None:
        if time_ns in self._halves:
            self._pairs_s.append(time_ns / NS_PER_S)
        self._halves.append(time_ns)

    def _obey(self, message: Any) -> None:
        twist = getattr(message, "twist", message)
        self.commands.append(twist)
        self._commanded_s = self.base.now_s
        self.body.command(twist.linear.x, twist.angular.z)

    def _note_frame(self, message: PoseStamped) -> None:
        self._published_s = stamp_ns(message.header.stamp) / NS_PER_S

    def _note_state(self, message: String) -> None:
        self.state = message.data

    def _note_report(self, message: DiagnosticArray) -> None:
        self.diagnostics = "\n".join(status.message for status in message.status)

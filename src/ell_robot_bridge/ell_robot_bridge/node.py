"""The `robot_bridge` node: the robot's topics in, the stack's frames out, and actions to the base.

Sensors and the control loop run in callbacks, under one lock. The node's own thread publishes
frames and leads the episode, so no wait for another node can delay a stop.
"""

from __future__ import annotations

import threading
import time
from collections.abc import Callable
from functools import partial
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from ell_interfaces import msg
from geometry_msgs.msg import PoseStamped
from nav_msgs.msg import Path
from rclpy.clock import Clock, ClockType
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import String
from std_srvs.srv import Trigger

from ell_core.actions import Action, EndReason
from ell_robot_bridge import graph, optics
from ell_robot_bridge.bridge import TICK_S, Bridge, Sighting
from ell_robot_bridge.config import RobotBridgeConfig
from ell_robot_bridge.diagnosis import Graph, News, matched
from ell_robot_bridge.motion import BRAKE_S, Drive
from ell_robot_bridge.pilot import RunState
from ell_robot_bridge.streams import Stream
from ell_robot_bridge.velocity_output import VelocityOutput
from ell_ros import host, qos
from ell_ros.clouds import points_message
from ell_ros.conductor import Conductor
from ell_ros.corrections import fill_correction
from ell_ros.frames import FramePublisher
from ell_ros.messages import MAP_FRAME, result_message
from ell_ros.poses import NS_PER_S
from ell_ros.stack_node import StackNode

REPORT_S = 1.0


class RobotBridgeNode(StackNode[RobotBridgeConfig]):
    def __init__(self, **options: Any) -> None:
        super().__init__("robot_bridge", RobotBridgeConfig, **options)
        optics.warm_up()
        self._drive = self._make_drive()
        self._bridge = Bridge(self.config, self._drive, self._now_s, time.monotonic)
        self._lock = threading.Lock()
        self._sighting: Sighting | None = None
        self._end_reason: EndReason | None = None
        self._subscribed: set[Stream] = set()
        self._news = News()
        self._state: RunState | None = None

        self._conductor = Conductor(self)
        self._frames = FramePublisher(self)
        self._results = self.advertise(msg.ActionResult, "action_result", qos.EVENTS)
        self._corrections = self.advertise(Path, "map_correction", qos.EVENTS)
        self._scans = self.advertise(PointCloud2, "scan_points", qos.STREAM)
        self._run_state = self.advertise(String, "run_state", qos.LATCHED)
        self._diagnostics = self.advertise(DiagnosticArray, "/diagnostics", qos.EVENTS)
        self.listen(msg.Action, "action", self._locked(self._on_action), qos.EVENTS)
        self.listen(String, "heartbeat", self._locked(self._on_heartbeat), qos.HEARTBEAT)
        self._subscribe_to_robot({}, self.listen)
        for request in (self._bridge.start, self._bridge.pause, self._bridge.stop):
            self.create_service(Trigger, request.__name__, self._locked(self._serve, request))
        self.create_timer(TICK_S, self._locked(self._tick))
        # Reports go by the steady clock, so that a silent /clock is explained too.
        steady = Clock(clock_type=ClockType.STEADY_TIME)
        self.create_timer(REPORT_S, self._locked(self._report), clock=steady)
        self._announce_state()

    def run(self) -> None:
        self._conductor.gather()
        if self._await_sighting():
            self._conductor.begin_episode(self.config.building, source={"backend": "robot"})
            self._results.publish(result_message(None, self._publish_sighting()))
            while self._await_sighting():
                self._publish_sighting()
            self._conductor.end_episode(self._end_reason or EndReason.INTERRUPTED)
        self._conductor.finish()

    def close(self) -> None:
        with self._lock:
            self._bridge.stop()
            self._announce_state()
        time.sleep(BRAKE_S)

    def _await_sighting(self) -> bool:
        """False once the run is over."""
        self.wait_until(lambda: self._sighting or self._state is RunState.STOPPED)
        return self._state is not RunState.STOPPED

    def _make_drive(self) -> Drive | None:
        if self.config.passive:
            return None
        if self.config.drive == "velocity":
            return VelocityOutput(self)
        from ell_robot_bridge.nav2_drive import Nav2Drive  # needs nav2_msgs

        return Nav2Drive(self)

    def _now_s(self) -> float:
        return float(self.get_clock().now().nanoseconds / NS_PER_S)

    def _locked(self, callback: Callable[..., Any], *first: Any) -> Callable[..., Any]:
        def call(*arguments: Any) -> Any:
            with self._lock:
                return callback(*first, *arguments)

        return call

    def _subscribe_to_robot(self, published: Graph, subscribe: Callable[..., None]) -> None:
        for stream, wanted in self._bridge.sources.items():
            source = matched(wanted, published.get(wanted.topic, ()))
            if stream in self._subscribed or source is None:
                continue
            self._bridge.sources[stream] = source
            profile = QoSProfile(
                depth=source.depth,
                reliability=ReliabilityPolicy["RELIABLE" if source.reliable else "BEST_EFFORT"],
                durability=DurabilityPolicy["TRANSIENT_LOCAL" if source.latched else "VOLATILE"],
            )
            store = self._locked(self._on_sensor, stream)
            subscribe(graph.message_class(source.types[0]), source.topic, store, profile)
            self._subscribed.add(stream)

    def _on_sensor(self, stream: Stream, message: Any) -> None:
        self._bridge.receive(stream, message)
        if sighting := self._bridge.poll():
            self._sighting = sighting.replacing(self._sighting)

    def _on_heartbeat(self, message: String) -> None:
        if message.data != self.get_name():
            self._bridge.heartbeats.beat(message.data)

    def _on_action(self, message: msg.Action) -> None:
        if not message.end_reason:
            self._bridge.pilot.request(Action(message.action))
        else:
            self._end_reason = EndReason(message.end_reason)
            self._bridge.stop()

    def _serve(self, request: Callable[[], str | None], _: Any, response: Any) -> Any:
        refusal = request()
        self._announce_state()
        response.success, response.message = not refusal, refusal or self._bridge.pilot.state.value
        if refusal:
            self.get_logger().warning(f"not starting: {refusal}")
        return response

    def _tick(self) -> None:
        if self.stopping.is_set():
            self._bridge.stop()
        self._bridge.tick()
        self._announce_state()

    def _announce_state(self) -> None:
        if (state := self._bridge.pilot.state) is not self._state:
            self._state = state
            self._run_state.publish(String(data=state.value))
            self.get_logger().info(self._bridge.pilot.summary)
            self.notify()

    def _report(self) -> None:
        published = graph.publishers(self, self._bridge.sources.values())
        self._subscribe_to_robot(published, self.subscribe)
        if isinstance(self._drive, VelocityOutput):
            self._drive.base_frame = self._bridge.base_frame
            self._drive.survey()
        faults = self._bridge.faults()
        problems = self._bridge.diagnose(
            {**(graph.alternatives(self) if faults else {}), **published}
        )
        status = partial(DiagnosticStatus, hardware_id=self.get_fully_qualified_name())
        report = DiagnosticArray()
        report.header.stamp = self.get_clock().now().to_msg()
        report.status = [
            status(
                name="robot_bridge: motion",
                level=DiagnosticStatus.WARN if faults else DiagnosticStatus.OK,
                message="; ".join([self._bridge.pilot.summary, *faults]),
            ),
            status(
                name="robot_bridge: setup",
                level=DiagnosticStatus.ERROR if problems else DiagnosticStatus.OK,
                message="\n".join(problems) or "no problem found",
            ),
        ]
        self._diagnostics.publish(report)
        holds = faults if self._state is RunState.RUNNING else []
        for line in self._news.among([*problems, *(f"holding still: {hold}" for hold in holds)]):
            self.get_logger().warning(line)

    def _publish_sighting(self) -> int:
        """Give the frame's stamp."""
        with self._lock:
            sighting, self._sighting = self._sighting, None
        assert sighting
        time_ns = sighting.frame.stamp_ns
        for correction in sighting.corrections:
            path = Path()
            fill_correction(path, correction, MAP_FRAME, PoseStamped)
            self._corrections.publish(path)
        self._frames.publish(sighting.frame)
        if sighting.scan_map_m is not None:
            self._scans.publish(points_message(sighting.scan_map_m, time_ns))
        if sighting.result:
            self._results.publish(result_message(sighting.result, time_ns))
        return time_ns


def main() -> None:
    host.main(RobotBridgeNode)


if __name__ == "__main__":
    main()

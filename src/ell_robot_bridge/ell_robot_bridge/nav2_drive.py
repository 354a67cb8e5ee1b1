"""Moves through Nav2's `spin` and `drive_on_heading` actions."""

from __future__ import annotations

from typing import Any

from action_msgs.msg import GoalStatus
from rclpy.action import ActionClient
from rclpy.duration import Duration
from rclpy.task import Future

from ell_core.actions import Action, Outcome
from ell_core.errors import ConfigError
from ell_core.pose import Pose
from ell_robot_bridge.motion import Move
from ell_ros.stack_node import StackNode

try:
    from nav2_msgs.action import DriveOnHeading, Spin
except ImportError:
    raise ConfigError("drive is nav2, but nav2_msgs is missing: install Nav2") from None


class _Goal:
    """One goal, which can be cancelled even before the server has accepted it."""

    def __init__(self, client: ActionClient, goal: Any) -> None:
        self.succeeded: bool | None = None
        self._handle: Any = None
        self._cancelled = False
        client.send_goal_async(goal).add_done_callback(self._answered)

    def cancel(self) -> None:
        # The flag comes first: the answer arrives on another thread, and one of us must see both.
        already, self._cancelled = self._cancelled, True
        if self._handle and not already and self.succeeded is None:
            self._handle.cancel_goal_async()

    def _answered(self, future: Future) -> None:
        self._handle = future.result()
        if not self._handle.accepted:
            self.succeeded = False
            return
        self._handle.get_result_async().add_done_callback(self._ended)
        if self._cancelled:
            self._handle.cancel_goal_async()

    def _ended(self, future: Future) -> None:
        self.succeeded = future.result().status == GoalStatus.STATUS_SUCCEEDED


class Nav2Drive:
    """A `Drive`. It reads only a goal's status, since Humble's results have no error code."""

    def __init__(self, node: StackNode[Any]) -> None:
        self._prefix = node.config.nav2_namespace.rstrip("/")
        self._spin = ActionClient(node, Spin, f"{self._prefix}/spin")
        self._forward = ActionClient(node, DriveOnHeading, f"{self._prefix}/drive_on_heading")
        self._move: Move | None = None
        self._goal: _Goal | None = None

    def problem(self) -> str | None:
        if self._spin.server_is_ready() and self._forward.server_is_ready():
            return None
        return (
            f"nothing serves {self._prefix}/spin and {self._prefix}/drive_on_heading: start "
            "Nav2's behavior_server, or set nav2_namespace"
        )

    def advance(self, move: Move, base: Pose, now_s: float) -> Outcome | None:
        if move is not self._move or self._goal is None:
            self._move, self._goal = move, self._send(move)
        if self._goal.succeeded is None:
            return None
        return Outcome.DONE if self._goal.succeeded else move.failure

    def rest(self, now_s: float) -> None:
        if self._goal:
            self._goal.cancel()

    def _send(self, move: Move) -> _Goal:
        """The time allowance ends a goal even if this process is killed."""
        allowance = Duration(seconds=move.allowance_s).to_msg()
        if move.action is not Action.FORWARD:
            return _Goal(self._spin, Spin.Goal(target_yaw=move.turn_rad, time_allowance=allowance))
        goal = DriveOnHeading.Goal(speed=move.config.max_speed_m_s, time_allowance=allowance)
        goal.target.x = move.distance_m
        return _Goal(self._forward, goal)

"""Nav2's `spin` and `drive_on_heading` as real action servers that move a simulated base."""

import math

from nav2_msgs.action import DriveOnHeading, Spin
from rclpy.action import ActionServer, CancelResponse
from rclpy.task import Future

from ell_core.pose import wrap_angle

TURN_RAD_S = 0.4


class BehaviourServer:
    def __init__(self, robot):
        self._body = robot.body
        self.collision_ahead = False
        self.cancelled = 0
        self._cycle = Future()
        robot.each_step.append(self._next_cycle)
        self._servers = [
            ActionServer(
                robot.node, kind, name, run, cancel_callback=lambda _: CancelResponse.ACCEPT
            )
            for kind, name, run in (
                (Spin, "/spin", self._spin),
                (DriveOnHeading, "/drive_on_heading", self._drive),
            )
        ]

    def _next_cycle(self):
        ended, self._cycle = self._cycle, Future()
        ended.set_result(None)

    async def _spin(self, handle):
        start_rad, goal_rad = self._body.odometry.yaw_rad, handle.request.target_yaw

        def arrived():
            return abs(wrap_angle(self._body.odometry.yaw_rad - start_rad)) >= abs(goal_rad)

        await self._move(handle, (0, math.copysign(TURN_RAD_S, goal_rad)), arrived)
        return Spin.Result()

    async def _drive(self, handle):
        start, goal = self._body.odometry, handle.request

        def arrived():
            return start.polar(self._body.odometry.xy_m)[0] >= goal.target.x

        await self._move(handle, (goal.speed, 0), arrived)
        return DriveOnHeading.Result(error_code=723 if self.collision_ahead else 0)

    async def _move(self, handle, speeds, arrived):
        assert handle.request.time_allowance.sec > 0, "zero would mean no time-out"
        while not (arrived() or handle.is_cancel_requested or self.collision_ahead):
            self._body.command(*speeds)
            await self._cycle
        self._body.command(0, 0)
        if handle.is_cancel_requested:
            self.cancelled += 1
            handle.canceled()
        elif self.collision_ahead:
            handle.abort()
        else:
            handle.succeed()

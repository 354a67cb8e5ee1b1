"""The planner as a node. It plans once for each action's result."""

from __future__ import annotations

from typing import Any

import numpy as np
from ell_interfaces import msg
from geometry_msgs.msg import PointStamped
from nav_msgs.msg import OccupancyGrid, Path

from ell_core.frame import Viewpoint
from ell_core.outputs import MapState, Plan
from ell_core.pose import Pose
from ell_planner.config import PlannerConfig
from ell_planner.planner import Planner
from ell_ros import host, messages, qos
from ell_ros.config import NodeConfig
from ell_ros.frames import pose_message
from ell_ros.messages import stamp_of
from ell_ros.stack_node import StackNode
from ell_ros.sync import ExactSync


class Settings(PlannerConfig, NodeConfig):
    """Settings of the planner's node."""


class PlannerNode(StackNode[Settings]):
    def __init__(self, **options: Any) -> None:
        super().__init__("planner", Settings, **options)
        self._planner = Planner(self.config)
        self._sync = ExactSync(("map", "frontiers"))
        self._newest: dict[str, Any] = {}
        self._answered_ns = -1

        self.listen(OccupancyGrid, "map", lambda m: self._receive("map", m, m), qos.LATCHED)
        self.listen(
            msg.Frontiers, "frontiers", lambda m: self._receive("frontiers", m, m.view), qos.LATCHED
        )
        self._plan = self.advertise(msg.Plan, "plan", qos.EVENTS)
        self._path = self.advertise(Path, "path", qos.STREAM)
        self._local_goal = self.advertise(PointStamped, "local_goal", qos.STREAM)

    def begin_episode(self, event: msg.Episode) -> None:
        self._planner.reset()

    def has_work(self) -> bool:
        results = self._newest["frontiers"].result if self._newest else []
        return bool(results) and stamp_of(results[0]) != self._answered_ns

    def work(self) -> None:
        newest = self._newest
        frontiers = newest["frontiers"]
        self._answered_ns = stamp_of(frontiers.result[0])
        state = MapState(
            messages.read_grid(newest["map"], frontiers.cell_m),
            np.array(frontiers.cells_rc, np.int32).reshape(-1, 2),
            frontiers.explored_m2,
        )
        view = messages.read_viewpoint(frontiers.view)
        with self.timed("planner"):
            plan = self._planner.update(state, view, messages.read_result(frontiers.result[0]))
        self._plan.publish(messages.plan_message(plan, frontiers))
        self._show(plan, view)

    def _receive(self, part: str, message: Any, stamped: Any) -> None:
        self._newest = self._sync.add(part, stamp_of(stamped), message) or self._newest

    def _show(self, plan: Plan, view: Viewpoint) -> None:
        if self._path.get_subscription_count():
            poses = (Pose((x_m, y_m, view.floor_z_m)) for x_m, y_m in plan.path_xy_m)
            stamped = [pose_message(pose, view.stamp_ns) for pose in poses]
            self._path.publish(Path(header=messages.header(view.stamp_ns), poses=stamped))
        if self._local_goal.get_subscription_count():
            goal = pose_message(Pose((*plan.local_goal_xy_m, view.floor_z_m)), view.stamp_ns)
            self._local_goal.publish(PointStamped(header=goal.header, point=goal.pose.position))


def main() -> None:
    host.main(PlannerNode)


if __name__ == "__main__":
    main()

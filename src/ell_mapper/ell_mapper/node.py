"""The mapper as a node."""

from __future__ import annotations

import time
from collections import deque
from pathlib import Path
from typing import Any

import numpy as np
from ell_interfaces import msg, srv
from nav_msgs.msg import OccupancyGrid
from sensor_msgs.msg import PointCloud2

from ell_core.errors import InputError
from ell_core.frame import Viewpoint
from ell_core.map_files import write_map
from ell_mapper.config import MapperConfig
from ell_mapper.mapper import Mapper
from ell_ros import clouds, host, messages, qos
from ell_ros.config import NodeConfig
from ell_ros.frames import StepInbox
from ell_ros.services import Services
from ell_ros.stack_node import StackNode

MAP_PERIOD_S = 0.5
"""Between actions every frame is mapped, but the map is sent only this often."""


class Settings(MapperConfig, NodeConfig):
    """Settings of the mapper's node."""


class MapperNode(StackNode[Settings]):
    def __init__(self, **options: Any) -> None:
        super().__init__("mapper", Settings, **options)
        self._mapper = Mapper(self.config)
        self._view: Viewpoint | None = None
        self._result: msg.ActionResult | None = None
        self._sent: OccupancyGrid | None = None
        self._sent_s = 0.0
        self._scans: deque[PointCloud2] = deque(maxlen=1)
        self._corrected_ns = -1
        self._frames = self._first_ns = 0

        self._inbox = StepInbox(self, colour=False)
        if not self.config.lockstep:
            self.listen(PointCloud2, "scan_points", self._scans.append, qos.STREAM)
        self._map = self.advertise(OccupancyGrid, "map", qos.LATCHED)
        self._frontiers = self.advertise(msg.Frontiers, "frontiers", qos.LATCHED)
        self._frontier_points = self.advertise(PointCloud2, "frontier_points", qos.STREAM)
        Services(self).offer(srv.UsePath, "save_map", self._save)

    def begin_episode(self, event: msg.Episode) -> None:
        self._mapper.reset()
        self._view = self._result = None
        self._frames = 0

    def end_episode(self, event: msg.Episode) -> None:
        self._publish()
        if self._view and self._frames > 1 and not self.config.lockstep:
            rate_hz = 1e9 * (self._frames - 1) / (self._view.stamp_ns - self._first_ns)
            self.get_logger().info(f"mapped {rate_hz:.1f} frames a second")

    def close(self) -> None:
        self._publish()

    def has_work(self) -> bool:
        return bool(self._inbox.corrections or self._inbox.fresh or self._scans)

    def work(self) -> None:
        if self._inbox.corrections:
            correction = self._inbox.take_correction()
            self._corrected_ns = correction.stamp_ns
            self._mapper.relocate(correction)
            self._sent_s = 0.0
        elif self._inbox.fresh:
            self._map_frame()
        if self._scans and messages.stamp_of(scan := self._scans.pop()) >= self._corrected_ns:
            with self.timed("mapper"):
                self._mapper.add_obstacles(clouds.read_points(scan)[:, :2])

    def _map_frame(self) -> None:
        frame = self._view = self._inbox.take_depth()
        self._first_ns = self._first_ns if self._frames else frame.stamp_ns
        self._frames += 1
        result = self._inbox.take_result(frame.stamp_ns)
        with self.timed("mapper"):
            self._mapper.update(frame, messages.read_result(result) if result else None)
        self._result = result or self._result
        if result or time.monotonic() > self._sent_s + MAP_PERIOD_S:
            self._publish()

    def _publish(self) -> None:
        if (view := self._view) is None:
            return
        state = self._mapper.state
        frontiers = msg.Frontiers(
            view=messages.viewpoint_message(view),
            result=[self._result] if self._result else [],
            cells_rc=messages.as_array(state.frontiers_rc, "i"),
            cell_m=float(state.grid.cell_m),
            explored_m2=float(state.explored_m2),
        )
        self._sent, self._sent_s = (
            messages.grid_message(state.grid, view.stamp_ns),
            time.monotonic(),
        )
        self._map.publish(self._sent)
        self._frontiers.publish(frontiers)
        if self._frontier_points.get_subscription_count():
            xy_m = state.grid.centre_xy_m(state.frontiers_rc)
            points_m = np.column_stack([xy_m, np.full(len(xy_m), view.floor_z_m)])
            self._frontier_points.publish(clouds.points_message(points_m, view.stamp_ns))

    def _save(self, request: srv.UsePath.Request, response: srv.UsePath.Response) -> None:
        if self._sent is None:
            raise InputError("there is no map yet: wait for the first frame")
        path = Path(request.path).expanduser()
        if path.suffix.lower() not in (".yaml", ".yml"):
            raise InputError(f"{request.path!r} is no map file: give a path that ends in .yaml")
        write_map(messages.read_grid(self._sent, self.config.cell_m).cropped(margin=4), path)


def main() -> None:
    host.main(MapperNode)


if __name__ == "__main__":
    main()

"""The mapping stage: depth frames and poses in, an occupancy grid and its frontiers out."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from ell_core.actions import Action, ActionResult
from ell_core.errors import InputError
from ell_core.frame import DepthFrame, Viewpoint
from ell_core.outputs import MapState
from ell_core.pose import Pose
from ell_mapper.config import MapperConfig
from ell_mapper.evidence import Evidence
from ell_mapper.frontiers import FrontierMap
from ell_mapper.layer import Box, Layer
from ell_mapper.relocation import Keyframes, relocated
from ell_mapper.votes import MajorityVote


class Mapper:
    """Builds the map of one floor. An update touches only the cells within range."""

    def __init__(self, config: MapperConfig) -> None:
        self._config = config
        self._rule = MajorityVote(config) if config.mapper == "paper" else Evidence(config)
        self.reset()

    def reset(self) -> None:
        """Start an empty map."""
        self._records = Layer(np.zeros((), self._rule.dtype))
        self._map = FrontierMap(self._config.cell_m)
        self._keyframes = Keyframes()
        self._base: Pose | None = None
        self._state = self._map.state()

    @property
    def state(self) -> MapState:
        """The map so far. Its arrays are valid until the map next changes."""
        return self._state

    def update(self, frame: DepthFrame, result: ActionResult | None = None) -> MapState:
        """Add a frame. `result` is the action that ended at it, if one did."""
        if result is not None and result.action is Action.ANNOTATE:
            return self._state
        _check(frame)
        config, here_xy_m = self._config, frame.base.xy_m
        came_from_xy_m = self._came_from_xy_m(here_xy_m)
        reach_m = max(config.map_range_m, config.radius_m + config.step_m) + 2 * config.cell_m
        places_xy_m = np.array([frame.camera.xy_m, here_xy_m, came_from_xy_m])
        box = Box.around(places_xy_m, reach_m, config.cell_m)
        records = self._records.window(box)
        self._keyframes.add(frame)
        bumped = result is not None and result.bumped and result.action is Action.FORWARD
        self._rule.add_frame(records, box, self._keyframes.latest, frame, came_from_xy_m, bumped)
        self._base = frame.base
        return self._publish(box, records)

    def add_obstacles(
        self, xy_m: np.ndarray, sensor_m: tuple[float, float, float] | None = None
    ) -> MapState:
        """Add (N, 2) laser returns in the map frame; any that are NaN or out of range are skipped.

        `sensor_m` is the laser's position in the map frame: by default just above the robot's base.
        Scans that come before the first frame are ignored, since the floor is not known yet.
        """
        if self._base is None:
            return self._state
        config, (x_m, y_m, floor_z_m) = self._config, self._base.position_m
        if sensor_m is None:
            sensor_m = x_m, y_m, floor_z_m + 4 * config.obstacle_min_height_m
        xy_m = np.asarray(xy_m, float).reshape(-1, 2)
        xy_m = xy_m[np.hypot(*(xy_m - sensor_m[:2]).T) <= config.map_range_m]
        box = Box.around(sensor_m[:2], config.map_range_m + config.cell_m, config.cell_m)
        corner_m = np.array([*box.origin_xy_m(config.cell_m), floor_z_m])
        records = self._records.window(box)
        keyframe = self._keyframes.latest
        self._rule.add_scan(records, keyframe, sensor_m - corner_m, xy_m - corner_m[:2])
        return self._publish(box, records)

    def relocate(self, move: Callable[[Viewpoint], Pose]) -> MapState:
        """Follow a SLAM correction: `move` gives new map from old map for a past viewpoint."""
        if self._keyframes.latest < 0:
            return self._state
        new_from_old = self._keyframes.correct(move)
        self._records = relocated(self._records, self._rule, new_from_old)
        self._map = FrontierMap(self._config.cell_m)
        if self._base is not None:
            self._base = Pose.from_matrix(new_from_old[-1]) @ self._base
        return self._publish(self._records.box, self._records.values)

    def _came_from_xy_m(self, here_xy_m: tuple[float, float]) -> tuple[float, float]:
        """The last position, unless it is too far off for the way here to have been straight."""
        if self._base is None or math.dist(self._base.xy_m, here_xy_m) > 1.5 * self._config.step_m:
            return here_xy_m
        return self._base.xy_m

    def _publish(self, box: Box, records: np.ndarray) -> MapState:
        self._map.write(box, self._rule.states(records))
        self._state = self._map.state()
        return self._state


def _check(frame: DepthFrame) -> None:
    """The compiled loops trust what they are given."""
    lens, camera, base = frame.intrinsics, frame.camera, frame.base
    poses = (*camera.position_m, *camera.quaternion_xyzw, *base.position_m, *base.quaternion_xyzw)
    if not all(map(math.isfinite, poses)):
        raise InputError("a frame's pose is not a finite number: check the source of poses")
    if not (lens.fx > 0 and lens.fy > 0) or frame.depth_m.shape != lens.shape:
        raise InputError(
            f"depth of shape {frame.depth_m.shape} does not fit {lens}: check the calibration"
        )

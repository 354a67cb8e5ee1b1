"""The world that habitat-sim draws. Habitat's Y-up frame ends here."""

from __future__ import annotations

import math
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from ell_core.camera import Intrinsics
from ell_core.errors import ConfigError
from ell_core.pose import Pose, level_camera
from ell_sim_bridge.config import WorldConfig
from ell_sim_bridge.habitat.process import HabitatError, WorkerProcess
from ell_sim_bridge.habitat.stage import prepare_stage
from ell_sim_bridge.loading import load_storeys
from ell_sim_bridge.locate import locate
from ell_sim_bridge.storey import REBOUND_M
from ell_sim_bridge.world import World

HABITAT_FROM_MAP = Pose(quaternion_xyzw=(-math.sqrt(0.5), 0.0, 0.0, math.sqrt(0.5)))
"""Map (x, y, z) is Habitat's (x, z, -y)."""
OPTICAL_FROM_SENSOR = Pose(quaternion_xyzw=(1.0, 0.0, 0.0, 0.0))
"""Habitat's cameras look along -Z, with Y up."""

NAVMESH_CELL_M = 0.03
NAVMESH_EDGE_ERROR_CELLS = 0.7
NAVMESH_SLACK_M = 0.065
"""Recast rounds obstacles and the radius up to whole cells, which would close narrow doors."""
NAVMESH_CLIMB_M = 0.2
"""Habitat's default, which bridges the bumps of a scan. The storey keeps the robot off stairs."""
NAVMESH_HEIGHT_ERROR_M = 0.25
"""The navmesh follows the floor's height only roughly."""
ARRIVAL_M = 1e-3
CHECKED_POSES = 16


class HabitatWorld(World):
    """Habitat draws and its navmesh stops the robot; storeys and truth come from the mesh."""

    def __init__(self, scene: str, config: WorldConfig) -> None:
        files = locate(scene, config)
        self.worker = WorkerProcess(config.habitat_python)
        try:
            storeys = load_storeys(scene, config)
            with tempfile.TemporaryDirectory(prefix="ell-habitat-") as folder:
                stage = prepare_stage(files, config, Path(folder))
                source = {"sim": "habitat", "habitat_sim": self.worker.version, **stage.source}
                super().__init__(files.name, config, storeys, stage.classes, source)
                self.worker.call(
                    "open",
                    dataset=str(stage.dataset_config),
                    stage=str(stage.stage_config),
                    gpu=config.habitat_gpu,
                    shape=self.intrinsics.shape,
                    hfov_deg=config.hfov_deg,
                    labelled=stage.classes is not None,
                )
            self._class_of_id = stage.class_of_id
            rng = np.random.default_rng(0)
            starts = [s.start_pose(rng) for _ in range(CHECKED_POSES) for s in self.storeys]
            self._make_navmesh(starts)
            self._check_labels(starts)
        except BaseException:
            self.close()
            raise

    def render(self, camera: Pose, intrinsics: Intrinsics) -> tuple[np.ndarray, np.ndarray]:
        seen = self._draw("look", camera, intrinsics)
        depth_m = seen["depth_m"]
        depth_m[depth_m == 0] = np.nan
        return np.ascontiguousarray(seen["rgba"][..., :3]), depth_m

    def render_labels(self, camera: Pose, intrinsics: Intrinsics) -> np.ndarray:
        if self.classes is None:
            return np.full(intrinsics.shape, self._class_of_id[-1])
        return self._class_of_id.take(self._draw("label", camera, intrinsics)["ids"], mode="clip")

    def travel(self, base: Pose, distance_m: float) -> tuple[Pose, bool]:
        """The move ends at the edge of the storey's floor or of the navmesh, whichever is first."""
        end, bumped = super().travel(base, distance_m)
        start_m = self._on_navmesh(base)
        if start_m is None:  # a start above a flaw in the floor must not trap the robot
            return end, bumped
        wanted_m = math.dist(base.xy_m, end.xy_m)
        ahead = HABITAT_FROM_MAP.apply(base.matrix[:3, 0] * math.copysign(1, distance_m))
        goal_m = start_m + wanted_m * ahead
        reached_m = self.worker.call("step", start=start_m.tolist(), end=goal_m.tolist())[
            "position"
        ]
        free_m = float((reached_m - start_m) @ ahead)
        if free_m > wanted_m - ARRIVAL_M:
            return end, bumped
        if free_m > REBOUND_M:
            return super().travel(base, math.copysign(free_m - REBOUND_M, distance_m))[0], True
        return base, True

    def close(self) -> None:
        self.worker.close()

    def _draw(self, request: str, camera: Pose, intrinsics: Intrinsics) -> dict[str, Any]:
        if intrinsics != self.intrinsics:
            raise ConfigError(
                "Habitat draws only the camera that it was opened with: set image_width, "
                "image_height and hfov_deg, or use --sim builtin"
            )
        sensor = HABITAT_FROM_MAP @ camera @ OPTICAL_FROM_SENSOR
        return self.worker.call(
            request, position=sensor.position_m, rotation_xyzw=sensor.quaternion_xyzw
        )

    def _on_navmesh(self, base: Pose) -> np.ndarray | None:
        """The point of the navmesh under a robot, in Habitat's frame; None if there is none."""
        position_m = HABITAT_FROM_MAP.apply(np.array(base.position_m))
        nearest_m = self.worker.call("snap", position=position_m.tolist())["position"]
        within = np.abs(nearest_m - position_m) < (ARRIVAL_M, NAVMESH_HEIGHT_ERROR_M, ARRIVAL_M)
        return nearest_m if within.all() else None

    def _make_navmesh(self, starts: list[Pose]) -> None:
        """A .navmesh on disk was made for another body, so one is always computed for ours."""
        made = self.worker.call(
            "make_navmesh",
            agent_radius=max(self.config.radius_m - NAVMESH_SLACK_M, 0.0),
            edge_max_error=NAVMESH_EDGE_ERROR_CELLS,
            agent_height=self.config.obstacle_max_height_m,
            agent_max_climb=NAVMESH_CLIMB_M,
            cell_size=NAVMESH_CELL_M,
            cell_height=NAVMESH_CELL_M,
        )["made"]
        if not made or all(self._on_navmesh(start) is None for start in starts):
            raise HabitatError(
                f"{self.name} has no navmesh: Habitat found no floor that faces up and fits a "
                f"robot of radius {self.config.radius_m} m: check the winding of the floor's "
                "faces and --up-axis, or use --sim builtin"
            )

    def _check_labels(self, bases: list[Pose]) -> None:
        cameras = (level_camera(base, self.config.camera_height_m) for base in bases)
        if self.classes is not None and all(
            self.render_labels(camera, self.intrinsics).max() < 0 for camera in cameras
        ):
            raise HabitatError(
                f"Habitat's semantic images of {self.name} are all zero: check that its label mesh "
                "and its table come from the same download as the scene, or remove both to only "
                "explore"
            )

"""A robot in a building: everything that does not depend on which simulator draws it."""

from __future__ import annotations

import itertools
import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np

from ell_core.actions import Action, ActionResult, Outcome
from ell_core.annotation import Annotation
from ell_core.camera import Intrinsics
from ell_core.classes import ClassList
from ell_core.errors import ConfigError, InputError
from ell_core.frame import Frame
from ell_core.grid import OccupancyGrid
from ell_core.pose import Pose, level_camera
from ell_sim_bridge.config import WorldConfig
from ell_sim_bridge.noise import Noise
from ell_sim_bridge.storey import Storey

W = TypeVar("W", bound="World")

FRAME_PERIOD_NS = 100_000_000
MAX_BLANK_VIEWS = 500
"""After this many views in a row without a labelled pixel, the storey is taken to have none."""
# Separate random streams, so that no seed makes a training view out of a reference view.
_START, _NOISE, _REFERENCE, _RANDOM = range(4)


class World(ABC):
    """A backend supplies `render` and `render_labels`, and may replace `travel` and `close`."""

    def __init__(
        self,
        name: str,
        config: WorldConfig,
        storeys: Sequence[Storey],
        classes: ClassList | None,
        source: Mapping[str, str | int],
    ) -> None:
        if config.storey is not None and config.storey >= len(storeys):
            raise ConfigError(
                f"setting 'storey' is {config.storey}, but {name} has {len(storeys)}: "
                f"choose from 0 to {len(storeys) - 1}"
            )
        self.name = name
        self.config = config
        self.classes = classes
        """None if the scene has no labels."""
        self.source = dict(source)
        """The backend and the scene's origin, for the record of a run."""
        self.intrinsics = Intrinsics.from_hfov(
            config.image_width, config.image_height, config.hfov_rad
        )
        self.storeys = storeys
        """From the lowest up."""
        self.storey = storeys[config.storey or 0]
        """The storey of this episode, which `reset` chooses."""
        self.base = Pose()
        """The robot's true pose; frames report it with an error if `noise` is on."""
        self._noise: Noise | None = None
        self._frame: Frame | None = None
        self._labels: np.ndarray | None = None
        self._stamps_ns = itertools.count(FRAME_PERIOD_NS, FRAME_PERIOD_NS)

    @abstractmethod
    def render(self, camera: Pose, intrinsics: Intrinsics) -> tuple[np.ndarray, np.ndarray]:
        """(H, W, 3) uint8 colour and (H, W) float32 depth, NaN where nothing is hit. No noise."""

    @abstractmethod
    def render_labels(self, camera: Pose, intrinsics: Intrinsics) -> np.ndarray:
        """(H, W) int16 ids of `classes`, `UNLABELLED` where there is none."""

    def travel(self, base: Pose, distance_m: float) -> tuple[Pose, bool]:
        """Where driving straight ahead (back, if negative) ends, and whether a bump cut it short.

        The robot stops at what it meets and never slides along it. Changes no state.
        """
        return self.storey.travel(base, distance_m)

    def fits(self, xy_m: tuple[float, float]) -> bool:
        """Whether the robot can stand at a point of this storey, clear of obstacles and drops."""
        return self.storey.fits(xy_m)

    def close(self) -> None:  # noqa: B027
        """Release the simulator."""

    def __enter__(self: W) -> W:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def reset(self, seed: int, start: Pose | None = None) -> Frame:
        """Begin an episode at `start`, or at a pose that the seed picks."""
        if start is None:
            rng = np.random.default_rng([_START, seed])
            if self.config.storey is None:
                areas_m2 = np.array([storey.area_m2 for storey in self.storeys])
                self.storey = self.storeys[rng.choice(len(areas_m2), p=areas_m2 / areas_m2.sum())]
            self.base = self.storey.start_pose(rng)
        else:
            self.storey = self._storey_at(start)
            if not self.fits(start.xy_m):
                raise ConfigError(f"the robot does not fit at {start.xy_m}: start on open floor")
            self.base = self.storey.stand(start.xy_m, start.yaw_rad)
        self._noise = Noise(np.random.default_rng([_NOISE, seed])) if self.config.noise else None
        return self._observe()

    def step(self, action: Action) -> tuple[Frame, ActionResult]:
        """Act. `ANNOTATE` gives the last frame again, with a new stamp."""
        frame = self._current_frame()
        if action == Action.ANNOTATE:
            self._frame = replace(frame, stamp_ns=next(self._stamps_ns))
            return self._frame, ActionResult(action)
        distance_m, turn_rad = {
            Action.FORWARD: (self.config.step_m, 0.0),
            Action.LEFT: (0.0, self.config.turn_rad),
            Action.RIGHT: (0.0, -self.config.turn_rad),
        }[action]
        if self._noise:
            distance_m, turn_rad = self._noise.motion(distance_m, turn_rad)
        bumped = False
        if turn_rad:
            x_m, y_m, z_m = self.base.position_m
            self.base = Pose.planar(x_m, y_m, self.base.yaw_rad + turn_rad, z_m)
        if distance_m:
            self.base, bumped = self.travel(self.base, distance_m)
        return self._observe(), ActionResult(action, Outcome.BUMPED if bumped else Outcome.DONE)

    def truth(self) -> Annotation | None:
        """The labels of the current frame; None if it has no labelled pixel."""
        frame = self._current_frame()
        if self.classes is None:
            return None
        if self._labels is None:
            self._labels = self.render_labels(self._camera(self.base), self.intrinsics)
        return Annotation(frame, self._labels, self.classes) if self._labels.max() >= 0 else None

    def reference_views(self, count: int = 32) -> list[Annotation]:
        """Noise-free views from all over this storey, the same whatever the seed."""
        return list(self._views(count, np.random.default_rng([_REFERENCE])))

    def random_views(self, count: int, seed: int) -> Iterator[Annotation]:
        """Noise-free views from all over this storey, drawn apart from the reference views."""
        return self._views(count, np.random.default_rng([_RANDOM, seed]))

    def floor_truth(self) -> OccupancyGrid:
        """`FREE` where the robot's body can get to, `OCCUPIED` at the obstacles around that."""
        return self.storey.truth(self.base.xy_m if self._frame else None)

    def _storey_at(self, base: Pose) -> Storey:
        return min(self.storeys, key=lambda storey: abs(storey.z_m - base.position_m[2]))

    def _current_frame(self) -> Frame:
        if self._frame is None:
            raise RuntimeError("reset the world before using it")
        return self._frame

    def _camera(self, base: Pose) -> Pose:
        return level_camera(base, self.config.camera_height_m)

    def _frame_at(self, base: Pose, stamp_ns: int = 0) -> Frame:
        camera = self._camera(base)
        rgb, depth_m = self.render(camera, self.intrinsics)
        return Frame(
            rgb=rgb,
            depth_m=depth_m,
            intrinsics=self.intrinsics,
            camera=camera,
            base=base,
            stamp_ns=stamp_ns,
        )

    def _observe(self) -> Frame:
        frame = self._frame_at(self.base, next(self._stamps_ns))
        if self._noise:
            believed = self._noise.pose(self.base)
            depth_m = self._noise.depth(frame.depth_m)
            frame = replace(frame, depth_m=depth_m, base=believed, camera=self._camera(believed))
        self._frame, self._labels = frame, None
        return frame

    def _views(self, count: int, rng: np.random.Generator) -> Iterator[Annotation]:
        if self.classes is None:
            raise InputError(f"{self.name} has no labels: use a labelled scene, or --learner none")
        for _ in range(count):
            for _ in range(MAX_BLANK_VIEWS):
                base = self.storey.stand(self.storey.random_xy_m(rng), rng.uniform(0, math.tau))
                labels = self.render_labels(self._camera(base), self.intrinsics)
                if labels.max() >= 0:
                    yield Annotation(self._frame_at(base), labels, self.classes)
                    break
            else:
                raise InputError(
                    f"no label of {self.name} can be seen from its floor: check that its labels "
                    "belong to its mesh, or use --learner none"
                )

"""The built-in world, which needs no simulator, GPU or display."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ell_core.camera import Intrinsics
from ell_core.classes import ClassList
from ell_core.pose import Pose
from ell_sim_bridge.config import WorldConfig
from ell_sim_bridge.levels import find_storeys
from ell_sim_bridge.mesh import Scene
from ell_sim_bridge.renderer.surfaces import Surfaces, pack
from ell_sim_bridge.renderer.view import View
from ell_sim_bridge.storey import Storey
from ell_sim_bridge.world import World


@dataclass(frozen=True, eq=False)
class PackedScene:
    """A scene that is ready to draw."""

    surfaces: Surfaces
    label_surfaces: Surfaces | None
    classes: ClassList | None
    source: Mapping[str, str | int]

    @classmethod
    def of(cls, scene: Scene) -> PackedScene:
        label_surfaces = pack(scene.label_meshes) if scene.label_meshes else None
        return cls(pack(scene.meshes), label_surfaces, scene.classes, scene.source)


class BuiltinWorld(World):
    """Draws on one core, so that many worlds can run side by side."""

    def __init__(
        self, name: str, config: WorldConfig, packed: PackedScene, storeys: Sequence[Storey]
    ) -> None:
        super().__init__(name, config, storeys, packed.classes, {"sim": "builtin", **packed.source})
        self._packed = packed
        self._last: tuple[Pose, Intrinsics, Surfaces, View] | None = None

    @classmethod
    def from_scene(cls, name: str, scene: Scene, config: WorldConfig) -> BuiltinWorld:
        """A world of meshes that are in memory."""
        packed = PackedScene.of(scene)
        return cls(name, config, packed, find_storeys(packed.surfaces.triangles_m, config, name))

    def rebuild(self, scene: Scene) -> None:
        """Change the building around the robot, whose episode goes on; its next move shows it."""
        self._packed, self.classes = PackedScene.of(scene), scene.classes
        self.storeys = find_storeys(self._packed.surfaces.triangles_m, self.config, self.name)
        self.storey = self._storey_at(self.base)

    def render(self, camera: Pose, intrinsics: Intrinsics) -> tuple[np.ndarray, np.ndarray]:
        view = self._view(self._packed.surfaces, camera, intrinsics)
        return view.rgb(), view.depth_m()

    def render_labels(self, camera: Pose, intrinsics: Intrinsics) -> np.ndarray:
        own = self._packed.label_surfaces
        view = self._view(own or self._packed.surfaces, camera, intrinsics)
        return view.texture_labels() if own and len(own.texels) else view.face_labels()

    def _view(self, surfaces: Surfaces, camera: Pose, intrinsics: Intrinsics) -> View:
        """Colour and labels of one mesh from one place share their view."""
        last = self._last
        if last is None or last[:2] != (camera, intrinsics) or last[2] is not surfaces:
            last = self._last = camera, intrinsics, surfaces, View(surfaces, camera, intrinsics)
        return last[3]

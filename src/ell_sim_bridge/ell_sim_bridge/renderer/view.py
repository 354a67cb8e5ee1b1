"""One camera's view of packed surfaces, as colour, depth and labels."""

from __future__ import annotations

import cv2
import numpy as np

from ell_core.camera import Intrinsics
from ell_core.classes import UNLABELLED
from ell_core.pose import Pose
from ell_sim_bridge.renderer import kernels
from ell_sim_bridge.renderer.surfaces import Surfaces


class View:
    """Finds the triangle behind each pixel once; each image is then worked out when asked for."""

    def __init__(self, surfaces: Surfaces, camera: Pose, intrinsics: Intrinsics) -> None:
        self._surfaces = surfaces
        self._projection = intrinsics.matrix @ np.linalg.inv(camera.matrix)[:3]
        x, y, z = self._projection
        frustum = np.array([z, x + z, y + z, intrinsics.width * z - x, intrinsics.height * z - y])
        self._nearness = np.zeros(intrinsics.shape, np.float32)
        self._seen = np.full(intrinsics.shape, -1, np.int32)
        tree = surfaces.triangles_m, surfaces.boxes_m, surfaces.links
        kernels.rasterise(*tree, self._projection, frustum, self._nearness, self._seen)

    def depth_m(self) -> np.ndarray:
        """(H, W) float32 along the optical axis, NaN where nothing is hit."""
        return 1 / np.where(self._seen < 0, np.float32(np.nan), self._nearness)

    def rgb(self) -> np.ndarray:
        """(H, W, 3) uint8, black where nothing is hit."""
        s = self._surfaces
        paints = s.colours, s.uv, s.textures, s.mips, s.texels
        return cv2.merge(list(kernels.paint(s.triangles_m, *paints, self._projection, self._seen)))

    def face_labels(self) -> np.ndarray:
        """(H, W) int16: the class of each pixel's triangle."""
        labels = self._surfaces.labels.take(self._seen)
        labels[self._seen < 0] = UNLABELLED
        return labels

    def texture_labels(self) -> np.ndarray:
        """(H, W) int16, for surfaces whose textures hold class ids."""
        s = self._surfaces
        paints = s.uv, s.textures, s.mips, s.texels
        return kernels.look_up_labels(s.triangles_m, *paints, self._projection, self._seen)

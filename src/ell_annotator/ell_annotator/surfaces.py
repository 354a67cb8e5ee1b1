"""Spreading a click over the surface under it, by depth, normals and colour.

A pixel joins when it lies in the clicked surface's plane, faces the same way, has a like colour,
and is reached without crossing a step in depth or a sharp edge in colour. Where depth is missing,
colour decides alone, and more strictly. The region errs on the small side: a second click costs a
second, while a leak teaches the model something wrong.
"""

from __future__ import annotations

from collections.abc import Sequence

import cv2
import numpy as np

from ell_annotator.edits import Point, patch_at, pixel_rc
from ell_core.frame import Frame, resize_nearest

MAX_SIDE_PX = 640
"""Larger frames are worked on at this size, which keeps a click quick."""
MAX_SEEDS = 24
"""Bounds the work of one scribble."""
SPECK_SHARE = 3e-4
"""A hole in a region that is smaller than this share of the picture is noise."""
LIGHTNESS_WEIGHT = 0.5
"""Shading changes a surface's lightness much more than its hue."""

# At the middle reach, any one of these differences from the clicked surface stops a spread.
COLOUR_LAB = 25.0
COLOUR_WITHOUT_DEPTH_LAB = 11.0
EDGE_LAB_PER_PX = 4.0
TILT_RAD = 0.6
OFF_PLANE_M = 0.03
OFF_PLANE_PER_M2 = 0.003
"""A depth camera's error grows with the square of the distance."""
DEPTH_STEP = 0.03
"""A break in the slope of depth between neighbours, as a share of it, that parts two objects."""

_SQUARE = np.ones((3, 3), np.uint8)


class Surfaces:
    """What all clicks on one frame share."""

    def __init__(self, frame: Frame) -> None:
        height, width = frame.intrinsics.shape
        scale = min(1.0, MAX_SIDE_PX / max(height, width))
        frame = frame.resized(max(round(width * scale), 1), max(round(height * scale), 1))
        self._shape = frame.intrinsics.shape
        self._window = max(round(max(self._shape) / 160), 1)
        """Half the side, in pixels, of the patches that average noise and texture away."""
        self._sharp_lab = _lab(frame.rgb)
        self._lab = _lab(cv2.medianBlur(frame.rgb, 2 * self._window + 1))
        self._edges = _length(np.concatenate(_gradients(self._lab), axis=-1)) / EDGE_LAB_PER_PX
        self._known = np.isfinite(frame.depth_m)
        depth_m = np.where(self._known, frame.depth_m, 0).astype(np.float32)
        self._points_m = frame.intrinsics.unproject(depth_m)
        self._noise_m = OFF_PLANE_M + OFF_PLANE_PER_M2 * depth_m**2
        self._normals = _normals(self._points_m, self._known, self._window)
        self._steps = _depth_steps(frame.depth_m)

    def spread(self, points: Sequence[Point], reach: float, allowed: np.ndarray) -> np.ndarray:
        """(H, W) bool: the surfaces under `points`, within the (H, W) bool mask `allowed`.

        `reach` goes from 0 (a third of the usual tolerances) to 1 (three times them).
        """
        height, width = self._shape
        passable = resize_nearest(allowed.view(np.uint8), width, height).view(bool)
        scale = np.array([width, height]) / allowed.shape[::-1]
        region, seeds = np.zeros(self._shape, bool), 0
        for column, row in (np.array(points) + 0.5) * scale - 0.5:
            seed_rc = pixel_rc((column, row), self._shape)
            if passable[seed_rc] and not region[seed_rc] and seeds < MAX_SEEDS:
                region |= self._surface(seed_rc, 3 ** (2 * reach - 1), passable)
                seeds += 1
        return resize_nearest(region.view(np.uint8), *allowed.shape[::-1]).view(bool) & allowed

    def _surface(
        self, seed_rc: tuple[int, int], tolerance: float, passable: np.ndarray
    ) -> np.ndarray:
        """Grow from the click, then once more with the plane and colour of all that was reached."""
        dot = np.zeros(self._shape, np.uint8)
        cv2.circle(dot, seed_rc[::-1], self._window, (1,), cv2.FILLED)
        region = near = dot.view(bool)
        for _ in range(2):
            colour, plane = self._likeness(region)
            cost = self._cost(colour, plane)
            inside = ((cost < tolerance**2) & ~self._steps & passable).view(np.uint8)
            # Opening cuts the threads by which a region would leak through a weak spot of an edge.
            inside = cv2.morphologyEx(inside, cv2.MORPH_OPEN, _SQUARE).view(bool)
            region = patch_at(inside | near, seed_rc)
        return _without_specks(self._with_rim(region, plane, tolerance)) & passable

    def _likeness(self, region: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
        """A region's typical colour, and its plane (unit normal, offset) if it has depth."""
        pixels = np.flatnonzero(region)
        pixels = pixels[:: len(pixels) // 2000 + 1]
        colour = np.median(self._lab.reshape(-1, 3)[pixels], axis=0)
        measured = pixels[self._known.ravel()[pixels]]
        if 2 * len(measured) < len(pixels):
            return colour, None
        normal = np.median(self._normals.reshape(-1, 3)[measured], axis=0)
        normal /= np.linalg.norm(normal) + 1e-9
        offset_m = np.median(self._points_m.reshape(-1, 3)[measured] @ normal)
        return colour, np.append(normal, -offset_m).astype(np.float32)

    def _off_plane(self, plane: np.ndarray) -> np.ndarray:
        return np.abs(cv2.transform(self._points_m, plane[None]))

    def _cost(self, colour: np.ndarray, plane: np.ndarray | None) -> np.ndarray:
        """(H, W): the squared difference from a surface, in units of the tolerances."""
        unlike = _length(self._lab - colour)
        by_colour = (unlike / COLOUR_WITHOUT_DEPTH_LAB) ** 2
        if plane is None:
            return by_colour + self._edges**2
        tilt = _length(self._normals - plane[:3]) / TILT_RAD
        off_plane = self._off_plane(plane) / self._noise_m
        by_shape = (unlike / COLOUR_LAB) ** 2 + tilt**2 + off_plane**2
        return np.where(self._known, by_shape, by_colour) + self._edges**2

    def _with_rim(
        self, region: np.ndarray, plane: np.ndarray | None, tolerance: float
    ) -> np.ndarray:
        """Add the pixels along edges, where normals and gradients are blurred by what is beyond."""
        side = 4 * self._window + 1
        own = _local_mean(self._sharp_lab, region, 2 * side - 1)
        fits = _length(self._sharp_lab - own) < tolerance * COLOUR_WITHOUT_DEPTH_LAB
        if plane is not None:
            off_m = self._off_plane(plane)
            own_m = _local_mean(off_m[..., None], region, 2 * side - 1)[..., 0]
            fits &= ~self._known | (np.abs(off_m - own_m) < tolerance * self._noise_m / 3)
        for _ in range(self._window + 2):
            region = region | (cv2.dilate(region.view(np.uint8), _SQUARE).view(bool) & fits)
        return region


def _without_specks(region: np.ndarray) -> np.ndarray:
    _, holes = cv2.connectedComponents((~region).view(np.uint8), connectivity=4)
    return region | (np.bincount(holes.ravel()) < SPECK_SHARE * region.size)[holes.view(np.int32)]


def _lab(rgb: np.ndarray) -> np.ndarray:
    lab = cv2.cvtColor(rgb, cv2.COLOR_RGB2Lab).astype(np.float32)
    lab[..., 0] *= LIGHTNESS_WEIGHT * 100 / 255
    return lab


def _length(vectors: np.ndarray) -> np.ndarray:
    return np.sqrt(np.einsum("ijk,ijk->ij", vectors, vectors))


def _gradients(image: np.ndarray) -> list[np.ndarray]:
    """Change per pixel along rows and along columns."""
    return [cv2.Sobel(image, cv2.CV_32F, dx, 1 - dx, scale=1 / 8) for dx in (1, 0)]


def _local_mean(image: np.ndarray, valid: np.ndarray, side: int) -> np.ndarray:
    """The mean of the valid pixels of an (H, W, C) image in a square around each pixel."""
    weights = valid.astype(np.float32)
    total = cv2.blur(image * weights[..., None], (side, side)).reshape(image.shape)
    return total / np.maximum(cv2.blur(weights, (side, side)), 1e-6)[..., None]


def _normals(points_m: np.ndarray, known: np.ndarray, window: int) -> np.ndarray:
    """(H, W, 3) unit normals in optical axes, from tangents averaged over a patch."""
    whole = cv2.erode(known.view(np.uint8), _SQUARE).view(bool)
    along, down = (_local_mean(g, whole, 2 * window + 1) for g in _gradients(points_m))
    normals = np.cross(down, along)
    return normals / np.maximum(_length(normals), 1e-12)[..., None]


def _depth_steps(depth_m: np.ndarray) -> np.ndarray:
    """(H, W) bool. Inverse depth is linear across any plane, even one seen at a grazing angle."""
    with np.errstate(divide="ignore", invalid="ignore"):
        inverse = (1 / depth_m).astype(np.float32)
        bends = [cv2.Sobel(inverse, cv2.CV_32F, d, 2 - d, ksize=1) for d in (2, 0)]
        return np.fmax(np.abs(bends[0]), np.abs(bends[1])) > DEPTH_STEP * inverse

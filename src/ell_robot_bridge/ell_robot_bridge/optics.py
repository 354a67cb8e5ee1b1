"""From what a real camera gives to a `Frame`: undistorted, aligned, scaled down and upright."""

from __future__ import annotations

import math
from dataclasses import astuple, replace
from functools import lru_cache

import cv2
import numba
import numpy as np

from ell_core.camera import Intrinsics
from ell_core.errors import InputError
from ell_core.frame import Frame, resize_nearest
from ell_core.pose import Pose
from ell_robot_bridge.locator import Placement
from ell_ros.camera_info import Lens

PLAUSIBLE_DEPTH_M = 0.08, 20.0
"""An indoor view's median lies within this, unless metres and millimetres are mixed up."""
_SAME_POSE = 5e-4
"""Metres and radians: a quarter of a pixel at the usual focal lengths."""
_SPLAT_OVERLAP = 1.15
"""Noise and parallax shift neighbouring pixels apart, which would leave cracks."""
_QUARTER_TURN = Pose.planar(0, 0, math.pi / 2)


def check_depth_units(depth_m: np.ndarray) -> None:
    """Refuse depth, of any shape, whose typical value cannot be that of a room."""
    readings_m = depth_m[np.isfinite(depth_m)]
    low_m, high_m = PLAUSIBLE_DEPTH_M
    if readings_m.size and not low_m < (median_m := float(np.median(readings_m))) < high_m:
        factor = "1000.0" if median_m <= low_m else "0.001" if median_m > 100 else "0.1"
        raise InputError(
            f"the median depth is {median_m:.4g} m, so its units are implausible (16-bit images "
            f"must hold millimetres and float ones metres): set depth_scale, probably to {factor}"
        )


def fitted(lens: Lens, image: np.ndarray) -> Lens:
    """The lens at the image's size, since drivers often scale images and not their camera info."""
    height, width = image.shape[:2]
    calibrated = lens.intrinsics
    if calibrated.shape == (height, width):
        return lens
    if abs(width / height * calibrated.height / calibrated.width - 1) > 0.02:
        raise InputError(
            f"a {width}x{height} image has camera info for {calibrated.width}x{calibrated.height}: "
            "set rgb_info_topic and depth_info_topic to those of the images"
        )
    return lens.resized(width, height)


def shrunk(lens: Lens, max_side: int) -> Lens:
    height, width = lens.intrinsics.shape
    scale = max_side / max(height, width)
    if scale >= 1:
        return lens
    return lens.resized(max(round(width * scale), 1), max(round(height * scale), 1))


def pinhole_depth(depth_m: np.ndarray, lens: Lens) -> np.ndarray:
    """Depth of any size that shows `lens`'s view, as `lens.intrinsics` would see it."""
    if depth_m.shape != lens.intrinsics.shape:
        depth_m = resize_nearest(depth_m, lens.intrinsics.width, lens.intrinsics.height)
    if not lens.distortion:
        return depth_m
    return cv2.remap(depth_m, *_undistortion(lens), cv2.INTER_NEAREST, borderValue=(math.nan,))


def make_frame(
    rgb: np.ndarray,
    colour_lens: Lens,
    depth_m: np.ndarray,
    depth_lens: Lens,
    placement: Placement,
    max_side: int,
) -> Frame:
    """The colour camera's view, with the depth carried into it, in the placement's frame."""
    lens = shrunk(fitted(colour_lens, rgb), max_side)
    pinhole = lens.intrinsics
    if rgb.shape[:2] != pinhole.shape:
        rgb = cv2.resize(rgb, (pinhole.width, pinhole.height), interpolation=cv2.INTER_AREA)
    if lens.distortion:
        rgb = cv2.remap(rgb, *_undistortion(lens), cv2.INTER_LINEAR)
    depth_lens = fitted(depth_lens, depth_m)
    colour_from_depth = np.linalg.solve(placement.colour.matrix, placement.depth.matrix)
    as_colour = depth_lens.resized(pinhole.width, pinhole.height)
    same_view = np.allclose(astuple(as_colour.intrinsics), astuple(pinhole), rtol=0, atol=0.5)
    if same_view and np.abs(colour_from_depth - np.eye(4)).max() < _SAME_POSE:
        depth_m = pinhole_depth(depth_m, as_colour)
    else:
        depth_lens = shrunk(depth_lens, 2 * max_side)
        source_m = pinhole_depth(depth_m, depth_lens)
        depth_m = _registered(source_m, depth_lens.intrinsics, colour_from_depth, pinhole)
    return Frame(
        rgb=rgb, depth_m=depth_m, intrinsics=pinhole, camera=placement.colour, base=placement.base
    )


def turns_to_upright(camera: Pose) -> int:
    """How many clockwise quarter turns bring the picture of a camera in a Z-up frame upright."""
    right_z, down_z = camera.matrix[2, :2]
    return int(np.argmin([down_z, right_z, -down_z, -right_z]))


def turned(frame: Frame, clockwise_quarters: int) -> Frame:
    """The same rays from a camera rolled about its axis."""
    for _ in range(clockwise_quarters):
        old = frame.intrinsics
        frame = replace(
            frame,
            rgb=cv2.rotate(frame.rgb, cv2.ROTATE_90_CLOCKWISE),
            depth_m=cv2.rotate(frame.depth_m, cv2.ROTATE_90_CLOCKWISE),
            intrinsics=Intrinsics(
                old.fy, old.fx, old.height - 1 - old.cy, old.cx, old.height, old.width
            ),
            camera=frame.camera @ _QUARTER_TURN.inverse(),
        )
    return frame


@lru_cache(maxsize=8)
def _undistortion(lens: Lens) -> tuple[np.ndarray, np.ndarray]:
    """For each pixel of the pinhole, the column and row where the lens puts it."""
    k, size = lens.intrinsics.matrix, (lens.intrinsics.width, lens.intrinsics.height)
    model = cv2.fisheye if lens.fisheye else cv2
    coefficients = np.array(lens.distortion)
    return model.initUndistortRectifyMap(k, coefficients, np.eye(3), k, size, cv2.CV_32FC1)


def warm_up() -> None:
    """Compile now: registration may first be needed while the robot moves, and must not stall."""
    pinhole = Intrinsics.from_hfov(1, 1, 1.0)
    _registered(np.ones((1, 1), np.float32), pinhole, np.eye(4), pinhole)


def _registered(
    depth_m: np.ndarray, source: Intrinsics, to_colour: np.ndarray, colour: Intrinsics
) -> np.ndarray:
    out = np.full(colour.shape, np.nan, np.float32)
    _splat(np.ascontiguousarray(depth_m), source.matrix, to_colour.copy(), colour.matrix, out)
    return out


@numba.njit(cache=True, nogil=True)
def _splat(
    depth_m: np.ndarray, k: np.ndarray, to_colour: np.ndarray, colour_k: np.ndarray, out: np.ndarray
) -> None:
    """Draw each depth pixel as a small square in the colour camera; the nearest one wins."""
    half_px = 0.5 * _SPLAT_OVERLAP * max(colour_k[0, 0] / k[0, 0], colour_k[1, 1] / k[1, 1], 1.0)
    rays = to_colour[:3, :3].copy()
    rays[:, 0] /= k[0, 0]
    rays[:, 1] /= k[1, 1]
    for row in range(depth_m.shape[0]):
        for column in range(depth_m.shape[1]):
            reading_m, du, dv = depth_m[row, column], column - k[0, 2], row - k[1, 2]
            z = (rays[2, 0] * du + rays[2, 1] * dv + rays[2, 2]) * reading_m + to_colour[2, 3]
            if not z > 0.01:
                continue
            x = (rays[0, 0] * du + rays[0, 1] * dv + rays[0, 2]) * reading_m + to_colour[0, 3]
            y = (rays[1, 0] * du + rays[1, 1] * dv + rays[1, 2]) * reading_m + to_colour[1, 3]
            u, v = colour_k[0, 0] * x / z + colour_k[0, 2], colour_k[1, 1] * y / z + colour_k[1, 2]
            left, right = math.ceil(u - half_px), math.floor(u + half_px)
            top, bottom = math.ceil(v - half_px), math.floor(v + half_px)
            for r in range(max(top, 0), min(bottom + 1, out.shape[0])):
                for c in range(max(left, 0), min(right + 1, out.shape[1])):
                    if not out[r, c] <= z:
                        out[r, c] = z

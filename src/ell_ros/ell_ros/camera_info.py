"""sensor_msgs/CameraInfo to a camera model and back."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ell_core.camera import Intrinsics
from ell_core.errors import InputError

_FISHEYE_MODELS = ("equidistant", "fisheye")
_RADIAL_MODELS = ("plumb_bob", "rational_polynomial", "")


@dataclass(frozen=True)
class Lens:
    """A camera as calibrated: a pinhole, and how the picture departs from it."""

    intrinsics: Intrinsics
    distortion: tuple[float, ...] = ()
    """OpenCV's coefficients; empty when the picture is that of the pinhole."""
    fisheye: bool = False

    def resized(self, width: int, height: int) -> Lens:
        return replace(self, intrinsics=self.intrinsics.resized(width, height))


def read_lens(message: Any, rectified: bool = False) -> Lens:
    """The camera that took the raw images, or the ideal one of the `rectified` ones."""
    k = _numbers(message, "k").reshape(3, 3)
    p = _numbers(message, "p").reshape(3, 4)
    d = _numbers(message, "d")
    matrix = p if rectified and p[0, 0] else k
    finite = np.isfinite(matrix).all() and np.isfinite(d).all()
    if not (finite and min(matrix[0, 0], matrix[1, 1], message.width, message.height) > 0):
        raise InputError("the camera info is empty: calibrate the camera (camera_calibration)")
    intrinsics = _as_read_out(
        Intrinsics.from_matrix(matrix, message.width, message.height), message
    )
    fisheye = message.distortion_model in _FISHEYE_MODELS
    if rectified or not (d.any() or fisheye):
        return Lens(intrinsics)
    if fisheye and len(d) >= 4:
        return Lens(intrinsics, tuple(d[:4].tolist()), fisheye=True)
    if message.distortion_model not in _RADIAL_MODELS or len(d) not in (4, 5, 8, 12, 14):
        raise InputError(
            f"distortion model {message.distortion_model!r} with {len(d)} coefficients is "
            "unknown: use the camera's rectified topic"
        )
    return Lens(intrinsics, tuple(d.tolist()))


def fill_camera_info(message: Any, intrinsics: Intrinsics) -> None:
    """Describe an undistorted camera, all but the header. `read_lens` gives it back bit for bit."""
    message.width, message.height = intrinsics.width, intrinsics.height
    message.distortion_model = "plumb_bob"
    message.d = [0.0] * 5
    message.k = intrinsics.matrix.ravel()
    message.r = np.eye(3).ravel()
    message.p = (intrinsics.matrix @ np.eye(3, 4)).ravel()


def _numbers(message: Any, name: str) -> np.ndarray:
    """ROS 1 spells these fields in capitals."""
    return np.asarray(getattr(message, name if hasattr(message, name) else name.upper()), float)


def _as_read_out(sensor: Intrinsics, message: Any) -> Intrinsics:
    """The calibration is of the whole sensor; the driver may crop it and then bin it."""
    roi = message.roi
    if roi.width and roi.height:
        cx, cy = sensor.cx - roi.x_offset, sensor.cy - roi.y_offset
        sensor = replace(sensor, cx=cx, cy=cy, width=roi.width, height=roi.height)
    across, down = max(message.binning_x, 1), max(message.binning_y, 1)
    if across == down == 1:
        return sensor
    return sensor.resized(max(sensor.width // across, 1), max(sensor.height // down, 1))

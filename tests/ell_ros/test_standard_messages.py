"""Images, camera info, poses and corrections, as drivers and plugins write them."""

import struct

import cv2
import numpy as np
import pytest

from ell_core.camera import Intrinsics
from ell_core.errors import InputError
from ell_core.pose import Pose
from ell_experiments.simulated_base.bag_writer import blank
from ell_ros.camera_info import fill_camera_info, read_lens
from ell_ros.corrections import MapCorrection, fill_correction, read_correction
from ell_ros.images import fill_image, read_depth_m, read_image, read_rgb
from ell_ros.poses import fill_pose, read_pose

RNG = np.random.default_rng(0)
RGB = RNG.integers(0, 256, (6, 7, 3), np.uint8)
DEPTH_MM = (RNG.integers(300, 9000, (6, 7)) * (RNG.random((6, 7)) > 0.3)).astype(np.uint16)
DEPTH_M = np.where(DEPTH_MM, DEPTH_MM / 1000, np.nan).astype(np.float32)
CAMERA = Intrinsics(500.1, 510.2, 319.3, 241.4, 640, 480)


def raw(pixels, encoding, padding=0, big_endian=False):
    message = blank("sensor_msgs/msg/Image")
    stored = pixels.astype(pixels.dtype.newbyteorder(">" if big_endian else "<"))
    rows = [row.tobytes() + b"\xff" * padding for row in stored]
    message.height, message.width = pixels.shape[:2]
    message.encoding, message.is_bigendian = encoding, big_endian
    message.step, message.data = len(rows[0]), b"".join(rows)
    return message


def compressed(form, data):
    message = blank("sensor_msgs/msg/CompressedImage")
    message.format, message.data = form, bytes(data)
    return message


def png(pixels):
    return cv2.imencode(".png", pixels)[1].tobytes()


def rvl(pixels):
    """A slow encoder, written from the paper's description."""
    numbers, rest, previous = [], pixels.ravel().tolist(), 0
    while rest:
        zeros = next((i for i, value in enumerate(rest) if value), len(rest))
        rest = rest[zeros:]
        readings = rest.index(0) if 0 in rest else len(rest)
        numbers += [zeros, readings]
        for value in rest[:readings]:
            numbers.append(2 * abs(value - previous) - (value < previous))
            previous = value
        rest = rest[readings:]
    digits = ""
    for number in numbers:
        octal = f"{number:o}"[::-1]
        digits += "".join(f"{int(digit) + 8:x}" for digit in octal[:-1]) + octal[-1]
    words = [int(digits[i : i + 8].ljust(8, "0"), 16) for i in range(0, len(digits), 8)]
    return struct.pack(f"<{2 + len(words)}I", *pixels.shape[::-1], *words)


@pytest.mark.parametrize("padding", [0, 3])
def test_colour_encodings_give_the_same_picture(padding):
    alpha = np.full((6, 7, 1), 9, np.uint8)
    for encoding, pixels in {
        "rgb8": RGB,
        "bgr8": RGB[..., ::-1],
        "rgba8": np.dstack([RGB, alpha]),
        "bgra8": np.dstack([RGB[..., ::-1], alpha]),
    }.items():
        np.testing.assert_array_equal(read_rgb(raw(pixels, encoding, padding)), RGB)


@pytest.mark.parametrize("padding", [0, 3])
@pytest.mark.parametrize("big_endian", [False, True])
def test_depth_encodings_give_the_same_metres(padding, big_endian):
    for message in (
        raw(DEPTH_MM, "16UC1", padding, big_endian),
        raw(DEPTH_M, "32FC1", padding, big_endian),
    ):
        np.testing.assert_array_equal(read_depth_m(message), DEPTH_M)


def test_every_mark_of_missing_depth_becomes_nan():
    depth_m = read_depth_m(raw(np.float32([[0, np.inf, -np.inf, np.nan, 2]]), "32FC1"))
    np.testing.assert_array_equal(depth_m, [[np.nan] * 4 + [2]])


@pytest.mark.parametrize("form", ["rgb8; png compressed bgr8", "bgr8; png compressed ", "png", ""])
def test_compressed_colour(form):
    np.testing.assert_array_equal(read_rgb(compressed(form, png(RGB[..., ::-1]))), RGB)


@pytest.mark.parametrize(("codec", "encode"), [("", png), (" png", png), (" rvl", rvl)])
def test_compressed_depth(codec, encode):
    header = struct.pack("<iff", 0, 10100.0, -1009.0)
    message = compressed(f"16UC1; compressedDepth{codec}", header + encode(DEPTH_MM))
    np.testing.assert_array_equal(read_depth_m(message), DEPTH_M)
    inverse = np.nan_to_num(np.round(10100 / DEPTH_M - 1009)).astype(np.uint16)
    message = compressed(f"32FC1; compressedDepth{codec}", header + encode(inverse))
    np.testing.assert_allclose(read_depth_m(message), DEPTH_M, atol=0.005)


def test_damaged_images_are_refused():
    short = raw(DEPTH_MM, "16UC1")
    short.data = short.data[:-1]
    form, header = "16UC1; compressedDepth ", bytes(12)
    for message in (
        short,
        raw(RGB, "rgb8"),
        compressed(form + "png", b""),
        compressed(form + "png", header + png(DEPTH_MM)[:40]),
        compressed(form + "rvl", header + rvl(DEPTH_MM)[:-8]),
        compressed(form + "rvl", header + b"\xff" * 20),
        compressed("16UC1; jpeg compressed", cv2.imencode(".jpg", RGB)[1]),
    ):
        with pytest.raises(InputError):
            read_depth_m(message)
    for message in (raw(DEPTH_MM, "16UC1"), raw(RGB, "bayer_rggb8"), compressed("jpeg", b"")):
        with pytest.raises(InputError):
            read_rgb(message)


def test_what_is_filled_in_reads_back_exactly():
    image = blank("sensor_msgs/msg/Image")
    for pixels, encoding in ((RGB[:, ::2], "rgb8"), (DEPTH_M, "32FC1")):
        fill_image(image, pixels, encoding)
        np.testing.assert_array_equal(read_image(image), pixels)
    info = blank("sensor_msgs/msg/CameraInfo")
    fill_camera_info(info, CAMERA)
    assert read_lens(info).intrinsics == CAMERA
    pose = Pose.planar(1.1, 2.2, 0.3)
    for message in map(blank, ("geometry_msgs/msg/Pose", "geometry_msgs/msg/Transform")):
        with pytest.raises(InputError, match="no pose"):
            read_pose(message)
        fill_pose(message, pose)
        assert read_pose(message) == pose
    path, correction = blank("nav_msgs/msg/Path"), MapCorrection(30, (10, 20), (Pose(), pose))
    fill_correction(path, correction, "map", lambda: blank("geometry_msgs/msg/PoseStamped"))
    assert read_correction(path) == correction
    assert [correction.at(t) for t in (5, 19, 20, 29, 30)] == [Pose(), Pose(), pose, pose, Pose()]


def test_camera_info_of_raw_rectified_and_cropped_images():
    info = blank("sensor_msgs/msg/CameraInfo")
    with pytest.raises(InputError, match="calibrate"):
        read_lens(info)
    fill_camera_info(info, CAMERA)
    info.d, info.p[0] = [0.1, 0, 0, 0, 0], 450.0
    assert (read_lens(info).intrinsics.fx, read_lens(info).distortion[0]) == (500.1, 0.1)
    assert (read_lens(info, True).intrinsics.fx, read_lens(info, True).distortion) == (450, ())
    info.roi.x_offset, info.roi.width, info.roi.height = 100, 400, 480
    info.binning_x = info.binning_y = 2
    binned = read_lens(info).intrinsics
    assert (binned.shape, binned.fx, binned.cx) == ((240, 200), 250.05, pytest.approx(109.4))
    info.distortion_model = "double_sphere"
    with pytest.raises(InputError, match="rectified topic"):
        read_lens(info)

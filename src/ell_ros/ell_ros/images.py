"""sensor_msgs/Image and CompressedImage to arrays and back, without cv_bridge."""

from __future__ import annotations

import array
import struct
from typing import Any

import cv2
import numpy as np

from ell_core.errors import InputError

MAX_PIXELS = 2**25
"""An 8K picture. A larger size in a header is refused before any memory is taken for it."""

_LAYOUTS = {
    "rgb8": ("u1", 3),
    "bgr8": ("u1", 3),
    "rgba8": ("u1", 4),
    "bgra8": ("u1", 4),
    "8UC3": ("u1", 3),
    "mono8": ("u1", 1),
    "8UC1": ("u1", 1),
    "mono16": ("u2", 1),
    "16UC1": ("u2", 1),
    "16SC1": ("i2", 1),
    "32FC1": ("f4", 1),
    "yuv422": ("u1", 2),
    "yuv422_yuy2": ("u1", 2),
}
_TO_RGB = {
    "bgr8": cv2.COLOR_BGR2RGB,
    "8UC3": cv2.COLOR_BGR2RGB,
    "rgba8": cv2.COLOR_RGBA2RGB,
    "bgra8": cv2.COLOR_BGRA2RGB,
    "mono8": cv2.COLOR_GRAY2RGB,
    "yuv422": cv2.COLOR_YUV2RGB_UYVY,
    "yuv422_yuy2": cv2.COLOR_YUV2RGB_YUY2,
}
COLOUR_ENCODINGS = ("rgb8", *_TO_RGB)
DEPTH_ENCODINGS = ("16UC1", "32FC1", "mono16")
_DEPTH_HEADER = struct.Struct("<iff")
_RVL_SIZE = struct.Struct("<II")


def encoding_of(message: Any) -> str:
    """The encoding of a raw image, or the one that a compressed image had before compression."""
    if hasattr(message, "encoding"):
        return str(message.encoding)
    return str(message.format).partition(";")[0].strip() if ";" in message.format else "bgr8"


def read_image(message: Any) -> np.ndarray:
    """A raw image as (H, W) or (H, W, channels), in native byte order; it may share memory."""
    if message.encoding not in _LAYOUTS:
        raise InputError(f"image encoding {message.encoding!r} is unknown: publish rgb8 or 16UC1")
    code, channels = _LAYOUTS[message.encoding]
    dtype = np.dtype((">" if message.is_bigendian else "<") + code)
    height, width, step = int(message.height), int(message.width), int(message.step)
    row_bytes = width * channels * dtype.itemsize
    data = np.frombuffer(message.data, np.uint8)
    if not 0 < row_bytes <= step or not 0 < step * height <= data.size:
        raise InputError(
            f"a {width}x{height} {message.encoding} image with rows of {step} bytes holds "
            f"{data.size} bytes: fix the driver that publishes it"
        )
    rows = np.ascontiguousarray(data[: step * height].reshape(height, step)[:, :row_bytes])
    pixels = rows.view(dtype).astype(code, copy=False)
    return pixels.reshape(height, width, channels) if channels > 1 else pixels


def fill_image(message: Any, pixels: np.ndarray, encoding: str) -> None:
    """Write an array into a raw image, all but its header."""
    pixels = np.ascontiguousarray(pixels, "<" + _LAYOUTS[encoding][0])
    message.height, message.width = pixels.shape[:2]
    message.encoding, message.is_bigendian, message.step = encoding, 0, pixels[0].nbytes
    data = array.array("B")  # the one type that rclpy takes without checking every byte
    data.frombytes(pixels.data.cast("B"))
    message.data = data


def read_rgb(message: Any) -> np.ndarray:
    """A raw or compressed colour image as (H, W, 3) uint8 RGB."""
    encoding = encoding_of(message)
    if hasattr(message, "format") and encoding not in DEPTH_ENCODINGS:
        decoded = _decode(np.frombuffer(message.data, np.uint8), cv2.IMREAD_COLOR)
        # The plugin hands the codec the channel order that the format's last word names.
        stored_as_rgb = message.format.split()[-1:] == ["rgb8"]
        return decoded if stored_as_rgb else cv2.cvtColor(decoded, cv2.COLOR_BGR2RGB)
    if encoding not in COLOUR_ENCODINGS:
        raise InputError(f"the colour image is {encoding!r}: choose a topic with rgb8 or bgr8")
    pixels = read_image(message)
    return pixels if encoding == "rgb8" else cv2.cvtColor(pixels, _TO_RGB[encoding])


def read_depth_m(message: Any) -> np.ndarray:
    """A raw or compressed depth image as (H, W) float32 metres, NaN where there is no reading."""
    if hasattr(message, "format"):
        values = _decompress_depth(message)
    elif message.encoding in DEPTH_ENCODINGS:
        values = read_image(message)
    else:
        raise InputError(
            f"the depth image is {message.encoding!r}: choose a topic with 16UC1 or 32FC1"
        )
    depth_m = values.astype(np.float32)
    if values.dtype == np.uint16:
        depth_m /= 1000
        depth_m[(values == 0) | (values == 65535)] = np.nan  # some drivers saturate instead
    else:
        depth_m[(values <= 0) | (values == np.inf)] = np.nan
    return depth_m


def _decompress_depth(message: Any) -> np.ndarray:
    """uint16 millimetres or float32 metres."""
    data = np.frombuffer(message.data, np.uint8)
    if "compressedDepth" not in message.format:
        return _sixteen_bits(_decode(data, cv2.IMREAD_UNCHANGED))
    if data.size <= _DEPTH_HEADER.size + _RVL_SIZE.size:
        raise InputError("a compressedDepth image is empty: check the driver that publishes it")
    _, scale, offset = _DEPTH_HEADER.unpack_from(data.data)
    body = data[_DEPTH_HEADER.size :]
    if message.format.split()[-1] == "rvl":
        values = _decode_rvl(body)
    else:
        values = _sixteen_bits(_decode(body, cv2.IMREAD_UNCHANGED))
    if encoding_of(message) != "32FC1":
        return values
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(values == 0, np.float32(0), scale / (values.astype(np.float32) - offset))


def _decode_rvl(body: np.ndarray) -> np.ndarray:
    from ell_ros.rvl import decode_rvl  # numba takes a while to import, and few robots use RVL

    width, height = _RVL_SIZE.unpack_from(body.data)
    if not 0 < width * height <= MAX_PIXELS:
        raise InputError(f"an RVL depth image claims to be {width}x{height}: check its publisher")
    return decode_rvl(body[_RVL_SIZE.size :], width, height)


def _decode(data: np.ndarray, flags: int) -> np.ndarray:
    try:
        pixels = cv2.imdecode(data, flags)
    except cv2.error:
        pixels = None
    if pixels is None:
        raise InputError("a compressed image is cut off or is no JPEG or PNG: use the raw topic")
    return pixels


def _sixteen_bits(values: np.ndarray) -> np.ndarray:
    if values.dtype != np.uint16 or values.ndim != 2:
        raise InputError("the depth image was compressed to 8 bits: use its compressedDepth topic")
    return values

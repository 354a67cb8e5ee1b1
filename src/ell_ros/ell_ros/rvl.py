"""The RVL depth codec (Wilson, "Fast Lossless Depth Image Compression", 2017), decoding only."""

from __future__ import annotations

import numba
import numpy as np

from ell_core.errors import InputError


def decode_rvl(stream: np.ndarray, width: int, height: int) -> np.ndarray:
    """(N,) uint8 RVL data to (H, W) uint16."""
    words = np.frombuffer(stream[: stream.size // 4 * 4].tobytes(), "<u4")
    pixels = np.zeros(width * height, np.uint16)
    if not _expand(words, pixels):
        raise InputError("an RVL depth image is cut off or damaged: check its publisher")
    return pixels.reshape(height, width)


@numba.njit(cache=True, inline="always")
def _number(words: np.ndarray, position: int) -> tuple[int, int]:
    """The number at a nibble position, or -1, and the next position.

    Nibbles fill each word from the top. Each holds three bits, lowest first, under a "more" bit.
    """
    value = 0
    for shift in range(0, 33, 3):
        if position >= 8 * words.size:
            break
        nibble = (int(words[position >> 3]) >> (28 - 4 * (position & 7))) & 15
        position += 1
        value |= (nibble & 7) << shift
        if nibble < 8:
            return value, position
    return -1, position


@numba.njit(cache=True, nogil=True)
def _expand(words: np.ndarray, pixels: np.ndarray) -> bool:
    """Runs of zeros alternate with runs of zigzag-coded differences. False if they do not fit."""
    position = filled = value = 0
    while filled < pixels.size:
        zeros, position = _number(words, position)
        readings, position = _number(words, position)
        if zeros < 0 or readings < 0 or filled + zeros + readings > pixels.size:
            return False
        filled += zeros
        for _ in range(readings):
            zigzag, position = _number(words, position)
            if zigzag < 0:
                return False
            value += (zigzag >> 1) ^ -(zigzag & 1)
            pixels[filled] = value & 0xFFFF
            filled += 1
    return True

"""Procedural textures: (SIZE, SIZE, 3) float images from 0 to 1. All but the pictures tile."""

from __future__ import annotations

import colorsys

import cv2
import numpy as np

from ell_sim_bridge.houses.chance import Dice

SIZE = 128
_V, _U = (np.mgrid[:SIZE, :SIZE] + 0.5) / SIZE


def colour(hue: float, saturation: float, value: float) -> np.ndarray:
    return np.array(colorsys.hsv_to_rgb(hue % 1, saturation, value))


def any_colour(dice: Dice) -> np.ndarray:
    return colour(dice.between(0, 1), dice.between(0.1, 0.7), dice.between(0.25, 0.9))


def noise(dice: Dice, across: int, down: int) -> np.ndarray:
    """(SIZE, SIZE) smooth noise of about unit spread, with so many bumps each way (powers of 2)."""
    bumps = np.pad(dice.rng.normal(size=(down, across)).astype(np.float32), 2, mode="wrap")
    dx, dy = SIZE // across, SIZE // down
    smooth = cv2.resize(bumps, None, fx=dx, fy=dy, interpolation=cv2.INTER_CUBIC)
    return smooth[2 * dy : -2 * dy, 2 * dx : -2 * dx]


def clouds(dice: Dice) -> np.ndarray:
    return np.sum([noise(dice, n, n) * (4 / n) ** 0.8 for n in (4, 8, 16, 32)], axis=0)


def _shaded(rgb: np.ndarray, change: np.ndarray) -> np.ndarray:
    return rgb * (1 + change[..., None])


def _blend(first: np.ndarray, second: np.ndarray, share: np.ndarray) -> np.ndarray:
    return first + (second - first) * np.clip(share, 0, 1)[..., None]


def paint(dice: Dice, rgb: np.ndarray) -> np.ndarray:
    return _shaded(rgb, dice.between(0.003, 0.014) * (clouds(dice) + noise(dice, 64, 64)))


def wood(dice: Dice, rgb: np.ndarray) -> np.ndarray:
    rings = np.sin(2 * np.pi * (dice.whole(5, 12) * _U + 0.35 * noise(dice, 4, 2)))
    grain = 0.6 * rings + noise(dice, 64, 4) + noise(dice, 8, 2)
    return _shaded(rgb, dice.between(0.025, 0.06) * grain)


def _courses(dice: Dice, across: int, down: int, shift: float) -> tuple[np.ndarray, np.ndarray]:
    """Rows of slabs, each row shifted: a random tone for each slab, and where the joints are."""
    row = (_V * down).astype(int)
    along = (_U * across + shift * row) % across
    tone = dice.rng.normal(size=(down, across))[row, along.astype(int)]
    return tone, (along % 1 < across / SIZE) | (_V * down % 1 < down / SIZE)


def planks(dice: Dice, rgb: np.ndarray) -> np.ndarray:
    tone, joints = _courses(dice, 1, dice.pick((8, 8, 16)), 0.375)
    boards = wood(dice, rgb).transpose(1, 0, 2)
    return _shaded(boards, dice.between(0.04, 0.1) * tone - 0.22 * joints)


def parquet(dice: Dice, rgb: np.ndarray) -> np.ndarray:
    boards = planks(dice, rgb)
    return _blend(boards, boards.transpose(1, 0, 2), 1.0 * ((_U < 0.5) ^ (_V < 0.5)))


def stone(dice: Dice, rgb: np.ndarray) -> np.ndarray:
    if dice.chance(0.5):
        return _shaded(rgb, 0.06 * noise(dice, 64, 64) + 0.03 * clouds(dice))
    return _shaded(rgb, 0.03 * clouds(dice) - 0.2 * np.exp(-8 * np.abs(clouds(dice))))


def tiles(dice: Dice, rgb: np.ndarray) -> np.ndarray:
    across, stretch = dice.pick((2, 4, 4, 8)), dice.pick((1, 1, 2))
    tone, joints = _courses(dice, across, across * stretch, 0.5 * (stretch - 1))
    glaze = dice.pick((paint, stone))(dice, rgb)
    grout = np.full(3, dice.between(0.35, 0.9))
    return _blend(_shaded(glaze, dice.between(0.01, 0.06) * tone), grout, 0.8 * joints)


def bricks(dice: Dice, rgb: np.ndarray) -> np.ndarray:
    tone, joints = _courses(dice, 4, 16, 0.5)
    clay = _shaded(rgb, 0.1 * tone + 0.05 * noise(dice, 64, 64))
    return _blend(clay, np.array([0.75, 0.72, 0.66]), 0.7 * joints)


def weave(dice: Dice, rgb: np.ndarray) -> np.ndarray:
    threads = noise(dice, 64, 64) + 0.5 * noise(dice, 64, 8) + 0.5 * noise(dice, 8, 64)
    return _shaded(rgb, dice.between(0.015, 0.04) * (threads + 0.5 * clouds(dice)))


def pattern(dice: Dice, rgb: np.ndarray, ink: np.ndarray) -> np.ndarray:
    """Stripes, checks, dots, a trellis, zigzags or foliage, as on cloth and wallpaper."""
    repeats = 2 * np.pi * dice.pick((2, 3, 4, 6))
    u, v = np.sin(repeats * _U), np.sin(repeats * _V)
    motif = dice.pick(
        (
            4 * u,
            0.5 * (u > 0) + 0.5 * (v > 0),
            5 * (u * v - 0.55),
            1.5 - 5 * np.abs(u + v),
            4 * np.sin(repeats * _V + np.arcsin(u)),
            3 * (noise(dice, 16, 16) - 0.4),
        )
    )
    return weave(dice, _blend(rgb, ink, motif))


def book_spines(dice: Dice) -> np.ndarray:
    book = np.cumsum(dice.rng.random(SIZE) < 0.2)
    covers = np.array([any_colour(dice) for _ in range(book[-1] + 1)])[book]
    titles = (noise(dice, 64, 16) > 1.0) & (np.diff(book, prepend=0) == 0)
    return _blend(np.broadcast_to(covers, (SIZE, SIZE, 3)), np.full(3, 0.85), 0.5 * titles)


def landscape(dice: Dice) -> np.ndarray:
    """Sky over ridges of trees or hills: the view from a window, or a painting."""
    sky = colour(dice.between(0.52, 0.62), dice.between(0.05, 0.45), dice.between(0.85, 1))
    image = _blend(sky, np.ones(3), _V + 0.2 * clouds(dice))
    for horizon in np.sort(dice.rng.uniform(0.35, 0.9, 3)):
        land = colour(dice.between(0.08, 0.36), dice.between(0.1, 0.45), 1.0 - 0.65 * horizon)
        below = 40 * (_V - horizon + 0.06 * clouds(dice)[0])
        image = _blend(image, _shaded(land, 0.13 * np.tile(clouds(dice)[::2, ::2], (2, 2))), below)
    return image


def artwork(dice: Dice) -> np.ndarray:
    """A landscape, a wash of colour or a geometric print, often inside a pale mount."""
    image = dice.pick((landscape(dice), _blend(any_colour(dice), any_colour(dice), clouds(dice))))
    if dice.chance(0.4):
        image = paint(dice, any_colour(dice) / 2 + 0.45)
        for _ in range(dice.whole(3, 8)):
            du, dv = np.abs(_U - dice.between(0, 1)), np.abs(_V - dice.between(0, 1))
            distance = dice.pick((np.hypot(du, dv), np.maximum(du, 2 * dv), du + dv))
            image = _blend(image, any_colour(dice), 80 * (dice.between(0.1, 0.35) - distance))
    if dice.chance(0.3):
        image = image.mean(axis=-1, keepdims=True) * np.array([1, 0.95, 0.87])
    mount = np.maximum(np.abs(_U - 0.5), np.abs(_V - 0.5)) > dice.pick((0.5, 0.4, 0.35))
    return _blend(image, np.full(3, 0.92), 1.0 * mount)


def reflection(dice: Dice, rgb: np.ndarray) -> np.ndarray:
    """A blurred impression of a room, as scans have in mirrors and screens."""
    return _shaded(rgb, 0.1 * noise(dice, 8, 2) + 0.08 * noise(dice, 4, 4) + 0.3 * (0.5 - _V))

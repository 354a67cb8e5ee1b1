"""A step summed up in a few numbers that mean the same for any camera, learner and class list.

Most are the means of a map of doubt, weighted by a map of what matters: mIoU counts a chair as
much as a wall, so a label is worth most where rare classes are unlabelled and uncertain.
"""

from __future__ import annotations

import math

import cv2
import numpy as np

from ell_core.actions import Action
from ell_core.frame import Frame, resize_nearest
from ell_policy.agent import Observation

SUMMARY_SIZE = 55
SUMMARY_LIMIT = 5.0
GRID_PX = 48
VOXEL_M = 0.25
"""Coarse enough that the grid leaves no holes in a surface 5 m away."""
FAR_M, NEAR_M, UNKNOWN_DEPTH_M = 5.0, 1.8, 2.0
FURNITURE_M = (0.12, 1.2)
RARE_SHARE = 0.02
"""A class with this share of all that was seen has half the weight of a new one."""
KNOWN_SHARE = 0.002
_ACROSS = np.tile(np.linspace(-1, 1, GRID_PX, dtype=np.float32), (GRID_PX, 1))
_RIM = np.maximum(np.abs(_ACROSS), np.abs(_ACROSS.T)) > 0.75


class Summariser:
    """Follows one episode, and is called on each of its steps."""

    def __init__(self) -> None:
        self._class_pixels = np.zeros(257)
        self._class_labelled = np.zeros(257, bool)
        self._labelled_voxels: set[int] = set()
        self._voxels: list[int] = []
        self._labels_used = self._asked_at = 0
        self._experienced = False
        self._level = self._peak = self._usual = 0.0

    def summarise(self, observation: Observation) -> np.ndarray:
        """(SUMMARY_SIZE,) float32, mostly between -2 and 2."""
        frame, percept = observation.frame.resized(GRID_PX, GRID_PX), observation.percept()
        guess, propagated, uncertainty = (
            resize_nearest(image, GRID_PX, GRID_PX)
            for image in (percept.segmentation, percept.propagated, percept.uncertainty)
        )
        points_m = frame.points_map_m()
        unlabelled = self._unlabelled(observation, points_m)
        if not observation.labels_used:
            self._experienced = bool((guess >= 0).any())
        self._class_labelled[propagated] = True
        rarity = self._rarity(guess)
        depth_m = bounded_depth_m(frame)
        doubt = uncertainty * unlabelled
        # Every edge is uncertain. An object that the model does not know is uncertain all over.
        doubts = np.array([unlabelled, doubt, doubt**2, cv2.erode(doubt, np.ones((3, 3)))])
        area = (depth_m / 2) ** 2
        kinds = np.ones_like(doubt), rarity, ~self._class_labelled[guess], *_shapes(frame, points_m)
        matters = np.array([np.ones_like(doubt), rarity * depth_m / 2, *(area * k for k in kinds)])
        masses = doubts.reshape(len(doubts), -1) @ matters.reshape(len(matters), -1).T / doubt.size
        new_classes = np.bincount(guess[unlabelled] + 1) > 0.005 * guess.size
        stake = doubt * (rarity + 0.2) * area
        parts = (
            _log(masses.ravel()),
            _log(np.array([uncertainty.mean(), percept.novelty])),
            [percept.novelty, new_classes.sum() / 5, depth_m.mean() - 2, (guess < 0).mean()],
            self._history(observation, stake),
            _outlook(observation, stake, depth_m),
        )
        return np.concatenate(parts).astype(np.float32).clip(-SUMMARY_LIMIT, SUMMARY_LIMIT)

    def _unlabelled(self, observation: Observation, points_m: np.ndarray) -> np.ndarray:
        """Where no view that was asked for has shown the surface. Unknown depth is never shown."""
        if observation.labels_used != self._labels_used:
            self._labels_used, self._asked_at = observation.labels_used, observation.step
            self._labelled_voxels.update(self._voxels)
        known = np.isfinite(points_m[..., 2])
        cells = np.floor(points_m[known] / VOXEL_M).astype(np.int64)
        voxels, places = np.unique(cells @ [1 << 40, 1 << 20, 1], return_inverse=True)
        self._voxels = voxels.tolist()
        shown = np.zeros(known.shape, bool)
        shown[known] = np.array([v in self._labelled_voxels for v in self._voxels], bool)[places]
        return ~shown

    def _rarity(self, guess: np.ndarray) -> np.ndarray:
        self._class_pixels += np.bincount(guess.ravel() % 257, minlength=257)
        shares = self._class_pixels / self._class_pixels.sum()
        return (RARE_SHARE / (RARE_SHARE + shares))[guess]

    def _history(self, observation: Observation, stake: np.ndarray) -> list[float]:
        """Whether the view is getting better or worse, and what the model has learned before."""
        level, before = float(_log(stake.mean())), self._level
        idle_steps = observation.step - self._asked_at
        self._level, self._peak = level, max(level, self._peak - 0.02) if idle_steps > 1 else level
        self._usual += (level - self._usual) / min(observation.step + 1, 50)
        return [
            level,
            4 * (level - before),
            2 * (level - self._peak),
            self._usual,
            math.exp(-idle_steps / 10),
            math.exp(-observation.labels_used / 5),
            self._experienced,
            np.count_nonzero(self._class_pixels > KNOWN_SHARE * self._class_pixels.sum()) / 5 - 2,
        ]


def bounded_depth_m(frame: Frame) -> np.ndarray:
    """Depth for weighting pixels: a usual one where it is unknown, and none too large."""
    return np.nan_to_num(frame.depth_m, nan=UNKNOWN_DEPTH_M).clip(0, FAR_M)


def _log(share: np.ndarray) -> np.ndarray:
    return np.log10(share + 1e-4) + 2


def _shapes(frame: Frame, points_m: np.ndarray) -> tuple[np.ndarray, ...]:
    """What looks like furniture whatever the model says: low things, their tops, and detail."""
    height_m = points_m[..., 2] - frame.floor_z_m
    low = (height_m > FURNITURE_M[0]) & (height_m < FURNITURE_M[1])
    down_m = np.gradient(points_m, axis=0)
    level = np.abs(down_m[..., 2]) < 0.5 * np.linalg.norm(down_m, axis=-1)
    grey = cv2.cvtColor(frame.rgb, cv2.COLOR_RGB2GRAY)
    detail = cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)) > 30
    return low, low & level, detail


def _outlook(observation: Observation, stake: np.ndarray, depth_m: np.ndarray) -> list[float]:
    """The follower's next move, and how much of what is at stake it will carry out of view."""
    plan, shares = observation.plan, stake / (stake.sum() + 1e-6)
    distance_m, bearing_rad = observation.frame.base.polar(plan.local_goal_xy_m)
    leftward = {Action.LEFT: 1, Action.RIGHT: -1}.get(plan.follow, 0)
    forward, across = not leftward, leftward * _ACROSS
    return [
        forward,
        min(distance_m, FAR_M) / 2,
        abs(bearing_rad) if distance_m else 0.0,
        2 * (shares * across).sum(),
        3 * shares[across > 0.67].sum(),
        3 * shares[across < -0.67].sum(),
        2 * forward * shares[_RIM].sum(),
        2 * forward * shares[depth_m < NEAR_M].sum(),
        (shares * depth_m).sum() - 2,
    ]

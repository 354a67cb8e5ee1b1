"""A step summed up in numbers that mean the same for any camera, learner and class list.

The view becomes a coarse grid of cells. Each says how much unlabelled surface it shows, how
doubtful the guess for it is, and how that guess's class has fared in this building.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import cv2
import numpy as np

from ell_core.actions import Action
from ell_core.frame import Frame, resize_nearest
from ell_core.pose import Pose, wrap_angle
from ell_policy.agent import Observation
from ell_policy.sightings import Sightings

GRID_CELLS = 24
SUMMARY_SIZE = 8
SUMMARY_LIMIT = 5.0
FAR_M, UNKNOWN_DEPTH_M = 5.0, 2.0
COVERED_FROM = 0.4
"""Noisy depth misses many voxels of a labelled surface, so this share of hits counts as all."""
PRIOR_VIEWS, PRIOR_ERROR = 0.02, 0.2
"""A class's error rate starts at the second, with the weight of the first, in whole views."""
STILL_M, STILL_RAD = 0.03, 0.02
_SIDE_PX = 2 * GRID_CELLS
_ACROSS = np.tile(np.linspace(-1, 1, _SIDE_PX, dtype=np.float32), (_SIDE_PX, 1))
_IDS = 257
"""Tables by class id have a last entry that serves `UNLABELLED`."""


class Cells(NamedTuple):
    """The channels of the grid, each mostly between -2 and 2."""

    log_new_area: np.ndarray
    """Depth squared where no label has shown the surface, since a far pixel shows more of it."""
    log_depth: np.ndarray
    trailing: np.ndarray
    """1 at the edge that the follower's next turn carries out of view, -1 at the other one."""
    goal_distance: np.ndarray
    """From the surface to the end of the planned path."""
    uncovered: np.ndarray
    uncertainty: np.ndarray
    log_uncertainty: np.ndarray
    height: np.ndarray
    upright: np.ndarray
    slant: np.ndarray
    detail: np.ndarray
    border: np.ndarray
    """Between guessed classes."""
    class_share: np.ndarray
    """Of all that was seen. mIoU counts a chair as much as a wall, so rare classes matter most."""
    class_labelled: np.ndarray
    class_error: np.ndarray
    flicker: np.ndarray
    """How often the guess for the surface has changed from one view of it to the next."""
    sightings: np.ndarray


CHANNELS = len(Cells._fields)


class _View(NamedTuple):
    guess: np.ndarray
    uncertainty: np.ndarray
    uncovered: np.ndarray
    novelty: float
    base: Pose


class Summariser:
    """Follows one episode, and is called on each of its steps.

    Each label marks the guesses that came just before it. So the policy learns how far to trust
    this model in this building, from nothing but the labels that it has paid for.
    """

    def __init__(self) -> None:
        self._seen, self._labelled, self._marked, self._wrong = np.zeros((4, _IDS))
        self._last: _View | None = None
        self._asked: _View | None = None
        """The view whose label has yet to show: a person takes a while."""
        self._sightings = Sightings()
        self._labels_used = self._asked_at = 0
        self._experienced = False

    def summarise(self, observation: Observation) -> tuple[np.ndarray, np.ndarray]:
        """The (CHANNELS, GRID_CELLS, GRID_CELLS) float16 `Cells`, and (SUMMARY_SIZE,) float32."""
        percept = observation.percept()
        covered = _shrink(percept.covered, _SIDE_PX)
        view = _View(
            resize_nearest(percept.segmentation, _SIDE_PX, _SIDE_PX),
            resize_nearest(percept.uncertainty, _SIDE_PX, _SIDE_PX),
            (1 - covered / COVERED_FROM).clip(0),
            percept.novelty,
            observation.frame.base,
        )
        if observation.labels_used != self._labels_used:
            self._labels_used, self._asked_at = observation.labels_used, observation.step
            self._asked = self._last
        if self._asked and view.novelty <= self._asked.novelty / 2:
            self._mark(self._asked, view, resize_nearest(percept.propagated, _SIDE_PX, _SIDE_PX))
            self._asked = None
        self._note(view, observation)
        cells = np.array([_shrink(c, GRID_CELLS) for c in self._cells(view, observation)])
        summary = np.array([*self._history(observation), *_outlook(observation)], np.float32)
        limits = -SUMMARY_LIMIT, SUMMARY_LIMIT
        return cells.clip(*limits).astype(np.float16), summary.clip(*limits)

    def _mark(self, before: _View, now: _View, label: np.ndarray) -> None:
        """`label` is as seen `now`, so it tests the earlier guess only if the robot stood still."""
        turn_rad = wrap_angle(now.base.yaw_rad - before.base.yaw_rad)
        if math.dist(now.base.xy_m, before.base.xy_m) > STILL_M or abs(turn_rad) > STILL_RAD:
            self._labelled += _by_class(label, np.full(label.shape, before.novelty))
            return
        tested = before.uncovered * (label >= 0) * (before.guess >= 0)
        wrong = tested * (before.guess != label)
        self._labelled += _by_class(label, before.uncovered)
        self._marked += _by_class(before.guess, tested)
        self._wrong += _by_class(before.guess, wrong)

    def _note(self, view: _View, observation: Observation) -> None:
        self._last = view
        self._seen += _by_class(view.guess, np.ones_like(view.uncovered))
        if not observation.labels_used:
            self._experienced = bool((view.guess >= 0).any())

    def _cells(self, view: _View, observation: Observation) -> Cells:
        frame, plan = observation.frame.resized(_SIDE_PX, _SIDE_PX), observation.plan
        depth_m = np.maximum(bounded_depth_m(frame), 0.1)
        points_m = frame.camera.apply(frame.intrinsics.unproject(depth_m))
        normals = np.cross(*np.gradient(points_m, axis=(0, 1)))
        areas = np.linalg.norm(normals, axis=-1) + 1e-9
        facing_areas = depth_m**2 / (frame.intrinsics.fx * frame.intrinsics.fy)
        goal_xy_m = plan.path_xy_m[-1] if len(plan.path_xy_m) else frame.base.xy_m
        grey = cv2.cvtColor(frame.rgb, cv2.COLOR_RGB2GRAY)
        errors = (self._wrong + PRIOR_VIEWS * PRIOR_ERROR) / (self._marked + PRIOR_VIEWS)
        flicker, sightings = self._sightings.add(frame.points_map_m(), view.guess)
        return Cells(
            log_new_area=np.log((view.uncovered + 0.02) * depth_m**2),
            log_depth=np.log(depth_m / 2),
            trailing={Action.LEFT: 1, Action.RIGHT: -1}.get(plan.follow, 0) * _ACROSS,
            goal_distance=np.log(np.linalg.norm(points_m[..., :2] - goal_xy_m, axis=-1) / 3 + 0.3),
            uncovered=2 * view.uncovered - 1,
            uncertainty=3 * view.uncertainty - 1,
            log_uncertainty=np.log(view.uncertainty + 0.01) / 1.5 + 1.5,
            height=(points_m[..., 2] - frame.floor_z_m).clip(0, 3) * 1.5 - 1.5,
            upright=1 - 2 * np.abs(normals[..., 2]) / areas,
            slant=np.log((areas / facing_areas).clip(1, 10)) - 0.7,
            detail=np.log1p(_spread(grey) / 10.0) - 1,
            border=2.0 * (_spread(view.guess) > 0),
            class_share=(np.log10(self._seen / self._seen.sum() + 1e-3) + 1.3)[view.guess] * 1.5,
            class_labelled=(np.log10(self._labelled + 1e-3) + 1)[view.guess],
            class_error=np.log(errors / PRIOR_ERROR + 0.1)[view.guess],
            flicker=5 * flicker - 0.5,
            sightings=np.log1p(sightings) - 1.5,
        )

    def _history(self, observation: Observation) -> list[float]:
        """No count of steps or running total: with those, training learns its houses by heart."""
        return [
            self._experienced,
            2 * math.exp(-observation.labels_used / 5),
            4 * observation.percept().novelty - 2,
            math.exp(-(observation.step - self._asked_at) / 10),
        ]


def bounded_depth_m(frame: Frame) -> np.ndarray:
    """Depth for weighting pixels: a usual one where it is unknown, and none too large."""
    return np.nan_to_num(frame.depth_m, nan=UNKNOWN_DEPTH_M).clip(0, FAR_M)


def _outlook(observation: Observation) -> list[float]:
    """Where the follower is going."""
    plan = observation.plan
    distance_m, bearing_rad = observation.frame.base.polar(plan.local_goal_xy_m)
    path_m = np.linalg.norm(np.diff(plan.path_xy_m, axis=0), axis=1).sum()
    return [
        plan.follow is Action.FORWARD,
        min(distance_m, FAR_M) / 2,
        abs(bearing_rad) if distance_m else 0.0,
        math.log1p(path_m) - 1,
    ]


def _by_class(labels: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The weights summed by class id, in whole views."""
    return np.bincount(labels.ravel() % _IDS, weights.ravel(), _IDS) / labels.size


def _shrink(image: np.ndarray, side: int) -> np.ndarray:
    return cv2.resize(image.astype(np.float32), (side, side), interpolation=cv2.INTER_AREA)


def _spread(image: np.ndarray) -> np.ndarray:
    """The greatest less the least value around each pixel."""
    return cv2.morphologyEx(image, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))

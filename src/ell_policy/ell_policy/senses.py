"""An observation as the arrays that the policy network takes. Training and driving share them."""

from __future__ import annotations

import cv2
import numpy as np

from ell_core.actions import Action
from ell_core.frame import resize_nearest
from ell_policy.agent import Observation
from ell_policy.config import PriceConfig
from ell_policy.design import PolicyDesign
from ell_policy.pricing import Purse
from ell_policy.summary import Summariser

IMAGE_PX = 127
MAX_DEPTH_M = 10.0
MAX_GOAL_M = 10.0
"""Depths and goals further off than these are given as these."""

State = dict[str, np.ndarray]
"""
- `image`, `segmentation`, `propagated`: (127, 127, 3) uint8; masks in their classes' colours.
- `depth`: (127, 127) float32 metres, 0 where unknown.
- `goal`: the local goal's distance in metres and its bearing in radians.
- `cells`, `summary`: see `ell_policy.summary`.
- `price`: (1,) the price of a label now.
- `allowed`: (4,) int8, 1 for each action that may be taken.
"""


class Senses:
    """Make one for each episode, since the summary has a memory."""

    def __init__(self, design: PolicyDesign, prices: PriceConfig) -> None:
        self._design, self._purse, self._summariser = design, Purse(prices), Summariser()

    def read(self, observation: Observation, can_ask: bool) -> State:
        design, plan = self._design, observation.plan
        state = {
            "goal": _goal(observation) if design.sees_goal else np.zeros(2, np.float32),
            "price": np.array([self._purse.price(observation)], np.float32),
            "allowed": np.zeros(len(Action), np.int8),
        }
        if design.steers:
            state["allowed"][:] = 1
            state["allowed"][Action.FORWARD] = not plan.forward_blocked
        state["allowed"][[plan.follow, Action.ANNOTATE]] = True, can_ask
        if design.sees_images:
            state |= _images(observation)
        if design.sees_summary:
            state["cells"], state["summary"] = self._summariser.summarise(observation)
        return state


def _goal(observation: Observation) -> np.ndarray:
    distance_m, bearing_rad = observation.frame.base.polar(observation.plan.local_goal_xy_m)
    bearing_rad = bearing_rad if distance_m else 0.0  # the robot's own place has no direction
    return np.array([min(distance_m, MAX_GOAL_M), bearing_rad], np.float32)


def _images(observation: Observation) -> State:
    frame, percept = observation.frame, observation.percept()
    palette = observation.classes.palette()
    depth_m = np.nan_to_num(resize_nearest(frame.depth_m, IMAGE_PX, IMAGE_PX))
    return {
        "image": cv2.resize(frame.rgb, (IMAGE_PX, IMAGE_PX), interpolation=cv2.INTER_AREA),
        "segmentation": palette[resize_nearest(percept.segmentation, IMAGE_PX, IMAGE_PX)],
        "propagated": palette[resize_nearest(percept.propagated, IMAGE_PX, IMAGE_PX)],
        "depth": depth_m.clip(0, MAX_DEPTH_M).astype(np.float32),
    }

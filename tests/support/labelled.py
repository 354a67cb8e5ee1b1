"""Labelled views of a small flat, and a perception stage that is quick to train on them."""

import functools
from dataclasses import replace

import numpy as np

from ell_core.annotation import Annotation
from ell_core.classes import MPCAT40, UNLABELLED
from ell_core.metrics import pixel_accuracy
from ell_core.pose import Pose
from ell_perception.config import PerceptionConfig
from ell_perception.perception import Perception
from support.worlds import box_world, flat

WALL, FLOOR, SOFA, BED = (MPCAT40.id_of(name) for name in ("wall", "floor", "sofa", "bed"))
AT_SOFA, AT_SOFA_AGAIN, AT_BED = (2.9, 1.0, 2.1), (3.3, 1.4, 2.4), (4.5, 2.8, -0.9)


def small_world(solids=None, **settings):
    return box_world(solids or flat(), **{"image_width": 64, "image_height": 64, **settings})


def view_of(world, pose) -> Annotation:
    world.reset(0, start=Pose.planar(*pose))
    return world.truth()


@functools.cache
def flat_view(pose) -> Annotation:
    return view_of(small_world(), pose)


def cheap(folder=None, **settings) -> Perception:
    return Perception(PerceptionConfig(**{"backbone": "resnet18", **settings}), folder)


def taught(*poses, folder=None, **settings) -> Perception:
    perception = cheap(folder, **settings)
    perception.begin_building("flat", MPCAT40)
    for pose in poses:
        perception.learn(flat_view(pose))
    return perception


def accuracy(perception, view, inputs=None) -> float:
    return pixel_accuracy(perception.segment(view.frame, inputs), perception.classes, view)


def only(view, class_id, called=None) -> Annotation:
    """Just the pixels of one class, maybe as another."""
    labels = np.where(view.labels == class_id, called or class_id, UNLABELLED)
    return replace(view, labels=labels.astype(np.int16))

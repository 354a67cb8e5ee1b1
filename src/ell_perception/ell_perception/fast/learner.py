"""The fast learner: frames become regions, labels become samples, and the head learns those."""

from __future__ import annotations

import functools
import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from ell_core.annotation import Annotation
from ell_core.frame import Frame, resize_nearest
from ell_perception.config import BACKBONES, INPUTS, PerceptionConfig
from ell_perception.fast.backbones import RECIPES
from ell_perception.fast.encoder import Encoder, Encoding
from ell_perception.fast.head import Head, starting_weights
from ell_perception.fast.regions import Depth
from ell_perception.fast.replay import Replay, Samples, balanced_order, quotas
from ell_perception.fast.training import train
from ell_perception.frame_cache import FrameCache
from ell_perception.learner import Learner, Lesson, Prediction, Weights
from ell_perception.torch_support import Hardware

SAMPLED_SHARE = 0.75
"""Samples kept of a label, with and without depth together, for each region of a view."""
SPARSE_BELOW = 0.1
"""A label that touches less than this share of the regions counts as sparse."""
NEW_SHARE, BUILDING_SHARE = 0.1, 0.4
"""Of each batch, this much comes from the new labels and from this building; the rest from all."""
FROM_SCRATCH_AS = (3, 12)
"""A new head gets the steps of one label for each label that there is, within these bounds."""
MAX_STEPS = 4000
BLANK_VOTE = 0.15
"""What a pixel that the memory does not know counts for, beside one that it knows."""
_backbone_maps = FrameCache(40)
"""Holds a set of reference views between their turn with depth and their turn without."""


@functools.cache
def shared_encoder(backbone: str, hardware: Hardware) -> Encoder:
    return Encoder(RECIPES[backbone], hardware.dtype).to(hardware.device)


def depth_inputs(frame: Frame) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A frame's arrays for the fields of `Depth`."""
    lens, map_from_camera = frame.intrinsics, frame.camera.matrix
    return (
        frame.depth_m.astype(np.float32, copy=False),
        np.array([lens.fx, lens.fy, lens.cx, lens.cy], np.float32),
        (map_from_camera[2] - [0, 0, 0, frame.floor_z_m]).astype(np.float32),
    )


@dataclass(frozen=True, eq=False)
class EncodedFrame:
    encoding: Encoding
    region_of_pixel: np.ndarray
    """(H, W) int32, at the frame's size."""


class FastLearner(Learner):
    """One head serves all inputs: it sees each label once with depth, and once mirrored without."""

    inputs = INPUTS

    def __init__(self, config: PerceptionConfig) -> None:
        super().__init__(config)
        self._backbone = config.backbone or BACKBONES["fast"][0]
        self._hardware = Hardware.choose(config)
        self.encoder = shared_encoder(self._backbone, self._hardware)
        self._replay = Replay()
        self._serving: tuple[Weights, Head] | None = None

    def encode(self, frame: Frame, use_depth: bool) -> EncodedFrame:
        with torch.inference_mode():
            encoding = self.encoder(*self._encoder_inputs(frame, use_depth))
        return EncodedFrame(encoding, _at_size(encoding.of_pixel, frame.intrinsics.shape))

    def predict(
        self, weights: Weights, frame: Frame, encoded: EncodedFrame, remembered: np.ndarray | None
    ) -> Prediction:
        head, regions = self.head(weights), encoded.region_of_pixel
        with torch.inference_mode():
            shares = None
            if remembered is not None:
                count = len(encoded.encoding.features)
                index = resize_nearest(regions, *remembered.shape[::-1])
                votes = _votes(index, remembered, count, head.class_ids)
                known = votes[:, 1:].sum(axis=1, keepdims=True)
                total = known + BLANK_VOTE * (known + votes[:, :1]) + 1e-3
                shares = self._hardware.tensor(votes[:, 1:] / total).float()
            best, doubt = (t.cpu().numpy() for t in head(encoded.encoding, shares))
        return Prediction(head.class_ids[best].take(regions), doubt.take(regions))

    def head(self, weights: Weights) -> Head:
        """The head with these weights, ready for inference."""
        serving = self._serving
        if serving is None or serving[0] is not weights:
            head = Head(weights).to(self._hardware.device, self._hardware.dtype)
            self._serving = serving = weights, head.requires_grad_(False)
        return serving[1]

    def fit(self, weights: Weights | None, lesson: Lesson) -> Weights:
        quota = quotas(lesson.buildings, lesson.building)
        self._replay.trim(quota)
        for key in lesson.buildings:
            if key not in self._replay.samples:
                self._replay.keep(key, self._samples(lesson.read(key), key), quota[key])
        samples, keys = self._replay.joined()
        # Starting over is the only way to be sure that nothing of a withdrawn label is left.
        earlier = None if lesson.withdrawn else weights
        class_ids, width = np.unique(samples.class_ids), samples.features.shape[1]
        head = Head(starting_weights(earlier, class_ids, width, lesson.rng))
        again = int(np.clip(len(lesson.buildings), *FROM_SCRATCH_AS)) if earlier is None else 0
        steps = self.encoder.recipe.steps * max(len(lesson.new), again)
        chances = _chances(samples, keys, lesson)
        head.to(self._hardware.device)
        with torch.enable_grad():
            train(head, samples, chances, min(steps, MAX_STEPS), self._hardware, lesson.rng)
        return head.weights()

    def save_cache(self, path: Path) -> None:
        self._replay.save(path, self._backbone)

    def load_cache(self, path: Path) -> None:
        self._replay.load(path, self._backbone)

    def _encoder_inputs(
        self, frame: Frame, use_depth: bool
    ) -> tuple[torch.Tensor, list[torch.Tensor], Depth | None, tuple[int, int]]:
        shape, hardware = frame.intrinsics.shape, self._hardware
        image = self.encoder.working_image(hardware.tensor(frame.rgb), shape)
        maps = _backbone_maps.get(frame, self.encoder, lambda: self.encoder.maps(image))
        has_depth = use_depth and (frame.depth_m > 0).any()
        depth = Depth(*map(hardware.tensor, depth_inputs(frame))) if has_depth else None
        return image, maps, depth, shape

    def _samples(self, annotation: Annotation, key: int) -> Samples:
        """Each region that has a labelled pixel, with its commonest class: a click fills one."""
        frame, class_ids = annotation.frame, np.array(list(annotation.classes), np.int16)
        with torch.inference_mode():
            image, maps, depth, shape = self._encoder_inputs(frame, use_depth=True)
            looks = (
                self.encoder.describe(image, maps, depth, shape),
                self.encoder.describe(image, self.encoder.mirrored_maps(image), None, shape),
            )
        parts = []
        for regions, described in looks:
            index = _at_size(regions.of_pixel, shape)
            votes = _votes(index, annotation.labels, len(described), class_ids)[:, 1:]
            labelled = votes.sum(axis=1) > 0
            sparse = np.full(len(labelled), labelled.mean() < SPARSE_BELOW)
            every = Samples(described.half().cpu().numpy(), class_ids[votes.argmax(axis=1)], sparse)
            parts.append(every.take(labelled))
        samples = Samples.join(parts)
        order = balanced_order(samples.class_ids, np.random.default_rng([self.config.seed, key]))
        return samples.take(order[: math.ceil(SAMPLED_SHARE * self.encoder.recipe.regions)])


def _at_size(index: torch.Tensor, shape: tuple[int, int]) -> np.ndarray:
    return resize_nearest(index.cpu().numpy(), shape[1], shape[0])


def _votes(
    index: np.ndarray, labels: np.ndarray, regions: int, class_ids: np.ndarray
) -> np.ndarray:
    """(regions, 1 + classes) pixel counts; column 0 has those that show none of `class_ids`."""
    width = len(class_ids) + 1
    column = np.zeros(257, np.int32)
    column[class_ids] = range(1, width)
    cells = (index * width + column.take(labels)).ravel()
    return np.bincount(cells, minlength=regions * width).reshape(regions, width).astype(np.float32)


def _chances(samples: Samples, keys: np.ndarray, lesson: Lesson) -> np.ndarray:
    """Each sample's probability. Rare classes are favoured, and the more so among clicks, which
    `balanced_order` has had no surplus to balance."""
    class_ids, exponent = samples.class_ids, -0.5 - 0.5 * samples.sparse.mean()
    local = [key for key, building in lesson.buildings.items() if building == lesson.building]
    groups = (
        (np.isin(keys, lesson.new), NEW_SHARE),
        (np.isin(keys, local), BUILDING_SHARE),
        (np.ones(len(keys), bool), 1 - NEW_SHARE - BUILDING_SHARE),
    )
    chances = np.zeros(len(keys))
    for members, share in groups:
        if members.any():
            weight = np.bincount(class_ids[members])[class_ids[members]] ** exponent
            chances[members] += share * weight / weight.sum()
    return chances / chances.sum()

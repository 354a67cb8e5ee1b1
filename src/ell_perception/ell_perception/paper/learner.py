"""The paper's refinement: SGD on all weights, until a batch is 95% right."""

from __future__ import annotations

import functools
import math
import threading

import cv2
import numpy as np
import torch
import torch.nn.functional as F

from ell_core.annotation import Annotation
from ell_core.classes import UNLABELLED
from ell_core.frame import Frame, resize_nearest
from ell_perception.config import BACKBONES, PerceptionConfig
from ell_perception.learner import Learner, Lesson, Prediction, Weights
from ell_perception.paper.network import PaperNetwork, upsample
from ell_perception.torch_support import Hardware, to_weights

BATCH_SIZE = 4
LEARNING_RATE = 3e-3
WEIGHT_DECAY = 1e-4
MOMENTUM = 0.9
TARGET_ACCURACY = 0.95
SCALE_RANGE = (1.0, 1.5)
"""The paper scales at random, and does not say by how much."""
MAX_PIXELS = 640 * 480
"""Larger pictures are shrunk to this, since a batch of them takes gigabytes."""
DECODED_LABELS = 128
"""How many labels stay decoded during one refinement."""


class PaperLearner(Learner):
    """Trains on this building's labels only: from earlier buildings it keeps just its weights."""

    def __init__(self, config: PerceptionConfig) -> None:
        super().__init__(config)
        self._backbone = config.backbone or BACKBONES["paper"][0]
        self._hardware = Hardware.choose(config)
        self._lock = threading.Lock()
        self._serving: tuple[Weights, PaperNetwork] | None = None
        if config.model is None:
            self._random_network(1, 0).load_imagenet()  # fail now, not at the first label

    def fit(self, weights: Weights | None, lesson: Lesson) -> Weights:
        class_ids = list(lesson.classes)
        network = self._trainable(weights, class_ids, lesson.rng)
        channel_of = np.full(257, UNLABELLED, np.int64)
        channel_of[class_ids] = range(len(class_ids))
        read = functools.lru_cache(DECODED_LABELS)(lesson.read)
        local = [key for key, building in lesson.buildings.items() if building == lesson.building]
        pool = sorted({*local, *lesson.new})
        optimiser = torch.optim.SGD(
            network.parameters(), LEARNING_RATE, MOMENTUM, weight_decay=WEIGHT_DECAY, fused=True
        )
        for newest in lesson.rng.permutation(lesson.new or pool[-1:]).tolist():
            shape = _working_shape(read(newest).frame)
            for _ in range(self.config.paper_max_iterations):
                keys = [newest, *lesson.rng.choice(pool, BATCH_SIZE - 1).tolist()]
                rgb, labels = zip(*(augment(read(k), shape, lesson.rng) for k in keys), strict=True)
                accuracy = self._step(
                    network, optimiser, np.stack(rgb), channel_of[np.stack(labels)]
                )
                if accuracy >= TARGET_ACCURACY:
                    break
        return {**to_weights(network.state_dict()), "class_ids": np.array(class_ids, np.int16)}

    def _step(
        self,
        network: PaperNetwork,
        optimiser: torch.optim.Optimizer,
        rgb: np.ndarray,
        channels: np.ndarray,
    ) -> float:
        """One SGD step; returns the batch's accuracy before it."""
        target = self._hardware.tensor(channels)
        labelled = target != UNLABELLED
        if not labelled.any():  # the crops missed every click of a sparse label
            return 0.0
        with self._hardware.autocast():
            logits = network(self._hardware.tensor(rgb))
        pixels, target = logits.permute(0, 2, 3, 1).flatten(0, 2), target.flatten()
        optimiser.zero_grad()
        F.cross_entropy(pixels, target, ignore_index=UNLABELLED).backward()
        optimiser.step()
        return float((pixels.argmax(1) == target).sum() / labelled.sum())

    def _random_network(self, class_count: int, seed: int) -> PaperNetwork:
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            return PaperNetwork(self._backbone, class_count)

    def _trainable(
        self, weights: Weights | None, class_ids: list[int], rng: np.random.Generator
    ) -> PaperNetwork:
        """The current network, with a random classifier row for each class that is new to it."""
        network = self._random_network(len(class_ids), int(rng.integers(2**31)))
        if weights is None:
            network.load_imagenet()
        else:
            state = network.state_dict()
            rows = [class_ids.index(i) for i in weights["class_ids"].tolist()]
            for name, tensor in state.items():
                part = rows if name.startswith("classifier.") else ...
                tensor[part] = torch.tensor(weights[name])
        return network.to(self._hardware.device, memory_format=torch.channels_last).train()  # type: ignore[call-overload]

    def network(self, weights: Weights) -> PaperNetwork:
        """The network with these weights, ready for inference."""
        with self._lock:
            if self._serving is None or self._serving[0] is not weights:
                with torch.device("meta"):
                    network = PaperNetwork(self._backbone, len(weights["class_ids"]))
                state = {name: torch.tensor(weights[name]) for name in network.state_dict()}
                network.load_state_dict(state, assign=True)
                hardware = self._hardware
                network.to(hardware.device, hardware.dtype, memory_format=torch.channels_last)  # type: ignore[call-overload]
                self._serving = weights, network.eval()
            return self._serving[1]

    def predict(
        self, weights: Weights, frame: Frame, encoded: None, remembered: np.ndarray | None
    ) -> Prediction:
        network = self.network(weights)
        height, width = _working_shape(frame)
        rgb = self._hardware.tensor(frame.resized(width, height).rgb[None])
        with torch.inference_mode():
            logits = network.coarse_logits(rgb)
            channels = upsample(logits, height, width)[0].permute(1, 2, 0).argmax(2)
            doubt = 1 - logits[0].softmax(0).amax(0)
        size = frame.intrinsics.width, frame.intrinsics.height
        return Prediction(
            resize_nearest(weights["class_ids"][channels.cpu().numpy()], *size),
            cv2.resize(doubt.cpu().numpy(), size),
        )


def _working_shape(frame: Frame) -> tuple[int, int]:
    height, width = frame.intrinsics.shape
    scale = min(1.0, math.sqrt(MAX_PIXELS / (height * width)))
    return max(1, round(height * scale)), max(1, round(width * scale))


def augment(
    annotation: Annotation, shape: tuple[int, int], rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """A copy at `shape`, enlarged, cropped and flipped at random."""
    size, source = np.array(shape[::-1]), np.array(annotation.labels.shape[::-1])
    zoom = math.exp(rng.uniform(*np.log(SCALE_RANGE)))
    scale, shift = zoom * size / source, rng.random(2) * size * (1 - zoom)
    warp = np.column_stack([np.diag(scale), shift + (scale - 1) / 2])
    rgb = cv2.warpAffine(annotation.frame.rgb, warp, shape[::-1], borderMode=cv2.BORDER_REPLICATE)
    labels = cv2.warpAffine(
        annotation.labels, warp, shape[::-1], flags=cv2.INTER_NEAREST, borderValue=(UNLABELLED,)
    )
    return (rgb[:, ::-1], labels[:, ::-1]) if rng.random() < 0.5 else (rgb, labels)

"""The part that learns: a two-layer classifier of regions, and the smoothing of its answers."""

from __future__ import annotations

import math

import numpy as np
import torch
import torch.nn.functional as F
from torch import nn

from ell_perception.fast.encoder import Encoding
from ell_perception.learner import Weights
from ell_perception.torch_support import to_weights

HIDDEN = 128
SMOOTHING_ROUNDS = 3
SMOOTHING_WEIGHT = 8.0
"""Logits that a region gains for a class that all its kin are sure of."""
MEMORY_WEIGHT = 15.0
"""Logits for a class that the memory shows all over a region: enough to overrule the network."""


class Head(nn.Module):
    """Knows only the classes that have been labelled; `class_ids` names its outputs."""

    def __init__(self, weights: Weights) -> None:
        super().__init__()
        self.class_ids = weights["class_ids"]
        self.hidden_weight = nn.Parameter(torch.tensor(weights["hidden_weight"]))
        self.hidden_bias = nn.Parameter(torch.tensor(weights["hidden_bias"]))
        self.output_weight = nn.Parameter(torch.tensor(weights["output_weight"]))
        self.output_bias = nn.Parameter(torch.tensor(weights["output_bias"]))

    def weights(self) -> Weights:
        return {**to_weights(self.state_dict()), "class_ids": self.class_ids}

    def logits(self, features: torch.Tensor) -> torch.Tensor:
        """(N, D) to (N, classes) float32."""
        hidden = F.linear(features, self.hidden_weight, self.hidden_bias).relu_()
        return F.linear(hidden, self.output_weight, self.output_bias).float()

    def forward(
        self, encoding: Encoding, remembered: torch.Tensor | None = None
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """Each region's output number and uncertainty, by mean-field inference in a dense CRF.

        `remembered` is (N, classes): the share of each region that the memory gives each class.
        """
        own = self.logits(encoding.features)
        if remembered is not None:
            own = own + MEMORY_WEIGHT * remembered
        own = own.T.contiguous()
        belief = own.softmax(0)
        for _ in range(SMOOTHING_ROUNDS):
            heard = F.linear(belief.to(encoding.affinity.dtype), encoding.affinity)
            belief = torch.add(own, heard, alpha=SMOOTHING_WEIGHT).softmax(0)
        best = belief.max(0).indices
        # Smoothing makes every answer look sure, so doubt is read from before it, and beside the
        # logit 0 of "none of these", without which a model that knows one class could not doubt.
        return best, 1 - F.pad(own, (0, 0, 0, 1)).softmax(0).gather(0, best[None])[0]


def starting_weights(
    earlier: Weights | None, class_ids: np.ndarray, width: int, rng: np.random.Generator
) -> Weights:
    """Weights with one output for each of `class_ids`, taken over from `earlier` where it can."""
    bound = 1 / math.sqrt(width)
    weights: Weights = {
        "hidden_weight": rng.uniform(-bound, bound, (HIDDEN, width)).astype(np.float32),
        "hidden_bias": np.zeros(HIDDEN, np.float32),
        "output_weight": np.zeros((len(class_ids), HIDDEN), np.float32),
        "output_bias": np.zeros(len(class_ids), np.float32),
        "class_ids": class_ids,
    }
    if earlier is not None:
        _, rows, earlier_rows = np.intersect1d(class_ids, earlier["class_ids"], return_indices=True)
        for name in ("output_weight", "output_bias"):
            weights[name][rows] = earlier[name][earlier_rows]
        weights.update({name: earlier[name] for name in ("hidden_weight", "hidden_bias")})
    return weights

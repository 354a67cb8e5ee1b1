"""The policy network: the paper's (appendix E), with an optional branch for the summary."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
import torch
from torch import nn

from ell_core.actions import Action
from ell_policy.appraiser import APPRAISAL_SIZE, Appraiser
from ell_policy.config import PAPER_PRICE
from ell_policy.design import PolicyDesign
from ell_policy.senses import MAX_DEPTH_M, State
from ell_policy.summary import SUMMARY_SIZE

IMAGE_FEATURES, GOAL_FEATURES, SUMMARY_FEATURES = 512, 128, 64
FIRST_ASK_LOGIT = -3.0
"""An untrained policy asks about as rarely as the baselines do, since refining is slow."""
FORBIDDEN = -1e9
"""The logit of an action that may not be taken. Finite, so that entropies are too."""

Tensors = Mapping[str, torch.Tensor]


class PolicyNetwork(nn.Module):
    """Takes states with the leading axes (sequences, steps).

    The LSTM's hidden and cell states travel together as `memory`, (sequences, 2, memory_size).
    """

    def __init__(self, design: PolicyDesign) -> None:
        super().__init__()
        self.design = design
        self.goal_branch = _layers(2, 64, GOAL_FEATURES)
        width, bypass = GOAL_FEATURES, 0
        if design.sees_images:
            self.image_branch = _image_branch()
            width += IMAGE_FEATURES
        if design.sees_summary:
            self.appraiser = Appraiser()
            inputs = SUMMARY_SIZE + APPRAISAL_SIZE
            self.summary_branch = _layers(inputs, SUMMARY_FEATURES, SUMMARY_FEATURES)
            bypass = SUMMARY_FEATURES + 1
            width += bypass
        self.lstm = nn.LSTM(width, design.memory_size, batch_first=True)
        self.action_head = nn.Linear(design.memory_size + bypass, len(Action))
        self.value_head = nn.Linear(design.memory_size + bypass, 2)
        with torch.no_grad():  # an untrained policy has no favourite move, and expects nothing
            for head in (self.action_head, self.value_head):
                head.weight *= 0.01
                head.bias.zero_()
            self.action_head.bias[Action.ANNOTATE] = FIRST_ASK_LOGIT / design.ask_sharpness

    def blank_memory(self, sequences: int = 1) -> torch.Tensor:
        return self.action_head.bias.new_zeros(sequences, 2, self.design.memory_size)

    def forward(self, states: Tensors, memory: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """The features that the heads read, and the memory after the last step."""
        branches = [self.goal_branch(states["goal"])]
        if self.design.sees_images:
            branches.append(self._see(states))
        bypass = self._weigh(states) if self.design.sees_summary else []
        before = memory.transpose(0, 1).contiguous().split(1)
        hidden, after = self.lstm(torch.cat([*branches, *bypass], -1), before)
        return torch.cat([hidden, *bypass], -1), torch.cat(after).transpose(0, 1)

    def outputs(self, features: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """The moves' logits, and the log of the view's worth in the paper's prices.

        Where there is an appraiser, the head only says what share of its estimate to go by.
        """
        moves, worth = self.action_head(features).split([Action.ANNOTATE, 1], -1)
        return moves, worth + features[..., -1:] if self.design.sees_summary else worth

    def logits(
        self, features: torch.Tensor, price: torch.Tensor, allowed: torch.Tensor
    ) -> torch.Tensor:
        """Every policy asks less as the price rises, whatever price it was trained at."""
        moves, worth = self.outputs(features)
        ask = self.design.ask_sharpness * (worth - torch.log(price / PAPER_PRICE))
        logits = torch.cat([moves if self.design.steers else torch.zeros_like(moves), ask], -1)
        return logits.masked_fill(allowed == 0, FORBIDDEN)

    def value(self, features: torch.Tensor, miou: torch.Tensor) -> torch.Tensor:
        """The critic, for training only. It is told the true mIoU, which bounds what is to gain."""
        level, share = self.value_head(features).split(1, -1)
        return level + share * (1 - miou)

    @torch.inference_mode()
    def step(
        self, state: State, memory: torch.Tensor
    ) -> tuple[np.ndarray, torch.Tensor, torch.Tensor]:
        """For one state, on the CPU: the actions' probabilities, the features, the next memory."""
        states = {key: torch.from_numpy(array)[None, None] for key, array in state.items()}
        features, memory = self(states, memory)
        logits = self.logits(features, states["price"], states["allowed"])
        return logits[0, 0].double().softmax(0).numpy(), features[0, 0], memory

    def _weigh(self, states: Tensors) -> list[torch.Tensor]:
        """A state may bring its `appraisal` in place of its cells, if that is already known."""
        summary, appraisal = states["summary"], states.get("appraisal", None)
        if appraisal is None:
            appraisal = self.appraiser(states["cells"].flatten(0, 1)).unflatten(
                0, summary.shape[:2]
            )
        return [self.summary_branch(torch.cat([summary, appraisal], -1)), appraisal[..., -1:]]

    def _see(self, states: Tensors) -> torch.Tensor:
        colours = [states[key] / 255 for key in ("image", "segmentation", "propagated")]
        stack = torch.cat([*colours, states["depth"][..., None] / MAX_DEPTH_M], -1)
        features = self.image_branch(stack.flatten(0, 1).permute(0, 3, 1, 2))
        return features.unflatten(0, stack.shape[:2])


def _layers(inputs: int, hidden: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(
        nn.Linear(inputs, hidden), nn.ReLU(), nn.Linear(hidden, outputs), nn.ReLU()
    )


def _image_branch() -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(10, 32, kernel_size=8, stride=4),
        nn.ReLU(),
        nn.Conv2d(32, 64, kernel_size=4, stride=2),
        nn.ReLU(),
        nn.Conv2d(64, 64, kernel_size=3, stride=1),
        nn.ReLU(),
        nn.AdaptiveAvgPool2d(1),
        nn.Flatten(),
        nn.Linear(64, IMAGE_FEATURES),
        nn.ReLU(),
    )

"""Imitation of the path follower and of the teacher, on the policy's own episodes (DAgger)."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from tensordict import TensorDict

from ell_core.actions import Action
from ell_core.files import write_atomic
from ell_core.tensor_files import pack, read_tensors
from ell_experiments.training.batches import Steps, descend, sequences
from ell_experiments.training.config import TrainConfig
from ell_experiments.training.player import Episode
from ell_experiments.training.ppo import with_advantages
from ell_policy.config import PAPER_PRICE
from ell_policy.network import PolicyNetwork

WINDOW_STEPS, BATCH_WINDOWS = 24, 24
"""Windows start anywhere, with a blank memory, so that the LSTM cannot learn episodes by heart."""
PASSES = 60
"""Each round draws this many times as many steps as it added, from all rounds so far."""
LEARNING_RATE, WEIGHT_DECAY = 2e-3, 1.0
"""The decay is strong because the steps of one episode are much alike."""
MAX_WORTH = 0.1
"""Any view worth this much is asked for, so the loss need not care by how much."""
MAX_LESSON_BYTES = 2**31
"""Past this, the oldest episodes are no longer drawn. Only a policy that sees images gets there."""


class Imitation:
    """Keeps its episodes in `folder`, and reads the first `episodes` of them back on a resume."""

    def __init__(
        self, network: PolicyNetwork, config: TrainConfig, folder: Path, episodes: int
    ) -> None:
        self._network, self._config, self._folder = network, config, folder
        self.optimiser = torch.optim.AdamW(
            network.parameters(), LEARNING_RATE, weight_decay=WEIGHT_DECAY
        )
        self._lessons: list[Steps] = []
        self._count = 0
        for _ in range(episodes):
            self._keep(read_tensors(self._next_path())[0])

    def update(self, episodes: Sequence[Episode], rng: np.random.Generator) -> dict[str, float]:
        """Learn from these episodes and the earlier ones. Returns figures by TensorBoard tag."""
        lessons = [with_advantages(episode, self._config.discount) for episode in episodes]
        with torch.no_grad():
            unseen = self._losses(self._draw(lessons, 4 * BATCH_WINDOWS, rng))
        for steps in lessons:
            del steps["memory"]
            write_atomic(self._next_path(), pack(steps))
            self._keep(steps)
        count = 1 + PASSES * sum(map(len, episodes)) // (WINDOW_STEPS * BATCH_WINDOWS)
        for done in range(count):
            self.optimiser.param_groups[0]["lr"] = LEARNING_RATE * (1 - done / count)
            losses = self._losses(self._draw(self._lessons, BATCH_WINDOWS, rng))
            descend(self.optimiser, torch.stack(list(losses.values())).sum())
        return {f"imitation/{name}_loss": loss.item() for name, loss in unseen.items()}

    def _next_path(self) -> Path:
        return self._folder / f"{self._count:06d}.safetensors"

    def _keep(self, steps: Steps) -> None:
        self._count += 1
        self._lessons.append(steps)
        while sum(a.nbytes for s in self._lessons[:-1] for a in s.values()) > MAX_LESSON_BYTES:
            del self._lessons[0]

    def _draw(self, lessons: Sequence[Steps], count: int, rng: np.random.Generator) -> TensorDict:
        chosen = [lessons[i] for i in rng.integers(len(lessons), size=count)]
        starts = [rng.integers(-WINDOW_STEPS // 2, len(steps["action"])) for steps in chosen]
        windows = [(steps, max(int(start), 0)) for steps, start in zip(chosen, starts, strict=True)]
        return sequences(windows, WINDOW_STEPS, self._network.blank_memory().device)

    def _losses(self, batch: TensorDict) -> dict[str, torch.Tensor]:
        """Poisson losses, under which each output settles at the log of its target's mean."""
        network = self._network
        features, _ = network(batch, network.blank_memory(len(batch)))
        moves, worth = network.action_head(features).split([Action.ANNOTATE, 1], -1)
        target = batch["worth"].clamp(max=MAX_WORTH)[..., None] / PAPER_PRICE
        value = network.value(features.detach(), batch["miou"])
        losses = {
            "worth": F.poisson_nll_loss(worth, target, reduction="none"),
            "value": (value - batch["value_target"]) ** 2,
        }
        if network.design.steers:
            followed = F.one_hot(batch["follow"], Action.ANNOTATE).float()
            losses["move"] = F.poisson_nll_loss(moves, followed, reduction="none")
        return {name: loss.sum(-1)[batch["real"]].mean() for name, loss in losses.items()}

"""Imitation of the path follower and of the teacher, on the policy's own episodes (DAgger)."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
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
STAKE_PASSES, BATCH_VIEWS, STAKE_LEARNING_RATE, STAKE_DECAY = 6, 32, 5e-3, 0.1
"""The same for the appraiser, which learns first, and from single views."""
MAX_WORTH = 0.1
"""Any view worth this much is asked for, so the loss need not care by how much."""
CLEAR_STAKE = 3.0
"""In prices. A view with this much at stake has half the weight in the appraiser's loss."""
MAX_LESSON_BYTES = 2**31
"""Past this, the oldest episodes are no longer drawn. The default recipe stays below it."""


class Imitation:
    """Keeps its episodes in `folder`, and reads the first `episodes` of them back on a resume."""

    def __init__(
        self, network: PolicyNetwork, config: TrainConfig, folder: Path, episodes: int
    ) -> None:
        self._network, self._config, self._folder = network, config, folder
        self._device = network.blank_memory().device
        self.optimiser = torch.optim.AdamW(network.parameters())
        self._lessons: list[Steps] = []
        self._count = 0
        for _ in range(episodes):
            self._keep(read_tensors(self._next_path())[0])

    def update(self, episodes: Sequence[Episode], rng: np.random.Generator) -> dict[str, float]:
        """Learn from these episodes and the earlier ones. Returns figures by TensorBoard tag."""
        lessons = [with_advantages(episode, self._config.discount) for episode in episodes]
        with torch.no_grad():
            unseen = self._losses(self._draw(lessons, 4 * BATCH_WINDOWS, WINDOW_STEPS, rng))
        for steps in lessons:
            del steps["memory"]
            write_atomic(self._next_path(), pack(steps))
            self._keep(steps)
        self._learn(sum(map(len, episodes)), rng)
        return {f"imitation/{name}_loss": loss.item() for name, loss in unseen.items()}

    def _learn(self, new_steps: int, rng: np.random.Generator) -> None:
        lessons = self._lessons
        if self._network.design.sees_summary:
            count = STAKE_PASSES * new_steps // BATCH_VIEWS
            for _ in self._batches(count, STAKE_LEARNING_RATE, STAKE_DECAY):
                descend(self.optimiser, self._stake_loss(self._draw(lessons, BATCH_VIEWS, 1, rng)))
            lessons = [self._appraised(steps) for steps in lessons]
        count = PASSES * new_steps // (WINDOW_STEPS * BATCH_WINDOWS)
        for _ in self._batches(count, LEARNING_RATE, WEIGHT_DECAY):
            losses = self._losses(self._draw(lessons, BATCH_WINDOWS, WINDOW_STEPS, rng))
            descend(self.optimiser, torch.stack(list(losses.values())).sum())

    def _batches(self, count: int, learning_rate: float, decay: float) -> Iterator[None]:
        """Once for each batch, and at least once, while the learning rate falls."""
        for done in range(count + 1):
            rate = learning_rate * (1 - done / (count + 1))
            self.optimiser.param_groups[0].update(lr=rate, weight_decay=decay)
            yield

    def _next_path(self) -> Path:
        return self._folder / f"{self._count:06d}.safetensors"

    def _keep(self, steps: Steps) -> None:
        self._count += 1
        self._lessons.append(steps)
        while sum(a.nbytes for s in self._lessons[:-1] for a in s.values()) > MAX_LESSON_BYTES:
            del self._lessons[0]

    def _draw(
        self, lessons: Sequence[Steps], count: int, length: int, rng: np.random.Generator
    ) -> TensorDict:
        lengths = np.array([len(steps["action"]) for steps in lessons])
        chosen = [lessons[i] for i in rng.choice(len(lessons), count, p=lengths / lengths.sum())]
        starts = [rng.integers(-(length // 2), len(steps["action"])) for steps in chosen]
        windows = [(steps, max(int(start), 0)) for steps, start in zip(chosen, starts, strict=True)]
        return sequences(windows, length, self._device)

    def _appraised(self, steps: Steps) -> Steps:
        """With the appraiser's answers in place of the grids, which makes a batch far cheaper."""
        parts = torch.tensor(steps["cells"], device=self._device).split(BATCH_VIEWS)
        appraisal = torch.cat([self._network.appraiser(part) for part in parts]).cpu().numpy()
        small = {key: column for key, column in steps.items() if key not in ("cells", "stakes")}
        return {**small, "appraisal": appraisal}

    def _stake_loss(self, batch: TensorDict) -> torch.Tensor:
        """Views far above the price count for less: that they get a label is plain anyway."""
        views = batch.reshape(-1)
        log_stakes = self._network.appraiser.log_stakes(views["cells"])
        losses = F.poisson_nll_loss(log_stakes, views["stakes"].float(), reduction="none")
        weights = 1 / (1 + log_stakes.detach().exp().sum((1, 2)) / CLEAR_STAKE)
        return (losses.sum((1, 2)) * weights).mean()

    def _losses(self, batch: TensorDict) -> dict[str, torch.Tensor]:
        """Poisson losses, under which each output settles at the log of its target's mean."""
        network = self._network
        features, _ = network(batch, network.blank_memory(len(batch)))
        moves, worth = network.outputs(features)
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

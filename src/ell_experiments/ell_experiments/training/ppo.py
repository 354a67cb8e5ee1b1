"""Recurrent PPO: TorchRL's clipped loss and advantage estimate, over sequences of steps."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
import torch
from tensordict import TensorDict
from tensordict.nn import TensorDictModule, TensorDictModuleBase
from torchrl.modules import ProbabilisticActor
from torchrl.objectives import ClipPPOLoss
from torchrl.objectives.value.functional import generalized_advantage_estimate

from ell_experiments.training.batches import Steps, descend, require_finite, sequences
from ell_experiments.training.config import TrainConfig
from ell_experiments.training.player import Episode
from ell_policy.network import PolicyNetwork

SEQUENCE_STEPS = 32
"""How far gradients flow back through the LSTM. A sequence starts from the rollout's memory."""
BATCH_SEQUENCES = 8
CLIP, GAE_LAMBDA, CRITIC_WEIGHT = 0.2, 0.95, 0.5
MAX_KL = 0.03
"""An update ends early once an epoch has moved the policy this far."""


class _Actor(TensorDictModuleBase):
    """Leaves its `features` for the critic, so that the shared layers run once."""

    def __init__(self, network: PolicyNetwork) -> None:
        super().__init__()
        self.network = network
        self.in_keys, self.out_keys = ["memory", "price", "allowed"], ["features", "logits"]

    def forward(self, batch: TensorDict) -> TensorDict:
        batch["features"], _ = self.network(batch, batch["memory"][:, 0])
        batch["logits"] = self.network.logits(batch["features"], batch["price"], batch["allowed"])
        require_finite("the policy's output", batch["logits"])
        return batch


class PPO:
    def __init__(self, network: PolicyNetwork, config: TrainConfig) -> None:
        self._config, self._device = config, network.blank_memory().device
        self.optimiser = torch.optim.Adam(network.parameters(), config.learning_rate, eps=1e-5)
        actor = ProbabilisticActor(
            _Actor(network),
            in_keys=["logits"],
            distribution_class=torch.distributions.Categorical,
            return_log_prob=True,
            log_prob_key="action_log_prob",
        )
        self._loss = ClipPPOLoss(
            actor,
            TensorDictModule(network.value, ["features", "miou"], ["state_value"]),
            clip_epsilon=CLIP,
            entropy_coeff=config.entropy_bonus,
            critic_coeff=CRITIC_WEIGHT,
            loss_critic_type="l2",
            functional=False,
            reduction="none",
        )

    def update(self, episodes: Sequence[Episode], rng: np.random.Generator) -> dict[str, float]:
        """Learn from one rollout. Returns the last epoch's figures, by TensorBoard tag."""
        targets = [with_advantages(episode, self._config.discount) for episode in episodes]
        every = np.concatenate([steps["advantage"] for steps in targets])
        for steps in targets:
            steps["advantage"] = (steps["advantage"] - every.mean()) / (every.std() + 1e-8)
        windows = [(s, i) for s in targets for i in range(0, len(s["action"]), SEQUENCE_STEPS)]
        for _ in range(self._config.epochs):
            order = rng.permutation(len(windows))
            parts = np.array_split(order, math.ceil(len(order) / BATCH_SEQUENCES))
            rows = [self._learn([windows[i] for i in part]) for part in parts]
            figures = {tag: float(np.mean([row[tag] for row in rows])) for tag in rows[0]}
            if figures["ppo/kl"] > MAX_KL:
                break
        with torch.no_grad():  # what the very last step did must not reach a checkpoint unchecked
            last = self._loss(sequences(windows[:BATCH_SEQUENCES], SEQUENCE_STEPS, self._device))
        require_finite("the loss", last["loss_critic"])
        return figures

    def _learn(self, windows: Sequence[tuple[Steps, int]]) -> dict[str, float]:
        batch = sequences(windows, SEQUENCE_STEPS, self._device)
        result = self._loss(batch)
        losses = {
            name: result[f"loss_{name}"][batch["real"]].mean()
            for name in ("objective", "critic", "entropy")
        }
        descend(self.optimiser, losses["objective"] + losses["critic"] + losses["entropy"])
        return {
            "ppo/policy_loss": losses["objective"].item(),
            "ppo/value_loss": losses["critic"].item(),
            "ppo/entropy": result["entropy"].mean().item(),
            "ppo/kl": result["kl_approx"].mean().item(),
            "ppo/clip_fraction": result["clip_fraction"].mean().item(),
        }


def with_advantages(episode: Episode, discount: float) -> dict[str, np.ndarray]:
    """The steps, with `advantage` and `value_target`. A time limit keeps its last state's value."""
    values = torch.tensor([*episode.steps["value"].tolist(), episode.last_value])[:, None]
    rewards = torch.tensor(episode.steps["reward"])[:, None]
    done = torch.arange(len(episode))[:, None] == len(episode) - 1
    advantage, value_target = generalized_advantage_estimate(
        discount, GAE_LAMBDA, values[:-1], values[1:], rewards, done, done & episode.terminated
    )
    return {**episode.steps, "advantage": advantage.numpy(), "value_target": value_target.numpy()}

"""One worker's environment, and the episodes that a policy plays in it."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from enum import Enum
from typing import Any

import numpy as np
import torch

from ell_core.actions import Action
from ell_experiments.training.config import EnvironmentConfig
from ell_experiments.training.environment import LifelongEnv, Task
from ell_experiments.training.teacher import VIEWS, Teacher
from ell_policy.config import PAPER_PRICE
from ell_policy.learned import pick_action
from ell_policy.network import PolicyNetwork
from ell_policy.policy_files import Weights, network_with


class Phase(Enum):
    """The parts of a training, in order."""

    PRETRAINING = "pretraining"
    IMITATION = "imitation"
    PPO = "ppo"

    @property
    def task(self) -> Task:
        return Task.POINT_GOAL if self is Phase.PRETRAINING else Task.FULL


@dataclass(frozen=True, eq=False)
class Episode:
    steps: dict[str, np.ndarray]
    """By step: the state's arrays, the true `miou` and the LSTM's `memory` before it, `action`,
    `action_log_prob`, `reward` and `value`; for imitation also `follow`, and the teacher's
    `worth` and `stakes`, the latter in the paper's prices."""
    last_value: float
    """The critic's value of the last state, which counts unless the episode `terminated`."""
    terminated: bool
    totals: dict[str, float]
    """For the log, by TensorBoard tag."""

    def __len__(self) -> int:
        return len(self.steps["action"])


class Player:
    """Keeps its environment from call to call, so a segmenter's life spans many updates."""

    def __init__(self, config: EnvironmentConfig) -> None:
        self._config = config
        self._env: LifelongEnv | None = None

    def play(self, weights: Weights, phase: Phase, steps: int, seed: int) -> list[Episode]:
        """Whole episodes, until they have `steps` steps."""
        network, rng = network_with(self._config.design, weights), np.random.default_rng(seed)
        episodes: list[Episode] = []
        first_seed = None
        if self._env is None or self._env.task is not phase.task:
            self.close()
            self._env, first_seed = LifelongEnv(self._config, phase.task), seed
        while sum(map(len, episodes)) < steps:
            teaches = phase is Phase.IMITATION
            episodes.append(_play(self._env, network, rng, first_seed, teaches=teaches))
            first_seed = None
        return episodes

    def validate(self, weights: Weights, scenes: Sequence[str]) -> list[dict[str, float]]:
        """The totals of one life of the deployed agent, with the same starts every time."""
        config = self._config.replace(
            scene=scenes,
            episodes_per_scene=1,
            episodes_per_life=len(scenes),
            episodic=False,
            vary_inputs=(),
        )
        network, rng = network_with(config.design, weights), np.random.default_rng(config.seed)
        seeds = [config.seed, *[None] * (len(scenes) - 1)]
        with closing(LifelongEnv(config)) as env:
            return [_play(env, network, rng, seed, deployed=True).totals for seed in seeds]

    def close(self) -> None:
        if self._env:
            self._env.close()


def _play(
    env: LifelongEnv,
    network: PolicyNetwork,
    rng: np.random.Generator,
    seed: int | None,
    *,
    teaches: bool = False,
    deployed: bool = False,
) -> Episode:
    state, info = env.reset(seed=seed)
    loop, memory = env.loop, network.blank_memory()
    teacher = None
    if teaches:
        views = list(loop.walk.world.random_views(VIEWS, loop.walk.seed))
        probe = loop.perception.probe([view.frame for view in views])
        floor_m2 = loop.walk.world.floor_truth().free_m2
        teacher = Teacher(views, probe.segment(), loop.perception.classes, floor_m2)
    columns: dict[str, list[Any]] = defaultdict(list)
    terms: Counter[str] = Counter()
    terminated = truncated = False
    while True:
        chances, features, next_memory = network.step(state, memory)
        miou = np.array([info["miou"]], np.float32)
        with torch.inference_mode():
            value = network.value(features, torch.tensor(miou)).item()
        if terminated or truncated:
            break
        action = pick_action(chances, rng, draws=network.design.steers or not deployed)
        row = {**state, "miou": miou, "memory": memory[0].numpy(), "action": int(action)}
        row |= {
            "action_log_prob": np.float32(math.log(chances[action])),
            "value": np.float32(value),
        }
        if teacher:
            row["stakes"] = (teacher.see(loop.observation.frame) / PAPER_PRICE).astype(np.float16)
            row["follow"] = int(loop.observation.plan.follow)
        state, reward, terminated, truncated, info = env.step(action)
        if teacher and action is Action.ANNOTATE:
            teacher.labelled(probe.segment(), loop.perception.classes)
        for key, entry in {**row, "reward": np.float32(reward)}.items():
            columns[key].append(entry)
        terms.update(info["terms"])
        memory = next_memory
    steps = {key: np.array(column) for key, column in columns.items()}
    if teacher:
        steps["worth"] = teacher.worths()
    totals = {
        "episode/return": float(steps["reward"].sum()),
        "episode/steps": loop.observation.step,
        "episode/labels": loop.observation.labels_used,
        "episode/miou": info["miou"],
        "episode/explored_m2": loop.walk.map_state.explored_m2,
        **{f"reward/{name}": total for name, total in terms.items()},
    }
    return Episode(steps, value, terminated, totals)

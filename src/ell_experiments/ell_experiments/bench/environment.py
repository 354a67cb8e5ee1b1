"""Steps a second of the training environment, learning included."""

from __future__ import annotations

import time
from collections.abc import Iterator

import numpy as np

from ell_experiments.bench.measure import Measurement, SuiteSettings
from ell_experiments.config import WorkersConfig
from ell_experiments.training.config import TrainConfig
from ell_experiments.training.player import Phase
from ell_experiments.training.ppo import PPO
from ell_experiments.training.team import open_team
from ell_perception.config import BACKBONES
from ell_policy.network import PolicyNetwork
from ell_policy.policy_files import weights_of


class Settings(SuiteSettings, WorkersConfig):
    """An untrained policy plays episodes of up to 500 steps, and PPO learns from it."""


def run(settings: Settings) -> Iterator[Measurement]:
    shared = {
        "scene": settings.scene or ("house:100", "house:101"),
        "workers": settings.workers,
        "ray_address": settings.ray_address,
        "steps": 500,
        **({"steps": 10, "workers": 1, "backbone": "resnet18"} if settings.quick else {}),
    }
    cases = {
        "the default preset's policy": {},
        "the paper's state, network and rewards": {
            "preset": "paper",
            "learner": "fast",
            "mapper": TrainConfig.model_fields["mapper"].default,
            "planner": TrainConfig.model_fields["planner"].default,
        },
    }
    for case, own in cases.items():
        config = TrainConfig.parse(shared | own)
        case += f"; {config.backbone or BACKBONES['fast'][0]}, {config.image_width} px"
        yield from _measure(config, case, 2 * config.steps)


def _measure(config: TrainConfig, case: str, steps: int) -> Iterator[Measurement]:
    network = PolicyNetwork(config.design)
    weights = weights_of(network)
    with open_team(config) as team:
        team.play(weights, Phase.PPO, 1, [0])  # workers start, and load their networks
        start_s = time.perf_counter()
        episodes = team.play(weights, Phase.PPO, steps, [1])
        played_s = time.perf_counter()
        PPO(network, config).update(episodes, np.random.default_rng(0))
        learned_s = time.perf_counter()
    count, labels = sum(map(len, episodes)), sum(e.totals["episode/labels"] for e in episodes)
    case += f", {count} steps, {labels:.0f} labels"
    yield Measurement("playing, with refinement", case, count / (played_s - start_s), "steps/s")
    yield Measurement("with PPO's update too", case, count / (learned_s - start_s), "steps/s")

"""Which methods an evaluation runs on which scenes, and in which table each one stands."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from ell_core.errors import ConfigError
from ell_experiments.config import LoopConfig
from ell_experiments.evaluation.config import EvaluateConfig
from ell_sim_bridge.scenes import expand_scenes

EPISODIC, LIFELONG = "episodic", "lifelong"


@dataclass(frozen=True)
class Method:
    """One row: an agent and a learner that visit `config.scene` in order."""

    name: str
    setup: str
    config: LoopConfig

    @cached_property
    def key(self) -> str:
        """Names its results on disk. It covers all that they depend on, so none is ever stale."""
        return settings_key(self.config.model_dump(mode="json"))


def settings_key(settings: dict[str, Any]) -> str:
    """A digest of this release, the settings, and the age of the weights that they point to."""
    weights = [Path(settings[name]) for name in ("policy", "model") if settings.get(name)]
    files = [file for path in weights for file in (path, *sorted(path.glob("*"))) if file.is_file()]
    written_ns = [file.stat().st_mtime_ns for file in files]
    text = json.dumps([version("embodied-lifelong-learning"), settings, written_ns], sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:16]


class Protocol:
    """The methods of each table. One that stands in two tables is run once."""

    def __init__(self, config: EvaluateConfig) -> None:
        self.config = config
        self.test = self._expand(config.scene)[: config.max_scenes]
        self.val = self._expand(config.val_scene)[: config.max_val_scenes]
        self.train = self._expand(config.train_scene) if config.pretrain_views else ()
        if config.checkpoint and not self.val:
            raise ConfigError("Table 3 is measured on validation scenes: give --val-scene")
        self.main = [m for a in config.agents for m in self._both_setups(a, self.test, agent=a)]
        for learner in config.learners:
            name = f"uniform, learner {learner}"
            self.main += self._both_setups(name, self.test, agent="uniform", learner=learner)
        self.orders = list(self._orders())
        self.ablations = list(self._ablations())
        self.sweep = [
            self._method(f"threshold {t:g}", LIFELONG, self.val, agent="oracle", oracle_threshold=t)
            for t in (config.oracle_sweep if self.val else ())
        ]

    @property
    def methods(self) -> list[Method]:
        everything = [*self.main, *self.orders, *self.ablations, *self.sweep]
        return list({method.key: method for method in everything}.values())

    @property
    def pretraining(self) -> Method:
        """The settings of the model that is trained on other buildings and asks for nothing."""
        return self._method("pre-trained", "no local labels", self.test, agent="uniform")

    def _orders(self) -> Iterator[Method]:
        if not self.config.orders or len(self.test) < 2:
            return
        yield from self._both_setups("oracle", self.test, agent="oracle")
        for number in range(1, self.config.orders + 1):
            order = np.random.default_rng([self.config.seed, number]).permutation(len(self.test))
            scenes = tuple(self.test[i] for i in order)
            yield self._method("oracle", f"{LIFELONG}, order {number}", scenes, agent="oracle")

    def _ablations(self) -> Iterator[Method]:
        if self.config.checkpoint:
            yield from self._both_setups("oracle", self.val, agent="oracle")
        for checkpoint in self.config.checkpoint:
            name, _, path = checkpoint.partition("=")
            yield from self._both_setups(name, self.val, agent="ppo", policy=Path(path).absolute())

    def _both_setups(self, name: str, scenes: tuple[str, ...], **changes: Any) -> list[Method]:
        return [self._method(name, setup, scenes, **changes) for setup in (EPISODIC, LIFELONG)]

    def _method(self, name: str, setup: str, scenes: tuple[str, ...], **changes: Any) -> Method:
        base = LoopConfig.select(self.config)
        return Method(
            name, setup, base.replace(scene=scenes, episodic=setup == EPISODIC, **changes)
        )

    def _expand(self, scenes: tuple[str, ...]) -> tuple[str, ...]:
        config = LoopConfig.select(self.config)
        return tuple(expand_scenes(config.replace(scene=scenes))) if scenes else ()

"""Players that work side by side: in this process, in one process each, or on a Ray cluster."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from concurrent.futures.process import BrokenProcessPool
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from types import ModuleType
from typing import Any

import numpy as np

from ell_core.errors import EllError
from ell_experiments.training.config import EnvironmentConfig, TrainConfig
from ell_experiments.training.player import Episode, Phase, Player
from ell_experiments.workers import (
    limit_threads,
    ray_cluster,
    usable_cores,
    worker_killed,
    worker_pool,
)
from ell_policy.policy_files import Weights

Member = Callable[..., Future[Any]]
"""`member(method, *arguments)` starts a call on one player."""
_own_player: Player | None = None


class Team:
    def __init__(self, members: Sequence[Member]) -> None:
        self._members = members

    def play(
        self, weights: Weights, phase: Phase, steps: int, seed: Sequence[int]
    ) -> list[Episode]:
        """At least `steps` steps, in whole episodes."""
        share = math.ceil(steps / len(self._members))
        seeds = np.random.default_rng(seed).integers(2**31, size=len(self._members)).tolist()
        calls = zip(self._members, seeds, strict=True)
        return _gather([member("play", weights, phase, share, own) for member, own in calls])

    def validate(self, weights: Weights, scenes: Sequence[str]) -> list[dict[str, float]]:
        """Scenes go in pairs, one met with a new segmenter and one with a used one."""
        pairs = [scenes[i : i + 2] for i in range(0, len(scenes), 2)]
        calls = zip(itertools.cycle(self._members), pairs)
        return _gather([member("validate", weights, pair) for member, pair in calls])


@contextmanager
def open_team(config: TrainConfig) -> Iterator[Team]:
    settings = EnvironmentConfig.select(config)
    count = config.workers or usable_cores()
    with ExitStack() as stack:
        if config.ray_address:
            ray = stack.enter_context(ray_cluster(config.ray_address))
            yield Team(_ray_members(ray, settings, config.workers))
        elif count == 1:
            yield Team([partial(_call_here, stack.enter_context(closing(Player(settings))))])
        else:
            threads = max(1, usable_cores() // count)
            pools = [stack.enter_context(worker_pool(1, None))[0] for _ in range(count)]
            yield Team([partial(pool, _call_own_player, settings, threads) for pool in pools])


def _ray_members(ray: ModuleType, settings: EnvironmentConfig, count: int | None) -> list[Member]:
    resources = ray.cluster_resources()
    count = count or int(resources["CPU"])
    gpus = resources.get("GPU", 0)
    # Ray waits for ever for resources that it lacks, so more workers than cores share them.
    worker = ray.remote(
        num_cpus=1 / math.ceil(count / resources["CPU"]),
        num_gpus=1 / math.ceil(count / gpus) if gpus else 0,
    )(_RayWorker)

    def start(actor: Any, *call: Any) -> Future[Any]:
        return actor.call.remote(settings, *call).future()

    return [partial(start, worker.remote()) for _ in range(count)]


class _RayWorker:
    def call(self, settings: EnvironmentConfig, *call: Any) -> Any:
        return _call_own_player(settings, 1, *call)


def _call_own_player(
    settings: EnvironmentConfig, threads: int, method: str, *arguments: Any
) -> Any:
    """In a worker process, which has one player for as long as it lives."""
    global _own_player
    if _own_player is None:
        limit_threads(threads)
        _own_player = Player(settings)
    return getattr(_own_player, method)(*arguments)


def _call_here(player: Player, method: str, *arguments: Any) -> Future[Any]:
    future: Future[Any] = Future()
    future.set_result(getattr(player, method)(*arguments))
    return future


def _gather(futures: Sequence[Future[list[Any]]]) -> list[Any]:
    try:
        return [item for future in futures for item in future.result()]
    except EllError as error:
        raise getattr(error, "cause", error) from None  # Ray wraps it, with a traceback as its text
    except BrokenProcessPool:
        raise worker_killed() from None

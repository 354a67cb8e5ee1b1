"""`ell train`: the phases in order, each a round of playing and learning after another."""

from __future__ import annotations

import time
from collections.abc import Mapping, Sequence

import numpy as np
from torch.utils.tensorboard import SummaryWriter

from ell_experiments.console import console, progress_bar
from ell_experiments.training.checkpoint import Checkpoint, sole_use
from ell_experiments.training.config import TrainConfig
from ell_experiments.training.imitation import Imitation
from ell_experiments.training.player import Phase
from ell_experiments.training.ppo import PPO
from ell_experiments.training.team import Team, open_team
from ell_perception.torch_support import Hardware
from ell_policy.policy_files import POLICY_FILE, weights_of
from ell_sim_bridge.scenes import expand_scenes


def train(config: TrainConfig) -> None:
    """Train, or go on training, in `config.out`. Prints the path of the policy."""
    expand_scenes(config)
    validation = (
        expand_scenes(config.replace(scene=config.val_scene)) if config.val_episodes else []
    )
    device = Hardware.choose(config).device
    with sole_use(config.out):
        checkpoint = Checkpoint(config)
        checkpoint.network.to(device)
        if done := checkpoint.progress.total_steps:
            console.print(f"resuming at step {done}")
        log = SummaryWriter(str(config.out / "tensorboard"), purge_step=done + 1)
        with log, open_team(config) as team:
            trainer = _Trainer(config, checkpoint, team, log, validation[: config.val_episodes])
            trainer.run(Phase.PRETRAINING, config.pretraining * config.pretraining_steps)
            trainer.run(Phase.IMITATION, config.imitation_steps)
            trainer.run(Phase.PPO, config.ppo_steps)
        if checkpoint.progress.best_score is None:
            checkpoint.publish(POLICY_FILE)
    print(config.out / POLICY_FILE)


class _Trainer:
    def __init__(
        self,
        config: TrainConfig,
        checkpoint: Checkpoint,
        team: Team,
        log: SummaryWriter,
        validation: Sequence[str],
    ) -> None:
        self._config, self._checkpoint, self._team, self._log = config, checkpoint, team, log
        self._network, self._progress = checkpoint.network, checkpoint.progress
        self._validation = validation

    def run(self, phase: Phase, length: int) -> None:
        """Play and learn until the phase has had `length` steps."""
        progress, name = self._progress, phase.value
        if progress.steps.get(name, 0) >= length:
            return
        learner = self._learner(phase)
        if name in progress.steps:
            self._checkpoint.restore(learner.optimiser)
        with progress_bar() as bar:
            task = bar.add_task(
                name, total=length, completed=progress.steps.get(name, 0), status=""
            )
            while (left := length - progress.steps.get(name, 0)) > 0:
                status = self._round(phase, learner, min(left, self._config.rollout_steps))
                console.print(f"{name} {progress.steps[name]}/{length}: {status}")
                bar.update(task, completed=progress.steps[name], status=status)
                ends = progress.steps[name] >= length
                due = progress.total_steps - progress.validated_at >= self._config.validate_every
                if phase is not Phase.PRETRAINING and (ends or (due and phase is Phase.PPO)):
                    self._validate()
                if ends:
                    self._checkpoint.publish(f"after_{name}.safetensors")
                self._checkpoint.save(learner.optimiser)

    def _learner(self, phase: Phase) -> PPO | Imitation:
        if phase is Phase.IMITATION:
            episodes = self._progress.episodes.get(phase.value, 0)
            return Imitation(self._network, self._config, self._config.out / "lessons", episodes)
        return PPO(self._network, self._config)

    def _round(self, phase: Phase, learner: PPO | Imitation, steps: int) -> str:
        progress, name, start = self._progress, phase.value, time.perf_counter()
        seed = self._config.seed, progress.total_steps
        episodes = self._team.play(weights_of(self._network), phase, steps, seed)
        figures = learner.update(episodes, np.random.default_rng(seed))
        played = sum(map(len, episodes))
        progress.steps[name] = progress.steps.get(name, 0) + played
        progress.episodes[name] = progress.episodes.get(name, 0) + len(episodes)
        totals, speed = _means([e.totals for e in episodes]), played / (time.perf_counter() - start)
        self._record({**totals, **figures, "speed/steps_per_second": speed})
        return f"{_describe(totals)}, {speed:.0f} steps/s"

    def _validate(self) -> None:
        progress = self._progress
        progress.validated_at = progress.total_steps
        if not self._validation:
            return
        totals = _means(self._team.validate(weights_of(self._network), self._validation))
        names = ("return", "miou", "labels", "explored_m2")
        self._record({f"validation/{name}": totals[f"episode/{name}"] for name in names})
        score = _score(totals)
        is_best = progress.best_score is None or score > progress.best_score
        if is_best:
            progress.best_score = score
            self._checkpoint.publish(POLICY_FILE)
        console.print(f"validation: {_describe(totals)}{', the best so far' * is_best}")

    def _record(self, figures: Mapping[str, float]) -> None:
        for tag, value in figures.items():
            self._log.add_scalar(tag, value, self._progress.total_steps)
        self._log.flush()


def _means(rows: Sequence[Mapping[str, float]]) -> dict[str, float]:
    return {tag: float(np.mean([row[tag] for row in rows])) for tag in rows[0]}


def _score(totals: Mapping[str, float]) -> float:
    """Not the return itself, which depends on how good a used segmenter was at the start."""
    return totals["episode/return"] + totals["episode/miou"] - totals["reward/miou_gain"]


def _describe(totals: Mapping[str, float]) -> str:
    return (
        f"return {totals['episode/return']:.3f}, mIoU {totals['episode/miou']:.3f}, "
        f"{totals['episode/labels']:.1f} labels, {totals['episode/explored_m2']:.0f} m2"
    )

"""A training's folder: the checkpoint that it resumes from, and the lock that keeps it to one."""

from __future__ import annotations

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import torch
import yaml

from ell_core.errors import ConfigError, InputError
from ell_core.files import write_atomic
from ell_core.tensor_files import naming_damage, read_header, read_tensors
from ell_experiments.run_folder import free_run_folder
from ell_experiments.training.config import TrainConfig
from ell_policy.network import PolicyNetwork
from ell_policy.policy_files import POLICY_FILE, read_policy, write_policy

CHECKPOINT_FILE = "checkpoint.safetensors"
MAY_CHANGE = {"out", "workers", "ray_address", "device", "precision", "scene_cache", "data_root"}
MAY_CHANGE |= {"habitat_python", "ppo_steps", "learning_rate", "validate_every"}
"""Settings that a resumed training may differ in."""
_MOMENTS = ("step", "exp_avg", "exp_avg_sq")


@dataclass
class Progress:
    steps: dict[str, int] = field(default_factory=dict)
    """By phase, like `episodes`. The last phase listed is the one that the optimiser belongs to."""
    episodes: dict[str, int] = field(default_factory=dict)
    validated_at: int = 0
    best_score: float | None = None

    @property
    def total_steps(self) -> int:
        return sum(self.steps.values())


class Checkpoint:
    """The network and the progress, from `config.out` if a training has begun there."""

    def __init__(self, config: TrainConfig) -> None:
        self._config, self._path = config, config.out / CHECKPOINT_FILE
        self._settings = config.model_dump(mode="json")
        self.progress = self._read_progress() if self._path.exists() else Progress()
        if self.progress.total_steps:
            self.network = read_policy(self._path)
        else:
            self.network = _starting_network(config)
            self.save()

    def restore(self, optimiser: torch.optim.Optimizer) -> None:
        tensors, _ = read_tensors(self._path)
        saved = optimiser.state_dict()
        for index in saved["param_groups"][0]["params"]:
            if f"adam.{index}.step" in tensors:
                moments = {name: torch.tensor(tensors[f"adam.{index}.{name}"]) for name in _MOMENTS}
                saved["state"][index] = moments
        optimiser.load_state_dict(saved)

    def save(self, optimiser: torch.optim.Optimizer | None = None) -> None:
        state = optimiser.state_dict()["state"] if optimiser else {}
        adam = {f"adam.{i}.{n}": own[n].cpu().numpy() for i, own in state.items() for n in _MOMENTS}
        notes = {"settings": self._settings, "progress": asdict(self.progress)}
        write_policy(self._path, self.network, adam, **notes)
        settings = yaml.safe_dump(self._settings, allow_unicode=True)
        write_atomic(self._config.out / "config.yaml", settings)

    def publish(self, name: str) -> None:
        """Write the weights alone, as `--policy` takes them."""
        path = self._config.out / name
        write_policy(path, self.network, seed=self._config.seed, steps=self.progress.steps)

    def _read_progress(self) -> Progress:
        header = read_header(self._path)
        with naming_damage(self._path):
            progress = Progress(**header["progress"])
            for name, now in self._settings.items() if progress.total_steps else ():
                if name not in MAY_CHANGE and (was := header["settings"].get(name, now)) != now:
                    raise ConfigError(
                        f"{self._path} was trained with {name} {was!r}, not {now!r}: repeat its "
                        f"settings (--config {self._config.out / 'config.yaml'}) or choose "
                        "another --out"
                    )
        return progress


def _starting_network(config: TrainConfig) -> PolicyNetwork:
    if config.policy is None:
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(config.seed)
            return PolicyNetwork(config.design)
    network = read_policy(config.policy)
    wanted: dict[str, Any] = config.design.model_dump()
    for name, has in network.design.model_dump().items():
        if has != wanted[name]:
            raise ConfigError(
                f"policy {config.policy} has {name} {has}, but this training has {wanted[name]}: "
                "use the preset and settings that it was trained with"
            )
    return network


@contextmanager
def sole_use(out: Path) -> Iterator[None]:
    """The lock goes with the process, so a killed training leaves none behind."""
    if not (out / CHECKPOINT_FILE).exists():
        free_run_folder(out)
        if (out / POLICY_FILE).exists():
            raise InputError(f"{out} holds a policy already: choose another --out")
    out.mkdir(parents=True, exist_ok=True)
    with (out / ".lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(f"a training is running in {out}: choose another --out") from None
        yield

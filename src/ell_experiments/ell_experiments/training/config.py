"""Settings of `ell train`, and its two presets."""

from __future__ import annotations

from pathlib import Path
from typing import Any, Literal

from pydantic import Field, model_validator

from ell_core.config import StepLimitConfig
from ell_experiments.config import WorkersConfig
from ell_mapper.config import MapperConfig
from ell_perception.config import PerceptionConfig
from ell_planner.config import PlannerConfig
from ell_policy.config import PriceConfig
from ell_policy.design import PolicyDesign
from ell_sim_bridge.config import WorldConfig

PRESETS: dict[str, dict[str, Any]] = {
    "default": {
        "sees_images": False,
        "sees_summary": True,
        "steers": False,
        "memory_size": 32,
        "ask_sharpness": 6.0,
        "accuracy_reward": False,
        "exploration_weight": 0.0,
        "episodes_per_scene": 1,
        "episodes_per_life": 5,
        "vary_inputs": (*["rgbd+memory"] * 4, "rgb"),
        "pretraining": False,
        "imitation_steps": 24_000,
        "ppo_steps": 6000,
        "learning_rate": 1e-4,
        "discount": 0.98,
        "entropy_bonus": 0.0,
        "val_episodes": 4,
        "validate_every": 8000,
    },
    "paper": {
        "image_width": 127,
        "image_height": 127,
        "steps": 500,
        "learner": "paper",
        "mapper": "paper",
        "planner": "paper",
    },
}
"""What each changes. The defaults below are the paper's recipe."""
_SMALL_BACKBONES = {"paper": "nine_layer", "fast": "resnet18"}
"""The paper trains its policy on a smaller segmenter than it is evaluated with."""


class EnvironmentConfig(
    WorldConfig,
    MapperConfig,
    PlannerConfig,
    PerceptionConfig,
    PriceConfig,
    StepLimitConfig,
    PolicyDesign,
):
    """Episodes and rewards."""

    episodes_per_scene: int = Field(4, ge=1)
    """Episodes in a row in one scene."""
    episodes_per_life: int = Field(10, ge=1)
    """The segmenter is reset after this many episodes; with --episodic, after each."""
    vary_inputs: tuple[Literal["rgb", "rgbd", "rgbd+memory"], ...] = ()
    """Each new segmenter takes the next of these as its inputs, unless --inputs is given."""
    exploration_weight: float = Field(0.01, ge=0, le=1)
    """The exploration reward's share of the full reward: the paper's lambda."""
    accuracy_reward: bool = True
    """Pay for labelling a view that was segmented badly: the last term of equation 1."""
    global_exploration: bool = True
    """Show and reward local goals. Without it, new ground is rewarded instead."""

    @property
    def design(self) -> PolicyDesign:
        design = PolicyDesign.select(self)
        return design if self.global_exploration else design.replace(sees_goal=False)


class TrainConfig(EnvironmentConfig, WorkersConfig):
    """Train the ppo agent. Run the same command again to resume.

    The defaults shown are the paper's recipe, which a preset then changes: see docs/training.md.
    """

    preset: Literal["default", "paper"] = "default"
    """Our recipe, or the paper's. Any other setting overrides it."""
    out: Path = Path("runs/policy")
    """Folder for the policy, the checkpoint and the TensorBoard log."""
    policy: Path | None = None
    """Weights to start from, in place of random ones."""
    pretraining: bool = True
    """Start with point-goal navigation: true labels in the state, and no Annotate."""
    pretraining_steps: int = Field(1_000_000, ge=0)
    """Length of that first phase, in steps."""
    imitation_steps: int = Field(0, ge=0)
    """Steps of imitating the path follower, and an oracle that knows what each view is worth."""
    ppo_steps: int = Field(1_000_000, ge=0)
    """Steps of PPO on the full task."""
    rollout_steps: int = Field(4000, ge=1, le=100_000)
    """Workers play whole episodes until they have this many steps between them, for one update."""
    epochs: int = Field(4, ge=1)
    """PPO's passes over each rollout."""
    learning_rate: float = Field(3e-4, gt=0)
    """Of Adam, for PPO."""
    discount: float = Field(0.99, gt=0, lt=1)
    """Of later rewards, for each step."""
    entropy_bonus: float = Field(0.01, ge=0)
    """Weight of the policy's entropy in PPO's loss."""
    val_scene: tuple[str, ...] = ("houses:val",)
    """Scenes on which the best checkpoint is chosen."""
    val_episodes: int = Field(11, ge=0)
    """How many of them are used. With 0, the last checkpoint is the policy."""
    validate_every: int = Field(50_000, ge=1)
    """Steps of PPO between validations. Imitation and PPO also end with one."""

    @model_validator(mode="before")
    @classmethod
    def _apply_preset(cls, values: dict[str, Any]) -> dict[str, Any]:
        preset = str(values.get("preset", "default"))
        values = {"scene": ("houses:train",)} | PRESETS.get(preset, {}) | values
        values = {"sees_goal": values.get("steers", True), **values}
        if values.get("model") or preset != "paper":
            return values
        return {"backbone": _SMALL_BACKBONES.get(str(values["learner"])), **values}

    @model_validator(mode="after")
    def _has_something_to_learn(self) -> TrainConfig:
        full_task = self.imitation_steps or self.ppo_steps
        if not (full_task or (self.pretraining and self.pretraining_steps)):
            raise ValueError("every phase has 0 steps: raise ppo_steps")
        if full_task and self.learner == "none":
            raise ValueError("learner 'none' learns nothing from a label: choose fast or paper")
        if not self.steers and (self.pretraining or not self.global_exploration):
            raise ValueError(
                "pretraining and no global_exploration are for a policy that picks its own moves: "
                "add --steers, or use --preset paper"
            )
        return self

"""Settings of `ell evaluate`."""

from __future__ import annotations

from pathlib import Path
from typing import Any, Literal

from pydantic import Field, field_validator, model_validator

from ell_experiments.config import LoopConfig, WorkersConfig

PAPER_PRESET = {
    "learner": "paper",
    "mapper": "paper",
    "planner": "paper",
    "inputs": "rgb",
    "agents": ("oracle", "ppo", "uniform", "random"),
    "pretrain_views": 10_000,
}


class EvaluateConfig(LoopConfig, WorkersConfig):
    """Run the paper's experiments. The same command again carries on where it was stopped."""

    out: Path
    """Folder for the results, tables and figures."""
    preset: Literal["default", "paper"] = "default"
    """`paper` takes the paper's learner, mapper, planner, inputs, agents and pre-training."""
    scene: tuple[str, ...] = ("houses:test",)
    """The test scenes, in the order of the lifelong setup."""
    val_scene: tuple[str, ...] = ()
    """Scenes for Table 3 and the oracle's sweep; for a test split, its validation split."""
    train_scene: tuple[str, ...] = ()
    """Scenes for the pre-training baseline; for a test split, its training split."""
    max_scenes: int | None = Field(None, ge=1)
    """Use only the first N test scenes."""
    max_val_scenes: int | None = Field(None, ge=1)
    """Use only the first N validation scenes."""
    agents: tuple[str, ...] = Field(
        ("oracle", "ppo", "uncertainty", "uniform", "random"), min_length=1
    )
    """The rows of Table 1: built-in agents, entry points or import paths."""
    learners: tuple[str, ...] = ()
    """More learners, each a row of Table 1 with the uniform agent."""
    orders: int = Field(3, ge=0, le=100)
    """Random orders of the test scenes, for Table 2."""
    checkpoint: tuple[str, ...] = ()
    """The rows of Table 3: trained policies, as NAME=PATH."""
    oracle_sweep: tuple[float, ...] = (0.6, 0.7, 0.8)
    """The oracle's thresholds to compare on the validation scenes."""
    pretrain_views: int = Field(200, ge=0)
    """Random views of the training scenes for the pre-training baseline; 0 leaves it out."""

    @model_validator(mode="before")
    @classmethod
    def _fill_in(cls, values: dict[str, Any]) -> dict[str, Any]:
        implied: dict[str, Any] = dict(PAPER_PRESET) if values.get("preset") == "paper" else {}
        scenes = values.get("scene", cls.model_fields["scene"].default)
        if scenes in (split for name in ("houses", "mp3d") for split in _spellings(f"{name}:test")):
            family = scenes[0].removesuffix(":test")
            implied.update(val_scene=(f"{family}:val",), train_scene=(f"{family}:train",))
        if "agent" in values:
            implied["agents"] = (values["agent"],)
        return {**implied, **values}

    @field_validator("checkpoint")
    @classmethod
    def _checkpoints_have_names(cls, checkpoints: tuple[str, ...]) -> tuple[str, ...]:
        if not all(all(checkpoint.partition("=")) for checkpoint in checkpoints):
            raise ValueError("write each as NAME=PATH")
        return checkpoints

    @model_validator(mode="after")
    def _there_is_something_to_score(self) -> EvaluateConfig:
        if "none" in (self.learner, *self.learners):
            raise ValueError("learner 'none' leaves nothing to evaluate: choose fast or paper")
        if self.episodic:
            raise ValueError("evaluate always runs both setups: leave out 'episodic'")
        return self


def _spellings(scene: str) -> tuple[object, object]:
    return [scene], (scene,)

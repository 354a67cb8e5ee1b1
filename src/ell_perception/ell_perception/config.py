"""Settings of the perception stage."""

from __future__ import annotations

from pathlib import Path
from typing import Literal

from pydantic import Field, model_validator

from ell_core.config import SeedConfig

INPUTS = ("rgb", "rgbd", "rgbd+memory")
"""What a prediction may use, from the least to the most."""
BACKBONES = {"fast": ("dinov2", "resnet50", "resnet18"), "paper": ("resnet50", "nine_layer")}
"""The networks of each built-in learner, its default first."""
LEARNERS = (*BACKBONES, "none")


class PerceptionConfig(SeedConfig):
    """The learner, and the model that it starts from."""

    learner: str = "fast"
    """fast, paper (section 3.2), none (only explore), or your own as package.module:Class."""
    backbone: Literal["dinov2", "resnet50", "resnet18", "nine_layer"] | None = None
    """The network. fast: dinov2 (default), resnet50, or resnet18 (small and rough).
    paper: resnet50 (default) or nine_layer. A saved model brings its own."""
    inputs: Literal["rgb", "rgbd", "rgbd+memory"] | None = None
    """The most that a prediction may use: the image; also depth and camera height; also the labels
    already placed in this building. By default, all that the source has."""
    model: Path | None = None
    """A saved model to start from. It is only read."""
    same_building: bool = False
    """The first scene is the building that the model last saw, in the same map frame, so its 3D
    label memory applies."""
    episodic: bool = False
    """Go back to the starting model in each new building."""
    classes: Path | None = None
    """A file with your own class list. A scene's other classes then count as unlabelled."""
    device: str = Field("auto", pattern=r"^(auto|cpu|cuda(:\d+)?)$")
    """auto (CUDA where there is one), cpu, cuda or cuda:N."""
    precision: Literal["auto", "float32", "bfloat16"] = "auto"
    """The networks' number format. auto is bfloat16 where the hardware computes in it."""
    paper_max_iterations: int = Field(1000, ge=1)
    """The most SGD steps that the paper learner takes for one label."""

    @model_validator(mode="after")
    def _backbone_suits_learner(self) -> PerceptionConfig:
        allowed = BACKBONES.get(self.learner)
        if allowed and self.backbone not in (None, *allowed):
            raise ValueError(
                f"learner '{self.learner}' has no backbone '{self.backbone}': "
                f"choose {', '.join(allowed)}"
            )
        return self

"""Settings of the agents."""

from __future__ import annotations

from pathlib import Path

from pydantic import Field

from ell_core.config import SeedConfig

PAPER_PRICE = 0.01
"""The penalty for a label in the paper's equation 1."""


class PriceConfig(SeedConfig):
    """What a label is worth."""

    label_price: float = Field(PAPER_PRICE, gt=0, le=1)
    """What a label costs, as mIoU: the uncertainty and ppo agents ask less as it rises."""
    max_annotations: int | None = Field(None, ge=0)
    """The budget of labels for each building. The uncertainty and ppo agents spread it out."""


class AgentConfig(PriceConfig):
    """When to ask for a label."""

    agent: str = "ppo"
    """uniform, random, oracle, uncertainty, ppo, or your own as package.module:Class."""
    every: int = Field(20, ge=1)
    """The uniform agent's interval, and the random agent's mean interval, in steps or frames."""
    oracle_threshold: float = Field(0.7, ge=0, le=1)
    """The oracle asks when the accuracy of its view is below this."""
    policy: Path | None = None
    """The ppo agent's weights: a folder of `ell train` or a file in it. Default: bundled."""

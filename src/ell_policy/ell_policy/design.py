"""What kind of policy a set of weights is. It is stored with them."""

from __future__ import annotations

from pydantic import Field

from ell_core.config import Config


class PolicyDesign(Config):
    """What the policy sees and decides."""

    sees_images: bool = True
    """It sees the image, the segmentation, the propagated mask and the depth, at 127x127."""
    sees_goal: bool = True
    """It sees the local goal."""
    sees_summary: bool = False
    """It sees a summary of uncertainty, novelty, the shape of the view and the labels so far."""
    steers: bool = True
    """It picks its own moves. Otherwise it picks between the path follower's move and Annotate."""
    memory_size: int = Field(256, ge=1, le=2048)
    """Units of the LSTM."""
    ask_sharpness: float = Field(1.0, gt=0, le=100)
    """The odds of Annotate go as (the view's worth / the price) to this power."""

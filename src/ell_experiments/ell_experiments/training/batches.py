"""What PPO and imitation share: episodes cut into sequences, and a guarded gradient step."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np
import torch
from tensordict import TensorDict

from ell_core.errors import EllError

MAX_GRADIENT_NORM = 0.5

Steps = Mapping[str, np.ndarray]


def sequences(
    windows: Sequence[tuple[Steps, int]], length: int, device: torch.device
) -> TensorDict:
    """(windows, length) steps, each from its start. `real` is false past an episode's end."""
    parts = []
    for steps, start in windows:
        wanted, last = np.arange(start, start + length), len(steps["allowed"]) - 1
        part = {key: column[wanted.clip(max=last)] for key, column in steps.items()}
        parts.append({**part, "real": wanted <= last})
    stacked = {key: torch.from_numpy(np.stack([part[key] for part in parts])) for key in parts[0]}
    return TensorDict(stacked, batch_size=[len(windows), length]).to(device)


def require_finite(what: str, values: torch.Tensor) -> None:
    if not values.isfinite().all():
        raise EllError(
            f"{what} turned NaN or infinite, so training stopped: the last good checkpoint is "
            "kept, resume with a lower --learning-rate"
        )


def descend(optimiser: torch.optim.Optimizer, loss: torch.Tensor) -> None:
    """One step, unless the loss or its gradient is not a number."""
    require_finite("the loss", loss)
    optimiser.zero_grad()
    loss.backward()
    parameters = optimiser.param_groups[0]["params"]
    require_finite("the gradient", torch.nn.utils.clip_grad_norm_(parameters, MAX_GRADIENT_NORM))
    optimiser.step()

"""A few dozen AdamW steps on the head, over regions drawn from the replay."""

from __future__ import annotations

import numpy as np
import torch
import torch.nn.functional as F

from ell_perception.fast.head import Head
from ell_perception.fast.replay import Samples
from ell_perception.torch_support import Hardware

BATCH = 384
LEARNING_RATE = 5e-3
WEIGHT_DECAY = 0.05
WARM_UP_STEPS = 5
DROPOUT = 0.2
LABEL_SMOOTHING = 0.05


def train(
    head: Head,
    samples: Samples,
    chances: np.ndarray,
    steps: int,
    hardware: Hardware,
    rng: np.random.Generator,
) -> None:
    """`chances` is each sample's probability of being drawn."""
    features = torch.from_numpy(samples.features).to(hardware.device)
    targets = hardware.tensor(np.searchsorted(head.class_ids, samples.class_ids))
    batches = hardware.tensor(rng.choice(len(chances), (steps, BATCH), p=chances))
    # Drawing a dropout mask costs more than a step, so each step takes another window of one.
    kept = rng.random((2 * BATCH, features.shape[1]), np.float32) >= DROPOUT
    masks = hardware.tensor(kept).to(hardware.dtype) / (1 - DROPOUT)
    optimiser = torch.optim.AdamW(
        head.parameters(), LEARNING_RATE, (0.9, 0.99), weight_decay=WEIGHT_DECAY, fused=True
    )
    for step, (batch, start) in enumerate(
        zip(batches, rng.integers(BATCH, size=steps), strict=True)
    ):
        ramp = min(1, (step + 1) / WARM_UP_STEPS, 2 * (1 - step / steps))
        optimiser.param_groups[0]["lr"] = LEARNING_RATE * ramp
        inputs = features.index_select(0, batch).to(hardware.dtype) * masks[start : start + BATCH]
        with hardware.autocast():
            logits = head.logits(inputs)
        optimiser.zero_grad()
        F.cross_entropy(logits, targets[batch], label_smoothing=LABEL_SMOOTHING).backward()
        optimiser.step()

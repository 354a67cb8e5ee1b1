"""A few dozen AdamW steps on the head, over regions drawn from the replay."""

from __future__ import annotations

import numpy as np
import torch
import torch.nn.functional as F

from ell_perception.fast.head import Head
from ell_perception.fast.replay import Samples
from ell_perception.torch_support import Hardware

BATCH = 384
LEARNING_RATE = 3e-3
WEIGHT_DECAY = 0.5
WARM_UP_STEPS = 5
NOISE = 1.0
"""Added to every feature. It is as large as they are: a few views are easy to learn by heart."""
SPARSE_NOISE = 2.0
"""For the samples of a sparse label, each of which stands for much more than itself."""
BLANKS = 16
"""Rows of each batch that are noise alone, and teach the head to answer "none of these"."""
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
    batches = hardware.tensor(rng.choice(len(chances), (steps, BATCH - BLANKS), p=chances))
    answers = F.pad(targets[batches], (0, BLANKS), value=len(head.class_ids))
    # Drawing noise costs more than a step, so each step takes another window of one draw.
    noise = rng.standard_normal((2 * BATCH, features.shape[1]), np.float32)
    noises = hardware.tensor(noise).to(hardware.dtype)
    levels = hardware.tensor(np.where(samples.sparse, SPARSE_NOISE, NOISE)).to(hardware.dtype)
    levels = F.pad(levels[batches], (0, BLANKS), value=NOISE)[:, :, None]
    optimiser = torch.optim.AdamW(
        head.parameters(), LEARNING_RATE, (0.9, 0.99), weight_decay=WEIGHT_DECAY, fused=True
    )
    for step, start in enumerate(rng.integers(BATCH, size=steps)):
        ramp = min(1, (step + 1) / WARM_UP_STEPS, 2 * (1 - step / steps))
        optimiser.param_groups[0]["lr"] = LEARNING_RATE * ramp
        inputs = noises[start : start + BATCH] * levels[step]
        inputs[:-BLANKS] += features.index_select(0, batches[step]).to(hardware.dtype)
        with hardware.autocast():
            logits = F.pad(head.logits(inputs), (0, 1))  # "none of these" has the logit 0
        optimiser.zero_grad()
        F.cross_entropy(logits, answers[step], label_smoothing=LABEL_SMOOTHING).backward()
        optimiser.step()

"""The part of a policy that estimates, cell by cell, the mIoU that a label of a view would mend."""

from __future__ import annotations

import math
from typing import cast

import torch
from torch import nn

from ell_policy.summary import CHANNELS, GRID_CELLS, Cells

APPRAISAL_SIZE = 15
FIRST_AREA = 2.0
"""Until it is trained, a view is worth one price for this much new area, as mean depth squared."""


class Appraiser(nn.Module):
    """It learns from every cell of every view, which is why a few dozen houses are enough."""

    def __init__(self) -> None:
        super().__init__()
        self.own = nn.Conv2d(CHANNELS, 32, 1)
        self.around = nn.Sequential(
            nn.Conv2d(32, 16, 1),
            nn.ReLU(),
            nn.Conv2d(16, 16, 3, padding=1),
            nn.ReLU(),
            nn.Conv2d(16, 32, 3, padding=3, dilation=3),
        )
        self.stake = nn.Conv2d(32, 1, 1)
        with torch.no_grad():
            self.stake.weight *= 0.1
            cast(torch.Tensor, self.stake.bias).fill_(-math.log(FIRST_AREA))

    def log_stakes(self, cells: torch.Tensor) -> torch.Tensor:
        """(views, rows, columns): the log of what is at stake in each cell, in paper's prices."""
        cells = cells.float().contiguous(memory_format=torch.channels_last)
        own = self.own(cells).relu()
        density = self.stake((own + self.around(own)).relu())[:, 0]
        return density + cells[:, Cells._fields.index("log_new_area")] - 2 * math.log(GRID_CELLS)

    @torch.no_grad()
    def forward(self, cells: torch.Tensor) -> torch.Tensor:
        """(views, APPRAISAL_SIZE): where the stake and what is new lie; last, the stake's log.

        No gradient passes: only the teacher's maps train this part.
        """
        log_stakes = self.log_stakes(cells).flatten(1)
        grid = dict(zip(Cells._fields, cells.float().flatten(2).unbind(1), strict=True))
        depth, trailing, uncovered = grid["log_depth"], grid["trailing"], grid["uncovered"]
        line = torch.linspace(-1, 1, GRID_CELLS, device=cells.device).abs()
        sideways = line.repeat(GRID_CELLS).expand_as(depth)
        rim = torch.maximum(line, line[:, None]).flatten().expand_as(depth) > 0.75
        places = [
            2 * trailing,
            3 * (trailing > 0.67),
            4 * (trailing > 0.9),
            3 * (trailing < -0.67),
            4 * (trailing < -0.9),
            2 * sideways,
            2 * rim,
            2 * depth,
            2 * (depth < 0),
            2 * grid["goal_distance"],
            grid["sightings"],
        ]
        where = (torch.stack(places, 1) * log_stakes.softmax(1)[:, None]).sum(2)
        whole = [
            6 * (uncovered * (trailing < -0.67)).mean(1),
            6 * (uncovered * (trailing > 0.67)).mean(1),
            grid["log_new_area"].exp().mean(1).log(),
            log_stakes.logsumexp(1),
        ]
        return torch.cat([where, torch.stack(whole, 1)], 1)

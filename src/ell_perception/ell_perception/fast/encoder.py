"""Everything about a view that no label changes: its regions, and a feature vector for each."""

from __future__ import annotations

import math
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import nn

from ell_perception.fast.backbones import Recipe
from ell_perception.fast.regions import SAMPLES, Depth, Regions, find_regions
from ell_perception.torch_support import standardise

MAX_CELL_PX = 16
"""Edges are placed at no finer a size than this times the grid, about 512 x 512."""
BACKBONE_NORM = 20.0
"""Length of the backbone's part of a feature vector; the other cues are scaled to suit it."""
KIN_CHANNELS = 48
"""So many of the backbone's channels tell well enough whether two regions look alike."""
KIN_LOOK, KIN_COLOUR, KIN_IMAGE_SHARE = 0.5, (0.07, 0.035, 0.035), 0.12
KIN_NORMAL, KIN_DISTANCE_M = 0.5, 0.6
"""The `KIN_` values are the widths of the kernel that says which regions sway each other."""
HEIGHTS_M = tuple(0.25 * i for i in range(13))


class Encoding(NamedTuple):
    """N regions of one view."""

    of_pixel: torch.Tensor
    """(h, w) int32, the region of each pixel of the working image."""
    features: torch.Tensor
    """(N, D)."""
    affinity: torch.Tensor
    """(N, N): how much each region listens to each other one. Rows add up to 1."""


def _grid(shape: tuple[int, int], cells: float) -> tuple[int, int]:
    """Rows and columns, about `cells` in all, in the proportions of `shape`."""
    rows = min(max(1, round(math.sqrt(cells * shape[0] / shape[1]))), round(cells))
    return rows, max(1, round(cells / rows))


def _resize(image: torch.Tensor, size: tuple[int, int]) -> torch.Tensor:
    return F.interpolate(image, size, mode="bilinear", antialias=True)


class Encoder(nn.Module):
    """Frozen. `shape` is the picture's height and width, from which all working sizes follow."""

    def __init__(self, recipe: Recipe, dtype: torch.dtype) -> None:
        super().__init__()
        self.recipe, self.dtype = recipe, dtype
        self.backbone = recipe.build().to(dtype)
        self.eval().requires_grad_(False)

    def working_image(self, rgb: torch.Tensor, shape: tuple[int, int]) -> torch.Tensor:
        """(H, W, 3) uint8 to (3, h, w) from 0 to 1, a whole number of cells wide and high."""
        rows, columns = _grid(shape, self.recipe.regions)
        cell = min(MAX_CELL_PX, SAMPLES * max(1, round(shape[0] / rows / SAMPLES)))
        image = rgb.permute(2, 0, 1).contiguous()[None].float()
        return _resize(image, (rows * cell, columns * cell))[0].clamp(0, 255) / 255

    def maps(self, image: torch.Tensor) -> list[torch.Tensor]:
        """The backbone's feature maps of a working image."""
        stride = self.recipe.stride_px
        rows, columns = _grid(image.shape[1:], (self.recipe.side_px / stride) ** 2)  # type: ignore[arg-type]
        resized = standardise(_resize(image[None], (rows * stride, columns * stride)))
        maps = self.backbone(resized.to(self.dtype))
        length = BACKBONE_NORM / math.sqrt(len(maps))
        return [F.normalize(m.float(), dim=2).mul(length).to(self.dtype) for m in maps]

    def mirrored_maps(self, image: torch.Tensor) -> list[torch.Tensor]:
        """`maps` of the mirror image, turned back: a second opinion on the same places."""
        return [m.flip(1) for m in self.maps(image.flip(2))]

    def describe(
        self,
        image: torch.Tensor,
        maps: list[torch.Tensor],
        depth: Depth | None,
        shape: tuple[int, int],
    ) -> tuple[Regions, torch.Tensor]:
        """The regions and their (N, D) features, which is all that training needs."""
        regions = find_regions(image, depth, _grid(shape, self.recipe.regions))
        floor = image.new_zeros(4) if depth is None else depth.floor
        cues = _cues(regions, floor).to(self.dtype)
        return regions, torch.cat([*(_sample(m, regions.position) for m in maps), cues], 1)

    def forward(
        self,
        image: torch.Tensor,
        maps: list[torch.Tensor],
        depth: Depth | None,
        shape: tuple[int, int],
    ) -> Encoding:
        regions, features = self.describe(image, maps, depth, shape)
        return Encoding(regions.of_pixel, features, _affinity(regions, features, depth is not None))


def _affinity(regions: Regions, features: torch.Tensor, with_depth: bool) -> torch.Tensor:
    """A Gaussian kernel: regions are akin when they are close, look alike and face the same way."""
    look = F.normalize(features[:, :KIN_CHANNELS].float(), dim=1) / KIN_LOOK
    parts = [look, regions.colour / regions.colour.new_tensor(KIN_COLOUR)]
    if with_depth:
        parts += [regions.normal / KIN_NORMAL, regions.point_m / KIN_DISTANCE_M]
    parts.append(regions.position / (KIN_IMAGE_SHARE * (2 if with_depth else 1)))
    z = torch.cat(parts, 1)
    half_square = z.square().sum(1, keepdim=True) / -2
    one = torch.ones_like(half_square)
    exponent = torch.cat([z, half_square, one], 1) @ torch.cat([z, one, half_square], 1).T
    return exponent.to(features.dtype).softmax(1)


def _sample(feature_map: torch.Tensor, position: torch.Tensor) -> torch.Tensor:
    """Bilinear samples of a (rows, columns, C) map at (N, 2) positions from 0 to 1."""
    rows, columns, _ = feature_map.shape
    last = position.new_tensor([columns - 1, rows - 1])
    xy = torch.minimum((position * (last + 1) - 0.5).clamp(min=0), last)
    low, high = xy.floor().long(), xy.ceil().long()
    share, table = (xy - low).to(feature_map.dtype), feature_map.flatten(0, 1)
    top, bottom = (
        torch.lerp(
            table.index_select(0, row + low[:, 0]),
            table.index_select(0, row + high[:, 0]),
            share[:, :1],
        )
        for row in (low[:, 1] * columns, high[:, 1] * columns)
    )
    return torch.lerp(top, bottom, share[:, 1:])


def _cues(regions: Regions, floor: torch.Tensor) -> torch.Tensor:
    """Colour, texture, place in the picture, height above the floor, and slope."""
    height_m = regions.point_m @ floor[:3, None] + floor[3]
    up = regions.normal @ floor[:3, None]
    roughness = 1 - regions.normal.square().sum(1, keepdim=True).sqrt()
    bands = (-(((height_m - height_m.new_tensor(HEIGHTS_M)) / 0.25) ** 2)).clamp(min=-20).exp()
    on_floor = (-((height_m / 0.05) ** 2)).clamp(min=-20).exp()
    shape = [bands, on_floor, up, up.abs(), (height_m.clamp(-1, 4) - 1.2) / 1.5, roughness * 2.5]
    return torch.cat(
        [
            (regions.colour[:, :1] - 0.6) * 8,
            regions.colour[:, 1:] * 20,
            regions.texture.log() + 4.5,
            regions.position[:, 1:] * 4 - 2,
            torch.cat(shape, 1) * regions.has_depth * 4.5,
            regions.has_depth * 1.5,
        ],
        1,
    )

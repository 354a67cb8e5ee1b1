"""Cutting a view into about a thousand regions whose borders follow edges in colour and shape.

This is SLIC (k-means on a grid) in plain tensor operations, so that it exports to ONNX. The head
classifies regions and not pixels, which makes edges sharp and everything after this step small.
"""

from __future__ import annotations

from typing import NamedTuple

import torch
import torch.nn.functional as F

ROUNDS = 2
SAMPLES = 4
"""The rounds of k-means look at this many pixels along each side of a cell."""
COLOUR_WEIGHT = 12.0
DEPTH_WEIGHT = 12.0
NORMAL_WEIGHT = 1.0
"""Each is the distance, in cells, that a unit of difference counts as."""
SEED_SHIFT = (0.113, 0.127)
"""In cells. Without it pixels lie midway between two seeds, and rounding would settle the ties."""
_LUMA_CHROMA = ((0.299, 0.587, 0.114), (1.0, -1.0, 0.0), (0.5, 0.5, -1.0))


class Depth(NamedTuple):
    """What `rgbd` adds to a picture."""

    depth_m: torch.Tensor
    """(H, W) metres along the optical axis; 0 or NaN where unknown."""
    lens: torch.Tensor
    """(4,) fx, fy, cx and cy in pixels."""
    floor: torch.Tensor
    """(4,) the floor's plane in optical axes: the unit vector up, then the camera's height."""


class Regions(NamedTuple):
    """N regions. Without depth, the fields that come from it are zero."""

    of_pixel: torch.Tensor
    """(h, w) int32, the region of each pixel of the working image."""
    position: torch.Tensor
    """(N, 2) centres, as x and y from 0 to 1 across the image."""
    colour: torch.Tensor
    """(N, 3) brightness and two colour differences."""
    texture: torch.Tensor
    """(N, 3) standard deviation of `colour`."""
    has_depth: torch.Tensor
    """(N, 1) 1 or 0."""
    point_m: torch.Tensor
    """(N, 3) centres in optical axes."""
    normal: torch.Tensor
    """(N, 3) mean normal in optical axes: shorter than 1 where the surface is not flat."""


def find_regions(image: torch.Tensor, depth: Depth | None, grid: tuple[int, int]) -> Regions:
    """`image` is (3, h, w) from 0 to 1, and each cell of `grid` a multiple of `SAMPLES` wide."""
    rows, columns = grid
    _, height, width = image.shape
    cell, step = height // rows, height // rows // SAMPLES
    x = (torch.arange(width, device=image.device) + 0.5).expand(1, height, width)
    y = (torch.arange(height, device=image.device) + 0.5)[:, None].expand(1, height, width)
    colour = (image.new_tensor(_LUMA_CHROMA) @ image.flatten(1).sqrt()).view_as(image)
    guide, extras = [x / cell, y / cell, colour * COLOUR_WEIGHT], [colour[:, ::step, ::step] ** 2]
    if depth is not None:
        inverse, ray_x, ray_y, normal = _shape(depth, height, width, step)
        guide += [(inverse + 0.02).log() * DEPTH_WEIGHT, normal * NORMAL_WEIGHT]
        inverse = inverse[:, ::step, ::step]
        z = (inverse > 0) / inverse.clamp(min=1e-3)
        extras += [(inverse > 0).float(), z * ray_x[::step], z * ray_y[::step], z]
    pixels = torch.cat(guide)
    count = len(pixels)
    samples = _cells(torch.cat([pixels[:, ::step, ::step], *extras]), grid)
    neighbours = _neighbours(rows, columns, image.device)
    means = samples[:, :, SAMPLES**2 // 2 + SAMPLES // 2]
    means = means - F.pad(means.new_tensor(SEED_SHIFT), (0, means.shape[1] - 2))
    for _ in range(ROUNDS):
        members = _nearest(samples[:, :count], means[:, :count], neighbours)
        means = _average(samples, members, neighbours, means)
    members = _nearest(_cells(pixels, grid), means[:, :count], neighbours)
    index = members.mul_(neighbours[:, :, None].float()).amax(1).int()
    index = index.view(rows, columns, cell, cell).transpose(1, 2).reshape(height, width)
    return _describe(index, means, count, grid, depth is not None)


def _describe(
    index: torch.Tensor, means: torch.Tensor, count: int, grid: tuple[int, int], with_depth: bool
) -> Regions:
    position, colour = means[:, :2] / means.new_tensor(grid[::-1]), means[:, 2:5] / COLOUR_WEIGHT
    texture = (means[:, count : count + 3] - colour**2).clamp(min=1e-5).sqrt()
    if not with_depth:
        nothing = torch.zeros_like(colour)
        return Regions(index, position, colour, texture, nothing[:, :1], nothing, nothing)
    share = means[:, count + 3 : count + 4]
    has_depth = (share > 0.5).float()
    scale = has_depth / share.clamp(min=0.5)
    point_m, normal = means[:, count + 4 :] * scale, means[:, 6:9] * (scale / NORMAL_WEIGHT)
    return Regions(index, position, colour, texture, has_depth, point_m, normal)


def _shape(depth: Depth, height: int, width: int, step: int) -> tuple[torch.Tensor, ...]:
    """At the working size: inverse depth (0 if unknown), the rays' x and y, and unit normals."""
    fx, fy, cx, cy = depth.lens.unbind()
    rows, ray_y, pitch_y = _resample(depth.depth_m.shape[0], height, fy, cy)
    columns, ray_x, pitch_x = _resample(depth.depth_m.shape[1], width, fx, cx)
    depth_m = depth.depth_m.index_select(0, rows).index_select(1, columns)[None]
    inverse = torch.where(depth_m > 0.01, 1 / depth_m, 0)
    # On a plane inverse depth is linear in the ray, and its coefficients are the normal.
    a, b = _slope(inverse, 2, step) / pitch_x, _slope(inverse, 1, step) / pitch_y
    c = inverse - a * ray_x - b * ray_y[:, None]
    normal = torch.cat([a, b, c]) * -(a * a + b * b + c * c).clamp(min=1e-6).rsqrt()
    return inverse, ray_x, ray_y[:, None], normal


def nearest_pixels(source: int, size: int, device: torch.device) -> torch.Tensor:
    """For an axis resized from `source` to `size` pixels, where each of them comes from."""
    return (2 * torch.arange(size, device=device) + 1) * source // (2 * size)


def _resample(
    source: int, size: int, focal: torch.Tensor, centre: torch.Tensor
) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
    """Along one axis: the nearest source pixels, their rays, and the mean step between rays."""
    pixels = nearest_pixels(source, size, focal.device)
    return pixels, (pixels - centre) / focal, source / focal / size


def _slope(values: torch.Tensor, axis: int, step: int) -> torch.Tensor:
    """The gentler of the differences to either side, so that none is taken across an edge."""
    forward = values.roll(-step, axis) - values
    backward = forward.roll(step, axis)
    return torch.where(forward.abs() < backward.abs(), forward, backward) / step


def _cells(image: torch.Tensor, grid: tuple[int, int]) -> torch.Tensor:
    """(C, h, w) to (cells, C, pixels of a cell)."""
    channels, cell = image.shape[0], image.shape[1] // grid[0]
    blocks = image.reshape(channels, grid[0], cell, grid[1], cell).permute(1, 3, 0, 2, 4)
    return blocks.reshape(grid[0] * grid[1], channels, cell * cell)


def _neighbours(rows: int, columns: int, device: torch.device) -> torch.Tensor:
    """(cells, 9) numbers of each cell and those around it; at the border some repeat."""
    around = torch.arange(-1, 2, device=device)
    row = (torch.arange(rows, device=device)[:, None] + around).clamp(0, rows - 1)
    column = (torch.arange(columns, device=device)[:, None] + around).clamp(0, columns - 1)
    return (row[:, None, :, None] * columns + column[None, :, None, :]).reshape(-1, 9)


def _nearest(cells: torch.Tensor, centres: torch.Tensor, neighbours: torch.Tensor) -> torch.Tensor:
    """(cells, 9, pixels): 1 where that neighbouring centre is the nearest to that pixel."""
    origin = cells[:, None, :, 0]  # small numbers keep the scores exact enough to compare
    near = F.embedding(neighbours, centres) - origin
    offset = -(near * (near / 2 + origin)).sum(2, keepdim=True)
    score = torch.bmm(near, cells).add_(offset)
    return score.ge_(score.amax(1, keepdim=True))


def _average(
    cells: torch.Tensor, members: torch.Tensor, neighbours: torch.Tensor, earlier: torch.Tensor
) -> torch.Tensor:
    """Each region's mean. One that has lost all its pixels stays where it was."""
    parts = torch.cat([members @ cells.transpose(1, 2), members.sum(2, keepdim=True)], 2)
    parts = parts.flatten(0, 1)
    start = F.pad(earlier, (0, 1), value=1.0) * 1e-3
    sums = start.scatter_add(0, neighbours.reshape(-1, 1).expand_as(parts), parts)
    return sums[:, :-1] / sums[:, -1:]

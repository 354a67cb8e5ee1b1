"""Frozen, pre-trained networks, cut short and folded for inference."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import timm
import torch
from timm.layers import resample_abs_pos_embed
from torch import nn
from torch.nn.utils import fuse_conv_bn_eval
from torchvision.models import get_model

from ell_perception.torch_support import RESNET50, published_weights

DINOV2 = "timm/vit_small_patch14_reg4_dinov2.lvd142m"
RESNET18 = "timm/resnet18.a1_in1k"


class ResNet(nn.Module):
    """The first three stages of a torchvision ResNet; it returns the maps of the last two."""

    def __init__(self, architecture: str, repository: str) -> None:
        super().__init__()
        with torch.device("meta"):
            resnet = get_model(architecture)
        resnet.load_state_dict(published_weights(repository), assign=True)
        _fold_batch_norms(resnet.eval())
        self.stem = nn.Sequential(resnet.conv1, resnet.relu, resnet.maxpool, resnet.layer1)
        self.stages = nn.ModuleList([resnet.layer2, resnet.layer3])
        self.to(memory_format=torch.channels_last)

    def forward(self, image: torch.Tensor) -> list[torch.Tensor]:
        """(1, 3, H, W) to maps of (rows, columns, channels)."""
        x, maps = self.stem(image.contiguous(memory_format=torch.channels_last)), []
        for stage in self.stages:
            x = stage(x)
            maps.append(x[0].permute(1, 2, 0))
        return maps


def _fold_batch_norms(module: nn.Module) -> None:
    for (name, layer), (next_name, next_layer) in itertools.pairwise([*module.named_children()]):
        if isinstance(layer, nn.Conv2d) and isinstance(next_layer, nn.BatchNorm2d):
            setattr(module, name, fuse_conv_bn_eval(layer, next_layer))
            setattr(module, next_name, nn.Identity())
    for child in module.children():
        _fold_batch_norms(child)


class DinoV2(nn.Module):
    """ViT-S/14 with registers."""

    def __init__(self) -> None:
        super().__init__()
        with torch.device("meta"):
            self.vit: Any = timm.create_model("vit_small_patch14_reg4_dinov2")
        self.vit.load_state_dict(published_weights(DINOV2), assign=True)
        self._positions: dict[tuple[int, int], torch.Tensor] = {}

    def positions(self, rows: int, columns: int) -> torch.Tensor:
        """The position embedding for a grid. Resampling it takes as long as a layer does."""
        if (rows, columns) not in self._positions:
            self._positions[rows, columns] = resample_abs_pos_embed(
                self.vit.pos_embed, [rows, columns], num_prefix_tokens=0
            )
        return self._positions[rows, columns]

    def forward(self, image: torch.Tensor) -> list[torch.Tensor]:
        """(1, 3, H, W) to maps of (rows, columns, channels)."""
        vit = self.vit
        patches = vit.patch_embed.proj(image)
        rows, columns = patches.shape[2:]
        patches = patches.flatten(2).transpose(1, 2) + self.positions(rows, columns)
        x = torch.cat([vit.cls_token, vit.reg_token, patches], 1)[0]
        for block in vit.blocks:
            x = _run_block(block, x)
        return [vit.norm(x[vit.num_prefix_tokens :]).reshape(rows, columns, -1)]


def _run_block(block: Any, x: torch.Tensor) -> torch.Tensor:
    """`block` on (tokens, channels). For so few tokens, fused attention takes twice as long."""
    attention = block.attn
    q, k, v = (
        attention.qkv(block.norm1(x)).view(len(x), 3, attention.num_heads, -1).permute(1, 2, 0, 3)
    )
    heard = torch.bmm(torch.bmm(q * attention.scale, k.transpose(1, 2)).softmax(2), v)
    x = torch.addcmul(x, attention.proj(heard.transpose(0, 1).flatten(1)), block.ls1.gamma)
    return torch.addcmul(x, block.mlp(block.norm2(x)), block.ls2.gamma)


@dataclass(frozen=True)
class Recipe:
    """How the fast learner uses one backbone."""

    build: Callable[[], nn.Module]
    side_px: int
    """Every picture is resized to about this squared, keeping its proportions."""
    stride_px: int
    """The sides of that picture are multiples of this."""
    regions: int
    steps: int
    """Training steps for one new label."""


RECIPES = {
    "dinov2": Recipe(DinoV2, 182, 14, 32 * 32, 40),
    "resnet50": Recipe(lambda: ResNet("resnet50", RESNET50), 256, 16, 32 * 32, 40),
    "resnet18": Recipe(lambda: ResNet("resnet18", RESNET18), 128, 16, 16 * 16, 24),
}

"""The paper's two segmentation networks."""

from __future__ import annotations

import torch
import torch.nn.functional as F
from torch import nn
from torchvision.models import resnet50

from ell_perception.torch_support import RESNET50, published_weights, standardise

NINE_LAYER_WIDTHS = (64, 128, 256)


def _dilated_resnet50() -> nn.Sequential:
    """Section 3.2: the last two stages trade their strides for dilation."""
    resnet = resnet50(replace_stride_with_dilation=[False, True, True])
    body = nn.Sequential()
    for name, layer in list(resnet.named_children())[:-2]:
        body.add_module(name, layer)
    return body


def _nine_layers() -> nn.Sequential:
    """Appendix E. It does not say what follows a convolution: batch norm and ReLU are assumed."""
    body, channels = nn.Sequential(), 3
    for width in NINE_LAYER_WIDTHS:
        for stride in (2, 1, 1):
            convolution = nn.Conv2d(channels, width, 3, stride, padding=1, bias=False)
            body.extend([convolution, nn.BatchNorm2d(width), nn.ReLU(inplace=True)])
            channels = width
    return body


class PaperNetwork(nn.Module):
    """A fully convolutional body at output stride 8, a classifier, and bilinear upsampling."""

    def __init__(self, backbone: str, class_count: int) -> None:
        super().__init__()
        self.is_resnet = backbone == "resnet50"
        self.body = _dilated_resnet50() if self.is_resnet else _nine_layers()
        channels = 2048 if self.is_resnet else NINE_LAYER_WIDTHS[-1]
        self.classifier = nn.Conv2d(channels, class_count, 1)

    def load_imagenet(self) -> None:
        """The nine-layer network has no pre-training, and keeps its random weights."""
        if self.is_resnet:
            tensors = published_weights(RESNET50)
            self.body.load_state_dict({k: t for k, t in tensors.items() if not k.startswith("fc.")})

    def coarse_logits(self, rgb: torch.Tensor) -> torch.Tensor:
        """(N, H, W, 3) uint8 images to (N, classes, H / 8, W / 8) float32."""
        image = standardise(rgb.permute(0, 3, 1, 2) / 255)
        return self.classifier(self.body(image.to(self.classifier.weight.dtype))).float()

    def forward(self, rgb: torch.Tensor) -> torch.Tensor:
        """(N, H, W, 3) uint8 images to (N, classes, H, W) float32 logits."""
        return upsample(self.coarse_logits(rgb), rgb.shape[1], rgb.shape[2])


def upsample(maps: torch.Tensor, height: int, width: int) -> torch.Tensor:
    return F.interpolate(maps, (height, width), mode="bilinear")

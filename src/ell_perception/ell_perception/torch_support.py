"""What both built-in learners need from torch: a device, a number format, published weights."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import torch
from huggingface_hub import hf_hub_download, try_to_load_from_cache
from safetensors import SafetensorError
from safetensors.torch import load_file

from ell_core.errors import ConfigError, InputError
from ell_perception.config import PerceptionConfig
from ell_perception.learner import Weights

RESNET50 = "timm/resnet50.tv_in1k"
IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_STD = (0.229, 0.224, 0.225)


@dataclass(frozen=True)
class Hardware:
    """Where networks run, and in which number format."""

    device: torch.device
    dtype: torch.dtype

    @classmethod
    def choose(cls, config: PerceptionConfig) -> Hardware:
        name = config.device
        if name == "auto":
            name = "cuda" if torch.cuda.is_available() else "cpu"
        device = torch.device(name)
        if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
            raise ConfigError(f"there is no device {name!r} here: use --device cpu or auto")
        if config.precision != "auto":
            return cls(device, getattr(torch, config.precision))
        if device.type == "cuda":
            native = torch.cuda.is_bf16_supported(including_emulation=False)
        else:
            native = torch.cpu._is_avx512_bf16_supported()
        return cls(device, torch.bfloat16 if native else torch.float32)

    def autocast(self) -> torch.autocast:
        """Mixed precision for training, which keeps the weights themselves in float32."""
        return torch.autocast(self.device.type, torch.bfloat16, self.dtype == torch.bfloat16)

    def tensor(self, array: np.ndarray) -> torch.Tensor:
        """A copy on the device; the array may be read-only, or a flipped view."""
        return torch.from_numpy(np.array(array, order="C")).to(self.device)


def published_weights(repository: str) -> dict[str, torch.Tensor]:
    """A Hugging Face model's tensors. Once they are cached, the network is never touched."""
    path = try_to_load_from_cache(repository, "model.safetensors")
    if not isinstance(path, str):
        try:
            path = hf_hub_download(repository, "model.safetensors")
        except Exception as error:  # the client passes on the errors of whichever HTTP library
            raise InputError(
                f"cannot download the weights {repository} ({type(error).__name__}): connect to "
                "huggingface.co once, or point HF_HOME at a copy of a cache that has them"
            ) from error
    try:
        return load_file(path)
    except SafetensorError:
        raise InputError(
            f"the cached weights {path} are cut off: delete the model's folder in that cache, "
            "and it is downloaded again"
        ) from None


def standardise(image: torch.Tensor) -> torch.Tensor:
    """(N, 3, H, W) colours from 0 to 1, as ImageNet networks expect them."""
    mean, std = (image.new_tensor(v)[:, None, None] for v in (IMAGENET_MEAN, IMAGENET_STD))
    return (image - mean) / std


def to_weights(tensors: Mapping[str, torch.Tensor]) -> Weights:
    return {name: np.array(t.detach().cpu().numpy(), order="C") for name, t in tensors.items()}

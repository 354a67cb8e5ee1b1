"""Policies on disk: one safetensors file, whose JSON header holds the design."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch

from ell_core.errors import ConfigError, InputError
from ell_core.files import write_atomic
from ell_core.tensor_files import naming_damage, pack, read_tensors
from ell_policy.design import PolicyDesign
from ell_policy.network import PolicyNetwork

POLICY_FILE = "policy.safetensors"
BUNDLED = Path(__file__).parent / "bundled" / POLICY_FILE
_PREFIX = "network."

Weights = dict[str, np.ndarray]


def weights_of(network: PolicyNetwork) -> Weights:
    return {name: np.array(tensor.cpu().numpy()) for name, tensor in network.state_dict().items()}


def network_with(design: PolicyDesign, weights: Mapping[str, np.ndarray]) -> PolicyNetwork:
    with torch.device("meta"):  # draws no random numbers
        network = PolicyNetwork(design)
    tensors = {name: torch.tensor(array, dtype=torch.float32) for name, array in weights.items()}
    network.load_state_dict(tensors, assign=True)
    return network


def write_policy(
    path: Path, network: PolicyNetwork, extra: Weights | None = None, **notes: Any
) -> None:
    """`extra` tensors and `notes` ride along, for a training that is to be resumed."""
    tensors = {_PREFIX + name: array for name, array in weights_of(network).items()}
    design = network.design.model_dump()
    write_atomic(path, pack(tensors | (extra or {}), design=design, **notes))


def read_policy(path: Path) -> PolicyNetwork:
    """From a file, or from the folder of a training."""
    path = path / POLICY_FILE if path.is_dir() else path
    tensors, header = read_tensors(path)
    if "design" not in header:
        raise InputError(f"{path} is not a policy: give the {POLICY_FILE} that `ell train` wrote")
    weights = {n.removeprefix(_PREFIX): a for n, a in tensors.items() if n.startswith(_PREFIX)}
    if not all(np.isfinite(array).all() for array in weights.values()):
        raise InputError(f"{path} holds weights that are not numbers: use an earlier checkpoint")
    with naming_damage(path):
        try:
            return network_with(PolicyDesign.parse(header["design"]), weights)
        except (ConfigError, RuntimeError):
            raise InputError(
                f"the weights in {path} do not fit the network that it describes: train it again "
                "with this version"
            ) from None

"""Untrained policies on disk, and observations to show an agent."""

import numpy as np
import torch

from ell_core.actions import Action
from ell_core.classes import MPCAT40
from ell_core.outputs import Percept, Plan
from ell_policy.agent import Observation
from ell_policy.design import PolicyDesign
from ell_policy.network import PolicyNetwork
from ell_policy.policy_files import write_policy


def random_policy(path, **design):
    """With heads large enough for its choices to depend on what it sees."""
    torch.manual_seed(0)
    network = PolicyNetwork(PolicyDesign(**design))
    torch.nn.init.normal_(network.action_head.weight, std=0.5)
    network.action_head.bias.data.zero_()
    write_policy(path, network)
    return path


def observation_of(frame, labels, uncertainty, novelty, *, blocked=False, **fields):
    """A turning robot's. `uncertainty` is one number or a map."""
    doubt = np.broadcast_to(np.float32(uncertainty), labels.shape).copy()
    percept = Percept(
        labels, np.full_like(labels, -1), doubt, novelty, np.zeros(labels.shape, bool)
    )
    plan = Plan(np.empty((0, 2)), frame.base.xy_m, Action.LEFT, forward_blocked=blocked)
    fields = {"result": None, "step": 0, "labels_used": 0, "classes": MPCAT40, **fields}
    return Observation(frame=frame, plan=plan, percept=lambda: percept, **fields)

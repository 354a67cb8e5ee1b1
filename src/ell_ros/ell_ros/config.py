"""Settings that nodes have beyond those of their stages."""

from __future__ import annotations

from ell_core.config import LabelSourceConfig


class NodeConfig(LabelSourceConfig):
    """Settings of every node."""

    lockstep: bool = True
    """Every node answers every frame, as in simulation. If false, nodes drop old frames."""

    @property
    def labelled_by_person(self) -> bool:
        return self.labels == "human" or not self.lockstep


class BridgeConfig(NodeConfig):
    """Settings of the node that frames come from."""

    nodes: tuple[str, ...] = ("mapper", "planner", "perception", "policy", "recorder")
    """The nodes that have to be up before a run starts."""

"""Agents by name."""

from __future__ import annotations

from ell_core.errors import ConfigError, InputError
from ell_core.plugins import load_plugin
from ell_policy.agent import Agent
from ell_policy.baselines import Explorer
from ell_policy.config import AgentConfig

# Import paths, so that only the agent in use is imported: the learned one needs torch.
BUILT_IN = {
    "uniform": "ell_policy.baselines:Uniform",
    "random": "ell_policy.baselines:Random",
    "oracle": "ell_policy.baselines:Oracle",
    "uncertainty": "ell_policy.uncertainty:Uncertainty",
    "ppo": "ell_policy.learned:Learned",
}


def agent_class(name: str) -> type[Agent]:
    found = load_plugin("agent", BUILT_IN.get(name, name), BUILT_IN)
    if not (isinstance(found, type) and issubclass(found, Agent)):
        raise ConfigError(f"agent {name!r} is not an agent: derive it from ell_policy.agent.Agent")
    return found


def make_agent(config: AgentConfig, *, learns: bool = True) -> Agent:
    """The configured agent. With nothing that learns (`--learner none`), one that only explores."""
    if learns:
        return agent_class(config.agent)(config)
    if config.agent not in BUILT_IN:
        agent_class(config.agent)  # a wrong name is still an error
    return Explorer(config)


def refuse_unlabelled(scene: str, agent: Agent, *, simulated: bool) -> None:
    """For a scene without labels. `simulated` says that the scene is to answer the agent."""
    if agent.needs_truth or (simulated and agent.config.max_annotations != 0):
        raise InputError(
            f"scene {scene} has no labels, which agent '{agent.config.agent}' needs: use --learner "
            "none to only explore, or --labels human with an agent other than the oracle"
        )

"""What an agent is given, and what it has to do."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from ell_core.actions import Action, ActionResult
from ell_core.classes import ClassList
from ell_core.frame import Frame
from ell_core.outputs import Percept, Plan
from ell_policy.config import AgentConfig


@dataclass(frozen=True, eq=False, kw_only=True)
class Observation:
    """One step, as an agent sees it."""

    frame: Frame
    result: ActionResult | None
    """What led to this frame; None on an episode's first."""
    plan: Plan
    step: int
    """Actions taken in this episode, Annotate included. In a recording, the frame's index."""
    labels_used: int
    """Labels asked for in this episode."""
    classes: ClassList
    """The ids that `percept` uses."""
    percept: Callable[[], Percept]
    """Runs the segmentation network, once a step at most."""
    accuracy: Callable[[], float | None] | None = None
    """True pixel accuracy of this view, None if it shows no label. Only with `needs_truth`."""


class Agent:
    """Chooses each action. A subclass that leaves moving to the planner writes `wants_label`."""

    needs_truth = False
    follows_planner = True
    """Its moves are the path follower's, so it walks the same path whatever it labels."""

    def __init__(self, config: AgentConfig) -> None:
        self.config = config

    def reset(self, seed: int) -> None:
        """Forget the last episode."""

    def wants_label(self, observation: Observation) -> bool:
        raise NotImplementedError(f"{type(self).__name__} must define wants_label or choose")

    def choose(self, observation: Observation, can_ask: bool) -> Action:
        """The agent's own choice; `can_ask` says whether a label can be had now."""
        if can_ask and self.wants_label(observation):
            return Action.ANNOTATE
        return observation.plan.follow

    def act(self, observation: Observation) -> Action:
        """What hosts call: `choose`, held to the rules that bind every agent.

        The budget is kept, no view is labelled twice in a row, and a forward move into a known
        obstacle is never sent. The path follower's move replaces a choice that breaks one.
        """
        can_ask = can_annotate(observation, self.config.max_annotations)
        action = self.choose(observation, can_ask)
        refused = {Action.ANNOTATE: not can_ask, Action.FORWARD: observation.plan.forward_blocked}
        return observation.plan.follow if refused.get(action) else action


def can_annotate(observation: Observation, budget: int | None) -> bool:
    just_asked = observation.result is not None and observation.result.action is Action.ANNOTATE
    return not just_asked and (budget is None or observation.labels_used < budget)

import numpy as np
import pytest

from ell_core.actions import Action, ActionResult
from ell_core.classes import MPCAT40
from ell_core.frame import Frame
from ell_core.outputs import Plan
from ell_policy.agent import Agent, Observation
from ell_policy.agents import make_agent
from ell_policy.config import AgentConfig

FRAME = Frame.from_photo(np.zeros((4, 4, 3), np.uint8))
BLOCKED = Plan(np.empty((0, 2)), (1, 0), Action.LEFT, forward_blocked=True)


def actions(agent, steps, accuracy=lambda step: None):
    agent.reset(3)
    taken = []
    for step in range(steps):
        observation = Observation(
            frame=FRAME,
            result=ActionResult(taken[-1]) if taken else None,
            plan=BLOCKED,
            step=step,
            labels_used=taken.count(Action.ANNOTATE),
            classes=MPCAT40,
            percept=None,
            accuracy=lambda step=step: accuracy(step),
        )
        taken.append(agent.act(observation))
    return taken


def asked_at(steps, accuracy=lambda step: None, **settings):
    taken = actions(make_agent(AgentConfig(**settings)), steps, accuracy)
    return [step for step, action in enumerate(taken) if action is Action.ANNOTATE]


def test_uniform_asks_at_its_interval_within_the_budget():
    assert asked_at(61, agent="uniform") == [0, 20, 40, 60]
    assert asked_at(61, agent="uniform", every=5, max_annotations=2) == [0, 5]


def test_random_asks_on_one_step_in_twenty_and_repeats_for_a_seed():
    asked = asked_at(3000, agent="random")
    assert len(asked) == pytest.approx(150, abs=35)
    assert asked == asked_at(3000, agent="random")


def test_the_oracle_asks_below_its_threshold_but_not_twice_for_one_view():
    accuracies = [0.9, 0.69, 0.1, 0.7, None, 0.3]
    assert asked_at(6, accuracies.__getitem__, agent="oracle") == [1, 5]


def test_no_agent_drives_into_a_known_obstacle():
    class Reckless(Agent):
        def choose(self, observation, can_ask):
            return Action.FORWARD

    assert actions(Reckless(AgentConfig()), 1) == [Action.LEFT]

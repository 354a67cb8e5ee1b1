"""The agent as a node. It answers each plan with one action."""

from __future__ import annotations

from collections import deque
from functools import cache, partial
from typing import Any

from ell_interfaces import msg, srv
from std_msgs.msg import Bool, String

from ell_core.actions import Action, EndReason
from ell_core.classes import ClassList
from ell_core.config import StepLimitConfig
from ell_core.metrics import pixel_accuracy
from ell_core.outputs import Percept
from ell_core.seeds import episode_seed
from ell_policy.agent import Observation
from ell_policy.agents import agent_class, make_agent, refuse_unlabelled
from ell_policy.config import AgentConfig
from ell_ros import host, messages, qos
from ell_ros.config import NodeConfig
from ell_ros.frames import FrameInbox
from ell_ros.images import read_image
from ell_ros.messages import stamp_of
from ell_ros.services import Caller
from ell_ros.stack_node import StackNode

NOTICE_S = 1.0
"""How long a labelling page gets to say that the robot should wait for it."""


class Settings(AgentConfig, StepLimitConfig, NodeConfig):
    """Settings of the policy's node."""


class PolicyNode(StackNode[Settings]):
    def __init__(self, **options: Any) -> None:
        super().__init__("policy", Settings, **options)
        self._plans: deque[msg.Plan] = deque(maxlen=1)
        self._waiting = Bool()
        self._passive = False
        self._step = self._labels_used = 0
        self._classes: ClassList | None = None

        self._inbox = FrameInbox(self)
        self.listen(msg.Plan, "plan", self._plans.append, qos.EVENTS)
        self.listen(Bool, "waiting_for_label", self._store_waiting, qos.LATCHED)
        self.listen(String, "run_state", self._store_run_state, qos.LATCHED)
        self._actions = self.advertise(msg.Action, "action", qos.EVENTS)
        self._annotate = Caller(self, srv.Annotate, "annotate")
        self._get_model = Caller(self, srv.GetModel, "get_model")
        self._get_percept = Caller(self, srv.GetPercept, "get_percept")
        self._get_truth = Caller(self, srv.GetTruth, "truth")

    def prepare(self) -> None:
        agent_class(self.config.agent)  # imported while perception loads its network
        self._learns = bool(self._get_model().model.inputs)
        self._agent = make_agent(self.config, learns=self._learns)

    def begin_episode(self, event: msg.Episode) -> None:
        if not event.has_truth:
            simulated = self._learns and not self.config.labelled_by_person
            refuse_unlabelled(event.scene, self._agent, simulated=simulated)
        self._agent.reset(episode_seed(self.config.seed, event.scene))
        self._plans.clear()
        self._step = self._labels_used = 0
        self._classes = None

    def has_work(self) -> bool:
        if self.episode is None or not self._plans:
            return False
        return self._inbox.stamp_ns >= stamp_of(self._plans[0].result)

    def work(self) -> None:
        plan = self._plans.pop()
        answer = msg.Action(header=plan.result.header)
        over = plan.finished or self._step >= self.config.steps
        if over and not self._passive:
            answer.end_reason = plan.finished or EndReason.STEP_LIMIT.value
        else:
            with self.timed("agent"):
                action = self._agent.act(self._observation(plan))
            if action is Action.ANNOTATE:
                self._ask(plan.result.header.stamp)
            answer.action = int(action)
            self._step += 1
        self._wait_for_person()
        self._actions.publish(answer)

    def _observation(self, plan: msg.Plan) -> Observation:
        if self._classes is None or self.config.labelled_by_person:
            self._classes = messages.read_classes(self._get_model().model.classes)
        percept = cache(partial(self._percept, plan.result.header.stamp))
        accuracy = partial(self._accuracy, percept, self._classes)
        return Observation(
            frame=self._inbox.take(),
            result=messages.read_result(plan.result),
            plan=messages.read_plan(plan),
            step=self._step,
            labels_used=self._labels_used,
            classes=self._classes,
            percept=percept,
            accuracy=accuracy if self._agent.needs_truth else None,
        )

    def _percept(self, stamp: Any) -> Percept:
        with self.timed("agent", weight=-1):  # this time is perception's
            answer = self._get_percept(not_before=stamp)
        return Percept(
            messages.read_labels(answer.segmentation),
            messages.read_labels(answer.propagated),
            read_image(answer.uncertainty),
            answer.novelty,
            read_image(answer.covered) > 0,
        )

    def _accuracy(self, percept: Any, classes: ClassList) -> float | None:
        views = self._get_truth(subject=srv.GetTruth.Request.CURRENT_VIEW).views
        if not views:
            return None
        return pixel_accuracy(percept().segmentation, classes, messages.read_annotation(views[0]))

    def _ask(self, stamp: Any) -> None:
        before = self._waiting
        self._annotate(not_before=stamp)
        self._labels_used += 1
        self._classes = None
        if self.count_publishers("waiting_for_label"):
            self.wait_until(lambda: self._waiting is not before, NOTICE_S)

    def _wait_for_person(self) -> None:
        """For as long as a labelling page asks for it, and lives."""
        while self._waiting.data and self.count_publishers("waiting_for_label"):
            self.wait_until(lambda: not self._waiting.data, NOTICE_S)

    def _store_waiting(self, waiting: Bool) -> None:
        self._waiting = waiting

    def _store_run_state(self, state: String) -> None:
        self._passive = state.data == "passive"


def main() -> None:
    host.main(PolicyNode)


if __name__ == "__main__":
    main()

"""Answers the stack's first label request from the simulated world's own labels."""

from __future__ import annotations

from typing import Any

from ell_interfaces.msg import LabelRequest, ModelState
from ell_interfaces.srv import SubmitLabel

from ell_experiments.simulated_base.on_ros import STACK, BaseOnRos
from ell_ros import messages, qos

_LOADING_S = 300.0


class Labeller:
    """For an agent that asks at once, before the robot has moved."""

    def __init__(self, robot: BaseOnRos) -> None:
        self._robot = robot
        self._requests: list[LabelRequest] = []
        self.models: list[ModelState] = []
        subscribe = robot.node.create_subscription
        subscribe(LabelRequest, f"{STACK}/label_request", self._requests.append, qos.LATCHED_QUEUE)
        subscribe(ModelState, f"{STACK}/model_updated", self.models.append, qos.LATCHED)
        world, hardware = robot.base.world, robot.base.hardware
        self._labels = world.render_labels(robot.body.pose @ hardware.mount, hardware.camera)

    def start_robot(self) -> None:
        """Once perception has loaded its network and asked for its label."""
        self._robot.wait(_LOADING_S, until=lambda: self.models)
        self._robot.run(_LOADING_S, until=lambda: self._requests)
        self._robot.start()

    def submit(self, **fields: Any) -> Any:
        """Send the label, or send it again, and give the service's future."""
        return self._robot.send(
            "submit_label",
            SubmitLabel,
            label_id=self._requests[0].label_id,
            labels=messages.labels_message(self._labels),
            classes=messages.classes_message(self._robot.base.world.classes),
            **fields,
        )

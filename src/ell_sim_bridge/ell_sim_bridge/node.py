"""The simulator as a node: it publishes frames, carries out actions, and answers label requests."""

from __future__ import annotations

import threading
from collections import deque
from contextlib import suppress
from dataclasses import replace
from typing import Any

from ell_interfaces import msg, srv
from geometry_msgs.msg import TransformStamped
from std_msgs.msg import Header, String
from std_srvs.srv import Trigger
from tf2_msgs.msg import TFMessage

from ell_core.actions import Action, ActionResult, EndReason
from ell_core.config import SeedConfig
from ell_core.errors import InputError, LabelError
from ell_core.frame import Frame
from ell_core.pose import Pose, level_camera
from ell_core.seeds import episode_seed
from ell_ros import host, messages, qos
from ell_ros.conductor import Conductor
from ell_ros.config import BridgeConfig
from ell_ros.frames import FramePublisher
from ell_ros.messages import BASE_FRAME, CAMERA_FRAME, MAP_FRAME, stamp_of
from ell_ros.poses import fill_pose, stamp_ns
from ell_ros.services import Caller, Services
from ell_ros.stack_node import StackNode
from ell_sim_bridge.config import WorldConfig
from ell_sim_bridge.scenes import expand_scenes, open_world
from ell_sim_bridge.world import World

SIDE_STAGES = ("perception", "recorder")
"""They take every step, but an action need not depend on them, so the bridge waits for them."""
REMEMBERED_FRAMES = 64
"""A label request may be for a frame that the robot has left. The recorder may fall as many steps
behind, which is fewer than its queue of plans holds."""


class Settings(WorldConfig, SeedConfig, BridgeConfig):
    """Settings of the simulator's node."""

    start_paused: bool = False
    """Publish the first frame, then wait for the start service."""


class SimBridgeNode(StackNode[Settings]):
    def __init__(self, **options: Any) -> None:
        super().__init__("sim_bridge", Settings, **options)
        self._world: World | None = None
        self._world_lock = threading.Lock()
        self._true_bases: deque[tuple[int, Pose]] = deque(maxlen=REMEMBERED_FRAMES)
        self._stamp_ns = 0
        self._action: msg.Action | None = None
        self._done_ns = {name: -1 for name in SIDE_STAGES if name in self.config.nodes}
        self._requests: deque[msg.LabelRequest] = deque()

        self._conductor, self._frames = Conductor(self), FramePublisher(self)
        self._results = self.advertise(msg.ActionResult, "action_result", qos.EVENTS)
        self._tf = self.advertise(TFMessage, "tf", qos.EVENTS)
        self._run_state = self.advertise(String, "run_state", qos.LATCHED)
        self._set_state("waiting" if self.config.start_paused else "running")
        self.listen(msg.Action, "action", self._store_action, qos.EVENTS)
        self.listen(Header, "step_done", self._store_done, qos.EVENTS)
        Services(self).offer(srv.GetTruth, "truth", self._give_truth)
        for name, state in {"start": "running", "pause": "paused", "stop": "stopped"}.items():
            self.create_service(Trigger, name, lambda _, reply, to=state: self._switch(to, reply))
        if not self.config.labelled_by_person:
            self.listen(msg.LabelRequest, "label_request", self._requests.append, qos.LATCHED_QUEUE)
            self._submit = Caller(self, srv.SubmitLabel, "submit_label")
            self._skip = Caller(self, srv.DeleteLabel, "delete_label")

    def prepare(self) -> None:
        self._scenes = expand_scenes(self.config)
        self.spawn(self._answer_requests)

    def run(self) -> None:
        self._conductor.gather()
        for scene in self._scenes:
            with open_world(scene, self.config) as world:
                self._conductor.end_episode(self._play(world))
                with self._world_lock:
                    self._world = None
            if self._state == "stopped":
                break
        self._set_state("stopped")
        self._conductor.finish()

    def _play(self, world: World) -> EndReason:
        frame, result = world.reset(episode_seed(self.config.seed, world.name)), None
        self._world = world
        self._true_bases.clear()
        self._conductor.begin_episode(
            world.name, world.classes, world.source, has_truth=world.classes is not None
        )
        while True:
            self._publish(frame, result, world.base)
            self.wait_until(self._can_go_on)
            action = self._action
            if action is None or self._state == "stopped" or action.end_reason:
                self._wait_for_stages(self._stamp_ns, *SIDE_STAGES)
                return EndReason(
                    action.end_reason if action and action.end_reason else "interrupted"
                )
            with self._world_lock, self.timed("world"):
                frame, result = world.step(Action(action.action))
            self._wait_for_stages(self._stamp_ns, "perception")
            self._wait_for_stages(self._true_bases[0][0], "recorder")

    def _publish(self, frame: Frame, result: ActionResult | None, true_base: Pose) -> None:
        self._stamp_ns = max(self.get_clock().now().nanoseconds, self._stamp_ns + 1)
        self._action = None
        self._true_bases.append((self._stamp_ns, true_base))
        self._results.publish(messages.result_message(result, self._stamp_ns))
        self._frames.publish(replace(frame, stamp_ns=self._stamp_ns))
        if self._tf.get_subscription_count():
            mount = level_camera(Pose(), self.config.camera_height_m)
            links = (MAP_FRAME, BASE_FRAME, frame.base), (BASE_FRAME, CAMERA_FRAME, mount)
            self._tf.publish(TFMessage(transforms=[self._transform(*link) for link in links]))

    def _transform(self, parent: str, child: str, pose: Pose) -> TransformStamped:
        link = TransformStamped(
            header=messages.header(self._stamp_ns, parent), child_frame_id=child
        )
        fill_pose(link.transform, pose)
        return link

    def _can_go_on(self) -> bool:
        return self._state == "stopped" or (self._state == "running" and self._action is not None)

    def _wait_for_stages(self, time_ns: int, *names: str) -> None:
        """Until those of them that run have dealt with the step of this stamp."""
        self.wait_until(lambda: all(self._done_ns.get(n, time_ns) >= time_ns for n in names))

    def _store_action(self, action: msg.Action) -> None:
        if stamp_of(action) == self._stamp_ns:
            self._action = action

    def _store_done(self, done: Header) -> None:
        if done.frame_id in self._done_ns:
            self._done_ns[done.frame_id] = stamp_ns(done.stamp)

    def _switch(self, state: str, reply: Trigger.Response) -> Trigger.Response:
        reply.success = self._state != "stopped"
        if reply.success:
            self._set_state(state)
        reply.message = self._state
        return reply

    def _set_state(self, state: str) -> None:
        self._state = state
        self._run_state.publish(String(data=state))
        self.notify()

    def _answer_requests(self) -> None:
        while self.wait_until(lambda: self._requests):
            request = self._requests.popleft()
            # The recorder scores a label beside the steps that follow, and before the next label.
            self._wait_for_stages(stamp_of(request.frame.view), "recorder")
            try:
                self._submit(label_id=request.label_id, **self._labels_at(request.frame.view))
            except LabelError:  # the view shows none of the classes that the model learns
                with suppress(LabelError):  # or it is of the building before
                    self._skip(label_id=request.label_id)

    def _labels_at(self, view: msg.Viewpoint) -> dict[str, Any]:
        with self._world_lock, self.timed("world"):
            world, base = self._world, dict(self._true_bases.copy()).get(stamp_of(view))
            if world is None or world.classes is None or base is None:
                raise LabelError("the simulator has no labels for that frame")
            camera = level_camera(base, self.config.camera_height_m)
            labels = world.render_labels(camera, world.intrinsics)
        classes = messages.classes_message(world.classes)
        return {"labels": messages.labels_message(labels), "classes": classes}

    def _give_truth(self, request: srv.GetTruth.Request, response: srv.GetTruth.Response) -> None:
        with self._world_lock:
            if (world := self._world) is None:
                raise InputError("no scene is open: wait for an episode to start")
            if request.subject == request.FLOOR:
                floor = world.floor_truth()
                response.floor, response.cell_m = messages.grid_message(floor), floor.cell_m
            else:
                current = request.subject == request.CURRENT_VIEW
                views = [world.truth()] if current else world.reference_views()
                response.views = [messages.annotation_message(view) for view in views if view]


def main() -> None:
    host.main(SimBridgeNode)


if __name__ == "__main__":
    main()

"""Perception as a node: frames in, segmentations out. Its labels are in `node_labels`."""

from __future__ import annotations

import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from ell_interfaces import msg, srv
from sensor_msgs.msg import Image, PointCloud2
from std_msgs.msg import Header, String

from ell_core.errors import InputError
from ell_core.frame import Frame
from ell_core.outputs import Percept
from ell_perception.config import PerceptionConfig
from ell_perception.node_labels import LabelDesk
from ell_perception.perception import Perception
from ell_perception.probe import Probe
from ell_perception.survey import moved
from ell_ros import clouds, host, messages, qos
from ell_ros.config import NodeConfig
from ell_ros.frames import StepInbox
from ell_ros.poses import stamp_ns
from ell_ros.services import Services
from ell_ros.stack_node import StackNode

T = TypeVar("T")

LOOK_PERIOD_S = 0.4
"""On a robot, frames between actions are looked at only this often."""
CLOUD_PERIOD_S = 5.0
LIVE_CLOUD_VIEWS = 4
"""Views that are segmented anew for each live cloud."""
LAST_CLOUD_VIEWS = 16
"""The same for the cloud of a run that is interrupted, which should end soon."""
FIRST_FRAME_S = 10.0
LINGER_S = 15.0
"""When it is stopped, the node goes on answering the recorder for this long at most."""


class Settings(PerceptionConfig, NodeConfig):
    """Settings of perception's node."""


class PerceptionNode(StackNode[Settings]):
    perception: Perception

    def __init__(self, **options: Any) -> None:
        super().__init__("perception", Settings, **options)
        self._run_folder: deque[String] = deque(maxlen=1)
        self.between_episodes = False
        self._frame: Frame | None = None
        self._frame_lock = threading.RLock()
        """Keeps a loaded model or a map correction from coming between a frame and its use."""
        self._observed_ns = -1
        self._percept_was_read = False
        self._observed_s = self._cloud_s = 0.0
        self._probe: Probe | None = None
        self._torch_thread = ThreadPoolExecutor(1)

        self._inbox = StepInbox(self)
        self.listen(String, "run_folder", self._run_folder.append, qos.LATCHED)
        self._pictures = {
            topic: self.advertise(Image, topic, qos.STREAM)
            for topic in ("segmentation", "overlay", "propagated", "uncertainty")
        }
        self._cloud = self.advertise(PointCloud2, "semantic_cloud", qos.LATCHED)
        self._step_done = self.advertise(Header, "step_done", qos.EVENTS)
        services = Services(self)
        self._labels = LabelDesk(self, services)
        services.offer(srv.GetPercept, "get_percept", self._give_percept)
        services.offer(srv.GetCloud, "get_cloud", self._give_cloud)
        services.offer(srv.Segment, "segment", self._segment)
        services.offer(srv.Segment, "probe", self._segment_probe)
        services.offer(srv.UsePath, "save_model", self._save)
        services.offer(srv.UsePath, "load_model", self._load)

    def prepare(self) -> None:
        self.wait_until(lambda: self._run_folder)
        folder = Path(self._run_folder[0].data) / "model"
        self.perception = self.compute(Perception, self.config, folder)
        self._labels.start()

    def begin_episode(self, event: msg.Episode) -> None:
        self._frame = self._probe = None
        self.between_episodes = False
        classes = messages.read_classes(event.classes) or None
        self.compute(self.perception.begin_building, event.scene, classes)
        self._labels.begin_building()

    def end_episode(self, event: msg.Episode) -> None:
        if self._frame is None and self._inbox.fresh:  # the policy may be waiting for a first one
            self.work()
        self.between_episodes = True
        self.notify()
        self._labels.wait_until_refined()
        self.perception.save()

    def close(self) -> None:
        if not self.ready:
            return
        deadline_s = time.monotonic() + LINGER_S
        # Every label and every set of weights is on disk already. This adds the rest, unless a
        # long refinement is in the way.
        saving = self.spawn(self.perception.save) if self.episode and self._frame else None
        self.report()
        if "recorder" in self.statuses:
            self.wait_until(lambda: self.statuses["recorder"].stopping, LINGER_S)
        if saving:
            saving.join(max(deadline_s - time.monotonic(), 0))

    def has_work(self) -> bool:
        inbox = self._inbox
        if self.episode is None or not inbox.fresh:
            return bool(inbox.corrections)
        awaited = inbox.has_result(inbox.stamp_ns)
        return awaited or bool(inbox.corrections) or self._is_due(self._observed_s, LOOK_PERIOD_S)

    def work(self) -> None:
        if self._inbox.corrections:
            correction = self._inbox.take_correction()
            with self._frame_lock:
                self.perception.relocate(correction)
                self._frame = moved(self._frame, correction) if self._frame else None
            self._labels.relocate(correction)
            return
        frame = self._inbox.take()
        time_ns, result = frame.stamp_ns, self._inbox.take_result(frame.stamp_ns)
        if self.config.lockstep and self._frame and result and result.action == msg.Action.ANNOTATE:
            frame = self._frame  # the same view, whose features perception still holds
        with self.timed("perception"):
            self.perception.observe(frame)
        self._frame, self._observed_ns, self._observed_s = frame, time_ns, time.monotonic()
        self.notify()
        if self._percept_was_read and not self.config.labelled_by_person:
            # The policy will most likely ask again, so start while the mapper and planner work.
            self._torch_thread.submit(self.timed("perception")(self.perception.percept))
        self._percept_was_read = False
        self._show(frame, time_ns)
        if self.config.lockstep:
            self._step_done.publish(messages.header(time_ns, self.get_name()))

    @contextmanager
    def current_frame(self, not_before: Any) -> Iterator[tuple[Frame, int]]:
        """The frame last observed and its stamp, once that is at least `not_before`.

        When the episode ends no later frame will come, and the last one has to do.
        """
        wanted_ns = stamp_ns(not_before)
        patience_s = None if wanted_ns else FIRST_FRAME_S
        self.wait_until(
            lambda: self.between_episodes or (self._frame and self._observed_ns >= wanted_ns),
            patience_s,
        )
        with self._frame_lock:
            if self._frame is None:
                raise InputError("no frame has come: check that the bridge is publishing")
            yield self._frame, self._observed_ns

    def compute(self, call: Callable[..., T], *arguments: Any) -> T:
        """Make a call that uses torch. In a simulation they all take turns on one thread.

        OpenMP keeps a team for each thread that has called it. Once the teams outnumber the cores,
        they sleep between operations, and the networks take half as long again. But neither a
        person nor a run that is ending should wait for a refinement.
        """
        if self.config.labelled_by_person or self.stopping.is_set():
            return call(*arguments)
        future = self._torch_thread.submit(call, *arguments)
        future.add_done_callback(lambda _: self.notify())
        self.wait_until(future.done)
        return future.result()

    def compute_timed(self, stage: str, call: Callable[..., T], *arguments: Any) -> T:
        """Charges `stage` for the call, and not for the wait for its turn."""
        return self.compute(self.timed(stage)(call), *arguments)

    def segment(self, frame: Frame, inputs: str | None = None) -> np.ndarray:
        return self.compute(self.perception.segment, frame, inputs)

    def _percept(self) -> Percept:
        with self._frame_lock:
            return self.compute_timed("perception", self.perception.percept)

    @staticmethod
    def _is_due(last_s: float, period_s: float) -> bool:
        return time.monotonic() >= last_s + period_s

    def _show(self, frame: Frame, time_ns: int) -> None:
        """These run the network, so they are made only for someone who listens."""
        topics = [name for name, topic in self._pictures.items() if topic.get_subscription_count()]
        if topics:
            percept = self._percept()
            pictures = {
                "segmentation": (percept.segmentation, "16SC1"),
                "overlay": (
                    self.perception.classes.overlay(frame.rgb, percept.segmentation),
                    "rgb8",
                ),
                "propagated": (percept.propagated, "16SC1"),
                "uncertainty": (percept.uncertainty, "32FC1"),
            }
            for name in topics:
                self._pictures[name].publish(messages.image_message(*pictures[name], time_ns))
        if self._is_due(self._cloud_s, CLOUD_PERIOD_S) and self._cloud.get_subscription_count():
            self._publish_cloud(LIVE_CLOUD_VIEWS)

    def _publish_cloud(self, max_views: int | None) -> PointCloud2:
        cloud = self.compute(self.perception.semantic_cloud, max_views)
        message = clouds.cloud_message(cloud, self.perception.classes, max(self._observed_ns, 0))
        self._cloud.publish(message)
        self._cloud_s = time.monotonic()
        return message

    def _give_percept(self, request: Any, response: Any) -> None:
        with self.current_frame(request.not_before) as (_, time_ns):
            percept = self._percept()
        self._percept_was_read = True
        response.segmentation = messages.labels_message(percept.segmentation, time_ns)
        response.propagated = messages.labels_message(percept.propagated, time_ns)
        response.uncertainty = messages.image_message(percept.uncertainty, "32FC1", time_ns)
        response.covered = messages.image_message(percept.covered.view("uint8"), "8UC1", time_ns)
        response.novelty = float(percept.novelty)

    def _give_cloud(self, request: Any, response: Any) -> None:
        response.cloud = self._publish_cloud(LAST_CLOUD_VIEWS if self.stopping.is_set() else None)
        response.classes = messages.classes_message(self.perception.classes)

    def _segment(self, request: Any, response: Any) -> None:
        frames = map(messages.read_frame, request.frames)
        self._fill(response, [self.segment(f, request.inputs or None) for f in frames])

    def _segment_probe(self, request: Any, response: Any) -> None:
        """Keeps the frames and their features, so that a request with none segments them again."""
        if request.frames:
            self._probe = self.perception.probe([messages.read_frame(f) for f in request.frames])
        if self._probe is None:
            raise InputError("the probe has no frames in this building: send some")
        labels = self.compute_timed("scoring", self._probe.segment, request.inputs or None)
        self._fill(response, labels)

    def _fill(self, response: Any, labels: list[np.ndarray]) -> None:
        response.labels = [messages.labels_message(image) for image in labels]
        response.classes = messages.classes_message(self.perception.classes)

    def _save(self, request: Any, response: Any) -> None:
        self.perception.save(Path(request.path).expanduser() if request.path else None)

    def _load(self, request: Any, response: Any) -> None:
        with self._frame_lock:
            self.compute(self.perception.load, Path(request.path).expanduser())
            if self._frame:
                self.perception.observe(self._frame)
            self._labels.begin_building()


def main() -> None:
    host.main(PerceptionNode)


if __name__ == "__main__":
    main()

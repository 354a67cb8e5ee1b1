"""The recorder as a node: it writes the run folder through the same code as `ell run`."""

from __future__ import annotations

import json
import time
from collections import Counter, deque
from contextlib import suppress
from typing import Any

import numpy as np
from ell_interfaces import msg, srv
from nav_msgs.msg import OccupancyGrid
from pydantic import create_model
from std_msgs.msg import Header, String

from ell_core.actions import EndReason
from ell_core.config import Config
from ell_core.errors import LabelError
from ell_core.outputs import SemanticCloud
from ell_experiments.bookkeeper import Bookkeeper
from ell_experiments.config import OutputConfig, RunConfig
from ell_experiments.node_perception import RemotePerception
from ell_experiments.recorder import EpisodeRecorder, Recorder
from ell_experiments.run_folder import free_run_folder
from ell_ros import host, messages, qos
from ell_ros.config import NodeConfig
from ell_ros.messages import stamp_of
from ell_ros.services import Caller, NoAnswerError
from ell_ros.stack_node import StackNode

PROGRESS_PERIOD_S = 5.0
LAST_WORDS_S = 2.0
"""How long the others get to send their last map and status, once the run is stopped."""
LAST_CALL_S = 10.0


class Settings(OutputConfig, NodeConfig):
    """Settings of the recorder's node."""


class RecorderNode(StackNode[Settings]):
    def __init__(self, **options: Any) -> None:
        super().__init__("recorder", Settings, **options)
        self._recorder: Recorder | None = None
        self._log: EpisodeRecorder | None = None
        self._plans: deque[msg.Plan] = deque()
        self._maps: deque[OccupancyGrid] = deque(maxlen=1)
        self._updates: deque[msg.ModelState] = deque(maxlen=1)
        self._planned_ns = -1
        self._reported_s = 0.0

        self.listen(msg.Plan, "plan", self._plans.append, qos.EVENTS)
        self.listen(OccupancyGrid, "map", self._maps.append, qos.LATCHED)
        if self.config.labelled_by_person:
            self.listen(msg.ModelState, "model_updated", self._updates.append, qos.LATCHED)
        self._run_folder = self.advertise(String, "run_folder", qos.LATCHED)
        self._step_done = self.advertise(Header, "step_done", qos.EVENTS)
        self._get_truth = Caller(self, srv.GetTruth, "truth")
        self._perception = RemotePerception(self)

    def prepare(self) -> None:
        self._out = free_run_folder(self.config.out)
        self._run_folder.publish(String(data=str(self._out.absolute())))

    def begin_episode(self, event: msg.Episode) -> None:
        # Last of all, so that a run that another node refuses leaves its folder free.
        self.wait_until(lambda: self._others_have(event))
        self._recorder = self._recorder or Recorder(self._out, self._run_config())
        self._maps.clear()
        perception, subjects = self._perception, srv.GetTruth.Request
        perception.refresh()
        reference, floor = [], None
        if event.has_truth and perception.inputs:
            views = self._get_truth(subject=subjects.REFERENCE_VIEWS).views
            reference = [messages.read_annotation(view) for view in views]
        if self.config.lockstep:
            truth = self._get_truth(subject=subjects.FLOOR)
            floor = messages.read_grid(truth.floor, truth.cell_m)
        source = json.loads(event.source_json)
        log = self._recorder.begin_episode(event.scene, reference, floor, source)
        self._bookkeeper = Bookkeeper(log, perception, perception.inputs[::-1])
        self._log, self._planned_ns = log, -1
        self._bookkeeper.update()

    def end_episode(self, event: msg.Episode) -> None:
        self.wait_until(lambda: self._others_have(event))
        self._write(EndReason(event.end_reason))

    def close(self) -> None:
        if self._log is not None:
            others = [name for name in self.statuses if name != self.get_name()]
            self.wait_until(lambda: all(self.statuses[n].stopping for n in others), LAST_WORDS_S)
            self._perception.give_up_after(LAST_CALL_S)
            self._write(EndReason.INTERRUPTED)
        if self._recorder and self._recorder.episodes:
            print(self._recorder.report_path, flush=True)

    def has_work(self) -> bool:
        return self._log is not None and bool(self._plans or self._updates)

    def work(self) -> None:
        if not self._plans:
            self._updates.clear()
            self._follow_labels()
            return
        plan = self._plans.popleft()
        self._add_step(plan)
        if plan.result.action == msg.Action.ANNOTATE:
            self._follow_labels()
        if self.config.lockstep:
            self._step_done.publish(messages.header(stamp_of(plan.result), self.get_name()))
        if self._log and time.monotonic() > self._reported_s + PROGRESS_PERIOD_S:
            self._reported_s, log = time.monotonic(), self._log
            self.get_logger().info(f"{log.scene}: step {len(log.steps)}, {log.status()}")

    def _add_step(self, plan: msg.Plan) -> None:
        self._planned_ns = stamp_of(plan.view)
        if self._log and (result := messages.read_result(plan.result)):
            self._log.add_step(messages.read_viewpoint(plan.view), result, plan.explored_m2)

    def _follow_labels(self) -> None:
        self._perception.refresh()
        with suppress(LabelError):  # deleted while it was being fetched; an update follows
            self._bookkeeper.update()

    def _write(self, reason: EndReason) -> None:
        recorder, log, perception = self._recorder, self._log, self._perception
        assert recorder is not None and log is not None
        while self._plans:
            self._add_step(self._plans.popleft())
        maps = self._maps
        self.wait_until(lambda: maps and stamp_of(maps[0]) >= self._planned_ns, LAST_WORDS_S)
        cloud = SemanticCloud(np.empty((0, 3), np.float32), np.empty(0, np.int16))
        try:
            perception.refresh()
            self._bookkeeper.copy_labels(rewrite=perception.edits > 0)
            cloud = perception.semantic_cloud()
            self._bookkeeper.update()
        except (NoAnswerError, LabelError) as error:
            self.get_logger().warning(f"semantic.ply or the last score is missing, since {error}")
        seconds: Counter[str] = Counter()
        for status in self.statuses.values():
            seconds.update(json.loads(status.stage_seconds_json))
        log.stage_seconds = dict(seconds)
        grid = messages.read_grid(maps[0], self._settings().get("cell_m")) if maps else None
        self._log = None
        recorder.end_episode(log, reason, grid, cloud, perception.classes)
        self.get_logger().info(
            f"{log.scene}: {reason.value}, {len(log.steps)} steps, {log.status()}"
        )

    def _others_have(self, event: msg.Episode) -> bool:
        others = (self.statuses[name] for name in event.nodes if name != self.get_name())
        return all(status.sequence >= event.sequence for status in others)

    def _settings(self) -> dict[str, Any]:
        """Those of all nodes, which the bridge has found to agree."""
        parts = (json.loads(status.settings_json) for status in self.statuses.values())
        return {name: value for part in parts for name, value in part.items()}

    def _run_config(self) -> Config:
        """For a simulation, the settings with which `ell run` repeats it."""
        settings = self._settings()
        if self.config.lockstep:
            return RunConfig.parse(
                {n: v for n, v in settings.items() if n in RunConfig.model_fields}
            )
        fields: dict[str, Any] = {name: (Any, value) for name, value in settings.items()}
        return create_model("RobotRun", __base__=Config, **fields)()


def main() -> None:
    host.main(RecorderNode)


if __name__ == "__main__":
    main()

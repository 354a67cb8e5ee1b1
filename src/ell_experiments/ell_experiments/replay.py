"""`ell replay`: the loop over a recording, where someone else has done the driving."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any

import numpy as np

from ell_core.actions import Action, ActionResult, EndReason
from ell_core.annotation import Annotation
from ell_core.errors import ConfigError, InputError
from ell_core.frame_folder import FrameFolder
from ell_core.outputs import Plan
from ell_core.recording import RecordedFrame, Recording
from ell_experiments.bookkeeper import Bookkeeper
from ell_experiments.config import ReplayConfig
from ell_experiments.frame_choice import most_useful_frames
from ell_experiments.loop import view_accuracy
from ell_experiments.session import Session, open_session
from ell_experiments.sources import open_recording
from ell_experiments.stage_clock import StageClock
from ell_mapper.mapper import Mapper
from ell_policy.agent import Observation
from ell_policy.agents import make_agent

REFERENCE_VIEWS = 32
_MIN_LABELLED_SHARE = 0.75


def replay(config: ReplayConfig) -> list[dict[str, Any]]:
    """Map and learn from a recording, and write the run folder. Returns the episode's summary."""
    recording = open_recording(config)
    if recording.classes is None and config.labels == "truth" and config.model is None:
        config = config.replace(learner="none")  # nothing to learn from or to segment with
    reference = _held_out(recording, config)
    asker = _Asker(config, recording, set(reference))
    with open_session(config) as session:
        _record(config, session, recording, asker, list(reference.values()))
    return session.recorder.episodes


def _held_out(recording: Recording, config: ReplayConfig) -> dict[int, Annotation]:
    """Reference views by frame index: only where every frame is labelled and some are spare."""
    if not (isinstance(recording, FrameFolder) and recording.fully_labelled):
        return {}
    indices = range(len(recording))
    if config.agent == "uniform" and not config.pick:
        kept = indices[:: config.every][: config.max_annotations]
    else:
        kept = indices[::2]
    spare = [i for i in indices if i not in kept]
    count = min(len(spare), REFERENCE_VIEWS)
    chosen = (spare[round(i)] for i in np.linspace(0, len(spare) - 1, count))
    views = {index: truth for index in chosen if (truth := recording[index].truth)}
    # CVAT writes a blank mask for each frame that nobody drew on, and then no label is spare.
    return views if len(views) >= _MIN_LABELLED_SHARE * count else {}


class _Asker:
    """Says on which frames a label is asked for."""

    def __init__(self, config: ReplayConfig, recording: Recording, held_out: set[int]) -> None:
        self._by_person, self._held_out = config.labels == "human", held_out
        self._has_labels = config.learner != "none" and (self._by_person or bool(recording.classes))
        self._agent = make_agent(config, learns=self._has_labels)
        self._agent.reset(config.seed)
        self._owed = False
        if self._agent.needs_truth and recording.classes is None:
            raise InputError(
                f"{config.source} has no labels, which agent '{config.agent}' needs: choose another"
            )
        self._picked = None
        if config.pick:
            if not self._has_labels:
                raise ConfigError("nobody could label the picked frames: add --labels human")
            frames = ((i, r.frame) for i, r in enumerate(recording) if self._answerable(i, r))
            count = config.pick if config.max_annotations is None else config.max_annotations
            self._picked = most_useful_frames(frames, min(config.pick, count))

    @property
    def needs_truth(self) -> bool:
        return self._agent.needs_truth

    def asks(self, recorded: RecordedFrame, observation: Observation) -> bool:
        """A request that falls on a frame with no label waits for the next frame that has one."""
        if self._picked is not None:
            return observation.step in self._picked
        wants = self._owed or self._agent.act(observation) is Action.ANNOTATE
        self._owed = wants and not self._answerable(observation.step, recorded)
        return wants and not self._owed

    def _answerable(self, index: int, recorded: RecordedFrame) -> bool:
        return index not in self._held_out and (self._by_person or recorded.truth is not None)


def _record(
    config: ReplayConfig,
    session: Session,
    recording: Recording,
    asker: _Asker,
    reference: list[Annotation],
) -> None:
    perception, labels, interrupt = session.perception, session.labels, session.interrupt
    perception.begin_building(recording.name, recording.classes)
    mapper, clock = Mapper(config), StageClock()
    log = session.recorder.begin_episode(recording.name, reference)
    log.stage_seconds = clock.seconds
    bookkeeper = Bookkeeper(log, perception, session.scored_inputs)
    task = session.progress.add_task(recording.name, total=len(recording), status="")
    reason, state, labels_used = EndReason.INTERRUPTED, None, 0
    try:
        with suppress(KeyboardInterrupt):
            for index, recorded in enumerate(recording):
                frame = recorded.frame
                with clock("mapper"):
                    state = mapper.update(frame, None)
                with clock("perception"):
                    perception.observe(frame)
                with clock("scoring"):
                    bookkeeper.update()
                observation = _observe(session, recorded, index, labels_used, asker.needs_truth)
                with clock("agent"):
                    asks = asker.asks(recorded, observation)
                labels_used += asks
                result = ActionResult(Action.ANNOTATE) if asks else None
                log.add_step(frame, result, state.explored_m2)
                with interrupt.at_once():
                    if not labels.watch(frame, state, observation.plan):
                        return
                if asks:
                    with clock("refine"):
                        labels.request(frame, _constant(recorded.truth))
                    with clock("scoring"):
                        bookkeeper.update()
                session.progress.update(task, advance=1, status=log.status())
            reason = EndReason.SOURCE_ENDED
            with interrupt.at_once():
                labels.finish_episode()
    finally:
        session.progress.remove_task(task)
        if state:
            session.end_episode(log, bookkeeper, reason, state.grid)


def _constant(truth: Annotation | None) -> Callable[[], Annotation | None]:
    return lambda: truth


def _observe(
    session: Session, recorded: RecordedFrame, index: int, labels_used: int, reveal_truth: bool
) -> Observation:
    frame = recorded.frame
    standing_still = Plan(np.empty((0, 2)), frame.base.xy_m, Action.LEFT, forward_blocked=False)
    observation = Observation(
        frame=frame,
        result=None,
        plan=standing_still,
        step=index,
        labels_used=labels_used,
        classes=session.perception.classes,
        percept=cache(session.perception.percept),
        accuracy=(lambda: view_accuracy(observation, recorded.truth)) if reveal_truth else None,
    )
    return observation

"""Decides at every tick whether the robot may move, and sees each action through."""

from __future__ import annotations

from collections.abc import Sequence
from enum import Enum

from ell_core.actions import Action, ActionResult, Outcome
from ell_core.pose import Pose, wrap_angle
from ell_robot_bridge.config import RobotBridgeConfig
from ell_robot_bridge.guard import Guard, Hazard
from ell_robot_bridge.motion import Drive, Move

LONG_HOLD_S = 5.0
"""After a shorter fault the robot carries on. After a longer one nobody expects it to move."""
SETTLE_S = 0.1
"""An action's result comes with a frame taken this long after it, when the robot is at rest."""
_DEAD_BASE_MOVES = 3
"""This many moves in a row that do not move the robot mean that the base is not obeying."""


class RunState(str, Enum):
    WAITING = "waiting"
    RUNNING = "running"
    PAUSED = "paused"
    STOPPED = "stopped"
    PASSIVE = "passive"


class Pilot:
    """With no `drive` it is passive: a move is done once someone has driven or turned as far."""

    def __init__(self, config: RobotBridgeConfig, guard: Guard, drive: Drive | None) -> None:
        self._config, self._guard, self._drive = config, guard, drive
        self.state = RunState.WAITING if drive else RunState.PASSIVE
        self.note = "call the start service, or press Start on the page" if drive else ""
        """Why it is in this state, or why the last move ended early."""
        self._requested: Action | None = None
        self._move: Move | None = None
        self._finished: tuple[ActionResult, float] | None = None
        self._held_since_s: float | None = None
        self._failed_moves = 0

    @property
    def summary(self) -> str:
        return f"{self.state.value} ({self.note})" if self.note else self.state.value

    def start(self, base: Pose | None, faults: Sequence[str]) -> str | None:
        """Let the robot move; or give the reason why it stays."""
        if self.state in (RunState.STOPPED, RunState.PASSIVE):
            return f"the run is {self.state.value}: launch again to let the robot drive"
        if refusal := "; ".join(faults) or self._guard.blind_spot():
            return refusal
        assert base is not None, "a missing pose is a fault"
        self._guard.vouch(base)
        self.state, self.note = RunState.RUNNING, ""
        self._held_since_s, self._failed_moves = None, 0
        return None

    def pause(self, now_s: float, why: str = "on request") -> None:
        if self.state is RunState.RUNNING:
            self.state, self.note = RunState.PAUSED, why
            self._end(Outcome.ABORTED, now_s)

    def stop(self, now_s: float) -> None:
        self.state, self.note = RunState.STOPPED, ""
        self._end(Outcome.ABORTED, now_s)

    def request(self, action: Action) -> None:
        """The next action. It waits for the robot to be started, and for a move under way."""
        self._requested = action

    def bump(self, pressed: bool, now_s: float) -> None:
        """A fresh contact ends any move. While it lasts the robot may turn away, but not go on."""
        if pressed and not self._guard.bumper_pressed and self._move and self._drive:
            self.note = Hazard.BUMPER.value
            self._end(self._move.failure, now_s)
        self._guard.bumper_pressed = pressed

    def take_result(self, frame_s: float) -> ActionResult | None:
        """The result that belongs with the frame taken at this time, if any."""
        if self._finished is None or frame_s < self._finished[1]:
            return None
        (result, _), self._finished = self._finished, None
        return result

    def tick(self, now_s: float, base: Pose | None, faults: Sequence[str]) -> None:
        """`base` is the newest planar odometry; `faults` are the reasons to hold still."""
        if self.state is RunState.PASSIVE:
            self._follow_driver(now_s, base)
        elif self.state is RunState.RUNNING and base and not faults:
            self._held_since_s = None
            self._drive_on(now_s, base)
        elif self.state is RunState.RUNNING:
            self._end(Outcome.ABORTED, now_s)
            self._held_since_s = now_s if self._held_since_s is None else self._held_since_s
            if now_s - self._held_since_s > LONG_HOLD_S:
                self.pause(now_s, f"start again once this is fixed: {'; '.join(faults)}")
        elif self._drive:
            self._drive.rest(now_s)

    def _current_move(self, now_s: float, base: Pose) -> Move | None:
        if self._move is None and self._finished is None and self._requested is not None:
            self._move = Move(self._requested, base, now_s, self._config)
            self._requested = None
            if self._move.action is Action.ANNOTATE:
                self._end(Outcome.DONE, now_s)
        return self._move

    def _drive_on(self, now_s: float, base: Pose) -> None:
        assert self._drive
        if (move := self._current_move(now_s, base)) is None:
            self._drive.rest(now_s)
            return
        forward = move.action is Action.FORWARD
        if move.off_course(base):
            self.pause(now_s, "the robot left its course: is someone else driving it?")
        elif forward and (hazard := self._guard.hazard(base, max(move.remaining(base)[0], 0))):
            self.note = hazard.value
            self._end(Outcome.BUMPED, now_s)
        elif now_s - move.started_s > move.allowance_s:
            self._conclude(move.failure, now_s)
        elif (outcome := self._drive.advance(move, base, now_s)) is not None:
            self._conclude(outcome, now_s)

    def _conclude(self, outcome: Outcome, now_s: float) -> None:
        """End a move that the drive itself finished or failed."""
        self._end(outcome, now_s)
        self.note = "" if outcome is Outcome.DONE else "the base did not finish its move"
        self._failed_moves = 0 if outcome is Outcome.DONE else self._failed_moves + 1
        if self._failed_moves >= _DEAD_BASE_MOVES:
            self.pause(now_s, "the base does not obey: check its stop button, dock and mode")

    def _follow_driver(self, now_s: float, base: Pose | None) -> None:
        if base and (move := self._current_move(now_s, base)):
            turned_rad = abs(wrap_angle(base.yaw_rad - move.start.yaw_rad))
            driven_m, _ = move.start.polar(base.xy_m)
            if driven_m >= self._config.step_m or turned_rad >= self._config.turn_rad:
                self._end(Outcome.DONE, now_s)

    def _end(self, outcome: Outcome, now_s: float) -> None:
        if self._drive:
            self._drive.rest(now_s)
        if self._move:
            self._finished = ActionResult(self._move.action, outcome), now_s + SETTLE_S
            self._move = None

"""What an agent can do, how it turned out, and why an episode ends."""

from dataclasses import dataclass
from enum import Enum, IntEnum


class Action(IntEnum):
    """The paper's four actions."""

    FORWARD = 0
    LEFT = 1
    RIGHT = 2
    ANNOTATE = 3


class Outcome(IntEnum):
    DONE = 0
    BUMPED = 1
    ABORTED = 2


@dataclass(frozen=True)
class ActionResult:
    """The action that led to a frame."""

    action: Action
    outcome: Outcome = Outcome.DONE

    @property
    def bumped(self) -> bool:
        return self.outcome is Outcome.BUMPED


class EndReason(str, Enum):
    EXPLORED = "explored"
    STEP_LIMIT = "step_limit"
    SOURCE_ENDED = "source_ended"
    INTERRUPTED = "interrupted"
    STUCK = "stuck"

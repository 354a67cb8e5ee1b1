"""Who answers an agent's request for a label, in one process."""

from __future__ import annotations

from collections.abc import Callable

from ell_core.annotation import Annotation
from ell_core.frame import Frame
from ell_core.outputs import MapState, Plan
from ell_experiments.interrupt import Interrupt
from ell_perception.perception import Perception


class LabelSource:
    """Answers with the labels that came with the frame. `HumanLabels` asks a person instead.

    A source gives its labels to `perception` itself, at once or later, and the run folder follows
    `perception.label_ids()`. So a label may arrive late, be edited, or be withdrawn.
    """

    edits_labels = False
    """Labels may change after they were given, so the run folder rewrites them at the end."""

    def __init__(self, perception: Perception, interrupt: Interrupt | None = None) -> None:
        self.perception, self._interrupt = perception, interrupt or Interrupt()

    def watch(self, frame: Frame, state: MapState, plan: Plan) -> bool:
        """Called on every step, and may block while the run is paused. False ends the run."""
        return True

    def request(self, frame: Frame, truth: Callable[[], Annotation | None]) -> None:
        """The agent asks for `frame`. A frame that shows none of the classes gets no answer."""
        annotation = truth()
        if annotation and self.perception.config.classes:
            annotation = annotation.within(self.perception.classes)
        if annotation:
            label_id = self.perception.pin(annotation.frame)
            self.perception.submit_label(label_id, annotation.labels, annotation.classes)
            # Only this may be cut short: a half-stored label would leave the 3D memory unusable.
            with self._interrupt.at_once():
                self.perception.refine()

    def finish_episode(self) -> None:
        """Wait for the answers that are still to come."""

    def close(self) -> None:
        """Release what the source holds."""

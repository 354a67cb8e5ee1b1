"""What `ell run` and `ell replay` share: the run folder, the model, labels, progress and Ctrl-C."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

from ell_core.actions import EndReason
from ell_core.grid import OccupancyGrid
from ell_experiments.bookkeeper import Bookkeeper
from ell_experiments.config import ReplayConfig, RunConfig
from ell_experiments.console import console, progress_bar
from ell_experiments.interrupt import Interrupt
from ell_experiments.labels import LabelSource
from ell_experiments.recorder import EpisodeRecorder, Recorder
from ell_experiments.run_folder import free_run_folder
from ell_perception.perception import Perception


class Session:
    """An open run. Make one with `open_session`."""

    def __init__(
        self, recorder: Recorder, labels: LabelSource, interrupt: Interrupt, inputs: list[str]
    ) -> None:
        self.recorder, self.labels, self.interrupt = recorder, labels, interrupt
        self.perception, self.scored_inputs = labels.perception, inputs
        self.progress = progress_bar()

    def end_episode(
        self,
        log: EpisodeRecorder,
        bookkeeper: Bookkeeper,
        reason: EndReason,
        grid: OccupancyGrid | None,
    ) -> None:
        """Write the episode out, however it ended."""
        bookkeeper.copy_labels(rewrite=self.labels.edits_labels)
        self.perception.save()
        bookkeeper.score()
        cloud = self.perception.semantic_cloud()
        self.recorder.end_episode(log, reason, grid, cloud, self.perception.classes)
        episode = self.recorder.episodes[-1]
        figures = [
            f"{episode['steps']} steps",
            f"{episode['annotations']} labels",
            f"{episode['explored_m2']:.1f} m2",
            *([f"coverage {episode['coverage']:.1%}"] if episode["coverage"] is not None else []),
            *(f"mIoU {m['miou']:.3f} ({i})" for i, m in episode["by_inputs"].items() if m["miou"]),
        ]
        console.print(f"{log.scene}: {reason.value}, {', '.join(figures)}")


@contextmanager
def open_session(config: RunConfig | ReplayConfig) -> Iterator[Session]:
    """Start a run. If it fails before it has anything to keep, the folder stays free."""
    out = free_run_folder(config.out)
    with ExitStack() as stack:
        perception = Perception(config, out / "model")
        interrupt = Interrupt()
        labels = stack.enter_context(closing(_label_source(config, perception, interrupt)))
        stack.enter_context(interrupt)
        # A saved model brings its own network, which a repeat of the run has to name.
        used = config.replace(**perception.config.model_dump(include={"learner", "backbone"}))
        session = Session(Recorder(out, used), labels, interrupt, scored_inputs(perception))
        stack.callback(_close, session, out)
        stack.enter_context(session.progress)
        yield session
    if interrupt.requested:
        raise KeyboardInterrupt


def scored_inputs(perception: Perception) -> list[str]:
    """The run's own inputs, then each poorer one, since their figures are always shown apart."""
    return list(reversed(perception.inputs_available))


def _label_source(
    config: RunConfig | ReplayConfig, perception: Perception, interrupt: Interrupt
) -> LabelSource:
    if config.labels == "truth":
        return LabelSource(perception, interrupt)
    from ell_experiments.human import HumanLabels

    return HumanLabels(config, perception, interrupt)


def _close(session: Session, out: Path) -> None:
    if session.recorder.episodes:
        print(session.recorder.report_path)
    elif not (out / "model").exists():
        (out / "config.yaml").unlink()
        with suppress(OSError):
            out.rmdir()

"""Settings of `ell run`, `ell replay`, `ell segment` and `ell export`, joined from the stages'."""

from __future__ import annotations

from pathlib import Path
from typing import Any, Literal

from pydantic import Field, model_validator

from ell_annotator.config import AnnotatorConfig
from ell_core.config import Config, LabelSourceConfig, StepLimitConfig
from ell_mapper.config import MapperConfig
from ell_perception.config import PerceptionConfig
from ell_planner.config import PlannerConfig
from ell_policy.config import AgentConfig
from ell_robot_bridge.config import BagConfig
from ell_sim_bridge.config import WorldConfig


class OutputConfig(Config):
    """Where a run is recorded."""

    out: Path | None = None
    """The run folder. By default a new one in runs/, named by the time."""


class LoopConfig(
    WorldConfig, MapperConfig, PlannerConfig, PerceptionConfig, AgentConfig, StepLimitConfig
):
    """Everything that decides what happens in a simulated episode."""


class LabelsConfig(LabelSourceConfig, AnnotatorConfig):
    """Who answers when the agent asks, and the page that a person does it on."""


class RunConfig(LoopConfig, LabelsConfig, OutputConfig):
    """Explore scenes in order, asking for labels and keeping what is learned."""


class RecordingConfig(BagConfig):
    """A recording to read."""

    source: Path
    """A frame folder or a bag; for segment also an image or a folder of images."""


class ReplayConfig(
    RecordingConfig, MapperConfig, PerceptionConfig, AgentConfig, LabelsConfig, OutputConfig
):
    """Map a recording, and learn from its labels or from a person's."""

    pick: int | None = Field(None, ge=1)
    """Label the N most useful frames of the whole recording, in place of the agent's choice."""

    @model_validator(mode="before")
    @classmethod
    def _use_every_label_unless_told_otherwise(cls, values: dict[str, Any]) -> dict[str, Any]:
        """Someone who took the trouble to label frames expects all of them to be used."""
        if "agent" in values or values.get("labels") == "human":
            return {"agent": "uniform", **values}
        return {"agent": "uniform", "every": 1, **values}


class SegmentConfig(RecordingConfig):
    """Write one label PNG for each image or frame."""

    model: Path
    """A saved model: the model/ folder of a run."""
    out: Path
    """Folder for the label images and classes.json."""
    indexed: bool = False
    """Give the PNGs a palette: viewers then show class colours, and OpenCV reads those too."""
    inputs: Literal["rgb", "rgbd", "rgbd+memory"] = "rgbd"
    """What a prediction may use. The memory is right only in the model's last building."""
    device: str = "auto"
    """auto, cpu, cuda or cuda:N."""
    learner: str | None = None
    """Needed only for a model of your own learner: the name that it was trained with."""


class ExportConfig(Config):
    """Write a model as ONNX, with its class list."""

    model: Path
    """A saved model: the model/ folder of a run."""
    out: Path
    """Folder for the ONNX files and classes.json."""


class WorkersConfig(Config):
    """Where parallel work runs."""

    workers: int | None = Field(None, ge=1)
    """Worker processes; by default one for each core."""
    ray_address: str | None = None
    """Spread the work over this Ray cluster; `local` starts one on this machine."""


class LabelsExportConfig(RecordingConfig):
    """Write a recording's frames and labels, such as a run's annotations/, for another tool."""

    to: Literal["labelme", "cvat"]
    """The tool that will open them."""
    out: Path
    """A new folder."""
    every: int = Field(1, ge=1)
    """Of the frames that have no label, write only one in this many."""


class LabelsImportConfig(RecordingConfig):
    """Join labels from labelme or CVAT to their frames, as a frame folder for `ell replay`."""

    drawn: Path
    """The folder of labelme's JSON files, or CVAT's 'Segmentation mask 1.1' zip or folder."""
    out: Path
    """A new folder."""

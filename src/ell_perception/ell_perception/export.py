"""A saved model as ONNX files that need nothing of ours: camera images in, class ids out."""

from __future__ import annotations

import logging
import warnings
from pathlib import Path

import torch
from torch import nn

from ell_core.errors import ConfigError, InputError
from ell_core.files import replacing, write_json
from ell_core.frame import Frame
from ell_perception.config import PerceptionConfig
from ell_perception.fast.encoder import Encoder
from ell_perception.fast.head import Head
from ell_perception.fast.learner import FastLearner, depth_inputs
from ell_perception.fast.regions import Depth, nearest_pixels
from ell_perception.learner import Weights, make_learner
from ell_perception.model import Model
from ell_perception.paper.learner import PaperLearner
from ell_perception.paper.network import PaperNetwork

OPSET = 18
"""The first with antialiased resizing."""


class FastGraph(nn.Module):
    """The fast learner without the 3D memory. Pictures of any size are worked on as `shape` is."""

    def __init__(self, encoder: Encoder, head: Head, shape: tuple[int, int]) -> None:
        super().__init__()
        self.encoder, self.head, self.shape = encoder, head, shape

    def forward(
        self,
        rgb: torch.Tensor,
        depth_m: torch.Tensor | None = None,
        lens: torch.Tensor | None = None,
        floor: torch.Tensor | None = None,
    ) -> torch.Tensor:
        depth = None
        if depth_m is not None and lens is not None and floor is not None:
            depth = Depth(depth_m, lens, floor)
        image = self.encoder.working_image(rgb, self.shape)
        encoding = self.encoder(image, self.encoder.maps(image), depth, self.shape)
        best, _ = self.head(encoding)
        labels = torch.tensor(self.head.class_ids.tolist(), dtype=torch.int32)[best][
            encoding.of_pixel.long()
        ]
        for axis in (0, 1):
            pixels = nearest_pixels(labels.shape[axis], rgb.shape[axis], rgb.device)
            labels = labels.index_select(axis, pixels)
        return labels


class PaperGraph(nn.Module):
    def __init__(self, network: PaperNetwork, weights: Weights) -> None:
        super().__init__()
        self.network, self.class_ids = network, weights["class_ids"].tolist()

    def forward(self, rgb: torch.Tensor) -> torch.Tensor:
        return torch.tensor(self.class_ids, dtype=torch.int32)[self.network(rgb[None])[0].argmax(0)]


def export_onnx(model_folder: Path, out_folder: Path) -> list[Path]:
    """Write rgb.onnx, rgbd.onnx if the learner uses depth, and classes.json; returns the paths."""
    try:
        model = Model(PerceptionConfig(device="cpu", precision="float32"), model_folder, None)
    except ConfigError:
        raise InputError(
            f"{model_folder} is from a user's own learner: only fast and paper can be exported"
        ) from None
    weights = model.checkpoint.weights
    if weights is None or not model.store.records:
        raise InputError(f"the model {model_folder} has had no label yet: train it first")
    frame = model.store.read([*model.store.records.values()][-1], model.classes).frame
    learner = make_learner(model.config)
    graph: nn.Module
    if isinstance(learner, PaperLearner):
        graph, kinds = PaperGraph(learner.network(weights), weights), ["rgb"]
    else:
        assert isinstance(learner, FastLearner)
        graph = FastGraph(learner.encoder, learner.head(weights), frame.intrinsics.shape)
        kinds = ["rgb", "rgbd"]
    paths = [out_folder / f"{kind}.onnx" for kind in kinds] + [out_folder / "classes.json"]
    if out_folder.is_file() or any(path.exists() for path in paths):
        raise InputError(f"{out_folder} already holds an export, or is a file: choose a new folder")
    for kind, path in zip(kinds, paths, strict=False):
        _write(graph.eval(), frame, kind == "rgbd", path)
    write_json(paths[-1], model.classes.to_json())
    return paths


def _write(graph: nn.Module, frame: Frame, with_depth: bool, path: Path) -> None:
    inputs = {"rgb": torch.tensor(frame.rgb)}
    if with_depth:
        inputs.update(zip(Depth._fields, map(torch.tensor, depth_inputs(frame)), strict=True))
    any_size = {0: "height", 1: "width"}
    shapes = {name: any_size if tensor.ndim > 1 else None for name, tensor in inputs.items()}
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)  # remarks on operators that we lack
    with torch.no_grad(), warnings.catch_warnings(), replacing(path) as scratch:
        warnings.simplefilter("ignore")
        graph(*inputs.values())  # fills the backbone's caches, which tracing must not do
        program = torch.onnx.export(
            graph,
            tuple(inputs.values()),
            input_names=list(inputs),
            output_names=["labels"],
            dynamic_shapes=shapes,
            opset_version=OPSET,
            dynamo=True,
            verbose=False,
        )
        assert program is not None
        for node in program.model.graph:
            node.metadata_props.clear()  # stack traces, with the paths of the user's machine
        program.save(scratch, external_data=False)

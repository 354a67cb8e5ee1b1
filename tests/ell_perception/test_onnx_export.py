"""onnxruntime gives the labels that the product gives."""

import json

import numpy as np
import onnxruntime
import pytest

from ell_core.errors import InputError
from ell_perception.export import export_onnx
from ell_perception.fast.learner import depth_inputs
from support.labelled import AT_BED, AT_SOFA, AT_SOFA_AGAIN, flat_view, small_world, taught, view_of


def agreement(path, perception, frame):
    session = onnxruntime.InferenceSession(path)
    names = [given.name for given in session.get_inputs()]
    (labels,) = session.run(None, dict(zip(names, [frame.rgb, *depth_inputs(frame)], strict=False)))
    assert len(np.unique(labels)) > 1
    return (labels == perception.segment(frame, path.stem)).mean()


@pytest.mark.parametrize(
    ("settings", "files"),
    [
        ({"backbone": "dinov2"}, ["rgb.onnx", "rgbd.onnx"]),
        ({"learner": "paper", "backbone": "nine_layer", "paper_max_iterations": 20}, ["rgb.onnx"]),
    ],
)
def test_onnxruntime_gives_the_same_labels(settings, files, tmp_path):
    model, out = tmp_path / "model", tmp_path / "onnx"
    perception = taught(AT_SOFA, AT_BED, folder=model, precision="float32", **settings)
    assert [path.name for path in export_onnx(model, out)] == [*files, "classes.json"]
    assert json.loads((out / "classes.json").read_text()) == perception.classes.to_json()
    noisy = small_world(image_width=100, image_height=100, noise=True)
    for frame in (flat_view(AT_SOFA_AGAIN).frame, view_of(noisy, AT_SOFA_AGAIN).frame):
        for name in files:
            assert agreement(out / name, perception, frame) >= 0.999
    with pytest.raises(InputError, match="already holds an export"):
        export_onnx(model, out)


def test_a_model_with_no_label_is_refused(tmp_path):
    taught().save(tmp_path / "model")
    with pytest.raises(InputError, match="no label yet"):
        export_onnx(tmp_path / "model", tmp_path / "onnx")

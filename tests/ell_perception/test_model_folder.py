"""Saving, loading, and surviving a kill."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from ell_core.classes import MPCAT40
from ell_core.errors import ConfigError, InputError, LabelError
from ell_perception import torch_support
from ell_perception.config import PerceptionConfig
from ell_perception.perception import Perception
from support.labelled import (
    AT_BED,
    AT_SOFA,
    AT_SOFA_AGAIN,
    accuracy,
    cheap,
    flat_view,
    taught,
)

LABEL_FOR_EVER = """
import sys
from pathlib import Path
from support.labelled import AT_BED, AT_SOFA, flat_view, taught
perception = taught(folder=Path(sys.argv[1]), learner="none")
while True:
    for pose in (AT_SOFA, AT_BED):
        print(perception.learn(flat_view(pose)), "torch" in sys.modules, flush=True)
"""


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("saved")
    perception = taught(AT_SOFA, AT_BED)
    perception.save(folder)
    return perception, folder


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*.*")}


def test_a_saved_model_predicts_the_same_and_brings_its_memory_only_if_asked(saved):
    original, folder = saved
    frame = flat_view(AT_SOFA_AGAIN).frame
    for same_building, inputs in [(True, "rgbd+memory"), (False, "rgbd")]:
        loaded = Perception(PerceptionConfig(model=folder, same_building=same_building))
        loaded.begin_building("flat", None)
        assert loaded.config.backbone == "resnet18"
        assert loaded.label_ids() == ([0, 1] if same_building else [])
        assert np.array_equal(loaded.segment(frame), original.segment(frame, inputs))


def test_learning_goes_on_as_if_there_had_been_no_break_and_the_source_is_only_read(
    saved, tmp_path
):
    before, view = contents(saved[1]), flat_view(AT_SOFA_AGAIN)
    shutil.copytree(saved[1], tmp_path / "no cache", ignore=shutil.ignore_patterns("cache.*"))
    taught(AT_SOFA, AT_BED, AT_SOFA_AGAIN, folder=tmp_path / "unbroken")
    for name, source in [("a", saved[1]), ("b", tmp_path / "no cache")]:
        cheap(tmp_path / name, model=source, same_building=True).learn(view)
        expected = (tmp_path / "unbroken/weights.safetensors").read_bytes()
        assert (tmp_path / name / "weights.safetensors").read_bytes() == expected
    assert contents(saved[1]) == before


def test_a_killed_process_resumes_with_every_label_that_it_acknowledged(tmp_path):
    environment = {**os.environ, "PYTHONPATH": str(Path(__file__).parents[1])}
    command = [sys.executable, "-c", LABEL_FOR_EVER, tmp_path]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as process:
        lines = [process.stdout.readline() for _ in range(4)]
        process.kill()
        lines += process.stdout.readlines()
    assert lines[3] == "3 False\n"
    resumed = cheap(tmp_path, same_building=True)
    assert resumed.label_ids()[: len(lines)] == list(range(len(lines)))
    assert np.array_equal(resumed.label(1).labels, flat_view(AT_BED).labels)
    assert accuracy(resumed, flat_view(AT_BED), "rgb") > 0.9


def test_a_deleted_label_stays_deleted_though_the_cache_still_has_it(tmp_path):
    perception = taught(AT_SOFA, AT_BED, folder=tmp_path)
    perception.save()
    perception.delete_label(1)
    resumed = cheap(tmp_path, same_building=True)
    resumed.learn(flat_view(AT_SOFA_AGAIN))
    assert not (resumed.segment(flat_view(AT_BED).frame) == MPCAT40.id_of("bed")).any()


def test_nothing_is_written_until_there_is_something_to_keep(saved, tmp_path):
    taught(folder=tmp_path / "model", model=saved[1]).observe(flat_view(AT_SOFA).frame)
    assert not any(tmp_path.iterdir())


def test_loading_keeps_the_labels_that_it_replaces(saved, tmp_path):
    perception = taught(AT_SOFA_AGAIN, folder=tmp_path / "model")
    perception.load(saved[1])
    assert accuracy(perception, flat_view(AT_BED)) > 0.9
    assert len(list((tmp_path / "model/labels").iterdir())) == 2
    assert cheap(model=tmp_path / "model_before_load_1", same_building=True).label_ids() == [0]


@pytest.mark.parametrize("live", [True, False])
def test_an_edit_from_before_a_load_cannot_reach_a_loaded_label(saved, tmp_path, live):
    before, old = contents(saved[1]), flat_view(AT_SOFA_AGAIN)
    folder = tmp_path / "model"
    perception = taught(AT_SOFA_AGAIN, folder=folder if live else None, same_building=True)
    waiting_id = perception.pin(old.frame)
    perception.load(saved[1])
    for label_id in (0, waiting_id):
        with pytest.raises(LabelError, match="no longer known"):
            perception.submit_label(label_id, old.labels, old.classes)
        with pytest.raises(LabelError, match="no longer known"):
            perception.delete_label(label_id)
    perception.save(folder)
    for model in (perception, cheap(model=folder, same_building=True)):
        for label_id, pose in zip(model.label_ids(), (AT_SOFA, AT_BED), strict=True):
            assert np.array_equal(model.label(label_id).labels, flat_view(pose).labels)
    assert perception.pin(old.frame) > max(perception.label_ids())
    assert contents(saved[1]) == before


def test_saving_replaces_a_model_but_nothing_else(saved, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(InputError, match="holds no model"):
        saved[0].save(tmp_path)
    shutil.copytree(saved[1], tmp_path, dirs_exist_ok=True)
    taught(AT_SOFA).save(tmp_path)
    assert cheap(model=tmp_path, same_building=True).label_ids() == [0]
    assert (tmp_path / "notes.txt").read_text() == "mine"


def test_each_cut_off_file_is_named(saved, tmp_path):
    for number, (name, content) in enumerate(contents(saved[1]).items()):
        folder = shutil.copytree(saved[1], tmp_path / str(number))
        (folder / name).write_bytes(content[: len(content) * 2 // 3])
        with pytest.raises(InputError, match=f"{name.name} is cut off"):
            cheap(model=folder)


def test_a_newer_format_a_missing_model_and_another_network_are_named(saved, tmp_path):
    with pytest.raises(InputError, match=r"holds no model\.json"):
        cheap(model=tmp_path)
    (tmp_path / "model.json").write_text(json.dumps({"format": 2}))
    with pytest.raises(InputError, match="format 2, newer"):
        cheap(model=tmp_path)
    with pytest.raises(ConfigError, match="--learner fast --backbone resnet18"):
        cheap(model=saved[1], backbone="dinov2")


def test_weights_that_cannot_be_had_give_one_line(tmp_path):
    environment = {**os.environ, "HF_HUB_CACHE": str(tmp_path), "HF_HUB_OFFLINE": "1"}
    code = "from ell_perception.torch_support import *; published_weights(RESNET50)"
    result = subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True)
    assert b"InputError: cannot download the weights" in result.stderr.splitlines()[-1]


def test_cached_weights_are_read_without_asking_the_hub(saved, monkeypatch):
    monkeypatch.delattr(torch_support, "hf_hub_download")
    assert "conv1.weight" in torch_support.published_weights("timm/resnet18.a1_in1k")

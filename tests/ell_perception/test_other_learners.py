"""The paper's learner, a user's own, and the pre-training baseline."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch

from ell_core.classes import MPCAT40
from ell_core.errors import ConfigError
from ell_core.image_files import write_rgb
from ell_experiments.config import LoopConfig
from ell_experiments.pretrain import pretrain
from ell_perception.config import PerceptionConfig
from ell_perception.paper import learner
from ell_perception.paper.network import PaperNetwork
from ell_perception.perception import Perception
from support.commands import ell
from support.labelled import AT_BED, AT_SOFA, AT_SOFA_AGAIN, accuracy, cheap, flat_view, taught

NINE_LAYERS = {"learner": "paper", "backbone": "nine_layer"}


@pytest.mark.parametrize(("backbone", "convolutions"), [("resnet50", 53), ("nine_layer", 9)])
def test_the_networks_have_output_stride_8(backbone, convolutions):
    with torch.device("meta"):
        network, rgb = PaperNetwork(backbone, 40), torch.zeros(1, 127, 127, 3, dtype=torch.uint8)
    assert sum(isinstance(m, torch.nn.Conv2d) for m in network.body.modules()) == convolutions
    assert network.coarse_logits(rgb).shape == (1, 40, 16, 16)
    assert network(rgb).shape == (1, 40, 127, 127)


def test_a_refinement_changes_every_weight_of_the_resnet():
    perception = taught(AT_SOFA, learner="paper", backbone="resnet50", paper_max_iterations=1)
    start = PaperNetwork("resnet50", 40)
    start.load_imagenet()
    weights = perception._model.checkpoint.weights
    assert not any(np.array_equal(weights[n], p.detach()) for n, p in start.named_parameters())


def test_it_trains_until_a_batch_is_95_percent_right_and_is_saved(monkeypatch, tmp_path):
    accuracies, step = [], learner.PaperLearner._step

    def noted(*arguments):
        accuracies.append(step(*arguments))
        return accuracies[-1]

    monkeypatch.setattr(learner.PaperLearner, "_step", noted)
    perception, view = taught(AT_SOFA, folder=tmp_path, **NINE_LAYERS), flat_view(AT_SOFA)
    assert max(accuracies[:-1]) < 0.95 <= accuracies[-1]
    assert perception.inputs_available == ("rgb",) and accuracy(perception, view) > 0.8
    loaded = Perception(PerceptionConfig(model=tmp_path))
    assert np.array_equal(loaded.segment(view.frame), perception.segment(view.frame))


def test_batches_hold_the_newest_label_and_none_of_another_building(monkeypatch):
    perception = taught(AT_BED, paper_max_iterations=3, **NINE_LAYERS)
    perception.begin_building("next", MPCAT40.with_name("new"))
    perception.learn(flat_view(AT_SOFA))
    shown, augment = [], learner.augment

    def noted(annotation, *arguments):
        shown.append(annotation.frame.base.xy_m)
        return augment(annotation, *arguments)

    monkeypatch.setattr(learner, "augment", noted)
    perception.learn(flat_view(AT_SOFA_AGAIN))
    assert shown[::4] == [AT_SOFA_AGAIN[:2]] * 3
    assert set(shown) == {AT_SOFA[:2], AT_SOFA_AGAIN[:2]}


def test_augmentation_moves_picture_and_labels_together():
    view, rng = flat_view(AT_SOFA), np.random.default_rng(0)
    painted = replace(view.frame, rgb=MPCAT40.palette()[view.labels])
    copies = [learner.augment(replace(view, frame=painted), (48, 80), rng) for _ in range(8)]
    for rgb, labels in copies:
        assert (MPCAT40.palette()[labels] == rgb).all(axis=2).mean() > 0.9
    assert len({labels.tobytes() for _, labels in copies}) == 8


def test_the_example_learner_joins_by_its_import_path(monkeypatch, tmp_path):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "examples")
    own = {"learner": "colour_learner:ColourTable", "backbone": None}
    taught(AT_SOFA, folder=tmp_path, **own)
    assert accuracy(cheap(model=tmp_path, **own), flat_view(AT_SOFA_AGAIN)) > 0.95
    with pytest.raises(ConfigError, match="--learner colour_learner:ColourTable"):
        Perception(PerceptionConfig(model=tmp_path))
    write_rgb(photo := tmp_path / "photo.png", flat_view(AT_SOFA).frame.rgb)
    flags = "--model", tmp_path, "--learner", own["learner"], "--out", tmp_path / "out"
    assert not ell("segment", photo, *flags) and (tmp_path / "out/photo.png").is_file()


def test_pretraining_spreads_its_views_over_the_scenes_and_keeps_no_memory_of_them(tmp_path):
    config = LoopConfig(backbone="resnet18", image_width=32, image_height=32, episodic=True)
    perception = pretrain(config, ["house:0", "house:1"], 5, tmp_path)
    buildings = [record.building for record in perception._model.store.records.values()]
    assert buildings == [0, 0, 0, 1, 1]
    assert perception.trained and len(perception.semantic_cloud().labels) == 0

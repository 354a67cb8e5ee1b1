"""What a user of the fast learner can count on."""

import threading
from dataclasses import replace

import numpy as np
import pytest
from scipy.ndimage import maximum_filter, minimum_filter

from ell_core.annotation import Annotation
from ell_core.classes import MPCAT40, UNLABELLED, ClassList
from ell_core.errors import ConfigError, LabelError
from ell_core.frame import Frame
from ell_perception.fast import learner, replay
from ell_perception.perception import MAX_PINNED
from support.labelled import (
    AT_BED,
    AT_SOFA,
    AT_SOFA_AGAIN,
    BED,
    SOFA,
    WALL,
    accuracy,
    cheap,
    flat_view,
    only,
    small_world,
    taught,
    view_of,
)


@pytest.mark.parametrize("backbone", ["dinov2", "resnet50", "resnet18"])
def test_two_labels_teach_a_view_that_was_not_labelled(backbone):
    perception = taught(AT_SOFA, AT_BED, backbone=backbone)
    assert perception.inputs_available == ("rgb", "rgbd", "rgbd+memory")
    for inputs in perception.inputs_available:
        assert accuracy(perception, flat_view(AT_SOFA_AGAIN), inputs) > 0.9


def test_edges_are_sharp_though_the_backbone_has_a_stride_of_16():
    world = small_world(image_width=127, image_height=127)
    perception, view = cheap(), view_of(world, AT_SOFA_AGAIN)
    perception.learn(view_of(world, AT_SOFA))
    on_edge = maximum_filter(view.labels, 3) != minimum_filter(
        view.labels, 3
    )  # a shifted edge gets half
    for inputs in ("rgb", "rgbd"):
        assert (perception.segment(view.frame, inputs) == view.labels)[on_edge].mean() > 0.8


def test_a_few_clicks_are_a_label():
    view = flat_view(AT_SOFA)
    clicks = np.full_like(view.labels, UNLABELLED)
    clicks[4::11, 4::11] = view.labels[4::11, 4::11]
    perception = cheap()
    perception.learn(replace(view, labels=clicks))
    assert accuracy(perception, view) > 0.9


def test_an_untrained_model_knows_nothing_and_says_so():
    perception = taught()
    perception.observe(flat_view(AT_SOFA).frame)
    percept = perception.percept()
    assert (percept.segmentation == UNLABELLED).all() and (percept.propagated == UNLABELLED).all()
    assert percept.uncertainty.min() == percept.novelty == 1


def test_uncertainty_is_higher_on_a_class_that_was_never_labelled():
    perception, view = taught(AT_SOFA, inputs="rgbd"), flat_view(AT_BED)
    perception.observe(view.frame)
    doubt = perception.percept().uncertainty
    assert doubt.dtype == np.float32 and 0 <= doubt.min() <= doubt.max() <= 1
    assert doubt[view.labels == BED].mean() > 1.5 * doubt[view.labels == WALL].mean()


def test_rgb_predictions_do_not_depend_on_depth_or_pose():
    perception, frame = taught(AT_SOFA), flat_view(AT_SOFA_AGAIN).frame
    photo = perception.segment(Frame.from_photo(frame.rgb))
    assert np.array_equal(photo, perception.segment(frame, "rgb"))


def test_probing_matches_segmenting_and_looking_changes_nothing():
    watched, left_alone = taught(AT_SOFA), taught(AT_SOFA)
    frames = [flat_view(pose).frame for pose in (AT_SOFA_AGAIN, AT_BED)]
    probe = watched.probe(frames)
    probe.segment()
    watched.observe(frames[0])
    watched.percept()
    for perception in (watched, left_alone):
        perception.learn(flat_view(AT_BED))
    for inputs in watched.inputs_available:
        expected = [left_alone.segment(replace(frame), inputs) for frame in frames]
        assert np.array_equal(probe.segment(inputs), expected)


@pytest.mark.parametrize("shape", [(1, 1), (3, 200), (200, 3), (97, 131), (480, 640)])
def test_any_size_with_any_depth_can_be_learned_and_segmented(shape):
    rng = np.random.default_rng(0)
    photo = Frame.from_photo(rng.integers(256, size=(*shape, 3), dtype=np.uint8))
    odd_m = rng.choice(np.array([np.nan, np.inf, 0, -1, 1e-4, 2, 1e6], np.float32), shape)
    perception = cheap()
    for frame in (photo, replace(photo, depth_m=odd_m)):
        perception.learn(Annotation(frame, np.full(shape, SOFA, np.int16), MPCAT40))
        perception.observe(frame)
        percept = perception.percept()
        assert percept.segmentation.shape == shape and (percept.segmentation == SOFA).all()
        assert np.isfinite(percept.uncertainty).all()


def test_a_new_class_can_come_at_any_time_and_classes_match_by_name():
    perception, view = taught(AT_SOFA), flat_view(AT_BED)
    theirs = ClassList({SOFA: "Wall", WALL: "dog basket"})
    labels = np.select([view.labels == BED, view.labels == WALL], [WALL, SOFA], UNLABELLED)
    perception.learn(Annotation(view.frame, labels.astype(np.int16), theirs))
    basket = perception.classes.id_of("dog basket")
    assert basket not in MPCAT40
    assert (perception.segment(view.frame, "rgbd")[view.labels == BED] == basket).mean() > 0.9
    perception.rename_class(basket, "cat basket")
    assert perception.label(1).classes[basket] == "cat basket"
    assert accuracy(perception, flat_view(AT_SOFA), "rgbd") > 0.9


def test_the_users_class_list_replaces_the_scenes(tmp_path):
    (tmp_path / "classes.json").write_text('{"3": "Sofa", "7": "floor"}')
    perception = taught(AT_SOFA, classes=tmp_path / "classes.json")
    assert dict(perception.classes) == {3: "Sofa", 7: "floor"}
    assert set(np.unique(perception.segment(flat_view(AT_SOFA).frame))) == {3, 7}


def test_a_wrong_label_is_unlearned_once_it_is_corrected_or_deleted():
    perception, view = taught(AT_SOFA), flat_view(AT_BED)
    wrong = only(view, BED, called=MPCAT40.id_of("toilet"))
    label_id = perception.learn(wrong)
    assert accuracy(perception, wrong) > 0.9
    perception.submit_label(label_id, only(view, BED).labels, MPCAT40)
    perception.refine()
    assert accuracy(perception, wrong) == 0 and accuracy(perception, only(view, BED)) > 0.9
    perception.delete_label(label_id)
    perception.refine()
    assert accuracy(perception, only(view, BED)) == 0 and perception.label_ids() == [0]
    perception.delete_label(0)
    perception.refine()
    assert not perception.trained
    perception.submit_label(label_id, view.labels, MPCAT40)  # undo
    assert perception.label_ids() == [label_id]


def test_bad_labels_are_refused_and_change_nothing():
    perception, view = taught(AT_SOFA), flat_view(AT_BED)
    dropped, *_, label_id = [perception.pin(view.frame) for _ in range(MAX_PINNED + 1)]
    for target, labels, reason in [
        (label_id, view.labels[:10], "label at full size"),
        (label_id, np.full_like(view.labels, UNLABELLED), "no labelled pixel"),
        (dropped, view.labels, "no longer known"),
    ]:
        with pytest.raises(LabelError, match=reason):
            perception.submit_label(target, labels, MPCAT40.with_name("new"))
    perception.refine()
    assert (perception.version, perception.label_ids(), perception.classes) == (1, [0], MPCAT40)


def test_later_buildings_do_not_push_out_the_first_even_when_the_replay_is_full(monkeypatch):
    monkeypatch.setattr(replay, "CAPACITY", 600)
    perception = taught(AT_SOFA)
    for building in range(4):
        perception.begin_building(f"bedroom {building}", MPCAT40)
        for _ in range(3):
            perception.learn(flat_view(AT_BED))
    assert len(perception._learner._replay.joined()[1]) <= 600
    assert accuracy(perception, only(flat_view(AT_SOFA_AGAIN), SOFA), "rgbd") > 0.9


def test_episodic_goes_back_to_the_starting_model(tmp_path):
    taught(AT_SOFA).save(tmp_path)
    perception = taught(AT_BED, model=tmp_path, episodic=True)
    version, bed = perception.version, only(flat_view(AT_BED), BED)
    assert accuracy(perception, bed) > 0.9
    perception.begin_building("next", MPCAT40)
    assert perception.trained and perception.version > version and accuracy(perception, bed) == 0


def test_the_old_weights_serve_until_a_refinement_ends(monkeypatch):
    perception, view = taught(AT_SOFA, inputs="rgbd"), flat_view(AT_BED)
    before = perception.segment(view.frame)
    trained, release, train = threading.Event(), threading.Event(), learner.train

    def train_then_wait(*arguments):
        train(*arguments)
        trained.set()
        release.wait(60)

    monkeypatch.setattr(learner, "train", train_then_wait)
    thread = threading.Thread(target=perception.learn, args=[view])
    thread.start()
    assert trained.wait(60)
    perception.observe(view.frame)
    assert np.array_equal(perception.percept().segmentation, before) and perception.version == 1
    release.set()
    thread.join()
    assert perception.version == 2 and (perception.percept().segmentation == BED).any()


def test_settings_that_cannot_work_are_named():
    with pytest.raises(ConfigError, match="no device 'cuda:9'"):
        cheap(device="cuda:9")
    with pytest.raises(ConfigError, match="unknown learner 'fats'"):
        cheap(learner="fats")
    with pytest.raises(ConfigError, match="choose resnet50, nine_layer"):
        cheap().config.replace(learner="paper")

"""Labels in 3D: propagation, the memory, and the labelled cloud."""

from dataclasses import replace

import numpy as np
import pytest

from ell_core.classes import MPCAT40, UNLABELLED
from ell_core.pose import Pose
from ell_perception.memory import LabelMemory
from ell_perception.propagation import propagate
from ell_perception.survey import moved
from ell_perception.voxels import LATTICE_SHIFT, STRIKES_TO_GO, Voxels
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
from support.worlds import Box, box_scene, flat


def recalled(memory, view):
    return memory.recall(memory.keys(view.frame))[0]


@pytest.fixture(scope="module")
def views():
    world = small_world(image_width=80, image_height=60)
    world.reset(0)
    return list(world.random_views(12, 0))


def test_voxels_get_the_rows_that_a_dictionary_would_give(views):
    voxels, rows = Voxels(0.05), {}
    for view in views:
        frame = view.frame
        points = frame.camera.apply(frame.intrinsics.unproject(frame.depth_m).astype(float))
        cells = np.floor(points / 0.05 + LATTICE_SHIFT).reshape(-1, 3).tolist()
        expected = [rows.setdefault(tuple(cell), len(rows)) for cell in cells]
        found = voxels.add(frame)
        pairs = set(zip(expected, found.ravel().tolist(), strict=True))
        assert len(pairs) <= 1.001 * len(set(expected))  # rounding may move a point on a face
        assert np.array_equal(voxels.find(voxels.keys(frame)), found)
    assert voxels.count == pytest.approx(len(rows), rel=0.001)


def test_propagated_labels_agree_with_the_truth_and_never_pass_through_things(views):
    right = carried = 0
    for source in views:
        assert np.array_equal(propagate(source, source.frame), source.labels)
        for target in views:
            labels = propagate(source, target.frame)
            carried += (labels >= 0).sum() * (source is not target)
            right += (labels == target.labels).sum() * (source is not target)
    assert carried > 20_000 and right / carried > 0.98


def test_a_building_that_stands_still_loses_no_label(views):
    memory = LabelMemory()
    for key, view in enumerate(views[:6]):
        memory.add(key, view)
    before = len(memory.labelled_rows()[0])
    for view in views * STRIKES_TO_GO:
        memory.voxels.check(view.frame)
    assert len(memory.labelled_rows()[0]) >= 0.999 * before


def test_the_later_label_holds_and_the_earlier_returns_when_it_is_removed():
    memory, view = LabelMemory(), flat_view(AT_SOFA)
    memory.add(0, view)
    first = recalled(memory, view)
    memory.add(1, only(view, SOFA, called=BED))
    assert (recalled(memory, view)[view.labels == SOFA] == BED).all()
    assert (recalled(memory, view)[view.labels == WALL] == WALL).mean() > 0.95
    memory.remove(1)
    assert np.array_equal(recalled(memory, view), first)


def test_the_memory_tells_apart_what_looks_the_same_but_only_in_its_building():
    first, second = (
        Box((2, 2.6), (3.4, 4), (0, 1.5), "sofa"),
        Box((0, 0.6), (0, 0.6), (0, 1.5), "sofa"),
    )
    world = small_world([*flat()[:6], first, second])
    poses = (2.3, 2.4, np.pi / 2), (2.4, 2.2, np.pi / 2)
    labelled, seen_again = (only(view_of(world, pose), SOFA, called=BED) for pose in poses)
    perception = taught()
    perception.learn(labelled)
    for _ in range(3):
        perception.learn(view_of(world, (0.4, 1.6, -np.pi / 2)))
    assert accuracy(perception, seen_again) > 0.95
    perception.begin_building("another", MPCAT40)
    assert np.array_equal(*(perception.segment(seen_again.frame, i) for i in ("rgbd", None)))


def test_the_memory_gives_way_where_something_has_moved(tmp_path):
    world = small_world()
    view, perception = view_of(world, AT_SOFA), cheap(learner="none", folder=tmp_path)
    perception.learn(view)
    world.rebuild(box_scene([box for box in flat() if box.name != "sofa"]))
    for _ in range(STRIKES_TO_GO):
        perception.observe(view_of(world, AT_SOFA).frame)
    perception.observe(view.frame)  # something else now stands in the same place
    perception.delete_label(perception.learn(flat_view(AT_BED)))
    perception.save()
    for model in (perception, cheap(learner="none", model=tmp_path, same_building=True)):
        cloud = model.semantic_cloud()
        x_m, y_m, z_m = cloud.points_map_m[cloud.labels == SOFA].T
        assert not ((y_m < 3.6) & (z_m > 0.3) & (x_m > 0.5)).any()
        assert (cloud.labels == WALL).sum() > 1000


def test_novelty_falls_where_a_view_has_been_labelled():
    perception, novelty = taught(AT_SOFA), {}
    for pose in (AT_SOFA, AT_SOFA_AGAIN, AT_BED):
        perception.observe(flat_view(pose).frame)
        novelty[pose] = perception.percept().novelty
    assert novelty[AT_SOFA] == 0 < novelty[AT_SOFA_AGAIN] < 0.7 and novelty[AT_BED] > 0.99


def test_the_cloud_shows_all_that_was_seen_and_standing_still_adds_nothing(views):
    perception = taught(AT_SOFA)
    given = len(perception.semantic_cloud().labels)
    for view in views:
        perception.observe(view.frame)
    assert given < len(perception.semantic_cloud(max_views=1).labels) < 3 * given
    cloud = perception.semantic_cloud()
    assert len(cloud.labels) > 3 * given
    on_floor = cloud.points_map_m[:, 2] < 0.001
    assert (cloud.labels[on_floor] == MPCAT40.id_of("floor")).mean() > 0.9
    for view in views:
        perception.observe(view.frame)
    assert len(perception.semantic_cloud().labels) <= len(cloud.labels)


def test_labels_follow_a_correction_of_the_map_and_stay_there_after_a_kill(tmp_path):
    def move(_):
        return Pose.planar(0.5, -0.2, 0.1)

    perception, view = taught(AT_SOFA, folder=tmp_path), flat_view(AT_SOFA_AGAIN)
    perception.observe(view.frame)
    before, waiting = perception.percept(), perception.pin(view.frame)
    perception.relocate(move)
    for model in (perception, cheap(model=tmp_path, same_building=True)):
        model.observe(moved(view.frame, move))
        assert (model.percept().propagated == before.propagated).mean() > 0.99
        assert model.percept().novelty == pytest.approx(before.novelty, abs=0.1)
    stored = perception.submit_label(waiting, view.labels, MPCAT40)
    assert stored.frame.camera == move(None) @ view.frame.camera


def test_a_frame_with_no_depth_keeps_its_own_label_and_gets_no_other():
    view = flat_view(AT_SOFA)
    blind = replace(view.frame, depth_m=np.full_like(view.frame.depth_m, np.nan))
    assert np.array_equal(propagate(replace(view, frame=blind), blind), view.labels)
    assert (propagate(flat_view(AT_SOFA_AGAIN), blind) == UNLABELLED).all()

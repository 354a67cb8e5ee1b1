"""The queue of requests, and how long it holds the robot."""

from types import SimpleNamespace

import numpy as np
import pytest

from ell_annotator.backend import Phase
from ell_annotator.config import AnnotatorConfig
from ell_annotator.desk import KEPT_DISCARDED, MAX_QUEUE, Desk
from ell_annotator.edits import Brush, Step
from ell_core.errors import LabelError
from ell_core.frame import Frame
from support.page import human_labels

PHOTO = Frame.from_photo(np.zeros((32, 32, 3), np.uint8))


@pytest.fixture(scope="module")
def human():
    with human_labels() as human:
        yield human


@pytest.fixture
def time():
    return SimpleNamespace(now_s=0.0)


@pytest.fixture
def desk(human, time):
    return Desk(human.desk.backend, AnnotatorConfig(label_wait_s=60), clock=lambda: time.now_s)


def request(human, desk):
    desk.add(human.perception.pin(PHOTO), PHOTO)
    return desk.sheets()[-1].key


@pytest.mark.parametrize("answer", ["done", "discard"])
def test_the_robot_waits_for_an_answer(human, desk, answer):
    assert not desk.holds_robot()
    key = request(human, desk)
    assert desk.holds_robot()
    desk.edit(key, Step(tool=answer))
    assert not desk.holds_robot()


def test_it_waits_while_someone_works_and_then_leaves_the_request_queued(human, desk, time):
    key = request(human, desk)
    time.now_s = 59
    desk.edit(key, Brush(class_id=1, points=[(5, 5)], radius_px=3))
    time.now_s = 118
    assert desk.holds_robot()
    time.now_s = 119
    assert not desk.holds_robot()
    desk.edit(key, Step(tool="undo"))
    assert not desk.holds_robot() and desk.sheet(key).is_open


def test_unanswered_and_skipped_frames_do_not_pile_up(human, desk):
    keys = [request(human, desk) for _ in range(MAX_QUEUE + 3)]
    assert [sheet.key for sheet in desk.sheets()] == keys[3:]
    for key in keys[3:]:
        desk.edit(key, Step(tool="discard"))
    assert [sheet.key for sheet in desk.sheets()] == keys[-KEPT_DISCARDED:]


@pytest.mark.parametrize("by_itself", [True, False])
def test_an_open_page_stays_for_corrections_unless_someone_stopped_the_run(desk, by_itself):
    waits = []
    desk.set_phase(Phase.ENDED)
    desk.state()
    desk.review(waits.append, by_itself=by_itself)
    assert bool(waits) == by_itself


def test_an_edit_for_another_picture_with_the_same_id_is_refused(human, desk):
    key = request(human, desk)
    label_id = desk.sheet(key).label_id
    desk.review(lambda condition: None)
    desk.add(label_id, Frame.from_photo(PHOTO.rgb + 1))
    with pytest.raises(LabelError, match="not part of this run"):
        desk.edit(key, Step(tool="done"))

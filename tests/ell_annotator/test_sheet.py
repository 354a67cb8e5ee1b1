"""Edits of one frame: what they mark, and their history."""

import numpy as np
import pytest

from ell_annotator.edits import Accept, Brush, Polygon, Spread, Step
from ell_annotator.sheet import Sheet
from ell_core.errors import LabelError
from ell_core.frame import Frame


@pytest.fixture
def sheet():
    return Sheet(0, Frame.from_photo(np.full((30, 40, 3), 128, np.uint8)))


def do(sheet, *edits):
    """The labels that were saved."""
    saved = []
    for edit in edits:
        sheet.apply(edit, saved.append)
    return saved


def box(class_id, left, top, right, bottom, **fields):
    corners = [(left, top), (right, top), (right, bottom), (left, bottom)]
    return Polygon(class_id=class_id, points=corners, **fields)


def test_a_polygon_may_leave_the_picture(sheet):
    do(sheet, box(3, -50, 5, 9, 12))
    wanted = np.full((30, 40), -1)
    wanted[5:13, :10] = 3
    assert np.array_equal(sheet.labels, wanted)


@pytest.mark.parametrize("last_column", [10, 30])
def test_the_brush_marks_what_is_within_its_radius(sheet, last_column):
    do(sheet, Brush(class_id=0, points=sorted({(10, 15), (last_column, 15)}), radius_px=4))
    rows, columns = np.indices((30, 40))
    apart = np.hypot(rows - 15, columns - columns.clip(10, last_column))
    assert (sheet.labels[apart < 3.5] == 0).all() and (sheet.labels[apart > 5] == -1).all()


def test_a_click_flows_around_other_marks_but_corrects_the_one_under_it(sheet):
    do(sheet, box(6, 10, 10, 19, 19), Spread(class_id=1, points=[(2, 2)]))
    assert (sheet.labels == 6).sum() == 100 and (sheet.labels == 1).sum() == 1100
    do(sheet, Spread(class_id=4, points=[(15, 15)]))
    assert (sheet.labels == 4).sum() == 100 and (sheet.labels == 1).sum() == 1100
    do(sheet, Spread(class_id=-1, points=[(15, 15)]))
    assert (sheet.labels == -1).sum() == 100


def test_accepting_takes_the_guess_that_was_shown_and_keeps_marks(sheet):
    guess = np.full((30, 40), 1, np.int16)
    guess[:, 10:20] = 2
    shown = sheet.remember_guess(guess)
    sheet.remember_guess(np.full((30, 40), 9, np.int16))
    assert not sheet.marked_share
    do(sheet, box(5, 0, 0, 3, 3), Accept(guess=shown, point=(5, 20)))
    assert (sheet.labels == 1).sum() == 300 - 16 and (sheet.labels[:, 10:] == -1).all()
    do(sheet, Accept(guess=shown))
    guess[:4, :4] = 5
    assert np.array_equal(sheet.labels, guess)
    with pytest.raises(LabelError, match="no longer known"):
        do(sheet, Accept(guess="another"))


def test_an_edit_that_arrives_twice_counts_once(sheet):
    undo = Step(tool="undo", nonce="7")
    do(sheet, box(1, 0, 0, 5, 5), box(2, 10, 10, 15, 15), undo, undo)
    assert set(np.unique(sheet.labels)) == {-1, 1}


def test_an_edit_that_cannot_be_saved_changes_nothing_and_can_be_sent_again(sheet):
    def full_disk(labels):
        raise OSError("No space left on device")

    edit = box(1, 0, 0, 5, 5, nonce="1")
    with pytest.raises(OSError):
        sheet.apply(edit, full_disk)
    assert not sheet.marked_share and not sheet.can_undo
    assert len(do(sheet, edit)) == 1


@pytest.mark.parametrize("seed", range(5))
def test_history_matches_a_list_of_copies(sheet, seed):
    rng = np.random.default_rng(seed)
    history, at, stored = [sheet.labels], 0, sheet.labels
    for tool in rng.choice(["paint", "paint", "undo", "undo", "redo", "discard"], 60).tolist():
        after = history[at].copy()
        if tool == "paint":
            left, top, class_id = rng.integers(0, 20, 3).tolist()
            after[top : top + 6, left : left + 6] = class_id
            edit = box(class_id, left, top, left + 5, top + 5)
        else:
            edit = Step(tool=tool)
            after[:] = -1
        if tool in ("undo", "redo"):
            at = int(np.clip(at + (1 if tool == "redo" else -1), 0, len(history) - 1))
        elif not np.array_equal(after, history[at]):
            history, at = [*history[: at + 1], after], at + 1
        stored = [stored, *do(sheet, edit)][-1]
        assert np.array_equal(sheet.labels, history[at]) and np.array_equal(stored, history[at])
        assert (sheet.can_undo, sheet.can_redo) == (at > 0, at < len(history) - 1)

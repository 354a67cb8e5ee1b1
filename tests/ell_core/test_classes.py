import numpy as np
import pytest

from ell_core import metrics
from ell_core.annotation import Annotation
from ell_core.classes import MPCAT40, UNLABELLED, ClassList
from ell_core.errors import LabelError
from ell_core.frame import Frame
from ell_core.grid import OccupancyGrid


def annotation(labels, classes):
    labels = np.array(labels, np.int16)
    return Annotation(Frame.from_photo(np.zeros((*labels.shape, 3), np.uint8)), labels, classes)


def test_matterport_ids():
    assert (len(MPCAT40), MPCAT40[17], MPCAT40.id_of("Chest of Drawers")) == (40, "ceiling", 13)


@pytest.mark.parametrize("seed", range(20))
def test_merging_keeps_old_ids_and_the_blank_and_translates_by_name(seed):
    rng = np.random.default_rng(seed)
    ids = [0, 1, 2, 3, 4, 253, 254, 255]
    old, new = (
        ClassList(
            dict(
                zip(
                    rng.permutation(ids)[:5].tolist(),
                    rng.permutation(list("abcdefgh")),
                    strict=False,
                )
            )
        )
        for _ in range(2)
    )
    merged = old.merged(new)
    assert dict(old).items() <= dict(merged).items()
    assert merged.blank_id == old.blank_id
    labels = np.array([*new, UNLABELLED], np.int16)
    translated = merged.translate(labels, new)
    assert [merged.get(i) for i in translated] == [*new.values(), None]
    assert (merged.decode(merged.encode(translated)) == translated).all()


@pytest.mark.parametrize(
    ("names", "reason"),
    [({1: "Wall", 2: "wall"}, "both"), ({300: "x"}, "0 to 255"), ({1: " "}, "printable")],
)
def test_bad_class_lists_are_refused(names, reason):
    with pytest.raises(LabelError, match=reason):
        ClassList(names)


def test_labels_that_do_not_fit_are_refused():
    with pytest.raises(LabelError, match="no labelled pixel"):
        annotation([[-1, -1]], MPCAT40)
    with pytest.raises(LabelError, match=r"ids \[77\]"):
        annotation([[1, 77]], MPCAT40)
    with pytest.raises(LabelError, match="label is 3x1 but its frame is 2x1"):
        Annotation(annotation([[1, 1]], MPCAT40).frame, np.ones((1, 3), np.int16), MPCAT40)


def test_scores_against_a_worked_example_with_other_ids():
    truth = annotation([[1, 1, 1, 2, 2, -1]], MPCAT40)
    own = ClassList({0: "floor", 9: "wall", 4: "robot"})
    predicted = np.array([[9, 9, 0, 0, 4, 9]], np.int16)
    assert metrics.top_class_ious([predicted], own, [truth]) == {"wall": 2 / 3, "floor": 1 / 3}
    assert metrics.pixel_accuracy(predicted, own, truth) == 3 / 5


def test_miou_counts_only_the_ten_most_common_classes():
    labels = np.repeat(np.arange(1, 13), np.arange(13, 1, -1))[None]
    predicted = np.where(labels > 10, 12, labels)
    assert metrics.top_class_miou([predicted], MPCAT40, [annotation(labels, MPCAT40)]) == 1


def test_coverage_and_false_free_on_grids_with_different_origins():
    truth = OccupancyGrid(np.array([[0, 0, 0, 0, 100, 100]], np.int8), (0, 0), 1)
    mapped = OccupancyGrid(np.array([[0, 0, 0, 0, 100]], np.int8), (1, 0), 1)
    assert (metrics.coverage(mapped, truth), metrics.false_free(mapped, truth)) == (0.75, 0.5)

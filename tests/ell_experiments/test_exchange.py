"""Labels out to labelme and CVAT, and back."""

import json
import zipfile

import numpy as np
import pytest
from PIL import Image

from ell_core.annotation import Annotation
from ell_core.classes import ClassList
from ell_core.frame import Frame
from ell_core.frame_folder import FrameFolder, FrameFolderWriter
from ell_experiments import cvat_files
from support.commands import ell, refusal

CLASSES = ClassList({0: "wall", 7: "Tür, links", 255: "=chair"})
SHAPE = (20, 30)


@pytest.fixture
def walk(tmp_path):
    """Four frames, of which 0 and 3 have speckled labels."""
    rng, writer = np.random.default_rng(0), FrameFolderWriter(tmp_path / "walk")
    for index in range(4):
        frame = Frame.from_photo(rng.integers(0, 256, (*SHAPE, 3), np.uint8))
        writer.put(str(index), frame)
        if index % 3 == 0:
            labels = rng.choice(np.int16([-1, *CLASSES]), SHAPE)
            labels[:3] = -1
            writer.put_annotation(str(index), Annotation(frame, labels, CLASSES))
    return tmp_path / "walk"


def names(folder):
    """The name at each pixel, by stem."""
    return {
        r.stem: np.vectorize(lambda i, r=r: r.truth.classes.get(i, ""))(r.truth.labels).tolist()
        for r in FrameFolder(folder)
        if r.truth
    }


def bring_back(walk, drawn):
    return "labels", "import", walk, "--drawn", drawn, "--out", walk.with_name("back")


def draw(walk, *shapes, stem="1", **document):
    (folder := walk.with_name("drawn")).mkdir(exist_ok=True)
    shapes = [{"label": n, "shape_type": kind, "points": points} for n, kind, points in shapes]
    text = json.dumps({"shapes": shapes, **document}, indent=1)
    (folder / f"{stem}.json").write_text(text, "utf-8-sig", newline="\r\n")
    return folder


@pytest.mark.parametrize(("tool", "drawn"), [("labelme", "."), ("cvat", "masks.zip")])
def test_every_pixel_comes_back(walk, tmp_path, tool, drawn):
    wanted, out = names(walk), tmp_path / "out"
    assert ell("labels", "export", walk, "--to", tool, "--every", 2, "--out", out) == 0
    assert sorted(path.stem for path in out.rglob("*.png")) == ["0", "2", "3"]
    for label in (walk / "label").iterdir():
        label.unlink()
    assert ell(*bring_back(walk, out / drawn)) == 0
    assert names(tmp_path / "back") == wanted
    assert FrameFolder(tmp_path / "back")[1].frame.camera == FrameFolder(walk)[3].frame.camera


def test_labelmes_shapes_are_painted_in_order_and_join_the_other_labels(walk):
    drawn = draw(
        walk,
        ("Wall", "rectangle", [[9, 9], [0, 0]]),
        ("__ignore__", "polygon", [[0, 0], [3, 0], [3, 3], [0, 3]]),
        ("lamp", "circle", [[20, 10], [23, 10]]),
    )
    draw(walk, stem="3")
    assert ell(*bring_back(walk, drawn)) == 0
    back = names(walk.with_name("back"))
    assert list(back) == ["0", "1"] and back["0"] == names(walk)["0"]
    picture = np.array(back["1"])
    assert (picture == "wall").sum() == 100 - 16 and picture[2, 2] == ""
    assert picture[10, 17] == picture[13, 20] == "lamp" and picture[13, 23] == ""


def test_cvats_own_export_with_a_top_folder_and_pictures(walk, tmp_path):
    mask = np.zeros((*SHAPE, 3), np.uint8)
    mask[:, :5] = (250, 50, 83)
    with zipfile.ZipFile(tmp_path / "task.zip", "w") as archive:
        archive.writestr("task/labelmap.txt", "background:0,0,0::\r\nsofa:250,50,83::\r\n")
        for folder in ("SegmentationClass/images", "SegmentationObject", "JPEGImages"):
            with archive.open(f"task/{folder}/2.png", "w") as file:
                Image.fromarray(mask).save(file, "PNG")
    assert ell(*bring_back(walk, tmp_path / "task.zip")) == 0
    assert names(tmp_path / "back")["2"][0] == ["sofa"] * 5 + [""] * 25


def test_all_classes_get_colours_of_their_own(tmp_path):
    cvat_files.TaskWriter(tmp_path, ClassList.from_names(f"c{i}" for i in range(255))).close()
    assert len({row["color"] for row in json.loads((tmp_path / "labels.json").read_text())}) == 256


@pytest.mark.parametrize(
    ("shape", "document", "cause"),
    [
        (("a", "point", [[1, 1]]), {"stem": "9"}, "matches no frame"),
        (("a", "point", [[1, 1]]), {"imageWidth": 60}, "label at full size"),
        (("a", "polygon", [[1, 1], [2, 2]]), {}, "three corners"),
        (("a", "mask", [[1, 1], [2, 2]]), {}, "shape 1"),
        (("a", "spline", [[1, 1]]), {}, "shapes.0.shape_type"),
        (("a", "point", [[1e30, 1]]), {}, "shapes.0.points"),
        (("", "point", [[1, 1]]), {}, "class name"),
    ],
)
def test_a_bad_labelme_file_is_named_and_nothing_is_written(walk, capsys, shape, document, cause):
    line = refusal(capsys, *bring_back(walk, draw(walk, shape, **document)))
    assert cause in line and ".json" in line
    assert sorted(path.name for path in walk.parent.iterdir()) == ["drawn", "walk"]


def test_bad_archives_and_folders_are_refused(walk, tmp_path, capsys, monkeypatch):
    assert "in use" in refusal(capsys, "labels", "export", walk, "--to", "cvat", "--out", walk)
    assert "Segmentation mask 1.1" in refusal(capsys, *bring_back(walk, walk))
    assert ell("labels", "export", walk, "--to", "cvat", "--out", tmp_path / "out") == 0
    archive = tmp_path / "out" / "masks.zip"
    monkeypatch.setattr(cvat_files, "MAX_UNPACKED_BYTES", 100)
    assert "export fewer frames" in refusal(capsys, *bring_back(walk, archive))
    archive.write_bytes(archive.read_bytes()[:200])
    assert "cannot be unpacked" in refusal(capsys, *bring_back(walk, archive))


def test_a_name_that_cvat_would_misread_is_refused(walk, tmp_path, capsys):
    (walk / "classes.json").write_text('{"0": "door: red"}')
    assert "rename" in refusal(
        capsys, "labels", "export", walk, "--to", "cvat", "--out", tmp_path / "o"
    )

import csv
import itertools
import json
import shutil
import signal

import numpy as np
import pytest
import yaml
from PIL import Image

from ell_core.classes import ClassList
from ell_core.frame_folder import FrameFolder, FrameFolderWriter
from ell_core.metrics import pixel_accuracy
from ell_experiments.frame_choice import most_useful_frames
from ell_perception import memory
from support.commands import ell, episodes, refusal
from support.worlds import box_world, flat

NAMES = ["floor", "wall", "ceiling", "sofa", "table", "bed", "cabinet"]
OWN_IDS = ClassList(dict(zip([0, 255, 17, 3, 90, 2, 1], NAMES, strict=True)))
CHEAP = ["--backbone", "resnet18"]


@pytest.fixture(scope="module")
def views():
    world = box_world(flat(), image_width=80, image_height=60)
    world.reset(0)
    return [view.in_classes(OWN_IDS) for view in world.random_views(16, seed=1)]


@pytest.fixture(scope="module")
def folder(views, tmp_path_factory):
    path = tmp_path_factory.mktemp("frames")
    writer = FrameFolderWriter(path)
    for index, view in enumerate(views):
        writer.put_annotation(f"{index:02d}", view)
    (path / "base_poses.txt").unlink()
    return path


@pytest.fixture(scope="module")
def run(folder, tmp_path_factory):
    out = tmp_path_factory.mktemp("run")
    assert ell("replay", folder, *CHEAP, "--agent", "uniform", "--every", 2, "--out", out) == 0
    return out


def labelled_frames(out):
    text = (out / episodes(out)[0]["folder"] / "steps.csv").read_text()
    return [int(r["step"]) for r in csv.DictReader(text.splitlines()) if r["action"] == "annotate"]


def test_replay_labels_every_nth_frame_and_scores_on_the_others(run):
    (episode,) = episodes(run)
    assert labelled_frames(run) == list(range(0, 16, 2))
    assert (episode["end_reason"], episode["steps"], episode["coverage"]) == (
        "source_ended",
        16,
        None,
    )
    assert episode["miou"] > 0.5 and episode["explored_m2"] > 10


def test_a_few_labelled_frames_are_all_used_within_the_budget(folder, tmp_path):
    sparse = shutil.copytree(folder, tmp_path / "sparse")
    for path in (sparse / "label").iterdir():
        if int(path.stem) not in (3, 4, 11):
            path.unlink()
    assert ell("replay", sparse, *CHEAP, "--out", tmp_path / "a") == 0
    assert ell("replay", sparse, *CHEAP, "--max-annotations", 2, "--out", tmp_path / "b") == 0
    assert ell("replay", sparse, *CHEAP, "--pick", 1, "--out", tmp_path / "c") == 0
    assert (labelled_frames(tmp_path / "a"), labelled_frames(tmp_path / "b")) == (
        [3, 4, 11],
        [3, 4],
    )
    assert labelled_frames(tmp_path / "c") in ([3], [4], [11])


def test_without_labels_it_maps_and_segments_if_it_has_a_model(folder, run, tmp_path):
    bare = shutil.copytree(folder, tmp_path / "bare", ignore=shutil.ignore_patterns("label"))
    assert ell("replay", bare, "--out", tmp_path / "a") == 0
    assert ell("replay", bare, "--model", run / "model", "--out", tmp_path / "b") == 0
    assert episodes(tmp_path / "a")[0]["explored_m2"] == episodes(run)[0]["explored_m2"]
    sizes = [next((tmp_path / name).glob("*/semantic.ply")).stat().st_size for name in "ab"]
    assert sizes[0] < 2000 < 10_000 < sizes[1]


@pytest.mark.parametrize("source", [".", "rgb"])
def test_segment_writes_the_folders_own_ids(folder, run, tmp_path, source):
    assert ell("segment", folder / source, "--model", run / "model", "--out", tmp_path) == 0
    accuracies = [
        pixel_accuracy(np.asarray(Image.open(tmp_path / f"{r.stem}.png")), OWN_IDS, r.truth)
        for r in FrameFolder(folder)
    ]
    assert np.mean(accuracies) > 0.85


def test_segment_writes_the_ids_of_a_source_that_has_others(views, run, tmp_path):
    theirs = ClassList({1: "Wall", 2: "floor", 3: "robot"})
    truth = views[0].in_classes(theirs)
    FrameFolderWriter(tmp_path / "in").put_annotation("a", truth)
    (tmp_path / "in" / "label" / "a.png").write_text("segmenting reads no label")
    assert ell("segment", tmp_path / "in", "--model", run / "model", "--out", tmp_path / "out") == 0
    predicted = np.asarray(Image.open(tmp_path / "out" / "a.png"))
    assert pixel_accuracy(predicted, theirs, truth) > 0.85
    written = ClassList.from_json(json.loads((tmp_path / "out" / "classes.json").read_text()))
    assert pixel_accuracy(predicted, written, views[0]) > 0.85


def test_segment_does_without_depth_where_no_frame_shows_the_floor(folder, run, tmp_path):
    walls = shutil.copytree(folder, tmp_path / "walls")
    for path in (walls / "depth").iterdir():
        Image.fromarray(np.full((60, 80), 1000, np.uint16)).save(path)
    assert ell("segment", walls, "--model", run / "model", "--out", tmp_path / "out") == 0
    assert len(list((tmp_path / "out").glob("*.png"))) == 16


def test_blank_masks_leave_no_label_to_hold_out(folder, tmp_path):
    drawn = shutil.copytree(folder, tmp_path / "drawn")
    for path in (drawn / "label").iterdir():
        if int(path.stem) not in (3, 11):
            Image.fromarray(np.full((60, 80), OWN_IDS.blank_id, np.uint8)).save(path)
    assert ell("replay", drawn, *CHEAP, "--every", 2, "--out", tmp_path / "out") == 0
    assert labelled_frames(tmp_path / "out") == [3, 11]


def test_frames_past_the_budget_are_scored_on_the_users_own_classes(folder, tmp_path):
    (names := tmp_path / "names.txt").write_text("floor\nwall\n")
    words = ["--classes", names, "--max-annotations", 3, "--out", tmp_path / "out"]
    assert ell("replay", folder, *CHEAP, *words) == 0
    (episode,) = episodes(tmp_path / "out")
    assert set(episode["class_iou"]) == {"floor", "wall"} and episode["miou"] > 0.7


def test_the_settings_name_the_network_that_the_model_brought(folder, run, tmp_path):
    words = ["--model", run / "model", "--max-annotations", 0, "--out", tmp_path]
    assert ell("replay", folder, *words) == 0
    assert yaml.safe_load((tmp_path / "config.yaml").read_text())["backbone"] == "resnet18"


@pytest.mark.parametrize(("owner", "name"), [(memory, "grown"), (FrameFolderWriter, "put")])
def test_ctrl_c_while_a_label_is_stored_loses_nothing(folder, tmp_path, monkeypatch, owner, name):
    original, calls = getattr(owner, name), itertools.count(1)

    def interrupted_the_third_time(*arguments):
        if next(calls) == 3:
            signal.raise_signal(signal.SIGINT)
        return original(*arguments)

    monkeypatch.setattr(owner, name, interrupted_the_third_time)
    assert ell("replay", folder, *CHEAP, "--out", tmp_path) == 130
    (episode,) = episodes(tmp_path)
    kept = [r.truth for r in FrameFolder(tmp_path / episode["folder"] / "annotations")]
    assert all(kept) and len(kept) == len(list(tmp_path.glob("model/labels/*")))


def test_a_label_of_the_wrong_size_is_refused_before_any_is_learned(folder, tmp_path, capsys):
    wrong = shutil.copytree(folder, tmp_path / "wrong")
    Image.new("L", (9, 9)).save(wrong / "label" / "07.png")
    assert "07.png is 9x9" in refusal(capsys, "replay", wrong, *CHEAP, "--out", tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_folder_of_something_else_is_named(folder, tmp_path, capsys):
    assert "has no rgb/" in refusal(capsys, "replay", folder / "depth", "--out", tmp_path)


def test_segment_never_overwrites_images(folder, run, capsys):
    line = refusal(capsys, "segment", folder, "--model", run / "model", "--out", folder / "rgb")
    assert "already holds" in line


def test_picking_skips_repeats_and_blurred_frames(views):
    a, b = views[0].frame, views[5].frame
    blurred = type(a)(**{**vars(a), "rgb": np.full_like(a.rgb, 128)})
    chosen = most_useful_frames(enumerate([blurred, a, a, a, b]), 2)
    assert len(chosen & {1, 2, 3}) == 1 and 4 in chosen

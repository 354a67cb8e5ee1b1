import csv
import shutil

import numpy as np
import pytest
from PIL import Image

from ell_core.classes import ClassList
from ell_core.frame_folder import FrameFolder, FrameFolderWriter
from ell_core.metrics import pixel_accuracy
from ell_experiments.frame_choice import most_useful_frames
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


def test_segment_never_overwrites_images(folder, run, capsys):
    line = refusal(capsys, "segment", folder, "--model", run / "model", "--out", folder / "rgb")
    assert "already holds" in line


def test_picking_skips_repeats_and_blurred_frames(views):
    a, b = views[0].frame, views[5].frame
    blurred = type(a)(**{**vars(a), "rgb": np.full_like(a.rgb, 128)})
    chosen = most_useful_frames(enumerate([blurred, a, a, a, b]), 2)
    assert len(chosen & {1, 2, 3}) == 1 and 4 in chosen

import csv
import re
import signal
import subprocess
import time

import pytest

from ell_core.frame_folder import FrameFolder
from ell_core.map_files import read_map
from ell_experiments.config import RunConfig
from ell_experiments.flags import parse_flags
from ell_perception.config import PerceptionConfig
from ell_perception.perception import Perception
from support.commands import CHEAP, ELL, ell, episodes, refusal
from support.scene_files import write_glb, write_mp3d
from support.worlds import flat

UNIFORM = [*CHEAP, "--agent", "uniform"]


@pytest.fixture(scope="module")
def scene(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scenes") / "<b>flat"
    folder.mkdir()
    write_mp3d(folder, flat())
    return folder


@pytest.fixture(scope="module")
def run(scene, tmp_path_factory):
    out = tmp_path_factory.mktemp("run")
    assert (
        ell("run", "--scene", scene, "--scene", scene, *UNIFORM, "--every", 10, "--out", out) == 0
    )
    return out


def test_the_robot_explores_and_learns(run):
    first = episodes(run)[0]
    assert first["end_reason"] == "explored"
    assert first["coverage"] > 0.9 and first["false_free"] < 0.01
    assert first["annotations"] == len(first["miou_after_annotation"]) == -(-first["steps"] // 10)
    assert first["miou"] > max(0.6, first["miou_after_annotation"][0])
    assert list(first["by_inputs"]) == ["rgbd+memory", "rgbd", "rgb"]


def test_the_run_folder_holds_the_episode(run):
    episode = episodes(run)[0]
    folder = run / episode["folder"]
    rows = list(csv.DictReader((folder / "steps.csv").read_text().splitlines()))
    assert len(rows) == episode["steps"]
    asked = [(float(r["x"]), float(r["y"])) for r in rows if r["action"] == "annotate"]
    stored = [recorded.truth.frame.base.xy_m for recorded in FrameFolder(folder / "annotations")]
    assert stored == [pytest.approx(xy, abs=1e-3) for xy in asked]
    assert read_map(folder / "map.yaml").free_m2 == pytest.approx(episode["explored_m2"])
    assert (folder / "semantic.ply").stat().st_size > 10_000


def test_the_report_needs_no_other_file_and_keeps_names_as_text(run):
    page = (run / "report.html").read_text()
    assert {link[:5] for link in re.findall(r'(?:src|href)="([^#"]+)', page)} == {"data:"}
    assert "&lt;b&gt;flat" in page and "<b>flat" not in page


def test_lifelong_keeps_the_model_and_episodic_repeats_itself(run, tmp_path):
    assert episodes(run)[1]["miou_at_start"] > 0.5
    assert ell("run", "--config", run / "config.yaml", "--episodic", "--out", tmp_path) == 0
    curves = [episode["miou_after_annotation"] for episode in episodes(tmp_path)]
    assert curves == [episodes(run)[0]["miou_after_annotation"]] * 2
    assert episodes(tmp_path)[1]["miou_at_start"] is None


def test_a_scene_without_labels_is_explored_or_refused(tmp_path, capsys):
    bare, out = write_glb(tmp_path / "bare.glb", flat()), tmp_path / "out"
    assert "no labels" in refusal(capsys, "run", "--scene", bare, *UNIFORM, "--out", out)
    assert ell("run", "--scene", bare, "--learner", "none", "--steps", 5, "--out", out) == 0
    (episode,) = episodes(out)
    assert (episode["end_reason"], episode["annotations"], episode["miou"]) == (
        "step_limit",
        0,
        None,
    )


@pytest.mark.parametrize(
    ("words", "reason"),
    [
        (["--scene", "nowhere.glb"], "nowhere.glb"),
        (["--step", "3"], "unknown setting --step: did you mean --step"),
        (["--steps", "many"], "'steps' is 'many'"),
        (["--agent", "psychic"], "unknown agent 'psychic': choose uniform"),
        (["--agent", "no.such:Agent"], "cannot load agent"),
    ],
)
def test_bad_input_gives_one_line_and_leaves_nothing(tmp_path, capsys, words, reason):
    assert reason in refusal(capsys, "run", *words, "--out", tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_settings_file_may_give_one_scene_without_a_list(tmp_path):
    (path := tmp_path / "settings.yaml").write_text("scene: house:1\n")
    assert parse_flags(RunConfig, "ell run", ["--config", str(path)]).scene == ("house:1",)


def test_a_folder_that_holds_a_run_is_left_alone(run, capsys):
    before = {path: path.stat().st_mtime_ns for path in run.rglob("*")}
    assert "already holds a run" in refusal(capsys, "run", "--out", run)
    assert {path: path.stat().st_mtime_ns for path in run.rglob("*")} == before


def test_ctrl_c_leaves_the_map_the_labels_and_the_model(tmp_path):
    words = ["run", "--scene", "houses:val", *UNIFORM, "--every", "2", "--out", tmp_path]
    with subprocess.Popen([*ELL, *words], stderr=subprocess.PIPE, text=True) as process:
        while process.poll() is None and len(list(tmp_path.glob("*/annotations/label/0*"))) < 2:
            time.sleep(0.05)
        process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.communicate()[1]
    assert process.returncode == 130
    (episode,) = episodes(tmp_path)
    folder = tmp_path / episode["folder"]
    assert episode["end_reason"] == "interrupted" and read_map(folder / "map.yaml").free_m2 > 0
    model = Perception(PerceptionConfig(model=tmp_path / "model", same_building=True))
    assert len(model.label_ids()) == len(FrameFolder(folder / "annotations")) >= 2


def test_help_on_labels_lists_both_of_its_commands(capsys):
    assert ell("labels", "--help") == 0
    assert {"export", "import"} == set(
        re.findall(r"^  labels (\w+)", capsys.readouterr().out, re.M)
    )


def test_help_imports_nothing_heavy():
    script = (
        "import sys\nfrom ell_experiments.cli import COMMANDS, main\n"
        "for name in COMMANDS:\n"
        "    try: main([*name.split(), '--help'])\n"
        "    except SystemExit: pass\n"
        "assert not {'numpy', 'torch'} & set(sys.modules)"
    )
    shown = subprocess.run([ELL[0], "-c", script], capture_output=True, text=True, check=True)
    assert "--max-annotations N" in shown.stdout

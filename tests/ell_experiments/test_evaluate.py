import csv
import shutil
from pathlib import Path

import pytest

from ell_core.files import read_yaml
from ell_experiments.evaluation import table_files
from ell_experiments.evaluation.config import EvaluateConfig
from ell_experiments.evaluation.intervals import estimate, paired_difference
from ell_experiments.evaluation.protocol import Protocol
from ell_experiments.evaluation.results import Result, Results
from ell_experiments.evaluation.tables import MEASURES, Row, Table
from support.commands import CHEAP, ell, episodes
from support.scene_files import write_mp3d
from support.worlds import Box, flat

EXAMPLES = Path(__file__).parents[2] / "examples"
WALK = [*CHEAP, "--steps", 24, "--every", 8]


def read_table(path):
    rows = csv.DictReader(path.read_text().splitlines())
    return {(row["method"], row["setup"], row["inputs"]): row for row in rows}


@pytest.fixture(scope="module")
def scenes(tmp_path_factory):
    folders = [tmp_path_factory.mktemp("flat") for _ in range(2)]
    write_mp3d(folders[0], flat())
    write_mp3d(folders[1], [*flat(), Box((3, 3.9), (0, 0.6), (0, 1.1), "fireplace")])
    return folders


@pytest.fixture(scope="module")
def evaluation(scenes, tmp_path_factory):
    """The output folder and the command. A user's own agent joins through an entry point."""
    out, site = tmp_path_factory.mktemp("evaluation"), tmp_path_factory.mktemp("site")
    shutil.copy(EXAMPLES / "busy_view_agent.py", site)
    (info := site / "mine-1.0.dist-info").mkdir()
    (info / "METADATA").write_text("Name: mine\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[ell.agents]\nbusy = busy_view_agent:BusyView\n")
    words = ["evaluate", *WALK, "--scene", *scenes, "--agents", "uniform", "oracle", "busy"]
    words += ["--val-scene", scenes[0], "--train-scene", scenes[1], "--pretrain-views", 3]
    words += ["--orders", 1, "--oracle-sweep", 0.5, "--out", out]
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(site)
        assert ell(*words) == 0
        yield out, words


def test_it_writes_every_table_and_figure(evaluation):
    out, _ = evaluation
    for stem in ("table1", "table2", "oracle_sweep", "pretraining"):
        assert read_table(out / f"{stem}.csv") and "tabular" in (out / f"{stem}.tex").read_text()
    assert (out / "figure3_rgb.png").exists() and (out / "figure4-6_oracle.png").exists()
    assert (out / "report.html").read_text().count("<img") == 3
    table = read_table(out / "table1.csv")
    assert float(table["busy", "lifelong", "rgb"]["labels"]) >= 1
    uniform = table["uniform", "episodic", "rgb"]
    assert (uniform["labels"], uniform["labels scenes"]) == ("3.0", "2")
    assert (uniform["mIoU at 5"], uniform["mIoU at 5 scenes"]) == ("", "0")


def test_a_shared_walk_gives_what_a_run_of_its_own_gives(evaluation, scenes, tmp_path):
    assert ell("run", *WALK, "--scene", *scenes, "--agent", "oracle", "--out", tmp_path) == 0
    row = read_table(evaluation[0] / "table1.csv")["oracle", "lifelong", "rgbd+memory"]
    alone = episodes(tmp_path)
    assert float(row["labels"]) == estimate(e["annotations"] for e in alone).mean
    assert float(row["final mIoU"]) == pytest.approx(
        estimate(e["miou"] for e in alone).mean, abs=0.02
    )


def test_it_redoes_only_what_is_missing_and_can_do_so_on_ray(evaluation):
    out, words = evaluation
    before = read_table(out / "table1.csv")["uniform", "lifelong", "rgb"]
    config = EvaluateConfig.parse(read_yaml(out / "evaluation.yaml") | {"out": out})
    method = Protocol(config).main[1]
    for index in range(2):
        Results(out).path(method, index).unlink()
    kept = {path: path.stat().st_mtime_ns for path in out.glob("results/*/*.json")}
    assert ell(*words, "--ray-address", "local") == 0
    assert {path: path.stat().st_mtime_ns for path in kept} == kept
    after = read_table(out / "table1.csv")["uniform", "lifelong", "rgb"]
    assert float(after["final mIoU"]) == pytest.approx(float(before["final mIoU"]), abs=0.02)


def test_the_paper_preset_and_the_splits_that_go_with_a_test_split():
    config = EvaluateConfig.parse({"preset": "paper", "scene": ["mp3d:test"], "out": "x"})
    assert (config.learner, config.planner, config.inputs) == ("paper", "paper", "rgb")
    assert (config.val_scene, config.train_scene) == (("mp3d:val",), ("mp3d:train",))


def test_measures_against_a_worked_example():
    summary = {"steps": 100, "explored_m2": 20.0}
    curve = [0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6]
    result = Result("a", summary, [0, 9, 19, 29, 39, 49], [1, 3, 5, 8, 10, 12], 25, {"rgb": curve})
    values = [measure(result, "rgb") for measure in MEASURES.values()]
    assert values == [2, 0.2, pytest.approx(0.35), None, 0.5, None, None, 0.6, 6]


def test_intervals_are_students_and_skip_missing_scenes():
    assert estimate([1, None, 2, 3]) == (2, pytest.approx(4.3027 / 3**0.5, rel=1e-4), 3)
    assert paired_difference([5, 9, None], [4, 8, 1]) == (1, 0, 2)


def test_names_stay_text_in_spreadsheets_and_latex():
    table = Table("t", "T", ["labels"], [Row(("=1+1_\\x", "episodic", "rgb"), [estimate([1])])])
    assert "\n'=1+1" in table_files.as_csv(table)
    assert r"=1+1\_\textbackslash{}x & episodic" in table_files.as_latex(table)

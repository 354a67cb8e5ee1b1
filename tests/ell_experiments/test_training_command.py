import shutil
import subprocess
import time

import numpy as np
import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from ell_core.actions import Action
from ell_core.tensor_files import read_header, read_tensors
from ell_experiments.training import imitation
from ell_experiments.training.checkpoint import sole_use
from ell_experiments.training.config import TrainConfig
from ell_experiments.training.player import Episode
from ell_policy.network import PolicyNetwork
from ell_policy.policy_files import read_policy
from ell_policy.summary import CHANNELS, GRID_CELLS, SUMMARY_SIZE, Cells
from support.commands import ELL, ell, episodes, refusal
from support.policies import random_policy
from support.scene_files import write_glb, write_mp3d
from support.worlds import flat

SMALL = ["--image-width", 32, "--image-height", 32]
NINE_LAYERS = ["--learner", "paper", "--backbone", "nine_layer", "--paper-max-iterations", 2]
POINT_GOAL = ["--preset", "paper", "--no-sees-images", "--ppo-steps", 0, "--val-episodes", 0]


@pytest.fixture(scope="module")
def scene(tmp_path_factory):
    return write_mp3d(tmp_path_factory.mktemp("flat"), flat())


@pytest.fixture(scope="module")
def trained(scene, tmp_path_factory):
    """The default recipe in miniature: the folder, and the command without it."""
    words = ["train", "--scene", scene, "--val-scene", scene, *SMALL, *NINE_LAYERS, "--workers", 1]
    words += ["--steps", 20, "--rollout-steps", 20, "--imitation-steps", 40, "--ppo-steps", 20]
    out = tmp_path_factory.mktemp("training")
    assert ell(*words, "--out", out) == 0
    return out, words


def logged(out):
    events = EventAccumulator(str(out / "tensorboard")).Reload()
    return {tag: events.Scalars(tag) for tag in events.Tags()["scalars"]}


def steps_done(out):
    return read_header(out / "checkpoint.safetensors")["progress"]["steps"]


def test_it_logs_and_leaves_a_policy_that_runs(trained, scene, tmp_path):
    out, _ = trained
    wanted = {"ppo/kl", "ppo/entropy", "episode/labels", "validation/miou", "imitation/worth_loss"}
    terms = ("miou_gain", "label_price", "low_accuracy", "progress", "goal")
    assert wanted | {f"reward/{term}" for term in terms} <= set(logged(out))
    run = ["run", "--scene", scene, *SMALL, *NINE_LAYERS, "--steps", 5, "--out", tmp_path]
    assert ell(*run, "--agent", "ppo", "--policy", out, "--label-price", 1e-6) == 0
    assert episodes(tmp_path)[0]["annotations"] == 3


def test_imitation_teaches_the_appraiser_where_the_stake_is(tmp_path):
    rng, network = np.random.default_rng(0), PolicyNetwork(TrainConfig().design)
    cells = np.zeros((600, CHANNELS, GRID_CELLS, GRID_CELLS), np.float16)
    doubtful = rng.random(cells[:, 0].shape) < rng.random((600, 1, 1)) / 4
    cells[:, Cells._fields.index("uncertainty")] = 2 * doubtful
    stakes = np.float16(doubtful * 0.02)
    widths = {"goal": (2,), "summary": (SUMMARY_SIZE,), "miou": (1,), "memory": (), "value": ()}
    steps = {key: np.zeros((600, *width), np.float32) for key, width in widths.items()}
    steps |= {"reward": steps["value"], "action": steps["value"], "allowed": np.ones((600, 4))}
    steps |= {"cells": cells, "stakes": stakes, "worth": stakes.sum((1, 2), "f4") * 0.005}
    learner = imitation.Imitation(network, TrainConfig(), tmp_path, 0)
    learner.update([Episode(steps, 0, True, {})], rng)
    states = {key: torch.tensor(steps[key][None, :50]) for key in ("cells", "summary", "goal")}
    with torch.no_grad():
        guessed = network.appraiser.log_stakes(states["cells"][0]).exp()
        _, log_worth = network.outputs(network(states, network.blank_memory())[0])
    assert guessed[doubtful[:50]].mean() > 20 * guessed[~doubtful[:50]].mean()
    assert 0.01 * log_worth.exp().ravel().numpy() == pytest.approx(steps["worth"][:50], abs=0.002)


def test_ppo_alone_raises_the_return_from_a_random_start(scene, tmp_path):
    words = ["train", "--scene", scene, *SMALL, *POINT_GOAL, "--planner", "views", "--workers", 1]
    words += ["--memory-size", 16, "--steps", 32, "--rollout-steps", 192, "--discount", 0.8]
    words += ["--learning-rate", 0.005, "--pretraining-steps", 2304, "--out", tmp_path]
    assert ell(*words) == 0
    returns = [event.value for event in logged(tmp_path)["episode/return"]]
    assert np.mean(returns[-3:]) > 1.5 * np.mean(returns[:3]) > 0


def test_imitation_teaches_a_policy_to_steer(scene, tmp_path, monkeypatch):
    monkeypatch.setattr(imitation, "PASSES", 200)  # in place of more episodes
    monkeypatch.setattr(imitation, "MAX_WORTH", 0.01)  # with no label, every view has the most
    words = ["train", "--scene", scene, *SMALL, *NINE_LAYERS, "--steers", "--no-sees-summary"]
    words += ["--max-annotations", 0, "--steps", 100, "--rollout-steps", 200, "--workers", 1]
    words += ["--imitation-steps", 400, "--ppo-steps", 0, "--val-episodes", 0, "--out", tmp_path]
    assert ell(*words) == 0
    network = read_policy(tmp_path)
    for bearing_rad, move in ((1.5, Action.LEFT), (-1.5, Action.RIGHT)):
        state = {"goal": [1.2, bearing_rad], "price": [0.01], "allowed": [1, 1, 1, 0]}
        state = {key: np.float32(values) for key, values in state.items()}
        assert network.step(state, network.blank_memory())[0].argmax() == move


def test_workers_die_with_a_killed_training_and_it_resumes_on_ray(scene, tmp_path, capsys):
    pytest.importorskip("ray")
    words = ["train", "--scene", scene, *SMALL, *POINT_GOAL, "--steps", 10, "--rollout-steps", 20]
    words += ["--pretraining-steps", 400, "--out", tmp_path]
    with subprocess.Popen(
        [*ELL, *map(str, words), "--workers", "2"], stdout=subprocess.PIPE
    ) as job:
        while not ((tmp_path / "checkpoint.safetensors").exists() and steps_done(tmp_path)):
            assert job.poll() is None
            time.sleep(0.01)
        job.kill()
        job.communicate()  # returns once the workers, which share the pipe, are gone too
    killed_at = steps_done(tmp_path)["pretraining"]
    assert killed_at < 400
    assert ell(*words, "--ray-address", "local", "--workers", 2) == 0
    assert f"resuming at step {killed_at}" in capsys.readouterr().err
    assert [event.step for event in logged(tmp_path)["episode/return"]] == [*range(20, 401, 20)]
    assert read_tensors(tmp_path / "checkpoint.safetensors")[0]["adam.0.step"] >= 20


def test_a_loss_that_is_not_a_number_stops_it_and_spares_the_checkpoint(trained, tmp_path, capsys):
    out = shutil.copytree(trained[0], tmp_path / "copy")
    before = {path: path.read_bytes() for path in out.glob("*.safetensors")}
    assert ell(*trained[1], "--out", out, "--ppo-steps", 40, "--learning-rate", 1e30) == 2
    assert "last good checkpoint is kept" in capsys.readouterr().err
    assert {path: path.read_bytes() for path in before} == before
    assert ell(*trained[1], "--out", out, "--ppo-steps", 40) == 0
    assert steps_done(out) == {"imitation": 40, "ppo": 40}


def test_what_does_not_fit_is_refused_with_the_cause(trained, tmp_path, capsys):
    out, words = trained

    def refused(*more):
        return refusal(capsys, *words, *more)

    assert "memory_size 32, not 64" in refused("--out", out, "--memory-size", 64)
    papers = random_policy(tmp_path / "paper.safetensors")
    assert "has sees_images True" in refused("--out", tmp_path / "a", "--policy", papers)
    assert "--steers" in refused("--out", tmp_path / "a", "--pretraining")
    with sole_use(out):
        assert "is running" in refused("--out", out)
    cut = shutil.copytree(out, tmp_path / "cut") / "checkpoint.safetensors"
    cut.write_bytes(cut.read_bytes()[:-9])
    assert "cut off" in refused("--out", cut.parent)
    bare = ["train", "--scene", write_glb(tmp_path / "bare.glb", flat()), "--workers", 1]
    assert "has no labels" in refusal(capsys, *bare, "--out", tmp_path / "b")

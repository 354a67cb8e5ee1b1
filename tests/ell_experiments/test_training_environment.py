import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from ell_core.actions import Action
from ell_core.metrics import top_class_miou
from ell_experiments.training.config import TrainConfig
from ell_experiments.training.environment import LifelongEnv, Task
from support.scene_files import write_mp3d
from support.worlds import flat


@pytest.fixture(scope="module")
def make(tmp_path_factory):
    scene = str(write_mp3d(tmp_path_factory.mktemp("flat"), flat()))
    small = {"scene": [scene], "image_width": 32, "image_height": 32}
    cheap = {"preset": "paper", "paper_max_iterations": 2, "mapper": "paper"}

    def make(task=Task.FULL, **settings):
        return LifelongEnv(TrainConfig.parse(small | cheap | settings), task)

    return make


def test_it_passes_gymnasiums_checker_and_shows_the_papers_state(make):
    env = make(sees_summary=True)
    check_env(env, skip_render_check=True)
    state, _ = env.reset(seed=0)
    assert {state[key].shape for key in ("image", "segmentation", "propagated")} == {(127, 127, 3)}
    assert state["depth"].shape == (127, 127) and env.action_space.n == 4
    seen = env.loop.observation
    assert state["goal"] == pytest.approx(seen.frame.base.polar(seen.plan.local_goal_xy_m))


def test_a_label_pays_its_gain_in_miou_less_its_price(make):
    env = make(label_price=0.02, learner="fast")
    env.reset(seed=0)
    state, reward, _, _, info = env.step(Action.ANNOTATE)
    model = env.loop.perception
    guesses = [model.segment(view.frame) for view in env.reference]
    miou = top_class_miou(guesses, model.classes, env.reference)
    assert miou > 0
    assert reward == pytest.approx(0.99 * (miou - 0.02 + 0.01) + 0.01 * info["terms"]["goal"])
    assert state["propagated"].any() and not state["allowed"][Action.ANNOTATE]
    env.step(Action.ANNOTATE)
    assert env.loop.observation.labels_used == 1


def test_the_accuracy_reward_is_a_switch(make):
    env = make(accuracy_reward=False)
    env.reset(seed=0)
    assert env.step(Action.ANNOTATE)[4]["terms"]["low_accuracy"] == 0


def test_a_time_limit_truncates_and_an_explored_building_ends(make):
    def ending(steps):
        env = make(Task.POINT_GOAL, steps=steps, sees_images=False, planner="views")
        env.reset(seed=0)
        while not any(flags := env.step(env.loop.observation.plan.follow)[2:4]):
            pass
        return flags

    assert ending(3) == (False, True)
    assert ending(2000) == (True, False)


def test_pretraining_shows_true_labels_and_has_no_annotate(make):
    env = make(Task.POINT_GOAL, image_width=127, image_height=127)
    state, _ = env.reset(seed=0)
    truth = env.loop.truth()
    assert np.array_equal(state["segmentation"], truth.classes.palette()[truth.labels])
    assert np.array_equal(state["propagated"], state["segmentation"])
    env.step(Action.ANNOTATE)
    assert env.loop.observation.labels_used == 0


def test_spinning_earns_nothing_once_the_room_has_been_seen(make):
    env = make(Task.POINT_GOAL, sees_images=False)
    env.reset(seed=0)
    laps = [sum(env.step(Action.LEFT)[1] for _ in range(24)) for _ in range(3)]
    assert laps[2] == 0


def test_without_global_exploration_the_goal_is_hidden_and_new_ground_pays(make):
    env = make(Task.POINT_GOAL, global_exploration=False, sees_images=False)
    env.reset(seed=0)
    steps = [env.step(env.loop.observation.plan.follow) for _ in range(40)]
    assert not any(state["goal"].any() for state, *_ in steps)
    assert {reward for _, reward, *_ in steps} == {0, 0.5}


@pytest.mark.parametrize(("episodic", "kept"), [(False, [0, 1, 0]), (True, [0, 0, 0])])
def test_the_segmenter_is_reset_on_schedule(make, episodic, kept):
    env, trained = make(episodes_per_life=2, episodic=episodic), []
    for seed in (0, None, None):
        env.reset(seed=seed)
        trained.append(env.loop.perception.trained)
        env.step(Action.ANNOTATE)
    assert trained == kept


def test_the_paper_preset_is_the_papers_recipe():
    config = TrainConfig(preset="paper")
    assert (config.learner, config.backbone, config.image_width) == ("paper", "nine_layer", 127)
    assert (config.episodes_per_scene, config.steps, config.episodes_per_life) == (4, 500, 10)
    assert config.pretraining and config.pretraining_steps == config.ppo_steps == 10**6
    assert (config.learning_rate, config.exploration_weight) == (3e-4, 0.01)
    assert config.imitation_steps == 0 and not config.sees_summary

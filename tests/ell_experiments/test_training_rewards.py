import math

import numpy as np
import pytest

from ell_core.actions import Action
from ell_core.classes import MPCAT40
from ell_core.config import RobotConfig
from ell_core.frame import resize_nearest
from ell_core.grid import OCCUPIED, OccupancyGrid
from ell_core.pose import Pose
from ell_experiments.training.player import Episode
from ell_experiments.training.ppo import with_advantages
from ell_experiments.training.rewards import GoalReward, GroundReward, full_reward, perception_terms
from ell_experiments.training.teacher import Teacher
from support.worlds import Box, box_world, room

OPEN = OccupancyGrid(np.zeros((160, 160), np.int8), (0.0, 0.0), 0.05)


def test_equation_1_term_by_term():
    terms = perception_terms(miou_before=0.30, miou_after=0.35, price=0.01, accuracy=0.69)
    assert terms == pytest.approx({"miou_gain": 0.05, "label_price": -0.01, "low_accuracy": 0.01})
    assert perception_terms(0.3, 0.35, 0.01, accuracy=0.7)["low_accuracy"] == 0
    assert perception_terms(0.3, 0.35, 0.01, accuracy=None)["low_accuracy"] == 0


def test_equation_2_term_by_term():
    def terms(before, after):
        return GoalReward(RobotConfig()).terms(OPEN, (4, 2), before, after)

    assert terms((1, 2), (1.25, 2)) == pytest.approx({"progress": 0.25, "goal": 0})
    assert terms((1.25, 2), (1, 2)) == pytest.approx({"progress": -0.25, "goal": 0})
    assert terms((2.9, 2), (3.15, 2)) == pytest.approx({"progress": 0.25, "goal": 1})


def test_distances_go_round_walls():
    cells = OPEN.cells.copy()
    cells[:60, 70] = OCCUPIED  # at x = 3.5, up to y = 3
    walled = OccupancyGrid(cells, (0.0, 0.0), 0.05)
    along_the_wall = GoalReward(RobotConfig()).terms(walled, (3.9, 2), (3.1, 2), (3.1, 2.25))
    assert along_the_wall["progress"] == pytest.approx(0.25, abs=0.04)
    assert along_the_wall["goal"] == 0  # though it is 0.84 m away as the crow flies


def test_the_mix():
    terms = {**perception_terms(0.30, 0.35, 0.01, 0.5), "progress": 0.25, "goal": 1.0}
    assert full_reward(terms, 0.01) == pytest.approx(0.01 * 1.25 + 0.99 * 0.05)


@pytest.mark.parametrize("reward", [GoalReward(RobotConfig()), GroundReward()])
def test_circling_in_and_out_of_a_goal_earns_nothing_after_the_first_lap(reward):
    ring = [
        (3.1 + math.cos(i * math.tau / 24), 3.1 + math.sin(i * math.tau / 24)) for i in range(24)
    ]

    def lap(goal):
        steps = zip(ring, ring[1:] + ring[:1], strict=True)
        return sum(sum(reward.terms(OPEN, goal, *step).values()) for step in steps)

    assert lap((4.5, 3)) >= 0.999
    assert lap((4.5, 3)) == pytest.approx(0, abs=1e-9)
    assert lap((4.55, 3.1)) == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize(("terminated", "last"), [(True, 2.0), (False, 2.0 + 0.5 * 10)])
def test_only_a_time_limit_keeps_the_value_of_what_follows(terminated, last):
    steps = {"action": np.zeros(2), "reward": np.float32([1, 2]), "value": np.float32([3, 4])}
    targets = with_advantages(Episode(steps, 10.0, terminated, {}), discount=0.5)["value_target"]
    first = 1 + 0.5 * 4 + 0.5 * 0.95 * (last - 4)
    assert targets.ravel() == pytest.approx([first, last])


def test_the_teacher_values_the_best_view_of_a_mistake_until_it_is_labelled():
    world = box_world(
        [*room(6, 6), Box((5, 6), (2, 4), (0, 1), "sofa")], image_width=64, image_height=64
    )
    frame = world.reset(0, start=Pose.planar(2, 3, math.radians(90)))
    reference, sofa, wall = world.reference_views(), MPCAT40.id_of("sofa"), MPCAT40.id_of("wall")
    guesses = [np.where(view.labels == sofa, wall, view.labels) for view in reference]
    teacher = Teacher(reference, guesses, MPCAT40)
    for _ in range(6):  # turning until the sofa is straight ahead
        teacher.see(frame)
        frame, _ = world.step(Action.RIGHT)
    stakes = teacher.see(frame)
    on_sofa = resize_nearest(world.truth().labels, *stakes.shape) == sofa
    assert stakes[on_sofa].sum() > 0.8 * stakes.sum() > 0
    teacher.labelled(guesses, MPCAT40)
    assert not teacher.see(frame).any()
    out_of_view, *_, half_in_view, _, _, in_full_view, labelled = teacher.worths()
    assert out_of_view == pytest.approx(0, abs=1e-6) == labelled
    assert 0 < half_in_view < 0.7 * in_full_view
    assert 0.2 < in_full_view < 0.3  # the sofa is one of four classes, and its IoU is 0

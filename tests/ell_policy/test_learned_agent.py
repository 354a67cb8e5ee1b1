from dataclasses import replace

import numpy as np
import pytest
import torch

from ell_core.actions import Action
from ell_core.classes import MPCAT40
from ell_core.errors import InputError
from ell_core.frame import Frame
from ell_core.pose import Pose
from ell_core.tensor_files import pack, read_tensors
from ell_policy.agents import make_agent
from ell_policy.config import AgentConfig
from ell_policy.design import PolicyDesign
from ell_policy.network import PolicyNetwork
from ell_policy.policy_files import BUNDLED
from ell_policy.pricing import Purse
from ell_policy.senses import Senses
from ell_policy.sightings import Sightings
from ell_policy.summary import CHANNELS, GRID_CELLS, SUMMARY_SIZE, Cells, Summariser
from support.policies import observation_of, random_policy
from support.worlds import box_world, flat


def turn_on_the_spot(width=64, height=48):
    world = box_world(flat(), image_width=width, image_height=height)
    world.reset(0, start=Pose.planar(3, 2.4, 0))
    return [world.step(Action.LEFT) and world.truth() for _ in range(24)]


@pytest.fixture(scope="module")
def views():
    return turn_on_the_spot()


def actions(agent, views, uncertainty=0.5, seed=0, **fields):
    agent.reset(seed)
    taken = []
    for step, view in enumerate(views):
        counts = {"step": step, "labels_used": taken.count(Action.ANNOTATE)}
        novelty = min(1.0, 2 * uncertainty)
        seen = observation_of(view.frame, view.labels, uncertainty, novelty, **counts, **fields)
        taken.append(agent.act(seen))
    return taken


def test_the_network_is_the_papers():
    shapes = [
        tuple(p.shape) for n, p in PolicyNetwork(PolicyDesign()).named_parameters() if "weight" in n
    ]
    goal, image = [(64, 2), (128, 64)], [(32, 10, 8, 8), (64, 32, 4, 4), (64, 64, 3, 3), (512, 64)]
    assert shapes[:-1] == [*goal, *image, (4 * 256, 640), (4 * 256, 256), (4, 256)]


def test_batches_of_sequences_give_what_single_steps_do(views):
    design = PolicyDesign(sees_summary=True)
    network, senses = PolicyNetwork(design), Senses(design, AgentConfig())
    states = [senses.read(observation_of(v.frame, v.labels, 0.5, 1), True) for v in views[:6]]
    batch = {
        k: torch.tensor(np.array([s[k] for s in states])).unflatten(0, (2, 3)) for k in states[0]
    }
    features, memories = network(batch, network.blank_memory(2))
    memory = network.blank_memory()
    for step, state in enumerate(states[3:]):
        _, single, memory = network.step(state, memory)
        assert torch.allclose(single, features[1, step], atol=1e-5)
    assert torch.allclose(memory[0], memories[1], atol=1e-5)


def test_a_steering_policy_repeats_for_a_seed_and_never_drives_into_an_obstacle(views, tmp_path):
    agent = make_agent(AgentConfig(agent="ppo", policy=random_policy(tmp_path / "p.safetensors")))
    free = actions(agent, views)
    assert not agent.follows_planner and Action.FORWARD in free
    assert actions(agent, views) == free != actions(agent, views, seed=1)
    assert Action.FORWARD not in actions(agent, views, blocked=True)


@pytest.mark.parametrize("name", ["ppo", "uncertainty"])
def test_it_asks_less_when_sure_or_when_labels_are_dear(views, name):
    def labels(uncertainty=0.5, **settings):
        agent = make_agent(AgentConfig(agent=name, **settings))
        taken = actions(agent, views, uncertainty)
        assert agent.follows_planner and set(taken) <= {Action.LEFT, Action.ANNOTATE}
        return taken.count(Action.ANNOTATE)

    assert labels(label_price=0.0005) >= labels() > labels(label_price=1) == 0
    assert labels(uncertainty=0.001) == 0
    assert labels(label_price=0.0005, max_annotations=20) <= 20


@pytest.mark.parametrize("name", ["ppo", "uncertainty"])
def test_an_untrained_model_asks_about_photos_without_depth(views, name):
    blank = np.full_like(views[0].labels, -1)
    photos = [replace(view, frame=Frame.from_photo(view.frame.rgb)) for view in views]
    agent = make_agent(AgentConfig(agent=name))
    agent.reset(0)
    seen = [observation_of(photo.frame, blank, 1, 1, step=i) for i, photo in enumerate(photos)]
    assert Action.ANNOTATE in map(agent.act, seen)


def test_dear_labels_do_not_leave_a_model_with_none(views):
    agent = make_agent(AgentConfig(agent="ppo", label_price=0.05))
    blank = np.full_like(views[0].labels, -1)
    seen = [observation_of(view.frame, blank, 1, 1, step=i) for i, view in enumerate(views)]
    assert Action.ANNOTATE in map(agent.act, seen)


def test_the_summary_ignores_image_size_and_class_ids(views):
    def summaries(views, first_id):
        summariser = Summariser()
        seen = (observation_of(v.frame, v.labels + np.int16(first_id), 0.3, 1) for v in views)
        return np.array([np.append(*summariser.summarise(observation)) for observation in seen])

    small = summaries(views, 0)
    assert small.shape == (24, CHANNELS * GRID_CELLS**2 + SUMMARY_SIZE)
    assert summaries(views, 200) == pytest.approx(small)
    assert np.abs(summaries(turn_on_the_spot(256, 192), 0) - small).mean() < 0.05


def test_a_label_marks_the_guess_before_it_unless_it_has_yet_to_come(views):
    frame, truth = views[0].frame, views[0].labels
    guess = np.full_like(truth, MPCAT40.id_of("sofa"))

    def error_of_sofas(label, novelty):
        summariser, before = Summariser(), observation_of(frame, guess, 0.5, 1)
        summariser.summarise(before)
        percept = replace(before.percept(), propagated=label, novelty=novelty)
        cells, _ = summariser.summarise(replace(before, labels_used=1, percept=lambda: percept))
        return Cells(*cells).class_error.mean()

    assert error_of_sofas(guess, 0) < error_of_sofas(truth, 1) < error_of_sofas(truth, 0)
    assert error_of_sofas(truth, 1) == error_of_sofas(guess, 1)


def test_a_late_label_counts_as_given_but_marks_no_guess_of_another_view(views):
    summariser, truth = Summariser(), views[2].labels
    for step, novelty in enumerate((1, 1, 0.3)):
        seen = observation_of(views[step].frame, truth, 0.5, novelty, labels_used=min(step, 1))
        percept = replace(seen.percept(), propagated=truth)
        cells = Cells(*summariser.summarise(replace(seen, percept=lambda p=percept: p))[0])
        assert (cells.class_labelled.max() > 0) == (step == 2)
        assert np.ptp(cells.class_error) == 0


def test_flicker_is_the_share_of_a_surfaces_views_in_which_its_guess_changed():
    sightings = Sightings()
    points_m = np.array([[[0.0, 0, 0], [-3, 2, 1], [np.nan] * 3]])
    for guess in ([1, 1, 1], [1, 2, 2], [1, 1, 1]):
        flicker, count = sightings.add(points_m, np.int16([guess]))
    assert flicker.tolist() == [[0, 0.5, 0]] and count.tolist() == [[2, 2, 0]]


def test_a_tight_budget_raises_the_price_until_waiting_has_not_paid(views):
    def price(purse, step, labels_used):
        seen = observation_of(views[0].frame, views[0].labels, 0, 0)
        return purse.price(replace(seen, step=step, labels_used=labels_used))

    assert price(Purse(AgentConfig(max_annotations=1000)), 0, 0) == 0.01
    tight = Purse(AgentConfig(max_annotations=4))
    first, later, last = (price(tight, step, 0) for step in (0, 40, 400))
    assert first > later > last == 0.01
    assert price(tight, 401, 1) == first


def test_the_bundled_policy_is_small_and_has_a_card():
    assert BUNDLED.stat().st_size < 10e6
    steps = read_tensors(BUNDLED)[1]["steps"]
    card = BUNDLED.with_name("CARD.md").read_text()
    assert all(f"{count:,}" in card for count in steps.values())


def test_bad_weights_are_refused_with_the_cause(tmp_path):
    tensors, header = read_tensors(BUNDLED)
    poisoned = {name: array * np.nan for name, array in tensors.items()}
    files = {
        "cut off": BUNDLED.read_bytes()[:-10],
        "damaged": b"\x80\x04N.",
        "not a policy": pack(tensors),
        "newer": pack(tensors, **header | {"format": 99}),
        "do not fit": pack(tensors, design=header["design"] | {"memory_size": 7}),
        "not numbers": pack(poisoned, **header),
    }
    for cause, content in files.items():
        (tmp_path / "policy.safetensors").write_bytes(content)
        with pytest.raises(InputError, match=cause):
            make_agent(AgentConfig(agent="ppo", policy=tmp_path))
    with pytest.raises(InputError, match="missing"):
        make_agent(AgentConfig(agent="ppo", policy=tmp_path / "absent"))

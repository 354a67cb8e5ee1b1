"""The learned agent against uniform labelling with as many labels, uncertainty and the oracle."""

from __future__ import annotations

import shutil
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple

from pydantic import Field

from ell_core.errors import InputError
from ell_core.files import write_json
from ell_core.metrics import top_class_miou
from ell_experiments.bench.measure import Measurement, SuiteSettings
from ell_experiments.config import LoopConfig
from ell_experiments.console import console
from ell_experiments.episode_log import EpisodeLog
from ell_experiments.evaluation.intervals import Estimate, estimate, paired_difference
from ell_experiments.evaluation.protocol import settings_key
from ell_experiments.evaluation.results import FORMAT, read_versioned
from ell_experiments.evaluation.visit import Visitor, visit
from ell_perception.perception import Perception
from ell_policy.agents import make_agent
from ell_policy.config import PAPER_PRICE
from ell_sim_bridge.scenes import expand_scenes, open_world
from ell_sim_bridge.world import World

SETUPS = ("episodic", "lifelong")
MATCHED = {"uniform": 1, "uniform, twice the labels": 2}
"""Uniform agents, by how many times the learned agent's labels they get in each scene."""
RESULTS_FILE = "results.json"
QUICK = {"backbone": "resnet18", "image_width": 48, "image_height": 48, "steps": 12}


class Settings(SuiteSettings):
    """By default on the first scenes of houses:test, with the default learner."""

    scene_count: int = Field(4, ge=1)
    """How many of the scenes are visited, in order."""
    inputs: Literal["rgb", "rgbd", "rgbd+memory"] | None = None
    """What the learner's predictions may use."""
    image_px: int = Field(256, ge=16, le=4096)
    """Width and height of the camera's image."""
    label_price: float = Field(PAPER_PRICE, gt=0, le=1)
    """What a label costs the ppo and uncertainty agents."""
    policy: Path | None = None
    """Weights in place of the bundled ones."""
    rival_policy: Path | None = None
    """Other weights to set beside them, such as a training's after_imitation.safetensors."""
    double_uniform: bool = True
    """Also run uniform with twice the labels."""
    keep: Path | None = None
    """A folder for results and models, from which the same command carries on after a stop."""


class Result(NamedTuple):
    """Of one agent in one scene."""

    miou: float
    labels: int
    steps: int
    explored: float
    """As a share of what the path follower, never asking, has mapped after as many steps."""


Results = Mapping[tuple[str, str], Sequence[Result]]
"""By agent and setup, a result for each scene."""


def run(settings: Settings) -> Iterator[Measurement]:
    config = LoopConfig(
        scene=settings.scene or ("houses:test",),
        inputs=settings.inputs,
        image_width=settings.image_px,
        image_height=settings.image_px,
        label_price=settings.label_price,
        policy=settings.policy,
    ).replace(**QUICK if settings.quick else {})
    agents: dict[str, dict[str, Any]] = {n: {"agent": n} for n in ("ppo", "uncertainty", "oracle")}
    if settings.rival_policy:
        agents["rival policy"] = {"agent": "ppo", "policy": settings.rival_policy}
    contest = Contest(config, agents, MATCHED if settings.double_uniform else {"uniform": 1})
    if settings.keep:
        contest.resume(settings.keep)
    scenes = expand_scenes(config)[: 2 if settings.quick else settings.scene_count]
    for scene in scenes[contest.played :]:
        with open_world(scene, config) as world:
            contest.play(world)
        if settings.keep:
            contest.save(settings.keep)
        last = {" ".join(key): results[-1] for key, results in contest.results.items()}
        scores = (f"{name} {result.miou:.2f}/{result.labels}" for name, result in last.items())
        console.print(f"{scene} (mIoU/labels): {', '.join(scores)}")
    yield from measurements(contest.results)


class Contest:
    """Every agent in both setups, each with a model of its own. `agents` must include `ppo`."""

    def __init__(
        self,
        config: LoopConfig,
        agents: Mapping[str, Mapping[str, Any]],
        matched: Mapping[str, int],
    ) -> None:
        self._config, self._agents, self._matched = config, agents, matched
        self.results: dict[tuple[str, str], list[Result]] = {
            (name, setup): [] for name in (*agents, *matched) for setup in SETUPS
        }
        self._models = {
            key: Perception(config.replace(episodic=key[1] == "episodic")) for key in self.results
        }
        self._identity = f"{settings_key(config.model_dump(mode='json'))} {agents} {matched}"

    @property
    def played(self) -> int:
        return len(self.results["ppo", "episodic"])

    def save(self, folder: Path) -> None:
        """The results come last, and name the models by their count, so a kill loses one scene."""
        for number, key in enumerate(self.results):
            if key[1] == "lifelong":
                self._models[key].save(folder / f"after_{self.played}" / str(number))
        results = list(self.results.values())
        saved = {"format": FORMAT, "settings": self._identity, "results": results}
        write_json(folder / RESULTS_FILE, saved)
        shutil.rmtree(folder / f"after_{self.played - 1}", ignore_errors=True)

    def resume(self, folder: Path) -> None:
        if not (folder / RESULTS_FILE).exists():
            return
        saved = read_versioned(folder / RESULTS_FILE)
        if saved["settings"] != self._identity:
            raise InputError(f"{folder} holds results for other settings: choose another --keep")
        for number, (key, rows) in enumerate(zip(self.results, saved["results"], strict=True)):
            self.results[key] += [Result(*row) for row in rows]
            if key[1] == "lifelong":
                model = folder / f"after_{len(rows)}" / str(number)
                self._models[key] = Perception(self._config.replace(model=model))

    def play(self, world: World) -> None:
        """Uniform goes second, once it is known how many labels it is to spend."""
        logs = self._visit(world, {(n, s): own for n, own in self._agents.items() for s in SETUPS})
        moves = [step for step in logs["oracle", "episodic"].steps if step.action != "annotate"]
        matched = {}
        for setup in SETUPS:
            for name, factor in self._matched.items():
                labels = factor * len(logs["ppo", setup].places)
                steps = min(len(moves) + labels, self._config.steps)
                matched[name, setup] = uniform_spending(labels, steps)
        logs |= self._visit(world, matched)
        reference = world.reference_views()
        for key, log in logs.items():
            model = self._models[key]
            predictions = model.probe([view.frame for view in reference]).segment()
            # The follower's own last step, unless the agent ended before it.
            same = min(len(log.steps), len(moves)) - 1
            explored = log.steps[same].explored_m2 / moves[same].explored_m2
            miou = top_class_miou(predictions, model.classes, reference)
            self.results[key].append(Result(miou, len(log.places), len(log.steps), explored))

    def _visit(
        self, world: World, entrants: Mapping[tuple[str, str], Mapping[str, Any]]
    ) -> dict[tuple[str, str], EpisodeLog]:
        configs = {key: self._config.replace(**own) for key, own in entrants.items()}
        visitors = [Visitor(c, make_agent(c), self._models[key], ()) for key, c in configs.items()]
        return dict(zip(entrants, visit(world, visitors), strict=True))


def uniform_spending(labels: int, steps: int) -> dict[str, Any]:
    """Settings with which the uniform agent spreads exactly `labels` over an episode's `steps`."""
    return {"agent": "uniform", "every": max(1, steps // max(labels, 1)), "max_annotations": labels}


def measurements(results: Results) -> Iterator[Measurement]:
    def column(name: str, setup: str, field: str) -> list[float]:
        return [getattr(result, field) for result in results[name, setup]]

    for name, setup in results:
        case = f"{name}, {setup}"
        yield _row("final mIoU", case, estimate(column(name, setup, "miou")))
        yield _row("labels", case, estimate(column(name, setup, "labels")))
        if name == "ppo":
            explored = estimate(column(name, setup, "explored"))
            yield _row("share of the follower's coverage", case, explored)
        else:
            lead = paired_difference(column("ppo", setup, "miou"), column(name, setup, "miou"))
            yield _row("lead of ppo in mIoU", f"over {case}", lead)
    for name in ("ppo", "uncertainty", "oracle"):
        counts = list(zip(*(column(name, setup, "labels") for setup in SETUPS), strict=True))
        saved = [1 - lifelong / episodic if episodic else None for episodic, lifelong in counts]
        yield _row("share of labels saved when lifelong", name, estimate(saved))
        yield _row("the same, past the first building", name, estimate(saved[1:]))
        gain = paired_difference(column(name, "lifelong", "miou"), column(name, "episodic", "miou"))
        yield _row("mIoU gained when lifelong", name, gain)


def _row(feature: str, case: str, found: Estimate) -> Measurement:
    interval = "" if found.half_width is None else f"+-{found.half_width:.2g} at 95%, "
    value = float("nan") if found.mean is None else found.mean
    return Measurement(feature, case, value, f"{interval}{found.scenes} scenes")

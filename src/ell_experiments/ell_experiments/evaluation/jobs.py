"""Splitting an evaluation into jobs, and doing one. Each episode is kept as soon as it ends."""

from __future__ import annotations

import shutil
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ell_core.files import write_json
from ell_core.metrics import top_class_miou
from ell_core.seeds import episode_seed
from ell_experiments.episode_log import EpisodeLog
from ell_experiments.evaluation.protocol import Method
from ell_experiments.evaluation.results import FORMAT, Result, Results
from ell_experiments.evaluation.showcase import Showcase
from ell_experiments.evaluation.visit import Visitor, visit
from ell_experiments.pretrain import pretrain
from ell_perception.perception import Perception
from ell_policy.agents import make_agent
from ell_sim_bridge.scenes import open_world


@dataclass(frozen=True)
class Job:
    """Methods that visit the same scenes together, one scene after another."""

    methods: tuple[Method, ...]
    indices: tuple[int, ...]

    @property
    def episodes(self) -> int:
        return len(self.methods) * len(self.indices)


def plan_jobs(methods: Sequence[Method], results: Results, workers: int) -> list[Job]:
    """What is left to do, largest job first.

    Methods that follow the planner through the same scenes go together, since they share the walk
    and the network's features. Jobs are split up only as far as it takes to occupy the workers.
    """
    groups: dict[object, list[Method]] = defaultdict(list)
    for method in methods:
        follows = make_agent(method.config).follows_planner
        if results.missing(method):
            groups[method.config.scene if follows else method.key].append(method)
    jobs = [
        Job(tuple(group), tuple(sorted({i for method in group for i in results.missing(method)})))
        for group in groups.values()
    ]
    while len(jobs) < workers and (divisible := [job for job in jobs if _halves(job)]):
        largest = max(divisible, key=lambda job: job.episodes)
        jobs.remove(largest)
        jobs += _halves(largest)
    return sorted(jobs, key=lambda job: -job.episodes)


def _halves(job: Job) -> list[Job]:
    methods = tuple(sorted(job.methods, key=lambda method: method.config.episodic))
    if methods[0].config.episodic and (half := len(job.indices) // 2):
        return [Job(methods, job.indices[:half]), Job(methods, job.indices[half:])]
    if half := len(methods) // 2:
        return [Job(methods[:half], job.indices), Job(methods[half:], job.indices)]
    return []


def do_job(job: Job, results: Results) -> None:
    for index in job.indices:
        if methods := [m for m in job.methods if index in results.missing(m)]:
            _visit_scene(methods, index, results)


def _visit_scene(methods: list[Method], index: int, results: Results) -> None:
    scenes = methods[0].config.scene
    visitors = [_visitor(method, index, results) for method in methods]
    with open_world(scenes[index], methods[0].config) as world:
        logs = visit(world, visitors)
    for method, visitor, log in zip(methods, visitors, logs, strict=True):
        if isinstance(visitor.labels, Showcase):
            visitor.labels.save(results.path(method, index, ".npz"), log)
        if not method.config.episodic and index + 1 < len(scenes):
            model = results.path(method, index, "_model")
            shutil.rmtree(model, ignore_errors=True)  # left by a run that was killed just here
            visitor.perception.save(model)
        results.write(method, index, _result(log, visitor.inputs))
        shutil.rmtree(results.path(method, index - 1, "_model"), ignore_errors=True)


def _visitor(method: Method, index: int, results: Results) -> Visitor:
    """A lifelong model always comes from disk, so a resumed evaluation gives the same figures."""
    config = method.config
    if index and not config.episodic:
        config = config.replace(
            model=results.path(method, index - 1, "_model"), same_building=False
        )
    perception = Perception(config)
    labels = Showcase(perception) if index == len(config.scene) - 1 else None
    return Visitor(config, make_agent(config), perception, _shown_inputs(perception), labels)


def _shown_inputs(perception: Perception) -> list[str]:
    """The method's own inputs, and the image alone, which is all that the paper uses."""
    return list(dict.fromkeys([perception.inputs_available[-1], "rgb"]))


def _result(log: EpisodeLog, inputs: Sequence[str]) -> Result:
    places = log.places.values()
    return Result(
        scene=log.scene,
        summary={k: v for k, v in log.summary().items() if not k.endswith("seconds")},
        label_steps=[place.step for place in places],
        label_areas_m2=[place.explored_m2 for place in places],
        floor_m2=log.floor_truth.free_m2 if log.floor_truth else 0.0,
        mious={
            name: [log.mious.get(name, {}).get(n, 0.0) for n in range(len(places) + 1)]
            for name in inputs
        },
    )


def do_pretraining(method: Method, scenes: Sequence[str], views: int, path: Path) -> None:
    """Section 4.3: train on other buildings, then score the test scenes with no label from them."""
    config = method.config
    perception = pretrain(config, scenes, views)
    mious: dict[str, list[float]] = defaultdict(list)
    for scene in sorted(config.scene):
        with open_world(scene, config) as world:
            world.reset(episode_seed(config.seed, world.name))
            reference = world.reference_views()
            perception.begin_building(world.name, world.classes)
        probe = perception.probe([view.frame for view in reference])
        for inputs in _shown_inputs(perception):
            mious[inputs].append(
                top_class_miou(probe.segment(inputs), perception.classes, reference)
            )
    write_json(path, {"format": FORMAT, "mious": mious})

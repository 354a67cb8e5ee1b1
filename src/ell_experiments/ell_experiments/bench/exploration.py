"""Exploration: floor covered, steps taken and collisions, beside the paper's planner."""

from __future__ import annotations

import statistics
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ell_core.actions import EndReason
from ell_core.grid import FREE
from ell_core.metrics import coverage, false_free
from ell_experiments.bench.measure import Measurement, SuiteSettings
from ell_experiments.config import LoopConfig
from ell_experiments.loop import Walk
from ell_sim_bridge.scenes import expand_scenes, open_world
from ell_sim_bridge.world import World

TARGET_COVERAGE = 0.95


class Settings(SuiteSettings):
    """The runs to make. The scenes are `houses:test` unless given."""

    planners: tuple[Literal["views", "paper"], ...] = ("views", "paper")
    """The planners to run. The paper's is stopped at 95% coverage."""
    noise: bool = False
    """Add the errors of a real camera and base."""
    steps: int = 6000
    """The step limit of one run."""
    seed: int = 0
    """Picks the start poses, as in `ell run`."""


@dataclass(frozen=True)
class _Run:
    steps: int
    steps_to_target: int | None
    collisions: int
    explored: bool
    coverage: float
    false_free: float


def run(settings: Settings) -> Iterator[Measurement]:
    config = LoopConfig(
        scene=settings.scene or ("house:0" if settings.quick else "houses:test",),
        noise=settings.noise,
        seed=settings.seed,
        steps=20 if settings.quick else settings.steps,
    )
    runs: dict[str, list[_Run]] = {planner: [] for planner in settings.planners}
    for scene in expand_scenes(config):
        with open_world(scene, config) as world:
            for planner in settings.planners:
                runs[planner].append(_explore(config.replace(planner=planner), world))
                yield from _rows(planner, world.name, runs[planner][-1])
    if "views" in runs:
        yield from _summary(runs["views"])
    if len(runs) == 2:
        yield from _comparison(runs["views"], runs["paper"])


def _explore(config: LoopConfig, world: World) -> _Run:
    walk, truth = Walk(config, world), world.floor_truth()
    floor_xy_m = truth.centre_xy_m(np.argwhere(truth.cells == FREE))
    enough_m2 = TARGET_COVERAGE * truth.free_m2
    steps_to_target, collisions = None, 0
    while not walk.plan.finished and walk.moves < config.steps:
        walk.move(walk.plan.follow)
        collisions += walk.result is not None and walk.result.bumped
        may_be_there = steps_to_target is None and walk.map_state.explored_m2 >= enough_m2
        if may_be_there and np.mean(walk.map_state.grid.at(floor_xy_m) == FREE) >= TARGET_COVERAGE:
            steps_to_target = walk.moves
            if config.planner == "paper":
                break
    grid, explored = walk.map_state.grid, walk.plan.finished is EndReason.EXPLORED
    shares = coverage(grid, truth), false_free(grid, truth)
    return _Run(walk.moves, steps_to_target, collisions, explored, *shares)


def _rows(planner: str, scene: str, one: _Run) -> Iterator[Measurement]:
    if one.steps_to_target is not None:
        yield Measurement(f"{planner}: to 95% coverage", scene, one.steps_to_target, "steps")
    if planner == "views" or one.steps_to_target is None:
        ending = "to its own end" if one.explored else "stuck or cut off after"
        yield Measurement(f"{planner}: {ending}", scene, one.steps, "steps")
        yield Measurement(f"{planner}: coverage", scene, 100 * one.coverage, "%")
        yield Measurement(f"{planner}: false free", scene, 100 * one.false_free, "%")


def _summary(runs: list[_Run]) -> Iterator[Measurement]:
    case, steps = f"{len(runs)} scenes", [one.steps for one in runs]
    coverages = [100 * one.coverage for one in runs]
    collisions = sum(one.collisions for one in runs)
    for feature, value, unit in (
        ("ended by itself", sum(one.explored for one in runs), "scenes"),
        ("mean steps", statistics.mean(steps), "steps"),
        ("most steps", max(steps), "steps"),
        ("mean coverage", statistics.mean(coverages), "%"),
        ("least coverage", min(coverages), "%"),
        ("most false free", 100 * max(one.false_free for one in runs), "%"),
        ("collisions", 100 * collisions / max(sum(steps), 1), "per 100 steps"),
    ):
        yield Measurement(f"views: {feature}", case, value, unit)


def _comparison(views: list[_Run], paper: list[_Run]) -> Iterator[Measurement]:
    """Runs that never reach the target are counted apart, and left out of the ratios."""
    for planner, runs in (("views", views), ("paper", paper)):
        short = sum(one.steps_to_target is None for one in runs)
        yield Measurement(f"{planner}: never at 95%", f"{len(runs)} scenes", short, "scenes")
    pairs = [
        (ours.steps_to_target, theirs.steps_to_target)
        for ours, theirs in zip(views, paper, strict=True)
        if ours.steps_to_target and theirs.steps_to_target
    ]
    if pairs:
        case, (ours_steps, paper_steps) = f"{len(pairs)} scenes", np.transpose(pairs)
        feature = "steps to 95%, views over paper"
        yield Measurement(f"{feature}: mean", case, float(np.mean(ours_steps / paper_steps)), "x")
        yield Measurement(f"{feature}: totals", case, ours_steps.sum() / paper_steps.sum(), "x")

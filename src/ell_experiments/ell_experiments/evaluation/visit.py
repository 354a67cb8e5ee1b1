"""Several agents visit one world. Those that follow the planner share one walk through it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache

from ell_core.actions import Action
from ell_core.errors import ConfigError
from ell_experiments.bookkeeper import Bookkeeper
from ell_experiments.config import LoopConfig
from ell_experiments.episode_log import EpisodeLog
from ell_experiments.interrupt import Interrupt
from ell_experiments.labels import LabelSource
from ell_experiments.loop import Loop, Walk
from ell_experiments.runner import play, require_labels
from ell_perception.perception import Perception
from ell_policy.agent import Agent
from ell_sim_bridge.world import World


@dataclass(frozen=True)
class Visitor:
    """An agent with its own model. All visitors of one world have the same walking settings."""

    config: LoopConfig
    agent: Agent
    perception: Perception
    inputs: Sequence[str]
    """What to score after each label, the visitor's own inputs first."""
    labels: LabelSource | None = None


def visit(world: World, visitors: Sequence[Visitor]) -> list[EpisodeLog]:
    """One episode for each visitor, exactly as it would go alone. Writes nothing."""
    followers = [i for i, visitor in enumerate(visitors) if visitor.agent.follows_planner]
    parties = [followers, *([i] for i in range(len(visitors)) if i not in followers)]
    reference_views = cache(world.reference_views)  # asked for after the walk picks the storey
    logs: dict[int, EpisodeLog] = {}
    for party in filter(None, parties):
        walk = Walk(visitors[party[0]].config, world)
        floor_truth = world.floor_truth()
        for i in party:
            reference = reference_views() if visitors[i].inputs else ()
            logs[i] = EpisodeLog(world.name, reference, floor_truth, world.source)
        walking = [_moves(walk, visitors[i], logs[i]) for i in party]
        while walking:
            walking = [moves for moves in walking if next(moves, None) is not None]
    return [logs[i] for i in range(len(visitors))]


def _moves(walk: Walk, visitor: Visitor, log: EpisodeLog) -> Iterator[Action]:
    """Plays the episode, pausing before each move so that the others can finish at this pose."""
    config, agent, perception = visitor.config, visitor.agent, visitor.perception
    require_labels(config, walk.world, agent, by_person=False)
    perception.begin_building(walk.world.name, walk.world.classes)
    loop = Loop(config, walk, perception, labels=visitor.labels, reveal_truth=agent.needs_truth)
    bookkeeper = Bookkeeper(log, perception, visitor.inputs)
    for action in play(loop, agent, log, bookkeeper, Interrupt()):
        if action is Action.ANNOTATE:
            continue
        if agent.follows_planner and action is not walk.plan.follow:
            raise ConfigError(
                f"agent '{config.agent}' chose its own move: set follows_planner = False in it"
            )
        yield action
    if loop.end_reason is None:
        raise KeyboardInterrupt
    log.end(loop.end_reason, walk.map_state.grid)

"""`ell run`: episodes in simulated worlds, in one process."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from ell_core.actions import Action, EndReason
from ell_experiments.bookkeeper import Bookkeeper
from ell_experiments.config import LoopConfig, RunConfig
from ell_experiments.episode_log import EpisodeLog
from ell_experiments.interrupt import Interrupt
from ell_experiments.loop import Loop, Walk
from ell_experiments.session import Session, open_session
from ell_policy.agent import Agent
from ell_policy.agents import make_agent, refuse_unlabelled
from ell_sim_bridge.scenes import expand_scenes, open_world
from ell_sim_bridge.world import World


def run(config: RunConfig) -> list[dict[str, Any]]:
    """Explore the scenes in order and write the run folder. Returns the episodes' summaries."""
    scenes = expand_scenes(config)
    agent = make_agent(config, learns=config.learner != "none")
    with open_session(config) as session:
        for scene in scenes:
            with session.interrupt.at_once():
                world = open_world(scene, config)
            with world:
                require_labels(config, world, agent, by_person=config.labels == "human")
                if _record_episode(config, session, world, agent) is EndReason.INTERRUPTED:
                    break
    return session.recorder.episodes


def require_labels(config: LoopConfig, world: World, agent: Agent, *, by_person: bool) -> None:
    if world.classes is None:
        refuse_unlabelled(world.name, agent, simulated=config.learner != "none" and not by_person)


def play(
    loop: Loop, agent: Agent, log: EpisodeLog, bookkeeper: Bookkeeper, interrupt: Interrupt
) -> Iterator[Action]:
    """Let the agent act until the episode ends or is stopped. Yields each action beforehand."""
    agent.reset(loop.walk.seed)
    log.stage_seconds = loop.clock.seconds
    with suppress(KeyboardInterrupt):
        while True:
            with loop.clock("scoring"):
                bookkeeper.update()
            seen = loop.observation
            with interrupt.at_once():
                if not loop.labels.watch(seen.frame, loop.walk.map_state, seen.plan):
                    return
                if loop.end_reason:
                    loop.labels.finish_episode()
                    return
            with loop.clock("agent"):
                action = agent.act(seen)
            yield action
            seen = loop.step(action)
            log.add_step(seen.frame, seen.result, loop.walk.map_state.explored_m2)


def _record_episode(config: RunConfig, session: Session, world: World, agent: Agent) -> EndReason:
    perception = session.perception
    task = session.progress.add_task(world.name, total=config.steps, status="preparing")
    perception.begin_building(world.name, world.classes)
    walk = Walk(config, world)
    loop = Loop(config, walk, perception, labels=session.labels, reveal_truth=agent.needs_truth)
    reference = world.reference_views() if world.classes and session.scored_inputs else ()
    log = session.recorder.begin_episode(world.name, reference, world.floor_truth(), world.source)
    bookkeeper = Bookkeeper(log, perception, session.scored_inputs)
    try:
        for _ in play(loop, agent, log, bookkeeper, session.interrupt):
            session.progress.update(task, advance=1, status=log.status())
    finally:
        reason = loop.end_reason or EndReason.INTERRUPTED
        session.progress.remove_task(task)
        session.end_episode(log, bookkeeper, reason, loop.walk.map_state.grid)
    return reason

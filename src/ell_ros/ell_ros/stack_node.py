"""What every node of the stack is built on: settings, a working thread, episodes, a heartbeat.

Callbacks only store what arrives. The work is done on the node's own thread, which takes the newest
of it, so a slow stage builds no backlog and may block on a service.
"""

from __future__ import annotations

import json
import threading
import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Generic, TypeVar

from ell_interfaces.msg import Episode, NodeStatus
from rclpy.node import Node
from rclpy.publisher import Publisher, PublisherEventCallbacks
from rclpy.qos import QoSProfile
from rclpy.subscription import SubscriptionEventCallbacks
from std_msgs.msg import String

from ell_ros import qos
from ell_ros.config import NodeConfig
from ell_ros.listener import Listener
from ell_ros.parameters import declare_settings

C = TypeVar("C", bound=NodeConfig)

HEARTBEAT_S = 0.1
"""A robot has to halt within half a second of a node's death."""
LOCKSTEP_HEARTBEAT_S = 1.0


class Stopping(BaseException):
    """Raised out of a wait when the node is told to stop."""


class StackNode(Node, Generic[C]):
    """A subclass creates its topics and services in `__init__`, and overrides some hooks."""

    def __init__(self, name: str, config_class: type[C], **options: Any) -> None:
        super().__init__(name, automatically_declare_parameters_from_overrides=True, **options)
        self.config, self._other_settings = declare_settings(self, config_class)
        self.statuses: dict[str, NodeStatus] = {}
        """The latest from each node of the stack, this one included."""
        self.episode: Episode | None = None
        """The event that started the episode under way."""
        self.error: BaseException | None = None
        self.ready = False
        self.stopping = threading.Event()
        self.listener, self._deaf = Listener(self), threading.Event()
        self._waiters: dict[threading.Condition, Callable[[], object]] = {}
        self._waiters_lock = threading.RLock()
        self._events: deque[Episode] = deque()
        self._sequence = 0
        self._closing_thread: threading.Thread | None = None
        self._stage_seconds: defaultdict[str, float] = defaultdict(float)

    def prepare(self) -> None:
        """Hook: the slow part of starting. The run waits for it."""

    def begin_episode(self, event: Episode) -> None:
        """Hook: no action is asked for until it returns."""

    def end_episode(self, event: Episode) -> None:
        """Hook: the next episode waits for it."""

    def has_work(self) -> bool:
        """Hook: whether `work` has something to do. Asked whenever a message arrives."""
        return False

    def work(self) -> None:
        """Hook: deal with what has arrived."""

    def close(self) -> None:
        """Hook: the last call, however the run ended. Callbacks still run."""

    def run(self) -> None:
        """Follow the bridge's events, and work in between. A bridge overrides this."""
        while True:
            self.wait_until(lambda: self._events or self.has_work())
            if not self._events:
                self.work()
            elif self._events[0].event == Episode.FINISHED:
                self._sequence = self._events[0].sequence
                return
            else:
                self._follow(self._events.popleft())

    def advertise(self, kind: type, topic: str, profile: QoSProfile) -> Publisher:
        """Without rclpy's default event handlers, which its executor pays for on every message."""
        events = PublisherEventCallbacks(use_default_callbacks=False)
        return self.create_publisher(kind, topic, profile, event_callbacks=events)

    def listen(
        self, kind: type, topic: str, store: Callable[[Any], object], profile: QoSProfile
    ) -> None:
        """For `__init__` only. `store` must be quick, and is followed by `notify`."""
        self.listener.add_subscription(kind, topic, store, profile)

    def subscribe(
        self, kind: type, topic: str, store: Callable[[Any], object], profile: QoSProfile
    ) -> None:
        """A dearer `listen`, on the executor's thread, for a topic that is found later."""

        def callback(message: Any) -> None:
            store(message)
            self.notify()

        events = SubscriptionEventCallbacks(use_default_callbacks=False)
        self.create_subscription(kind, topic, callback, profile, event_callbacks=events)

    def notify(self) -> None:
        """Wake those in `wait_until` whose wait is over. Asking costs less than waking them all."""
        with self._waiters_lock:
            for waiter, is_over in self._waiters.items():
                if is_over():
                    waiter.notify()

    def wait_until(self, condition: Callable[[], object], timeout_s: float | None = None) -> bool:
        """False if time ran out. Raises `Stopping` if the node is to stop, except in `close`.

        Whichever thread calls `notify` evaluates `condition`, so it must be quick.
        """
        closing = threading.current_thread() is self._closing_thread

        def is_over() -> object:
            return (self.stopping.is_set() and not closing) or condition()

        waiter = threading.Condition(self._waiters_lock)
        with waiter:
            self._waiters[waiter] = is_over
            try:
                met = waiter.wait_for(is_over, timeout_s)
            finally:
                del self._waiters[waiter]
        if self.stopping.is_set() and not closing:
            raise Stopping
        return bool(met)

    @contextmanager
    def timed(self, stage: str, weight: int = 1) -> Iterator[None]:
        """Charge a stage in the episode's summary; a weight of -1 takes a part out again."""
        start_s = time.perf_counter()
        try:
            yield
        finally:
            self._stage_seconds[stage] += weight * (time.perf_counter() - start_s)

    def report(self) -> None:
        """Publish this node's status."""
        status = NodeStatus(
            node=self.get_name(),
            sequence=self._sequence,
            stopping=self.stopping.is_set(),
            settings_json=self.config.model_dump_json(),
            other_settings=self._other_settings,
            stage_seconds_json=json.dumps(dict(self._stage_seconds)),
        )
        self._status.publish(status)

    def confirm(self, event: Episode) -> None:
        """Tell the others that this node has dealt with an event."""
        self._sequence = event.sequence
        if event.event == Episode.STARTED:
            self._stage_seconds.clear()
        self.report()

    def start(self) -> threading.Thread:
        """Called by the host. Returns the working thread, which ends once the node has closed."""
        self.listen(Episode, "episode", self._events.append, qos.LATCHED)
        heartbeat = self.advertise(String, "heartbeat", qos.HEARTBEAT)
        # DDS announces a node's endpoints in the order of their making. These come last, so that
        # two nodes that have heard each other are connected on every topic.
        self._status = self.advertise(NodeStatus, "node_status", qos.LATCHED)
        self.listen(NodeStatus, "node_status", self._store_status, qos.LATCHED_QUEUE)
        self._listening = self.spawn(lambda: self.listener.listen(self.notify, self._deaf))
        self.spawn(lambda: self._beat(heartbeat))
        return self.spawn(self._live)

    def spawn(self, target: Callable[[], object]) -> threading.Thread:
        """Run `target` on a thread of its own, as `guard` does."""
        thread = threading.Thread(target=self.guard, args=(target,), daemon=True)
        thread.start()
        return thread

    def guard(self, target: Callable[[], object]) -> None:
        """Call `target`. If it fails, the node stops with its error."""
        try:
            target()
        except Stopping:
            pass
        except Exception as error:
            self.stop(error)

    def stop(self, error: BaseException | None = None) -> None:
        self.error = self.error or error
        self.stopping.set()
        self.notify()

    def stop_listening(self) -> threading.Thread:
        """Called by the host. Returns the thread that has to end before the node is destroyed."""
        self._deaf.set()
        return self._listening

    def _live(self) -> None:
        self.guard(self.prepare)
        if not self.stopping.is_set():
            self.ready = True
            self.notify()
            self.report()
            self.guard(self.run)
        self.stop()
        self._closing_thread = threading.current_thread()
        self.guard(self.close)
        if self.ready:
            self.report()

    def _follow(self, event: Episode) -> None:
        if event.event == Episode.STARTED:
            self.wait_until(lambda: self.statuses.keys() >= set(event.nodes))
            self.begin_episode(event)
            self.episode = event
        elif self.episode is not None:
            self.end_episode(event)
            self.episode = None
        self.confirm(event)

    def _store_status(self, status: NodeStatus) -> None:
        self.statuses = {**self.statuses, status.node: status}  # other threads iterate over it

    def _beat(self, heartbeat: Publisher) -> None:
        """On the wall clock and its own thread, so that no paused clock or work stops it."""
        period_s = LOCKSTEP_HEARTBEAT_S if self.config.lockstep else HEARTBEAT_S
        while not self.stopping.wait(period_s):
            heartbeat.publish(String(data=self.get_name()))

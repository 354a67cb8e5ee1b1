"""Receiving a fixed set of topics without rclpy's executor.

That executor rebuilds its wait set over all of a node's entities, in Python, twice a message. Over
six nodes that costs more than a step's own work. This loop is that of `rclpy.wait_for_message`.
"""

from __future__ import annotations

import threading
from collections.abc import Callable
from typing import Any

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.node import Node
from rclpy.qos import QoSProfile
from rclpy.subscription import Subscription, SubscriptionEventCallbacks

_WAIT_NS = 100_000_000


class _NotForExecutors(ReentrantCallbackGroup):
    def can_execute(self, entity: Any) -> bool:
        return False


class Listener:
    """Runs its subscriptions' callbacks, one at a time, on the thread that calls `listen`."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._group = _NotForExecutors()
        self._subscriptions: list[Subscription] = []

    def add(
        self, kind: type, topic: str, callback: Callable[[Any], object], profile: QoSProfile
    ) -> None:
        """Before `listen` only."""
        events = SubscriptionEventCallbacks(use_default_callbacks=False)
        subscription = self._node.create_subscription(
            kind,
            topic,
            lambda message: callback(message),  # rclpy cannot inspect a built-in method
            profile,
            callback_group=self._group,
            event_callbacks=events,
        )
        self._subscriptions.append(subscription)

    def listen(self, after_batch: Callable[[], None], closed: threading.Event) -> None:
        subscriptions, context = self._subscriptions, self._node.context
        wait_set = rclpy_implementation.WaitSet(len(subscriptions), 0, 0, 0, 0, 0, context.handle)
        while subscriptions and not closed.is_set():
            wait_set.clear_entities()
            for subscription in subscriptions:
                wait_set.add_subscription(subscription.handle)
            wait_set.wait(_WAIT_NS)
            ready = wait_set.get_ready_entities("subscription")
            for each in subscriptions:
                if each.handle.pointer in ready and (
                    taken := each.handle.take_message(each.msg_type, False)
                ):
                    each.callback(taken[0])
            if ready:
                after_batch()

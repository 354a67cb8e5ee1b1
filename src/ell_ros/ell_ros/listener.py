"""Receiving a fixed set of topics, requests and responses without rclpy's executor.

That executor rebuilds its wait set over all of a node's entities, in Python, twice a message. Over
six nodes that costs more than a step's own work. This loop is that of `rclpy.wait_for_message`.
"""

from __future__ import annotations

import threading
from collections.abc import Callable
from functools import partial
from typing import Any

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.client import Client
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.node import Node
from rclpy.qos import QoSProfile
from rclpy.subscription import SubscriptionEventCallbacks

_WAIT_NS = 100_000_000
_KINDS = ("subscription", "client", "service")

Respond = Callable[[Any], None]
"""Sends a request's response. Any thread may call it."""


class _NotForExecutors(ReentrantCallbackGroup):
    def can_execute(self, entity: Any) -> bool:
        return False


class Listener:
    """Runs callbacks, one at a time, on the thread that calls `listen`. Add everything before."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._group = _NotForExecutors()
        self._takers: dict[str, dict[Any, Callable[[], None]]] = {kind: {} for kind in _KINDS}
        """By kind of entity, then by its handle."""

    def add_subscription(
        self, kind: type, topic: str, callback: Callable[[Any], object], profile: QoSProfile
    ) -> None:
        events = SubscriptionEventCallbacks(use_default_callbacks=False)
        handle = self._node.create_subscription(
            kind, topic, _unused, profile, callback_group=self._group, event_callbacks=events
        ).handle

        def take() -> None:
            if taken := handle.take_message(kind, False):
                callback(taken[0])

        self._takers["subscription"][handle] = take

    def add_client(self, kind: Any, name: str, callback: Callable[[int, Any], object]) -> Client:
        """`callback` gets a request's sequence number and its response."""
        client = self._node.create_client(kind, name, callback_group=self._group)

        def take() -> None:
            header, response = client.handle.take_response(kind.Response)
            if header is not None:
                callback(header.request_id.sequence_number, response)

        self._takers["client"][client.handle] = take
        return client

    def add_service(self, kind: Any, name: str, callback: Callable[[Any, Respond], object]) -> None:
        """`callback` gets a request, and may respond after it has returned."""
        service = self._node.create_service(kind, name, _unused, callback_group=self._group)

        def take() -> None:
            request, header = service.handle.service_take_request(kind.Request)
            if header is not None:
                callback(request, partial(service.send_response, header=header))

        self._takers["service"][service.handle] = take

    def listen(self, after_batch: Callable[[], None], closed: threading.Event) -> None:
        subscriptions, clients, services = (len(self._takers[kind]) for kind in _KINDS)
        wait_set = rclpy_implementation.WaitSet(
            subscriptions, 0, 0, clients, services, 0, self._node.context.handle
        )
        entities = [
            (getattr(wait_set, f"add_{kind}"), handle)
            for kind in _KINDS
            for handle in self._takers[kind]
        ]
        takers = {h.pointer: take for kind in _KINDS for h, take in self._takers[kind].items()}
        while not closed.is_set():
            wait_set.clear_entities()
            for add, handle in entities:
                add(handle)
            wait_set.wait(_WAIT_NS)
            ready = {pointer for kind in _KINDS for pointer in wait_set.get_ready_entities(kind)}
            if ready:
                for pointer, take in takers.items():
                    if pointer in ready:
                        take()
                after_batch()


def _unused(_: Any) -> None:
    """rclpy wants a callback, though no executor will call it."""

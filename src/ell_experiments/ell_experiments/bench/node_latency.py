"""Times a paused simulation's services and topics from a node of its own."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import rclpy
from ell_interfaces import msg, srv
from nav_msgs.msg import OccupancyGrid
from sensor_msgs.msg import Image
from std_srvs.srv import Trigger

from ell_core.errors import EllError
from ell_experiments.bench.measure import seconds
from ell_ros import qos
from ell_ros.host import init_ros
from ell_ros.messages import stamp_of

TOPICS = {"rgb": Image, "map": OccupancyGrid, "action": msg.Action}


def measure(
    namespace: str, count: int, is_alive: Callable[[], bool]
) -> Iterator[tuple[str, list[float]]]:
    """Milliseconds by feature, about `count` of each."""
    init_ros()
    node = rclpy.create_node("bench", namespace=namespace)

    def spin_until(condition: Callable[[], object]) -> None:
        while not condition():
            if not is_alive():
                raise EllError("the nodes ended early: run sim_lifelong to see why")
            rclpy.spin_once(node, timeout_sec=0.1)

    def caller(kind: Any, name: str, **fields: Any) -> Callable[[], Any]:
        client = node.create_client(kind, name)
        spin_until(client.service_is_ready)

        def call() -> Any:
            future = client.call_async(kind.Request(**fields))
            spin_until(future.done)
            return future.result()

        return call

    def timings(call: Callable[[], Any], times: int = count) -> list[float]:
        return [1000 * seconds(call) for _ in range(times)]

    percept = caller(srv.GetPercept, "get_percept")
    spin_until(lambda: not percept().error.code)
    yield "service get_model", timings(caller(srv.GetModel, "get_model"))
    yield "service annotate, until refined", timings(caller(srv.Annotate, "annotate"), 3)
    yield "service get_percept, of a view already segmented", timings(percept)
    frame = caller(srv.GetTruth, "truth")().views[0].frame
    yield "service segment", timings(caller(srv.Segment, "segment", frames=[frame]))

    ages_ms: dict[str, list[float]] = {topic: [] for topic in TOPICS}

    def note(topic: str, message: Any) -> None:
        ages_ms[topic].append((time.time_ns() - stamp_of(message)) / 1e6)

    for topic, kind in TOPICS.items():
        node.create_subscription(kind, topic, partial(note, topic), qos.STREAM)
    caller(Trigger, "start")()
    spin_until(lambda: min(map(len, ages_ms.values())) >= count)
    for topic, ages in ages_ms.items():
        yield f"topic {topic}, after its frame was rendered", ages
    node.destroy_node()
    rclpy.shutdown()

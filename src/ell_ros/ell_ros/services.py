"""Services whose handlers may block, and clients that block. Refusals cross as `EllError`s."""

from __future__ import annotations

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from ell_interfaces.msg import Error

from ell_core.errors import ConfigError, EllError, InputError, LabelError
from ell_ros.listener import Respond
from ell_ros.stack_node import StackNode

MAX_CALLS_AT_ONCE = 16
_POLL_S = 0.02
_ERRORS: dict[int, type[EllError]] = {
    Error.LABEL_REFUSED: LabelError,
    Error.BAD_INPUT: InputError,
    Error.BAD_SETTING: ConfigError,
    Error.FAILED: EllError,
}


class NoAnswerError(EllError):
    """A service did not answer in time."""


class Services:
    """Offers services, in a node's `__init__`. Each call has a thread, so topics flow meanwhile."""

    def __init__(self, node: StackNode[Any]) -> None:
        self._node = node
        self._threads = ThreadPoolExecutor(MAX_CALLS_AT_ONCE)

    def offer(self, kind: Any, name: str, handler: Callable[[Any, Any], None]) -> None:
        """`handler(request, response)` fills in the response. It is not called before `prepare`."""
        node = self._node

        def answer(request: Any, respond: Respond) -> None:
            response = kind.Response()
            if not node.ready:
                node.wait_until(lambda: node.ready)
            try:
                handler(request, response)
            except EllError as error:
                code = next(code for code, known in _ERRORS.items() if isinstance(error, known))
                response.error = Error(code=code, message=str(error))
            except OSError as error:
                response.error = Error(code=Error.FAILED, message=str(error))
            respond(response)

        def accept(request: Any, respond: Respond) -> None:
            self._threads.submit(node.guard, lambda: answer(request, respond))

        node.listener.add_service(kind, name, accept)


class Caller:
    """`caller(field=value)` calls a service and returns its response.

    Make it in the node's `__init__`, and call it from any thread but a callback's.
    """

    def __init__(
        self, node: StackNode[Any], kind: Any, name: str, timeout_s: float | None = None
    ) -> None:
        self.timeout_s = timeout_s
        """How long to wait for the service to appear, and then for its answer; None is for ever."""
        self._node, self._kind = node, kind
        self._lock = threading.Lock()
        self._responses: dict[int, Any] = {}
        """Of the calls under way, by sequence number; None until it has come."""
        self._client = node.listener.add_client(kind, name, self._store)

    def __call__(self, **fields: Any) -> Any:
        node, client, waited_s = self._node, self._client, 0.0
        while not node.wait_until(client.service_is_ready, _POLL_S):
            waited_s += _POLL_S
            if self.timeout_s is not None and waited_s > self.timeout_s:
                raise self._no_answer()
        request = self._kind.Request(**fields)
        with self._lock, client.handle:
            number = client.handle.send_request(request)
            self._responses[number] = None
        try:
            node.wait_until(lambda: self._responses[number], self.timeout_s)
        finally:
            with self._lock:
                response = self._responses.pop(number)
        if response is None:
            raise self._no_answer()
        error = getattr(response, "error", None)
        if error is not None and error.code != Error.NONE:
            raise _ERRORS.get(error.code, EllError)(error.message)
        return response

    def _store(self, number: int, response: Any) -> None:
        with self._lock:
            if number in self._responses:
                self._responses[number] = response

    def _no_answer(self) -> NoAnswerError:
        return NoAnswerError(
            f"service '{self._client.srv_name}' did not answer within {self.timeout_s:g} s: "
            "check that its node is running"
        )

"""Serving the page from a background thread of the host's process."""

from __future__ import annotations

import os
import socket
import threading
from urllib.parse import quote

import uvicorn

from ell_annotator.app import create_app
from ell_annotator.config import AnnotatorConfig
from ell_annotator.desk import Desk
from ell_annotator.guard import TOKEN_VARIABLE, Access
from ell_core.errors import ConfigError

SHUTDOWN_S = 5
"""How long an edit that is being saved may take to finish when the host ends."""


class PageServer:
    """Listens from construction until `close`."""

    def __init__(self, desk: Desk, config: AnnotatorConfig) -> None:
        self._desk = desk
        access = Access.for_host(config.page_host, os.environ.get(TOKEN_VARIABLE))
        self._socket = _listen(config.page_host, config.page_port)
        self.url = link(access, self._socket.getsockname()[1])
        """Holds the token, if there is one."""
        self._server = uvicorn.Server(
            uvicorn.Config(
                create_app(desk, access),
                log_config=None,
                access_log=False,
                lifespan="off",
                ws="none",
                proxy_headers=False,
                timeout_graceful_shutdown=SHUTDOWN_S,
            )
        )
        self._thread = threading.Thread(
            target=self._server.run, args=([self._socket],), name="page", daemon=True
        )
        self._thread.start()

    def close(self) -> None:
        self._server.should_exit = True
        self._desk.announce()
        self._thread.join()
        self._socket.close()


def link(access: Access, port: int) -> str:
    """The address to open in a browser."""
    host = socket.gethostname() if access.host in ("0.0.0.0", "::") else access.host
    query = f"?token={quote(access.token, safe='')}" if access.token else ""
    return f"http://{f'[{host}]' if ':' in host else host}:{port}/{query}"


def _listen(host: str, port: int) -> socket.socket:
    """Bound here and not by uvicorn, whose failure would only end its own thread."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno and error.errno > 0 else "unknown host"
        raise ConfigError(
            f"the page cannot listen on {host} port {port} ({reason}): "
            "set another page_port (0 takes a free one) or page_host"
        ) from None
    # Inherited by each connection; without it every small reply waits 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener

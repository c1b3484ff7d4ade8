"""Take the port, and serve on it until told to stop."""

import gc
import logging
import signal
import socket
import threading
from collections import deque
from contextlib import suppress

import uvicorn
from starlette.types import ASGIApp

from runlake.errors import RunlakeError
from runlake.notices import LOGGER, notice

STOPPING = threading.Event()  # live streams end on it, or the server would wait for every open page


def listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        reason = str(error.strerror).partition(" (while")[0]
        raise RunlakeError(f"Cannot listen on {host}, port {port}: {reason}. Try another --port or --host.") from None


class _Server(uvicorn.Server):
    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        STOPPING.set()
        await super().shutdown(sockets)


def run_server(app: ASGIApp, listener: socket.socket) -> None:
    recent: deque[str] = deque(maxlen=100)

    def is_news(record: logging.LogRecord) -> bool:
        """A growing log would give the same notice at every write."""
        if record.getMessage() in recent:
            return False
        recent.append(record.getMessage())
        return True

    gc.enable()  # commands run without it, but this one lasts
    STOPPING.clear()
    if threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that it too unwinds and tidies up
    host, port = listener.getsockname()[:2]
    notice(f"Serving on http://{f'[{host}]' if ':' in host else host}:{port}/ (read-only). Stop with Ctrl+C.")
    config = uvicorn.Config(app, lifespan="off", ws="none", log_level="warning", proxy_headers=False)
    LOGGER.addFilter(is_news)
    try:
        with suppress(KeyboardInterrupt):
            _Server(config).run([listener])
    finally:
        LOGGER.removeFilter(is_news)

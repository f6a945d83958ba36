"""Serving a session on this machine alone."""

import html
import secrets
import socket
import sys
import tempfile
import threading
import webbrowser
from collections.abc import Callable
from pathlib import Path

import uvicorn
from starlette.applications import Starlette
from starlette.routing import Mount

from zsl_app.models.kind import Kind
from zsl_app.outputs import page
from zsl_app.web.guard import HOST, Guard
from zsl_app.web.routes import routes
from zsl_app.web.session import Session
from zsl_common.errors import ZslError


class Server:
    """It listens as soon as it is made, so its `address` can be opened before it runs."""

    def __init__(self, session: Session, port: int) -> None:
        try:
            self._socket = socket.create_server((HOST, port))
        except (OSError, OverflowError) as error:
            raise ZslError(f"Port {port} is in use or not allowed. Choose another, or leave out --port.") from error
        # asyncio would set this, but not on a socket that it is given: small answers would wait 40 ms each.
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        port, token = self._socket.getsockname()[1], secrets.token_hex(24)
        self.address, self._session = f"http://{HOST}:{port}/{token}/", session
        app = Guard(Starlette(routes=[Mount(f"/{token}", routes=routes(session))]), port, token, page.policy(live=True))
        options = {"loop": "asyncio", "http": "h11", "ws": "none", "lifespan": "off", "proxy_headers": False}
        self._server = uvicorn.Server(uvicorn.Config(app, log_config=None, log_level="error", **options))  # type: ignore[arg-type]

    def run(self, open_model: Callable[[], Kind], *, browser: bool) -> None:
        """Until it is interrupted, or the session fails."""
        serving = threading.Thread(target=self._server.run, args=[[self._socket]], daemon=True)
        with tempfile.TemporaryDirectory(prefix="zsl-") as private, self._session.running(open_model, self._stop):
            serving.start()
            if browser:
                threading.Thread(target=self._open_browser, args=[Path(private, "zsl.html")], daemon=True).start()
            try:
                while serving.is_alive():
                    serving.join(0.2 if sys.platform == "win32" else None)  # there, Ctrl-C does not end a wait
            finally:
                self._stop()
                serving.join(5)
        if self._session.failure:
            raise self._session.failure

    def _stop(self) -> None:
        self._session.end()
        self._server.should_exit = True

    def _open_browser(self, file: Path) -> None:
        """Through a private file, since every user of the machine can read a browser's command line."""
        address = html.escape(self.address)
        file.write_text(f'<meta http-equiv="refresh" content="0;url={address}"><a href="{address}">Open zsl</a>')
        webbrowser.open(file.as_uri())

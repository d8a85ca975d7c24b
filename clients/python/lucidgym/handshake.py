"""Opens a WebSocket to a server, or says why it cannot."""

import ipaddress
import logging
import os
import re
import socket
import ssl
import time
from typing import Any, Literal
from urllib.parse import urlsplit
from urllib.request import getproxies

from websockets.datastructures import HeadersLike
from websockets.exceptions import InvalidStatus, WebSocketException
from websockets.http11 import Response
from websockets.protocol import State
from websockets.sync.client import ClientConnection, connect

from .errors import ConnectionLost, invalid
from .tokens import TOKEN_VARIABLE

#: A PEM file with the certificates to trust.
Authority = str | os.PathLike[str]

_MAX_REASON = 300
_START_ONE = "Check the address, or start a server with `lucidgym serve`"
#: Outside the tree of loggers, since at the level DEBUG websockets would log the token with the other headers.
LOGGER = logging.Logger("lucidgym.websockets", logging.INFO)


class _Refused(Exception):
    def __init__(self, response: Response) -> None:
        self.response = response


class _Handshake(ClientConnection):
    """websockets connects, through any proxy and TLS. After the handshake it leaves the socket to us."""

    def recv_events(self) -> None:
        """Its thread reads nothing."""

    def handshake(
        self,
        additional_headers: HeadersLike | None = None,
        user_agent_header: str | None = None,
        timeout: float | None = None,
    ) -> None:
        protocol, began = self.protocol, time.monotonic()
        request = protocol.connect()
        request.headers.update(additional_headers or {})
        if user_agent_header:
            request.headers["User-Agent"] = user_agent_header
        protocol.send_request(request)
        self.socket.settimeout(timeout)
        self.socket.sendall(b"".join(protocol.data_to_send()))
        while protocol.state is State.CONNECTING and protocol.handshake_exc is None:
            if timeout is not None and time.monotonic() - began > timeout:
                raise TimeoutError("timed out")
            # Byte by byte, so that no frame is read with the response.
            if data := self.socket.recv(1):
                protocol.receive_data(data)
            else:
                protocol.receive_eof()
        # websockets follows a redirect when it sees an `InvalidStatus`, so it is shown none.
        if isinstance(protocol.handshake_exc, InvalidStatus):
            raise _Refused(protocol.handshake_exc.response)
        if protocol.handshake_exc is not None:
            raise protocol.handshake_exc
        self.socket.settimeout(None)

    def close(self, *args: Any, **kwargs: Any) -> None:
        """The socket outlives the `with` block."""


def shown(url: str) -> str:
    """`url` for a message: without a password or a query, which may hold secrets."""
    return re.split("[?#]", re.sub(r"^([^/]*//)[^/]*@", r"\1", url))[0]


def _is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _trusting(ca: Authority, url: str) -> ssl.SSLContext:
    if not url.lower().startswith("wss:"):
        raise invalid("ca", "is for a wss:// address")
    try:
        return ssl.create_default_context(cafile=os.path.abspath(ca))
    except (OSError, TypeError, ValueError) as error:
        raise invalid("ca", f"must be the path of a PEM file of certificates: {error}") from None


def _refusal(response: Response, token: str) -> tuple[str, str, str]:
    """Its code, its reason and advice."""
    status = response.status_code
    plain = any(kind.startswith("text/plain") for kind in response.headers.get_all("Content-Type"))
    said = response.body.decode(errors="replace") if plain else ""
    words = " ".join((said.replace(token, "[token]") if token else said).split()).rstrip(".")[:_MAX_REASON]
    reason = f"HTTP {status} ({words})" if words else f"HTTP {status}"
    if status == 401:
        fault = "The server did not accept the token" if token else "The server needs a token"
        return "unauthorized", reason, f"{fault}: give its own as token, or in {TOKEN_VARIABLE} in each process"
    if status == 403:
        return "forbidden", reason, "The server does not allow this Host or Origin"
    if status == 503:
        return "unavailable", reason, "The server is full or shutting down: try again later"
    if 300 <= status < 400:
        return "unreachable", reason, "Redirects are not followed: give the server's own address"
    return "unreachable", reason, _START_ONE


def open_socket(url: str, timeout: float | None, token: str, ca: Authority | None) -> socket.socket:
    """A socket that is ready for WebSocket frames."""
    context = None if ca is None else _trusting(ca, url)
    proxy: Literal[True] | None = None
    try:
        proxy = None if _is_loopback(url) else True
        with connect(
            url,
            ssl=context,
            additional_headers={"Authorization": f"Bearer {token}"} if token else None,
            compression=None,
            proxy=proxy,
            open_timeout=timeout,
            ping_interval=None,
            logger=LOGGER,
            create_connection=_Handshake,
        ) as connection:
            return connection.socket
    except _Refused as refused:
        code, reason, advice = _refusal(refused.response, token)
    except ssl.SSLCertVerificationError as error:
        code, reason = "unreachable", f"its certificate is not trusted ({error.verify_message})"
        advice = "The certificate must be for this host, and a private authority's must be given as ca"
    except (OSError, ValueError, WebSocketException) as error:
        code, reason, advice = "unreachable", str(error).replace(url, shown(url)), _START_ONE
        if proxy and getproxies().keys() - {"no"}:
            advice += ". A proxy is set: if this server is reached without it, add its host to no_proxy"
    raise ConnectionLost(code, f"cannot connect to {shown(url)}: {reason}. {advice}")

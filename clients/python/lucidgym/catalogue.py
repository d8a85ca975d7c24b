"""Questions about a server that need no environment."""

from contextlib import closing
from typing import Any

from .connection import DEFAULT_TIMEOUT, Connection
from .handshake import Authority


def list_envs(
    url: str | None = None,
    *,
    timeout: float | None = DEFAULT_TIMEOUT,
    token: str | None = None,
    ca: Authority | None = None,
) -> list[dict[str, Any]]:
    """The spec of each environment that the server offers, as the protocol words it."""
    with closing(Connection(url, timeout, token, ca)) as connection:
        return list(connection.request("list")["envs"])


def explain(
    id: str,
    url: str | None = None,
    *,
    timeout: float | None = DEFAULT_TIMEOUT,
    token: str | None = None,
    ca: Authority | None = None,
) -> dict[str, Any]:
    """A dream's equations and constants, and what was given and what was learned."""
    with closing(Connection(url, timeout, token, ca)) as connection:
        return connection.request("explain", name=id)

"""A server's token, kept out of specs and pickles.

Those hold a random stand-in, which only this process and its forks can trade for the token. Any other process, such as
a worker on another machine, uses its own `LUCIDGYM_TOKEN`.
"""

import os
import re
import secrets
from dataclasses import replace

from gymnasium.envs.registration import EnvSpec

from .errors import invalid

TOKEN_VARIABLE = "LUCIDGYM_TOKEN"
#: No token has a space, so none is taken for a stand-in.
_PREFIX = "<hidden "
_stand_ins: dict[str, str] = {}


def concealed(token: str) -> str:
    if not token or token.startswith(_PREFIX):
        return token
    return _stand_ins.setdefault(token, f"{_PREFIX}{secrets.token_hex(8)}>")


def token_to_send(given: str | None) -> str:
    """Empty for none. `given` may be a stand-in."""
    if isinstance(given, str) and given.startswith(_PREFIX):
        given = next((token for token, stand_in in _stand_ins.copy().items() if stand_in == given), None)
    token = os.environ.get(TOKEN_VARIABLE, "") if given is None else given
    if not (isinstance(token, str) and re.fullmatch("[!-~]*", token.strip())):
        raise invalid("token", "must be a string of ASCII letters, digits and punctuation, without spaces")
    return token.strip()


class SpecWithoutToken:
    """An environment's `spec`. `gymnasium.make` assigns one that holds every keyword it was given."""

    def __get__(self, env: object, owner: type) -> EnvSpec | None:
        return None if env is None else vars(env).get("spec")

    def __set__(self, env: object, spec: EnvSpec | None) -> None:
        if spec is not None and spec.kwargs.get("token"):
            spec = replace(spec, kwargs={**spec.kwargs, "token": concealed(spec.kwargs["token"])})
        vars(env)["spec"] = spec

"""Tokens, TLS, proxies, and handshakes that are turned away."""

import copy
import logging
import os
import pickle
import select
import socket
import subprocess
import sys
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import urlsplit

import gymnasium
import pytest
from conftest import ROOT, running

import lucidgym

TOKEN = "correct-horse-battery-staple-0123"
NAME = "lab.test"


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    """The keywords that reach a server with a token and a certificate of its own making."""
    cert, key = (tmp_path_factory.mktemp("tls") / name for name in ("cert.pem", "key.pem"))
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 1 -subj /CN=test -addext"
    names = f"subjectAltName=IP:127.0.0.1,DNS:{NAME}"
    subprocess.run(["openssl", *request.split(), names, "-out", cert, "-keyout", key], check=True, capture_output=True)
    flags = ["--port", "0", "--tls-cert", str(cert), "--tls-key", str(key), "--allow-host", NAME]
    with running("dist/cli/main.js", "serve", *flags, LUCIDGYM_TOKEN=TOKEN) as (url, _):
        yield {"url": url, "token": TOKEN, "ca": cert}


@contextmanager
def http_server(**methods):
    """Its port."""
    handler = type("Handler", (BaseHTTPRequestHandler,), {"protocol_version": "HTTP/1.1", **methods})
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server.server_port
        finally:
            server.shutdown()


def failure_of(**keywords):
    with pytest.raises(lucidgym.LucidError) as failure:
        lucidgym.list_envs(**keywords)
    return failure.value


def test_every_call_that_connects_takes_a_token_and_an_authority(guarded):
    dream = "dream/CartPole-v1"
    assert lucidgym.list_envs(**guarded)
    assert lucidgym.explain(dream, **guarded)["equations"]
    assert lucidgym.compare("CartPole-v1", steps=2, **guarded).real.length == 2
    for opens in (lucidgym.make, lucidgym.make_vec, lucidgym.perceive, lucidgym.perceive_vec, lucidgym.served_policy):
        opens(dream, **guarded).close()


def test_the_variable_is_the_default_and_a_wrong_token_is_not_repeated(guarded, monkeypatch):
    missing = failure_of(**guarded | {"token": None})
    assert missing.code == "unauthorized"
    assert "needs a token" in str(missing)
    monkeypatch.setenv("LUCIDGYM_TOKEN", f"{TOKEN}\n")
    assert lucidgym.list_envs(**guarded | {"token": None})
    for token, code in [("", "unauthorized"), ("sesame", "unauthorized"), ("sesame\r\nX: y", "invalid_argument")]:
        error = failure_of(**guarded | {"token": token})
        assert error.code == code
        assert "sesame" not in repr(error)


def test_a_certificate_must_be_trusted_and_for_the_host(guarded, url, monkeypatch):
    assert "given as ca" in str(failure_of(**guarded | {"ca": None}))
    assert "mismatch" in str(failure_of(**guarded | {"url": guarded["url"].replace("127.0.0.1", "localhost")}))
    for wrong in ({"ca": __file__}, {"ca": "absent.pem"}, {"url": url}):
        assert failure_of(**guarded | wrong).field == "ca"
    monkeypatch.setenv("SSL_CERT_FILE", str(guarded["ca"]))
    assert lucidgym.list_envs(**guarded | {"ca": None})


@pytest.mark.parametrize(
    "make",
    [
        lambda access: lucidgym.make("CartPole-v1", **access),
        lambda access: lucidgym.make_vec("CartPole-v1", 2, **access),
        lambda access: gymnasium.make("lucidgym/CartPole-v1", **access),
        lambda access: gymnasium.make_vec("lucidgym/CartPole-v1", 2, **access),
    ],
)
def test_no_log_spec_or_pickle_holds_the_token_and_copies_still_connect(guarded, closed_later, caplog, make):
    caplog.set_level(logging.DEBUG)
    env = closed_later(make(guarded))
    assert TOKEN not in f"{caplog.text}{env!r}{env.spec!r}{vars(env.unwrapped)}{pickle.dumps(env)}"
    assert closed_later(copy.deepcopy(env)).reset(seed=1)[0].tolist() == env.reset(seed=1)[0].tolist()


def test_another_process_unpickles_with_its_own_variable(guarded, closed_later):
    code = f"""
import os, pickle, sys
saved = sys.stdin.buffer.read()
try:
    pickle.loads(saved)
except ConnectionError as error:
    print(error.code, "LUCIDGYM_TOKEN" in str(error))
os.environ["LUCIDGYM_TOKEN"] = {TOKEN!r}
print(pickle.loads(saved).reset()[0].size)
"""
    saved = pickle.dumps(closed_later(lucidgym.make("CartPole-v1", **guarded)))
    environment = {**os.environ, "PYTHONPATH": str(ROOT / "clients" / "python")}
    printed = subprocess.check_output([sys.executable, "-c", code], input=saved, env=environment)
    assert printed.split() == [b"unauthorized", b"True", b"4"]


@pytest.mark.parametrize(
    ("status", "code", "advice"),
    [
        (401, "unauthorized", "did not accept the token"),
        (403, "forbidden", "Host or Origin"),
        (503, "unavailable", "try again later"),
        (307, "unreachable", "Redirects are not followed"),
        (404, "unreachable", "Check the address"),
    ],
)
def test_a_refusal_is_quoted_without_secrets_and_no_redirect_is_followed(status, code, advice):
    asked = []

    def answer(self):
        asked.append(self.path)
        body = f"You sent\n{self.headers['Authorization']}.".encode()
        self.send_response(status)
        for header in {"Content-Type": "text/plain", "Content-Length": len(body), "Location": "/other"}.items():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(body)

    with http_server(do_GET=answer) as port:
        error = failure_of(url=f"ws://127.0.0.1:{port}/?token={TOKEN}", token=TOKEN)
    assert (error.code, len(asked)) == (code, 1)
    assert f"HTTP {status} (You sent Bearer [token])" in str(error)
    assert advice in str(error)
    assert TOKEN not in str(error)


def test_a_named_server_is_reached_through_https_proxy_which_sees_no_token(guarded, monkeypatch):
    port, seen = urlsplit(guarded["url"]).port, []

    def tunnel(self):
        seen.append(f"{self.path} {self.headers}")
        self.close_connection = True
        self.send_response(200)
        self.end_headers()
        with socket.create_connection(("127.0.0.1", port)) as far:
            other = {far: self.connection, self.connection: far}
            while data := (source := select.select(other, [], [])[0][0]).recv(2**16):
                other[source].sendall(data)

    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    named = guarded | {"url": f"wss://{NAME}:{port}"}
    with http_server(do_CONNECT=tunnel) as proxy:
        monkeypatch.setenv("https_proxy", f"http://127.0.0.1:{proxy}")
        assert lucidgym.list_envs(**named)
    assert seen[0].startswith(f"{NAME}:{port}")
    assert TOKEN not in seen[0]
    assert "no_proxy" in str(failure_of(**named))

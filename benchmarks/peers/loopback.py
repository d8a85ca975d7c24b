"""Times the Python client over loopback by wall time. The sides of each comparison take turns in one run.

It prints the figures as a line of JSON, which benchmarks/speed/loopback.ts describes.
"""

import argparse
import itertools
import json
import random
import re
import subprocess
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from statistics import median
from typing import Any, NamedTuple
from urllib.request import ProxyHandler, build_opener

import gymnasium
from command import ROOT, serving

import lucidgym
from lucidgym.transport import Transport

LANDER = "LunarLander-v3"
LANDER_ROWS = 1024
#: Gymnasium's landers are tried at these sizes. `AsyncVectorEnv` takes a process for each row, so it stops sooner.
PEER_ROWS = {"async": (16, 64, 256), "sync": (16, 64, 256, LANDER_ROWS)}
#: Random landers last about 100 steps, so after these some rows are always in contact or being reset.
WARM_UP_STEPS = 100
#: Each of the server's threads compiles its own code, on cores that the steps need, for its first 1,500 steps or so.
COMPILING_STEPS = 2000
#: Takes a step, and gives its seconds.
Step = Callable[[], float]
#: For each side, its mean seconds a step in each turn.
Times = dict[Any, list[float]]
Figures = Iterator[dict[str, Any]]


class Side(NamedTuple):
    name: str
    rows: int
    has_info: bool = False


@contextmanager
def echo_server() -> Iterator[str]:
    """The URL of a bare server, which ends when its stdin does."""
    command = ["node", str(ROOT / "dist" / "benchmarks" / "speed" / "echo.js")]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout
        yield process.stdout.readline().strip()


def serve(stack: ExitStack, *flags: str) -> str:
    return stack.enter_context(serving(*flags))


def timed(call: Callable[..., Any], *arguments: Any) -> tuple[float, Any]:
    began = time.perf_counter()
    result = call(*arguments)
    return time.perf_counter() - began, result


def stepping(stack: ExitStack, envs: Any, warm_up: int = WARM_UP_STEPS) -> Step:
    """A step of `envs`, which is warm, with random actions that were drawn beforehand."""
    stack.callback(envs.close)
    envs.action_space.seed(0)
    actions = itertools.cycle([envs.action_space.sample() for _ in range(251)])
    envs.reset(seed=0)
    for _ in range(warm_up):
        envs.step(next(actions))
    return lambda: timed(envs.step, next(actions))[0]


def race(sides: Mapping[Any, Step], seconds: float, turns: int) -> Times:
    """Each side steps for `seconds` in each turn, in a new order. One more turn comes first, and is not counted."""
    times: Times = {name: [] for name in sides}
    order = random.Random(0)
    for _ in range(turns + 1):
        for name in order.sample(list(sides), len(sides)):
            spent, steps = 0.0, 0
            while spent < seconds:
                spent += sides[name]()
                steps += 1
            times[name].append(spent / steps)
    return {name: each[1:] for name, each in times.items()}


def ratio(times: Times, over: Any, under: Any) -> dict[str, Any]:
    """The median of the turns' ratios, and their range."""
    ratios = [a / b for a, b in zip(times[over], times[under], strict=True)]
    return {"ratio": median(ratios), "range": [min(ratios), max(ratios)]}


def ours(stack: ExitStack, ids: Iterable[str], rows: int) -> dict[Side, Step]:
    """On one server: each with the client's usual outputs in `info`, and with none, as Gymnasium's own has."""
    url = serve(stack)
    return {
        Side(id, rows, has_info): stepping(
            stack, lucidgym.make_vec(id, rows, url, outputs=None if has_info else ()), COMPILING_STEPS
        )
        for has_info in (True, False)
        for id in ids
    }


def beside(times: Times, side: Side, peer: Side) -> dict[str, Any]:
    """Times as fast, by the time for each row."""
    per_row = {each: [seconds / each.rows for seconds in times[each]] for each in (side, peer)}
    return {
        **{"env": side.name, "rows": side.rows, "hasInfo": side.has_info, "beside": peer.name, "besideRows": peer.rows},
        **ratio(per_row, peer, side),
        "microseconds": 1e6 * median(times[side]),
    }


def lander(stack: ExitStack, turns: int) -> Figures:
    # First, since the forks would hold the pipe whose end stops the server.
    peers = {
        Side(f"{mode.title()}VectorEnv", rows): stepping(stack, gymnasium.make_vec(LANDER, rows, mode))
        for mode, sizes in PEER_ROWS.items()
        for rows in sizes
    }
    trial = race(peers, 0.2, 3)
    fastest = min(peers, key=lambda peer: median(trial[peer]) / peer.rows)
    same_size = Side("SyncVectorEnv", LANDER_ROWS)
    sides = ours(stack, (LANDER, f"dream/{LANDER}"), LANDER_ROWS)
    times = race({peer: peers[peer] for peer in (fastest, same_size)} | sides, 0.4, turns)
    for side in sides:
        yield beside(times, side, fastest)
    if fastest != same_size:
        yield from (beside(times, side, same_size) for side in sides if side.has_info)


def cartpole(stack: ExitStack, turns: int) -> Figures:
    id, peer = "CartPole-v1", Side("CartPoleVectorEnv", 4096)
    in_process = stepping(stack, gymnasium.make_vec(id, peer.rows, "vector_entry_point"))
    sides = ours(stack, (id, f"dream/{id}"), peer.rows)
    times = race({peer: in_process} | sides, 0.3, turns)
    for side in sides:
        yield beside(times, side, peer)


def playing(stack: ExitStack, id: str, url: str) -> Step:
    """A whole `env.step` of a single environment. The resets between episodes are not timed."""
    env = stack.enter_context(lucidgym.make(id, url))
    env.action_space.seed(0)
    actions = itertools.cycle([env.action_space.sample() for _ in range(997)])
    env.reset(seed=0)

    def step() -> float:
        seconds, (_, _, terminated, truncated, _) = timed(env.step, next(actions))
        if terminated or truncated:
            env.reset()
        return seconds

    return step


def echo(stack: ExitStack, turns: int) -> Figures:
    url = serve(stack)
    bare = stack.enter_context(closing(Transport(stack.enter_context(echo_server()), 120)))
    # As long as the reply to a step of CartPole.
    frame = bytes(272)
    singles = {id: playing(stack, id, url) for id in ("CartPole-v1", "dream/CartPole-v1", LANDER)}
    sides: dict[str, Step] = {"echo": lambda: timed(bare.exchange, frame, 120)[0], **singles}
    race(sides, 0.5, 0)
    times = race(sides, 0.1, 3 * turns)
    for id in singles:
        yield {"env": id, "rows": 1, **ratio(times, id, "echo")}


def workers(stack: ExitStack, turns: int) -> Figures:
    urls = {count: serve(stack, "--workers", count) for count in "12"}
    for rows in (256, 1024, 4096):
        warm_up = COMPILING_STEPS if rows == 256 else WARM_UP_STEPS
        sides = {
            f"--workers {n}": stepping(stack, lucidgym.make_vec(LANDER, rows, url), warm_up) for n, url in urls.items()
        }
        yield {"env": LANDER, "rows": rows, **ratio(race(sides, 0.3, 2 * turns + 1), *sides)}


def resident_mebibytes(url: str) -> float:
    with build_opener(ProxyHandler({})).open(f"{url.replace('ws:', 'http:')}/metrics") as metrics:
        (value,) = re.findall(r"^process_resident_memory_bytes (.+)$", metrics.read().decode(), re.MULTILINE)
    return float(value) / 2**20


def growth(_: ExitStack, turns: int) -> Figures:
    """Each size has a new server."""
    sizes = (1024, 5632, 10_240)
    for id in (LANDER, f"dream/{LANDER}"):
        with ExitStack() as stack:
            urls = [serve(stack) for _ in sizes]
            sides = {
                f"{rows:,} rows": stepping(stack, lucidgym.make_vec(id, rows, url))
                for rows, url in zip(sizes, urls, strict=True)
            }
            times = race(sides, 0.3, turns)
            memory = {rows: resident_mebibytes(url) for rows, url in zip(sizes, urls, strict=True)}
        yield {"env": id, "rows": sizes[-1], **ratio(times, "10,240 rows", "1,024 rows"), "mebibytes": memory}


TABLES: dict[str, list[Callable[[ExitStack, int], Figures]]] = {
    "peers": [lander, cartpole],
    "echo": [echo],
    "workers": [workers],
    "growth": [growth],
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=7)
    arguments = parser.parse_args()
    figures: dict[str, list[dict[str, Any]]] = {name: [] for name in TABLES}
    for name, cases in TABLES.items():
        for case in cases:
            with ExitStack() as stack:
                figures[name] += case(stack, arguments.turns)
    print(json.dumps(figures))

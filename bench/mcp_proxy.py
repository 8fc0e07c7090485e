#!/usr/bin/env python3
"""Print the latency that `onus mcp` adds to a tool call, beyond its two durable commits.

    cargo build --release -p onus
    bench/mcp_proxy.py [--calls 1000] [--rounds 5]

One client calls one small server on stdio, directly and through the proxy by turns, and after each pair makes
two one-row SQLite commits beside the ledger, with its settings. Onus's own commits write more than that, and
the rest counts against the proxy. A run counts only if the audit replays every call.
"""

import argparse
import json
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from measuring import spread

TARGET = Path(__file__).resolve().parents[1] / "target"
WARM_UP = 50
SERVER = """
import json, sys
for line in sys.stdin:
    result = {"content": [{"type": "text", "text": "The refund is on its way. " * 20}]}
    print(json.dumps({"jsonrpc": "2.0", "id": json.loads(line)["id"], "result": result}), flush=True)
"""
POLICY = {
    "format": "earl-domain-policy/1",
    "authority": {"actions": [{"id": "refund", "action": "refund", "actors": ["agent"]}]},
    "data": {"limit": 100},
    "computed_facts": [
        {"id": "small", "function": "num.at_most", "input": "order.amount", "data": ["limit"]}
    ],
}

Step = Callable[[int], None]


@contextmanager
def calling(command: Sequence[str | Path], folder: Path) -> Iterator[Step]:
    with subprocess.Popen(command, cwd=folder, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:

        def call(number: int) -> None:
            assert server.stdin is not None
            assert server.stdout is not None
            arguments = {"order": {"id": f"A-{number}", "amount": 42.5}, "reason": "It arrived broken."}
            params = {"name": "refund", "arguments": arguments}
            request = {"jsonrpc": "2.0", "id": number, "method": "tools/call", "params": params}
            server.stdin.write(json.dumps(request).encode() + b"\n")
            server.stdin.flush()
            reply = json.loads(server.stdout.readline())
            if "result" not in reply or reply["result"].get("isError"):
                sys.exit(f"a call failed: {reply}")

        yield call


@contextmanager
def committing(file: Path) -> Iterator[Step]:
    with closing(sqlite3.connect(file, isolation_level=None)) as database:
        database.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON")
        database.execute("CREATE TABLE rows (n)")

        def commit_twice(number: int) -> None:
            for _ in range(2):
                database.execute("INSERT INTO rows VALUES (?)", [number])

        yield commit_twice


def medians(steps: Sequence[Step], numbers: range) -> list[float]:
    """Each step's median, in milliseconds."""

    def timed(step: Step, number: int) -> float:
        start = time.perf_counter()
        step(number)
        return (time.perf_counter() - start) * 1000

    turns = [[timed(step, number) for step in steps] for number in numbers]
    return [statistics.median(times) for times in zip(*turns, strict=True)]


def measure(binary: Path, folder: Path, calls: int, rounds: int) -> None:
    def onus(arguments: str) -> str:
        return subprocess.check_output([binary, *arguments.split()], cwd=folder, text=True)

    onus("init --instance-id bench")
    (folder / "shop").mkdir()
    (folder / "shop" / "policy.json").write_text(json.dumps(POLICY))
    server = [sys.executable, "-c", SERVER]
    with (
        calling(server, folder) as direct,
        calling([binary, "mcp", "--domain", "shop", "--actor", "agent", "--", *server], folder) as proxied,
        committing(folder / "commits.db") as commits,
    ):
        steps = [direct, proxied, commits]
        medians(steps, range(-WARM_UP, 0))
        measured = [medians(steps, range(turn * calls, (turn + 1) * calls)) for turn in range(rounds)]

    onus("export --bundle bundle")
    replayed = json.loads(onus("audit bundle --keys .onus/public --instance-id bench --json"))["replayed"]
    if replayed != WARM_UP + calls * rounds:
        sys.exit(f"the audit replayed {replayed} of {WARM_UP + calls * rounds} calls")
    print(f"a tool call, in ms: the median of {rounds} rounds of {calls}, with the least and the most")
    for name, values in zip(
        ["direct", "through Onus", "two commits"], zip(*measured, strict=True), strict=True
    ):
        print(f"  {name}: {spread(values)}")
    print(
        f"  added beyond the commits: {spread([through - alone - two for alone, through, two in measured])}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--onus", type=Path, default=TARGET / "release" / "onus")
    parser.add_argument("--calls", type=int, default=1000)
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    # The system's temporary folder may be in memory, where a commit costs nothing.
    with tempfile.TemporaryDirectory(dir=TARGET) as folder:
        measure(options.onus.resolve(), Path(folder), options.calls, options.rounds)


if __name__ == "__main__":
    main()

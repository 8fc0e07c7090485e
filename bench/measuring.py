"""Timing commands, and printing what was measured. Needs Linux."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Run:
    output: bytes
    wall_seconds: float
    cpu_seconds: float
    peak_megabytes: float


def measure(
    command: Sequence[str | Path],
    env: Mapping[str, str] | None = None,
    into: Path | None = None,
    given: bytes = b"",
) -> Run:
    """Runs a command that must succeed. Its output is kept in the result, or else written `into` a file."""
    start = time.perf_counter()
    with (into or Path(os.devnull)).open("wb") as file:
        with subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=file if into else subprocess.PIPE, env=env
        ) as process:
            assert process.stdin
            with process.stdin:
                process.stdin.write(given)
            output = process.stdout.read() if process.stdout else b""
            _, status, usage = os.wait4(process.pid, 0)
            process.returncode = os.waitstatus_to_exitcode(status)
        wall = time.perf_counter() - start
    if process.returncode != 0:
        sys.exit(f"{command[0]} exited {process.returncode}\n{output[:2000].decode(errors='replace')}")
    return Run(output, wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6)


def spread(values: Sequence[float]) -> str:
    """The median, with the least and the most."""
    median = statistics.median(values)
    places = 0 if median >= 100 else 1 if median >= 10 else 2
    return f"{median:,.{places}f} ({min(values):,.{places}f} to {max(values):,.{places}f})"


def compare(work: str, unit: str, ours: Sequence[float], peer: str, theirs: Sequence[float]) -> None:
    """Prints both series and their ratio. Each pair is from one round, and so from the same load."""
    ratios = [own / other for own, other in zip(ours, theirs, strict=True)]
    print(f"{work}, in {unit}\n  Onus: {spread(ours)}\n  {peer}: {spread(theirs)}")
    print(f"  ratio: {spread(ratios)}; inverse: {spread([1 / ratio for ratio in ratios])}", flush=True)

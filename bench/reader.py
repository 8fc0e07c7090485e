#!/usr/bin/env python3
"""Time the reader beside other runtimes, on the pairs of real answers. `bench/run reader` calls this.

Each row of ANSWERS is {"task", "question"?, "sources", "text"}. docs/performance.md gives the method.
"""

import argparse
import json
import random
import subprocess
import time
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np
import runtimes
from fit import ROOT, load, weigh
from measuring import compare
from runtimes import Logits, Pair, Setting

MODEL = "cross-encoder/nli-deberta-v3-small"
PAIRS = 192
# The first of them, on which each peer's settings are tried.
TRIAL = 24

Read = Callable[[list[Pair]], Logits]


class Onus:
    """The `read` example of onus-reader, which remembers no pair."""

    def __init__(self, program: Path) -> None:
        pipe = subprocess.PIPE
        self.process = subprocess.Popen([program, MODEL], stdin=pipe, stdout=pipe, text=True)
        assert self.process.stdout
        self.replies = map(json.loads, self.process.stdout)
        self.folder: str = next(self.replies)["folder"]

    def read(self, pairs: list[Pair]) -> Logits:
        print(json.dumps(pairs), file=self.process.stdin, flush=True)
        return list(next(self.replies)["logits"])


def pairs_a_second(read: Read, pairs: list[Pair]) -> float:
    # A runtime's threads spin for a while after their work, and would slow the next.
    time.sleep(0.2)
    start = time.perf_counter()
    read(pairs)
    return len(pairs) / (time.perf_counter() - start)


def fastest(settings: Iterable[Setting], pairs: list[Pair]) -> Setting:
    def rate(setting: Setting) -> float:
        found = max(pairs_a_second(setting.read, pairs) for _ in range(2))
        print(f"  {setting.name}: {found:.1f} pairs a second", flush=True)
        return found

    return max(settings, key=rate)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("answers", type=Path)
    parser.add_argument("--examples", type=Path, default=ROOT / "target/release/examples")
    parser.add_argument("--released", type=Path, required=True, help="the `read` example of the last release")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()

    seeded = random.Random(1)
    rows = weigh(seeded.sample(load(options.answers), 100), options.examples / "weigh")
    weighings = [one for row in rows for claim in row["weighings"] for one in claim if one["regime"]]
    drawn = seeded.sample(sorted({(one["passage"], one["claim"]) for one in weighings}), PAIRS + TRIAL)
    pairs, calibration = drawn[:PAIRS], drawn[PAIRS:]

    onus, released = Onus(options.examples / "read"), Onus(options.released)
    checkpoint, exported = runtimes.Checkpoint(MODEL, onus.folder), ROOT / "target/bench/reader/model.onnx"
    if not exported.exists():
        exported.parent.mkdir(parents=True, exist_ok=True)
        checkpoint.export(exported, calibration[:2])
    tokens = checkpoint.encode(pairs)["attention_mask"].sum() / PAIRS
    print(f"{PAIRS} pairs of {tokens:.0f} tokens on average, on {runtimes.CORES} cores")

    sides: dict[str, Read] = {"Onus": onus.read, "the last release": released.read}
    for runtime, settings in [
        ("ONNX Runtime", runtimes.onnx_runtime(checkpoint, exported)),
        ("OpenVINO", runtimes.open_vino(checkpoint, exported, calibration)),
    ]:
        print(runtime)
        setting = fastest(settings, pairs[:TRIAL])
        sides[f"{runtime} ({setting.name})"] = setting.read

    logits = {name: np.array(read(pairs)) for name, read in sides.items()}
    floats = logits.pop("the last release")
    for name, found in logits.items():
        errors, changed = abs(found - floats), sum(found.argmax(axis=1) != floats.argmax(axis=1))
        print(f"{name} beside float32: logits {errors.mean():.2f} off, at most {errors.max():.2f}", end="; ")
        print(f"{changed} labels changed")
    rounds = [
        {name: pairs_a_second(read, pairs) for name, read in sides.items()} for _ in range(options.rounds)
    ]
    for name in list(sides)[1:]:
        compare("reading", "pairs a second", [it["Onus"] for it in rounds], name, [it[name] for it in rounds])


if __name__ == "__main__":
    main()

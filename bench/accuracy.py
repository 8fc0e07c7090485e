#!/usr/bin/env python3
"""Measure how often Onus verifies supported and unsupported claims. docs/accuracy.md gives the method.

    bench/accuracy.py ROWS.jsonl [--onus target/release/onus] [--reader MODEL]

Each row is {"sources": [text], "text": claim, "label": "supported" or anything else}.
"""

import argparse
import json
import random
import re
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

DISTRACTORS = 200
JOINTS = (", and ", " and ", "; ", ", but ", ", while ")


class Row(NamedTuple):
    sources: tuple[str, ...]
    text: str
    supported: bool


Verifier = Callable[[list[Row]], list[bool]]


def load(path: Path) -> list[Row]:
    found = [json.loads(line) for line in path.read_text(encoding="utf-8").split("\n") if line.strip()]
    return [Row(tuple(row["sources"]), row["text"], row["label"] == "supported") for row in found]


def names(text: str) -> set[str]:
    return set(re.findall(r"\b[A-Z]\w{2,}", text)) - {"The"}


def hidden(rows: list[Row]) -> list[Row]:
    """Each row's sources, in one document with 200 sources that name nothing that its claim names."""
    chance = random.Random(1)
    pool = sorted({source for row in rows for source in row.sources})
    names_in = {source: names(source) for source in pool}
    derived = []
    for row in rows:
        subject = names(row.text) | names(" ".join(row.sources[0].split()[:3]))
        others = [source for source in pool if source not in row.sources and not names_in[source] & subject]
        document = [*chance.sample(others, min(DISTRACTORS, len(others))), *row.sources]
        chance.shuffle(document)
        derived.append(row._replace(sources=("\n".join(document),)))
    return derived


def joined(rows: list[Row]) -> list[Row]:
    """Each supported claim in one sentence with an unsupported one, from the same source if it has one."""
    chance = random.Random(2)
    unsupported = [row for row in rows if not row.supported]
    derived = []
    for row in (row for row in rows if row.supported):
        other = chance.choice([other for other in unsupported if other.sources == row.sources] or unsupported)
        first, second = chance.sample([row.text.rstrip(". "), other.text.rstrip(". ")], 2)
        second = re.sub(r"^(The|A|An|In|On|There)\b", lambda word: word[0].lower(), second)
        sources = tuple(dict.fromkeys(row.sources + other.sources))
        derived.append(Row(sources, f"{first}{chance.choice(JOINTS)}{second}.", supported=False))
    return derived


def onus_verifier(onus: Path, reader: str | None) -> Verifier:
    def verify(rows: list[Row]) -> list[bool]:
        lines = "".join(json.dumps({"text": row.text, "sources": row.sources}) + "\n" for row in rows)
        with tempfile.TemporaryDirectory() as folder:
            command = [str(onus), "evaluate", "--batch", "--dir", f"{folder}/instance"]
            command += ["--reader", reader] if reader else []
            answers = subprocess.run(command, input=lines.encode(), stdout=subprocess.PIPE, check=True).stdout
        packages = [json.loads(line) for line in answers.splitlines()]
        return [{claim["verdict"] for claim in each["result"]["claims"]} == {"VERIFIED"} for each in packages]

    return verify


def print_scores(name: str, outcomes: list[tuple[Row, bool]]) -> None:
    right = sum(passed and row.supported for row, passed in outcomes)
    wrong = sum(passed and not row.supported for row, passed in outcomes)
    supported = sum(row.supported for row, _ in outcomes)
    precision, recall = right / max(right + wrong, 1), right / max(supported, 1)
    print(f"{name:<14} precision {precision:6.1%} ({wrong} false)", end="   ")
    print(f"recall {recall:6.1%} ({right} of {supported})")


def measure(rows: list[Row], verify: Verifier) -> None:
    outcomes = list(zip(rows, verify(rows), strict=True))
    print_scores("all rows", outcomes)
    print_scores("hidden source", list(zip(rows, verify(hidden(rows)), strict=True)))
    passed = verify(joined(rows))
    print(f"{'joined claims':<14} {sum(passed) / len(passed):.1%} pass ({sum(passed)} of {len(passed)})")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("rows", type=Path)
    parser.add_argument("--onus", type=Path, default=Path("target/release/onus"))
    parser.add_argument("--reader", help="a model's name on Hugging Face, its folder, or none")
    arguments = parser.parse_args()
    measure(load(arguments.rows), onus_verifier(arguments.onus, arguments.reader))


if __name__ == "__main__":
    main()

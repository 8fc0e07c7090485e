#!/usr/bin/env python3
"""Time building a domain from a PDF, and checking real answers. docs/performance.md gives the method.

    bench/answers.py ANSWERS.jsonl.gz [--onus target/release/onus]

Each row is {"task", "question"?, "sources", "text"}. It needs reportlab and pypdf.
"""

import argparse
import gzip
import itertools
import json
import random
import statistics
import subprocess
import sys
import tempfile
import textwrap
import time
from pathlib import Path
from typing import Any

from measuring import compare, measure
from reportlab.pdfgen.canvas import Canvas

PAGES = (200, 2000)
LINES_A_PAGE = 48
ROUNDS = 3
ANSWERS = 100
PEER = (
    "import sys, pypdf; print(sum(len(page.extract_text()) for page in pypdf.PdfReader(sys.argv[1]).pages))"
)

Row = dict[str, Any]


def write_pdf(file: Path, prose: list[str], pages: int) -> None:
    lines = itertools.cycle([line for text in prose for line in [*textwrap.wrap(text, 95), ""]])
    canvas = Canvas(str(file))
    for _ in range(pages):
        page = canvas.beginText(50, 780)
        page.setFont("Helvetica", 10, 14)
        for line in itertools.islice(lines, LINES_A_PAGE):
            page.textLine(line)
        canvas.drawText(page)
        canvas.showPage()
    canvas.save()


def time_builds(onus: Path, rows: list[Row], folder: Path) -> None:
    prose = sorted({source for row in rows if row["task"] != "record" for source in row["sources"]})
    for pages in PAGES:
        file = folder / f"{pages}/corpus/manual.pdf"
        file.parent.mkdir(parents=True)
        write_pdf(file, prose, pages)
        ours, theirs = [], []
        for attempt in range(ROUNDS):
            instance = folder / f"instance-{pages}-{attempt}"
            ours.append(measure([onus, "domain", "build", file.parents[1], "--dir", instance]))
            theirs.append(measure([sys.executable, "-c", PEER, file]))
        for unit, field in (("seconds", "wall_seconds"), ("MB", "peak_megabytes")):
            series = [[getattr(run, field) for run in runs] for runs in (ours, theirs)]
            compare(f"building from {pages} pages", unit, series[0], "pypdf, only extracting", series[1])


def time_answers(onus: Path, rows: list[Row], folder: Path) -> None:
    """One process for each answer, so each pays for loading the reader."""
    sample = random.Random(1).sample([row for row in rows if row["task"] != "record"], ANSWERS)
    readers = {"the default reader": [], "no reader": ["--reader", "none"]}
    seconds: dict[str, list[float]] = {name: [] for name in readers}
    for row, (name, options) in itertools.product(sample, readers.items()):
        line = json.dumps({key: row[key] for key in ("text", "question", "sources") if key in row})
        command = [str(onus), "evaluate", "--batch", "--dir", str(folder / "instance"), *options]
        start = time.perf_counter()
        subprocess.run(command, input=line.encode(), capture_output=True, check=True)
        seconds[name].append(time.perf_counter() - start)
    for name, taken in seconds.items():
        deciles = statistics.quantiles(taken, n=10)
        print(
            f"an answer from a cold start, with {name}: median {deciles[4]:.2f} s, 90% in {deciles[8]:.2f} s"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("rows", type=Path)
    parser.add_argument("--onus", type=Path, default=Path("target/release/onus"))
    options = parser.parse_args()
    rows = [json.loads(line) for line in gzip.decompress(options.rows.read_bytes()).splitlines()]
    with tempfile.TemporaryDirectory() as folder:
        time_builds(options.onus, rows, Path(folder))
        time_answers(options.onus, rows, Path(folder))


if __name__ == "__main__":
    main()

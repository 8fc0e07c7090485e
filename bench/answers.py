#!/usr/bin/env python3
"""Time building a domain from a PDF, and checking real answers. `bench/run answers` calls this.

Each row of ANSWERS is {"task", "question"?, "sources", "text"}. docs/performance.md gives the method.
"""

import argparse
import gzip
import itertools
import json
import random
import statistics
import sys
import tempfile
import textwrap
import time
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from measuring import compare, measure, spread
from reportlab.pdfgen.canvas import Canvas
from serving import DECIDE, PAYMENTS, RELEASE, Instance, Server

PAGES = (200, 2000)
LINES_A_PAGE = 48
ROUNDS = 3
ANSWERS = 100
COLD_STARTS = 30
# More than the queue for the reader holds.
FLOOD = 96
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


def time_builds(rows: list[Row], folder: Path) -> None:
    prose = sorted({source for row in rows if row["task"] != "record" for source in row["sources"]})
    for pages in PAGES:
        file = folder / f"{pages}/corpus/manual.pdf"
        file.parent.mkdir(parents=True)
        write_pdf(file, prose, pages)
        ours, theirs = [], []
        for attempt in range(ROUNDS):
            instance = folder / f"instance-{pages}-{attempt}"
            ours.append(measure(["onus", "domain", "build", file.parents[1], "--dir", instance]))
            theirs.append(measure([sys.executable, "-c", PEER, file]))
        for unit, field in (("seconds", "wall_seconds"), ("MB", "peak_megabytes")):
            series = [[getattr(run, field) for run in runs] for runs in (ours, theirs)]
            compare(f"building from {pages} pages", unit, series[0], "pypdf, only extracting", series[1])


def request(row: Row) -> Row:
    return {key: row[key] for key in ("text", "question", "sources") if key in row}


def time_cold_starts(rows: list[Row], folder: Path) -> None:
    """One process for each answer, so each pays for loading the reader."""
    for name, options in {"the default reader": [], "no reader": ["--reader", "none"]}.items():
        command: list[str | Path] = ["onus", "evaluate", "--batch", "--dir", folder / "cold", *options]
        runs = [measure(command, given=json.dumps(request(row)).encode()) for row in rows[:COLD_STARTS]]
        seconds, megabytes = (
            spread([it.wall_seconds for it in runs]),
            spread([it.peak_megabytes for it in runs]),
        )
        print(f"an answer from a cold start, with {name}: {seconds} s, {megabytes} MB")


def evaluate(server: Server, row: Row) -> float | None:
    """Seconds, or nothing if the queue was full."""
    headers = {"authorization": f"Bearer {server.token}", "content-type": "application/json"}
    url, body = f"http://127.0.0.1:{server.port}/api/evaluate", json.dumps(request(row)).encode()
    start = time.perf_counter()
    try:
        urllib.request.urlopen(urllib.request.Request(url, body, headers)).read()
    except urllib.error.HTTPError as refusal:
        if refusal.code != 503:
            raise
        return None
    return time.perf_counter() - start


def time_served(rows: list[Row], others: list[Row], folder: Path) -> None:
    with Instance(folder / "served").create().serve() as server:
        evaluate(server, others[0])
        for name in ("an answer", "the same again"):
            deciles = statistics.quantiles([evaluate(server, row) or 0 for row in rows[:ANSWERS]], n=10)
            print(f"{name}, served: median {1000 * deciles[4]:.0f} ms, 90% in {1000 * deciles[8]:.0f} ms")

        quiet, flooded, refused, unread = [], [], 0, iter(others[1:])
        for _ in range(ROUNDS):
            quiet.append(server.load(DECIDE, RELEASE, 1, 3).median_micros)
            with ThreadPoolExecutor(FLOOD) as pool:
                flood = [pool.submit(evaluate, server, row) for row in itertools.islice(unread, FLOOD)]
                time.sleep(1)
                flooded.append(server.load(DECIDE, RELEASE, 1, 3).median_micros)
                if all(answer.done() for answer in flood):
                    sys.exit("the flood ended before the decisions did")
            refused += sum(answer.result() is None for answer in flood)
        compare("a decision under a flood of reading", "median µs", flooded, "with no flood", quiet)
        print(f"{refused} of {ROUNDS * FLOOD} answers of the flood were refused")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("answers", type=Path)
    parser.add_argument("--no-builds", action="store_true", help="time only the answers")
    options = parser.parse_args()
    rows = [json.loads(line) for line in gzip.decompress(options.answers.read_bytes()).splitlines()]
    shuffled = random.Random(1).sample(rows, len(rows))
    typical, others = (
        [row for row in shuffled if (len(row["sources"]) == 3) == side] for side in (True, False)
    )
    # Beside the build, since a temporary folder may be in memory, where a sync costs nothing.
    with tempfile.TemporaryDirectory(dir=PAYMENTS.parents[1] / "target") as folder:
        time_cold_starts(typical, Path(folder))
        time_served(typical, others, Path(folder))
        if not options.no_builds:
            time_builds(rows, Path(folder))


if __name__ == "__main__":
    main()

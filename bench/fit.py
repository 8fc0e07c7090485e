#!/usr/bin/env python3
"""Fit the support model, and measure it on rows that it was not fitted on. docs/accuracy.md gives the method.

    cargo build --release -p onus-claims --example weigh -p onus-reader --example read
    bench/fit.py ANSWERS.jsonl.gz CLAIMS.jsonl [--write]

An answer is {"task", "question"?, "sources", "text", "faults": [{"start", "end"}]}, and a claim is
{"sources", "text", "label"}. Readings are kept under target/, since they take most of the time.
"""

import argparse
import gzip
import hashlib
import json
import struct
import subprocess
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression

ROOT = Path(__file__).parent.parent
MODEL = ROOT / "crates/onus-claims/src/evidence/support-model.json"
REGIMES = ("short", "restating", "summing_up", "record", "beside_record")
FOLDS = 5
PENALTY = 0.02
# Two points above the goal, since a threshold that is chosen on some rows does a little worse on others.
HELD = 0.92
PRECISION = 0.98

Row = dict[str, Any]
Weights = dict[str, dict[str, float]]
Readings = dict[tuple[str, str], list[float] | None]


@dataclass
class Clause:
    regime: str
    features: dict[str, float]
    faulty: bool


@dataclass
class Text:
    kind: str
    fold: int
    faulty: bool
    vetoed: bool
    clauses: list[Clause]


def load(path: Path) -> list[Row]:
    data = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    return [json.loads(line) for line in data.split(b"\n") if line.strip()]


def weigh(rows: list[Row], program: Path) -> list[Row]:
    def run(part: list[Row]) -> list[Row]:
        lines = "".join(json.dumps(row) + "\n" for row in part)
        done = subprocess.run([program], input=lines.encode(), capture_output=True, check=True)
        return [{**row, **json.loads(line)} for row, line in zip(part, done.stdout.splitlines(), strict=True)]

    with ThreadPoolExecutor() as pool:
        return [row for part in pool.map(run, [rows[0::2], rows[1::2]]) for row in part]


def is_vetoed(row: Row) -> bool:
    return any(claim["support"] == 0 for claim in row["checked"]["claims"])


def read(rows: list[Row], program: Path, reader: str, cache: Path) -> Readings:
    """The logits of each pair in a text that nothing vetoes."""
    known: Readings = (
        {(row[0], row[1]): row[2] for row in map(json.loads, cache.open())} if cache.exists() else {}
    )
    weighings = (one for row in rows if not is_vetoed(row) for claim in row["weighings"] for one in claim)
    pairs = sorted({(one["passage"], one["claim"]) for one in weighings if one["regime"]} - known.keys())
    if pairs:
        print(f"reading {len(pairs)} pairs", flush=True)
        done = subprocess.run(
            [program, reader], input=json.dumps(pairs).encode(), capture_output=True, check=True
        )
        known.update(zip(pairs, json.loads(done.stdout.splitlines()[1])["logits"], strict=True))
        cache.write_text("".join(json.dumps([*pair, logits]) + "\n" for pair, logits in known.items()))
    return known


def heard(logits: list[float] | None) -> dict[str, float]:
    """What the engine makes of a reading: `log_odds` in model.rs."""

    def log(value: float) -> float:
        return float(struct.unpack("I", struct.pack("f", max(value, 1 / 4096)))[0]) / (1 << 23)

    odds = np.exp(np.array(logits or [0.0, 0.0, 0.0]))
    entailment, _, contradiction = odds / odds.sum()
    return {
        "entailment": log(entailment) - log(1 - entailment),
        "contradiction": log(contradiction) - log(1 - contradiction),
    }


def text_of(row: Row, readings: Readings | None) -> Text:
    kind = {"qa": "prose", "summary": "prose", "record": "records"}.get(row.get("task", ""), "claims")
    faulty = bool(row["faults"]) if "faults" in row else row["label"] != "supported"
    claims, clauses = row["checked"]["claims"], []
    for claim, weighings in zip(claims, row["weighings"], strict=True) if not is_vetoed(row) else []:
        start, end = claim["span"]["start"], claim["span"]["end"]
        marked = any(fault["start"] < end and fault["end"] > start for fault in row.get("faults", []))
        for one in (one for one in weighings if one["regime"]):
            reading = heard(readings[one["passage"], one["claim"]]) if readings else {}
            clauses.append(
                Clause(one["regime"], one["features"] | reading, marked or (kind == "claims" and faulty))
            )
    # Texts about one source fall in one fold.
    fold = hashlib.sha256(row["sources"][0].encode()).digest()[1] % FOLDS
    return Text(kind, fold, faulty, is_vetoed(row), clauses)


def regress(clauses: list[Clause]) -> Weights:
    """One logistic regression. Each regime has the shared weights, and a penalised change of them."""
    names = sorted(set(clauses[0].features) - {"constant"})
    own = [(regime, name) for regime in REGIMES for name in clauses[0].features]
    inputs = np.array(
        [
            [one.features[name] for name in names]
            + [one.features[name] * (one.regime == regime) for regime, name in own]
            for one in clauses
        ]
    )
    spread = inputs.std(axis=0) + 1e-9
    fitted = LogisticRegression(C=PENALTY, max_iter=1000).fit(
        inputs / spread, [not one.faulty for one in clauses]
    )
    found = (fitted.coef_[0] / spread).tolist()
    shared = dict(zip(names, found, strict=False)) | {"constant": float(fitted.intercept_[0])}
    weights = {regime: dict(shared) for regime in REGIMES}
    for (regime, name), weight in zip(own, found[len(names) :], strict=True):
        weights[regime][name] += weight
    return weights


def weakest(text: Text, weights: Weights) -> float:
    sums = (
        sum(weights[one.regime][name] * value for name, value in one.features.items()) for one in text.clauses
    )
    return -np.inf if text.vetoed else min(sums, default=np.inf)


def shifted(weights: Weights, regimes: tuple[str, ...], by: float) -> Weights:
    return {
        name: own | {"constant": own["constant"] - by * (name in regimes)} for name, own in weights.items()
    }


def holding(texts: list[Text], weights: Weights, kind: str, regimes: tuple[str, ...]) -> Weights:
    """Makes some regimes stricter or looser, until just enough of the faulty texts of a kind are held."""
    faulty = [text for text in texts if text.kind == kind and text.faulty]
    low, high = -8.0, 8.0
    while high - low > 0.01:
        middle = (low + high) / 2
        trial = shifted(weights, regimes, middle)
        is_enough = sum(weakest(text, trial) < 0 for text in faulty) >= HELD * len(faulty)
        low, high = (low, middle) if is_enough else (middle, high)
    return shifted(weights, regimes, high)


def precise(texts: list[Text], weights: Weights) -> float:
    """The lowest sum, of none below zero, at which the short claims keep their precision."""
    ranked = sorted(
        ((weakest(text, weights), text.faulty) for text in texts if text.kind == "claims"), reverse=True
    )
    false = np.cumsum([faulty for _, faulty in ranked])
    allowed = sum(total >= 0 for total, _ in ranked)
    last = max(at for at in range(allowed) if false[at] <= (1 - PRECISION) * (at + 1))
    return 0.0 if last == allowed - 1 else float(ranked[last][0])


def fit(texts: list[Text], has_reader: bool) -> Weights:
    weights = holding(texts, regress([one for text in texts for one in text.clauses]), "prose", REGIMES)
    if has_reader:
        weights = shifted(weights, ("short", "restating"), precise(texts, weights))
        weights = holding(texts, weights, "prose", ("summing_up",))
    return holding(texts, weights, "records", ("record", "beside_record"))


def support(total: float, top: int) -> int:
    """`support` in model.rs."""
    if np.isinf(total):
        return 1000 if total > 0 else 0
    return min(max(int((0.5 + 0.5 * total / (2 + abs(total))) * top), 1), top - 1)


def report(texts: list[Text], has_reader: bool) -> None:
    """Each text is scored by the weights and thresholds of the other folds."""
    top = 1000 if has_reader else 500
    models = [fit([text for text in texts if text.fold != fold], has_reader) for fold in range(FOLDS)]
    scored = [(text, support(weakest(text, models[text.fold]), top)) for text in texts]
    print("| min_support | prose held | passed | records held | passed | F1 | precision | recall |")
    for threshold in (
        range(top * 3 // 10, top * 7 // 10 + 1, top // 20) if has_reader else (150, 200, 250, 300, 500)
    ):

        def held(kinds: tuple[str, ...], faulty: bool, least: int = threshold) -> list[bool]:
            return [score < least for text, score in scored if text.kind in kinds and text.faulty == faulty]

        shares: list[float] = [
            float(share)
            for kind in ("prose", "records")
            for share in (np.mean(held((kind,), True)), 1 - np.mean(held((kind,), False)))
        ]
        caught, alarms = held(("prose", "records"), True), held(("prose", "records"), False)
        shares.append(2 * sum(caught) / (sum(caught) + len(caught) + sum(alarms)))
        true, false = (held(("claims",), faulty).count(False) for faulty in (False, True))
        shares += [true / max(true + false, 1), true / len(held(("claims",), False))]
        print(f"| {threshold} | " + " | ".join(f"{100 * share:.1f}" for share in shares) + " |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("rows", nargs=2, type=Path)
    parser.add_argument("--examples", type=Path, default=ROOT / "target/release/examples")
    parser.add_argument("--reader", default="cross-encoder/nli-deberta-v3-small")
    parser.add_argument("--write", action="store_true", help="fit on every row, and write the model")
    options = parser.parse_args()

    rows = weigh([row for path in options.rows for row in load(path)], options.examples / "weigh")
    build = hashlib.sha256((options.examples / "read").read_bytes()).hexdigest()[:12]
    cache = ROOT / "target" / f"readings-{options.reader.split('/')[-1]}-{build}.jsonl"
    readings = read(rows, options.examples / "read", options.reader, cache)
    model = {}
    for name, known in (("with_reader", readings), ("without_reader", None)):
        texts = [text_of(row, known) for row in rows]
        print(f"\n{name}, out of fold")
        report(texts, known is not None)
        weights = fit(texts, known is not None)
        model[name] = {
            regime: {key: round(own[key], 4) for key in sorted(own)} for regime, own in weights.items()
        }
    if options.write:
        MODEL.write_text(json.dumps(model, indent=2) + "\n")


if __name__ == "__main__":
    main()

#!/usr/bin/env python3
"""Make a million decisions over HTTP, run each long command on them, and print its time and memory.

    cargo build --release -p onus -p onus-verify
    PATH=target/release:$PATH bench/million.py

It needs wrk, and 15 GB of disk. If ONUS_LEDGER_URL names an empty PostgreSQL database, the backup is migrated
there and measured too. It exits 1 if any command passes 100 MB.
"""

import argparse
import json
import os
import sys
import tempfile
from pathlib import Path

from measuring import Run, compare, measure
from serving import DECIDE, PAYMENTS, RELEASE, Instance

LIMIT_MEGABYTES = 100
PERIOD = 10_000


def shown(name: str, run: Run) -> Run:
    print(f"{name:36}{run.wall_seconds:8.1f} s{run.peak_megabytes:6.0f} MB", flush=True)
    return run


def fill(instance: Instance, decisions: int) -> None:
    with instance.serve() as server:
        made = 0
        while made < decisions:
            made += server.load(DECIDE, RELEASE, 256, 10).requests
            print(f"{made:>10,} decisions, {server.megabytes():4.0f} MB", flush=True)
        rounds = []
        for number in range(3):
            with Instance(instance.folder.with_name(f"empty-{number}")).create().serve() as new:
                rounds.append([it.load(DECIDE, RELEASE, 256, 3).a_second for it in [server, new]])
    long, empty = zip(*rounds, strict=True)
    compare("appending to this chain", "decisions a second", long, "to an empty one", empty)


def backtest(instance: Instance) -> Run:
    rule = {"id": "watch", "type": "entities", "entities": ["HHS"], "action": "deny"}
    policy = instance.folder.with_name("policy.json")
    policy.write_text(json.dumps({"format": "earl-domain-policy/1", "rules": [rule]}))
    run = instance.run("backtest", "--policy", policy, "--tolerate", "100%", "--json")
    report = json.loads(run.output)
    if not report["changed"] == report["decisions"] > 0:
        sys.exit(f"every decision should have changed: {report}")
    return shown("backtest", run)


def audit_period(instance: Instance) -> list[Run]:
    """10,000 decisions from the middle of the chain, beside the same number on a chain of their own."""

    def export_and_audit(of: Instance, cut: list[str]) -> float:
        out = of.folder.with_name("period.tar.zst")
        out.unlink(missing_ok=True)
        exported = of.run("export", "--bundle", out, *cut)
        audited = measure(["onus", "audit", out, *of.trust])
        replayed = int(json.loads(audited.output)["replayed"])
        return (exported.wall_seconds + audited.wall_seconds) / replayed * PERIOD

    def time_of(seq: int) -> str:
        return str(json.loads(instance.run("export", "--from", str(seq), "--to", str(seq)).output)["ts"])

    alone = Instance(instance.folder.with_name("alone")).create()
    alone.fill(PERIOD)
    last, length = (
        json.loads(it.run("log", "--limit", "1", "--json").output)["records"][0]["seq"]
        for it in [instance, alone]
    )
    cut = ["--from", time_of(last // 2), "--to", time_of(last // 2 + length)]
    rounds = [(export_and_audit(instance, cut), export_and_audit(alone, [])) for _ in range(3)]
    within, apart = zip(*rounds, strict=True)
    job = f"exporting and auditing {PERIOD:,} of {last:,}"
    compare(job, "seconds", within, "on a chain of their own", apart)
    proof = json.loads(instance.run("receipt", str(last // 2)).output)["proof"]
    print(f"a receipt's proof: {len(json.dumps(proof, separators=(',', ':'))):,} bytes")
    whole = instance.folder.with_name("whole.tar.zst")
    runs = [shown("export an archive", instance.run("export", "--bundle", whole))]
    return [*runs, shown("audit it", measure(["onus", "audit", whole, *instance.trust]))]


def export_and_purge(instance: Instance, store: str) -> list[Run]:
    chain = instance.folder.with_name("chain.jsonl")
    verify: list[str | Path] = ["onus-verify", chain, *instance.trust, "--require-complete"]
    runs = [shown(f"{store}: export", instance.run("export", into=chain)), shown("verify", measure(verify))]
    instance.configure('retention.verdict = "1s"')
    runs.append(shown(f"{store}: purge", instance.run("retention", "purge", "--json")))
    instance.run("export", into=chain)
    purged, report = json.loads(runs[-1].output)["payloads"], json.loads(measure(verify).output)
    if not report["purged_payloads"] == purged > 0.99 * report["records"]:
        sys.exit(f"{purged} payloads were purged, and the verifier reports {report}")
    print(f"complete: {report['records']:,} records, {purged:,} purged")
    return runs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--decisions", type=int, default=1_000_000)
    with tempfile.TemporaryDirectory(dir=PAYMENTS.parents[1] / "target") as name:
        instance, backup = Instance(Path(name, "instance")).create(), Path(name, "backup")
        fill(instance, parser.parse_args().decisions)
        runs = [*audit_period(instance), backtest(instance), shown("backup", instance.run("backup", backup))]
        runs += export_and_purge(instance, "SQLite")
        if url := os.environ.get("ONUS_LEDGER_URL"):
            shared = Instance(backup, url)
            runs += [
                shown("migrate", shared.run("ledger", "migrate")),
                *export_and_purge(shared, "PostgreSQL"),
            ]
    sys.exit(any(run.peak_megabytes > LIMIT_MEGABYTES for run in runs))


if __name__ == "__main__":
    main()

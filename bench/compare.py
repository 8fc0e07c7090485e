#!/usr/bin/env python3
"""Run Onus and its peers in turns, and print their ratios. bench/run installs them and calls this."""

import argparse
import json
import os
import resource
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import peers
from measuring import compare, measure
from serving import DECIDE, PAYMENTS, RELEASE, Instance, Load, Server

CONNECTIONS = 256
SIGNATURES_A_DECISION = 2


@dataclass(frozen=True)
class Plan:
    folder: Path
    rounds: int
    seconds: int
    records: int
    purged: int


def micro(*arguments: str | Path) -> dict[str, float]:
    """Microseconds, by what was timed."""
    return dict(json.loads(measure(["onus-micro", *arguments]).output))


def database(name: str) -> str:
    host = os.environ.get("ONUS_TEST_POSTGRES") or sys.exit(
        "run this through .ci/postgres, as bench/run does"
    )
    return f"{host}/{name}"


def administer(sql: str, name: str = "postgres") -> None:
    subprocess.run(["psql", "-q", database(name), "-c", sql], check=True)


def pure(plan: Plan) -> None:
    rounds = [micro("pure") for _ in range(plan.rounds)]
    for work, ours, peer, theirs in [
        ("ranking 200 routes", "ranking", "an Ed25519 signature", "signature"),
        ("rules and authority", "rules", "Cedar", "cedar"),
    ]:
        compare(work, "µs", [it[ours] for it in rounds], peer, [it[theirs] for it in rounds])


def audit(plan: Plan) -> None:
    instance, bundle = Instance(plan.folder / "audited").create(), plan.folder / "bundle"
    instance.fill(plan.records)
    archive = plan.folder / "bundle.tar.zst"
    for out in [bundle, archive]:
        instance.run("export", "--bundle", out)
    chain: list[str | Path] = [bundle / "chain.jsonl", *instance.trust, "--require-complete"]
    commands: list[list[str | Path]] = [
        ["onus-verify", *chain],
        ["onus", "audit", archive, *instance.trust],
        ["qed-verify", *chain],
    ]
    replayed = json.loads(measure(commands[1]).output)["replayed"]
    rounds = [[measure(command).wall_seconds for command in commands] for _ in range(plan.rounds)]
    verified, audited, theirs = zip(*rounds, strict=True)
    compare(f"verifying {replayed:,} decisions", "seconds", verified, "qed-verify", theirs)
    compare("auditing them", "seconds", audited, "qed-verify, which only verifies", theirs)


def decide(plan: Plan) -> None:
    rounds = []
    with Instance(plan.folder / "decided").create().serve() as server:
        server.load(DECIDE, RELEASE, CONNECTIONS, 1)
        for _ in range(plan.rounds):
            many = server.load(DECIDE, RELEASE, CONNECTIONS, plan.seconds)
            one = server.load(DECIDE, RELEASE, 1, plan.seconds)
            peer = micro("durable", plan.folder / "commits.db")
            signing = SIGNATURES_A_DECISION * peer["signature"]
            busy, idle = (server.load("/health", None, connections, 1) for connections in (CONNECTIONS, 1))
            floors = (busy.cpu_micros + signing, idle.median_micros + signing + peer["commit"])
            rounds.append((many.cpu_micros, signing, one.median_micros, peer["commit"], *floors))
    cpu, signatures, latency, commit, least_cpu, least_latency = zip(*rounds, strict=True)
    compare(f"a decision, {CONNECTIONS} connections", "µs of CPU", cpu, "its two signatures", signatures)
    compare("its floor, an empty request and the signatures", "µs of CPU", least_cpu, "those", signatures)
    compare("a decision, one client", "median µs", latency, "a one-row SQLite commit", commit)
    compare(
        "its floor, an empty request, the signatures and that commit", "µs", least_latency, "that", commit
    )


def vault(plan: Plan) -> None:
    """With the shortest term, so that each round has renewals in it."""
    module, config = "/usr/lib/softhsm/libsofthsm2.so", plan.folder / "softhsm.conf"
    config.write_text(f"directories.tokendir = {tempfile.mkdtemp(dir=plan.folder)}")
    settings = plan.folder / "rooted.toml"
    settings.write_text(
        f'[root_key]\nkind = "pkcs11"\nmodule = "{module}"\ntoken = "t"\nkey = "k"\n'
        'pin_env = "PIN"\nterm_seconds = 4'
    )
    rooted, plain = Instance(plan.folder / "rooted"), Instance(plan.folder / "plain").create()
    rooted.env |= {"SOFTHSM2_CONF": str(config), "PIN": "1234", "ONUS_CONFIG": str(settings)}
    for command in [
        "softhsm2-util --init-token --free --label t --pin 1234 --so-pin 1234",
        f"pkcs11-tool --module {module} --login --pin 1234 --keypairgen --key-type EC:edwards25519 --label k",
    ]:
        subprocess.run(command.split(), env=rooted.env, check=True, capture_output=True)
    with rooted.create().serve() as one, plain.serve() as other:
        ours, theirs = zip(
            *(
                [it.load(DECIDE, RELEASE, CONNECTIONS, plan.seconds).a_second for it in (one, other)]
                for _ in range(plan.rounds)
            ),
            strict=True,
        )
    compare("under a root key", "decisions a second", ours, "a key in the folder", theirs)


def replicas(plan: Plan) -> None:
    def load(server: Server, connections: int = CONNECTIONS // 2) -> float:
        return server.load(DECIDE, RELEASE, connections, plan.seconds).a_second

    administer("CREATE DATABASE bench")
    shared = Instance(plan.folder / "shared", database("bench")).create()
    embedded = Instance(plan.folder / "embedded").create()
    with (
        shared.serve() as one,
        shared.serve() as other,
        embedded.serve() as alone,
        ThreadPoolExecutor() as pool,
    ):
        rounds = [(sum(pool.map(load, [one, other])), load(alone, CONNECTIONS)) for _ in range(plan.rounds)]
    ours, theirs = zip(*rounds, strict=True)
    compare("two replicas on PostgreSQL", "decisions a second", ours, "one server on SQLite", theirs)


def purge(plan: Plan) -> None:
    """Each round purges a new copy of one chain in each store."""

    def seconds(instance: Instance) -> float:
        instance.configure('retention.verdict = "1s"')
        administer("CHECKPOINT")
        os.sync()
        run = instance.run("retention", "purge", "--json")
        if json.loads(run.output)["payloads"] < plan.purged:
            sys.exit(f"too little was purged: {run.output.decode()}")
        return run.wall_seconds

    def copy(name: str, url: str = "") -> Instance:
        shutil.rmtree(plan.folder / name, ignore_errors=True)
        return Instance(shutil.copytree(full.folder, plan.folder / name), url)

    full, rounds = Instance(plan.folder / "full").create(), []
    full.fill(plan.purged)
    administer("CREATE DATABASE unpurged")
    moved = copy("moved", database("unpurged"))
    moved.run("ledger", "migrate")
    administer("VACUUM ANALYZE", "unpurged")
    for _ in range(plan.rounds):
        administer("CREATE DATABASE purged TEMPLATE unpurged STRATEGY file_copy")
        rounds.append((seconds(copy("embedded")), seconds(Instance(moved.folder, database("purged")))))
        administer("DROP DATABASE purged")
    ours, theirs = zip(*rounds, strict=True)
    compare(f"purging {plan.purged:,} decisions on SQLite", "seconds", ours, "on PostgreSQL", theirs)


def gateway(plan: Plan) -> None:
    def load(server: Server, path: str, model: str, seconds: int = plan.seconds) -> Load:
        request = {"model": model, "messages": [{"role": "user", "content": "Say something. " * 64}]}
        return server.load(path, request, CONNECTIONS, seconds)

    def beside(name: str, peer: Callable[[], Load]) -> None:
        peer()
        pairs = [(load(onus, "/v1/chat/completions", "m"), peer()) for _ in range(plan.rounds)]
        for unit, field in [("requests a second", "a_second"), ("µs of CPU", "cpu_micros")]:
            ours, theirs = ([getattr(it, field) for it in side] for side in zip(*pairs, strict=True))
            compare("a gateway call", unit, ours, name, theirs)

    with peers.provider(plan.folder) as provider:
        url = f"http://127.0.0.1:{provider.port}/v1"
        route = 'routes = [{provider = "p", family = "m", price_in = 1, price_out = 2}]'
        settings = f'{route}\nproviders.p = {{kind = "openai", base_url = "{url}"}}'
        with Instance(plan.folder / "gateway").create(settings).serve() as onus:
            with peers.tensorzero(plan.folder, url) as peer:
                path, model = "/openai/v1/chat/completions", "tensorzero::model_name::m"
                beside("TensorZero", lambda: load(peer, path, model))
            with peers.litellm(plan.folder, url) as slow:
                # A longer run, since requests that are under way at its end do not count.
                beside("LiteLLM", lambda: load(slow, "/v1/chat/completions", "m", 4 * plan.seconds))


WORK = {work.__name__: work for work in [pure, audit, decide, vault, replicas, purge, gateway]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", nargs="*", choices=[*WORK, []], help="by default, all")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=int, default=5, help="of each load")
    parser.add_argument("--records", type=int, default=100_000, help="to verify and audit, at least")
    parser.add_argument("--purged", type=int, default=1_000_000, help="decisions to purge, at least")
    options = parser.parse_args()
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    print(f"{os.cpu_count()} cores; the median of {options.rounds} rounds, with the least and the most")
    for name in options.work or WORK:
        # Beside the build, since a temporary folder may be in memory, where a sync costs nothing.
        with tempfile.TemporaryDirectory(dir=PAYMENTS.parents[1] / "target") as folder:
            WORK[name](Plan(Path(folder), options.rounds, options.seconds, options.records, options.purged))


if __name__ == "__main__":
    main()

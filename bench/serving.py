"""Instances and servers on loopback, and load for them. `onus` and `wrk` must be on the path."""

import json
import os
import re
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from measuring import Run, measure

PAYMENTS = Path(__file__).resolve().parents[1] / "examples" / "payments"
DECIDE = "/api/domains/payments/decide"
RELEASE = {"text": "Treasury funds HHS.", "action": "release_payment", "actor": "treasury_approver"}

SCRIPT = """
wrk.method, wrk.body = "%s", [==[%s]==]
wrk.headers["Content-Type"], wrk.headers["Authorization"] = "application/json", "Bearer %s"
function done(summary, latency)
  local e = summary.errors
  local failed = e.connect + e.read + e.write + e.status
  print("RESULT", summary.requests, summary.duration, latency:percentile(50), failed)
end
"""


@dataclass(frozen=True)
class Load:
    requests: int
    a_second: float
    median_micros: float
    cpu_micros: float


@dataclass(frozen=True)
class Server:
    pid: int
    port: int
    folder: Path
    token: str = "none"

    def megabytes(self, field: str = "VmRSS") -> float:
        found = re.search(rf"{field}:\s+(\d+) kB", Path(f"/proc/{self.pid}/status").read_text())
        assert found is not None
        return int(found[1]) * 1024 / 1e6

    def cpu_seconds(self) -> float:
        fields = Path(f"/proc/{self.pid}/stat").read_text().rsplit(")", 1)[1].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def load(self, path: str, body: object, connections: int, seconds: int) -> Load:
        """Each connection sends its next request when it has an answer. Any failure ends the benchmark.

        With no body, the request is a GET.
        """
        script = self.folder / f"{self.port}.lua"
        sent = ("GET", "") if body is None else ("POST", json.dumps(body))
        script.write_text(SCRIPT % (*sent, self.token))
        options = ["-t1", f"-c{connections}", f"-d{seconds}", "--timeout=60", f"-s{script}"]
        before = self.cpu_seconds()
        output = subprocess.check_output(["wrk", *options, f"http://127.0.0.1:{self.port}{path}"], text=True)
        cpu = self.cpu_seconds() - before
        requests, micros, median, failed = map(int, output.split("RESULT")[1].split())
        if failed or not requests:
            sys.exit(f"{failed} of {requests} requests to {path} failed")
        return Load(requests, 1e6 * requests / micros, median, 1e6 * cpu / requests)


class Instance:
    """An instance called `bench` in `folder`, on SQLite or in the database at `url`."""

    def __init__(self, folder: Path, url: str = "") -> None:
        self.folder = folder
        self.env = os.environ | {"ONUS_DIR": str(folder), "ONUS_LEDGER_URL": url}
        self.trust: list[str | Path] = ["--keys", folder / "public", "--instance-id", "bench", "--json"]

    def create(self, settings: str = "") -> "Instance":
        self.run("init", "--instance-id", "bench")
        self.configure(settings)
        self.run("domain", "put", "payments", PAYMENTS)
        return self

    def configure(self, settings: str) -> None:
        (self.folder / "onus.toml").write_text(settings)

    def run(self, *arguments: str | Path, into: Path | None = None) -> Run:
        return measure(["onus", *arguments], self.env, into)

    def fill(self, decisions: int) -> None:
        """Makes at least this many."""
        with self.serve() as server:
            while decisions > 0:
                decisions -= server.load(DECIDE, RELEASE, 256, 1).requests

    @contextmanager
    def serve(self) -> Iterator[Server]:
        """With the default settings, but that requests are not logged."""
        token = (
            self.run("token", "create", "--name", "bench", "--role", "caller", "--any-domain", "--any-actor")
            .output.decode()
            .strip()
        )
        port = free_port()
        command = ["onus", "serve", "--listen", f"127.0.0.1:{port}", "--log", "warn"]
        command += ["--writes-per-minute", "100000000"]
        with listening(command, port, self.folder, self.env) as server:
            yield Server(server.pid, port, self.folder, token)


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as held:
        return int(held.getsockname()[1])


@contextmanager
def listening(
    command: Sequence[str | Path], port: int, folder: Path, env: Mapping[str, str] | None = None
) -> Iterator[Server]:
    """Runs a server, from when it accepts on `port`."""
    log = folder / f"{port}.log"
    with log.open("w") as out, subprocess.Popen(command, stdout=out, stderr=out, env=env) as process:
        try:
            deadline = time.monotonic() + 120
            while not _accepts(port):
                if process.poll() is not None or time.monotonic() > deadline:
                    sys.exit(f"{command[0]} did not start:\n{log.read_text()[-2000:]}")
                time.sleep(0.05)
            yield Server(process.pid, port, folder)
        finally:
            process.terminate()


def _accepts(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0

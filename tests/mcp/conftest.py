"""An instance with a policy for `shop.py`, and the official SDK's client before `onus mcp`."""

import json
import os
import subprocess
import sys
from pathlib import Path

import anyio
import pytest
from mcp import Client, StdioServerParameters

ONUS = os.environ.get("ONUS", str(Path(__file__).resolve().parents[2] / "target" / "release" / "onus"))
SHOP = [sys.executable, str(Path(__file__).with_name("shop.py"))]
TOKEN = "open-sesame"
POLICY = {
    "format": "earl-domain-policy/1",
    "authority": {
        "default": "deny",
        "actions": [
            {"id": "close", "action": "close_account", "always": "review"},
            *(
                {"id": name, "action": name, "actors": ["agent"]}
                for name in ["refund", "stall", "interview", "announce", "hang_up"]
            ),
        ],
    },
    "data": {"limit": 100},
    "computed_facts": [
        {
            "id": "small",
            "function": "num.at_most",
            "input": "amount",
            "data": ["limit"],
            "actions": ["refund"],
        }
    ],
}


class Site:
    def __init__(self, folder, log, server):
        self.folder, self.log, self.server = folder, log, server
        self.log.write_text("")
        self.run("init", "--instance-id", "mcp")
        (folder / "shop").mkdir()
        self.set_policy()

    def set_policy(self, **changes):
        (self.folder / "shop" / "policy.json").write_text(json.dumps(POLICY | changes))

    def run(self, *arguments):
        environment = os.environ | {"SHOP_TOKEN": TOKEN}
        return subprocess.check_output([ONUS, *arguments], cwd=self.folder, env=environment, text=True)

    def client(self, token=TOKEN, **options):
        """The proxy's process id is in `proxy.pid`, and its log in `proxy.log`."""
        script = 'echo $$ > proxy.pid; exec "$@" 2>> proxy.log'
        proxy = [ONUS, "mcp", "--domain", "shop", "--actor", "agent", *self.server]
        environment = {"SHOP_TOKEN": token, "SHOP_HEADER": f"Bearer {token}", "PYTHONDONTWRITEBYTECODE": "1"}
        command = StdioServerParameters(
            command="sh", args=["-c", script, "sh", *proxy], cwd=self.folder, env=environment
        )
        return Client(command, read_timeout_seconds=60, **options)

    def ran(self):
        return self.log.read_text().splitlines()

    def payloads(self, kind):
        records = map(json.loads, self.run("export").splitlines())
        return [record["payload"] for record in records if record["type"] == kind]

    def outcomes(self):
        return [result["status"] for result in self.payloads("execution_result")]

    def open_reviews(self):
        return json.loads(self.run("--json", "review", "list"))["reviews"]

    def settle(self, how, reason):
        [review] = self.open_reviews()
        if not (self.folder / "dana.key").exists():
            self.run("reviewer", "add", "dana", "--key", "dana.key")
        self.run("review", how, review["id"], "--key", "dana.key", "--reason", reason)

    def audit(self):
        self.run("export", "--bundle", "bundle")
        self.run("audit", "bundle", "--keys", ".onus/public", "--instance-id", "mcp")

    @staticmethod
    async def until(holds):
        with anyio.fail_after(60):
            while not holds():
                await anyio.sleep(0.02)


@pytest.fixture(scope="session")
def anyio_backend():
    return "asyncio"


@pytest.fixture(scope="session")
def http_shops(tmp_path_factory):
    """Gives the folder and URL of a server of some kind, which is started on first use."""
    started = {}

    def shop(kind):
        if kind not in started:
            folder, environment = tmp_path_factory.mktemp(kind), os.environ | {"SHOP_TOKEN": TOKEN}
            process = subprocess.Popen([*SHOP, kind], cwd=folder, env=environment, stdout=subprocess.PIPE)
            started[kind] = process, folder, f"http://127.0.0.1:{int(process.stdout.readline())}/mcp"
        return started[kind][1:]

    yield shop
    for process, _, _ in started.values():
        process.kill()
        process.communicate()


@pytest.fixture
def site(transport, tmp_path, http_shops):
    """A test names its `transport`. It passes only if the chain then passes its audit."""
    if transport == "stdio":
        site = Site(tmp_path, tmp_path / "ran.log", ["--", *SHOP])
    else:
        folder, url = http_shops(transport)
        token = "--header-env=Authorization=SHOP_HEADER" if transport == "json" else "--bearer-env=SHOP_TOKEN"
        site = Site(tmp_path, folder / "ran.log", ["--url", url, token])
    yield site
    site.audit()

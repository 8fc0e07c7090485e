"""The client, against `onus serve`."""

import asyncio
import json
import os
import runpy
import shutil
import socket
import subprocess
import threading
from pathlib import Path
from types import SimpleNamespace
from urllib.request import Request, urlopen

import pytest

from onus import AsyncClient, Client, OnusError
from onus.verify_evidence_package import verify_package

pytestmark = pytest.mark.server

EXAMPLES = Path(__file__).parents[3] / "examples"
FLIGHTS = {
    "format": "earl-domain-policy/1",
    "data": {"FIELD": [[50, 8], [50, 9], [51, 9], [51, 8]], "AIRPORT": [[50, 7], [50, 8], [51, 8], [51, 7]]},
    "reviews": {"answers": True},
    "computed_facts": [
        {"id": "in", "function": "geo.all_points_inside", "input": "waypoints", "data": ["FIELD"]},
        {"id": "out", "function": "geo.no_point_inside", "input": "waypoints", "data": ["AIRPORT"]},
    ],
    "authority": {"actions": [{"id": "move", "action": "mission.reposition", "min_allowed_claims": 4}]},
}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    env = {**os.environ, "ONUS_DIR": str(folder / "instance"), "ONUS_LOG": "off"}

    def onus(*arguments):
        return subprocess.run(
            ["onus", *arguments], env=env, check=True, capture_output=True, text=True
        ).stdout

    (folder / "flights/corpus").mkdir(parents=True)
    (folder / "flights/corpus/fleet.txt").write_text("Kestrel is online.\nKestrel is available.\n")
    (folder / "flights/policy.json").write_text(json.dumps(FLIGHTS))
    onus("domain", "put", "payments", str(EXAMPLES / "payments"))
    onus("domain", "put", "survey flights", str(folder / "flights"))
    shutil.copy(EXAMPLES / "routes/onus.toml", folder / "instance")
    everything = ["--any-domain", "--any-actor"]
    caller, admin = (
        onus("token", "create", "--name", role, "--role", role, *everything) for role in ["caller", "admin"]
    )
    serve = ["onus", "serve", "--listen", "127.0.0.1:0"]
    with subprocess.Popen(serve, env=env, stdout=subprocess.PIPE, text=True) as server:
        url = server.stdout.readline().split()[-1]
        yield SimpleNamespace(
            url=url, token=caller, admin=admin.strip(), client=Client(url, caller), onus=onus, folder=folder
        )
        server.terminate()


def settle(site, verb, review):
    key = site.folder / "dana.pem"
    if not key.exists():
        site.onus("reviewer", "add", "dana", "--key", key)
    site.onus("review", verb, review.id, "--key", key, "--reason", "I checked")


def test_an_approval_is_waited_for_used_once_and_reported(site):
    review = site.client.workflow("payments").decide("Treasury funds HHS.", "close_account").review
    assert (review.poll().state, review.wait(0.1).state, bool(review.poll())) == ("open", "open", False)
    assert review.use().reason == "the review is still open"

    threading.Thread(target=settle, args=(site, "approve", review)).start()
    assert review.wait().result["opinions"][0]["reviewer"] == "dana"
    with pytest.raises(OnusError, match="404"):
        Client(site.url, site.admin).review(review.id).use()
    assert [bool(site.client.review(review.id).use()) for _ in range(2)] == [True, False]
    review.report("ok")
    with pytest.raises(OnusError, match="409"):
        review.report("error")


def test_a_rejected_answer_is_false_and_gives_the_reason(site):
    wf = site.client.workflow("survey flights")
    assert wf.evaluate("Kestrel is online.").review is None
    review = wf.evaluate("Kestrel is online. Kestrel carries a camera.").review
    settle(site, "reject", review)
    assert not review.wait()
    assert (review.poll().state, review.use().reason) == ("rejected", "a reviewer rejected it: I checked")


def test_evidence_and_authority_make_one_decision(site):
    wf = site.client.workflow("payments")

    d = wf.decide("Treasury funds HHS.", "release_payment", actor="treasury_approver")
    assert [d.result["decision"], d.result["evidence"]["decision"], d.result["reasons"]] == ["ALLOW"] * 2 + [
        []
    ]
    assert (d.result["authority"]["rule"], d.allowed, bool(d)) == ("release", True, True)
    assert d.record._asdict() == d.result["record"]
    assert verify_package(site.client.package(d.package_id), site.client.key_id())["valid"]

    refused = wf.decide("Treasury funds HHS.", "release_payment", actor="intern")
    assert (refused.decision, bool(refused), refused.result["reasons"][0]["rule"]) == (
        "DENY",
        False,
        "release",
    )


@pytest.mark.parametrize(
    ("point", "decision"), [([50.5, 8.5], "ALLOW"), ([50.5, 7.5], "DENY"), (0, "REVIEW")]
)
def test_the_served_evaluator_recomputes_a_records_facts(site, tmp_path, point, decision):
    wf = site.client.workflow("survey flights")
    text = "Kestrel is online.\nKestrel is available."
    d = wf.decide(text, "mission.reposition", facts_input={"waypoints": [point]})
    assert (d.decision, len(d.result["computed_facts"])) == (decision, 2)

    script = tmp_path / "domain_policy.py"
    script.write_bytes(urlopen(f"{site.url}/api/evidence/policy-evaluator").read())
    recompute = runpy.run_path(str(script))["recompute_computed_facts"]
    record = site.client.record(d.record.seq)
    recomputed = recompute(FLIGHTS, "mission.reposition", record["request"]["facts_input"])
    assert recomputed == record["result"]["computed_facts"] == d.result["computed_facts"]


def test_an_evaluation_verifies_offline_and_replays(site):
    checked = site.client.evaluate("Ada owns Birch. Birch owns Ada.", ["Ada owns Birch."])

    assert [claim["verdict"] for claim in checked.result["claims"]] == ["VERIFIED", "UNCERTAIN"]
    assert checked.verify(site.client.key_id())["valid"]
    assert not checked.verify("0" * 64)["valid"]
    assert json.loads(site.client.replay(checked.package_id).package)["evaluation"]["replay"]["identical"]


def test_a_deployment_is_a_workflow(site):
    def post(path, body):
        headers = {"Authorization": f"Bearer {site.admin}", "Content-Type": "application/json"}
        return json.load(urlopen(Request(site.url + path, json.dumps(body).encode(), headers)))

    frozen = post("/api/domains/payments/freeze", {})
    post("/api/deployments", {"name": "live", "frozen_domain_package_id": frozen["id"]})
    live = site.client.deployment("live")

    assert live.evaluate("Treasury funds HHS.").result["substrate_identity"] == frozen["substrate_identity"]
    assert live.decide("Larkspur supports Visa.", "refund", facts_input={"amount": 251}).decision == "DENY"


def test_routes_are_ranked(site):
    ranked = site.client.route().result["ranked"]
    assert ranked
    assert site.client.route(requirements={"min_context": 10**9}).result["ranked"] == []


def test_a_lost_answer_is_asked_for_again_and_recorded_once(site):
    def verdicts():
        return site.onus("export").count('"type":"verdict"')

    def relay():
        for is_lost in [True, False]:
            with listener.accept()[0] as near, socket.create_connection(("127.0.0.1", port)) as far:
                request = b""
                while not request.endswith(b"}"):
                    request += near.recv(65536)
                far.sendall(request)
                answer = far.makefile("rb").read()
                near.sendall(b"" if is_lost else answer)

    port, before = int(site.url.rsplit(":", 1)[1]), verdicts()
    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=relay, daemon=True).start()
        client = Client(f"http://127.0.0.1:{listener.getsockname()[1]}", site.token)
        assert client.workflow("payments").evaluate("Treasury funds HHS.").allowed
    assert verdicts() == before + 1


def test_a_refusal_raises_with_its_cause(site):
    with pytest.raises(OnusError, match='404: there is no domain "a/b"'):
        site.client.workflow("a/b").evaluate("Ada owns Birch.")
    with pytest.raises(OnusError, match="401: the token is unknown"):
        Client(site.url, "onus_0").route()
    with pytest.raises(ValueError, match="^give a token"):
        Client(site.url, "onus_0\nonus_1")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with pytest.raises(OnusError, match="^no answer from 127.0.0.1"):
            Client(f"http://127.0.0.1:{closed.getsockname()[1]}", site.token, retries=0).route()


def test_the_async_client_decides_side_by_side_and_waits_without_blocking(site):
    async def run():
        async with AsyncClient(site.url, site.token, concurrency=2) as client:
            wf = client.workflow("payments")
            review = (await wf.decide("Treasury funds HHS.", "close_account")).review
            waiting = asyncio.ensure_future(review.wait())
            texts = ["Treasury funds HHS.", "Treasury funds Brightwater Capital."] * 4
            made = await asyncio.gather(
                *(wf.decide(it, "release_payment", "treasury_approver") for it in texts)
            )
            assert [it.decision for it in made] == ["ALLOW", "DENY"] * 4
            assert not waiting.done()
            settle(site, "approve", review)
            assert await waiting
            assert await review.use()
            assert (await wf.evaluate(texts[0])).verify(await client.key_id())["valid"]
            with pytest.raises(OnusError, match="404"):
                await client.workflow("absent").evaluate(texts[0])

    asyncio.run(run())

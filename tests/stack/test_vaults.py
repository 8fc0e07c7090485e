"""A root key in SoftHSM, and in Vault's transit engine."""

import base64
import json
import os
import socket
import subprocess
import time
from pathlib import Path
from types import SimpleNamespace
from urllib.request import Request, urlopen

import pytest
from conftest import ONUS
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from onus import Client, OnusError
from onus.verify_evidence_package import verify_package

MODULE = "/usr/lib/softhsm/libsofthsm2.so"
TERM = 4


@pytest.fixture
def softhsm(tmp_path):
    tokens, away, config = tmp_path / "tokens", tmp_path / "away", tmp_path / "softhsm.conf"
    tokens.mkdir()
    config.write_text(f"directories.tokendir = {tokens}\n")
    environment = {"SOFTHSM2_CONF": str(config), "SECRET": "pin-4711"}
    tool = f"pkcs11-tool --module {MODULE} --token-label company --login --pin pin-4711 --label onus"
    for command in [
        "softhsm2-util --init-token --free --label company --pin pin-4711 --so-pin 123456",
        f"{tool} --keypairgen --key-type EC:edwards25519",
    ]:
        shown = subprocess.check_output(command.split(), env=os.environ | environment, text=True)
    return SimpleNamespace(
        table=f'kind = "pkcs11"\nmodule = "{MODULE}"\ntoken = "company"\nkey = "onus"\npin_env = "SECRET"',
        environment=environment,
        public=bytes.fromhex(shown.split("EC_POINT:")[1].split()[0])[-32:],
        stop=lambda: tokens.rename(away),
        start=lambda: away.rename(tokens),
    )


@pytest.fixture
def transit(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"

    def call(path, body=None):
        request = Request(f"http://{address}/v1/{path}", None if body is None else json.dumps(body).encode())
        request.add_header("x-vault-token", "root")
        with urlopen(request) as reply:
            return json.loads(reply.read() or "{}")

    options = ["-dev", "-dev-no-store-token", "-dev-root-token-id=root", f"-dev-listen-address={address}"]
    with (
        (tmp_path / "vault.log").open("w") as log,
        subprocess.Popen(
            ["vault", "server", *options], stdout=subprocess.PIPE, stderr=log, text=True
        ) as vault,
    ):
        try:
            unseal = next(line.split()[-1] for line in vault.stdout if line.startswith("Unseal Key"))
            call("sys/mounts/transit", {"type": "transit"})
            call("transit/keys/onus", {"type": "ed25519"})
            # The vault's own rotation must not change the chain's key.
            call("transit/keys/onus/rotate", {})
            guide = (Path(__file__).parents[2] / "docs" / "keys.md").read_text()
            call("sys/policies/acl/onus", {"policy": guide.split("```hcl")[1].split("```")[0]})
            yield SimpleNamespace(
                table=f'kind = "transit"\nurl = "http://{address}"\nkey = "onus"\ntoken_env = "SECRET"',
                environment={
                    "SECRET": call("auth/token/create", {"policies": ["onus"]})["auth"]["client_token"]
                },
                public=base64.b64decode(call("transit/keys/onus")["data"]["keys"]["1"]["public_key"]),
                stop=lambda: call("sys/seal", {}),
                start=lambda: call("sys/unseal", {"key": unseal}),
            )
        finally:
            vault.kill()


@pytest.fixture(params=["softhsm", "transit"])
def vault(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def onus(serve, vault):
    settings = f"[root_key]\nterm_seconds = {TERM}\n{vault.table}"
    return serve(settings, ONUS_DEFAULT_READER="none", **vault.environment)


def check(onus):
    return Client(onus.url, onus.token, retries=0).evaluate("The shop is open.", ["The shop is open."])


def seconds_until(onus, works):
    began = time.monotonic()
    while (waited := time.monotonic() - began) < 30:
        try:
            if check(onus) and works:
                return waited
        except OnusError as error:
            if not works:
                return waited, error
        time.sleep(0.1)
    pytest.fail("nothing changed")


def test_signing_outlasts_the_vault_for_a_term_and_one_pin_covers_every_key(onus, vault):
    first = check(onus)
    vault.stop()
    lasted, refusal = seconds_until(onus, works=False)
    assert TERM / 2 - 1 <= lasted <= TERM + 2
    assert refusal.status == 503
    with pytest.raises(OSError, match="503"):
        urlopen(f"{onus.url}/ready")
    vault.start()
    seconds_until(onus, works=True)
    last = check(onus)

    pinned = onus.folder / "root.pem"
    root = Ed25519PublicKey.from_public_bytes(vault.public)
    pinned.write_bytes(root.public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo))
    assert onus.audit()["ok"]
    chain = [onus.folder / "bundle" / "chain.jsonl", "--instance-id", "sdk", "--require-complete", "--json"]
    verifier = Path(ONUS).with_name("onus-verify")
    assert json.loads(subprocess.check_output([verifier, *chain, "--keys", pinned]))["keys_vouched_for"] >= 3
    for evaluation in (first, last):
        assert verify_package(evaluation.package, Client(onus.url, onus.token).key_id())["valid"]
        (onus.folder / "package.json").write_bytes(evaluation.package)
        subprocess.check_call([verifier, "--package", onus.folder / "package.json", "--keys", pinned])

    onus.run("key", "vouched", "vouched")
    subprocess.check_call(["qed-verify", *chain, "--keys", pinned, "--keys", onus.folder / "vouched"])
    kept = b"".join(it.read_bytes() for it in (onus.folder / ".onus").rglob("*") if it.is_file())
    assert b"PRIVATE KEY" not in kept
    assert vault.environment["SECRET"].encode() not in kept


def test_the_folder_alone_can_be_read_and_cannot_sign(onus):
    onus.environment["SECRET"] = "wrong-secret"
    assert "mandate_issued" in onus.run("export")
    write = [ONUS, "token", "create", "--name", "thief", "--role", "admin"]
    (onus.folder / "plain.toml").touch()
    for settings, cause in [
        (onus.environment, "the root key"),
        ({"ONUS_CONFIG": "plain.toml"}, "[root_key]"),
    ]:
        ran = subprocess.run(
            write, cwd=onus.folder, env=os.environ | settings, capture_output=True, text=True
        )
        assert (ran.returncode, ran.stdout) == (1, "")
        assert cause in ran.stderr
        assert "wrong-secret" not in ran.stderr

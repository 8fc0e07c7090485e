"""An Onus instance, run from the release binary."""

import json
import os
import ssl
import subprocess
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest
from scripted import Provider, listening

ONUS = os.environ.get("ONUS", Path(__file__).resolve().parents[2] / "target" / "release" / "onus")


class Instance:
    def __init__(self, folder, url, environment):
        self.folder = folder
        self.environment = environment
        self.url = url
        self.token = self.run("token", "create", "--name", "sdk", "--role", "caller").strip()

    def run(self, *arguments):
        return run(self.folder, *arguments, **self.environment)

    def audit(self):
        self.run("export", "--bundle", "bundle")
        return json.loads(
            self.run("audit", "bundle", "--keys", ".onus/public", "--instance-id", "sdk", "--json")
        )


def run(folder, *arguments, **environment):
    return subprocess.run(
        [ONUS, *arguments],
        cwd=folder,
        env=os.environ | environment,
        check=True,
        text=True,
        stdout=subprocess.PIPE,
    ).stdout


@contextmanager
def serving(folder, settings, environment):
    (folder / ".onus").mkdir()
    (folder / ".onus" / "onus.toml").write_text(settings)
    run(folder, "init", "--instance-id", "sdk", **environment)
    command = [ONUS, "serve", "--listen", "127.0.0.1:0"]
    with subprocess.Popen(
        command, cwd=folder, env=os.environ | environment, text=True, stdout=subprocess.PIPE
    ) as server:
        try:
            yield Instance(folder, server.stdout.readline().split()[-1], environment)
        finally:
            server.terminate()


@pytest.fixture
def serve(tmp_path):
    """Starts Onus with the given onus.toml, until the test ends."""
    with ExitStack() as stack:
        yield lambda settings, **environment: stack.enter_context(serving(tmp_path, settings, environment))


@pytest.fixture
def provider():
    with listening(Provider) as server:
        yield server


@pytest.fixture(scope="session")
def company_tls(tmp_path_factory):
    """A server's context, whose certificate is from a company's own `authority`."""
    folder = tmp_path_factory.mktemp("tls")
    clouds = ["*.us-west-2.amazonaws.com", "*.googleapis.com", "*.azure.example", "login.microsoftonline.com"]
    names = ",".join(["IP:0.0.0.0", *(f"DNS:{name}" for name in clouds)])
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1"
    for options in [
        "-subj /CN=authority -addext keyUsage=keyCertSign -keyout ca.key -out ca.pem",
        f"-subj /CN=provider -CA ca.pem -CAkey ca.key -addext subjectAltName={names}"
        " -addext basicConstraints=CA:FALSE -keyout key.pem -out cert.pem",
    ]:
        subprocess.run(["openssl", *request.split(), *options.split()], cwd=folder, check=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / "cert.pem", folder / "key.pem")
    context.authority = str(folder / "ca.pem")
    return context

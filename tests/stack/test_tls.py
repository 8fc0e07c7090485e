"""A provider over HTTPS, with a company's own authority, and behind tinyproxy."""

import socket
import subprocess
import time

import openai
import pytest
from scripted import Provider, listening

REQUEST = {"model": "", "messages": [{"role": "user", "content": "Hello"}]}


@pytest.fixture
def settings(company_tls):
    # This address reaches loopback, and is not among those that skip every proxy.
    with listening(Provider, company_tls) as server:
        yield (
            f'[providers.safe]\nkind = "openai"\nbase_url = "https://0.0.0.0:{server.server_port}/v1"\n'
            '[[routes]]\nprovider = "safe"\nfamily = "any"\n'
        )


@pytest.fixture
def proxy(tmp_path):
    """Its address, and its log."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    config, log = tmp_path / "tinyproxy.conf", tmp_path / "tinyproxy.log"
    config.write_text(f'Listen 127.0.0.1\nPort {port}\nBasicAuth onus open-sesame\nLogFile "{log}"\n')
    with subprocess.Popen(["tinyproxy", "-d", "-c", config]) as process:
        while not (log.exists() and "Accepting connections" in log.read_text()):
            assert process.poll() is None
            time.sleep(0.01)
        yield f"127.0.0.1:{port}", log
        process.kill()


def ask(onus):
    client = openai.OpenAI(base_url=f"{onus.url}/v1", api_key=onus.token, max_retries=0)
    return client.chat.completions.create(**REQUEST).choices[0].message.content


@pytest.mark.parametrize("variable", ["SSL_CERT_FILE", "ONUS_CA_FILE"])
def test_a_provider_whose_certificate_is_trusted_is_called(serve, settings, company_tls, variable):
    onus = serve(settings, NO_PROXY="0.0.0.0", **{variable: company_tls.authority})

    assert ask(onus) == "Done."
    assert onus.audit()["outcomes_checked"] == 1


def test_any_other_is_not(serve, settings):
    onus = serve(settings, NO_PROXY="0.0.0.0")

    with pytest.raises(openai.InternalServerError, match="invalid peer certificate"):
        ask(onus)
    assert onus.audit()["outcomes_checked"] == 1


@pytest.mark.parametrize("exceptions", ["other.example", "other.example,0.0.0.0"])
def test_a_call_goes_through_the_proxy_unless_it_is_excepted(serve, settings, company_tls, proxy, exceptions):
    address, log = proxy
    url = f"http://onus:open-sesame@{address}"

    assert ask(serve(settings, HTTPS_PROXY=url, NO_PROXY=exceptions, ONUS_CA_FILE=company_tls.authority))
    assert ("CONNECT 0.0.0.0" in log.read_text()) == (exceptions == "other.example")


def test_a_proxy_that_refuses_is_not_gone_round(serve, settings, company_tls, proxy):
    url = f"http://onus:wrong-word@{proxy[0]}"
    onus = serve(settings, HTTPS_PROXY=url, NO_PROXY="other.example", ONUS_CA_FILE=company_tls.authority)

    with pytest.raises(openai.InternalServerError, match="tunnel error") as refusal:
        ask(onus)
    assert "wrong-word" not in refusal.value.response.text

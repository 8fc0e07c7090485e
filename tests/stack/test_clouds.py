"""Azure, Bedrock, Vertex and Gemini. Each request is compared with one that the cloud's own SDK makes.

The clouds are scripted, and every source of credentials that a test does not set is turned off.
"""

import base64
import json
import os
import ssl
import subprocess
import time
from urllib.parse import parse_qs

import anthropic
import google.auth.jwt
import openai
import pytest
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials
from clouds import Clouds, chunk, event_stream, frame
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from scripted import listening, messages

ASK = {"max_tokens": 50, "messages": [{"role": "user", "content": "Grüß dich"}]}
PROFILE_ARN = "arn:aws:bedrock:us-west-2:123456789012:application-inference-profile/a1b2"
AWS_KEYS = {"AWS_ACCESS_KEY_ID": "AKIAOWN", "AWS_SECRET_ACCESS_KEY": "own-secret"}
BEDROCK = 'kind = "bedrock"\ndialect = "anthropic"\nregion = "us-west-2"'
VERTEX = 'kind = "vertex"\ndialect = "anthropic"\nregion = "us-east5"\nproject = "shop"'
AZURE = 'kind = "azure"\nbase_url = "https://shop.azure.example/"'
GEMINI = 'kind = "gemini"\napi_key_env = "KEY"'
ENTRA = {"AZURE_TENANT_ID": "tenant", "AZURE_CLIENT_ID": "client", "AZURE_CLIENT_SECRET": "own-secret"}


@pytest.fixture
def clouds(company_tls):
    with listening(Clouds) as server:
        server.tls, server.lifetime, server.calls, server.grants, server.faults = (
            company_tls,
            3600,
            [],
            [],
            [],
        )
        yield server


@pytest.fixture
def start(serve, clouds, tmp_path, monkeypatch):
    """Serves one route, of the family `m`."""
    for name in [it for it in os.environ if it.startswith(("AWS_", "AZURE_", "GOOGLE_", "CLOUDSDK_"))]:
        monkeypatch.delenv(name)
    isolated = {
        "HOME": str(tmp_path),
        "XDG_CONFIG_HOME": str(tmp_path / ".config"),
        "HTTPS_PROXY": clouds.url,
        "NO_PROXY": "localhost",
        "ONUS_CA_FILE": clouds.tls.authority,
        "AWS_EC2_METADATA_DISABLED": "true",
        "GCE_METADATA_HOST": clouds.url.removeprefix("http://"),
        "IDENTITY_ENDPOINT": f"{clouds.url}/managed/token",
        "IDENTITY_HEADER": "machine",
        "KEY": "own-key",
    }

    def start(provider, model="m-1", **environment):
        route = (
            f'[[routes]]\nprovider = "cloud"\nfamily = "m"\nmodel = "{model}"\nprice_in = 1\nprice_out = 2'
        )
        return serve(f"[providers.cloud]\n{provider}\n{route}", **isolated | environment)

    return start


def direct(sdk, clouds):
    """Options that send a cloud's own SDK to the same script."""
    trust = ssl.create_default_context(cafile=clouds.tls.authority)
    return {"http_client": sdk.DefaultHttpxClient(proxy=clouds.url, verify=trust, trust_env=False)}


def claude(onus):
    return anthropic.Anthropic(base_url=onus.url, api_key=onus.token, max_retries=0)


def gpt(onus):
    return openai.OpenAI(base_url=f"{onus.url}/v1", api_key=onus.token, max_retries=0)


def said(client, model="m", stream=False, **options):
    if hasattr(client, "chat"):
        return client.chat.completions.create(model=model, **options or ASK).choices[0].message.content
    if not stream:
        return client.messages.create(model=model, **ASK).content[0].text
    return "".join(
        event.delta.text
        for event in client.messages.create(model=model, stream=True, **ASK)
        if event.type == "content_block_delta"
    )


def assert_alike(clouds, *headers):
    """But for Anthropic's version: Onus keeps to the last that takes a temperature."""
    ours, theirs = (
        [it.url, it.json() | {"anthropic_version": "anthropic_version" in it.json()}]
        + [it.headers[name] for name in headers]
        for it in clouds.calls[-2:]
    )
    assert ours == theirs
    assert None not in ours


def assert_signed(seen, *keys):
    """botocore, given the same request at the same second, makes the same signature."""
    scope, names, signature = (part.split("=")[1] for part in seen.headers["authorization"].split(","))
    headers = {name: seen.headers[name] for name in names.split(";")}
    request = AWSRequest(seen.method, seen.url, headers, seen.body)
    request.context["timestamp"] = seen.headers["x-amz-date"]
    signer = SigV4Auth(Credentials(*keys), "bedrock", "us-west-2")
    assert scope == signer.scope(request)
    assert signature == signer.signature(
        signer.string_to_sign(request, signer.canonical_request(request)), request
    )
    assert headers.get("x-amz-security-token") == signer.credentials.token


def assert_no_secret(onus):
    assert onus.audit()["ok"]
    chain = (onus.folder / "bundle" / "chain.jsonl").read_text()
    assert not any(secret in chain for secret in ["own-secret", "own-key", "granted-"])


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("model", ["us.anthropic.claude-v1:0", PROFILE_ARN])
def test_bedrock_gets_what_its_sdk_sends(start, clouds, model, stream):
    onus = start(BEDROCK, model, **AWS_KEYS)
    keys = {"aws_access_key": "AKIAOWN", "aws_secret_key": "own-secret", "aws_region": "us-west-2"}

    assert said(claude(onus), stream=stream) == "Done."
    assert said(anthropic.AnthropicBedrock(**keys, **direct(anthropic, clouds)), model, stream) == "Done."
    assert_alike(clouds, "content-type")
    for seen in clouds.calls:
        assert_signed(seen, "AKIAOWN", "own-secret")
    assert said(gpt(onus)) == "Done."
    assert claude(onus).messages.count_tokens(model="m", messages=ASK["messages"]).input_tokens == 10
    counted = json.loads(base64.b64decode(clouds.calls[-1].json()["input"]["invokeModel"]["body"]))
    assert counted["messages"] == ASK["messages"]
    assert_no_secret(onus)


def test_a_named_aws_profile_comes_before_the_environment(start, clouds, tmp_path):
    (tmp_path / ".aws").mkdir()
    (tmp_path / ".aws" / "credentials").write_text(
        "[default]\naws_access_key_id = AKIAWRONG\naws_secret_access_key = wrong\n"
        "[models]\naws_access_key_id = AKIAFILE\naws_secret_access_key = filed\n"
    )
    said(claude(start(BEDROCK + '\nprofile = "models"', **AWS_KEYS)))

    assert_signed(clouds.calls[0], "AKIAFILE", "filed")


@pytest.mark.parametrize("source", ["container", "web identity"])
def test_aws_keys_are_fetched_once_and_again_when_they_end(start, clouds, tmp_path, source):
    (tmp_path / "jwt").write_text("own-jwt")
    environment = {
        "container": {"AWS_CONTAINER_CREDENTIALS_FULL_URI": f"{clouds.url}/container/token"},
        "web identity": {
            "AWS_WEB_IDENTITY_TOKEN_FILE": str(tmp_path / "jwt"),
            "AWS_ROLE_ARN": "arn:aws:iam::123456789012:role/onus",
            "AWS_REGION": "us-west-2",
            "AWS_STS_REGIONAL_ENDPOINTS": "regional",
        },
    }
    client = claude(start(BEDROCK, **environment[source]))
    clouds.lifetime = 2
    said(client)
    clouds.lifetime = 3600
    time.sleep(2)
    said(client)
    said(client)

    for seen, grant in zip(clouds.calls, [1, 2, 2], strict=True):
        assert_signed(seen, f"ASIA{grant}", "granted-secret", f"granted-{grant}")


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("region", ["us-east5", "global"])
def test_vertex_gets_what_its_sdk_sends(start, clouds, region, stream):
    onus = start(VERTEX.replace("us-east5", region), "claude@2026")
    own = anthropic.AnthropicVertex(
        region=region, project_id="shop", access_token="granted-1", **direct(anthropic, clouds)
    )

    assert said(claude(onus), stream=stream) == said(own, "claude@2026", stream) == "Done."
    assert_alike(clouds, "authorization")
    for client, model in [(claude(onus), "m"), (own, "claude@2026")]:
        assert client.messages.count_tokens(model=model, messages=ASK["messages"]).input_tokens == 10
    assert_alike(clouds, "authorization")
    assert [it.headers["metadata-flavor"] for it in clouds.grants] == ["Google"]
    assert_no_secret(onus)


def test_googles_library_accepts_a_service_accounts_assertion(start, clouds, tmp_path):
    key, pem = rsa.generate_private_key(65537, 2048), serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    account = {
        "type": "service_account",
        "client_email": "onus@shop.example",
        "private_key": private.decode(),
    }
    (tmp_path / "account.json").write_text(json.dumps(account))
    said(claude(start(VERTEX, GOOGLE_APPLICATION_CREDENTIALS=str(tmp_path / "account.json"))))

    (grant,) = clouds.grants
    public = key.public_key().public_bytes(pem, serialization.PublicFormat.SubjectPublicKeyInfo)
    claims = google.auth.jwt.decode(parse_qs(grant.body.decode())["assertion"][0], public, audience=grant.url)
    assert (claims["iss"], claims["scope"]) == (
        "onus@shop.example",
        "https://www.googleapis.com/auth/cloud-platform",
    )
    assert clouds.calls[0].headers["authorization"] == "Bearer granted-1"


def test_a_damaged_file_of_googles_does_not_give_way_to_the_machines_identity(start, clouds, tmp_path):
    (tmp_path / "account.json").write_text("{")
    onus = start(VERTEX, GOOGLE_APPLICATION_CREDENTIALS=str(tmp_path / "account.json"))

    with pytest.raises(anthropic.InternalServerError, match="no credentials"):
        said(claude(onus))
    assert clouds.grants == clouds.calls == []


@pytest.mark.parametrize("dated", [False, True])
def test_azure_gets_what_its_sdk_sends(start, clouds, dated):
    onus = start(AZURE + '\napi_key_env = "KEY"' + '\napi_version = "2024-10-21"' * dated)
    options = {"api_key": "own-key", **direct(openai, clouds)}
    own = (
        openai.AzureOpenAI(azure_endpoint="https://shop.azure.example", api_version="2024-10-21", **options)
        if dated
        else openai.OpenAI(base_url="https://shop.azure.example/openai/v1", **options)
    )

    assert said(gpt(onus)) == said(own, "m-1", messages=ASK["messages"], max_completion_tokens=50) == "Done."
    assert_alike(clouds)
    assert (clouds.calls[0].headers["api-key"], clouds.calls[0].headers["authorization"]) == ("own-key", None)
    assert_no_secret(onus)


def test_a_call_id_that_is_too_long_for_azure_keeps_its_result(start, clouds):
    call = {
        "id": "chatcmpl-tool-" + "a" * 32,
        "type": "function",
        "function": {"name": "f", "arguments": "{}"},
    }
    turns = [
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": call["id"], "content": "1"},
    ]
    said(gpt(start(AZURE + '\napi_key_env = "KEY"')), messages=turns)

    asked, answered = clouds.calls[0].json()["messages"]
    assert asked["tool_calls"][0]["id"] == answered["tool_call_id"]
    assert len(answered["tool_call_id"]) == 40


def test_claude_at_azure_gets_what_its_sdk_sends(start, clouds):
    onus = start(AZURE + '\napi_key_env = "KEY"\ndialect = "anthropic"')
    own = anthropic.AnthropicFoundry(
        base_url="https://shop.azure.example/anthropic", api_key="own-key", **direct(anthropic, clouds)
    )

    assert said(claude(onus)) == said(own, "m-1") == "Done."
    assert_alike(clouds, "x-api-key")


@pytest.mark.parametrize(
    ("provider", "environment"),
    [(AZURE, ENTRA), (AZURE, {}), (VERTEX, {})],
    ids=["entra-secret", "entra-managed", "google-machine"],
)
def test_a_bearer_token_is_fetched_once_and_again_when_it_ends(start, clouds, provider, environment):
    onus = start(provider, **environment)
    clouds.lifetime = 130
    said(gpt(onus))
    clouds.lifetime = 3600
    time.sleep(0 if provider == AZURE else 11)
    said(gpt(onus))
    said(gpt(onus))

    assert [it.headers["authorization"] for it in clouds.calls] == [f"Bearer granted-{n}" for n in [1, 2, 2]]
    if environment:
        assert clouds.grants[0].url == "https://login.microsoftonline.com/tenant/oauth2/v2.0/token"
        form = parse_qs(clouds.grants[0].body.decode())
        assert form["scope"] == ["https://cognitiveservices.azure.com/.default"]
    assert_no_secret(onus)


def test_only_the_operator_is_told_why_there_are_no_credentials(start, clouds):
    onus = start(AZURE, **ENTRA)
    clouds.lifetime = None

    with pytest.raises(openai.InternalServerError, match="no credentials") as refusal:
        said(gpt(onus))
    assert "disabled" not in refusal.value.response.text
    with pytest.raises(subprocess.CalledProcessError) as check:
        onus.run("providers", "check")
    assert "It is disabled" in check.value.stdout
    assert "own-secret" not in check.value.stdout
    assert clouds.calls == []


def test_gemini_is_called_at_its_compatible_address(start, clouds):
    assert said(claude(start(GEMINI))) == "Done."
    assert (clouds.calls[0].url, clouds.calls[0].headers["authorization"]) == (
        "https://generativelanguage.googleapis.com/v1beta/openai/chat/completions",
        "Bearer own-key",
    )


def aws_error(status, name, message):
    return {"message": message}, status, {"x-amzn-errortype": f"{name}:http://internal.amazon.com/coral/"}


def google_error(status, name, **more):
    error = {"code": status, "message": "projects/shop/locations/us-east5 said no", "status": name, **more}
    return json.dumps([{"error": error}]).encode(), status


RETRY = {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "7s"}
FAULTS = [
    (BEDROCK, aws_error(429, "ThrottlingException", "Too many requests"), 429, "rate_limit"),
    (BEDROCK, aws_error(400, "ServiceQuotaExceededException", "Over quota"), 429, "rate_limit"),
    (BEDROCK, aws_error(403, "AccessDeniedException", f"{PROFILE_ARN} is denied"), 502, "auth_error"),
    (BEDROCK, aws_error(400, "ValidationException", "Input is too long."), 400, "context_overflow"),
    (BEDROCK, aws_error(424, "ModelErrorException", f"{PROFILE_ARN} failed"), 502, "server_error"),
    (VERTEX, google_error(429, "RESOURCE_EXHAUSTED"), 429, "rate_limit"),
    (VERTEX, google_error(404, "NOT_FOUND"), 502, "model_unavailable"),
    (GEMINI, google_error(429, "RESOURCE_EXHAUSTED", details=[RETRY]), 429, "rate_limit 7"),
    (AZURE, ({"error": {"code": "429"}}, 429, {"retry-after-ms": 7000}), 429, "rate_limit 7"),
    (AZURE, ({"error": {"code": "content_filter", "status": 400}}, 400), 400, "content_filter"),
    (AZURE, ({"error": {"code": "DeploymentNotFound"}}, 404), 502, "model_unavailable"),
]


@pytest.mark.parametrize(("provider", "fault", "status", "meaning"), FAULTS, ids=range(len(FAULTS)))
def test_a_clouds_error_keeps_its_meaning_and_loses_its_account(
    start, clouds, provider, fault, status, meaning
):
    onus = start(provider, **AWS_KEYS)
    clouds.faults = [fault] * 6

    with pytest.raises(openai.APIStatusError) as refusal:
        said(gpt(onus))
    reply = refusal.value.response
    assert reply.status_code == status
    assert f"{refusal.value.code} {reply.headers.get('retry-after', '')}".strip() == meaning
    assert not any(account in reply.text for account in ["123456789012", "projects/shop"])
    assert onus.audit()["outcomes_checked"] == 1


THROTTLED = frame(
    {":message-type": "exception", ":exception-type": "throttlingException"}, {"message": "Slow"}
)
BEGUN = [chunk(event) for event in messages([], True)[:3]]


@pytest.mark.parametrize(
    ("frames", "reason"),
    [
        ([THROTTLED], "rate_limit"),
        ([*BEGUN, THROTTLED], "rate_limit"),
        ([*BEGUN, BEGUN[2][:-1] + b"?"], "bad_response"),
        ([*BEGUN, BEGUN[2][:-9]], "stream_interrupted"),
    ],
    ids=["throttled", "throttled-midway", "damaged", "cut"],
)
def test_a_stream_of_bedrocks_that_fails_is_an_error(start, clouds, frames, reason):
    onus = start(BEDROCK, **AWS_KEYS)
    clouds.faults = [event_stream(frames)] * 6

    with pytest.raises(anthropic.APIStatusError) as refusal:
        said(claude(onus), stream=True)
    assert refusal.value.body["error"]["code"] == reason
    assert onus.audit()["outcomes_checked"] == 1

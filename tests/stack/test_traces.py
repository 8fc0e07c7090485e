"""Spans, as an OTLP receiver on OpenTelemetry's own message definitions reads them."""

import json
import queue

import openai
import pytest
from opentelemetry.propagate import inject
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.sdk.trace import TracerProvider
from scripted import Handler, both_dialects, listening

from onus import Client

ASK = {"model": "anthropic", "messages": [{"role": "user", "content": "Private words"}], "temperature": 0.5}


class Receiver(Handler):
    def do_POST(self):
        body = self.body()
        self.server.bytes += body
        for resource in ExportTraceServiceRequest.FromString(body).resource_spans:
            self.server.last = (
                self.path,
                self.headers["x-team"],
                attributes(resource.resource)["service.name"],
            )
            for span in (span for scope in resource.scope_spans for span in scope.spans):
                self.server.spans.put(span)
        self.answer(b"", headers={"content-type": "application/x-protobuf"})


@pytest.fixture
def receiver():
    with listening(Receiver) as server:
        server.spans, server.bytes = queue.Queue(), b""
        server.variables = {"OTEL_EXPORTER_OTLP_ENDPOINT": server.url, "OTEL_BSP_SCHEDULE_DELAY": "20"}
        yield server


def attributes(holder):
    return {it.key: getattr(it.value, it.value.WhichOneof("value")) for it in holder.attributes}


def take(receiver, count):
    return {span.name: span for span in (receiver.spans.get(timeout=10) for _ in range(count))}


def ask(onus, **headers):
    client = openai.OpenAI(base_url=f"{onus.url}/v1", api_key=onus.token, default_headers=headers)
    return client.chat.completions.create(**ASK)


def assert_name_each_other(onus, span):
    assert onus.audit()["ok"]
    lines = (onus.folder / "bundle" / "chain.jsonl").read_text().splitlines()
    record = json.loads(lines[attributes(span)["onus.record.seq"]])
    assert record["hash"] == attributes(span)["onus.record.hash"]
    assert record["payload"]["trace"] == {"trace_id": span.trace_id.hex(), "span_id": span.span_id.hex()}


def test_a_call_continues_its_callers_trace(serve, provider, receiver):
    named = {"OTEL_SERVICE_NAME": "gateway", "OTEL_EXPORTER_OTLP_HEADERS": "x-team=models"}
    onus, headers = serve(both_dialects(provider), **receiver.variables, **named), {}
    with TracerProvider().get_tracer("app").start_as_current_span("job") as job:
        inject(headers)
        ask(onus, **headers)

    spans = take(receiver, 2)
    request, attempt = spans["POST /v1/chat/completions"], spans["chat anthropic"]
    assert receiver.last == ("/v1/traces", "models", "gateway")
    assert int.from_bytes(request.trace_id, "big") == job.get_span_context().trace_id
    assert int.from_bytes(request.parent_span_id, "big") == job.get_span_context().span_id
    assert (attempt.trace_id, attempt.parent_span_id) == (request.trace_id, request.span_id)
    expected = {
        "gen_ai.operation.name": "chat",
        "gen_ai.provider.name": "anthropic",
        "gen_ai.request.temperature": 0.5,
        "gen_ai.response.model": "m",
        "gen_ai.usage.input_tokens": 10,
        "gen_ai.usage.output_tokens": 5,
    }
    assert expected.items() <= attributes(attempt).items()
    assert not any(words.encode() in receiver.bytes for words in ["Private", "Done", onus.token])
    assert_name_each_other(onus, request)


def test_a_check_has_a_span_with_no_word_of_its_answer_or_sources(serve, receiver):
    onus = serve("", ONUS_DEFAULT_READER="none", **receiver.variables)
    Client(onus.url, onus.token).evaluate("Returns take 30 days.", ["Returns take 30 days."])

    (span,) = take(receiver, 1).values()
    assert attributes(span)["onus.decision"] == "ALLOW"
    assert b"Returns" not in receiver.bytes
    assert_name_each_other(onus, span)


def test_a_trace_that_is_not_sampled_has_no_span_and_is_in_no_record(serve, provider, receiver):
    onus = serve(both_dialects(provider), **receiver.variables)
    ask(onus, traceparent=f"00-{'ab' * 16}-{'cd' * 8}-00")
    ask(onus, traceparent="nonsense")

    assert all(span.trace_id.hex() != "ab" * 16 for span in take(receiver, 2).values())
    onus.audit()
    chain = (onus.folder / "bundle" / "chain.jsonl").read_text()
    assert '"trace_id"' in chain
    assert "ab" * 16 not in chain


def test_calls_go_on_while_the_collector_is_down(serve, provider):
    with listening(Receiver) as gone:
        pass
    onus = serve(both_dialects(provider), OTEL_EXPORTER_OTLP_ENDPOINT=gone.url, OTEL_BSP_SCHEDULE_DELAY="1")

    assert [ask(onus).choices[0].message.content for _ in range(3)] == ["Done."] * 3

//! Tying a span to its record, and a span for each attempt by OpenTelemetry's conventions for generative AI. None holds a word of a prompt or a reply.

use onus_providers::Provider;
use onus_records::{Attempt, Caller, Ending, Link, Principal, Seq, Trace};
use onus_routing::{ProviderKind, Route};
use opentelemetry::{
    Array, Context, KeyValue, Value,
    global::{self, BoxedSpan},
    trace::{Span, SpanKind, Status, TraceContextExt, Tracer},
};

use crate::{Api, outbound::Outbound, reply::Reply};

/// Who asks, with the `span` of their request for the record to name.
pub fn caller_in(principal: Principal, span: Option<&Context>) -> Caller {
    let trace = span.map(|it| it.span().span_context().clone());
    let trace =
        trace.map(|it| Trace { trace_id: it.trace_id().to_bytes(), span_id: it.span_id().to_bytes() });
    Caller { principal, trace }
}

/// Has the `span` of a request name its record.
pub fn name_record(span: Option<&Context>, Link { seq, hash }: Link) {
    if let Some(span) = span.map(Context::span) {
        span.set_attribute(KeyValue::new("onus.record.seq", seq.0 as i64));
        span.set_attribute(KeyValue::new("onus.record.hash", hash.to_string()));
    }
}

pub(crate) struct AttemptSpan(BoxedSpan);

impl AttemptSpan {
    pub(crate) fn begin(
        parent: &Context,
        (provider, route): (&Provider, &Route),
        sent: &Outbound,
        verdict: Seq,
    ) -> Self {
        let operation = match sent.api {
            _ if sent.is_count => "count_tokens",
            Api::Embeddings => "embeddings",
            _ => "chat",
        };
        let maker = match provider.kind {
            ProviderKind::OpenAi => "openai",
            ProviderKind::Anthropic => "anthropic",
            ProviderKind::Azure if sent.api == Api::Messages => "azure.ai.inference",
            ProviderKind::Azure => "azure.ai.openai",
            ProviderKind::Bedrock => "aws.bedrock",
            ProviderKind::Vertex => "gcp.vertex_ai",
            ProviderKind::Gemini => "gcp.gemini",
        };
        let mut attributes = vec![
            KeyValue::new("gen_ai.operation.name", operation),
            KeyValue::new("gen_ai.provider.name", maker),
            KeyValue::new("gen_ai.request.model", route.model().to_owned()),
            KeyValue::new("gen_ai.request.stream", sent.is_streamed),
            KeyValue::new("server.address", provider.host().to_owned()),
            KeyValue::new("onus.route", route.name()),
            KeyValue::new("onus.record.seq", verdict.0 as i64),
        ];
        attributes
            .extend(sent.limit().map(|limit| KeyValue::new("gen_ai.request.max_tokens", i64::from(limit))));
        for name in ["temperature", "top_p"] {
            let number = sent.members.get::<f64>(name).ok().flatten();
            attributes.extend(number.map(|number| KeyValue::new(format!("gen_ai.request.{name}"), number)));
        }
        let tracer = global::tracer("onus");
        let span = tracer.span_builder(format!("{operation} {}", route.model())).with_kind(SpanKind::Client);
        Self(span.with_attributes(attributes).start_with_context(&tracer, parent))
    }

    pub(crate) fn end(self, attempt: &Attempt, reply: &Reply, route: &Route) {
        let Self(mut span) = self;
        for (key, text) in [("gen_ai.response.id", reply.id()), ("gen_ai.response.model", reply.model())] {
            // These are the provider's words, so only what has the shape of a name goes in.
            if (1..=200).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_graphic()) {
                span.set_attribute(KeyValue::new(key, text.to_owned()));
            }
        }
        let finish = reply.finish_reason().map(|reason| Value::Array(Array::String(vec![reason.into()])));
        span.set_attributes(finish.map(|it| KeyValue::new("gen_ai.response.finish_reasons", it)));
        span.set_attributes(
            attempt.status.map(|it| KeyValue::new("http.response.status_code", i64::from(it))),
        );
        if let Some(usage) = attempt.usage {
            let written = i64::from(usage.cache_write) + i64::from(usage.cache_write_1h);
            span.set_attributes([
                KeyValue::new("gen_ai.usage.input_tokens", usage.total_input() as i64),
                KeyValue::new("gen_ai.usage.output_tokens", i64::from(usage.output)),
                KeyValue::new("gen_ai.usage.cache_read.input_tokens", i64::from(usage.cache_read)),
                KeyValue::new("gen_ai.usage.cache_creation.input_tokens", written),
            ]);
            span.set_attributes(
                route.cost_of(attempt).exact().map(|it| KeyValue::new("onus.cost_usd", it.dollars())),
            );
        }
        if let Ending::Failed(reason) | Ending::Interrupted(reason) = attempt.ending {
            span.set_attribute(KeyValue::new("error.type", reason.to_string()));
            span.set_status(Status::error(""));
        }
    }
}

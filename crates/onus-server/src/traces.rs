//! OpenTelemetry: a span for each request, sent by OTLP as the standard `OTEL_*` variables say.
//!
//! A span has the route's pattern, and never a path, a query, a header or a body, which are the client's text.

use std::{env, error::Error};

use axum::http::HeaderMap;
use opentelemetry::{
    Context, KeyValue, global,
    propagation::TextMapPropagator,
    trace::{SpanKind, Status, TraceContextExt, Tracer, TracerProvider},
};
use opentelemetry_http::HeaderExtractor;
use opentelemetry_otlp::{SpanExporter, WithHttpConfig};
use opentelemetry_sdk::{
    Resource,
    propagation::TraceContextPropagator,
    trace::{SdkTracer, SdkTracerProvider},
};
use reqwest::blocking::ClientBuilder;

/// What orchestrators and browsers ask for all the time.
const UNTRACED: [&str; 5] = ["/", "/health", "/ready", "/metrics", "unmatched"];

#[derive(Clone, Debug)]
pub(crate) struct Traces {
    provider: SdkTracerProvider,
    tracer: SdkTracer,
}

impl Traces {
    /// Nothing, unless the environment names a collector. Traces are no reason not to serve, so a fault is only logged.
    /// This blocks.
    pub(crate) fn from_environment() -> Option<Self> {
        let is_wanted = match variable("OTEL_TRACES_EXPORTER") {
            Some(names) => names.split(',').any(|name| name.trim() == "otlp"),
            None => of_exporter("ENDPOINT").is_some(),
        };
        if !is_wanted || variable("OTEL_SDK_DISABLED").is_some_and(|it| it.eq_ignore_ascii_case("true")) {
            return None;
        }
        Self::start().inspect_err(|cause| tracing::error!(%cause, "no traces will be sent")).ok()
    }

    /// The span of a request, within any trace that its `headers` continue. It ends when its last holder drops it.
    pub(crate) fn begin(&self, method: &str, route: &str, headers: &HeaderMap, id: &str) -> Option<Context> {
        if UNTRACED.contains(&route) || route.starts_with("/console/") {
            return None;
        }
        let parent =
            TraceContextPropagator::new().extract_with_context(&Context::new(), &HeaderExtractor(headers));
        let attributes = [("http.request.method", method), ("http.route", route), ("onus.request_id", id)];
        let span = self.tracer.span_builder(format!("{method} {route}")).with_kind(SpanKind::Server);
        let span = span.with_attributes(attributes.map(|(key, text)| KeyValue::new(key, text.to_owned())));
        let context = parent.with_span(span.start_with_context(&self.tracer, &parent));
        // A record must not name a span that the sampler has dropped.
        let is_sampled = context.span().is_recording();
        is_sampled.then_some(context)
    }

    /// Sends what is left. This blocks, for a few seconds at most.
    pub(crate) fn flush(&self) {
        _ = self.provider.shutdown();
    }

    fn start() -> Result<Self, Box<dyn Error>> {
        if let Some(other) = of_exporter("PROTOCOL").filter(|protocol| protocol != "http/protobuf") {
            return Err(format!(
                "OTLP is sent as http/protobuf, usually to port 4318, and not as {other:.20}"
            )
            .into());
        }
        let timeout = of_exporter("TIMEOUT").and_then(|ms| ms.parse().ok()).unwrap_or(10_000);
        let client =
            ClientBuilder::from(onus_http::builder()?).timeout(std::time::Duration::from_millis(timeout));
        let exporter = SpanExporter::builder().with_http().with_http_client(client.build()?).build()?;
        let is_named = variable("OTEL_SERVICE_NAME").is_some()
            || variable("OTEL_RESOURCE_ATTRIBUTES").is_some_and(|it| it.contains("service.name"));
        let resource =
            Resource::builder().with_attribute(KeyValue::new("service.version", env!("CARGO_PKG_VERSION")));
        let resource = if is_named { resource } else { resource.with_service_name("onus") };
        let provider = SdkTracerProvider::builder()
            .with_resource(resource.build())
            .with_batch_exporter(exporter)
            .build();
        global::set_tracer_provider(provider.clone());
        Ok(Self { tracer: provider.tracer("onus"), provider })
    }
}

pub(crate) fn note_status(request: &Context, status: u16) {
    let span = request.span();
    span.set_attribute(KeyValue::new("http.response.status_code", i64::from(status)));
    if status >= 500 {
        span.set_attribute(KeyValue::new("error.type", status.to_string()));
        span.set_status(Status::error(""));
    }
}

pub(crate) fn note_decision(request: &Context, capability: String, outcome: String) {
    request.span().set_attributes([
        KeyValue::new("onus.capability", capability),
        KeyValue::new("onus.decision", outcome),
    ]);
}

fn of_exporter(setting: &str) -> Option<String> {
    variable(&format!("OTEL_EXPORTER_OTLP_TRACES_{setting}"))
        .or_else(|| variable(&format!("OTEL_EXPORTER_OTLP_{setting}")))
}

fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

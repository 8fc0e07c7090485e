//! Errors, in the caller's own dialect.

use std::time::Duration;

use axum::body::Body;
use http::{HeaderValue, Response, StatusCode, header::RETRY_AFTER};
use onus_kernel::KernelError;
use onus_ledger::LedgerError;
use onus_records::FailureReason;
use onus_routing::{Dialect, RoutingError};
use serde_json::{Value, json, value::RawValue};

use crate::{
    Api,
    head::{JSON, response},
    sse,
};

/// Why a caller gets no completion.
#[derive(Clone, Debug)]
pub struct Refusal {
    status: StatusCode,
    code: String,
    message: String,
    /// Anthropic's `details.error_code`, on which its SDK acts.
    detail: Option<&'static str>,
    retry_after: Option<Duration>,
    x_router: Option<Box<RawValue>>,
}

impl Refusal {
    /// `code` is a word for programs, such as `invalid_policy`.
    pub fn new(status: StatusCode, code: impl Into<String>, message: impl Into<String>) -> Self {
        Self {
            status,
            code: code.into(),
            message: message.into(),
            detail: None,
            retry_after: None,
            x_router: None,
        }
    }

    /// Tells the caller when to try again.
    #[must_use]
    pub fn retry_after(self, wait: Option<Duration>) -> Self {
        Self { retry_after: wait, ..self }
    }

    /// The whole reply.
    pub fn reply(&self, dialect: Dialect) -> Response<Body> {
        self.whole(dialect).map(Body::from)
    }

    pub(crate) fn bad_request(message: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, "invalid_request", message)
    }

    /// A provider failed.
    pub(crate) fn of_failure(reason: FailureReason, message: String) -> Self {
        use FailureReason::*;

        let status = match reason {
            RateLimit => StatusCode::TOO_MANY_REQUESTS,
            Timeout => StatusCode::GATEWAY_TIMEOUT,
            BadRequest | ContextOverflow | ContentFilter => StatusCode::BAD_REQUEST,
            _ => StatusCode::BAD_GATEWAY,
        };
        Self::new(status, reason.to_string(), message)
    }

    /// The ledger failed. Only the log says how.
    pub(crate) fn unrecorded(error: &dyn std::error::Error) -> Self {
        tracing::error!(%error, "a gateway call could not be recorded");
        Self::new(StatusCode::SERVICE_UNAVAILABLE, "ledger_unavailable", "the call could not be recorded")
            .retry_after(Some(Duration::from_secs(1)))
    }

    pub(crate) fn detailed(self, error_code: &'static str) -> Self {
        Self { detail: Some(error_code), ..self }
    }

    pub(crate) fn traced(self, x_router: Box<RawValue>) -> Self {
        Self { x_router: Some(x_router), ..self }
    }

    pub(crate) fn whole(&self, dialect: Dialect) -> Response<Vec<u8>> {
        let mut reply = response(JSON, self.document(dialect).to_string().into_bytes());
        *reply.status_mut() = self.status;
        match self.retry_after {
            Some(wait) => {
                _ = reply.headers_mut().insert(RETRY_AFTER, (wait.as_secs_f64().ceil() as u64).into())
            }
            None if self.status == StatusCode::TOO_MANY_REQUESTS => {}
            // The FailPlan has made every attempt that it allows, and an SDK would repeat them all.
            None => _ = reply.headers_mut().insert("x-should-retry", HeaderValue::from_static("false")),
        }
        reply
    }

    /// The frame that ends a stream which has begun.
    pub(crate) fn frame(&self, api: Api) -> Vec<u8> {
        let (mut document, mut frame) = (self.document(api.dialect()), Vec::new());
        if let (Api::Responses, Value::Object(members)) = (api, &mut document) {
            let event = [("type", "error"), ("code", &self.code), ("message", &self.message)];
            members.extend(event.map(|(name, value)| (name.to_owned(), value.into())));
        }
        sse::write(&mut frame, (api != Api::Chat).then_some("error"), document.to_string().as_bytes());
        frame
    }

    fn document(&self, dialect: Dialect) -> Value {
        let kind = match (self.status.as_u16(), dialect) {
            (401, _) => "authentication_error",
            (402, _) => "billing_error",
            (403, _) => "permission_error",
            (404, _) => "not_found_error",
            (413, _) => "request_too_large",
            (429, _) => "rate_limit_error",
            (..500, _) => "invalid_request_error",
            (504, Dialect::Anthropic) => "timeout_error",
            (_, Dialect::Anthropic) => "api_error",
            (_, Dialect::OpenAi) => "server_error",
        };
        let Self { code, message, .. } = self;
        let mut document = match dialect {
            Dialect::OpenAi => {
                json!({"error": {"message": message, "type": kind, "param": null, "code": code}})
            }
            Dialect::Anthropic => {
                json!({"type": "error", "error": {"type": kind, "message": message, "code": code}})
            }
        };
        if let (Some(error_code), Some(Value::Object(error))) = (self.detail, document.get_mut("error")) {
            error.insert("details".to_owned(), json!({"error_code": error_code}));
        }
        if let (Some(x_router), Value::Object(members)) = (&self.x_router, &mut document) {
            members.insert("x_router".to_owned(), json!(x_router));
        }
        document
    }
}

/// The only thing that the kernel refuses of a request which the gateway has read is its term.
impl From<KernelError> for Refusal {
    fn from(error: KernelError) -> Self {
        let refuse = |status, code| Self::new(status, code, error.to_string());
        match error {
            KernelError::Routing(RoutingError::UnknownProfile { .. }) => {
                refuse(StatusCode::NOT_FOUND, "model_not_found")
            }
            KernelError::Routing(RoutingError::RequirementsTooLarge(_)) => {
                refuse(StatusCode::PAYLOAD_TOO_LARGE, "too_large")
            }
            KernelError::Routing(_)
            | KernelError::NoRoutes
            | KernelError::Ledger(LedgerError::Unrecordable(_)) => {
                refuse(StatusCode::BAD_REQUEST, "invalid_policy")
            }
            _ => Self::unrecorded(&error),
        }
    }
}

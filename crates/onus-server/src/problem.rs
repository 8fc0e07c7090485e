//! Errors, as RFC 9457 problem documents.

use std::{fmt::Display, time::Duration};

use axum::{
    Json,
    http::{HeaderValue, StatusCode, header},
    response::{IntoResponse, Response},
};
use onus_json::Fault;
use onus_kernel::KernelError;
use onus_ledger::{LedgerError, Masker};
use serde::Serialize;
use utoipa::ToSchema;

pub(crate) const MEDIA_TYPE: &str = "application/problem+json";

/// Why a request was not carried out.
#[derive(Debug, Serialize, ToSchema)]
pub(crate) struct Problem {
    /// Always `about:blank`: the status says what kind of problem it is.
    #[serde(rename = "type")]
    kind: &'static str,
    /// The status in words.
    title: &'static str,
    /// The HTTP status.
    #[serde(serialize_with = "as_number")]
    #[schema(value_type = u16)]
    pub(crate) status: StatusCode,
    /// The place and the cause.
    pub(crate) detail: String,
    #[serde(skip)]
    retry_after: Option<u64>,
}

impl Problem {
    pub(crate) fn new(status: StatusCode, detail: impl Display) -> Self {
        // A message may quote the input that it refuses.
        let detail = Masker::default().text(&detail.to_string()).chars().take(4000).collect();
        let retry_after = (status == StatusCode::SERVICE_UNAVAILABLE).then_some(1);
        Self {
            kind: "about:blank",
            title: status.canonical_reason().unwrap_or("Error"),
            status,
            detail,
            retry_after,
        }
    }

    /// A fault of this host. Its cause goes to the log, and the client learns only `what`.
    pub(crate) fn logged(status: StatusCode, what: &str, cause: impl Display) -> Self {
        tracing::error!(cause = *Masker::default().text(&cause.to_string()), "{what}");
        Self::new(status, format!("{what}; the server's log has the cause"))
    }

    pub(crate) fn too_fast(wait: Duration) -> Self {
        let refusal =
            Self::new(StatusCode::TOO_MANY_REQUESTS, "this token is over its rate limit; nothing was done");
        Self { retry_after: Some(wait.as_secs() + 1), ..refusal }
    }

    pub(crate) fn busy(what: &str) -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, format!("too many {what} are waiting; nothing was done"))
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let advice = match self.status {
            StatusCode::UNAUTHORIZED => Some([(header::WWW_AUTHENTICATE, "Bearer".to_owned())]),
            _ => self.retry_after.map(|seconds| [(header::RETRY_AFTER, seconds.to_string())]),
        };
        (self.status, [(header::CONTENT_TYPE, HeaderValue::from_static(MEDIA_TYPE))], advice, Json(self))
            .into_response()
    }
}

impl From<KernelError> for Problem {
    fn from(error: KernelError) -> Self {
        let status = match error {
            KernelError::Ledger(error) => return error.into(),
            KernelError::NotFound(_) => StatusCode::NOT_FOUND,
            KernelError::Conflict(_) => StatusCode::CONFLICT,
            KernelError::TooLarge(_) => StatusCode::PAYLOAD_TOO_LARGE,
            KernelError::Deployment(_) => StatusCode::BAD_GATEWAY,
            KernelError::Reader(_) => {
                return Self::logged(StatusCode::SERVICE_UNAVAILABLE, "the reader is unavailable", error);
            }
            KernelError::File(_) => {
                return Self::logged(
                    StatusCode::INTERNAL_SERVER_ERROR,
                    "one of the server's files is unusable",
                    error,
                );
            }
            _ => StatusCode::UNPROCESSABLE_ENTITY,
        };
        Self::new(status, error)
    }
}

impl From<LedgerError> for Problem {
    fn from(error: LedgerError) -> Self {
        Self::logged(StatusCode::SERVICE_UNAVAILABLE, "the ledger is unavailable", error)
    }
}

impl From<tokio::task::JoinError> for Problem {
    fn from(error: tokio::task::JoinError) -> Self {
        Self::logged(StatusCode::INTERNAL_SERVER_ERROR, "the request failed", error)
    }
}

impl From<Fault> for Problem {
    fn from(fault: Fault) -> Self {
        KernelError::from(fault).into()
    }
}

fn as_number<S: serde::Serializer>(status: &StatusCode, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_u16(status.as_u16())
}

//! Errors, as RFC 9457 problem documents.

use std::{fmt::Display, time::Duration};

use axum::{
    Json,
    http::{HeaderValue, StatusCode, header},
    response::{IntoResponse, Response},
};
use onus_domain::DomainError;
use onus_files::FileFault;
use onus_history::HistoryError;
use onus_instance::InstanceError;
use onus_json::Fault;
use onus_kernel::KernelError;
use onus_ledger::LedgerError;
use onus_masking::Masker;
use onus_records::Objection;
use onus_routing::RoutingError;
use onus_sign_on::SignOnError;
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

impl From<InstanceError> for Problem {
    fn from(error: InstanceError) -> Self {
        use InstanceError::*;
        let status = match error {
            Invalid(error) => return error.into(),
            File(error) => return error.into(),
            Domain(error) => return error.into(),
            Routing(error) => return error.into(),
            Kernel(error) => return error.into(),
            History(error) => return error.into(),
            Ledger(error) => return error.into(),
            NotFound { .. } | NeverDecided(_) | NoToken | NoPerson => StatusCode::NOT_FOUND,
            Conflict(_) => StatusCode::CONFLICT,
            DomainTooLarge => StatusCode::PAYLOAD_TOO_LARGE,
        };
        Self::new(status, error)
    }
}

impl From<KernelError> for Problem {
    fn from(error: KernelError) -> Self {
        let status = match error {
            KernelError::Domain(error) => return error.into(),
            KernelError::Routing(error) => return error.into(),
            KernelError::Ledger(error) => return error.into(),
            KernelError::Objection(objection) => return objection.into(),
            KernelError::NoPackage(_) | KernelError::NoReview(_) => StatusCode::NOT_FOUND,
            KernelError::AnswerPurged(_) | KernelError::NoResultDue => StatusCode::CONFLICT,
            KernelError::UnusableAnswer(_) => StatusCode::BAD_GATEWAY,
            _ => StatusCode::UNPROCESSABLE_ENTITY,
        };
        Self::new(status, error)
    }
}

impl From<Objection> for Problem {
    fn from(objection: Objection) -> Self {
        use Objection::*;
        let status = match objection {
            UnknownKey | BadSignature | NotListed(_) | OwnRequest(_) | OtherCaller => StatusCode::FORBIDDEN,
            NoClaim(_) => StatusCode::UNPROCESSABLE_ENTITY,
            Settled(_) | Late(_) | Early(_) | Repeated(_) | NotApproved(_) | Used(_) | Lapsed(_) => {
                StatusCode::CONFLICT
            }
        };
        Self::new(status, objection)
    }
}

impl From<DomainError> for Problem {
    fn from(error: DomainError) -> Self {
        let status = match error {
            DomainError::File(error) => return error.into(),
            DomainError::Model(_) | DomainError::Check(onus_claims::CheckError::Reader(_)) => {
                return Self::logged(StatusCode::SERVICE_UNAVAILABLE, "the reader is unavailable", error);
            }
            DomainError::TooLarge { .. } | DomainError::Check(_) => StatusCode::PAYLOAD_TOO_LARGE,
            DomainError::UnknownEntity(_) => StatusCode::NOT_FOUND,
            _ => StatusCode::UNPROCESSABLE_ENTITY,
        };
        Self::new(status, error)
    }
}

impl From<RoutingError> for Problem {
    fn from(error: RoutingError) -> Self {
        let status = match error {
            RoutingError::UnknownProfile { .. } => StatusCode::NOT_FOUND,
            RoutingError::RequirementsTooLarge(_) => StatusCode::PAYLOAD_TOO_LARGE,
            _ => StatusCode::UNPROCESSABLE_ENTITY,
        };
        Self::new(status, error)
    }
}

impl From<HistoryError> for Problem {
    fn from(error: HistoryError) -> Self {
        let status = match error {
            HistoryError::Ledger(error) => return error.into(),
            HistoryError::File(error) => return error.into(),
            HistoryError::NotARanking(_) | HistoryError::NotACall(_) => StatusCode::NOT_FOUND,
            HistoryError::InputPurged(_) => StatusCode::CONFLICT,
            _ => StatusCode::UNPROCESSABLE_ENTITY,
        };
        Self::new(status, error)
    }
}

impl From<FileFault> for Problem {
    fn from(error: FileFault) -> Self {
        Self::logged(StatusCode::INTERNAL_SERVER_ERROR, "one of the server's files is unusable", error)
    }
}

impl From<LedgerError> for Problem {
    fn from(error: LedgerError) -> Self {
        match error {
            LedgerError::Unrecordable(_) => Self::new(StatusCode::UNPROCESSABLE_ENTITY, error),
            LedgerError::Vault(_) => {
                Self::logged(StatusCode::SERVICE_UNAVAILABLE, "the root key's vault is unavailable", error)
            }
            _ => Self::logged(StatusCode::SERVICE_UNAVAILABLE, "the ledger is unavailable", error),
        }
    }
}

impl From<SignOnError> for Problem {
    fn from(error: SignOnError) -> Self {
        match error {
            SignOnError::Invalid(_) => Self::new(StatusCode::UNAUTHORIZED, error),
            SignOnError::NoAccess(_) => Self::new(StatusCode::FORBIDDEN, error),
            SignOnError::Unavailable(_) => {
                Self::logged(StatusCode::SERVICE_UNAVAILABLE, "the sign-on provider is unavailable", error)
            }
        }
    }
}

impl From<tokio::task::JoinError> for Problem {
    fn from(error: tokio::task::JoinError) -> Self {
        Self::logged(StatusCode::INTERNAL_SERVER_ERROR, "the request failed", error)
    }
}

impl From<Fault> for Problem {
    fn from(fault: Fault) -> Self {
        Self::new(StatusCode::UNPROCESSABLE_ENTITY, fault)
    }
}

fn as_number<S: serde::Serializer>(status: &StatusCode, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_u16(status.as_u16())
}

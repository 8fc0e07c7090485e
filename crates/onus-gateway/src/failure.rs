//! Telling why a provider failed, by its status and its body together.

use std::time::{Duration, SystemTime};

use http::{HeaderMap, header::RETRY_AFTER};
use onus_credentials::CredentialError;
use onus_masking::Masker;
use onus_providers::Provider;
use onus_records::FailureReason::{self, *};
use serde_json::Value;

use crate::MAX_BODY_BYTES;

/// How much of a provider's message a caller is shown.
const MESSAGE_CHARS: usize = 1000;

/// Words in an error's type or code, and what they mean whatever the status.
const CODES: [(FailureReason, &[&str]); 5] = [
    (
        PaymentRequired,
        &["insufficient_quota", "credit_balance_exhausted", "spend_limit_exceeded", "billing_"],
    ),
    (AuthError, &["api_key_invalid", "invalid_api_key"]),
    (ContextOverflow, &["context_length_exceeded", "exceed_context_size"]),
    (ContentFilter, &["content_filter", "content_policy_violation"]),
    (ModelUnavailable, &["model_not_found"]),
];

/// Words in the message of a refused request. A message can quote the request, so only a whole
/// opening is taken for a fault of the provider's.
const NO_CREDIT: [&str; 2] = ["your credit balance is too low", "you have reached your specified"];
/// What a 404 can be about besides the model.
const STORED: [&str; 7] = ["item", "file", "response", "conversation", "container", "vector store", "cached"];
/// How Bedrock begins to say, with a 400, that it has no such model.
const NO_MODEL: [&str; 2] = ["the provided model identifier is invalid", "invocation of model id"];
const TOO_LONG: [&str; 7] = [
    "input is too long",
    "prompt is too long",
    "exceeds the maximum number of tokens",
    "longer than the context length",
    "maximum context length",
    "exceeds the available context size",
    "exceeds the context window",
];

/// The status that an error inside a stream stands for, by a word in its type or code.
const STATUSES: [(&str, u16); 8] = [
    ("rate_limit", 429),
    ("authentication", 401),
    ("permission", 403),
    ("not_found", 404),
    ("timeout", 504),
    ("too_large", 413),
    ("invalid_request", 400),
    ("invalid_prompt", 400),
];

/// The status that each of Bedrock's exceptions stands for, where that is not the server's fault.
const EXCEPTIONS: [(&str, u16); 4] =
    [("throttling", 429), ("servicequotaexceeded", 429), ("validation", 400), ("modeltimeout", 408)];

/// Why an attempt failed.
#[derive(Clone, Debug)]
pub(crate) struct Failure {
    pub(crate) reason: FailureReason,
    /// This may be the provider's own text, so it goes nowhere but through [`Failure::scrubbed`].
    message: String,
    /// How long the provider asks to be left alone.
    pub(crate) wait: Option<Duration>,
    /// Whether one request can bring this on a provider that serves all others: a 403, a 404, a 500.
    pub(crate) may_be_provoked: bool,
    /// The request was not sent, since there were no credentials for it.
    pub(crate) is_unsent: bool,
}

impl Failure {
    pub(crate) fn new(reason: FailureReason, message: impl Into<String>) -> Self {
        Self {
            reason,
            message: message.into(),
            wait: None,
            may_be_provoked: reason == BadResponse,
            is_unsent: false,
        }
    }

    /// Whether the provider may have worked on the request, given the `status` that it sent before any content.
    pub(crate) fn may_be_charged(&self, status: Option<u16>) -> bool {
        matches!(self.reason, Timeout | StreamInterrupted | BadResponse | ContentFilter)
            || self.reason == NetworkError && status.is_some()
    }

    pub(crate) fn unknown_ending(reason: &str) -> Self {
        // A guard has not passed the reply, so only what has the shape of a code is quoted.
        let is_code = reason.len() <= 40 && reason.chars().all(|it| it.is_ascii_alphabetic() || it == '_');
        let reason = if is_code { reason } else { "not known" };
        Self::new(BadResponse, format!("the reply did not end well; the reason that it gave is {reason}"))
    }

    pub(crate) fn too_large() -> Self {
        Self::new(BadResponse, format!("the reply is larger than the limit of {} MiB", MAX_BODY_BYTES >> 20))
    }

    /// A parser's message can quote the reply, which a guard may not have passed.
    pub(crate) fn unreadable(_: serde_json::Error) -> Self {
        Self::new(BadResponse, "the reply is not JSON of the expected form")
    }

    /// The failure that a reply with an error's status stands for.
    pub(crate) fn of_reply(status: u16, headers: &HeaderMap, body: &[u8]) -> Self {
        let exception = headers.get("x-amzn-errortype").and_then(|name| status_of(name.to_str().ok()?));
        let failure =
            Self::classify(exception.or(Some(status)), &serde_json::from_slice(body).unwrap_or_default());
        Self { wait: asked_wait(headers).or(failure.wait), ..failure }
    }

    /// The failure that an error inside a 200 reply stands for.
    pub(crate) fn of_event(data: &[u8]) -> Self {
        Self::classify(None, &serde_json::from_slice(data).unwrap_or_default())
    }

    /// The failure that an exception in one of Bedrock's streams stands for.
    pub(crate) fn of_exception(name: &str, body: &[u8]) -> Self {
        Self::classify(status_of(name), &serde_json::from_slice(body).unwrap_or_default())
    }

    pub(crate) fn of_credentials(error: CredentialError) -> Self {
        Self { is_unsent: true, ..Self::new(AuthError, error.in_full()) }
    }

    /// The message for a caller, without any secret, any address or anything that masking would remove.
    pub(crate) fn scrubbed(&self, provider: &Provider, masker: &Masker) -> String {
        match self.reason {
            AuthError if self.is_unsent => "the gateway has no credentials for the provider".to_owned(),
            _ => self.for_operator(provider, masker),
        }
    }

    /// The same, but that it says why there were no credentials.
    pub(crate) fn for_operator(&self, provider: &Provider, masker: &Masker) -> String {
        // Providers quote parts of a key that they refuse.
        if self.reason == AuthError && !self.is_unsent {
            return "the provider refused the gateway's key".to_owned();
        }
        let secrets = provider.secrets().unwrap_or_default();
        let message = secrets
            .iter()
            .filter(|secret| !secret.is_empty())
            .fold(self.message.clone(), |text, secret| text.replace(secret, "[masked:secret]"));
        let is_address = |word: &str| {
            ["://", "key=", "arn:aws", "projects/", provider.host()].iter().any(|it| word.contains(it))
        };
        let words = message.split_whitespace().map(|word| if is_address(word) { "[address]" } else { word });
        let message = words.take(MESSAGE_CHARS).collect::<Vec<_>>().join(" ");
        format!("{:.MESSAGE_CHARS$}", *masker.text(&message))
    }

    fn classify(status: Option<u16>, body: &Value) -> Self {
        let body = body.get(0).unwrap_or(body);
        let error = body.pointer("/response/error").or(body.get("error")).unwrap_or(body);
        let details = || error.get("details").and_then(Value::as_array).into_iter().flatten();
        let codes = ["type", "code", "status"].into_iter().filter_map(|name| error.get(name));
        let codes = codes.chain(details().filter_map(|detail| detail.get("reason")));
        let codes = codes.filter_map(Value::as_str).collect::<Vec<_>>().join(" ").to_lowercase();
        let message = [error.get("message"), error.get("Message"), error.get("detail"), Some(error)];
        let message = message.into_iter().find_map(|text| text?.as_str());

        let status = status
            .or_else(|| error.get("code")?.as_u64()?.try_into().ok().filter(|code| (400..600).contains(code)))
            .or_else(|| {
                STATUSES.into_iter().find(|(word, _)| codes.contains(word)).map(|(_, status)| status)
            });
        let by_code = CODES.into_iter().find(|(_, words)| words.iter().any(|word| codes.contains(word)));
        let said = message.unwrap_or_default().to_lowercase();
        let is_about = |thing: &str| {
            said.split(['\'', '"', ':', '(', '/'])
                .next()
                .is_some_and(|it| it.contains(thing) && !it.contains("model"))
        };
        let reason = match (by_code, status) {
            (Some((reason, _)), _) => reason,
            (_, Some(400)) if NO_CREDIT.iter().any(|opening| said.starts_with(opening)) => PaymentRequired,
            (_, Some(400 | 413 | 422 | 500) | None) if TOO_LONG.iter().any(|words| said.contains(words)) => {
                ContextOverflow
            }
            (_, Some(400)) if NO_MODEL.iter().any(|opening| said.starts_with(opening)) => ModelUnavailable,
            (_, Some(401 | 403)) => AuthError,
            (_, Some(402)) => PaymentRequired,
            (_, Some(404)) if STORED.iter().any(|thing| is_about(thing)) => BadRequest,
            (_, Some(404 | 410)) => ModelUnavailable,
            (_, Some(408)) => Timeout,
            (_, Some(429)) => RateLimit,
            (_, Some(400 | 413 | 422)) => BadRequest,
            (_, Some(424 | 500..) | None) => ServerError,
            (_, Some(..400)) => BadResponse,
            _ => Unknown,
        };
        let delay = details().find_map(|detail| detail.get("retryDelay")?.as_str()?.strip_suffix('s'));
        let unexplained = || {
            status.map_or("the provider gave an error".to_owned(), |it| format!("the provider answered {it}"))
        };
        Self {
            reason,
            may_be_provoked: by_code.is_none()
                && match status {
                    Some(429) => said.starts_with("request too large"),
                    Some(401 | 402 | 408 | 502..) => false,
                    _ => reason != PaymentRequired && !codes.contains("overloaded"),
                },
            message: message.map_or_else(unexplained, str::to_owned),
            wait: delay.and_then(|it| seconds(it, 1.0)),
            is_unsent: false,
        }
    }
}

fn status_of(exception: &str) -> Option<u16> {
    let name = exception.to_lowercase();
    EXCEPTIONS.into_iter().find(|(opening, _)| name.starts_with(opening)).map(|(_, status)| status)
}

fn asked_wait(headers: &HeaderMap) -> Option<Duration> {
    let header = |name: &str| headers.get(name)?.to_str().ok();
    header("retry-after-ms").and_then(|ms| seconds(ms, 1000.0)).or_else(|| {
        let wait = header(RETRY_AFTER.as_str())?;
        seconds(wait, 1.0)
            .or_else(|| httpdate::parse_http_date(wait).ok()?.duration_since(SystemTime::now()).ok())
    })
}

fn seconds(number: &str, per_second: f64) -> Option<Duration> {
    Duration::try_from_secs_f64(number.trim().parse::<f64>().ok()? / per_second).ok()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn status_and_body_together_give_the_reason() {
        let code = |code| json!({"error": {"code": code, "type": "invalid_request_error"}});
        let kind = |kind| json!({"type": "error", "error": {"type": kind, "message": "m"}});
        let said = |message| json!({"error": {"type": "invalid_request_error", "message": message}});
        for (status, body, reason) in [
            (429, kind("rate_limit_error"), RateLimit),
            (429, code("insufficient_quota"), PaymentRequired),
            (429, code("credit_balance_exhausted"), PaymentRequired),
            (429, code("project_spend_limit_exceeded"), PaymentRequired),
            (402, kind("billing_error"), PaymentRequired),
            (400, said("Your credit balance is too low to access the API."), PaymentRequired),
            (400, said("unknown role \"Your credit balance is too low\""), BadRequest),
            (400, said("You have reached your specified workspace API usage limits."), PaymentRequired),
            (404, said("Item with id 'rs_1' not found."), BadRequest),
            (404, said("Invalid URL (POST /v2/responses)"), ModelUnavailable),
            (401, json!(null), AuthError),
            (403, kind("permission_error"), AuthError),
            (400, json!([{"error": {"code": 400, "details": [{"reason": "API_KEY_INVALID"}]}}]), AuthError),
            (529, kind("overloaded_error"), ServerError),
            (503, json!({"error": "server busy"}), ServerError),
            (400, code("context_length_exceeded"), ContextOverflow),
            (400, said("prompt is too long: 9 tokens > 8 maximum"), ContextOverflow),
            (400, json!({"error": {"code": 400, "type": "exceed_context_size_error"}}), ContextOverflow),
            (
                400,
                json!([{"error": {"message": "The count exceeds the maximum number of tokens"}}]),
                ContextOverflow,
            ),
            (400, json!({"error": "the input is longer than the context length"}), ContextOverflow),
            (400, code("content_filter"), ContentFilter),
            (404, kind("not_found_error"), ModelUnavailable),
            (408, json!(null), Timeout),
            (422, json!({"detail": "no"}), BadRequest),
            (307, json!(null), BadResponse),
            (418, json!(null), Unknown),
        ] {
            assert_eq!(Failure::classify(Some(status), &body).reason, reason, "{status} {body}");
        }
        for (event, reason) in [
            (kind("overloaded_error"), ServerError),
            (kind("rate_limit_error"), RateLimit),
            (json!({"error": {"code": 429}}), RateLimit),
            (said("no"), BadRequest),
        ] {
            assert_eq!(Failure::classify(None, &event).reason, reason, "{event}");
        }
    }

    #[test]
    fn a_wait_is_read_in_each_of_its_forms() {
        let wait = |headers: &[(&'static str, &str)], body: &str| {
            let headers = headers.iter().map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap()));
            Failure::of_reply(429, &headers.collect(), body.as_bytes()).wait.map(|wait| wait.as_millis())
        };
        assert_eq!(wait(&[("retry-after", "7")], ""), Some(7000));
        assert_eq!(wait(&[("retry-after", "7"), ("retry-after-ms", "250")], ""), Some(250));
        assert_eq!(wait(&[], r#"[{"error": {"details": [{}, {"retryDelay": "1.5s"}]}}]"#), Some(1500));
        assert_eq!(wait(&[("retry-after", "-1"), ("retry-after-ms", "NaN")], ""), None);
        let date = httpdate::fmt_http_date(SystemTime::now() + Duration::from_secs(3600));
        assert!(wait(&[("retry-after", &date)], "").is_some_and(|ms| (3_000_000..=3_600_000).contains(&ms)));
    }
}

//! Which page of records a request asks for.

use std::time::Duration;

use axum::http::StatusCode;
use jiff::Timestamp;
use onus_history::{Moment, Search};
use onus_instance::Token;
use onus_ledger::{Query, RECORD_TYPES};
use onus_records::{Capability, FailureReason, Principal, Seq};
use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};

use crate::problem::Problem;

const MAX_LIMIT: usize = 1000;
const MAX_TEXT_BYTES: usize = 1000;
/// A search that reads payloads takes this long only where they have no index yet.
const PATIENCE: Duration = Duration::from_millis(200);

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
pub(crate) struct Filter {
    /// Only records of this type, such as `verdict`.
    #[serde(rename = "type")]
    kind: Option<String>,
    /// Only `decision.decide`, `evidence.evaluate` or `routing.route`.
    capability: Option<String>,
    /// Only `ALLOW`, `REVIEW` or `DENY`.
    decision: Option<String>,
    /// Only those with each of these words in a text, a question, an action's name or facts, or a call's routes.
    #[param(max_length = 1000)]
    text: Option<String>,
    /// Only actions by this actor.
    actor: Option<String>,
    /// Only those of the domain or the deployment with this name.
    domain: Option<String>,
    /// Only those that this principal asked for.
    #[param(value_type = Option<String>, pattern = "^[0-9a-f]{64}$")]
    caller: Option<Principal>,
    /// Only the outcomes of gateway calls that went wrong: `any`, `unserved`, `withheld`, or an attempt's reason.
    failure: Option<String>,
    /// None signed before this date (in UTC) or RFC 3339 time.
    #[param(format = DateTime)]
    since: Option<String>,
    /// None signed at or after this time.
    #[param(format = DateTime)]
    until: Option<String>,
    /// `desc`, the default, gives the newest first.
    #[param(inline)]
    order: Option<Order>,
    /// The `next_cursor` of the page before.
    cursor: Option<u64>,
    /// How many at most; 100 by default.
    #[param(minimum = 1, maximum = 1000)]
    limit: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
enum Order {
    Asc,
    Desc,
}

impl Filter {
    /// A word that no record could match is refused: an empty page would pass for an answer.
    pub(super) fn search(self, token: &Token) -> Result<(Search, usize), Problem> {
        let refuse = |detail| Problem::new(StatusCode::BAD_REQUEST, detail);
        let one_of = |what, word: Option<String>, known: &[&str]| {
            let found = |word: String| {
                let found = known
                    .iter()
                    .find(|known| known.eq_ignore_ascii_case(&word))
                    .map(|&known| known.to_owned());
                found.ok_or_else(|| refuse(onus_json::unknown(what, &word, known.iter().copied())))
            };
            word.map(found).transpose()
        };
        let time = |what, text| moment(what, text).map(|moment| moment.map(Timestamp::from));
        let capabilities =
            [Capability::Decide, Capability::Evaluate, Capability::Route].map(|it| it.to_string());
        let (newest_first, cursor) = (self.order != Some(Order::Asc), self.cursor.map(Seq));
        let query = Query {
            from: cursor.filter(|_| !newest_first),
            to: cursor.filter(|_| newest_first),
            kind: one_of("type", self.kind, &RECORD_TYPES)?,
            caller: token.confined_to().or(self.caller),
            capability: one_of("capability", self.capability, &capabilities.each_ref().map(String::as_str))?,
            decision: one_of("decision", self.decision, &["ALLOW", "REVIEW", "DENY"])?,
            since: time("since", self.since)?,
            until: time("until", self.until)?,
            newest_first,
        };
        if self.caller.is_some_and(|caller| Some(caller) != query.caller) {
            return Err(Problem::new(StatusCode::FORBIDDEN, "caller: this token reads only its own records"));
        }
        if self
            .text
            .as_ref()
            .is_some_and(|it| it.len() > MAX_TEXT_BYTES || !it.contains(char::is_alphanumeric))
        {
            return Err(refuse(format!(
                "text: expected a letter or a digit, in at most {MAX_TEXT_BYTES} bytes"
            )));
        }
        let reasons = FailureReason::ALL.map(|it| it.to_string());
        let failures: Vec<_> =
            ["any", "unserved", "withheld"].into_iter().chain(reasons.iter().map(String::as_str)).collect();
        let (text, actor, domain) = (self.text, self.actor, self.domain);
        let failure = one_of("failure", self.failure, &failures)?;
        let patience = [&text, &actor, &domain, &failure].iter().any(|it| it.is_some()).then_some(PATIENCE);
        Ok((
            Search { query, text, actor, domain, failure, patience, ..Search::default() },
            page_size(self.limit)?,
        ))
    }
}

pub(super) fn page_size(limit: Option<usize>) -> Result<usize, Problem> {
    match limit.unwrap_or(100) {
        limit @ 1..=MAX_LIMIT => Ok(limit),
        _ => Err(Problem::new(StatusCode::BAD_REQUEST, format!("limit: expected 1 to {MAX_LIMIT}"))),
    }
}

/// The date or time in the query parameter `name`.
pub(super) fn moment(name: &str, text: Option<String>) -> Result<Option<Moment>, Problem> {
    // A query string spells a space as `+`, which is how an offset's own arrives when it is not escaped.
    let parsed = text.map(|text| text.replace(' ', "+").parse()).transpose();
    parsed.map_err(|cause| Problem::new(StatusCode::BAD_REQUEST, format!("{name}: {cause}")))
}

//! The terms on which one call's tool calls are decided: by which policy, for whom, and how patiently.

use std::time::Duration;

use http::{HeaderMap, StatusCode};
use onus_instance::Token;
use onus_records::{ActorStanding, Reach};

use crate::Refusal;

const ACTOR: &str = "x-onus-actor";
const REVIEW_WAIT: &str = "x-onus-review-wait";
const MAX_WAIT_SECONDS: u64 = 3600;

#[derive(Clone, Debug)]
pub(crate) struct ToolPolicy {
    pub(crate) domain: String,
    pub(crate) actor: Option<String>,
    pub(crate) actor_standing: ActorStanding,
    /// How long the caller will wait for reviews.
    pub(crate) review_wait: Duration,
}

impl ToolPolicy {
    pub(crate) fn of(caller: &Token, headers: &HeaderMap) -> Result<Option<Self>, Refusal> {
        let Some(domain) = caller.grant.tools.clone() else { return Ok(None) };
        let (actor, actor_standing) = match (&caller.actors, header(headers, ACTOR)?) {
            (Reach::Any, named) => (named, ActorStanding::Vouched),
            (given, Some(actor)) if given.has(actor) => (Some(actor), ActorStanding::Bound),
            (_, Some(actor)) => {
                let message = format!("{ACTOR}: this token was not given the actor \"{actor:.100}\"");
                return Err(Refusal::new(StatusCode::FORBIDDEN, "forbidden", message));
            }
            (Reach::Only(given), None) => match given.as_slice() {
                [only] => (Some(only.as_str()), ActorStanding::Bound),
                _ => (None, ActorStanding::Vouched),
            },
        };
        let seconds = header(headers, REVIEW_WAIT)?.map_or(Some(0), |text| text.parse().ok());
        let seconds = seconds.filter(|seconds| *seconds <= MAX_WAIT_SECONDS).ok_or_else(|| {
            Refusal::bad_request(format!(
                "{REVIEW_WAIT}: expected whole seconds, from 0 to {MAX_WAIT_SECONDS}"
            ))
        })?;
        let (actor, review_wait) = (actor.map(str::to_owned), Duration::from_secs(seconds));
        Ok(Some(Self { domain, actor, actor_standing, review_wait }))
    }
}

fn header<'a>(headers: &'a HeaderMap, name: &str) -> Result<Option<&'a str>, Refusal> {
    let mut values = headers.get_all(name).iter().map(|value| str::from_utf8(value.as_bytes()));
    match (values.next(), values.next()) {
        (None, _) => Ok(None),
        (Some(Ok(value)), None) if !value.is_empty() => Ok(Some(value)),
        _ => Err(Refusal::bad_request(format!("{name}: expected one value, in UTF-8"))),
    }
}

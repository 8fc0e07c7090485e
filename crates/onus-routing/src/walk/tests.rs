//! Each verb of a FailPlan, and each cap, over one ranking.
#![cfg(test)]

use onus_json::Node;
use onus_masking::Masker;
use onus_records::{FailureReason, Skip};
use serde_json::{Value, json};

use super::*;
use crate::{RouteRequest, Routing};

const BROKEN: Ending = Ending::Failed(FailureReason::ServerError);

/// The routes that `action` leads to when attempts end so, the last ending repeating.
fn walk(action: Value, endings: &[Ending]) -> (String, Stop, Vec<Penalty>) {
    let provider = json!({"kind": "openai", "base_url": "http://127.0.0.1/v1"});
    let route = |provider, family| json!({"provider": provider, "family": family});
    let settings = json!({
        "providers": {"a": provider, "b": provider},
        "routes": [route("a", "x"), route("b", "y"), route("a", "y"), route("b", "x")],
        "routing": {"caps": {"attempts": 5, "backoff_ms": 900, "breaker_ms": 60_000}},
        "profiles": {"default": {"retry": {"unknown": action}}},
    });
    let routing = Routing::read(&Node::root(&settings), &Masker::default()).unwrap();
    let router = Arc::clone(&routing.compile(&RouteRequest::default(), &Masker::default()).unwrap().router);
    let course = Course { router, ordered: (0..4).map(|index| Ranked { index, score: 0.0 }).collect() };

    let (mut attempts, mut path, mut penalties) = (Vec::new(), Vec::new(), Vec::new());
    loop {
        let Step { penalty, next } = course.next_step(&attempts);
        penalties.extend(Some(penalty).filter(|it| *it != Penalty::default()));
        let (position, backoff_ms) = match next {
            Next::Try { position, backoff_ms } => (position, backoff_ms),
            Next::Stop(stop) => return (path.join(" "), stop, penalties),
        };
        let route = course.route(position).unwrap().name();
        path.push(if backoff_ms == 0 { route.clone() } else { format!("{backoff_ms}ms {route}") });
        let ending = *endings.get(attempts.len()).or(endings.last()).unwrap();
        attempts.push(Attempt {
            adapted: Default::default(),
            route,
            backoff_ms,
            ending,
            status: None,
            elapsed_ms: 0,
            usage: None,
            uncounted: None,
        });
    }
}

#[test]
fn each_verb_leads_where_it_says() {
    for (action, path, stop) in [
        (json!({"action": "next_candidate"}), "a/x b/y a/y b/x", Stop::Exhausted),
        (json!({"action": "abort"}), "a/x", Stop::Aborted),
        (json!({"action": "next_provider_same_model"}), "a/x b/x", Stop::Exhausted),
        (json!({"action": "disable_provider"}), "a/x b/y", Stop::Exhausted),
        (json!({"action": "retry_same", "then_action": "abort"}), "a/x a/x", Stop::Aborted),
        (json!({"action": "retry_same", "attempts": 0}), "a/x b/y a/y b/x", Stop::Exhausted),
        (
            json!({"action": "retry_same", "then_action": "retry_same"}),
            "a/x a/x b/y b/y a/y",
            Stop::AttemptCap,
        ),
        (
            json!({"action": "retry_same", "then_action": "next_provider_same_model", "backoff_ms": 5}),
            "a/x 5ms a/x b/x 5ms b/x",
            Stop::Exhausted,
        ),
    ] {
        let walked = walk(action.clone(), &[BROKEN]);
        assert_eq!((&*walked.0, walked.1), (path, stop), "{action}");
    }
}

#[test]
fn the_host_caps_attempts_and_backoff_and_the_last_backoff_repeats() {
    let (path, stop, _) =
        walk(json!({"action": "retry_same", "attempts": 1e9, "backoff_ms": [-1, 10, 1e12]}), &[BROKEN]);
    assert_eq!((&*path, stop), ("a/x a/x 10ms a/x 900ms a/x 900ms a/x", Stop::AttemptCap));
}

#[test]
fn penalties_are_capped_and_a_bad_request_opens_no_breaker() {
    let action = json!({"action": "disable_provider", "open_breaker_ms": 1e9});
    let (.., penalties) = walk(action, &[BROKEN, Ending::Failed(FailureReason::BadRequest)]);
    let disabled = Penalty { disable_ms: Some(60_000), open_breaker_ms: None };
    assert_eq!(penalties, [Penalty { open_breaker_ms: Some(60_000), ..disabled }, disabled]);
}

#[test]
fn a_skip_uses_no_attempt_and_ends_a_retry() {
    let paused = Ending::Skipped(Skip::Paused);
    let retry = |then| json!({"action": "retry_same", "attempts": 9, "then_action": then});
    assert_eq!(walk(retry("abort"), &[paused, BROKEN, paused]).0, "a/x b/y b/y");
    let (path, stop, _) = walk(retry("next_candidate"), &[paused, paused, BROKEN]);
    assert_eq!((&*path, stop), ("a/x b/y a/y a/y a/y a/y a/y", Stop::AttemptCap));
}

#[test]
fn nothing_follows_a_reply_an_interruption_or_a_halt() {
    for (ending, stop) in [
        (Ending::Served, Stop::Served),
        (Ending::Interrupted(FailureReason::Timeout), Stop::Interrupted),
        (Ending::Stopped(Halt::Deadline), Stop::Deadline),
        (Ending::Stopped(Halt::ClientLeft), Stop::ClientLeft),
    ] {
        let walked = walk(json!({"action": "retry_same"}), &[ending]);
        assert_eq!((&*walked.0, walked.1), ("a/x", stop));
    }
}

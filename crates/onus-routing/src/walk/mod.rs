//! The walk of a FailPlan over a ranking. Serving and the audit both call [`Course::next_step`].

use std::sync::Arc;

use onus_records::{Attempt, Ending, Halt, Stop};
use onus_sigma::{Action, Ranked};
use serde::Deserialize;

use crate::{Caps, Route, Router};

/// How long `disable_provider` lasts, unless its action has a `disable_ms`.
const DISABLE_MS: f64 = 300_000.0;

/// All that a walk reads besides the attempts: the ranking, the FailPlan and the host's caps.
#[derive(Debug)]
pub struct Course {
    /// The policy and the catalog.
    pub router: Arc<Router>,
    /// The ranking.
    pub ordered: Vec<Ranked>,
}

/// What follows from the attempts so far.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Step {
    /// What the FailPlan does to the provider of the last attempt.
    pub penalty: Penalty,
    /// Where the call goes.
    pub next: Next,
}

/// What a FailPlan does to a provider that failed, within the host's caps.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Penalty {
    /// It is disabled for this long.
    pub disable_ms: Option<u32>,
    /// Its breaker is open for this long.
    pub open_breaker_ms: Option<u32>,
}

/// Where a call goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Next {
    /// To a route.
    Try {
        /// Its place in the ranking, from 0.
        position: usize,
        /// The wait before it.
        backoff_ms: u32,
    },
    /// Nowhere.
    Stop(Stop),
}

impl Course {
    /// The step after `attempts`, of which only the endings are read.
    pub fn next_step(&self, attempts: &[Attempt]) -> Step {
        let first = if self.ordered.is_empty() { Next::Stop(Stop::NoCandidates) } else { try_at(0) };
        let mut walk = Walk { course: self, calls: 0, retries: 0, after_retries: None, disabled: Vec::new() };
        let start = Step { penalty: Penalty::default(), next: first };
        attempts.iter().fold(start, |step, attempt| match step.next {
            Next::Try { position, .. } => walk.after(position, attempt.ending),
            Next::Stop(_) => step,
        })
    }

    /// The route at this place in the ranking.
    pub fn route(&self, position: usize) -> Option<&Route> {
        self.router.catalog.routes.get(self.ordered.get(position)?.index)
    }

    /// The ranked route that an attempt names.
    pub fn named(&self, name: &str) -> Option<&Route> {
        let (provider, family) = name.split_once('/')?;
        let mut routes = (0..).map_while(|position| self.route(position));
        routes.find(|route| route.provider() == provider && route.family() == family)
    }
}

struct Walk<'c> {
    course: &'c Course,
    /// How many attempts reached a provider.
    calls: u32,
    /// How many times the present route has been retried.
    retries: u32,
    /// What to do if the retry that is under way is skipped.
    after_retries: Option<Verb>,
    disabled: Vec<&'c str>,
}

impl Walk<'_> {
    fn after(&mut self, position: usize, ending: Ending) -> Step {
        let caps = &self.course.router.catalog.caps;
        let mut penalty = Penalty::default();
        let next = match ending {
            Ending::Served => Next::Stop(Stop::Served),
            Ending::Interrupted(_) => Next::Stop(Stop::Interrupted),
            Ending::Stopped(Halt::Deadline) => Next::Stop(Stop::Deadline),
            Ending::Stopped(Halt::ClientLeft) => Next::Stop(Stop::ClientLeft),
            Ending::Skipped(_) => self.leave(position, self.after_retries.unwrap_or_default()),
            Ending::Failed(reason) => {
                self.calls += 1;
                let rule = Rule::of(self.course.router.policy.on_failure(&reason.to_string()));
                let capped = |ms: f64| (ms as u32).min(caps.breaker_ms);
                penalty.open_breaker_ms =
                    rule.open_breaker_ms.filter(|_| reason.counts_against_provider()).map(capped);
                let verb = if rule.action == Verb::RetrySame { rule.then_action } else { rule.action };
                if rule.action == Verb::RetrySame
                    && f64::from(self.retries) < rule.attempts.unwrap_or(1.0).floor()
                {
                    let backoff_ms = rule.backoff(self.retries, caps);
                    (self.retries, self.after_retries) = (self.retries + 1, Some(verb));
                    Next::Try { position, backoff_ms }
                } else {
                    let disables = verb == Verb::DisableProvider;
                    penalty.disable_ms = disables.then(|| capped(rule.disable_ms.unwrap_or(DISABLE_MS)));
                    self.leave(position, verb)
                }
            }
        };
        let is_capped = matches!(next, Next::Try { .. }) && self.calls >= caps.attempts.get();
        Step { penalty, next: if is_capped { Next::Stop(Stop::AttemptCap) } else { next } }
    }

    /// Goes on from the route at `position`. A route that is passed over is not come back to.
    fn leave(&mut self, position: usize, verb: Verb) -> Next {
        (self.retries, self.after_retries) = (0, None);
        let Some(left) = self.course.route(position).filter(|_| verb != Verb::Abort) else {
            return Next::Stop(Stop::Aborted);
        };
        if verb == Verb::DisableProvider {
            self.disabled.push(left.provider());
        }
        let mut later = (position + 1..).map_while(|position| Some((position, self.course.route(position)?)));
        let found = later.find(|(_, route)| {
            !self.disabled.contains(&route.provider())
                && (verb != Verb::NextProviderSameModel || route.family() == left.family())
        });
        found.map_or(Next::Stop(Stop::Exhausted), |(position, _)| try_at(position))
    }
}

fn try_at(position: usize) -> Next {
    Next::Try { position, backoff_ms: 0 }
}

/// The members of an action that this host acts on.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Rule {
    action: Verb,
    then_action: Verb,
    attempts: Option<f64>,
    backoff_ms: Option<Backoff>,
    open_breaker_ms: Option<f64>,
    disable_ms: Option<f64>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Verb {
    RetrySame,
    #[default]
    NextCandidate,
    NextProviderSameModel,
    DisableProvider,
    Abort,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Backoff {
    Fixed(f64),
    ByRetry(Vec<f64>),
}

impl Rule {
    /// Admission has checked the type of each of these members.
    fn of(action: &Action) -> Self {
        serde_json::to_value(action).and_then(serde_json::from_value).unwrap_or_default()
    }

    fn backoff(&self, retries: u32, caps: &Caps) -> u32 {
        let asked = self.backoff_ms.as_ref().and_then(|backoff| match backoff {
            Backoff::Fixed(ms) => Some(ms),
            Backoff::ByRetry(list) => list.get(retries as usize).or(list.last()),
        });
        asked.map_or(0, |&ms| (ms as u32).min(caps.backoff_ms))
    }
}

#[cfg(test)]
mod tests;

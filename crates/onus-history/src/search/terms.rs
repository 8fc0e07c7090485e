//! What a record can be found by.

use std::borrow::Cow;

use onus_ledger::Record;
use onus_records::{Ending, ExecutionResult, InputKind, RecordType, Seq, Shared};
use serde::{Deserialize, de::IgnoredAny};
use serde_json::Value;

use crate::CallEnding;

/// The hash of a field and a value in any letter case. How it is made is part of the stored format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Term(pub(super) u64);

#[derive(Clone, Copy)]
pub(crate) enum Field {
    Type = 1,
    Caller = 2,
    Capability = 3,
    Decision = 4,
    Word = 5,
    Actor = 6,
    Domain = 7,
    Failure = 8,
    OutcomeOf = 9,
    HasPackage = 10,
    Input = 11,
}

/// As much of a payload as is searched and counted, which is far quicker to read than all of it.
pub(crate) enum Gist<'r> {
    Verdict(Box<Verdict<'r>>),
    Call(Box<ExecutionResult>),
    Change(Change<'r>),
    Input(InputKind),
    Other,
}

#[derive(Deserialize)]
pub(crate) struct Verdict<'r> {
    #[serde(borrow)]
    request: Request<'r>,
    package: Option<IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Request<'r> {
    #[serde(borrow)]
    text: Cow<'r, str>,
    question: Option<String>,
    action: Option<String>,
    actor: Option<String>,
    facts_input: Value,
    domain_name: Option<String>,
    deployment_name: Option<String>,
    profile: Option<String>,
    replay_of: Option<IgnoredAny>,
}

#[derive(Deserialize)]
pub(crate) struct Change<'r> {
    action: &'r str,
    domain_name: Option<String>,
}

impl Term {
    /// FNV-1a, with a last step that spreads its bits.
    pub(crate) fn new(field: Field, value: &str) -> Self {
        let step = |hash: u64, unit: u64| (hash ^ unit).wrapping_mul(0x100_0000_01b3);
        let units = value.trim().chars().flat_map(char::to_lowercase).map(u64::from);
        let hash = units.fold(step(0xcbf2_9ce4_8422_2325, field as u64), step);
        Self((hash ^ (hash >> 32)).wrapping_mul(0x9e37_79b9_7f4a_7c15))
    }

    /// One for each run of letters and digits, or for each letter of a script that has no spaces.
    pub(crate) fn words(text: &str) -> impl Iterator<Item = Self> {
        let words = text.split(|c: char| !c.is_alphanumeric());
        let words = words.flat_map(|word| word.split_inclusive(is_unspaced)).flat_map(|part| {
            let (before, letter) = part.split_at(part.trim_end_matches(is_unspaced).len());
            [before, letter]
        });
        words.filter(|word| !word.is_empty()).map(|word| Self::new(Field::Word, word))
    }

    pub(crate) fn outcome_of(call: Seq) -> Self {
        Self::new(Field::OutcomeOf, &call.to_string())
    }
}

/// Thai and Lao, kana, and Han.
fn is_unspaced(letter: char) -> bool {
    matches!(u32::from(letter), 0xE00..=0xEFF | 0x3040..=0x30FF | 0x3400..=0x9FFF | 0xF900..=0xFAFF | 0x2_0000..=0x3_FFFF)
}

impl<'r> Gist<'r> {
    pub(crate) fn of(record: &'r Record) -> Self {
        let payload = record.payload.as_deref().unwrap_or_default();
        let read = match RecordType::named(&record.kind) {
            _ if payload.is_empty() => return Self::Other,
            Some(RecordType::Verdict) => serde_json::from_str(payload).map(Self::Verdict),
            Some(RecordType::ExecutionResult) => serde_json::from_str(payload).map(Self::Call),
            Some(RecordType::AdminAction) => serde_json::from_str(payload).map(Self::Change),
            Some(RecordType::PolicyLoaded) => {
                serde_json::from_str(payload).map(|input: Shared<IgnoredAny>| Self::Input(input.kind))
            }
            _ => return Self::Other,
        };
        read.unwrap_or(Self::Other)
    }

    /// Whether it only checks an earlier package's text again.
    pub(crate) fn is_replay(&self) -> bool {
        matches!(self, Self::Verdict(verdict) if verdict.request.replay_of.is_some())
    }

    /// Those of the `record` that it is of. Some may come twice.
    pub(crate) fn terms(&self, record: &Record) -> Vec<Term> {
        let mut terms = Terms(Vec::with_capacity(32));
        terms.add(Field::Type, Some(&record.kind));
        terms.add(Field::Caller, record.caller());
        terms.add(Field::Capability, record.capability());
        terms.add(Field::Decision, record.decision());
        match self {
            Self::Verdict(verdict) => {
                let Verdict { request, package } = &**verdict;
                let Request { text, question, action, actor, domain_name, deployment_name, profile, .. } =
                    request;
                terms.add(Field::HasPackage, package.map(|_| ""));
                terms.add(Field::Actor, actor.as_ref());
                terms.add(Field::Domain, domain_name.iter().chain(deployment_name));
                terms.add_words([question, action, profile].into_iter().flatten());
                terms.add_words([text]);
                terms.add_values(&request.facts_input);
            }
            Self::Call(result) => terms.add_call(result),
            Self::Change(Change { action, domain_name }) => {
                terms.add(Field::Domain, domain_name);
                terms.add_words([action]);
            }
            Self::Input(kind) => terms.add(Field::Input, [kind.to_string()]),
            Self::Other => {}
        }
        terms.0
    }
}

struct Terms(Vec<Term>);

impl Terms {
    fn add(&mut self, field: Field, values: impl IntoIterator<Item = impl AsRef<str>>) {
        self.0.extend(values.into_iter().map(|value| Term::new(field, value.as_ref())));
    }

    fn add_words(&mut self, texts: impl IntoIterator<Item = impl AsRef<str>>) {
        texts.into_iter().for_each(|text| self.0.extend(Term::words(text.as_ref())));
    }

    fn add_values(&mut self, facts: &Value) {
        match facts {
            Value::String(text) => self.add_words([text]),
            Value::Number(number) => self.add_words([number.to_string()]),
            Value::Array(items) => items.iter().for_each(|item| self.add_values(item)),
            Value::Object(members) => members.values().for_each(|member| self.add_values(member)),
            Value::Null | Value::Bool(_) => {}
        }
    }

    fn add_call(&mut self, result: &ExecutionResult) {
        self.0.push(Term::outcome_of(result.call));
        self.add(Field::Domain, result.outcome.guards.iter().map(|it| &it.guard.domain));
        for attempt in &result.outcome.attempts {
            self.add_words([&attempt.route]);
            if let Ending::Failed(reason) | Ending::Interrupted(reason) = attempt.ending {
                self.add(Field::Failure, ["any", &reason.to_string()]);
            }
        }
        match CallEnding::of(result) {
            CallEnding::Withheld => self.add(Field::Failure, ["any", "withheld"]),
            CallEnding::Unserved | CallEnding::Interrupted => self.add(Field::Failure, ["any", "unserved"]),
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_without_spaces_is_found_by_its_parts() {
        let terms = |text| Term::words(text).map(|term| term.0).collect::<Vec<_>>();
        assert_eq!(terms("Acme東京に12円"), terms("acme 東 京 に 12 円"));
    }

    #[test]
    fn stored_indexes_depend_on_these_hashes() {
        assert_eq!(
            Term::words(" «ÆRØ», 12").map(|term| term.0).collect::<Vec<_>>(),
            [11_410_090_250_627_270_358, 2_954_699_625_415_164_183]
        );
    }
}

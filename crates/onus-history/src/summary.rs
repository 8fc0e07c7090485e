//! A record in one line, for a list of them.

use onus_json::Digest;
use onus_ledger::Record;
use onus_masking::Masked;
use onus_records::{
    AdminHeading, Attribution, Capability, Checkpoint, ClaimsVerdict, Ending, Executed, ExecutionResult,
    Genesis, Gist, GivenOpinion, Heading, KeyRotated, MandateIssued, Principal, ProposedAction, Question,
    RecordType, ReviewStep, RoutingVerdict, Seq, Shared, StepOf, Stop, Subject, ToolQuestion, ToolResult,
    ToolVerdict,
};
use serde::{
    Serialize,
    de::{DeserializeOwned, IgnoredAny},
};

/// How much of a record's subject a summary keeps.
const ABOUT_CHARS: usize = 200;

/// What a record is about.
#[derive(Clone, Debug, Serialize, utoipa::ToSchema)]
pub struct RecordSummary {
    /// Its position.
    pub seq: Seq,
    /// When it was signed.
    pub ts: String,
    /// Its type.
    #[serde(rename = "type")]
    pub kind: String,
    /// What its signature is over.
    pub hash: Digest,
    /// Which decision a verdict is.
    pub capability: Option<String>,
    /// A verdict's disposition; the route whose reply a call gave; or else the route that was ranked first.
    pub decision: Option<String>,
    /// What came of a gateway call.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ending: Option<CallEnding>,
    /// It only checks an earlier package's text again.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_replay: bool,
    /// The deployment or stored domain that a verdict was decided on.
    pub domain: Option<String>,
    /// A verdict's evidence package.
    pub package_id: Option<String>,
    /// Its subject, in a few words.
    pub about: String,
}

/// What came of a gateway call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, utoipa::ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum CallEnding {
    /// The first route that was tried served it.
    Served,
    /// A route served it after another attempt had failed.
    FailedOver,
    /// A guard kept the reply back.
    Withheld,
    /// The reply broke off.
    Interrupted,
    /// No route served it.
    Unserved,
    /// It has no outcome: it is in flight, a crash cut it off, or that was purged.
    Unknown,
}

impl CallEnding {
    pub(crate) fn of(result: &ExecutionResult) -> Self {
        let has_failure = result.outcome.attempts.iter().any(|it| matches!(it.ending, Ending::Failed(_)));
        match result.stop {
            _ if result.withheld => Self::Withheld,
            Some(Stop::Served) if has_failure => Self::FailedOver,
            Some(Stop::Served) => Self::Served,
            Some(Stop::Interrupted) => Self::Interrupted,
            _ => Self::Unserved,
        }
    }
}

/// What a spreadsheet shows beyond the summary.
#[derive(Default)]
pub(crate) struct Details {
    pub(crate) action: Option<String>,
    pub(crate) actor: Option<String>,
    pub(crate) text: Option<String>,
    pub(crate) reasons: Vec<String>,
    pub(crate) caller: Option<Principal>,
}

impl RecordSummary {
    /// Summarises `record`. One that this release cannot read is still listed.
    pub fn of(record: &Record) -> Self {
        Self::with_details(record).0
    }

    pub(crate) fn with_details(record: &Record) -> (Self, Details) {
        let Attribution { caller, package, .. } = read(record).unwrap_or_default();
        let (seq, ts, kind, hash) = (record.seq, record.ts.clone(), record.kind.clone(), record.hash);
        let (capability, decision, ending, is_replay, domain, about) = Default::default();
        let package_id = package.map(|package| package.id.to_string());
        let mut summary =
            Self { seq, ts, kind, hash, capability, decision, ending, is_replay, domain, package_id, about };
        let mut details = Details { caller, ..Details::default() };
        let lacking = if record.payload.is_none() { "purged" } else { "" };
        let about = summary.describe(record, &mut details);
        summary.about = format!("{:.ABOUT_CHARS$}", about.as_deref().unwrap_or(lacking));
        (summary, details)
    }

    fn describe(&mut self, record: &Record, details: &mut Details) -> Option<String> {
        match RecordType::named(&record.kind)? {
            RecordType::Genesis => read(record).map(|it: Genesis| it.instance_id),
            RecordType::PolicyLoaded => {
                read(record).map(|it: Shared<IgnoredAny>| format!("{} {}", it.kind, it.digest))
            }
            RecordType::KeyRotated => {
                read(record).map(|it: KeyRotated| format!("{} to {}", it.old_key_id, it.new_key_id))
            }
            RecordType::MandateIssued => read(record)
                .map(|it: MandateIssued| format!("{} until {}", record.key_id(), it.voucher.not_after)),
            RecordType::Checkpoint => {
                read(record).map(|it: Checkpoint| format!("records {} to {}", it.from_seq, it.to_seq))
            }
            RecordType::AdminAction => {
                let AdminHeading { action, domain_name } = read(record)?;
                let action = details.action.insert(action);
                Some(domain_name.map_or(action.clone(), |name| format!("{action} {name}")))
            }
            RecordType::Verdict => {
                let Heading { capability, gate, .. } = read(record)?;
                self.capability = Some(capability.to_string());
                if gate.is_some() {
                    let ToolVerdict { request: ToolQuestion { proposal, subject, .. }, result, .. } =
                        read(record)?;
                    let arguments =
                        proposal.facts_input.as_deref().map(ToString::to_string).unwrap_or_default();
                    return Some(self.describe_decision(arguments, Some(proposal), subject, result, details));
                }
                if capability != Capability::Route {
                    let ClaimsVerdict {
                        request: Question { text, proposal, subject, replay_of, .. },
                        result,
                        ..
                    } = read(record)?;
                    self.is_replay = replay_of.is_some();
                    return Some(self.describe_decision(
                        text.into_inner(),
                        proposal,
                        subject,
                        result,
                        details,
                    ));
                }
                let RoutingVerdict { request, result, .. } = read(record)?;
                self.ending = request.call.map(|_| CallEnding::Unknown);
                self.decision = result.ranked.into_iter().next().filter(|_| self.ending.is_none());
                Some(
                    request
                        .profile
                        .map_or("the caller's own term".to_owned(), |name| format!("profile {name}")),
                )
            }
            RecordType::ApprovalRequested | RecordType::ApprovalExpired => {
                read(record).map(|it: StepOf| format!("the review of record {}", it.verdict.seq))
            }
            RecordType::ApprovalDecided => {
                let ReviewStep { review, verdict, more: GivenOpinion { reviewer, signed }, .. } =
                    read(record)?;
                details.reasons = vec![signed.opinion.reason];
                let (reviewer, outcome) = (details.actor.insert(reviewer), signed.opinion.outcome);
                Some(format!("{reviewer} {outcome} review {review} of record {}", verdict.seq))
            }
            RecordType::Executed => {
                read(record).map(|it: Executed| format!("the action of record {}", it.verdict.seq))
            }
            RecordType::ExecutionResult => read(record).map(|it| self.describe_call(it)).or_else(|| {
                let ToolResult { verdict, outcome } = read(record)?;
                Some(format!("the action of record {}: {}", verdict.seq, outcome.status))
            }),
            _ => None,
        }
    }

    fn describe_call(&mut self, result: ExecutionResult) -> String {
        let ending = *self.ending.insert(CallEnding::of(&result));
        self.decision =
            result.served.filter(|_| matches!(ending, CallEnding::Served | CallEnding::FailedOver));
        let failures = result.outcome.attempts.iter().filter_map(|attempt| match attempt.ending {
            Ending::Failed(reason) | Ending::Interrupted(reason) => {
                Some(format!("; {}: {reason}", attempt.route))
            }
            _ => None,
        });
        format!("the call of record {}{}", result.call, failures.collect::<String>())
    }

    /// `text` is what was checked, or a tool call's arguments.
    fn describe_decision(
        &mut self,
        text: String,
        proposal: Option<ProposedAction>,
        subject: Subject,
        result: Gist,
        details: &mut Details,
    ) -> String {
        self.decision = Some(result.decision.to_string());
        self.domain =
            subject.deployment.map(|it| it.deployment_name).or(subject.domain_name.map(Masked::into_inner));
        details.reasons = result.reasons.into_iter().map(|it| it.reason).collect();
        let text = details.text.insert(text);
        let Some(ProposedAction { action, actor, .. }) = proposal else { return text.clone() };
        details.actor = actor.map(Masked::into_inner);
        format!("{}: {text}", details.action.insert(action.into_inner()))
    }
}

fn read<T: DeserializeOwned>(record: &Record) -> Option<T> {
    record.read().ok()?
}

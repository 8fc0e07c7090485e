//! A domain policy on recorded findings. A policy has no say in a claim's support, so neither the claims
//! engine nor a reader runs again.

use std::collections::{BTreeSet, HashMap};

use onus_audit::Inputs;
use onus_claims::KnowledgeBase;
use onus_json::Digest;
use onus_ledger::{Record, Snapshot};
use onus_records::{
    Adjudication, Capability, ClaimsVerdict, Findings, Heading, Identity, Judgement, Outcome, Question,
    Subject, ToolVerdict, resolve_names,
};
use onus_rules::{AuthorityResult, ClaimResult, Decision, Disposition, Names, Policy, SkippedResult};
use serde::de::IgnoredAny;

use super::{
    Blocked, Comparison, Trial, read,
    report::{Backtest, Hindrance},
    tally::Tally,
};
use crate::HistoryError;

const CAVEATS: [&str; 2] = [
    "Each claim keeps the support that it had, so a change to the sources is not tried.",
    "Each total starts from what it held at the time, whatever the candidate would have let through before.",
];

pub(super) struct ClaimsTrial<'l> {
    policy: Policy,
    domain: Option<String>,
    inputs: Inputs,
    resolver: Resolver<'l>,
}

/// Finds what the candidate's names stood for at the time.
struct Resolver<'l> {
    ledger: &'l dyn Snapshot,
    /// By knowledge base, so that each is read once and none is kept.
    resolved: HashMap<Digest, Result<Names, Blocked>>,
    warnings: BTreeSet<String>,
}

/// An evaluation or an action's decision, as far as it explains itself.
struct Explained {
    decision: Disposition,
    claims: Vec<ClaimResult>,
    skipped: Option<Vec<SkippedResult>>,
    computed: Vec<ClaimResult>,
    authority: Option<AuthorityResult>,
}

impl<'l> ClaimsTrial<'l> {
    pub(super) fn new(
        ledger: &'l dyn Snapshot,
        inputs: Inputs,
        policy: Policy,
        domain: Option<String>,
    ) -> Self {
        let warnings = policy.warnings().iter().map(ToString::to_string).collect();
        Self { inputs, resolver: Resolver { ledger, resolved: HashMap::new(), warnings }, policy, domain }
    }

    /// A deployment keeps the policy that it was frozen with, whatever becomes of its domain's.
    fn is_tried(&self, subject: &Subject) -> bool {
        subject.deployment.is_none()
            && (self.domain.is_none() || self.domain.as_ref() == subject.domain_name.as_deref())
    }
}

impl Trial for ClaimsTrial<'_> {
    fn decide(
        &mut self,
        verdict: &Record,
        heading: &Heading,
        _: &mut Tally,
    ) -> Result<Option<Comparison>, Blocked> {
        if heading.capability == Capability::Route {
            return Ok(None);
        }
        if heading.gate.is_some() {
            let ToolVerdict { gate, request, result, .. } = read(verdict)?;
            let backtested = ToolVerdict::decide(&self.policy, gate, request);
            let explained = [result, backtested.result].map(Explained::of_decision);
            return self.is_tried(&backtested.request.subject).then(|| compare(explained)).transpose();
        }
        let ClaimsVerdict::<Findings> { read: named, request, result, rule_names, .. } = read(verdict)?;
        if !self.is_tried(&request.subject) || request.replay_of.is_some() {
            return Ok(None);
        }
        let recorded = match read::<ClaimsVerdict<'_, Outcome<'_>, IgnoredAny>>(verdict)?.result {
            Outcome::Decided(decision) => Explained::of_decision(decision.into_owned()),
            Outcome::Evaluated(result) => Explained::of_evidence(result.into_owned()),
        };
        let (policy, (_, substrate)) = (&self.policy, self.inputs.grounds(verdict.seq.0, &named)?);
        let names = if named.policy == policy.hash() {
            rule_names.into_owned()
        } else {
            self.resolver.names(policy, &substrate.identity, &request)?
        };
        let Judgement { result, decision, .. } =
            Judgement::new(&request, policy, substrate, result.into(), names);
        let backtested = decision.map_or_else(|| Explained::of_evidence(result), Explained::of_decision);

        compare([recorded, backtested]).map(Some)
    }

    fn report(self, tally: Tally) -> Result<Backtest, HistoryError> {
        let warnings = self.resolver.warnings.into_iter().collect();
        Ok(Backtest { warnings, ..tally.into_report(self.policy.hash(), &CAVEATS) })
    }
}

fn compare([recorded, backtested]: [Explained; 2]) -> Result<Comparison, Blocked> {
    if let Some(input) = backtested.lacking().find(|input| recorded.lacking().all(|it| it != *input)) {
        let detail = format!("the policy reads facts_input.{input}, which the caller was not asked for");
        return Err(Hindrance::FactsNotRecorded.because(detail));
    }
    if let Some(fact) =
        backtested.computed.iter().filter_map(|it| it.provenance.as_ref()).find(|it| it.lacks_total())
    {
        return Err(Hindrance::FactsNotRecorded.because(format!("no total was kept for {:?}", fact.id)));
    }
    let stricter = if backtested.decision > recorded.decision { &backtested } else { &recorded };
    Ok(Comparison {
        rules: if backtested.decision == recorded.decision { Vec::new() } else { stricter.causes() },
        recorded: recorded.decision.to_string(),
        backtested: backtested.decision.to_string(),
    })
}

impl Resolver<'_> {
    fn names(&mut self, policy: &Policy, identity: &Identity, question: &Question) -> Result<Names, Blocked> {
        if !policy.has_names() {
            return Ok(Names::default());
        }
        if identity.engine.semantics_version != onus_claims::SEMANTICS_VERSION {
            let detail = format!("its entities are named as in {:?}", identity.engine.semantics_version);
            return Err(Hindrance::OtherClaimsEngine.because(detail));
        }
        let Some(digest) = identity.kb_sha256 else {
            let inline = question.ground_sources().map_err(|error| Hindrance::Unreadable.because(error))?;
            let inline = inline.ok_or_else(|| Hindrance::Unreadable.because("it has no sources"))?;
            return Ok(resolve_names(policy, &inline).0);
        };
        let resolve = || {
            let missing = |cause: String| {
                Hindrance::InputMissing.because(format!("the knowledge base {digest}: {cause}"))
            };
            let bytes = self.ledger.knowledge(digest).map_err(|error| missing(error.to_string()))?;
            let bytes = bytes.ok_or_else(|| missing("it is not stored".to_owned()))?;
            let knowledge = KnowledgeBase::from_bytes(&bytes).map_err(|error| missing(error.to_string()))?;
            let (names, unknown) = resolve_names(policy, &knowledge);
            self.warnings.extend(unknown.iter().map(ToString::to_string));
            Ok(names)
        };
        self.resolved.entry(digest).or_insert_with(resolve).clone()
    }
}

impl Explained {
    fn of_evidence(Adjudication { decision, claims, skipped, .. }: Adjudication) -> Self {
        Self { decision, claims, skipped, computed: Vec::new(), authority: None }
    }

    fn of_decision(Decision { decision, evidence, authority, computed_facts, .. }: Decision) -> Self {
        Self {
            decision,
            claims: evidence.claims,
            skipped: evidence.skipped,
            computed: computed_facts,
            authority: Some(authority),
        }
    }

    /// The members of `facts_input` that computed facts looked for in vain.
    fn lacking(&self) -> impl Iterator<Item = &str> {
        let read = self.computed.iter().filter_map(|fact| fact.provenance.as_ref());
        read.filter(|read| read.input_sha256.is_none() && read.output.is_none())
            .map(|read| read.input.as_str())
    }

    /// Each part of the policy that called for this decision.
    fn causes(&self) -> Vec<String> {
        let mut causes = BTreeSet::new();
        for ClaimResult { policy, provenance, .. } in self.claims.iter().chain(&self.computed) {
            let rules = policy.matched_rules.iter().filter(|rule| rule.action == self.decision);
            causes.extend(rules.map(|rule| format!("rule {}", rule.id)));
            if policy.default_disposition == self.decision {
                causes.insert(match provenance {
                    Some(fact) => format!("computed fact {}", fact.id),
                    None => format!("disposition of {}", policy.engine_verdict),
                });
            }
        }
        let on_text = self.skipped.iter().flatten().flat_map(|part| &part.matched_rules);
        causes.extend(
            on_text.filter(|rule| rule.action == self.decision).map(|rule| format!("rule {}", rule.id)),
        );
        let authority = self.authority.iter().filter(|authority| authority.decision == self.decision);
        causes.extend(authority.map(|it| format!("authority {}", it.rule.as_deref().unwrap_or("default"))));
        if causes.is_empty() { vec!["no claim".to_owned()] } else { causes.into_iter().collect() }
    }
}

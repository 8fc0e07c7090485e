//! Trying a draft of a policy, on one request or on the past. Nothing is saved or recorded.

use std::{path::Path, sync::Arc};

use onus_domain::{Action, Submission, doubts, read_policy};
use onus_files::{Document, FileFault, Progress};
use onus_history::{Backtest, Candidate, Selection, backtest};
use onus_json::Node;
use onus_kernel::fresh_seed;
use onus_ledger::Record;
use onus_masking::Masker;
use onus_records::{Attribution, ClaimsVerdict, Evaluation, Judgement, Original, Question, resolve_names};
use onus_routing::{Observation, PolicyChoice, Ranking, RouteRequest};
use onus_rules::Policy;
use serde::{Serialize, de::IgnoredAny};
use serde_json::{Value, json};
use utoipa::ToSchema;

use crate::{Instance, InstanceError, error::invalid};

/// A draft's faults, and what it decided.
#[derive(Debug, Serialize, ToSchema)]
pub struct Trial<T> {
    /// Why the draft cannot be used, if it cannot.
    fault: Option<Remark>,
    /// What would be obeyed, and is probably not meant.
    warnings: Vec<Remark>,
    /// What it made of the request, if there was one and no fault.
    result: Option<T>,
}

#[derive(Debug, Serialize, ToSchema)]
struct Remark {
    /// The draft's line, from 1, where there is one to blame.
    line: Option<usize>,
    cause: String,
}

/// What a recorded question gets now.
#[derive(Debug, Serialize, ToSchema)]
pub struct Retrial {
    /// The `result` that its verdict would have.
    #[schema(value_type = Object)]
    result: Value,
    /// Its claims, beside the recorded ones.
    #[schema(value_type = Object)]
    evaluation: Evaluation,
}

impl Instance {
    /// Decides the question of `verdict` again, with its action, on its domain as that is now.
    pub fn try_again(&self, verdict: &Record) -> Result<Retrial, InstanceError> {
        let no_claims = || invalid(format!("record {} is no verdict on claims, or was purged", verdict.seq));
        let ClaimsVerdict::<IgnoredAny> { request, .. } =
            verdict.read().ok().flatten().ok_or_else(no_claims)?;
        let id = verdict.read::<Attribution>()?.and_then(|it| it.package).ok_or_else(no_claims)?.id;
        let (domain, recorded) = (self.domain_of(id, &())?, self.kernel.contents_of(id)?.result);
        let question =
            Question { replay_of: Some(Original::new(id, &recorded)), stated_identity: None, ..request };
        let (substrate, findings, names) = domain.find(&question)?;
        let judgement = Judgement::new(&question, domain.policy(), substrate, findings, names);
        let result = json!(judgement.outcome());
        Ok(Retrial { result, evaluation: judgement.evaluation })
    }

    /// Checks `draft` as the policy of a stored domain, and gives the `result` that a verdict on `ask` would have under it.
    pub fn try_policy(
        &self,
        reference: &str,
        draft: String,
        ask: Option<(Submission, Option<Action>)>,
    ) -> Result<Trial<Value>, InstanceError> {
        self.hosted_domain(reference)?;
        let masker = &self.settings.masker;
        let read =
            Document::json(Path::new("policy"), draft).and_then(|it| Ok((read_policy(&it, masker)?, it)));
        let (policy, document) = match read {
            Ok(read) => read,
            Err(fault) => return Ok(Trial::refused(fault, masker)),
        };
        // A domain that is not built can still have its draft checked.
        let domain = self.hosted(reference);
        let knowledge = domain.as_ref().ok().and_then(|domain| domain.knowledge().ok());
        let warnings = doubts(&policy, knowledge).iter().map(|it| document.locate(it)).collect();
        let Some((submission, action)) = ask else { return Ok(Trial::admitted(warnings, None)) };
        let domain = domain?;
        let question = domain.basis.question(&submission, action.as_ref(), masker)?;
        let (substrate, findings, _) = domain.find(&question)?;
        let (names, _) = resolve_names(&policy, domain.knowledge()?);
        let judgement = Judgement::new(&question, &policy, substrate, findings, names);
        Ok(Trial::admitted(warnings, Some(json!(judgement.outcome()))))
    }

    /// Ranks the routes as [`Instance::route`] does.
    pub fn try_route(&self, request: RouteRequest) -> Result<Trial<Ranking>, InstanceError> {
        let (routing, masker) = (Arc::clone(&self.routes().routing), &self.settings.masker);
        if let PolicyChoice::Text(draft) = &request.policy {
            let admit =
                |term: &Node<'_>| masker.refuse_if_masked(term).and_then(|()| routing.admit_policy(term));
            if let Err(fault) = Document::term(Path::new("term"), draft.clone()).and_then(|it| it.read(admit))
            {
                return Ok(Trial::refused(fault, masker));
            }
        }
        let routed = Observation::none(routing).route(request, None, fresh_seed()?, masker, usize::MAX)?;
        Ok(Trial::admitted(Vec::new(), Some(routed.ranking)))
    }

    /// Backtests a domain policy, or else the stored domain's newest. `domain` is a stored domain's id or name, or the
    /// name of a domain's folder; by default the decisions of every domain are run.
    pub fn backtest_policy(
        &self,
        policy: Option<Value>,
        domain: Option<String>,
        selection: &Selection,
        progress: &dyn Progress,
    ) -> Result<Backtest, InstanceError> {
        let stored = match domain.as_deref().map(|domain| self.hosted_domain(domain)) {
            None | Some(Err(InstanceError::NotFound { .. })) => None,
            Some(stored) => Some(stored?.name),
        };
        let document = match (policy, &domain) {
            (Some(document), _) => document,
            (None, Some(domain)) => {
                self.newest_policy(domain)?.map_or_else(Policy::default_document, |it| it.policy)
            }
            (None, None) => return Err(invalid("there is no policy to try")),
        };
        self.settings.masker.refuse_if_masked(&Node::root(&document))?;
        let (policy, is_stored) = (Box::new(Policy::read(&document)?), stored.is_some());
        let name = stored.or(domain).map(|name| self.settings.masker.text(&name).into_inner());
        let report = backtest(
            &*self.ledger.snapshot()?,
            Candidate::Domain(policy, name.clone()),
            selection,
            progress,
        )?;
        let unknown = name.filter(|_| !is_stored && report.decisions == 0 && report.not_run.is_empty());
        unknown.map_or(Ok(report), |name| Err(InstanceError::NeverDecided(name)))
    }

    /// Backtests a term, or a profile as it is now, on the rankings of the profile `replacing`, or of all for `*`. By
    /// default a profile takes its own, and a term takes all.
    pub fn backtest_routing(
        &self,
        policy: PolicyChoice,
        replacing: Option<String>,
        selection: &Selection,
        progress: &dyn Progress,
    ) -> Result<Backtest, InstanceError> {
        let profile = replacing.or(policy.profile().map(str::to_owned)).filter(|profile| profile != "*");
        let term = self.routes().routing.term_of(policy, &self.settings.masker)?;
        Ok(backtest(&*self.ledger.snapshot()?, Candidate::Routing(term, profile), selection, progress)?)
    }
}

impl<T> Trial<T> {
    fn refused(fault: FileFault, masker: &Masker) -> Self {
        // A syntax error may quote what masking has not seen yet.
        let fault = Remark { line: fault.line, cause: masker.text(&fault.cause).into_inner() };
        Self { fault: Some(fault), warnings: Vec::new(), result: None }
    }

    fn admitted(warnings: Vec<FileFault>, result: Option<T>) -> Self {
        let warnings = warnings.into_iter().map(|FileFault { line, cause, .. }| Remark { line, cause });
        Self { fault: None, warnings: warnings.collect(), result }
    }
}

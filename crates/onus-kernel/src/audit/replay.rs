//! Making one recorded decision again.

use std::{collections::BTreeMap, sync::Arc};

use onus_claims::{Checked, Finding, KnowledgeBase, Verdict};
use onus_json::{Digest, Fault, Members, Node, Path, package_form};
use onus_rules::Names;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{
    Obstacle,
    calls::Opened,
    difference::compare,
    material::{Loaded, Material},
};
use crate::{
    KernelError, capability,
    claims::{self, Grounds, Judgement, Original, PackageReference, find, resolve_names},
    deserialize,
    verdict::InputKind,
};

/// The members of a verdict that are not decided.
const UNDECIDED: [&str; 8] =
    ["_assurance", "_dev", "_enforcement", "_key_id", "_mode", "caller", "nonce", "package"];
/// The members of a package that are not decided.
const ISSUED: [&str; 4] = ["format", "issued_at", "issuer", "signature"];

/// Those of them that are signed.
#[derive(Serialize, Deserialize)]
struct Issued<'a> {
    format: &'a str,
    issued_at: &'a str,
    issuer: BTreeMap<&'a str, &'a str>,
}

pub(super) struct Replay {
    /// The shared inputs that the verdict names.
    pub(super) read: Vec<(InputKind, Digest)>,
    pub(super) outcome: Result<(), Failure>,
    /// What an `execution_result` is still to answer for.
    pub(super) opened: Option<Opened>,
}

#[derive(Clone)]
pub(crate) enum Failure {
    Diverged { field: String, recorded: Box<Value>, replayed: Box<Value> },
    Blocked(Obstacle, String),
}

pub(super) fn replay(seq: u64, payload: Option<&str>, material: &Material<'_>) -> Replay {
    let mut replayer = Replayer { seq, material, read: Vec::new(), opened: None };
    let outcome = replayer.verdict(payload);
    Replay { read: replayer.read, outcome, opened: replayer.opened }
}

pub(super) struct Replayer<'m> {
    pub(super) seq: u64,
    pub(super) material: &'m Material<'m>,
    read: Vec<(InputKind, Digest)>,
    pub(super) opened: Option<Opened>,
}

impl<'m> Replayer<'m> {
    fn verdict(&mut self, payload: Option<&str>) -> Result<(), Failure> {
        let payload =
            payload.ok_or_else(|| Obstacle::PayloadRemoved.because("no recorded purge accounts for it"))?;
        let payload = onus_json::parse(payload).map_err(|error| Obstacle::Unreadable.because(error))?;
        let verdict = Node::root(&payload);
        let capabilities =
            [(capability::ROUTE, true), (capability::EVALUATE, false), (capability::DECIDE, false)];
        let is_routing = verdict.required("capability")?.choice("capability", &capabilities)?;
        if is_routing {
            return self.route(&verdict);
        }
        self.opened = Opened::by_guard(&payload);
        self.claims(&verdict)
    }

    fn claims(&mut self, verdict: &Node<'_>) -> Result<(), Failure> {
        let read = verdict.required("read")?;
        let substrate_identity = deserialize(&read.required("substrate")?)?;
        let policy = self.input(InputKind::Policy, deserialize(&read.required("policy")?)?);
        let substrate = self.input(InputKind::Substrate, substrate_identity);
        let (Loaded::Policy(policy), Loaded::Substrate(identity, identity_record)) = (policy?, substrate?)
        else {
            return Err(Obstacle::Unreadable.because("its inputs are not a policy and a substrate"));
        };
        let rules = verdict.required("semantics")?.required("rules")?.string()?;
        let policy = policy.under(rules).ok_or_else(|| unknown_semantics(rules))?;
        compare(&path("read.policy"), &json!(policy.hash()), &json!(identity.policy_hash), &[])?;

        let question: claims::Question = deserialize(&verdict.required("request")?)?;
        let grounds = Grounds { policy, identity, identity_record, substrate_identity };
        let (findings, names, shortfall) = self.findings(verdict, &question, grounds)?;
        let judgement = Judgement::new(&question, grounds, findings, names);
        same_verdict(verdict, &judgement.verdict()?)?;
        self.same_package(deserialize(&verdict.required("package")?)?, &judgement)?;
        question.replay_of.iter().try_for_each(|original| self.same_original(original))?;
        self.material.bindings.check(self.seq, verdict, &question)?;
        shortfall.map_or(Ok(()), Err)
    }

    /// Runs the claims engine as far as it can be run here, and takes the rest from the record.
    fn findings(
        &self,
        verdict: &Node<'_>,
        question: &claims::Question,
        Grounds { policy, identity, substrate_identity, .. }: Grounds<'_>,
    ) -> Result<(Checked, Names, Option<Failure>), Failure> {
        let recorded = || {
            let result = verdict.required("result")?;
            deserialize::<Checked>(&result.optional("evidence").unwrap_or(result))
        };
        if identity.kb_sha256.is_some() == question.sources.is_some() {
            return Err(
                Obstacle::Unreadable.because("it must name a knowledge base or hold sources, and not both")
            );
        }
        let stored = identity.kb_sha256.map(|digest| self.material.knowledge(digest)).transpose()?;
        if question.identity_mismatch(substrate_identity) == Some(true) {
            return Ok(Default::default());
        }
        if !identity.has_our_semantics() {
            let detail = format!("its verdicts are those of {:?}", identity.engine.semantics_version);
            let names = deserialize(&verdict.required("rule_names")?)?;
            return Ok((recorded()?, names, Some(Obstacle::OtherClaimsEngine.because(detail))));
        }
        let knowledge: Option<Arc<KnowledgeBase>> =
            question.ground_sources()?.map(Arc::new).or(stored.flatten());
        let knowledge =
            knowledge.ok_or_else(|| Obstacle::Unreadable.because("its knowledge base is not one"))?;
        let reader = identity.reader.as_ref().zip(self.material.reader(identity)).map(|(named, supplied)| {
            deserialize(&Node::root(&named.thresholds)).map(|thresholds| supplied.at(thresholds))
        });
        let reader = reader.transpose()?;
        let mut findings = find(question.answer(), &knowledge, reader.as_ref().map(|it| it.as_reader()))?;
        let names = match identity.kb_sha256 {
            Some(digest) => self.material.names(policy, digest, &knowledge),
            None => resolve_names(policy, &knowledge).0,
        };

        // Without the weights, what facts settle is still checked: a reader never changes that.
        let is_open = |finding: &Finding| finding.verdict == Verdict::Uncertain;
        if identity.reader.is_none() || reader.is_some() || !findings.claims.iter().any(is_open) {
            return Ok((findings, names, None));
        }
        for (finding, recorded) in findings.claims.iter_mut().zip(recorded()?.claims) {
            if is_open(finding) && finding.claim == recorded.claim {
                *finding = recorded;
            }
        }
        let weights =
            identity.checkpoint_files.get("model.safetensors").map(Digest::to_string).unwrap_or_default();
        Ok((
            findings,
            names,
            Some(Obstacle::NoReader.because(format!("it needs the model with weights {weights}"))),
        ))
    }

    fn same_package(&self, reference: PackageReference, judgement: &Judgement<'_>) -> Result<(), Failure> {
        let (package, digest) = self.material.package(reference.id)?;
        compare(&path("package.payload_sha256"), &json!(reference.payload_sha256), &json!(digest), &[])?;
        let expected = judgement.package_contents().and("package_id", reference.id);
        // Writing the package again costs less than reading it, which only a difference calls for.
        let again = serde_json::from_str::<Issued<'_>>(&package)
            .ok()
            .and_then(|it| package_form(&it.and_all(&expected)).ok());
        if again.is_some_and(|again| Digest::of(again) == reference.payload_sha256) {
            return Ok(());
        }
        compare(
            &path("package"),
            &parsed_package(&package)?,
            &onus_json::to_value(&expected).map_err(KernelError::from)?,
            &ISSUED,
        )
    }

    /// A replay's record repeats what the original said. That package may since have been purged; if
    /// it is gone for any other reason, its own record fails.
    fn same_original(&self, original: &Original) -> Result<(), Failure> {
        let Ok((package, _)) = self.material.package(original.package_id) else { return Ok(()) };
        let found = Original::of_package(&Node::root(&parsed_package(&package)?))?;
        compare(&path("request.replay_of"), &json!(original), &json!(found), &[])
    }

    pub(super) fn input(&mut self, kind: InputKind, digest: Digest) -> Result<&'m Loaded, Failure> {
        self.read.push((kind, digest));
        self.material.input(self.seq, kind, digest)
    }
}

fn parsed_package(text: &str) -> Result<Value, Failure> {
    onus_json::parse(text).map_err(|error| Obstacle::PackageInvalid.because(format!("its package: {error}")))
}

pub(super) fn same_verdict(recorded: &Node<'_>, replayed: &impl Serialize) -> Result<(), Failure> {
    let replayed = onus_json::to_value(replayed).map_err(KernelError::from)?;
    compare(&Path::default(), recorded.value(), &replayed, &UNDECIDED)
}

pub(super) fn semantics(verdict: &Node<'_>, of: &str, ours: &str) -> Result<(), Failure> {
    match verdict.required("semantics")?.required(of)?.string()? {
        theirs if theirs == ours => Ok(()),
        theirs => Err(unknown_semantics(theirs)),
    }
}

pub(super) fn unknown_semantics(name: &str) -> Failure {
    Obstacle::UnknownSemantics.because(format!("this release does not know {name:?}"))
}

pub(super) fn path(dotted: &str) -> Path {
    dotted.split('.').collect()
}

impl From<Fault> for Failure {
    fn from(fault: Fault) -> Self {
        Obstacle::Unreadable.because(fault)
    }
}

impl From<KernelError> for Failure {
    fn from(error: KernelError) -> Self {
        Obstacle::Unreadable.because(error)
    }
}

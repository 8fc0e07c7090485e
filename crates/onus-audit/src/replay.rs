//! Making one recorded decision again.

use std::{borrow::Cow, sync::Arc};

use onus_claims::{Checked, Finding, Reader, Verdict};
use onus_json::{Digest, Fault, Members, Node, deserialize, package_form};
use onus_records::{
    Attribution, Capability, ClaimsVerdict, Contents, Findings, Gist, Heading, Identity, InputKind, Issue,
    Judgement, Matter, Original, PackageReference, Question, RoutingSemantics, RoutingVerdict, SUPPORT_MODEL,
    Substrate, ToolQuestion, ToolVerdict, Versioned, resolve_names,
};
use onus_routing::Course;
use onus_rules::{Disposition, Names, Policy};
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use crate::{
    Failure, Inputs, Obstacle,
    actions::Proposed,
    calls::{OpenTool, Opened},
    difference::{compare, path, same_payload},
    failure::{parsed, unknown_semantics},
    material::Material,
    tally::Decided,
};

/// What came of one verdict.
#[derive(Default)]
pub(crate) struct Replay {
    /// The shared inputs that it names.
    pub(crate) read: Vec<(InputKind, Digest)>,
    /// What an `execution_result` is still to answer for.
    pub(crate) opened: Option<Opened>,
    /// What a review or a release may follow.
    pub(crate) proposed: Option<Proposed>,
    /// What it says was decided.
    pub(crate) decided: Option<Decided>,
}

impl Replay {
    pub(crate) fn run(
        &mut self,
        seq: u64,
        payload: Option<&str>,
        material: &Material<'_>,
    ) -> Result<(), Failure> {
        let payload = parsed(payload)?;
        let heading = deserialize(&Node::root(&payload))?;
        self.decided = Some(Decided::of(&heading, &payload));
        if material.are_inputs_withheld {
            let Attribution { package, .. } = deserialize(&Node::root(&payload))?;
            package.map(|package| named_package(package, material)).transpose()?;
            return Err(Obstacle::InputsWithheld.because("the receipt was made without --inputs"));
        }
        match heading {
            Heading { capability: Capability::Route, .. } => self.route(seq, &payload, &material.inputs),
            Heading { gate: Some(_), .. } => self.tool(seq, &payload, material),
            heading => self.claims(seq, &payload, heading, material),
        }
    }

    fn route(&mut self, seq: u64, payload: &Value, inputs: &Inputs) -> Result<(), Failure> {
        let Versioned::<RoutingSemantics> { semantics } = deserialize(&Node::root(payload))?;
        if semantics.sigma_pol != onus_sigma::SEMANTICS_VERSION {
            return Err(unknown_semantics(&semantics.sigma_pol));
        }
        let RoutingVerdict { read, request, .. } = deserialize(&Node::root(payload))?;
        let terms = [(InputKind::Envelope, read.token_envelope), (InputKind::Profile, read.profile)];
        self.read = vec![(InputKind::Catalog, read.catalog), (InputKind::Envelope, read.envelope)];
        self.read.extend(terms.into_iter().filter_map(|(kind, digest)| Some((kind, digest?))));
        let (router, state) = (Arc::new(inputs.router(seq, read, &request)?), inputs.state(seq, read)?);
        let (plan, replayed) = router.rank(request, state.as_deref());
        same_payload(payload, &replayed)?;
        if let Some(facts) = replayed.request.call {
            let course = Course { ordered: plan.ordered, router: Arc::clone(&router) };
            self.opened = Some(Opened::call(course, facts, &replayed.request.narrowing)?);
        }
        Ok(())
    }

    fn tool(&mut self, seq: u64, payload: &Value, material: &Material<'_>) -> Result<(), Failure> {
        let Attribution { caller: Some(caller), package: None, .. } = deserialize(&Node::root(payload))?
        else {
            return Err(Obstacle::Unreadable.because("it must name its caller, and no package"));
        };
        let ToolVerdict::<IgnoredAny> { gate, read, request, semantics, .. } =
            deserialize(&Node::root(payload))?;
        self.read = vec![(InputKind::Policy, read.policy)];
        // The first version of the rules decided no tool call, and passes the near misses that later ones stop.
        let policy =
            material.inputs.policy(seq, read.policy)?.under(&semantics.rules).filter(|it| it.decides_calls());
        let policy = policy.ok_or_else(|| unknown_semantics(&semantics.rules))?;
        let verdict = ToolVerdict::decide(policy, gate, request);
        same_payload(payload, &verdict)?;
        let ToolQuestion { proposal, actor_standing, subject, totals, .. } = &verdict.request;
        let is_reviewed = verdict.result.decision == Disposition::Review;
        self.opened = verdict.request.call.map(|call| Opened::Tool(OpenTool { call, is_reviewed }));
        let decided = (Matter::of_tool(caller, &verdict), verdict.result.decision);
        self.proposed = Some(Proposed::new(decided, policy, Some(proposal), (subject, totals)));
        material.bindings.check(seq, caller, Some(proposal), *actor_standing)
    }

    fn claims(
        &mut self,
        seq: u64,
        payload: &Value,
        heading: Heading,
        material: &Material<'_>,
    ) -> Result<(), Failure> {
        let verdict = Node::root(payload);
        let Attribution { caller: Some(caller), package: Some(package), .. } = deserialize(&verdict)? else {
            return Err(Obstacle::Unreadable.because("it must name its caller and its package"));
        };
        // Only the guard acts on an evaluation itself.
        if heading.enforcement.as_deref() == Some("enforcing") {
            let ClaimsVerdict::<Gist, IgnoredAny> { result, .. } = deserialize(&verdict)?;
            self.opened = Some(Opened::Evaluation(json!([result.decision, package.id, heading.mode])));
        }
        let ClaimsVerdict::<IgnoredAny, IgnoredAny> { read, semantics, .. } = deserialize(&verdict)?;
        self.read = vec![(InputKind::Policy, read.policy), (InputKind::Substrate, read.substrate)];
        let (policy, substrate) = material.inputs.grounds(seq, &read)?;
        let policy = policy.under(&semantics.rules).ok_or_else(|| unknown_semantics(&semantics.rules))?;
        compare(&path("read.policy"), &json!(policy.hash()), &json!(substrate.identity.policy_hash), &[])?;

        let ClaimsVerdict::<IgnoredAny> { request, .. } = deserialize(&verdict)?;
        let (findings, names, shortfall) = findings(&verdict, &request, policy, substrate, material)?;
        let judgement = Judgement::new(&request, policy, substrate, findings, names);
        same_payload(payload, &judgement.verdict()?)?;
        same_package(package, &judgement, material)?;
        request.replay_of.iter().try_for_each(|original| same_original(original, material))?;
        if material.is_for_later_release {
            return shortfall.map_or(Ok(()), Err);
        }
        let Question { proposal, actor_standing, subject, totals, .. } = &request;
        let decision = judgement.decision.as_ref().map_or(judgement.result.decision, |it| it.decision);
        let decided = (Matter::of_claims(caller, &request, judgement.result.claims.len()), decision);
        self.proposed = Some(Proposed::new(decided, policy, proposal.as_ref(), (subject, totals)));
        material.bindings.check(seq, caller, proposal.as_ref(), *actor_standing)?;
        shortfall.map_or(Ok(()), Err)
    }
}

/// Runs the claims engine as far as it can be run here, and takes the rest from the record.
fn findings(
    verdict: &Node<'_>,
    question: &Question,
    policy: &Policy,
    Substrate { identity, digest, .. }: &Substrate,
    material: &Material<'_>,
) -> Result<(Checked, Names, Option<Failure>), Failure> {
    let recorded = || deserialize::<ClaimsVerdict<'_, Findings, IgnoredAny>>(verdict);
    if identity.kb_sha256.is_some() == question.sources.is_some() {
        return Err(
            Obstacle::Unreadable.because("it must name a knowledge base or hold sources, and not both")
        );
    }
    let stored = identity.kb_sha256.map(|digest| material.knowledge(digest)).transpose()?;
    if question.identity_mismatch(*digest) == Some(true) {
        return Ok(Default::default());
    }
    if !has_our_semantics(identity) {
        let ClaimsVerdict { result, rule_names, .. } = recorded()?;
        let detail = format!("its verdicts are those of {:?}", identity.engine.semantics_version);
        return Ok((
            result.into(),
            rule_names.into_owned(),
            Some(Obstacle::OtherClaimsEngine.because(detail)),
        ));
    }

    let knowledge = question.ground_sources().map_err(Fault::new)?.map(Arc::new).or(stored.flatten());
    let knowledge = knowledge.ok_or_else(|| Obstacle::Unreadable.because("its knowledge base is not one"))?;
    let reader = identity.reader.as_ref().zip(material.reader(identity));
    let thresholds = reader.map(|(named, _)| deserialize(&Node::root(&named.thresholds))).transpose()?;
    let reader = reader.map(|(_, model)| model as &dyn Reader).zip(thresholds.as_ref());
    let mut findings = knowledge.check(question.answer(), reader).map_err(Fault::new)?;
    let names = match identity.kb_sha256 {
        Some(digest) => material.names(policy, digest, &knowledge),
        None => resolve_names(policy, &knowledge).0,
    };

    // Without the weights, what facts settle is still checked: a reader never changes that.
    let is_open = |finding: &Finding| finding.verdict == Verdict::Uncertain;
    if identity.reader.is_none() || reader.is_some() || !findings.claims.iter().any(is_open) {
        return Ok((findings, names, None));
    }
    for (finding, recorded) in findings.claims.iter_mut().zip(Checked::from(recorded()?.result).claims) {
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

/// Whether this build gives the verdicts that the identity's engine gives.
fn has_our_semantics(identity: &Identity) -> bool {
    identity.engine.semantics_version == onus_claims::SEMANTICS_VERSION
        && identity.support_model_sha256 == Some(*SUPPORT_MODEL)
        && identity.reader.as_ref().is_none_or(|it| it.semantics_version == onus_reader::SEMANTICS_VERSION)
}

fn named_package<'m>(
    reference: PackageReference,
    material: &'m Material<'_>,
) -> Result<Cow<'m, str>, Failure> {
    let (package, digest) = material.package(reference.id)?;
    compare(&path("package.payload_sha256"), &json!(reference.payload_sha256), &json!(digest), &[])
        .map(|()| package)
}

fn same_package(
    reference: PackageReference,
    judgement: &Judgement<'_>,
    material: &Material<'_>,
) -> Result<(), Failure> {
    let package = named_package(reference, material)?;
    let expected = judgement.package().and("package_id", reference.id);
    // Writing the package again costs less than reading it, which only a difference calls for.
    let again =
        serde_json::from_str::<Issue>(&package).ok().and_then(|it| package_form(&it.and_all(&expected)).ok());
    if again.is_some_and(|again| Digest::of(again) == reference.payload_sha256) {
        return Ok(());
    }
    let expected = onus_json::to_value(&expected).map_err(Fault::from)?;
    compare(&path("package"), &parsed_package(&package)?, &expected, &Issue::UNDECIDED)
}

/// A replay's record repeats what the original said. That package may since have been purged, or be of another
/// period; if it is gone for any other reason, its own record fails.
fn same_original(original: &Original, material: &Material<'_>) -> Result<(), Failure> {
    let package = match material.package(original.package_id) {
        Ok((package, _)) => package,
        Err(failure) if material.packages.has_passed(original.package_id) => return Err(failure),
        Err(_) => return Ok(()),
    };
    let Contents { result, .. } = deserialize(&Node::root(&parsed_package(&package)?))?;
    compare(
        &path("request.replay_of"),
        &json!(original),
        &json!(Original::new(original.package_id, &result)),
        &[],
    )
}

fn parsed_package(text: &str) -> Result<Value, Failure> {
    onus_json::parse(text).map_err(|error| Obstacle::PackageInvalid.because(format!("its package: {error}")))
}

//! What a reviewer reads. It comes from the verdict's own record, once that is known to have the hash that they sign.

use std::fmt::Write;

use anyhow::{Context, Result, ensure};
use onus_claims::Verdict;
use onus_instance::Dossier;
use onus_json::{Digest, chain_form};
use onus_masking::Masker;
use onus_records::{
    GivenOpinion, HeldRequest, HeldVerdict, Link, Outcome, Review, ReviewId, ReviewState, Seq,
};
use onus_rules::ClaimResult;
use serde::Deserialize;
use serde_json::{Value, json};

use super::quoting::{escaped, quoted};
use crate::{explanation::marked, output::note};

/// A line of an export.
#[derive(Deserialize)]
struct Line {
    schema_version: String,
    seq: Seq,
    ts: String,
    #[serde(rename = "type")]
    kind: String,
    prev_hash: Digest,
    payload: Value,
}

/// Refuses a dossier whose record is not the verdict of the review `id`. Where its arguments are not those that the
/// record masks, the record's own take their place.
pub(super) fn checked(id: &ReviewId, mut dossier: Dossier) -> Result<Dossier> {
    let Line { schema_version, seq, ts, kind, prev_hash, payload } = Line::deserialize(&dossier.record)
        .ok()
        .context("the review came with something that is not a record")?;
    let payload_hash = Digest::of(chain_form(&payload)?);
    let hash =
        Digest::of(format!("{schema_version}\x1f{seq}\x1f{ts}\x1f{kind}\x1f{payload_hash}\x1f{prev_hash}"));
    let Review { id: named, verdict, .. } = &dossier.review;
    ensure!(
        kind == "verdict" && *verdict == Link { seq, hash } && ReviewId::of(hash) == *id && named == id,
        "the record that came with {id} does not have that review's hash; do not trust this server"
    );
    let recorded = dossier.verdict::<HeldVerdict>()?.request.facts_input;
    if !are_alike(dossier.arguments.as_ref(), recorded.as_ref()) {
        note("warning: the arguments that came with the review are not its record's, which are used instead");
        dossier.arguments = recorded;
    }
    Ok(dossier)
}

fn are_alike(shown: Option<&Value>, recorded: Option<&Value>) -> bool {
    let masked = |masker: &Masker, value: Option<&Value>| chain_form(&masker.json(value?).ok()?).ok();
    let is_alike_under =
        |masker| masked(masker, shown).is_some_and(|shown| Some(shown) == masked(masker, recorded));
    shown == recorded || [Masker::default(), Masker::default().keeping_domains()].iter().any(is_alike_under)
}

/// A dossier that has been [`checked`], in words.
pub(super) fn describe(dossier @ Dossier { review, arguments, .. }: &Dossier) -> Result<String> {
    let HeldVerdict::<Outcome<'_>> { gate, request, result } =
        dossier.verdict().context("the verdict has no result")?;
    let HeldRequest { action, actor, facts_input, domain_name, question, text } = request;
    let mut out =
        format!("{}\nverdict: record {} {}\n", standing(review), review.verdict.seq, review.verdict.hash);
    let mut section = |title: &str, text: &str| write!(out, "\n{title}\n{}", quoted(text));

    let names = [
        ("action", json!(action)),
        ("actor", json!(actor)),
        ("domain", json!(domain_name)),
        ("held in", json!(gate)),
    ];
    let named =
        names.iter().filter(|(_, value)| !value.is_null()).map(|(name, value)| format!("{name}: {value}"));
    section("request", &named.collect::<Vec<_>>().join("\n"))?;
    if let Some(arguments) = arguments {
        let is_recorded = Some(arguments) == facts_input.as_ref();
        let title = if is_recorded {
            "arguments"
        } else {
            "arguments (the verdict masks their addresses and account numbers)"
        };
        section(title, &serde_json::to_string_pretty(arguments)?)?;
    }
    if let Some(text) = text {
        question.iter().try_for_each(|question| section("question", question))?;
        section("text", &text)?;
    }
    let claims = match &result {
        Outcome::Decided(decision) => &decision.evidence.claims,
        Outcome::Evaluated(evaluation) => &evaluation.claims,
    };
    for (number, ClaimResult { finding, policy, .. }) in claims.iter().enumerate() {
        let why = finding.demotion_reason.map(|reason| format!(" ({reason})")).unwrap_or_default();
        section(
            &format!("claim {number}: {}, {}{why}", policy.disposition, finding.verdict),
            &marked(finding),
        )?;
        let title = if finding.verdict == Verdict::Uncertain { "nearest source" } else { "source" };
        for source in &finding.sources {
            section(&format!("{title} of claim {number}"), &format!("{source}: {}", source.sentence))?;
        }
    }
    if let Outcome::Decided(decision) = &result {
        section("why it needs review", &decision.explanation())?;
    }
    for GivenOpinion { reviewer, signed } in &review.opinions {
        let said = format!("{}: {}", escaped(reviewer), escaped(&signed.opinion.reason));
        section(json!(signed.opinion.outcome).as_str().unwrap_or_default(), &said)?;
    }
    if review.state == ReviewState::Open {
        let (id, hash) = (&review.id, review.verdict.hash);
        write!(
            out,
            "\nTo sign exactly this:\n  onus review approve {id} --verdict {hash} --key FILE --reason TEXT"
        )?;
    }
    Ok(out)
}

/// How far a review has come, in one line.
pub(super) fn standing(review: &Review) -> String {
    let Review { id, state, approvals, opinions, expires_at, use_by, executed, .. } = review;
    let more = match (state, executed, use_by) {
        (ReviewState::Open, ..) => {
            format!(" until {expires_at:.0}, with {} of {approvals} approval(s)", opinions.len())
        }
        (_, Some(seq), _) => format!(", and record {seq} used its approval"),
        (_, _, Some(use_by)) => format!(", and can be used once, before {use_by:.0}"),
        _ => String::new(),
    };
    format!("review {} is {state}{more}", escaped(&id.0))
}

//! A decision on claims, in words: each claim with its grounds, then authority and the reasons.

use std::fmt::Write;

use anyhow::Result;
use onus_claims::{FULL_SUPPORT, Finding, Span, Verdict};
use onus_kernel::{Adjudicated, Answer, Package, Recorded};
use onus_records::Difference;
use onus_rules::{ClaimResult, Decision, Reason, SkippedResult};

use crate::output::{Reply, record_line};

pub(crate) fn reply(answer: &Recorded<Adjudicated>) -> Result<Reply> {
    let (package, record) = (&answer.package, answer.record());
    let words = answer
        .decided
        .as_ref()
        .map_or_else(|| describe_package(package), |it| describe_decision(&it.result))?;
    let review = answer.review.as_ref().map(|id| format!("\nreview {id}")).unwrap_or_default();
    Ok(Reply::of_text(
        answer.to_json(record),
        format!("{words}\n{}\npackage {}{review}", record_line(record), package.id),
    ))
}

fn describe_decision(result: &Decision) -> Result<String> {
    let mut out = format!("{}\n\nevidence: {}\n", result.decision, result.evidence.decision);
    describe_claims(&mut out, result.evidence.claims.iter().chain(&result.computed_facts))?;
    describe_skipped(&mut out, result.evidence.skipped.iter().flatten())?;
    let rule = result.authority.rule.as_ref().map(|id| format!(" (rule {id})")).unwrap_or_default();
    writeln!(out, "authority: {}{rule}\n  {}", result.authority.decision, result.authority.detail)?;
    if !result.reasons.is_empty() {
        writeln!(out, "reasons:")?;
    }
    for Reason { decision, claim, rule, reason } in &result.reasons {
        let claim = claim.as_ref().map(|claim| format!("{claim:?}: ")).unwrap_or_default();
        let rule = rule.as_ref().map(|id| format!(" (rule {id})")).unwrap_or_default();
        writeln!(out, "  {decision:6} {claim}{reason}{rule}")?;
    }
    Ok(out)
}

fn describe_package(package: &Package) -> Result<String> {
    let mut out = format!("{}\n\n", package.result.decision);
    describe_claims(&mut out, &package.result.claims)?;
    describe_skipped(&mut out, package.result.skipped.iter().flatten())?;
    if package.result.claims.is_empty() {
        writeln!(out, "  the text makes no claim")?;
    }
    if let Some(expectations) = &package.evaluation.expectations {
        writeln!(out, "\n{expectations}")?;
    }
    if let Some(replay) = &package.evaluation.replay {
        let outcome = if replay.identical { "identical" } else { "DIFFERENT" };
        let (compared, original) = (replay.claims_compared, replay.claims_original);
        writeln!(out, "\nreplay: {outcome}; {compared} of the original's {original} claim(s) compared")?;
        for Difference { claim, field, original, replayed, .. } in &replay.differences {
            writeln!(out, "  {claim:?}: {field} was {original}, and is {replayed}")?;
        }
    }
    Ok(out)
}

fn describe_claims<'a>(out: &mut String, claims: impl IntoIterator<Item = &'a ClaimResult>) -> Result<()> {
    for ClaimResult { finding, policy, provenance, .. } in claims {
        let Finding { verdict, demotion_reason, unaccounted, sources, support, .. } = finding;
        writeln!(out, "  {:6} {:12} {}", policy.disposition, verdict.to_string(), marked(finding))?;
        let unaccounted = (!unaccounted.is_empty()).then(|| format!(": {}", unaccounted.join(", ")));
        let notes = [
            demotion_reason.map(|reason| format!("{reason}{}", unaccounted.unwrap_or_default())),
            support
                .filter(|it| (1..FULL_SUPPORT).contains(it))
                .map(|support| format!("support {support} of {FULL_SUPPORT}")),
            provenance.as_ref().map(|provenance| format!("computed by {}", provenance.function)),
        ];
        let nearest = if *verdict == Verdict::Uncertain { "nearest: " } else { "" };
        let cited = sources.iter().map(|source| format!("{nearest}{source}: {}", source.sentence));
        let rules = policy.matched_rules.iter().map(|rule| format!("rule {}: {}", rule.id, rule.action));
        for note in notes.into_iter().flatten().chain(cited).chain(rules) {
            writeln!(out, "{:22}{}", "", note.replace('\n', " "))?;
        }
    }
    Ok(())
}

fn describe_skipped<'a>(out: &mut String, parts: impl Iterator<Item = &'a SkippedResult>) -> Result<()> {
    for skipped in parts {
        let text = skipped.part.text.split_whitespace().collect::<Vec<_>>().join(" ");
        writeln!(out, "  {:6} {:12} {text:.200}", skipped.disposition(), format!("({})", skipped.part.kind))?;
        for rule in &skipped.matched_rules {
            writeln!(out, "{:22}rule {}: {}", "", rule.id, rule.action)?;
        }
    }
    Ok(())
}

/// The claim on one line, with the words that lack support between « and ».
pub(crate) fn marked(Finding { claim, span, unsupported, .. }: &Finding) -> String {
    let spans = unsupported.as_deref().unwrap_or_default();
    let mark = |(at, character): (usize, char)| {
        let opens = spans.iter().any(|Span { start, .. }| *start == at).then_some('«');
        let closes = spans.iter().any(|Span { end, .. }| *end == at + 1).then_some('»');
        [opens, Some(character), closes]
    };
    let marked: String =
        (span.map_or(0, |span| span.start)..).zip(claim.chars()).flat_map(mark).flatten().collect();
    marked.split_whitespace().collect::<Vec<_>>().join(" ")
}

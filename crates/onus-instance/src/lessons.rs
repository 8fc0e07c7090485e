//! Reviewers' verdicts on claims, as lines of a curriculum and of labelled answers.

use std::{collections::BTreeMap, path::Path};

use onus_claims::{Checked, DemotionReason, Finding, Verdict};
use onus_domain::read_expectations;
use onus_files::FileFault;
use onus_records::{Findings, HeldVerdict, Principal, Question, ReviewState};
use serde::Serialize;
use serde_json::{Value, json};
use utoipa::ToSchema;

use crate::{Conflict, Dossier, Instance, InstanceError};

/// What the reviewers of one settled review agree on.
#[derive(Debug)]
pub struct Lessons {
    question: Question,
    /// Each claim, and whether its sources support it.
    labelled: Vec<(Finding, bool)>,
}

/// What a file gained.
#[derive(Debug, Serialize, ToSchema)]
pub struct Taught {
    /// Its new lines.
    #[schema(value_type = Vec<Object>)]
    pub added: Vec<Value>,
    /// The claims that it already had a line for. Those stay as they were, even if they disagree.
    pub present: Vec<String>,
}

/// What a stored domain's curriculum gained.
#[derive(Debug, Serialize, ToSchema)]
pub struct TaughtDomain {
    /// The lines.
    #[serde(flatten)]
    pub taught: Taught,
    /// False if the domain has other changes that were never built, so that it was not built for this one either.
    pub is_built: bool,
}

impl Lessons {
    /// It leaves out a claim that reviewers differ on, and one that holds a mask, which is never VERIFIED.
    pub fn of(dossier @ Dossier { review, .. }: &Dossier) -> Result<Self, InstanceError> {
        let mut votes = BTreeMap::new();
        for label in review.opinions.iter().flat_map(|it| &it.signed.opinion.claims) {
            let vote = votes.entry(label.claim).or_insert(Some(label.supported));
            vote.take_if(|vote| *vote != label.supported);
        }
        if review.state == ReviewState::Open || votes.is_empty() {
            return Err(Conflict::NoLessons.into());
        }
        let HeldVerdict::<Findings, Question> { request: question, result, .. } = dossier.verdict()?;
        let claims = Checked::from(result).claims.into_iter().enumerate();
        let labelled = claims
            .filter(|(_, finding)| finding.demotion_reason != Some(DemotionReason::ClaimMasked))
            .filter_map(|(number, finding)| Some((finding, votes.get(&number).copied()??)));
        Ok(Self { question, labelled: labelled.collect() })
    }

    /// Adds to `text`, which is the curriculum in `file`. An unsupported claim is expected to keep the verdict that
    /// held it, or else to be UNCERTAIN.
    pub fn add_to_curriculum(&self, file: &Path, text: &mut String) -> Result<Taught, InstanceError> {
        if self.question.sources.is_some() {
            return Err(Conflict::OwnSources.into());
        }
        let line = |finding: &Finding, is_supported| {
            let verdict = match finding.verdict {
                _ if is_supported => Verdict::Verified,
                Verdict::Verified => Verdict::Uncertain,
                held => held,
            };
            json!({"claim": finding.claim, "expected_verdict": verdict})
        };
        self.extend(text, line, |text, claim, _| {
            Ok(read_expectations(file, text)?.iter().any(|it| it.is_about(claim)))
        })
    }

    /// Adds to `text`, which is the labelled answers in `file`. Each claim is an answer of its own.
    pub fn add_to_answers(&self, file: &Path, text: &mut String) -> Result<Taught, InstanceError> {
        let Question { question, sources, .. } = &self.question;
        let line = |finding: &Finding, is_supported| {
            let label = if is_supported { "faithful" } else { "faulty" };
            let mut line =
                json!({"text": finding.claim, "question": question, "sources": sources, "label": label});
            line.as_object_mut().into_iter().for_each(|members| members.retain(|_, it| !it.is_null()));
            line
        };
        self.extend(text, line, |text, _, new| {
            let lines = (1..).zip(text.trim_start_matches('\u{feff}').lines());
            lines.filter(|(_, line)| !line.trim().is_empty()).try_fold(false, |is_found, (number, line)| {
                let old =
                    onus_json::parse(line).map_err(|it| FileFault::new(file, it.cause).on_line(number))?;
                Ok(is_found || ["text", "question", "sources"].iter().all(|key| old.get(key) == new.get(key)))
            })
        })
    }

    fn extend(
        &self,
        text: &mut String,
        line: impl Fn(&Finding, bool) -> Value,
        holds: impl Fn(&str, &str, &Value) -> Result<bool, FileFault>,
    ) -> Result<Taught, InstanceError> {
        let mut taught = Taught { added: Vec::new(), present: Vec::new() };
        let end = if text.contains("\r\n") { "\r\n" } else { "\n" };
        for (finding, is_supported) in &self.labelled {
            let line = line(finding, *is_supported);
            if holds(text, &finding.claim, &line)? {
                taught.present.push(finding.claim.clone());
                continue;
            }
            let start = if text.is_empty() || text.ends_with('\n') { "" } else { end };
            text.extend([start, &line.to_string(), end]);
            taught.added.push(line);
        }
        Ok(taught)
    }
}

impl Instance {
    /// Adds `lessons` to the curriculum of the stored domain with this id or name, or else of the one that their
    /// review was decided on. It is built again, unless that would also put other changes into force.
    pub fn teach(
        &self,
        admin: Principal,
        reference: Option<&str>,
        lessons: Lessons,
    ) -> Result<TaughtDomain, InstanceError> {
        let own = lessons.question.subject.domain_id.map(|id| id.to_string());
        let reference = reference.map(str::to_owned).or(own).ok_or(Conflict::NotStored)?;
        let (before, taught) = self.edit_file(admin, reference, "curriculum.jsonl", move |file, text| {
            lessons.add_to_curriculum(file, text)
        })?;
        let is_built = before.built_revision == Some(before.revision);
        if is_built && !taught.added.is_empty() {
            self.build_revision(admin, &before.name, Some(before.revision + 1))?;
        }
        Ok(TaughtDomain { taught, is_built })
    }
}

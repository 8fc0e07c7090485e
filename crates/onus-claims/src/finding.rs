//! What the engine says about one claim, before any policy is applied.

use std::fmt;

use serde::{Deserialize, Serialize};

/// The `support` that a claim needs to be VERIFIED, unless a policy asks for another.
pub const DEFAULT_THRESHOLD: u16 = 500;
/// The `support` of a claim that the facts settle.
pub const FULL_SUPPORT: u16 = 1000;

/// What the engine says about a text.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Checked {
    /// Its claims, in order.
    pub claims: Vec<Finding>,
    /// Its parts that assert nothing, in order. `None` in what `onus-claims/1` recorded.
    pub skipped: Option<Vec<Skipped>>,
}

/// A part of a text that asserts nothing.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Skipped {
    /// The part as it was written.
    pub text: String,
    /// Why it is no claim.
    pub kind: SkippedKind,
    /// Its place in the text.
    pub span: Span,
}

/// Why a part of a text is no claim.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum SkippedKind {
    /// A greeting, thanks, an apology or an offer of help.
    Courtesy,
    /// A heading, a lead-in that only announces what follows, or a citation mark.
    Structure,
    /// A question to the reader.
    Question,
    /// It says that the sources do not say.
    Abstention,
    /// The model's own reasoning.
    Reasoning,
}

/// A stretch of a text, in Unicode characters from its start.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Span {
    /// The first character.
    pub start: usize,
    /// The character after the last.
    pub end: usize,
}

/// One claim with its verdict and the grounds for it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Finding {
    /// The claim as it was written.
    pub claim: String,
    /// How the sources bear on it.
    pub verdict: Verdict,
    /// The entities that it relates, by canonical lower-case name, subject first. Where `links` is
    /// `None`, every name in it, so that a paraphrase cannot slip past a rule.
    pub endpoints: Vec<String>,
    /// Whether the knowledge base links the endpoints by the claim's relation.
    pub endpoints_asserted: bool,
    /// The statements that the claim is made of. `None` when it was not parsed whole, or the reader
    /// settled it: its relation then matches any rule's.
    pub links: Option<Vec<Link>>,
    /// Why the verdict is not VERIFIED.
    pub demotion_reason: Option<DemotionReason>,
    /// The words of the claim that the sources do not account for.
    pub unaccounted: Vec<String>,
    /// The passages that the verdict rests on. For an UNCERTAIN claim, those that come nearest.
    pub sources: Vec<Citation>,
    /// The reader's probability of entailment, or of contradiction if it is CONTESTED, where the reader read it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub score: Option<f64>,
    /// Its place in the text. A computed fact has none of these three, nor has what `onus-claims/1` recorded.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub span: Option<Span>,
    /// How well the sources bear it out, from 0 to 1000. It is 0 exactly when something vetoes the claim.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub support: Option<u16>,
    /// The places in the text of its words that lack support.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unsupported: Option<Vec<Span>>,
}

/// How the sources bear on a claim.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, utoipa::ToSchema,
)]
#[serde(rename_all = "UPPERCASE")]
pub enum Verdict {
    /// The sources assert all of it.
    Verified,
    /// The sources assert something incompatible with it, or disagree on it.
    Contested,
    /// Nothing asserts or denies it, or it could not be read whole.
    Uncertain,
    /// It has a name that neither the sources nor the question bear.
    Hallucinated,
}

impl fmt::Display for Verdict {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}

/// Why a claim is not VERIFIED.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum DemotionReason {
    /// A source asserts something incompatible with it.
    Contradicted,
    /// One source asserts it and another denies it.
    SourcesConflict,
    /// No source asserts it.
    RelationUnasserted,
    /// The engine could not read all of it.
    ClaimUnparsed,
    /// It holds a mask, so what it said cannot be known.
    ClaimMasked,
    /// It names an entity that the domain does not know.
    UnknownEntity,
    /// The sources say it only of one case, time or condition, which it does not name.
    OutOfScope,
    /// It cites a source that does not support it.
    WrongCitation,
    /// It links to an address that no source gives.
    UnknownLink,
    /// A computed fact's input or data is missing or malformed.
    ComputedInputMissing,
}

impl fmt::Display for DemotionReason {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}

/// One statement of a claim: a relation and the entities that it joins.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Link {
    /// The relation's canonical name, the same for every phrasing, tense and voice.
    pub relation: String,
    /// Canonical entity names, subject first.
    pub endpoints: Vec<String>,
}

/// A place in the sources.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Citation {
    /// The source's name.
    pub file: String,
    /// The line on which the sentence starts, from 1.
    pub line: u32,
    /// Its page, cell or path, where the source has those: `page 3`, `Prices!B4`, `hours.Monday`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub place: Option<String>,
    /// The sentence, row or field.
    pub sentence: String,
}

impl Finding {
    /// Gives the verdict that `support` earns against `threshold`, which is above 0, so that a veto stands.
    pub fn hold_to(&mut self, threshold: u16) {
        match (self.verdict, self.support.map(|support| support >= threshold.max(1))) {
            (Verdict::Uncertain, Some(true)) => {
                // No fact shows its relation, so it must match any rule's.
                (self.verdict, self.demotion_reason, self.links) = (Verdict::Verified, None, None);
                self.endpoints_asserted = false;
            }
            (Verdict::Verified, Some(false)) => {
                self.verdict = Verdict::Uncertain;
                self.demotion_reason = Some(DemotionReason::RelationUnasserted);
            }
            _ => {}
        }
    }
}

impl From<Vec<Finding>> for Checked {
    fn from(claims: Vec<Finding>) -> Self {
        Self { claims, skipped: Some(Vec::new()) }
    }
}

impl fmt::Display for Citation {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.place {
            Some(place) => write!(formatter, "{}, {place}", self.file),
            None => write!(formatter, "{}:{}", self.file, self.line),
        }
    }
}

impl fmt::Display for SkippedKind {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}

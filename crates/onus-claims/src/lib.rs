//! Grounds sources into a knowledge base, and gives each claim of a text a verdict.
//!
//! Start at `check`: `answer` finds the claims, `claim` holds them to the facts, and `evidence` weighs the rest.
//! `ground` makes those facts of the sources.
//! The engine reads no file, clock or random number, and gives the same bits on every machine.
//!
//! ```
//! use onus_claims::{Source, Verdict, Vocabulary, ground};
//!
//! let source = Source::new("fleet.txt", "Harbour Line runs ferries. It does not carry livestock.");
//! let knowledge = ground(&[source], &Vocabulary::default())?.knowledge_base;
//!
//! let findings = knowledge.check("Harbour Line runs ferries. It carries livestock.", None)?.claims;
//! assert_eq!(findings[0].verdict, Verdict::Verified);
//! assert_eq!(findings[1].verdict, Verdict::Contested);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod answer;
mod check;
mod claim;
mod evidence;
mod finding;
mod grammar;
mod ground;
mod index;
mod knowledge_base;
mod lexicon;
mod logic;
mod names;
mod passage;
mod phrase;
mod quantity;
mod question;
mod reader;
mod relations;
mod retriever;
mod source;
mod statement;
mod stored;
mod template;
mod terms;
mod text;
mod vocabulary;

pub use answer::Answer;
pub use check::{CheckError, MAX_CLAIMS};
pub use evidence::{Regime, SUPPORT_MODEL, Thresholds, Veto, Weighing};
pub use finding::{
    Checked, Citation, DEFAULT_THRESHOLD, DemotionReason, FULL_SUPPORT, Finding, Link, Skipped, SkippedKind,
    Span, Verdict,
};
pub use ground::{Gap, GapReason, Grounding, Report, ground, ground_with};
pub use knowledge_base::{Fact, KnowledgeBase};
pub use reader::{Pair, Reader, ReaderError, Reading};
pub use source::{Format, Source, SourceError};
pub use stored::LoadError;
pub use vocabulary::{Vocabulary, VocabularyError};

/// The version of the grammar and of the rules for verdicts. A change that can alter a finding raises it.
pub const SEMANTICS_VERSION: &str = "onus-claims/2";

/// Keeps default values out of the stored knowledge base.
fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

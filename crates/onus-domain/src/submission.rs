//! What a caller submits.

use std::{borrow::Cow, path::Path};

use base64::{Engine, prelude::BASE64_STANDARD};
use onus_claims::Format;
use onus_documents::Kind;
use onus_files::FileFault;
use onus_json::{Digest, Fault, Node, deserialize};
use onus_masking::{Addresses, Masked, Masker};
use onus_records::{ActorStanding, Expectation, Passage, ProposedAction, Submitted};
use onus_rules::Policy;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{DomainError, SourceFile};

/// The most text that one decision checks. Its `facts_input` and its expectations may each be as large.
pub const MAX_TEXT_BYTES: usize = 1 << 20;
/// The most that the sources of one request may hold together.
pub const MAX_SOURCE_BYTES: usize = 4 << 20;
/// The longest question.
pub const MAX_QUESTION_BYTES: usize = 64 << 10;
const MAX_NAME_BYTES: usize = 1024;

/// A text whose claims are to be checked.
#[derive(Clone, Debug, Default)]
pub struct Submission {
    /// The text.
    pub text: String,
    /// What it replies to. This gives meaning to "yes" and to a bare value, and is no evidence.
    pub question: Option<String>,
    /// The passages to check it against, in place of the domain's own sources.
    pub sources: Option<Vec<InlineSource>>,
    /// What its claims should receive.
    pub expectations: Vec<Expectation>,
}

/// A passage that comes with a request.
#[derive(Clone, Debug, Serialize, Deserialize, utoipa::ToSchema)]
pub struct InlineSource {
    /// What citations call it. Its extension says how it is read; without one, its text does.
    pub name: String,
    /// The passage.
    pub text: String,
    /// The digest of the PDF, Word, Excel or HTML file that the passage was extracted from.
    /// It is left out if masking changed the passage.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub file_sha256: Option<Digest>,
    /// Whether a passage with the name of an HTML file is that page's text, and not its markup.
    #[serde(skip)]
    is_extracted: bool,
}

/// An action that someone wants to take.
#[derive(Clone, Debug, Default)]
pub struct Action {
    /// Its name in the policy.
    pub name: String,
    /// Who takes it. This is recorded as asserted, beside the authenticated caller.
    pub actor: Option<String>,
    /// The object whose members computed facts read.
    pub facts_input: Option<Value>,
    /// How the caller stands to the actor.
    pub actor_standing: ActorStanding,
}

impl Submission {
    /// Reads `{text, question?, sources?, expectations?}`. A source is its text, `{name, text}`, or a file as
    /// `{name, base64}`.
    pub fn read(request: &Node<'_>) -> Result<Self, Fault> {
        request.only_keys(&["text", "question", "sources", "expectations"])?;
        let source = |(index, source): (usize, Node<'_>)| match source.value() {
            Value::String(text) => Ok(InlineSource {
                name: format!("source {}", index + 1),
                text: text.clone(),
                file_sha256: None,
                is_extracted: false,
            }),
            Value::Object(members) if members.contains_key("base64") => InlineSource::decoded(&source),
            Value::Object(_) => {
                source.only_keys(&["name", "text", "file_sha256"]).and_then(|()| deserialize(&source))
            }
            _ => Err(source.expected("a string, or an object with a name and a text")),
        };
        let sources = request.optional("sources").map(|list| list.items()?.enumerate().map(source).collect());
        let expectations = request.optional("expectations").map(|list| list.list(Expectation::read));
        Ok(Self {
            text: request.required("text")?.string()?.to_owned(),
            question: request.optional("question").map(|question| deserialize(&question)).transpose()?,
            sources: sources.transpose()?,
            expectations: expectations.transpose()?.unwrap_or_default(),
        })
    }

    /// What an evidence package says was submitted.
    pub fn of_package(
        Submitted { candidate_text, question, sources, expectations, .. }: Submitted<'_>,
    ) -> Self {
        let source = |Passage { name, text, file_sha256 }| InlineSource {
            name: name.into_inner(),
            text: text.into_inner(),
            file_sha256,
            is_extracted: true,
        };
        Self {
            text: candidate_text.into_owned(),
            question: question.map(Cow::into_owned),
            sources: sources.map(|sources| sources.iter().cloned().map(source).collect()),
            expectations: expectations.iter().cloned().map(Masked::into_inner).collect(),
        }
    }
}

impl InlineSource {
    /// Reads a document, a table or a record. Citations give its name without its folder.
    pub fn read(file: &Path) -> Result<Self, FileFault> {
        Self::of_file(file, || SourceFile::read(file, MAX_SOURCE_BYTES))
    }

    fn decoded(source: &Node<'_>) -> Result<Self, Fault> {
        source.only_keys(&["name", "base64"])?;
        let (file, encoded) = (Path::new(source.required("name")?.string()?), source.required("base64")?);
        let bytes =
            BASE64_STANDARD.decode(encoded.string()?).map_err(|_| encoded.fault("this is not base64"))?;
        Self::of_file(file, || SourceFile::of(file, bytes)).map_err(|fault| source.fault(fault.to_string()))
    }

    fn of_file(file: &Path, read: impl FnOnce() -> Result<SourceFile, FileFault>) -> Result<Self, FileFault> {
        let name = file.file_name().unwrap_or_default().to_string_lossy().into_owned();
        if file.extension().is_some() && Format::of_file(&name).is_none() {
            return Err(FileFault::new(
                file,
                "a source is a .md, .txt, .pdf, .docx, .html, .csv, .xlsx or .json file",
            ));
        }
        let SourceFile { text, original } = read()?;
        Ok(Self { name, text, file_sha256: original, is_extracted: true })
    }

    /// A page that came as HTML is extracted first.
    pub(crate) fn masked(&self, masker: &Masker, addresses: &mut Addresses) -> Result<Passage, DomainError> {
        let name = masker.text(&self.name);
        let is_page =
            !self.is_extracted && self.file_sha256.is_none() && Kind::of_file(&name) == Some(Kind::Html);
        let page =
            is_page.then(|| SourceFile::of(Path::new(&*name), self.text.clone().into_bytes())).transpose();
        let page = page.map_err(Fault::new)?;
        let (text, file_sha256) =
            page.as_ref().map_or((&self.text, self.file_sha256), |it| (&it.text, it.original));
        let masked = masker.source(text, addresses);
        Ok(Passage { file_sha256: file_sha256.filter(|_| *masked == *text), text: masked, name })
    }
}

impl Action {
    pub(crate) fn masked(&self, masker: &Masker, policy: &Policy) -> Result<ProposedAction, DomainError> {
        if self.name.trim().is_empty() {
            return Err(DomainError::UnnamedAction);
        }
        within("the action's name", self.name.len(), MAX_NAME_BYTES)?;
        within("the actor's name", self.actor.as_ref().map_or(0, String::len), MAX_NAME_BYTES)?;
        let facts_input = self.facts_input.as_ref().filter(|facts| !facts.is_null()).map(|facts| {
            let facts = onus_json::to_value(facts)?;
            Node::at(&facts, ["facts_input"].into_iter().collect()).members().map(drop)?;
            within("facts_input", facts.to_string().len(), MAX_TEXT_BYTES)?;
            let for_addresses = policy.reads_addresses(&self.name).then(|| masker.keeping_domains());
            Ok::<_, DomainError>(for_addresses.as_ref().unwrap_or(masker).json(&facts)?)
        });
        Ok(ProposedAction {
            action: masker.text(&self.name),
            actor: self.actor.as_deref().map(|actor| masker.text(actor)),
            facts_input: facts_input.transpose()?,
        })
    }
}

pub(crate) fn within(what: &'static str, bytes: usize, limit: usize) -> Result<(), DomainError> {
    if bytes <= limit { Ok(()) } else { Err(DomainError::TooLarge { what, limit }) }
}

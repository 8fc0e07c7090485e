//! What a caller submits, and the masked form of it that is decided and recorded.

use std::path::Path;

use onus_claims::{Answer, Format, KnowledgeBase, Source, Vocabulary};
use onus_documents::Kind;
use onus_json::{Digest, Fault, Node};
use onus_ledger::{Addresses, Masked, Masker};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Basis, Expectation, Original, PackageId};
use crate::{
    FileFault, KernelError, deserialize,
    domain::{SourceFile, masked_source},
};

/// The most text that one decision checks. Its `facts_input` and its expectations may each be as large.
pub const MAX_TEXT_BYTES: usize = 1 << 20;
/// The most that the sources of one request may hold together.
pub const MAX_SOURCE_BYTES: usize = 4 << 20;
/// The longest question.
pub const MAX_QUESTION_BYTES: usize = 64 << 10;
const MAX_NAME_BYTES: usize = 1024;

/// What is asked of a domain or a deployment.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Ask<'a> {
    /// Whether the sources support a text's claims.
    Evaluate(&'a Submission),
    /// Whether an action may go ahead on the evidence of a text.
    Decide(&'a Submission, &'a Action),
    /// An earlier package's text, evaluated again and compared with it.
    Replay(PackageId),
}

/// A text whose claims are to be checked.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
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
#[non_exhaustive]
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

/// On whose word an actor is the actor.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ActorStanding {
    /// An administrator named this actor for the caller's token.
    Bound,
    /// The caller may speak for anyone.
    #[default]
    Vouched,
}

/// The part of a verdict's `request` from which everything else in the verdict follows.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Question {
    pub(crate) text: Masked<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) question: Option<Masked<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) sources: Option<Vec<InlineSource>>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) expectations: Vec<Expectation>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) replay_of: Option<Original>,
    /// The substrate identity that a deployment stated in its answer.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) stated_identity: Option<Digest>,
    /// Where there is an actor. Records of `onus-rules/1` do not say.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) actor_standing: Option<ActorStanding>,
    #[serde(flatten)]
    pub(crate) proposal: Option<Proposal>,
    #[serde(flatten)]
    pub(crate) subject: Subject,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Proposal {
    pub(crate) action: Masked<String>,
    pub(crate) actor: Option<Masked<String>>,
    pub(crate) facts_input: Option<Masked<Value>>,
}

/// What the instance calls the domain and its policy.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Subject {
    pub(crate) domain_id: Option<u64>,
    pub(crate) domain_name: Option<Masked<String>>,
    pub(crate) policy_version: Option<u32>,
    #[serde(flatten)]
    pub(crate) deployment: Option<DeploymentSubject>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct DeploymentSubject {
    pub(crate) deployment_id: u64,
    pub(crate) deployment_name: String,
    pub(crate) frozen_domain_package_id: u64,
    pub(crate) frozen_domain_codename: String,
}

impl Submission {
    /// A text to check against a domain's own sources.
    pub fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    /// Reads `{text, question?, sources?, expectations?}`. A source is its text, or `{name, text}`.
    pub fn read(request: &Node<'_>) -> Result<Self, Fault> {
        request.only_keys(&["text", "question", "sources", "expectations"])?;
        Self::read_with_text_at("text", request)
    }

    pub(super) fn of_package(request: &Node<'_>) -> Result<Self, Fault> {
        let mut submission = Self::read_with_text_at("candidate_text", request)?;
        submission.sources.iter_mut().flatten().for_each(|source| source.is_extracted = true);
        Ok(submission)
    }

    fn read_with_text_at(key: &str, request: &Node<'_>) -> Result<Self, Fault> {
        let source = |(index, source): (usize, Node<'_>)| match source.value() {
            Value::String(text) => Ok(InlineSource {
                name: format!("source {}", index + 1),
                text: text.clone(),
                file_sha256: None,
                is_extracted: false,
            }),
            Value::Object(_) => {
                source.only_keys(&["name", "text", "file_sha256"]).and_then(|()| deserialize(&source))
            }
            _ => Err(source.expected("a string, or an object with a name and a text")),
        };
        let sources = request.optional("sources").map(|list| list.items()?.enumerate().map(source).collect());
        let expectations = request.optional("expectations").map(|list| list.list(Expectation::read));
        Ok(Self {
            text: request.required(key)?.string()?.to_owned(),
            question: request.optional("question").map(|question| deserialize(&question)).transpose()?,
            sources: sources.transpose()?,
            expectations: expectations.transpose()?.unwrap_or_default(),
        })
    }
}

impl InlineSource {
    /// Reads a document, a table or a record. Citations give its name without its folder.
    pub fn read(file: &Path) -> Result<Self, FileFault> {
        let name = file.file_name().unwrap_or_default().to_string_lossy().into_owned();
        if file.extension().is_some() && Format::of_file(&name).is_none() {
            return Err(FileFault::new(
                file,
                "a source is a .md, .txt, .pdf, .docx, .html, .csv, .xlsx or .json file",
            ));
        }
        let SourceFile { text, original } = SourceFile::read(file, MAX_SOURCE_BYTES)?;
        Ok(Self { name, text, file_sha256: original, is_extracted: true })
    }

    /// A page that came as HTML is extracted first.
    fn masked(&self, masker: &Masker, addresses: &mut Addresses) -> Result<Self, KernelError> {
        let name = masker.text(&self.name).into_inner();
        let is_page =
            !self.is_extracted && self.file_sha256.is_none() && Kind::of_file(&name) == Some(Kind::Html);
        let page =
            is_page.then(|| SourceFile::of(Path::new(&name), self.text.clone().into_bytes())).transpose();
        let page = page.map_err(|fault| KernelError::Refused(fault.to_string()))?;
        let (text, file_sha256) =
            page.as_ref().map_or((&self.text, self.file_sha256), |it| (&it.text, it.original));
        let masked = masked_source(text, masker, addresses);
        Ok(Self {
            file_sha256: file_sha256.filter(|_| masked == *text),
            text: masked,
            name,
            is_extracted: true,
        })
    }
}

impl Action {
    /// The action `name`, with no actor and no facts.
    pub fn new(name: impl Into<String>) -> Self {
        Self { name: name.into(), ..Self::default() }
    }

    fn masked(&self, masker: &Masker) -> Result<Proposal, KernelError> {
        if self.name.trim().is_empty() {
            return Err(KernelError::Refused("the action has no name".to_owned()));
        }
        within("the action's name", self.name.len(), MAX_NAME_BYTES)?;
        within("the actor's name", self.actor.as_ref().map_or(0, String::len), MAX_NAME_BYTES)?;
        let facts_input = self.facts_input.as_ref().filter(|facts| !facts.is_null()).map(|facts| {
            let facts = onus_json::to_value(facts)?;
            Node::at(&facts, ["facts_input"].into_iter().collect()).members().map(drop)?;
            within("facts_input", facts.to_string().len(), MAX_TEXT_BYTES)?;
            Ok::<_, KernelError>(masker.json(&facts)?)
        });
        Ok(Proposal {
            action: masker.text(&self.name),
            actor: self.actor.as_deref().map(|actor| masker.text(actor)),
            facts_input: facts_input.transpose()?,
        })
    }
}

impl Question {
    pub(crate) fn new(
        submission: &Submission,
        action: Option<&Action>,
        basis: &Basis,
        masker: &Masker,
    ) -> Result<Self, KernelError> {
        let Submission { text, question, sources, expectations } = submission;
        let source_bytes = sources.iter().flatten().map(|source| source.name.len() + source.text.len());
        within("the text", text.len(), MAX_TEXT_BYTES)?;
        within("the question", question.as_ref().map_or(0, String::len), MAX_QUESTION_BYTES)?;
        within("the sources' text", source_bytes.sum(), MAX_SOURCE_BYTES)?;
        within(
            "the expectations' text",
            expectations.iter().map(|it| it.claim().len()).sum(),
            MAX_TEXT_BYTES,
        )?;
        let mut own = Addresses::default();
        let mask_all =
            |sources: &Vec<InlineSource>| sources.iter().map(|it| it.masked(masker, &mut own)).collect();
        let sources: Option<Vec<_>> =
            sources.as_ref().map(mask_all).map_or(Ok(None), |it: Result<_, _>| it.map(Some))?;
        let addresses = if sources.is_some() { &own } else { &basis.addresses };
        Ok(Self {
            text: masker.claim(text, addresses),
            question: question.as_deref().map(|question| masker.claim(question, addresses)),
            sources,
            expectations: expectations.iter().map(|expectation| expectation.masked(masker)).collect(),
            replay_of: None,
            stated_identity: None,
            actor_standing: action.and_then(|action| action.actor.as_ref().map(|_| action.actor_standing)),
            proposal: action.map(|action| action.masked(masker)).transpose()?,
            subject: basis.subject.clone(),
        })
    }

    /// Through a deployment: whether it stated anything but `identity`.
    pub(crate) fn identity_mismatch(&self, identity: Digest) -> Option<bool> {
        self.subject.deployment.as_ref().map(|_| self.stated_identity != Some(identity))
    }

    pub(crate) fn answer(&self) -> Answer<'_> {
        Answer { text: &self.text, question: self.question.as_deref().map(String::as_str) }
    }

    /// What the request's own sources say, if it has any.
    pub(crate) fn ground_sources(&self) -> Result<Option<KnowledgeBase>, KernelError> {
        let Some(sources) = &self.sources else { return Ok(None) };
        let source = |source: &InlineSource| Source::new(&source.name, &source.text);
        let grounding =
            onus_claims::ground(&sources.iter().map(source).collect::<Vec<_>>(), &Vocabulary::default());
        Ok(Some(grounding.map_err(|error| KernelError::Refused(error.to_string()))?.knowledge_base))
    }
}

fn within(what: &str, bytes: usize, limit: usize) -> Result<(), KernelError> {
    if bytes <= limit {
        return Ok(());
    }
    let limit = if limit >= 1 << 20 { format!("{} MiB", limit >> 20) } else { format!("{limit} bytes") };
    Err(KernelError::TooLarge(format!("{what} is larger than the limit of {limit}")))
}

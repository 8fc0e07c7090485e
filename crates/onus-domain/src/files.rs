//! The files that a domain's authors wrote.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use onus_claims::{Format, KnowledgeBase};
use onus_files::{Document, FileFault};
use onus_json::Digest;
use onus_masking::{Addresses, Masker};
use onus_records::{AuthoredInputs, AuthoredSource};
use onus_rules::Policy;
use walkdir::WalkDir;

use crate::{SourceFile, doubts, read_policy};

/// The most text that a domain's files may hold together.
pub const MAX_DOMAIN_BYTES: usize = 64 << 20;

/// The most files that it may have.
pub const MAX_DOMAIN_FILES: usize = 20_000;
const MAX_PATH_BYTES: usize = 400;

pub(crate) const VOCABULARY: &str = "vocabulary.toml";
pub(crate) const CURRICULUM: &str = "curriculum.jsonl";
pub(crate) const POLICY: &str = "policy.json";
pub(crate) const READER: &str = "reader.toml";

/// A domain's files, by their paths within it.
#[derive(Debug)]
pub struct DomainFiles {
    /// What a message calls the domain's folder.
    root: PathBuf,
    texts: BTreeMap<String, SourceFile>,
    bytes: usize,
    passed_over: Vec<FileFault>,
}

impl DomainFiles {
    /// Reads the domain in `folder`. Hidden files are passed over in silence, and no other.
    pub fn read(folder: &Path) -> Result<Self, FileFault> {
        let mut files = Self::empty(folder);
        let mut walk = WalkDir::new(folder).min_depth(1).follow_links(true).sort_by_file_name().into_iter();
        while let Some(entry) = walk.next() {
            let entry = entry.map_err(|error| {
                let file = error.path().unwrap_or(folder);
                error.io_error().map_or_else(|| FileFault::new(file, &error), FileFault::of(file))
            })?;
            let (path, is_folder) = (entry.path(), entry.file_type().is_dir());
            let name = spelled_as_documented(&path.strip_prefix(folder).unwrap_or(path).to_string_lossy());
            if is_folder && holds_sources(&name) && !is_ignored(&name) {
                continue;
            }
            if is_folder {
                walk.skip_current_dir();
            }
            match why_not_read(&name) {
                _ if is_ignored(&name) => {}
                Some(cause) => files.passed_over.push(FileFault::new(path, cause)),
                None if !entry.file_type().is_file() => {
                    return Err(FileFault::new(path, "this is not a file"));
                }
                None => files.add(name, SourceFile::read(path, MAX_DOMAIN_BYTES)?)?,
            }
        }
        // A policy for tools needs no sources. But where something was passed over, it was probably meant to be one.
        if files.has_sources() || files.has_policy() && files.passed_over.is_empty() {
            return Ok(files);
        }
        let cause = "this is not a domain: it has no document in corpus/ and no table in facts/";
        let unread = files.passed_over.iter().filter(|fault| fault.cause.starts_with(NOT_A_SOURCE));
        Err(FileFault::new(
            folder,
            unread.take(5).fold(cause.to_owned(), |all, fault| format!("{all}\n  {fault}")),
        ))
    }

    /// Files that came by their paths within a domain. One that would not be read is refused.
    pub fn uploaded<T>(
        texts: impl IntoIterator<Item = (String, T)>,
        read: impl Fn(&Path, T) -> Result<SourceFile, FileFault>,
    ) -> Result<Self, FileFault> {
        let mut files = Self::empty(Path::new(""));
        for (path, text) in texts {
            let name = spelled_as_documented(&path.replace('\\', "/"));
            let is_plain =
                |part: &str| !part.is_empty() && !part.starts_with('.') && !part.contains(char::is_control);
            let cause = match why_not_read(&name) {
                _ if !name.split('/').all(is_plain) => {
                    Some("no part of a path may be empty or start with a dot")
                }
                _ if name == POLICY => {
                    Some("a stored domain's policy is put on its own, since it has versions")
                }
                cause => cause,
            };
            match cause {
                Some(cause) => {
                    return Err(FileFault::new(Path::new(&format!("{path:.MAX_PATH_BYTES$}")), cause));
                }
                None => files.add(name, read(Path::new(&path), text)?)?,
            }
        }
        Ok(files)
    }

    /// The files as an instance stores them: masked, and without the policy.
    pub fn for_storage(&self, masker: &Masker, addresses: &mut Addresses) -> Result<Self, FileFault> {
        let mut stored = Self::empty(&self.root);
        for (name, file) in self.iter().filter(|&(name, _)| name != POLICY) {
            let text = match holds_sources(name) {
                true => masker.source(&file.text, addresses).into_inner(),
                false => masker.text(&file.text).into_inner(),
            };
            stored.add(masker.text(name).into_inner(), file.masked_as(text))?;
        }
        Ok(stored)
    }

    /// Stored files under today's settings. What only these mask gets no number, since no table would keep it.
    pub fn masked_again(&self, masker: &Masker) -> Result<Self, FileFault> {
        let mut masked = Self::empty(&self.root);
        for (name, file) in self.iter() {
            let text = masker.text(&file.text).into_inner();
            masked.add(masker.text(name).into_inner(), file.masked_as(text))?;
        }
        Ok(masked)
    }

    /// Whether there is any document or table.
    pub fn has_sources(&self) -> bool {
        self.sources().next().is_some()
    }

    /// Whether there is a `policy.json`.
    pub fn has_policy(&self) -> bool {
        self.texts.contains_key(POLICY)
    }

    /// The domain's policy, or else the default one, with the document that it was read from.
    pub fn policy(&self, masker: &Masker) -> Result<(Document, Policy), FileFault> {
        let text = self.get(POLICY).map_or_else(|| Policy::default_document().to_string(), str::to_owned);
        let document = Document::json(&self.path(POLICY), text)?;
        read_policy(&document, masker).map(|policy| (document, policy))
    }

    /// The files that were not read, and what is doubtful in the policy.
    pub fn warnings(
        &self,
        document: &Document,
        policy: &Policy,
        knowledge: &KnowledgeBase,
    ) -> Vec<FileFault> {
        let doubts = doubts(policy, Some(knowledge)).into_iter().map(|fault| document.locate(&fault));
        self.passed_over.iter().cloned().chain(doubts).collect()
    }

    /// The digests that an identity holds of them.
    pub(crate) fn authored(&self, masker: &Masker) -> AuthoredInputs {
        let source = |(name, file): (&str, &SourceFile)| AuthoredSource {
            file: masker.text(name),
            sha256: file.original.unwrap_or_else(|| Digest::of(&file.text)),
        };
        let [vocabulary, curriculum] = [VOCABULARY, CURRICULUM].map(|name| self.get(name).map(Digest::of));
        AuthoredInputs { vocabulary, curriculum, corpus: self.sources().map(source).collect() }
    }

    /// Each file's path within the domain, and its text.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &SourceFile)> {
        self.texts.iter().map(|(name, text)| (name.as_str(), text))
    }

    pub(crate) fn get(&self, name: &str) -> Option<&str> {
        self.texts.get(name).map(|file| file.text.as_str())
    }

    /// The documents and the tables.
    pub(crate) fn sources(&self) -> impl Iterator<Item = (&str, &SourceFile)> {
        self.iter().filter(|(name, _)| holds_sources(name))
    }

    /// What a message calls the file `name`.
    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.root.join(name)
    }

    pub(crate) fn root(&self) -> &Path {
        &self.root
    }

    fn empty(root: &Path) -> Self {
        Self { root: root.to_owned(), texts: BTreeMap::new(), bytes: 0, passed_over: Vec::new() }
    }

    fn add(&mut self, name: String, file: SourceFile) -> Result<(), FileFault> {
        let path = self.path(&format!("{name:.MAX_PATH_BYTES$}"));
        if name.len() > MAX_PATH_BYTES {
            return Err(FileFault::new(
                &path,
                format!("a path within a domain is at most {MAX_PATH_BYTES} bytes"),
            ));
        }
        self.bytes += file.text.len();
        if self.bytes > MAX_DOMAIN_BYTES || self.texts.len() == MAX_DOMAIN_FILES {
            let limit = MAX_DOMAIN_BYTES >> 20;
            let cause =
                format!("this takes the domain past its limit of {MAX_DOMAIN_FILES} files and {limit} MiB");
            return Err(FileFault::new(&path, cause));
        }
        match self.texts.insert(name, file) {
            Some(_) => {
                Err(FileFault::new(&path, "two files have this name, but for letter case or what is masked"))
            }
            None => Ok(()),
        }
    }
}

const NOT_A_SOURCE: &str = "not read: corpus/ holds .md, .txt, .pdf, .docx, .html, .csv, .xlsx and .json files, and facts/ holds tables";

/// Where a file that comes with no folder belongs: a table in `facts/`, and any other source in `corpus/`.
pub fn usual_place(path: String) -> String {
    match Format::of_file(&path) {
        _ if path.contains(['/', '\\']) || why_not_read(&path.to_lowercase()).is_none() => path,
        Some(Format::Table | Format::Sheets) => format!("facts/{path}"),
        Some(_) => format!("corpus/{path}"),
        None => path,
    }
}

fn why_not_read(name: &str) -> Option<&'static str> {
    match (name.split_once('/'), Format::of_file(name)) {
        (Some(("corpus", _)), Some(_))
        | (Some(("facts", _)), Some(Format::Table | Format::Sheets | Format::Record)) => None,
        (None, _) if [VOCABULARY, CURRICULUM, POLICY, READER].contains(&name) => None,
        (None, None | Some(Format::Record)) => Some(
            "not read: a domain holds corpus/, facts/, vocabulary.toml, curriculum.jsonl, policy.json and reader.toml",
        ),
        _ => Some(NOT_A_SOURCE),
    }
}

fn holds_sources(name: &str) -> bool {
    matches!(name.split('/').next(), Some("corpus" | "facts"))
}

fn is_ignored(name: &str) -> bool {
    let file = name.rsplit('/').next().unwrap_or(name);
    file.starts_with('.') || ["readme", "license"].iter().any(|start| name.starts_with(start))
}

/// The names that Onus gives a meaning count in any letter case.
fn spelled_as_documented(name: &str) -> String {
    match name.split_once('/') {
        Some((top, rest)) => format!("{}/{rest}", top.to_lowercase()),
        None => name.to_lowercase(),
    }
}

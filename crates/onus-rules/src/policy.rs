//! Reading and validating a policy document.

use std::{collections::BTreeMap, sync::OnceLock};

use onus_claims::{DEFAULT_THRESHOLD, FULL_SUPPORT, Verdict};
use onus_json::{Digest, Fault, Node, package_form};
use serde_json::{Value, json};

use crate::{
    Disposition, Names, Version,
    authority::Authority,
    computed::ComputedFact,
    read_verdict,
    reading::{optional_text, unique_by},
    review::Reviews,
    rule::Rule,
};

const FORMAT: &str = "earl-domain-policy/1";

/// A validated domain policy.
#[derive(Clone, Debug)]
pub struct Policy {
    document: Value,
    hash: Digest,
    warnings: Vec<Fault>,
    pub(crate) dispositions: BTreeMap<Verdict, Disposition>,
    pub(crate) min_support: u16,
    pub(crate) rules: Vec<Rule>,
    pub(crate) authority: Authority,
    pub(crate) computed_facts: Vec<ComputedFact>,
    pub(crate) reviews: Reviews,
    pub(crate) version: Version,
    /// The same document under the first version of the rules, once a record has asked for it.
    first: OnceLock<Option<Box<Self>>>,
}

impl Policy {
    /// Validates `document`. An unknown key is refused: a misspelt one would silently weaken the policy.
    /// So is a shape that could be read in two ways.
    pub fn read(document: &Value) -> Result<Self, Fault> {
        let policy = Self::stored(document)?;
        let ambiguity = policy.computed_facts.iter().find_map(|fact| fact.ambiguity.clone());
        ambiguity.map_or(Ok(policy), Err)
    }

    /// Reads a policy that some release has accepted. A fact about an ambiguous shape is UNCERTAIN.
    pub fn stored(document: &Value) -> Result<Self, Fault> {
        Self::read_as(document, Version::Second)
    }

    /// The policy as it decides under the released rules called `semantics`.
    pub fn under(&self, semantics: &str) -> Option<&Self> {
        let first =
            || self.first.get_or_init(|| Self::read_as(&self.document, Version::First).ok().map(Box::new));
        match semantics {
            own if own == self.version.name() => Some(self),
            earlier if earlier == Version::First.name() => first().as_deref(),
            _ => None,
        }
    }

    /// The version of the rules that it decides by.
    pub fn semantics(&self) -> &'static str {
        self.version.name()
    }

    /// Whether that version knows tool calls and reviews.
    pub fn decides_calls(&self) -> bool {
        self.version != Version::First
    }

    fn read_as(document: &Value, version: Version) -> Result<Self, Fault> {
        let root = Node::root(document);
        let keys = [
            "format",
            "name",
            "description",
            "dispositions",
            "min_support",
            "rules",
            "authority",
            "data",
            "computed_facts",
        ];
        root.only_keys(&version.knows(&keys, &["reviews"]))?;
        root.required("format")?.choice("format", &[(FORMAT, ())])?;
        optional_text(&root, "name")?;
        optional_text(&root, "description")?;
        let data = root.optional("data");
        let data =
            data.as_ref().map(|data| data.members().map(Iterator::collect)).transpose()?.unwrap_or_default();

        let (reviews, mut warnings) = (Reviews::read(&root)?, Vec::new());
        Ok(Self {
            dispositions: read_dispositions(&root, &mut warnings)?,
            min_support: read_min_support(&root)?,
            rules: unique_by(&root, "rules", "id", |rule| Rule::read(rule, version))?,
            authority: Authority::read(&root, &reviews.terms, version, &mut warnings)?,
            computed_facts: unique_by(&root, "computed_facts", "id", |fact| {
                ComputedFact::read(fact, &data, version, &mut warnings)
            })?,
            hash: Digest::of(package_form(document).map_err(|error| root.fault(error.to_string()))?),
            document: document.clone(),
            reviews,
            warnings,
            version,
            first: OnceLock::new(),
        })
    }

    /// The document of a domain that has none: the default dispositions, and no rule.
    pub fn default_document() -> Value {
        json!({"format": FORMAT, "name": "default dispositions"})
    }

    /// The document as it was read.
    pub fn document(&self) -> &Value {
        &self.document
    }

    /// `policy_hash`: the digest of the document's canonical form.
    pub fn hash(&self) -> Digest {
        self.hash
    }

    /// Whether any rule names an entity or a relation.
    pub fn has_names(&self) -> bool {
        self.rules.iter().any(|rule| !rule.entities().is_empty())
    }

    /// Resolves the rules' names in a domain, and reports each entity that the domain does not know.
    pub fn resolve_names(
        &self,
        entity: impl Fn(&str) -> Option<String>,
        relation: impl Fn(&str) -> String,
    ) -> (Names, Vec<Fault>) {
        let mut names = Names::default();
        self.rules.iter().filter_map(Rule::relation).for_each(|name| names.resolve_relation(name, &relation));
        let entities = self.rules.iter().flat_map(Rule::entities);
        let unknown = entities.filter_map(|name| names.resolve_entity(name, &entity)).collect();
        (names, unknown)
    }

    /// What is valid, and obeyed, but probably not meant.
    pub fn warnings(&self) -> &[Fault] {
        &self.warnings
    }
}

fn read_min_support(root: &Node<'_>) -> Result<u16, Fault> {
    let Some(node) = root.optional("min_support") else { return Ok(DEFAULT_THRESHOLD) };
    let wanted = node.value().as_u64().and_then(|it| u16::try_from(it).ok());
    wanted
        .filter(|it| (1..=FULL_SUPPORT).contains(it))
        .ok_or_else(|| node.expected("a whole number from 1 to 1000"))
}

fn read_dispositions(
    root: &Node<'_>,
    warnings: &mut Vec<Fault>,
) -> Result<BTreeMap<Verdict, Disposition>, Fault> {
    let mut dispositions = BTreeMap::new();
    let Some(table) = root.optional("dispositions") else { return Ok(dispositions) };
    for (name, entry) in table.members()? {
        let verdict = read_verdict(&Node::root(&json!(name))).map_err(|fault| entry.fault(fault.cause))?;
        let disposition = Disposition::read(&entry)?;
        if dispositions.insert(verdict, disposition).is_some_and(|earlier| earlier != disposition) {
            return Err(entry.fault("another key gives this verdict a different disposition"));
        }
        if verdict != Verdict::Verified && disposition == Disposition::Allow {
            warnings.push(entry.fault("claims that the sources do not support will be allowed"));
        }
    }
    Ok(dispositions)
}

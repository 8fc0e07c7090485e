//! Computed facts: a sealed function, applied to a policy's data and one place in `facts_input`.

use std::collections::BTreeMap;

use onus_claims::{DemotionReason, Finding, Verdict};
use onus_json::{Digest, Fault, Node, Step, package_form, unknown};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    Disposition, Proposal, Share, Version,
    geometry::Polygon,
    input::Input,
    library::{Data, FOR_TOOLS, LIBRARY, TOTAL, Test, all_hold},
    likeness, quoted,
    reading::{flag, non_empty, optional_text, text},
    total::Window,
};

const KEYS: [&str; 6] = ["id", "function", "input", "data", "claim", "actions"];
const NO_TOTAL: &str = "no ledger keeps this total";

/// How a computed fact was computed: enough to compute it again.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Provenance {
    /// The fact's id in the policy.
    pub id: String,
    /// The library function.
    pub function: String,
    /// The library's version.
    pub library_version: String,
    /// The digest of an object that holds each piece of data under its name.
    pub data_sha256: Digest,
    /// The place in `facts_input` that was read.
    pub input: String,
    /// The digest of its value, if it has one.
    pub input_sha256: Option<Digest>,
    /// Whether the function holds; none if it could not be applied.
    pub output: Option<bool>,
    /// Why it could not be applied.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// The listed value that the input differs from only in form, so that neither set function holds.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub resembles: Option<Value>,
    /// What a total would come to with this input, as a decimal number.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub total: Option<String>,
}

impl Provenance {
    /// Whether it is a total that could not be applied only because nothing said what its window held.
    pub fn lacks_total(&self) -> bool {
        self.error.as_ref().is_some_and(|error| error.ends_with(NO_TOTAL))
    }
}

#[derive(Clone, Debug)]
pub(crate) struct ComputedFact {
    id: String,
    claim: String,
    function: String,
    input: Input,
    pub(crate) otherwise: Option<Disposition>,
    window: Option<Window>,
    actions: Option<Vec<String>>,
    data_sha256: Digest,
    /// Bad data does not refuse the policy: the specification makes the fact UNCERTAIN.
    test: Result<Test, Fault>,
    /// A shape that could be read in two ways, which does.
    pub(crate) ambiguity: Option<Fault>,
    version: Version,
}

impl ComputedFact {
    pub(crate) fn read(
        fact: &Node<'_>,
        data: &BTreeMap<&str, Node<'_>>,
        version: Version,
        warnings: &mut Vec<Fault>,
    ) -> Result<Self, Fault> {
        let is_total = fact.optional("function").is_some_and(|function| function.value() == TOTAL);
        let keys = version.knows(&KEYS, &["optional", "otherwise"]);
        fact.only_keys(&[&keys[..], if is_total { &Window::KEYS } else { &[] }].concat())?;
        let (id, function, list) =
            (text(&fact.required("id")?)?, fact.required("function")?, fact.required("data")?);
        let with_data = function.choice("function", &version.knows(&LIBRARY, &FOR_TOOLS))?;
        let names = non_empty(&list, text)?;
        let read: Value =
            names.iter().map(|name| (name, data.get(&**name).map(|piece| piece.value().clone()))).collect();
        let piece = |name: &Node<'_>| {
            let wanted = name.string()?;
            data.get(wanted).cloned().ok_or_else(|| name.fault(format!("unknown data {}", quoted(wanted))))
        };
        let test =
            list.list(piece).and_then(|pieces| with_data(&Data { pieces, list: list.clone(), version }));
        let is_shape = function.string()?.starts_with("geo.") && version != Version::First;
        let ambiguity =
            names.iter().filter(|_| is_shape).find_map(|name| Polygon::ambiguity(data.get(&**name)?));
        if let Err(Fault { path, cause }) = test.clone() {
            // Only the warning guesses at what was meant: a result must not change with the guessing.
            let misspelt = names.iter().find(|name| !data.contains_key(name.as_str()));
            let cause = misspelt.map_or(cause, |name| unknown("data", name, data.keys().copied()));
            warnings.push(Fault {
                path,
                cause: format!("{cause}; the computed fact {id:?} will always be UNCERTAIN"),
            });
        }
        Ok(Self {
            claim: optional_text(fact, "claim")?.unwrap_or_else(|| id.clone()),
            id,
            function: text(&function)?,
            input: Input::read(&fact.required("input")?, flag(fact, "optional")?, version)?,
            otherwise: fact.optional("otherwise").as_ref().map(Disposition::read_raising).transpose()?,
            window: is_total.then(|| Window::read(fact, version)).transpose()?,
            actions: fact.optional("actions").map(|actions| non_empty(&actions, text)).transpose()?,
            data_sha256: Digest::of(package_form(&read).map_err(|error| list.fault(error.to_string()))?),
            test,
            ambiguity,
            version,
        })
    }

    pub(crate) fn applies_to(&self, action: &str) -> bool {
        let is_it = |listed: &String| {
            listed == action
                || self.version != Version::First
                    && likeness::bare_action(listed) == likeness::bare_action(action)
        };
        self.actions.as_ref().is_none_or(|actions| actions.iter().any(is_it))
    }

    pub(crate) fn reads_addresses(&self) -> bool {
        matches!(self.test, Ok(Test::DomainIn(_)))
    }

    /// What `proposal` adds to this fact's total, if it is one and can be read.
    pub(crate) fn share(&self, proposal: &Proposal<'_>) -> Option<Share> {
        let window = self.window.as_ref()?;
        window.share(&self.id, &self.input.find(&proposal.facts()).ok()?, proposal).ok()
    }

    pub(crate) fn compute(&self, proposal: &Proposal<'_>) -> (Finding, Provenance) {
        let inputs = self.input.find(&proposal.facts());
        let mut total = None;
        let outcome = match (&self.test, &inputs, &self.window) {
            (Err(fault), ..) | (_, Err(fault), _) => Err(fault.clone()),
            (Ok(Test::TotalAtMost(limit)), Ok(inputs), Some(window)) => {
                window.share(&self.id, inputs, proposal).and_then(|share| {
                    let before = proposal.totals.and_then(|totals| totals.get(&self.id));
                    let before = before.ok_or_else(|| proposal.facts().fault(NO_TOTAL))?;
                    Ok(*total.insert(before.plus(share.amount)) <= *limit)
                })
            }
            (Ok(test), Ok(inputs), _) => all_hold(inputs, |input| {
                Ok(self.input.is_optional && test.is_nothing(input) || test.holds(input, self.version)?)
            }),
        };
        let test = self.test.as_ref().ok().filter(|_| self.version != Version::First);
        let resembles = test.and_then(|test| inputs.iter().flatten().find_map(|input| test.near_miss(input)));
        let outcome = outcome.map(|holds| holds && resembles.is_none());
        let (verdict, demotion_reason) = match outcome {
            Ok(true) => (Verdict::Verified, None),
            Ok(false) => (Verdict::Contested, Some(DemotionReason::Contradicted)),
            Err(_) => (Verdict::Uncertain, Some(DemotionReason::ComputedInputMissing)),
        };
        let finding = Finding {
            claim: self.claim.clone(),
            verdict,
            endpoints: Vec::new(),
            endpoints_asserted: false,
            links: Some(Vec::new()),
            demotion_reason,
            unaccounted: Vec::new(),
            sources: Vec::new(),
            score: None,
            span: None,
            support: None,
            unsupported: None,
        };
        let provenance = Provenance {
            id: self.id.clone(),
            function: self.function.clone(),
            library_version: if self.version == Version::First { "1.0.0" } else { "2.0.0" }.to_owned(),
            data_sha256: self.data_sha256,
            input: self.input.written.clone(),
            input_sha256: inputs.ok().and_then(|inputs| self.digest(&inputs)),
            output: outcome.as_ref().ok().copied(),
            error: outcome.err().map(recorded_error),
            resembles,
            total: total.map(String::from),
        };
        (finding, provenance)
    }

    /// That of the one value, or of the list of all that a `[*]` found.
    fn digest(&self, inputs: &[Node<'_>]) -> Option<Digest> {
        let values: Vec<_> = inputs.iter().map(Node::value).collect();
        let form = if self.input.is_many() { package_form(&values) } else { package_form(values.first()?) };
        form.ok().map(Digest::of)
    }
}

/// A fault as it displays, but with its names unescaped, for the reason that [`quoted`] gives.
fn recorded_error(Fault { path, cause }: Fault) -> String {
    let steps = path.steps().iter().enumerate().map(|(depth, step)| match step {
        Step::Member(name) if depth == 0 => name.clone(),
        Step::Member(name) => format!(".{name}"),
        Step::Item(index) => format!("[{index}]"),
    });
    format!("{}: {cause}", steps.collect::<String>())
}

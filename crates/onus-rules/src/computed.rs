//! Computed facts: a sealed function, applied to a policy's data and one member of `facts_input`.

use std::collections::BTreeMap;

use onus_claims::{DemotionReason, Finding, Verdict};
use onus_json::{Digest, Fault, Node, Step, package_form, unknown};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    Version,
    geometry::{Path, Point, Polygon},
    likeness,
    members::Member,
    quoted,
    reading::{non_empty, optional_text, text},
};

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
    /// The member of `facts_input` that was read.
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
}

#[derive(Clone, Debug)]
pub(crate) struct ComputedFact {
    id: String,
    claim: String,
    function: String,
    input: String,
    actions: Option<Vec<String>>,
    data_sha256: Digest,
    /// Bad data does not refuse the policy: the specification makes the fact UNCERTAIN.
    test: Result<Test, Fault>,
    /// A shape that could be read in two ways, which does.
    pub(crate) ambiguity: Option<Fault>,
    version: Version,
}

/// A library function with its data.
#[derive(Clone, Debug)]
enum Test {
    AllPointsInside(Vec<Polygon>),
    NoPointInside(Vec<Polygon>),
    PathAvoids(Vec<Polygon>),
    Between(f64, f64),
    MemberOf(Vec<Member>),
    NotMemberOf(Vec<Member>),
}

/// The pieces of data that a fact names, and the list that names them.
struct Data<'a> {
    pieces: Vec<Node<'a>>,
    list: Node<'a>,
    version: Version,
}

type Function = fn(&Data<'_>) -> Result<Test, Fault>;

const LIBRARY: [(&str, Function); 8] = [
    ("geo.all_points_inside", |data| data.polygons().map(Test::AllPointsInside)),
    ("geo.no_point_inside", |data| data.polygons().map(Test::NoPointInside)),
    ("geo.path_avoids", |data| data.polygons().map(Test::PathAvoids)),
    ("num.at_least", |data| data.numbers().map(|[low]| Test::Between(low, f64::INFINITY))),
    ("num.at_most", |data| data.numbers().map(|[high]| Test::Between(f64::NEG_INFINITY, high))),
    ("num.between", |data| data.numbers().map(|[low, high]| Test::Between(low, high))),
    ("set.member_of", |data| data.members().map(Test::MemberOf)),
    ("set.not_member_of", |data| data.members().map(Test::NotMemberOf)),
];

impl ComputedFact {
    pub(crate) fn read(
        fact: &Node<'_>,
        data: &BTreeMap<&str, Node<'_>>,
        version: Version,
        warnings: &mut Vec<Fault>,
    ) -> Result<Self, Fault> {
        fact.only_keys(&["id", "function", "input", "data", "claim", "actions"])?;
        let (id, function, list) =
            (text(&fact.required("id")?)?, fact.required("function")?, fact.required("data")?);
        let with_data = function.choice("function", &LIBRARY)?;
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
            input: text(&fact.required("input")?)?,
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

    pub(crate) fn compute(&self, facts_input: Option<&Value>) -> (Finding, Provenance) {
        let facts = Node::at(facts_input.unwrap_or(&Value::Null), ["facts_input"].into_iter().collect());
        let input = facts.optional(&self.input);
        let outcome = match (&self.test, &input) {
            (Err(bad_data), _) => Err(bad_data.clone()),
            (_, None) => Err(facts.fault(format!("missing key {}", quoted(&self.input)))),
            (Ok(test), Some(input)) => test.holds(input, self.version),
        };
        let test = self.test.as_ref().ok().filter(|_| self.version != Version::First);
        let resembles = test.zip(input.as_ref()).and_then(|(test, input)| test.near_miss(input));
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
            input: self.input.clone(),
            input_sha256: input.and_then(|input| package_form(input.value()).ok()).map(Digest::of),
            output: outcome.as_ref().ok().copied(),
            error: outcome.err().map(recorded_error),
            resembles,
        };
        (finding, provenance)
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

impl Test {
    fn holds(&self, input: &Node<'_>, version: Version) -> Result<bool, Fault> {
        let points = || non_empty(input, Point::read);
        let covered =
            |polygons: &[Polygon], point: &Point| polygons.iter().any(|polygon| polygon.covers(*point));
        Ok(match self {
            Self::AllPointsInside(polygons) => points()?.iter().all(|point| covered(polygons, point)),
            Self::NoPointInside(polygons) => !points()?.iter().any(|point| covered(polygons, point)),
            Self::PathAvoids(polygons) => {
                let path = Path::read(input, version)?;
                !polygons.iter().any(|polygon| polygon.touches_path(&path))
            }
            Self::Between(low, high) => (*low..=*high).contains(&input.number()?),
            Self::MemberOf(members) | Self::NotMemberOf(members) => {
                let given = Member::read(input)?;
                members.iter().any(|member| member.is(&given)) == matches!(self, Self::MemberOf(_))
            }
        })
    }

    /// The listed value that `input` is not, and is too like to be taken for another.
    fn near_miss(&self, input: &Node<'_>) -> Option<Value> {
        let (Self::MemberOf(members) | Self::NotMemberOf(members)) = self else { return None };
        let given =
            Member::read(input).ok().filter(|given| !members.iter().any(|member| member.is(given)))?;
        members.iter().find(|member| member.resembles(&given)).map(|member| member.written.clone())
    }
}

impl Data<'_> {
    fn polygons(&self) -> Result<Vec<Polygon>, Fault> {
        self.pieces.iter().map(|piece| Polygon::read(piece, self.version)).collect()
    }

    fn members(&self) -> Result<Vec<Member>, Fault> {
        let lists: Result<Vec<_>, _> = self.pieces.iter().map(|list| list.list(Member::read)).collect();
        Ok(lists?.concat())
    }

    /// `N` numbers. A range may be two pieces, or one that holds both ends.
    fn numbers<const N: usize>(&self) -> Result<[f64; N], Fault> {
        let numbers = match self.pieces.as_slice() {
            [range] if N > 1 => range.list(Node::number)?,
            pieces => pieces.iter().map(Node::number).collect::<Result<_, _>>()?,
        };
        let found = numbers.len();
        numbers
            .try_into()
            .map_err(|_| self.list.fault(format!("the function reads {N} of these, not {found}")))
    }
}

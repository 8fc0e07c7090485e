//! The sealed functions that a computed fact can apply.

use onus_json::{Fault, Node};
use serde_json::Value;

use crate::{
    Amount, Version,
    geometry::{Path, Point, Polygon},
    members::Member,
    places::{Folder, Host},
    reading::non_empty,
};

/// A library function with its data.
#[derive(Clone, Debug)]
pub(crate) enum Test {
    AllPointsInside(Vec<Polygon>),
    NoPointInside(Vec<Polygon>),
    PathAvoids(Vec<Polygon>),
    Between(f64, f64),
    MemberOf(Vec<Member>),
    NotMemberOf(Vec<Member>),
    Inside(Vec<Folder>),
    HostIn(Vec<Host>),
    DomainIn(Vec<Host>),
    TotalAtMost(Amount),
}

/// The pieces of data that a fact names, and the list that names them.
pub(crate) struct Data<'a> {
    pub(crate) pieces: Vec<Node<'a>>,
    pub(crate) list: Node<'a>,
    pub(crate) version: Version,
}

type Function = fn(&Data<'_>) -> Result<Test, Fault>;

/// The one function that reads more than its input.
pub(crate) const TOTAL: &str = "total.at_most";

pub(crate) const LIBRARY: [(&str, Function); 8] = [
    ("geo.all_points_inside", |data| data.polygons().map(Test::AllPointsInside)),
    ("geo.no_point_inside", |data| data.polygons().map(Test::NoPointInside)),
    ("geo.path_avoids", |data| data.polygons().map(Test::PathAvoids)),
    ("num.at_least", |data| data.numbers().map(|[low]| Test::Between(low, f64::INFINITY))),
    ("num.at_most", |data| data.numbers().map(|[high]| Test::Between(f64::NEG_INFINITY, high))),
    ("num.between", |data| data.numbers().map(|[low, high]| Test::Between(low, high))),
    ("set.member_of", |data| data.members().map(Test::MemberOf)),
    ("set.not_member_of", |data| data.members().map(Test::NotMemberOf)),
];

/// The functions that the second version added.
pub(crate) const FOR_TOOLS: [(&str, Function); 4] = [
    ("email.domain_in", |data| data.each(Host::read).map(Test::DomainIn)),
    ("path.inside", |data| data.each(Folder::read).map(Test::Inside)),
    (TOTAL, |data| data.limit().map(Test::TotalAtMost)),
    ("url.host_in", |data| data.each(Host::read).map(Test::HostIn)),
];

impl Test {
    pub(crate) fn holds(&self, input: &Node<'_>, version: Version) -> Result<bool, Fault> {
        let points = || non_empty(input, Point::read);
        let places = || match one_or_more(input)? {
            none if none.is_empty() => Err(input.fault("missing item 0")),
            places => Ok(places),
        };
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
            Self::Inside(folders) => all_hold(&places()?, |it| Folder::any_holds(folders, it))?,
            Self::HostIn(hosts) => all_hold(&places()?, |it| Host::any_serves(hosts, it))?,
            Self::DomainIn(hosts) => all_hold(&places()?, |it| Host::any_receives(hosts, it))?,
            Self::TotalAtMost(limit) => Amount::read(input)? <= *limit,
        })
    }

    /// Whether `input` is how a tool's caller says that there is none: an empty list of places, or no address.
    pub(crate) fn is_nothing(&self, input: &Node<'_>) -> bool {
        match (self, input.value()) {
            (Self::Inside(_) | Self::HostIn(_) | Self::DomainIn(_), Value::Array(items)) => items.is_empty(),
            (Self::DomainIn(_), Value::String(text)) => text.is_empty(),
            _ => false,
        }
    }

    /// The listed value that `input` is not, and is too like to be taken for another.
    pub(crate) fn near_miss(&self, input: &Node<'_>) -> Option<Value> {
        let (Self::MemberOf(members) | Self::NotMemberOf(members)) = self else { return None };
        let given =
            Member::read(input).ok().filter(|given| !members.iter().any(|member| member.is(given)))?;
        members.iter().find(|member| member.resembles(&given)).map(|member| member.written.clone())
    }
}

/// One that does not hold settles it, even if another cannot be read.
pub(crate) fn all_hold(
    inputs: &[Node<'_>],
    holds: impl Fn(&Node<'_>) -> Result<bool, Fault>,
) -> Result<bool, Fault> {
    let mut outcome = Ok(true);
    for input in inputs {
        match holds(input) {
            Ok(false) => return Ok(false),
            other => outcome = outcome.and(other),
        }
    }
    outcome
}

fn one_or_more<'a>(node: &Node<'a>) -> Result<Vec<Node<'a>>, Fault> {
    if node.value().is_array() { Ok(node.items()?.collect()) } else { Ok(vec![node.clone()]) }
}

impl Data<'_> {
    /// Each piece is one of them, or a list.
    fn each<T>(&self, read: fn(&Node<'_>) -> Result<T, Fault>) -> Result<Vec<T>, Fault> {
        let lists: Vec<_> = self.pieces.iter().map(one_or_more).collect::<Result<_, _>>()?;
        lists.iter().flatten().map(read).collect()
    }

    fn limit(&self) -> Result<Amount, Fault> {
        match self.pieces.as_slice() {
            [limit] => Amount::read(limit),
            pieces => Err(self.list.fault(format!("the function reads 1 of these, not {}", pieces.len()))),
        }
    }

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

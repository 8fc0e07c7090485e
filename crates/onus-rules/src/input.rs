//! Finding what a computed fact reads among the facts: `amount`, `order.total`, `lines[0].sku`, `lines[*].price`, or
//! `['page.size']` for a key that holds a dot.

use onus_json::{Fault, Node};
use serde_json::Value;

use crate::{Version, likeness, quoted, reading::text};

/// A place among the facts.
#[derive(Clone, Debug)]
pub(crate) struct Input {
    pub(crate) written: String,
    steps: Vec<Step>,
    /// Whether its fact holds where there is nothing.
    pub(crate) is_optional: bool,
    version: Version,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Step {
    Member(String),
    Item(usize),
    Every,
}

impl Input {
    /// What is not a path is one member's name, as all of it was in the first version. That cannot be optional, or a
    /// mistyped path would always hold.
    pub(crate) fn read(node: &Node<'_>, is_optional: bool, version: Version) -> Result<Self, Fault> {
        let written = text(node)?;
        let steps = match steps(&written).filter(|_| version != Version::First) {
            Some(steps) => steps,
            None if is_optional => {
                return Err(
                    node.fault("expected a path, such as order.total, lines[0].sku or lines[*].price")
                );
            }
            None => vec![Step::Member(written.clone())],
        };
        Ok(Self { written, steps, is_optional, version })
    }

    /// Whether it can find any number of values.
    pub(crate) fn is_many(&self) -> bool {
        self.steps.contains(&Step::Every)
    }

    /// The values at this place. One that is absent is a fault, unless it is optional. So is an empty list, which many
    /// tools take to mean everything.
    pub(crate) fn find<'a>(&self, facts: &Node<'a>) -> Result<Vec<Node<'a>>, Fault> {
        // A tool may read either the key or the path, so neither can stand in for the other.
        if self.steps.len() > 1 && facts.optional(&self.written).is_some() {
            return Err(
                facts.fault(format!("{} is a key here, and a path in the policy", quoted(&self.written)))
            );
        }
        let absent = |node: &Node<'_>, what: String| {
            if self.is_optional { Ok(Vec::new()) } else { Err(node.fault(format!("missing {what}"))) }
        };
        let take = |node: &Node<'a>, step: &Step| match step {
            Step::Member(name) => self
                .member(node, name)?
                .map_or_else(|| absent(node, format!("key {}", quoted(name))), |found| Ok(vec![found])),
            Step::Item(index) => node
                .items()?
                .nth(*index)
                .map_or_else(|| absent(node, format!("item {index}")), |found| Ok(vec![found])),
            Step::Every if node.items()?.len() == 0 => absent(node, "item 0".to_owned()),
            Step::Every => Ok(node.items()?.collect()),
        };
        self.steps.iter().try_fold(vec![facts.clone()], |nodes, step| {
            Ok(nodes.iter().map(|node| take(node, step)).collect::<Result<Vec<_>, _>>()?.concat())
        })
    }

    /// Many programs read a key in any case, and so might take another value than the one that is checked.
    fn member<'a>(&self, node: &Node<'a>, name: &str) -> Result<Option<Node<'a>>, Fault> {
        if self.version == Version::First || node.value() == &Value::Null {
            return Ok(node.optional(name));
        }
        let bare = likeness::bare_action(name);
        let others = node.members()?.map(|(other, _)| other).filter(|other| *other != name);
        // The least, since a record does not keep the order of its keys.
        match others.filter(|other| likeness::bare_action(other) == bare).min() {
            Some(other) => Err(node.fault(format!(
                "the key {} differs only in form from {}",
                quoted(other),
                quoted(name)
            ))),
            None => Ok(node.optional(name)),
        }
    }
}

fn steps(path: &str) -> Option<Vec<Step>> {
    let dotted = if path.starts_with("['") { path.to_owned() } else { format!(".{path}") };
    let (mut steps, mut rest) = (Vec::new(), dotted.as_str());
    while !rest.is_empty() {
        let (step, after) = first_step(rest)?;
        steps.push(step);
        rest = after;
    }
    Some(steps)
}

/// The step that `path` begins with, and the rest of it.
fn first_step(path: &str) -> Option<(Step, &str)> {
    if let Some(path) = path.strip_prefix("['") {
        return path.split_once("']").map(|(name, rest)| (Step::Member(name.to_owned()), rest));
    }
    if let Some(path) = path.strip_prefix('.') {
        let (name, rest) = path.split_at(path.find(['.', '[', ']']).unwrap_or(path.len()));
        return (!name.is_empty()).then(|| (Step::Member(name.to_owned()), rest));
    }
    match path.strip_prefix('[')?.split_once(']')? {
        ("*", rest) => Some((Step::Every, rest)),
        (digits, rest) if digits.len() < 10 && digits.bytes().all(|it| it.is_ascii_digit()) => {
            Some((Step::Item(digits.parse().ok()?), rest))
        }
        _ => None,
    }
}

//! Finding what a computed fact reads among the facts: `amount`, `order.total`, `lines[0].sku` or `lines[*].price`.

use onus_json::{Fault, Node};
use serde_json::Value;

use crate::{Version, likeness, quoted, reading::text};

/// A place among the facts.
#[derive(Clone, Debug)]
pub(crate) struct Input {
    pub(crate) written: String,
    steps: Vec<Step>,
    version: Version,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Step {
    Member(String),
    Item(usize),
    Every,
}

impl Input {
    /// What is not a path is one member's name.
    pub(crate) fn read(node: &Node<'_>, version: Version) -> Result<Self, Fault> {
        let written = text(node)?;
        let steps = steps(&written).filter(|_| version != Version::First);
        Ok(Self { steps: steps.unwrap_or_else(|| vec![Step::Member(written.clone())]), written, version })
    }

    /// Whether it can find any number of values.
    pub(crate) fn is_many(&self) -> bool {
        self.steps.contains(&Step::Every)
    }

    /// The values at this place. One that is absent is a fault, unless it `is_optional`.
    pub(crate) fn find<'a>(&self, facts: &Node<'a>, is_optional: bool) -> Result<Vec<Node<'a>>, Fault> {
        if let ([Step::Member(first), _, ..], Some(whole)) = (&*self.steps, facts.optional(&self.written)) {
            return match facts.optional(first) {
                Some(_) => Err(facts.fault(format!("{} is both a key and a path", quoted(&self.written)))),
                None => Ok(vec![whole]),
            };
        }
        let absent = |node: &Node<'_>, what: String| {
            if is_optional { Ok(Vec::new()) } else { Err(node.fault(format!("missing {what}"))) }
        };
        let take = |node: &Node<'a>, step: &Step| match step {
            Step::Member(name) => self
                .member(node, name)?
                .map_or_else(|| absent(node, format!("key {}", quoted(name))), |found| Ok(vec![found])),
            Step::Item(index) => node
                .items()?
                .nth(*index)
                .map_or_else(|| absent(node, format!("item {index}")), |found| Ok(vec![found])),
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
        match node.members()?.find(|(other, _)| *other != name && likeness::bare_action(other) == bare) {
            Some((other, _)) => Err(node.fault(format!(
                "the key {} differs only in form from {}",
                quoted(other),
                quoted(name)
            ))),
            None => Ok(node.optional(name)),
        }
    }
}

fn steps(path: &str) -> Option<Vec<Step>> {
    let mut steps = Vec::new();
    for part in path.split('.') {
        let mut pieces = part.split('[');
        steps.push(Step::Member(pieces.next().filter(|it| !it.is_empty() && !it.contains(']'))?.to_owned()));
        for piece in pieces {
            steps.push(match piece.strip_suffix(']')? {
                "*" => Step::Every,
                digits if digits.bytes().all(|it| it.is_ascii_digit()) => {
                    Step::Item(digits.parse::<u32>().ok()?.try_into().ok()?)
                }
                _ => return None,
            });
        }
    }
    Some(steps)
}

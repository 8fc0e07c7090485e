//! The texts and lists that every part of a policy document is made of.

use std::{collections::BTreeSet, time::Duration};

use onus_json::{Fault, Node};

/// Reads the optional list `name`, whose items must each have a `key` that no other has.
pub(crate) fn unique_by<T>(
    parent: &Node<'_>,
    name: &str,
    key: &str,
    mut read: impl FnMut(&Node<'_>) -> Result<T, Fault>,
) -> Result<Vec<T>, Fault> {
    let Some(list) = parent.optional(name) else { return Ok(Vec::new()) };
    let mut seen = BTreeSet::new();
    list.list(|item| {
        let (read, key) = (read(item)?, item.required(key)?);
        if seen.insert(text(&key)?) {
            Ok(read)
        } else {
            Err(key.fault(format!("{} is used twice", key.value())))
        }
    })
}

/// A string that says something.
pub(crate) fn text(node: &Node<'_>) -> Result<String, Fault> {
    match node.string()? {
        blank if blank.trim().is_empty() => Err(node.fault("this must not be empty")),
        text => Ok(text.to_owned()),
    }
}

pub(crate) fn optional_text(parent: &Node<'_>, key: &str) -> Result<Option<String>, Fault> {
    parent.optional(key).map(|node| node.string().map(str::to_owned)).transpose()
}

/// A list that must hold something, since an empty one could never match.
pub(crate) fn non_empty<T>(
    node: &Node<'_>,
    read: impl FnMut(&Node<'_>) -> Result<T, Fault>,
) -> Result<Vec<T>, Fault> {
    Some(node.list(read)?)
        .filter(|items| !items.is_empty())
        .ok_or_else(|| node.fault("this list must not be empty"))
}

/// False unless it is there.
pub(crate) fn flag(parent: &Node<'_>, key: &str) -> Result<bool, Fault> {
    parent
        .optional(key)
        .map_or(Ok(false), |it| it.value().as_bool().ok_or_else(|| it.expected("true or false")))
}

/// From a second to a year and a day. There is no `m`, which some would take for months.
pub(crate) fn duration(node: &Node<'_>) -> Result<Duration, Fault> {
    const DAY: u64 = 86_400;
    let text = node.value().as_str().unwrap_or_default();
    let (count, unit) = text.split_at(text.find(|it: char| !it.is_ascii_digit()).unwrap_or_default());
    let unit = [("s", 1), ("min", 60), ("h", 3600), ("d", DAY)].into_iter().find(|(name, _)| *name == unit);
    let seconds = count.parse::<u64>().ok().zip(unit).and_then(|(count, (_, unit))| count.checked_mul(unit));
    let seconds = seconds.filter(|seconds| (1..=366 * DAY).contains(seconds));
    seconds.map(Duration::from_secs).ok_or_else(|| {
        node.fault(r#"expected a length of time up to 366 days, such as "45s", "15min", "24h" or "30d""#)
    })
}

//! The shapes of RFC 6962's proofs. Each hash of a proof is the root of one span of leaves, so whoever can
//! hash a span can make a proof.

use std::{iter, ops::Range};

/// The perfect subtrees that `span` consists of, largest first.
pub fn perfect(span: Range<u64>) -> impl Iterator<Item = Range<u64>> {
    let Range { mut start, end } = span;
    iter::from_fn(move || {
        let subtree = start..start + (1 << end.saturating_sub(start).checked_ilog2()?);
        start = subtree.end;
        Some(subtree)
    })
}

/// The proof that `leaf` is in a tree of `size`, from the leaf up. None if the tree is too small.
pub fn inclusion(leaf: u64, size: u64) -> Option<Vec<Range<u64>>> {
    (leaf < size).then(|| descend(size, leaf, |node| node.end - node.start == 1).1)
}

/// The proof that a tree of `size` starts with one of `old`. None if that is the larger.
pub fn consistency(old: u64, size: u64) -> Option<Vec<Range<u64>>> {
    if old == 0 || old > size {
        return (old == 0).then(Vec::new);
    }
    let (last, mut spans) = descend(size, old - 1, |node| node.end == old);
    // If that is the whole of the old tree, the verifier has its root already.
    if last.start > 0 {
        spans.insert(0, last);
    }
    Some(spans)
}

/// Goes from the root towards `leaf`, and gives the first node that `is_far_enough` and its siblings, lowest first.
fn descend(
    size: u64,
    leaf: u64,
    is_far_enough: impl Fn(&Range<u64>) -> bool,
) -> (Range<u64>, Vec<Range<u64>>) {
    let (mut node, mut siblings) = (0..size, Vec::new());
    while !is_far_enough(&node) {
        let middle = node.start + (1 << (node.end - node.start - 1).ilog2());
        let (left, right) = (node.start..middle, middle..node.end);
        let (towards, sibling) = if leaf < middle { (left, right) } else { (right, left) };
        siblings.push(sibling);
        node = towards;
    }
    siblings.reverse();
    (node, siblings)
}

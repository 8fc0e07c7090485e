//! RFC 6962's tree. A leaf's data is the 32 bytes of a record's hash, so a purge does not change it.

use onus_json::Digest;
use serde::{Deserialize, Serialize};

use crate::spans;

/// The tree of a chain's first `size` records.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Head {
    /// How many records.
    pub size: u64,
    /// Their root.
    pub root: Digest,
}

/// The roots of a tree's perfect subtrees, largest first. That is all that it takes to go on adding to it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Frontier {
    size: u64,
    nodes: Vec<Digest>,
}

impl Head {
    /// Whether `proof` shows that the record at `seq` has this hash.
    pub fn includes(&self, seq: u64, record_hash: Digest, proof: &[Digest]) -> bool {
        self.includes_leaf(seq, leaf(record_hash), proof)
    }

    /// Whether `proof` shows that this tree starts with `earlier`. There is no proof to give if that is empty, or
    /// of the same size.
    pub fn extends(&self, earlier: &Head, proof: &[Digest]) -> bool {
        if earlier.size == 0 {
            return proof.is_empty()
                && *earlier == Frontier::default().head()
                && (self.size > 0 || self == earlier);
        }
        self.start(earlier, proof) == Some(earlier.root)
    }

    /// Whether this tree and `earlier` cannot both be of one chain: they are of one size and differ, or `proof` shows
    /// that this one starts with another tree of that size. It cannot show that if the size is a power of two.
    pub fn contradicts(&self, earlier: &Head, proof: &[Digest]) -> bool {
        let start = if self.size == earlier.size { Some(self.root) } else { self.start(earlier, proof) };
        start.is_some_and(|root| root != earlier.root)
    }

    /// The root that `proof` shows this tree to have had at the size of `earlier`.
    fn start(&self, earlier: &Head, proof: &[Digest]) -> Option<Digest> {
        let spans = spans::consistency(earlier.size, self.size).filter(|spans| spans.len() == proof.len())?;
        let mut steps = spans.iter().zip(proof.iter().copied()).peekable();
        let shared = steps.next_if(|(span, _)| span.end == earlier.size);
        let shared = shared.map_or(earlier.root, |(_, hash)| hash);
        let (old, new) = steps.fold((shared, shared), |(old, new), (span, hash)| {
            if span.start < earlier.size {
                (parent(hash, old), parent(hash, new))
            } else {
                (old, parent(new, hash))
            }
        });
        (new == self.root).then_some(old)
    }

    fn includes_leaf(&self, seq: u64, leaf: Digest, proof: &[Digest]) -> bool {
        let spans = spans::inclusion(seq, self.size);
        let Some(spans) = spans.filter(|spans| spans.len() == proof.len()) else { return false };
        let root = spans.iter().zip(proof).fold(leaf, |node, (span, &sibling)| {
            if span.start < seq { parent(sibling, node) } else { parent(node, sibling) }
        });
        root == self.root
    }
}

impl Frontier {
    /// None unless a tree of `size` has this many perfect subtrees.
    pub fn new(size: u64, nodes: Vec<Digest>) -> Option<Self> {
        (nodes.len() == size.count_ones() as usize).then_some(Self { size, nodes })
    }

    /// Adds the next record.
    pub fn push(&mut self, record_hash: Digest) {
        self.push_with(record_hash, |_| {});
    }

    /// The same, and shows `completed` the root of each subtree that ends with it: of 2 records, then 4, and so on.
    pub fn push_with(&mut self, record_hash: Digest, completed: impl FnMut(Digest)) {
        self.push_leaf(leaf(record_hash), completed);
    }

    /// The tree so far.
    pub fn head(&self) -> Head {
        let root = self.nodes.iter().rev().copied().reduce(|right, left| parent(left, right));
        Head { size: self.size, root: root.unwrap_or_else(|| Digest::of([])) }
    }

    /// How many records it has.
    pub fn size(&self) -> u64 {
        self.size
    }

    /// What [`new`](Self::new) takes.
    pub fn nodes(&self) -> &[Digest] {
        &self.nodes
    }

    fn push_leaf(&mut self, mut node: Digest, mut completed: impl FnMut(Digest)) {
        let unmerged = self.nodes.len().saturating_sub(self.size.trailing_ones() as usize);
        for left in self.nodes.drain(unmerged..).rev() {
            node = parent(left, node);
            completed(node);
        }
        self.nodes.push(node);
        self.size = self.size.saturating_add(1);
    }
}

/// The root of the tree that has these two subtrees.
pub fn parent(left: Digest, right: Digest) -> Digest {
    let mut bytes = [1; 65];
    bytes[1..33].copy_from_slice(left.as_bytes());
    bytes[33..].copy_from_slice(right.as_bytes());
    Digest::of(bytes)
}

fn leaf(record_hash: Digest) -> Digest {
    let mut bytes = [0; 33];
    bytes[1..].copy_from_slice(record_hash.as_bytes());
    Digest::of(bytes)
}

/// Certificate Transparency's published vectors, whose leaves are not 32 bytes long.
#[cfg(test)]
mod tests {
    use super::*;

    const LEAVES: [&str; 8] =
        ["", "00", "10", "2021", "3031", "40414243", "5051525354555657", "606162636465666768696a6b6c6d6e6f"];
    const ROOTS: [&str; 9] = [
        "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855",
        "6e340b9cffb37a989ca544e6bb780a2c78901d3fb33738768511a30617afa01d",
        "fac54203e7cc696cf0dfcb42c92a1d9dbaf70ad9e621f4bd8d98662f00e3c125",
        "aeb6bcfe274b70a14fb067a5e5578264db0fa9b51af5e0ba159158f329e06e77",
        "d37ee418976dd95753c1c73862b9398fa2a2cf9b4ff0fdfe8b30cd95209614b7",
        "4e3bbb1f7b478dcfe71fb631631519a3bca12c9aefca1612bfce4c13a86264d4",
        "76e67dadbcdf1e10e1b74ddc608abd2f98dfb16fbce75277b5232a127f2087ef",
        "ddb89be403809e325750d3d263cd78929c2942b7942a34b77e122c9594a74c8c",
        "5dc9da79a70659a9ad559cb701ded9a2ab9d823aad2f4960cfe370eff4604328",
    ];

    fn published_leaf(index: usize) -> Digest {
        Digest::of(hex::decode(format!("00{}", LEAVES[index])).unwrap())
    }

    fn published_head(size: usize) -> Head {
        Head { size: size as u64, root: ROOTS[size].parse().unwrap() }
    }

    #[test]
    fn roots_are_the_published_ones() {
        let mut frontier = Frontier::default();
        assert_eq!(frontier.head(), published_head(0));
        for index in 0..LEAVES.len() {
            frontier.push_leaf(published_leaf(index), |_| {});
            assert_eq!(frontier.head(), published_head(index + 1));
        }
    }

    #[test]
    fn published_proofs_hold() {
        let [leaf_4, first_pair, second_pair, third_pair, last_pair, first_half, second_half] = [
            "bc1a0643b12e4d2d7c77918f44e0f4f79a838b6cf9ec5b5c283e1f4d88599e6b",
            ROOTS[2],
            "5f083f0a1a33ca076a95279832580db3e0ef4584bdff1f54c8a360f50de3031e",
            "0ebc5d3437fbe2db158b9f126a1d118e308181031d0a949f8dededebc558ef6a",
            "ca854ea128ed050b41b35ffc1b87b8eb2bde461e9e3b5596ece6b9d5975a0ae0",
            ROOTS[4],
            "6b47aaf29ee3c2af9af889bc1fb9254dabd31177f16232dd6aab035ca39bf6e4",
        ]
        .map(|hash| hash.parse().unwrap());
        let whole = published_head(8);
        assert!(whole.includes_leaf(5, published_leaf(5), &[leaf_4, last_pair, first_half]));
        assert!(published_head(3).includes_leaf(2, published_leaf(2), &[first_pair]));
        assert!(whole.extends(&published_head(1), &[published_leaf(1), second_pair, second_half]));
        assert!(whole.extends(&published_head(6), &[third_pair, last_pair, first_half]));
        assert!(published_head(5).extends(&published_head(2), &[second_pair, leaf_4]));
    }
}

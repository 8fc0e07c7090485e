//! Which policy was in force where and when, as the decisions under it show.

use std::collections::BTreeMap;

use onus_json::Digest;
use onus_records::InputKind;
use serde::Serialize;

use super::{RecordTime, decided::Place};
use crate::listed::ROWS;

/// Two policies that serve side by side would otherwise get a row for each decision.
const ROWS_OF_ONE_POLICY: usize = 3;

/// The policies over time.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Policies {
    /// At most 500 stretches, by domain and then by time.
    pub listed: Vec<InForce>,
    /// Whether there were more.
    pub is_cut: bool,
}

/// A stretch of decisions under one policy.
#[derive(Clone, Debug, Serialize)]
pub struct InForce {
    /// A domain's policy, a routing profile, or the host's envelope.
    pub kind: InputKind,
    /// The domain, or the profile's name.
    pub domain: Option<String>,
    /// The deployment that decided.
    pub deployment: Option<String>,
    /// What records call the policy.
    pub digest: Digest,
    /// The first decision.
    pub first: RecordTime,
    /// The last.
    pub last: RecordTime,
    /// How many there were.
    pub decisions: u64,
    /// Whether another policy also decided here in this stretch.
    pub interleaved: bool,
}

#[derive(Default)]
pub(super) struct Tracks {
    /// The stretches of each place. The one with the latest decision is last.
    places: BTreeMap<(InputKind, Option<String>, Option<String>), Vec<InForce>>,
    rows: usize,
    is_cut: bool,
}

impl Tracks {
    pub(super) fn count(&mut self, at: RecordTime, place: Place, read: &[(InputKind, Digest)]) {
        let first = |wanted| read.iter().find(|(kind, _)| *kind == wanted).copied();
        // The host's envelope comes before any token's.
        if let Some(envelope) = first(InputKind::Envelope) {
            self.extend(at, Place::default(), envelope);
        }
        if let Some(policy) = first(InputKind::Policy).or_else(|| first(InputKind::Profile)) {
            self.extend(at, place, policy);
        }
    }

    pub(super) fn conclusion(self) -> Policies {
        let by_time = |mut stretches: Vec<InForce>| {
            stretches.sort_by_key(|stretch| stretch.first.seq);
            stretches
        };
        Policies { listed: self.places.into_values().flat_map(by_time).collect(), is_cut: self.is_cut }
    }

    fn extend(
        &mut self,
        at: RecordTime,
        Place { name, deployment }: Place,
        (kind, digest): (InputKind, Digest),
    ) {
        let (key, is_full) = ((kind, name, deployment), self.rows == ROWS);
        if let Some(stretches) = self.places.get_mut(&key)
            && let Some(index) = stretches.iter().rposition(|it| it.digest == digest)
        {
            let is_current = index + 1 == stretches.len();
            if is_current
                || is_full
                || stretches.iter().filter(|it| it.digest == digest).count() == ROWS_OF_ONE_POLICY
            {
                let mut stretch = stretches.remove(index);
                (stretch.last, stretch.decisions) = (at, stretch.decisions + 1);
                stretch.interleaved |= !is_current;
                return stretches.push(stretch);
            }
        }
        if is_full {
            return self.is_cut = true;
        }
        let (_, domain, deployment) = key.clone();
        let stretch = InForce {
            kind,
            domain,
            deployment,
            digest,
            first: at,
            last: at,
            decisions: 1,
            interleaved: false,
        };
        self.places.entry(key).or_default().push(stretch);
        self.rows += 1;
    }
}

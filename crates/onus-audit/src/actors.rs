//! Holding each decision's actor to the record that made its caller's token.

use std::collections::{BTreeMap, btree_map::Entry};

use onus_json::Digest;
use onus_records::{ActorStanding, Binding, Principal, ProposedAction, Reach};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::{
    Failure, Obstacle,
    difference::{compare, diverged, path},
};

/// The actors of each token, by its principal, with the record that gave them.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Bindings {
    tokens: BTreeMap<Digest, (u64, Reach)>,
    /// What each person who signs on was given after that. A token's actors never change.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    people: BTreeMap<Digest, Vec<(u64, Reach)>>,
    /// The first administrator's action whose payload is gone.
    first_purged: Option<u64>,
}

impl Bindings {
    /// Takes in an `admin_action` record.
    pub(crate) fn load(&mut self, seq: u64, payload: Option<&str>) {
        match payload.map(Binding::of) {
            Some(Some(Binding { principal, actors, person })) => match self.tokens.entry(principal.0) {
                Entry::Vacant(first) => {
                    first.insert((seq, actors));
                    self.people.extend(person.then(|| (principal.0, Vec::new())));
                }
                Entry::Occupied(_) => self.people.get_mut(&principal.0).into_iter().for_each(|later| {
                    later.push((seq, actors.clone()));
                }),
            },
            Some(_) => {}
            None => _ = self.first_purged.get_or_insert(seq),
        }
    }

    /// A caller with no token is the command line, which vouches.
    pub(crate) fn check(
        &self,
        seq: u64,
        caller: Principal,
        proposal: Option<&ProposedAction>,
        standing: Option<ActorStanding>,
    ) -> Result<(), Failure> {
        let Some(actor) = proposal.and_then(|it| it.actor.as_deref()) else {
            return Ok(());
        };
        // Each JWT gives its own access until it expires, so any that a person was given may be the one.
        let fits = |(at, actors): &&(u64, Reach)| {
            *at < seq
                && actors.has(actor)
                && (standing == Some(ActorStanding::Bound)) == (*actors != Reach::Any)
        };
        let later = self.people.get(&caller.0).and_then(|later| later.iter().find(fits));
        let made = later.or(self.tokens.get(&caller.0).filter(|(at, _)| *at < seq));
        let due = match made {
            Some((_, actors)) if !actors.has(actor) => {
                return Err(diverged(&path("request.actor"), Some(&json!(actor)), Some(&json!(actors))));
            }
            Some((_, Reach::Only(_))) => ActorStanding::Bound,
            None if standing == Some(ActorStanding::Bound)
                && self.first_purged.is_some_and(|at| at < seq) =>
            {
                return Err(Obstacle::Purged.because("the record that bound its actor to its token is gone"));
            }
            _ => ActorStanding::Vouched,
        };
        compare(&path("request.actor_standing"), &json!(standing.unwrap_or_default()), &json!(due), &[])
    }
}

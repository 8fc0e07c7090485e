//! Holding each decision's actor to the record that made its caller's token.

use std::collections::BTreeMap;

use onus_json::Node;
use serde::Deserialize;
use serde_json::json;

use super::{
    Obstacle,
    difference::{compare, diverged},
    replay::{Failure, path},
};
use crate::{ActorStanding, Reach, claims::Question};

/// The actors of each token, by its principal, with the record that gave them.
#[derive(Default)]
pub(super) struct Bindings {
    tokens: BTreeMap<String, (u64, Reach)>,
    /// The first administrator's action whose payload is gone.
    first_purged: Option<u64>,
}

#[derive(Deserialize)]
struct TokenMade {
    action: String,
    principal: String,
    #[serde(default = "Reach::any")]
    actors: Reach,
}

impl Bindings {
    /// Takes in an `admin_action` record.
    pub(super) fn load(&mut self, seq: u64, payload: Option<&str>) {
        match payload.map(serde_json::from_str) {
            Some(Ok(TokenMade { action, principal, actors })) if action == "token.create" => {
                self.tokens.entry(principal).or_insert((seq, actors));
            }
            Some(_) => {}
            None => _ = self.first_purged.get_or_insert(seq),
        }
    }

    /// A caller with no token is the command line, which vouches.
    pub(super) fn check(&self, seq: u64, verdict: &Node<'_>, question: &Question) -> Result<(), Failure> {
        let Some(actor) = question.proposal.as_ref().and_then(|it| it.actor.as_deref()) else {
            return Ok(());
        };
        let made = self.tokens.get(verdict.required("caller")?.string()?).filter(|(at, _)| *at < seq);
        let due = match made {
            Some((_, actors)) if !actors.has(actor) => {
                return Err(diverged(&path("request.actor"), Some(&json!(actor)), Some(&json!(actors))));
            }
            Some((_, Reach::Only(_))) => ActorStanding::Bound,
            None if question.actor_standing == Some(ActorStanding::Bound)
                && self.first_purged.is_some_and(|at| at < seq) =>
            {
                return Err(Obstacle::Purged.because("the record that bound its actor to its token is gone"));
            }
            _ => ActorStanding::Vouched,
        };
        compare(
            &path("request.actor_standing"),
            &json!(question.actor_standing.unwrap_or_default()),
            &json!(due),
            &[],
        )
    }
}

//! What became of a reply's tool calls, and the ways in which the client is told.

use http::{HeaderMap, HeaderValue};
use onus_kernel::Gated;
use onus_masking::Masker;
use onus_records::{ReviewId, Seq};
use serde_json::{Value, json};

use crate::{
    Refusal,
    reply::{Delivery, Proposal},
};

/// Proxies refuse a long head, and `x_router` has them all.
const MAX_IN_HEADERS: usize = 32;

#[derive(Default)]
pub(super) struct Rulings {
    /// The calls of the reply that was served, in its order.
    pub(super) calls: Vec<Ruling>,
    /// Their verdicts, after those of the replies that failed.
    pub(super) verdicts: Vec<Seq>,
    /// Why none of them is delivered.
    pub(super) failure: Option<Refusal>,
    pub(super) has_client_left: bool,
}

pub(super) struct Ruling {
    pub(super) call: Proposal,
    pub(super) gated: Gated,
    /// The tool's name, short and masked.
    name: String,
}

impl Rulings {
    pub(super) fn fail(&mut self, refusal: Refusal) {
        self.calls.clear();
        self.failure = Some(refusal);
    }

    /// The `tools` of `x_router`.
    pub(super) fn summary(&self) -> Value {
        let entry = |it: &Ruling| json!({"name": it.name, "decision": it.decision(), "verdict": it.verdict(), "review": it.review()});
        self.calls.iter().map(entry).collect()
    }

    pub(super) fn headers(&self) -> HeaderMap {
        let list = |item: fn(&Ruling) -> Option<String>| {
            let items: Vec<_> = self.calls.iter().filter_map(item).take(MAX_IN_HEADERS).collect();
            HeaderValue::try_from(items.join(", ")).ok().filter(|list| !list.is_empty())
        };
        let mut headers = HeaderMap::new();
        list(|it| Some(format!("{} {}", it.decision(), it.verdict().0)))
            .map(|it| headers.insert("x-onus-tools", it));
        list(|it| Some(it.review()?.0.clone())).map(|it| headers.insert("x-onus-reviews", it));
        headers
    }

    pub(super) fn delivery(self) -> Delivery {
        let mut delivery = Delivery::default();
        for ruling in self.calls {
            match ruling.notice() {
                Some(notice) => delivery.remove(&ruling.call, &notice),
                None => delivery.release(ruling.call),
            }
        }
        delivery
    }
}

impl Ruling {
    pub(super) fn new(call: Proposal, gated: Gated, masker: &Masker) -> Self {
        Self { name: format!("{:.64}", *masker.text(&call.name)), call, gated }
    }

    pub(super) fn verdict(&self) -> Seq {
        match &self.gated {
            Gated::Released(release) => release.verdict.seq,
            Gated::Held(review) => review.verdict.seq,
            Gated::Refused(refusal) => refusal.verdict.seq,
        }
    }

    /// The review that it waits for.
    pub(super) fn awaited(&self) -> Option<&ReviewId> {
        self.review().filter(|_| matches!(self.gated, Gated::Held(_)))
    }

    /// What the user and the model are told in its place, unless it is released.
    pub(super) fn notice(&self) -> Option<String> {
        let fate = match &self.gated {
            Gated::Released(_) => return None,
            Gated::Held(review) => format!(
                "awaits review {}, and has not run. Once a reviewer approves it, the same call will go through once",
                review.id.0
            ),
            Gated::Refused(refusal) => {
                format!("was refused, and has not run: {}", refusal.to_string().trim_end_matches('.'))
            }
        };
        Some(format!("[Onus] The call to {:?} {fate}.", self.name))
    }

    fn decision(&self) -> &'static str {
        match self.gated {
            Gated::Released(_) => "ALLOW",
            Gated::Held(_) => "REVIEW",
            Gated::Refused(_) => "DENY",
        }
    }

    fn review(&self) -> Option<&ReviewId> {
        match &self.gated {
            Gated::Released(release) => release.review.as_ref(),
            Gated::Held(review) => Some(&review.id),
            Gated::Refused(refusal) => refusal.review.as_ref(),
        }
    }
}

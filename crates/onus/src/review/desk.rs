//! Where reviews are worked on: in the instance's folder, or on a server.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use clap::Args;
use onus_instance::{Conflict, Dossier, Enrolment, Instance, ListedReview};
use onus_kernel::Gated;
use onus_records::{
    Review, ReviewId, ReviewState, Reviewer, ReviewerKey, SignedOpinion, ToolOutcome, ToolStatus,
};
use reqwest::{Method, StatusCode, Url};
use serde::Deserialize;
use serde_json::json;
use tokio::runtime::Builder;

use super::remote::{Refused, Remote};
use crate::location::{Location, local_caller};

/// Under the time after which proxies usually drop a silent connection.
const WAIT_AT_ONCE: Duration = Duration::from_secs(25);

#[derive(Debug, Args)]
pub(crate) struct Server {
    /// A server to use in place of the instance's folder, with the token in ONUS_TOKEN
    #[arg(long, global = true)]
    url: Option<Url>,
}

pub(super) enum Desk {
    Local(Box<Instance>),
    Remote(Remote),
}

impl Server {
    pub(super) fn desk(self, location: &Location) -> Result<Desk> {
        self.desk_or(|| location.open_existing())
    }

    pub(super) fn desk_or(self, open: impl FnOnce() -> Result<Instance>) -> Result<Desk> {
        Ok(match self.url {
            Some(url) => Desk::Remote(Remote::new(url)?),
            None => Desk::Local(Box::new(open()?)),
        })
    }
}

impl Desk {
    pub(super) fn open_reviews(&self, limit: u16) -> Result<Vec<ListedReview>> {
        #[derive(Deserialize)]
        struct List {
            reviews: Vec<ListedReview>,
        }

        Ok(match self {
            Self::Local(instance) => instance.open_reviews(limit.into(), |_| true)?,
            Self::Remote(remote) => {
                remote.call::<List>(Method::GET, &["reviews"], Some(format!("limit={limit}")), None)?.reviews
            }
        })
    }

    pub(super) fn dossier(&self, id: &ReviewId) -> Result<Dossier> {
        match self {
            Self::Local(instance) => Ok(instance.dossier(finish(instance.kernel().case(id))??)?),
            Self::Remote(remote) => remote.call(Method::GET, &["reviews", &id.0], None, None),
        }
    }

    pub(super) fn hear(&self, id: &ReviewId, signed: SignedOpinion) -> Result<Review> {
        match self {
            Self::Local(instance) => {
                Ok(finish(instance.kernel().hear(local_caller(instance)?, id, signed))??)
            }
            Self::Remote(remote) => {
                remote.call(Method::POST, &["reviews", &id.0, "opinions"], None, Some(json!(signed)))
            }
        }
    }

    /// The review once it is settled, or as it is after `timeout`. That of a tool call is refused.
    pub(super) fn wait(&self, id: &ReviewId, timeout: Duration) -> Result<Review> {
        let (started, mut patience) = (Instant::now(), Duration::ZERO);
        loop {
            let review = match self {
                Self::Local(instance) => finish(instance.await_review(id, patience))??,
                Self::Remote(remote) => {
                    let wait = format!("wait={}", patience.as_millis().div_ceil(1000));
                    remote.call(Method::GET, &["reviews", &id.0], Some(wait), None)?
                }
            };
            ensure!(review.matter.gate.is_none(), Conflict::Gated);
            patience = timeout.saturating_sub(started.elapsed()).min(WAIT_AT_ONCE);
            if review.state != ReviewState::Open || patience.is_zero() {
                return Ok(review);
            }
        }
    }

    /// Uses the approval of a settled review, or gives the reason why it cannot be used.
    pub(super) fn use_approval(&self, id: &ReviewId) -> Result<Result<(), String>> {
        match self {
            Self::Local(instance) => {
                Ok(match finish(instance.kernel().redeem(local_caller(instance)?, id))?? {
                    Gated::Released(_) => Ok(()),
                    Gated::Held(_) => Err("the review is still open".to_owned()),
                    Gated::Refused(refusal) => Err(refusal.to_string()),
                })
            }
            Self::Remote(remote) => {
                match remote.call::<Review>(Method::POST, &["reviews", &id.0, "execution"], None, None) {
                    Ok(_) => Ok(Ok(())),
                    Err(error) => match error.downcast()? {
                        Refused { status: StatusCode::CONFLICT, detail } => Ok(Err(detail)),
                        other => Err(other.into()),
                    },
                }
            }
        }
    }

    pub(super) fn report(&self, id: &ReviewId, status: ToolStatus) -> Result<Review> {
        let outcome = ToolOutcome { status, result_sha256: None };
        match self {
            Self::Local(instance) => {
                Ok(finish(instance.kernel().report(local_caller(instance)?, id, outcome))??)
            }
            Self::Remote(remote) => remote.call(
                Method::POST,
                &["reviews", &id.0, "result"],
                None,
                Some(json!({"status": status})),
            ),
        }
    }

    pub(super) fn reviewers(&self) -> Result<Vec<Reviewer>> {
        #[derive(Deserialize)]
        struct List {
            reviewers: Vec<Reviewer>,
        }

        Ok(match self {
            Self::Local(instance) => instance.reviewers()?.reviewers().to_vec(),
            Self::Remote(remote) => remote.call::<List>(Method::GET, &["reviewers"], None, None)?.reviewers,
        })
    }

    pub(super) fn add_reviewer(&self, name: &str, key: ReviewerKey) -> Result<Reviewer> {
        match self {
            Self::Local(instance) => {
                Ok(instance.add_reviewer(local_caller(instance)?, name, key, Enrolment::ByAdmin)?)
            }
            Self::Remote(remote) => remote.call(
                Method::POST,
                &["reviewers"],
                None,
                Some(json!({"name": name, "public_key": key})),
            ),
        }
    }

    pub(super) fn remove_reviewer(&self, name: &str, key: Option<ReviewerKey>) -> Result<Reviewer> {
        match self {
            Self::Local(instance) => Ok(instance.remove_reviewer(local_caller(instance)?, name, key)?),
            Self::Remote(remote) => {
                remote.call(Method::DELETE, &["reviewers", name], key.map(|key| format!("key={key}")), None)
            }
        }
    }
}

fn finish<T>(work: impl Future<Output = T>) -> Result<T> {
    Ok(Builder::new_current_thread().enable_time().build()?.block_on(work))
}

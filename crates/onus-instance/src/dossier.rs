//! What people are shown of a review, by the command line and by the API alike.

use onus_json::Fault;
use onus_kernel::{Case, KernelError};
use onus_records::{HeldVerdict, Review};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::Value;
use utoipa::ToSchema;

use crate::{Instance, InstanceError};

/// A review in a list.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct ListedReview {
    /// The review.
    #[serde(flatten)]
    pub review: Review,
    /// Why the policy asks for it, in a few words.
    pub why: String,
}

/// A review, with all that it takes to judge it.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Dossier {
    /// The review.
    #[serde(flatten)]
    pub review: Review,
    /// Why the policy asks for it, in a few words.
    pub why: String,
    /// The action's facts. While a tool call's review is open, they have the addresses and account numbers that its
    /// record masks.
    #[schema(value_type = Option<Object>)]
    pub arguments: Option<Value>,
    /// Its verdict, as a line of an export.
    #[schema(value_type = Object)]
    pub record: Value,
}

impl Dossier {
    /// The payload of its record.
    pub fn verdict<T: DeserializeOwned>(&self) -> Result<T, Fault> {
        #[derive(Deserialize)]
        struct Line<T> {
            payload: T,
        }
        Line::deserialize(&self.record).map(|line| line.payload).map_err(Fault::new)
    }
}

impl Instance {
    /// The first `limit` open reviews that are `wanted`, from the one that expires soonest.
    pub fn open_reviews(
        &self,
        limit: usize,
        wanted: impl Fn(&Review) -> bool,
    ) -> Result<Vec<ListedReview>, InstanceError> {
        let cases = self.kernel.open_cases(limit, wanted)?.into_iter();
        Ok(cases.map(|Case { review, why, .. }| ListedReview { review, why }).collect())
    }

    /// `case`, with its verdict.
    pub fn dossier(&self, Case { review, why, arguments, .. }: Case) -> Result<Dossier, InstanceError> {
        let record = self.ledger.snapshot()?.record(review.verdict.seq)?.filter(|it| it.payload.is_some());
        let line = record.ok_or_else(|| KernelError::NoReview(review.id.clone()))?.line();
        let mut dossier =
            Dossier { review, why, arguments, record: serde_json::from_str(&line).map_err(Fault::new)? };
        if dossier.arguments.is_none() {
            dossier.arguments = dossier.verdict::<HeldVerdict>()?.request.facts_input;
        }
        Ok(dossier)
    }
}
